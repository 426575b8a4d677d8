"""The values to map: the lab's where it has them, and elsewhere the scans', moved to the lab's level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.flags import MODEL_FLAGS, MODEL_MARKS, OFFSET_BATCH, SYNTHETIC_MODEL
from soilprobe_edge.results.wording import is_weak
from soilprobe_edge.tables import format_cell
from soilprobe_export.library.wording import count
from soilprobe_export.maps.surface import Z_90
from soilprobe_export.surveys.values import CoreValue

ENOUGH_CHECKS = 5
"""Cores with both scans and lab values, to trust the level in their field."""
_TOLERATED_SHARE = 0.1
"""Of the cores, whose scans may be flagged."""
_LEVEL_FLAGS = {*MODEL_MARKS, *MODEL_FLAGS, OFFSET_BATCH}


@dataclass(frozen=True)
class Levelled:
    values: Floats
    """[cores]"""
    variance: float
    """Of the scans' own errors, averaged over the cores."""
    basis: str
    doubt: str | None
    """Why nothing should be spread by these values."""


def levelled(cores: Sequence[CoreValue], target: str) -> Levelled:
    """For the cores of one field, since a model's error differs from field to field."""
    values = np.array([core.value for core in cores])
    # How far each core still rests on scans alone, from 0 to 1.
    shares = np.array([core.scanned_weight - sum(check.weight for check in core.checks) for core in cores])
    scanned = [core for core in cores if core.lab is None]
    if not scanned:
        return Levelled(values, 0.0, "from lab values", None)

    checked = [core for core in cores if core.checks]
    residuals = np.array(
        [
            np.average([one.residual for one in core.checks], weights=[one.weight for one in core.checks])
            for core in checked
        ]
    )
    if len(checked) >= ENOUGH_CHECKS:
        variance = residuals.var(ddof=1) * (1 + 1 / len(checked))
    else:
        variance = np.mean(
            [((core.uncorrected.high - core.uncorrected.low) / 2 / Z_90) ** 2 for core in scanned]
        )
    basis = "from scans alone"
    if checked:
        values = values + shares * residuals.mean()
        shift = f"{'up' if residuals.mean() > 0 else 'down'} {format_cell(abs(float(residuals.mean())))}"
        basis = f"from scans, moved {shift} to agree with the lab on {count(len(checked), 'core')}"
    return Levelled(values, float(variance * np.mean(shares**2)), basis, _doubt(cores, target, residuals))


def _doubt(cores: Sequence[CoreValue], target: str, residuals: Floats) -> str | None:
    scanned = [core for core in cores if core.lab is None]
    tolerated = _TOLERATED_SHARE * len(cores)
    if any(SYNTHETIC_MODEL in core.flags and not core.profile.core.emulated for core in scanned):
        return "its model was trained on synthetic soil"
    if sum(is_weak(target, core.flags) for core in scanned) > tolerated:
        return "the model is weak for it"
    if len(residuals) >= ENOUGH_CHECKS:
        spread = np.var([core.value for core in cores if core.checks])
        if residuals.var() > spread and all(core.lab is not None for core in cores if core.checks):
            return "it is weak in this field, where the scans predict the lab's values worse than their mean does"
        return None
    # A table that does not name the model cannot show that it was ever checked on this probe.
    unchecked = (
        _LEVEL_FLAGS.intersection(core.flags) or not all(one.model for one in core.scans) for core in scanned
    )
    if sum(map(bool, unchecked)) > tolerated:
        return f"it is unchecked: that takes lab values for {ENOUGH_CHECKS} of the field's scanned cores, not {len(residuals)}"
    return None

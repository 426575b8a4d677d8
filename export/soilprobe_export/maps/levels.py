"""The values to map: the lab's where it has them, and elsewhere the scans', moved to the lab's level."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.flags import MODEL_FLAGS, MODEL_MARKS, OFFSET_BATCH, SYNTHETIC_MODEL
from soilprobe_edge.results.wording import is_weak
from soilprobe_edge.tables import format_cell
from soilprobe_export.library.wording import count
from soilprobe_export.surveys.estimator import HALF_WIDTH_TO_SD, Weights, correct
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


def levelled(cores: Sequence[CoreValue], survey: Sequence[CoreValue], target: str) -> Levelled:
    """One field's cores, corrected as `survey` corrects them, given the cores of all its fields."""
    scanned = [core for core in cores if core.lab is None]
    if not scanned:
        return Levelled(np.array([core.value for core in cores]), 0.0, "from lab values", None)
    corrected = correct(cores, Weights.equal(len(cores)).shares, survey)
    # [checked cores, (lab, probe)]
    pairs = np.array(
        [
            np.average([(one.lab, one.probe) for one in core.checks], 0, [one.weight for one in core.checks])
            for core in cores
            if core.checks
        ]
    ).reshape(-1, 2)
    is_checked = (
        len(pairs) >= ENOUGH_CHECKS and not corrected.unchecked_sources and corrected.unchecked_depths <= 0.5
    )
    if is_checked:
        own = (
            np.diff(pairs).var(ddof=1) * (1 + 1 / len(pairs)) * np.mean([core.unchecked**2 for core in cores])
        )
        variance = own + corrected.shared**2
    else:
        own = sum((HALF_WIDTH_TO_SD * (core.best.high - core.best.low) / 2) ** 2 for core in scanned) / len(
            cores
        )
        variance = max(own, corrected.shared**2)
    basis = "from scans alone"
    if lab_cores := corrected.own_lab_cores or corrected.borrowed_lab_cores:
        shift = f"{'up' if corrected.correction > 0 else 'down'} {format_cell(abs(corrected.correction))}"
        whose = "" if corrected.own_lab_cores else " of the whole survey"
        basis = f"from scans, moved {shift} to agree with the lab on {count(lab_cores, 'core')}{whose}"
    doubt = _doubt(scanned, _TOLERATED_SHARE * len(cores), target, pairs if is_checked else None)
    return Levelled(corrected.values, float(variance), basis, doubt)


def _doubt(scanned: Sequence[CoreValue], tolerated: float, target: str, checks: Floats | None) -> str | None:
    if any(SYNTHETIC_MODEL in core.flags and not core.profile.core.emulated for core in scanned):
        return "the model was trained on synthetic soil"
    if sum(is_weak(target, core.flags) for core in scanned) > tolerated:
        return "the model is weak for this target"
    if checks is not None:
        is_worse = np.diff(checks).var() > checks[:, 0].var() + 1e-12
        return (
            "the scans are weak here, and predict the lab's values worse than their mean does"
            if is_worse
            else None
        )
    # A table that does not name the model cannot show that it was ever checked on this probe.
    doubts = _LEVEL_FLAGS | {f"{mark}:{target}" for mark in MODEL_MARKS}
    unchecked = (
        doubts.intersection(core.flags) or not all(one.model for one in core.scans) for core in scanned
    )
    if sum(map(bool, unchecked)) > tolerated:
        return f"the scans are unchecked until {ENOUGH_CHECKS} of the field's cores have lab values at this depth"
    return None

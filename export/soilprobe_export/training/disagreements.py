"""Lab values that their spectra contradict."""

from typing import NamedTuple

import numpy as np

from soilprobe_export.models.auto.blend import Warp
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.validation import MOIST, HeldOut

_MAD_TO_SD = 1.4826
_FAR_SDS = 4.0


class Disagreement(NamedTuple):
    id: str
    target: str
    lab: float
    predicted: float


def find_disagreements(data: CalibrationSet, held_out: HeldOut) -> list[Disagreement]:
    """For each target, the worst first. The scale is the typical error, which the faults themselves do not move."""
    warp, found = Warp.of(data.values), list[Disagreement]()
    errors = abs(warp(held_out.measured) - warp(held_out.predicted))
    for column, target in enumerate(data.targets):
        rows = np.flatnonzero((held_out.kinds != MOIST) & ~np.isnan(errors[:, column]))
        far = rows[errors[rows, column] > _FAR_SDS * _MAD_TO_SD * np.median(errors[rows, column])]
        worst: dict[str, Disagreement] = {}
        for row in far[np.argsort(-errors[far, column])]:
            name, numbers = data.samples.ids[held_out.sources[row]], (held_out.measured, held_out.predicted)
            worst.setdefault(name, Disagreement(name, target, *(float(one[row, column]) for one in numbers)))
        found += worst.values()
    return found

"""What predictions must obey: the bounds of their units, and the sum of a composition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.units import bounds_of, plain_unit
from soilprobe_edge.errors import InputError
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.library.cells import has_column
from soilprobe_export.library.library import Library
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.options import find_target

_USUAL_WHOLES = (1.0, 100.0, 1000.0)
_SUM_TOLERANCE = 0.05


@dataclass(frozen=True)
class TargetLimits:
    units: tuple[str | None, ...]
    low: Floats
    high: Floats
    parts: Floats
    """1 for each target in the composition, else 0."""
    whole: float

    @classmethod
    def of(
        cls, data: CalibrationSet, unit_of: tuple[str | None, ...], composition: Sequence[str]
    ) -> "TargetLimits":
        low, high = np.array([bounds_of(unit) for unit in unit_of]).T
        for row, column in np.argwhere((data.values < low) | (data.values > high))[:1]:
            raise InputError(
                f"{data.targets[column]} is {data.values[row, column]:g} for sample {data.samples.ids[row]}, "
                f"which cannot be in {unit_of[column]}: correct the value or the unit"
            )
        # Whatever its unit, a target that the lab never found negative is taken for an amount.
        low[np.nanmin(data.values, axis=0) >= 0] = 0
        named = [find_target(name, data.targets, "composition") for name in composition]
        parts, whole = np.isin(data.targets, named), 0.0
        if composition:
            whole = _whole(data.values[:, parts], high[parts])
            low[parts], high[parts] = 0, whole
        return cls(unit_of, low, high, parts.astype(np.float64), whole)

    def clip(self, values: Tensor) -> Tensor:
        return values.clip(self.low, self.high)

    def apply(self, values: Tensor) -> Tensor:
        values = self.clip(values)
        if not self.whole:
            return values
        # Parts that are all zero share the whole equally.
        parts = (values + 1e-12 * self.whole) * self.parts
        return self.clip(parts * (self.whole / parts.sum(axis=1, keepdims=True)) + values * (1 - self.parts))


def declared_units(
    library: Library, targets: Sequence[str], units: Mapping[str, str]
) -> tuple[str | None, ...]:
    """Each target's, from the user or from the lab's own sheet or log. Refuses it if the two differ."""
    given = {find_target(name, targets, "units"): unit for name, unit in units.items()}
    stated = {name: library.samples.unit(name) for name in targets if has_column(name, library.columns)}
    for name, unit in given.items():
        if (own := stated.get(name)) and plain_unit(own) != plain_unit(unit):
            raise InputError(f"the lab gives {name} in {own}, and `units` says {unit}: leave that out")
    return tuple(given.get(name) or stated.get(name) for name in targets)


def _whole(values: Floats, largest: Floats) -> float:
    sums = values.sum(axis=1)[~np.isnan(values).any(axis=1)]
    if values.shape[1] < 2 or not len(sums):
        raise InputError(
            "`composition` needs two or more targets, and rows that have a lab value for all of them"
        )
    low, typical, high = np.percentile(sums, [10, 50, 90])
    wholes = largest[np.isfinite(largest)] if np.isfinite(largest).any() else (*_USUAL_WHOLES, typical)
    for whole in wholes:
        if (1 - _SUM_TOLERANCE) * whole <= low and high <= (1 + _SUM_TOLERANCE) * whole:
            return float(whole)
    raise InputError(
        f"the lab values of `composition` add up to between {low:.4g} and {high:.4g}, not to one whole: "
        "name all its parts, in one unit"
    )

"""90 % prediction intervals, calibrated on out-of-fold errors."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import stdtrit

from soilprobe_edge.arrays import Floats
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.training.validation import KNOWN, LIBRARY, MOIST, HeldOut

COVERAGE = 0.9

_PRIOR_WEIGHT = 8.0
# For the level of the prediction, and for the distance from the library. Far is always wider.
_POWER_BOUNDS = ((-1.5, 1.5), (0.15, 1.5))
_LEAST_WETNESS = 0.01
_LEAST_GROWTH = 0.5
"""Of size², per unit of wetness. Wet is always wider."""
_FEWEST_FOR_KNOWN_FIELDS = 10


class Widths:
    """For each target, half-width = level^a * distance^b * sqrt(size² + c * wetness).

    The size for a field of the library is another than that for a new one.
    """

    def __init__(self, held_out: HeldOut) -> None:
        measured, self._dried = held_out.measured, held_out.dried
        self._range = np.nanmin(measured, axis=0), np.nanmax(measured, axis=0)
        self._offset = np.nanstd(measured, axis=0) / 2 - self._range[0]
        self._nearest = float(np.quantile(held_out.distances, 0.05))
        levels, distances = self._covariates(held_out.predicted, held_out.distances)
        errors = np.maximum(abs(held_out.predicted - measured), 1e-9 * (self._range[1] - self._range[0]))
        wetness = held_out.wetness[:, 0] * self._dried
        wet = (held_out.kinds == MOIST) & (wetness > _LEAST_WETNESS)
        self._powers = np.empty((len(_POWER_BOUNDS), measured.shape[1]))
        self._size, self._known_size, self._growth = np.zeros((3, measured.shape[1]))
        for target, error in enumerate(errors.T):
            covariates, has_value = np.column_stack([levels[:, target], distances]), ~np.isnan(error)
            dry = has_value & ~wet
            powers = self._powers[:, target] = _fit_powers(error[dry], covariates[dry])
            scaled = error * np.exp(-covariates @ powers)
            # Moisture that cannot be seen is a part of every scan's error.
            served = dry & np.isin(held_out.kinds, [held_out.headline_kind(target), MOIST])
            size = self._size[target] = interval_half_width(scaled[served])
            known = scaled[held_out.rows_of(target, KNOWN)]
            self._known_size[target] = (
                interval_half_width(known) if has_known_fields(held_out, target) else size
            )
            if (rows := wet & has_value).any():
                needed = (scaled[rows] ** 2 - size**2) / wetness[rows]
                self._growth[target] = max(conformal_quantile(needed, COVERAGE), _LEAST_GROWTH * size**2)

    def half_widths(self, predicted: Tensor, distance: Tensor, wetness: Tensor) -> tuple[Tensor, Tensor]:
        """For a new field and for a known one, each [rows, targets]."""
        level, far = self._covariates(predicted, distance)
        shape = np.exp(level * self._powers[0] + far * self._powers[1])
        growth = wetness * (self._growth * self._dried)
        return shape * np.sqrt(growth + self._size**2), shape * np.sqrt(growth + self._known_size**2)

    def _covariates(self, predicted: Tensor, distance: Tensor) -> tuple[Tensor, Tensor]:
        level = predicted.clip(*self._range) + self._offset
        return np.log(level), np.log(np.maximum(distance, self._nearest))


def held_out_half_widths(rows: HeldOut) -> Floats:
    """[rows, targets]."""
    new, known = Widths(rows).half_widths(rows.predicted, rows.distances, rows.wetness)
    return np.asarray(np.where((rows.kinds == KNOWN)[:, None], known, new))


def has_known_fields(held_out: HeldOut, target: int) -> bool:
    """Whether enough cores were held out from known fields to speak for them. Local rows speak for a spiked model."""
    enough = held_out.rows_of(target, KNOWN).sum() >= _FEWEST_FOR_KNOWN_FIELDS
    return bool(enough and held_out.figures(target, KNOWN) and held_out.headline_kind(target) == LIBRARY)


def conformal_quantile(scores: Floats, share: float) -> float:
    """A new score falls at or under this with probability `share`, as far as this many scores can tell."""
    return float(np.quantile(scores, share, method="weibull"))


def interval_half_width(errors: Floats) -> float:
    """The largest of under nine errors holds less than 90 % of new ones, so Student's t stands in for the rest."""
    quantile, count = conformal_quantile(errors, COVERAGE), len(errors)
    if count / (count + 1) >= COVERAGE:
        return quantile
    return max(quantile, float(stdtrit(count, (1 + COVERAGE) / 2) * np.sqrt(np.mean(errors**2))))


def _fit_powers(errors: Floats, covariates: Floats) -> Floats:
    """By Laplace likelihood, pulled toward a plain width."""
    centred = covariates - covariates.mean(axis=0)

    def cost(powers: Floats) -> float:
        scaled = errors * np.exp(-centred @ powers)
        return float(len(errors) * np.log(scaled.mean()) + _PRIOR_WEIGHT * powers @ powers / 2)

    return np.asarray(minimize(cost, [max(low, 0) for low, _ in _POWER_BOUNDS], bounds=_POWER_BOUNDS).x)

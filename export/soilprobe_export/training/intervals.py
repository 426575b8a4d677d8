"""90 % prediction intervals, calibrated on out-of-fold errors."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import stdtrit

from soilprobe_edge.arrays import Floats
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.training.validation import MOIST, HeldOut

COVERAGE = 0.9

_PRIOR_WEIGHT = 8.0
# For the level of the prediction, the distance from the library, and wetness. Far is always wider.
_POWER_BOUNDS = ((-1.5, 1.5), (0.15, 1.5), (0.0, 1.0))


class Widths:
    """For each target, half-width = size * level^a * distance^b * exp(wetness)^c."""

    def __init__(self, held_out: HeldOut) -> None:
        measured = held_out.measured
        self._range = np.nanmin(measured, axis=0), np.nanmax(measured, axis=0)
        self._offset = np.nanstd(measured, axis=0) / 2 - self._range[0]
        self._nearest = float(np.quantile(held_out.distances, 0.05))
        self._wettest = max(float(held_out.wetness.max()), 0)

        levels, *others = self._covariates(held_out.predicted, held_out.distances, held_out.wetness)
        errors = np.maximum(abs(held_out.predicted - measured), 1e-9 * (self._range[1] - self._range[0]))
        self._powers = np.empty((len(_POWER_BOUNDS), measured.shape[1]))
        self._log_size = np.empty(measured.shape[1])
        for target, error in enumerate(errors.T):
            covariates, known = np.column_stack([levels[:, target], *others]), ~np.isnan(error)
            powers = self._powers[:, target] = _fit_powers(error[known], covariates[known])
            served = known & np.isin(held_out.kinds, [held_out.headline_kind(target), MOIST])
            self._log_size[target] = np.log(
                interval_half_width((error * np.exp(-covariates @ powers))[served])
            )

    def half_widths(self, predicted: Tensor, distance: Tensor, wetness: Tensor) -> Tensor:
        covariates = self._covariates(predicted, distance, wetness)
        return np.exp(
            sum(one * power for one, power in zip(covariates, self._powers, strict=True)) + self._log_size
        )

    def _covariates(self, predicted: Tensor, distance: Tensor, wetness: Tensor) -> list[Tensor]:
        level = predicted.clip(*self._range) + self._offset
        return [np.log(level), np.log(np.maximum(distance, self._nearest)), wetness.clip(0.0, self._wettest)]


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

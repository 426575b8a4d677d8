"""Learning a target's covariance: its metric between spectra, and the size of its lab values' errors."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs
from scipy.optimize import minimize

from soilprobe_edge.arrays import Floats
from soilprobe_export.models.kernels import SPECTRUM, Matern, Sum, spectral_kernel

_BAND_SPACING_NM = 30
_COMPONENT_BUMPS = 6
_COMPONENT_FREEDOM = 0.5
_STUDENT_FREEDOM = 3
_ROUNDING_MARGIN = 100
_REFUSED = 1e6
"""The cost of a step so far that the covariances cannot be factorised; the search steps back."""
_EVALUATIONS = (6, 9)
"""Before and after outlying lab values are weighted down. Stopping early also keeps the metric from overfitting."""


class _Prior(NamedTuple):
    """Of a parameter's logarithm."""

    mean: float
    precision: float
    bounds: tuple[float, float]


_SCALE = _Prior(-1.0, 0.25, (-6.0, 3.0))
_LINEAR_SHARE = _Prior(-1.0, 0.1, (-8.0, 4.0))
_ERROR = _Prior(-3.0, 0.1, (-9.0, 2.0))
"""Each row has its own. With an error that a core's depths share, a process learns the changes down a profile at the
expense of the differences between cores, and is a tenth worse on new ones."""
_BUMP_HEIGHT = _Prior(0.0, 1.0, (-3.0, 3.0))


@dataclass(frozen=True)
class Block:
    """Rows that are few enough to factorise together."""

    scores: Floats
    y: Floats
    weights: Floats


@dataclass(frozen=True)
class Solution:
    inverse: Floats
    alpha: Floats
    log_determinant: float
    decay: Floats


@dataclass(frozen=True)
class Covariance:
    """Of one target's lab values: `kernel`, plus the error's variance divided by the rows' weights."""

    stretch: Floats
    linear: float
    error_variance: float

    @property
    def kernel(self) -> Sum:
        return spectral_kernel(self.stretch, self.linear)

    def solve(self, block: Block) -> Solution:
        """In the precision of the block's scores."""
        points, kernel, rows = {SPECTRUM: block.scores}, self.kernel, len(block.y)
        assert isinstance(kernel.left, Matern)
        covariance, decay = kernel.left.with_decay(points, points)
        covariance += kernel.right.between(points, points)
        covariance.flat[:: rows + 1] *= 1 + _ROUNDING_MARGIN * np.finfo(covariance.dtype).eps
        covariance.flat[:: rows + 1] += self.error_variance / block.weights
        factorise, invert = get_lapack_funcs(("potrf", "potri"), (covariance,))
        factor, failed = factorise(covariance.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError
        log_determinant = 2 * np.log(factor.diagonal(), dtype=np.float64).sum()
        lower, _ = invert(factor, lower=True, overwrite_c=True)
        inverse = lower + lower.T
        inverse.flat[:: rows + 1] /= 2
        return Solution(inverse, inverse @ block.y.astype(inverse.dtype), float(log_determinant), decay)

    def reweighted(self, block: Block, solution: Solution) -> Block:
        """Weight outlying lab values down: one step of expectation-maximisation for Student-t errors."""
        usual = self.error_variance
        error = usual / block.weights
        signal_variance = block.y @ solution.alpha / len(block.y) + 1e-12
        uncertainty = np.maximum(error - error**2 * solution.inverse.diagonal(), 0)
        surprise = ((solution.alpha * error) ** 2 / signal_variance + uncertainty) / usual
        return replace(block, weights=block.weights * (_STUDENT_FREEDOM + 1) / (_STUDENT_FREEDOM + surprise))


class CovarianceSearch:
    """Maximises the marginal likelihood over smooth weights for the wavelengths and for the components.

    A point is the logarithms of the overall scale, the linear share and the error's variance, and then the
    heights of the bumps that make up the log weights.
    """

    def __init__(self, axes: Floats, wavelengths: Floats, band_freedom: float) -> None:
        self._axes = axes
        self._band_bumps = band_freedom * _bumps(wavelengths, _BAND_SPACING_NM)
        ranks = np.sqrt(np.arange(axes.shape[1]) + 1.0)
        self._component_bumps = _COMPONENT_FREEDOM * _bumps(ranks, ranks[-1] / _COMPONENT_BUMPS)
        priors = [_SCALE, _LINEAR_SHARE, _ERROR]
        self._first_bump = len(priors)
        priors += [_BUMP_HEIGHT] * (self._band_bumps.shape[1] + self._component_bumps.shape[1])
        self.start, self._precision, self._bounds = map(np.array, zip(*priors, strict=True))

    def fit(self, blocks: list[Block]) -> Covariance:
        # Single precision halves the time, and is ample for a slope to follow.
        blocks = [replace(block, scores=block.scores.astype(np.float32)) for block in blocks]
        point = self._descend(self.start, blocks, _EVALUATIONS[0])
        covariance = self._covariance(point)[0]
        blocks = [covariance.reweighted(block, covariance.solve(block)) for block in blocks]
        return self._covariance(self._descend(point, blocks, _EVALUATIONS[1]))[0]

    def cost(self, point: Floats, blocks: list[Block]) -> tuple[float, Floats]:
        """Minus the log posterior, with the signal's variance profiled out, and its gradient."""
        covariance, weighted_axes = self._covariance(point)
        gradient = self._precision * (point - self.start)
        cost = gradient @ (point - self.start) / 2
        for block in blocks:
            try:
                solution, x, rows = covariance.solve(block), block.scores, len(block.y)
            except np.linalg.LinAlgError:
                return _REFUSED, gradient
            variance = abs(block.y @ solution.alpha) / rows + 1e-12
            cost += (rows * np.log(variance) + solution.log_determinant) / 2
            # Twice the cost's slope in each covariance.
            add_outer = get_blas_funcs("ger", (solution.inverse,))
            slopes = add_outer(
                -1 / variance, solution.alpha, solution.alpha, a=solution.inverse.T, overwrite_a=True
            ).T
            gradient[2] += covariance.error_variance * slopes.diagonal() @ (1 / block.weights) / 2
            linear = covariance.linear / 2 * x.T @ (slopes @ x)
            gradient[1] += ((linear @ covariance.stretch) * covariance.stretch).sum()
            slopes *= solution.decay
            in_metric = linear + x.T @ (slopes @ x - slopes.sum(axis=1)[:, None] * x) / 2
            in_log_weights = 2 * (weighted_axes @ in_metric) * weighted_axes
            gradient[0] += in_log_weights.sum()
            by_band = in_log_weights.sum(axis=1) @ self._band_bumps
            by_component = in_log_weights.sum(axis=0) @ self._component_bumps
            gradient[self._first_bump :] += np.concatenate([by_band, by_component])
        return float(cost), gradient

    def _descend(self, point: Floats, blocks: list[Block], evaluations: int) -> Floats:
        options = {"maxfun": evaluations, "ftol": 1e-4}
        return np.asarray(
            minimize(self.cost, point, (blocks,), "L-BFGS-B", True, bounds=self._bounds, options=options).x
        )

    def _covariance(self, point: Floats) -> tuple[Covariance, Floats]:
        by_band, by_component = np.split(point[self._first_bump :], [self._band_bumps.shape[1]])
        log_weights = point[0] + (self._band_bumps @ by_band)[:, None] + self._component_bumps @ by_component
        weighted_axes = self._axes * np.exp(log_weights)
        linear, error_variance = np.exp(point[1 : self._first_bump]).tolist()
        stretch = np.asarray(np.linalg.qr(weighted_axes, mode="r")).T
        return Covariance(stretch, linear, error_variance), weighted_axes


def _bumps(positions: Floats, spacing: float) -> Floats:
    """[positions, bumps]: with standard normal heights, their sum is a smooth curve of unit variance."""
    centres = np.arange(positions[0], positions[-1] + spacing, spacing)
    bumps = np.exp(-(((positions[:, None] - centres) / spacing) ** 2))
    return np.asarray(bumps / np.linalg.norm(bumps, axis=1, keepdims=True))

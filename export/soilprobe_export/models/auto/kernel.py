"""The covariance between two soils, and how a target's own is learned."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs
from scipy.optimize import minimize
from scipy.sparse import csr_array

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.graphs.builder import Tensor

_BAND_SPACING_NM = 30
_COMPONENT_BUMPS = 6
_COMPONENT_FREEDOM = 0.5
_STUDENT_FREEDOM = 3
_ROUNDING_MARGIN = 100
_REFUSED = 1e6
"""The cost of a step so far that the covariances cannot be factorised; the search steps back."""
_EVALUATIONS = (6, 9)
"""Before and after outlying lab values are weighted down. Stopping early also keeps the metric from overfitting."""

# Logs of the overall scale, the lab's error, the linear share and a group's shared error.
_START = np.array([-1.0, -3.0, -1.0, -4.0])
_PRIOR_PRECISION = np.array([0.25, 0.1, 0.1, 0.1])
_BOUNDS = [(-6.0, 3.0), (-9.0, 2.0), (-8.0, 4.0), (-9.0, 2.0)]


def matern(squared_distances: Tensor) -> Tensor:
    """Matérn 3/2."""
    distances = np.sqrt(np.maximum(squared_distances, 0.0))
    return (distances + 1.0) * np.exp(-distances)


@dataclass(frozen=True)
class Block:
    """Rows that are few enough to factorise together."""

    scores: Floats
    y: Floats
    groups: Integers
    weights: Floats

    @cached_property
    def group_pairs(self) -> tuple[Integers, ...]:
        return np.nonzero(self.groups[:, None] == self.groups)


@dataclass(frozen=True)
class Kernel:
    """k(a, b) = matern(|a - b|²) + linear * a·b + 1, where a and b are scores times `stretch`."""

    stretch: Floats
    linear: float
    error: float
    group_error: float
    """Shared by the rows of a group, so that replicates and neighbouring depths do not count as independent."""

    def between(self, first: Floats, second: Floats) -> Floats:
        return self._parts(first @ self.stretch, second @ self.stretch)[0]

    def solve(self, block: Block) -> "Solution":
        """In the precision of the block's scores."""
        stretched = block.scores @ self.stretch.astype(block.scores.dtype)
        covariance, decay = self._parts(stretched, stretched)
        pairs = block.group_pairs
        shared = self.group_error / np.sqrt(block.weights[pairs[0]] * block.weights[pairs[1]])
        covariance[pairs] += shared
        rounding = _ROUNDING_MARGIN * np.finfo(covariance.dtype).eps * covariance.diagonal()
        covariance.flat[:: len(stretched) + 1] += self.error / block.weights + rounding
        factorise, invert = get_lapack_funcs(("potrf", "potri"), (covariance,))
        factor, failed = factorise(covariance.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError
        log_determinant = 2 * np.log(factor.diagonal(), dtype=np.float64).sum()
        lower, _ = invert(factor, lower=True, overwrite_c=True)
        inverse = lower + lower.T
        inverse.flat[:: len(stretched) + 1] /= 2
        return Solution(
            inverse, inverse @ block.y.astype(inverse.dtype), float(log_determinant), decay, shared
        )

    def reweighted(self, block: Block, solution: "Solution") -> Block:
        """Weight outlying lab values down: one step of expectation-maximisation for Student-t errors."""
        error = (self.error + self.group_error) / block.weights
        signal_variance = block.y @ solution.alpha / len(block.y) + 1e-12
        uncertainty = np.maximum(error - error**2 * solution.inverse.diagonal(), 0)
        squared_error = (solution.alpha * error) ** 2 / signal_variance + uncertainty
        surprise = squared_error / (self.error + self.group_error)
        return replace(block, weights=block.weights * (_STUDENT_FREEDOM + 1) / (_STUDENT_FREEDOM + surprise))

    def error_whitening(self, block: Block) -> csr_array:
        """The matrix that makes the rows' errors independent, and of variance 1."""
        first, second = block.group_pairs
        sizes = np.bincount(first)[first]
        shrinkage = (1 - np.sqrt(self.error / (self.error + self.group_error * sizes))) / sizes
        return csr_array(
            (((first == second) - shrinkage) * np.sqrt(block.weights[second] / self.error), (first, second))
        )

    def _parts(self, first: Floats, second: Floats) -> tuple[Floats, Floats]:
        """The covariances, and exp(-distance). As `matern`, but in place: this is where training spends its time."""
        covariance = first @ second.T
        distances = covariance * -2
        distances += np.einsum("ij,ij->i", first, first)[:, None]
        distances += np.einsum("ij,ij->i", second, second)
        np.sqrt(np.abs(distances, out=distances), out=distances)
        decay = np.exp(-distances)
        distances += 1
        distances *= decay
        covariance *= self.linear
        covariance += distances
        covariance += 1
        return covariance, decay


@dataclass(frozen=True)
class Solution:
    inverse: Floats
    alpha: Floats
    log_determinant: float
    decay: Floats
    group_covariance: Floats


class KernelSearch:
    """Maximises the marginal likelihood over smooth weights for the wavelengths and for the components."""

    def __init__(self, axes: Floats, wavelengths: Floats, band_freedom: float) -> None:
        self._axes = axes
        self._band_bumps = band_freedom * _bumps(wavelengths, _BAND_SPACING_NM)
        ranks = np.sqrt(np.arange(axes.shape[1]) + 1.0)
        self._component_bumps = _COMPONENT_FREEDOM * _bumps(ranks, ranks[-1] / _COMPONENT_BUMPS)
        free = self._band_bumps.shape[1] + self._component_bumps.shape[1]
        self.start = np.concatenate([_START, np.zeros(free)])
        self._precision = np.concatenate([_PRIOR_PRECISION, np.ones(free)])
        self._bounds = _BOUNDS + [(-3.0, 3.0)] * free

    def fit(self, blocks: list[Block]) -> Kernel:
        # Single precision halves the time, and is ample for a slope to follow.
        blocks = [replace(block, scores=block.scores.astype(np.float32)) for block in blocks]
        point = self._descend(self.start, blocks, _EVALUATIONS[0])
        kernel = self._kernel(point)[0]
        blocks = [kernel.reweighted(block, kernel.solve(block)) for block in blocks]
        return self._kernel(self._descend(point, blocks, _EVALUATIONS[1]))[0]

    def cost(self, point: Floats, blocks: list[Block]) -> tuple[float, Floats]:
        """Minus the log posterior, with the signal's variance profiled out, and its gradient."""
        kernel, weighted_axes = self._kernel(point)
        gradient = self._precision * (point - self.start)
        cost = gradient @ (point - self.start) / 2
        for block in blocks:
            try:
                solution, x, rows = kernel.solve(block), block.scores, len(block.y)
            except np.linalg.LinAlgError:
                return _REFUSED, gradient
            variance = abs(block.y @ solution.alpha) / rows + 1e-12
            cost += (rows * np.log(variance) + solution.log_determinant) / 2
            # Twice the cost's slope in each covariance.
            add_outer = get_blas_funcs("ger", (solution.inverse,))
            slopes = add_outer(
                -1 / variance, solution.alpha, solution.alpha, a=solution.inverse.T, overwrite_a=True
            ).T
            gradient[1] += kernel.error * (slopes.diagonal() / block.weights).sum() / 2
            gradient[3] += slopes[block.group_pairs] @ solution.group_covariance / 2
            linear = kernel.linear / 2 * x.T @ (slopes @ x)
            gradient[2] += ((linear @ kernel.stretch) * kernel.stretch).sum()
            slopes *= solution.decay
            in_metric = linear + x.T @ (slopes @ x - slopes.sum(axis=1)[:, None] * x) / 2
            in_log_weights = 2 * (weighted_axes @ in_metric) * weighted_axes
            gradient[0] += in_log_weights.sum()
            by_band = in_log_weights.sum(axis=1) @ self._band_bumps
            by_component = in_log_weights.sum(axis=0) @ self._component_bumps
            gradient[len(_START) :] += np.concatenate([by_band, by_component])
        return float(cost), gradient

    def _descend(self, point: Floats, blocks: list[Block], evaluations: int) -> Floats:
        options = {"maxfun": evaluations, "ftol": 1e-4}
        return np.asarray(
            minimize(self.cost, point, (blocks,), "L-BFGS-B", True, bounds=self._bounds, options=options).x
        )

    def _kernel(self, point: Floats) -> tuple[Kernel, Floats]:
        by_band, by_component = np.split(point[len(_START) :], [self._band_bumps.shape[1]])
        log_weights = point[0] + (self._band_bumps @ by_band)[:, None] + self._component_bumps @ by_component
        weighted_axes = self._axes * np.exp(log_weights)
        error, linear, group_error = np.exp(point[1:4]).tolist()
        stretch = np.asarray(np.linalg.qr(weighted_axes, mode="r")).T
        return Kernel(stretch, linear, error, group_error), weighted_axes


def _bumps(positions: Floats, spacing: float) -> Floats:
    """[positions, bumps]: with standard normal heights, their sum is a smooth curve of unit variance."""
    centres = np.arange(positions[0], positions[-1] + spacing, spacing)
    bumps = np.exp(-(((positions[:, None] - centres) / spacing) ** 2))
    return np.asarray(bumps / np.linalg.norm(bumps, axis=1, keepdims=True))

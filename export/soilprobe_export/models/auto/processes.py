"""Gaussian processes on one view, one for each target."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models.auto.kernel import Block, Kernel, KernelSearch, matern

MOST_CENTRES = 3000
"""Every row informs the fit, but a larger library is represented by a sample of this size."""

_BLOCK_ROWS = 1000
_MOST_BLOCKS = 4
_NOISE_DRAWS = 2


def with_some_noise(rows: Floats, noise: Floats) -> Floats:
    """Half of one draw: enough to show which directions are noisy, without drowning faint ones that are not."""
    return np.asarray(rows + noise[:, :1].sum(axis=1) / 2)


@dataclass(frozen=True)
class Processes:
    """The targets share their centres, so a bundle stores the library once for each view."""

    centres: Floats
    metrics: Floats
    """[components, targets * components]."""
    centre_norms: Floats
    """[targets, centres], as is `alphas`."""
    alphas: Floats
    slopes: Floats
    error_variance: Floats

    @classmethod
    def fit(
        cls,
        search: KernelSearch,
        scores: Floats,
        noise: Floats,
        Y: Floats,
        groups: Integers,
        weights: Floats,
        seed: int,
    ) -> "Processes":
        """`noise` is [rows, draws, components], with no draws for a noiseless instrument."""
        # Groups in random order, the heaviest first, so that a sample or a block is a run of whole groups.
        order = np.argsort(np.random.default_rng(seed).permutation(groups.max() + 1)[groups], kind="stable")
        order = order[np.argsort(-weights[order], kind="stable")]
        centres = scores[order[:MOST_CENTRES]]
        measured = with_some_noise(scores, noise)
        noise = _balanced(noise[:, :_NOISE_DRAWS], len(centres))
        fits = []
        for y in Y.T:
            known = order[~np.isnan(y[order])]
            parts = np.array_split(known, -(-len(known) // _BLOCK_ROWS))
            blocks = [Block(measured[rows], y[rows], groups[rows], weights[rows]) for rows in parts]
            kernel = search.fit(blocks[:_MOST_BLOCKS])
            normal = NormalEquations(kernel, centres)
            for block, rows in zip(blocks, parts, strict=True):
                normal.add(block, scores[rows], noise[rows])
            fits.append((kernel, normal.solve(), normal.error_variance))
        kernels, alphas, variances = zip(*fits, strict=True)

        metrics = [kernel.stretch @ kernel.stretch.T for kernel in kernels]
        norms = np.array([((centres @ metric) * centres).sum(axis=1) for metric in metrics])
        slopes = [
            k.linear * metric @ (alpha @ centres)
            for k, metric, alpha in zip(kernels, metrics, alphas, strict=True)
        ]
        return cls(
            centres, np.hstack(metrics), norms, np.array(alphas), np.column_stack(slopes), np.array(variances)
        )

    def predict(self, scores: Tensor) -> Tensor:
        """[rows, components] -> [rows, targets]."""
        (targets, centres), components = self.alphas.shape, self.centres.shape[1]
        measured = scores @ self.metrics
        norms = (measured.reshape(-1, targets, components) * scores.reshape(-1, 1, components)).sum(
            axis=2, keepdims=True
        )
        products = (measured.reshape(-1, components) @ (-2 * self.centres.T)).reshape(-1, targets, centres)
        nearby = (matern(products + self.centre_norms + norms) * self.alphas).sum(axis=2)
        return nearby + scores @ self.slopes + self.alphas.sum(axis=1)


def _balanced(noise: Floats, centres: int) -> Floats:
    """Each draw and its opposite, which leave a row where it was. With two rows a centre, rows can take turns."""
    if len(noise) < 2 * centres:
        return np.hstack([noise, -noise])
    return np.asarray(noise * np.resize([1.0, -1.0], (len(noise), 1, 1)))


class NormalEquations:
    """The weights of the centres that best fit the rows with noise in them.

    With no noise, and every row a centre, this is the exact process.
    """

    def __init__(self, kernel: Kernel, centres: Floats) -> None:
        self._kernel, self._centres = kernel, centres
        self._left, self._right = kernel.between(centres, centres), np.zeros(len(centres))
        self._leave_one_out: list[Floats] = []

    def add(self, block: Block, scores: Floats, noise: Floats) -> None:
        solution = self._kernel.solve(block)
        self._leave_one_out.append(solution.alpha / solution.inverse.diagonal())
        block = self._kernel.reweighted(block, solution)
        copies = list(scores + noise.swapaxes(0, 1)) or [scores]
        whitening = self._kernel.error_whitening(block) / len(copies) ** 0.5
        y = whitening @ block.y
        for copy in copies:
            design = whitening @ self._kernel.between(copy, self._centres)
            self._left += design.T @ design
            self._right += y @ design

    def solve(self) -> Floats:
        self._left.flat[:: len(self._centres) + 1] *= 1 + 1e-12
        return np.asarray(
            cho_solve(cho_factor(self._left.T, overwrite_a=True, check_finite=False), self._right)
        )

    @property
    def error_variance(self) -> float:
        return float(np.mean(np.concatenate(self._leave_one_out) ** 2)) + 1e-12

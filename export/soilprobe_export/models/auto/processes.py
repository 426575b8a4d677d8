"""Gaussian processes on one view, one for each target."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csc_array
from scipy.sparse.linalg import spsolve

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.models.auto.search import Block, Covariance, CovarianceSearch
from soilprobe_export.models.auto.views import with_some_noise
from soilprobe_export.models.kernels import SPECTRUM, Predictor, predictor
from soilprobe_export.models.rows import Rows

MOST_CENTRES = 3000
"""Every row informs the fit, but a larger library is represented by a sample of this size."""

_BLOCK_ROWS = 1000
_SEARCH_BLOCK_ROWS, _MOST_SEARCHED = 700, 4000
_NOISE_DRAWS = 2


@dataclass(frozen=True)
class Processes:
    """The targets share their centres, so a bundle stores the library once for each view."""

    covariances: list[Covariance]
    centres: Floats
    """[centres, components]."""
    alphas: Floats
    """[targets, centres]."""
    error_variance: Floats
    """[targets], by leaving one core out."""

    @classmethod
    def fit(
        cls, search: CovarianceSearch, scores: Floats, noise: Floats, Y: Floats, rows: Rows, seed: int
    ) -> "Processes":
        """`noise` is [rows, draws, components], with no draws for a noiseless instrument."""
        cores, weights = np.unique(rows.cores, return_inverse=True)[1], rows.weights.astype(np.float64)
        random = np.random.default_rng(seed)
        # Cores in random order, the heaviest first, so that a sample or a block is a run of whole cores.
        order = np.lexsort([random.random(len(cores)), random.permutation(cores.max() + 1)[cores], -weights])
        centres = scores[order[:MOST_CENTRES]]
        measured = with_some_noise(scores, noise)
        noise = _antithetic(noise[:, :_NOISE_DRAWS], len(centres))
        fits = []
        for y in Y.T:
            known = order[~np.isnan(y[order])]
            # Scans of a core with one lab value are one measurement, as when the lab bulked them. Seen apart,
            # they would show that lab values have no error, and the search would run to its bounds.
            _, firsts, measurement, scans = np.unique(
                np.column_stack([cores[known], y[known]]),
                axis=0,
                return_index=True,
                return_inverse=True,
                return_counts=True,
            )
            distinct = _in_runs(known[np.sort(firsts)][:_MOST_SEARCHED], _SEARCH_BLOCK_ROWS)
            covariance = search.fit([Block(measured[run], y[run], weights[run]) for run in distinct])
            shares = weights.copy()
            shares[known] /= scans[measurement.ravel()]
            normal = NormalEquations(covariance, centres)
            for run in _in_runs(known, _BLOCK_ROWS):
                normal.add(Block(measured[run], y[run], shares[run]), scores[run], noise[run], cores[run])
            fits.append((covariance, normal.solve(), normal.error_variance))
        covariances, alphas, variances = zip(*fits, strict=True)
        return cls(list(covariances), centres, np.array(alphas), np.array(variances))

    def predictor(self) -> Predictor:
        """From the scores of spectra to [rows, targets]."""
        return predictor([one.kernel for one in self.covariances], {SPECTRUM: self.centres}, self.alphas)


def _in_runs(rows: Integers, most: int) -> list[Integers]:
    return np.array_split(rows, -(-len(rows) // most))


def _antithetic(noise: Floats, centres: int) -> Floats:
    """Each draw and its opposite, so that the noise has no mean. A large library alternates the sign by row."""
    if len(noise) < 2 * centres:
        return np.hstack([noise, -noise])
    return np.asarray(noise * np.resize([1.0, -1.0], (len(noise), 1, 1)))


class NormalEquations:
    """The weights of the centres that best fit the rows with noise in them.

    With no noise, and every row a centre, this is the exact process.
    """

    def __init__(self, covariance: Covariance, centres: Floats) -> None:
        self._covariance, self._centres = covariance, {SPECTRUM: centres}
        self._left, self._right = (
            covariance.kernel.between(self._centres, self._centres),
            np.zeros(len(centres)),
        )
        self._held_out_errors: list[Floats] = []

    def add(self, block: Block, scores: Floats, noise: Floats, cores: Integers) -> None:
        solution = self._covariance.solve(block)
        within_cores = csc_array(solution.inverse * (cores[:, None] == cores))
        self._held_out_errors.append(spsolve(within_cores, solution.alpha))
        block = self._covariance.reweighted(block, solution)
        copies = list(scores + noise.swapaxes(0, 1)) or [scores]
        precision = np.sqrt(block.weights / (self._covariance.error_variance * len(copies)))
        y = precision * block.y
        for copy in copies:
            design = self._covariance.kernel.between({SPECTRUM: copy}, self._centres)
            design *= precision[:, None]
            self._left += design.T @ design
            self._right += y @ design

    def solve(self) -> Floats:
        self._left.flat[:: len(self._right) + 1] *= 1 + 1e-12
        return np.asarray(
            cho_solve(cho_factor(self._left.T, overwrite_a=True, check_finite=False), self._right)
        )

    @property
    def error_variance(self) -> float:
        return float(np.mean(np.concatenate(self._held_out_errors) ** 2)) + 1e-12

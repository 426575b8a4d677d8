"""Undoing what water did to a spectrum, learned from wetted copies of the library. It goes before any model."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, cholesky, solve, solve_triangular

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models.auto.views import Components, View
from soilprobe_export.models.folds import assign_folds
from soilprobe_export.models.kernels import SPECTRUM, Matern
from soilprobe_export.models.rows import Rows

WETTEST_SERVED = 0.5
"""Nearly all of the soils that the wetting model was fitted to stay under this, even when saturated."""

_VIEW = View("", whitening=0.5, components=55)
_CENTRES = 300
_KERNEL_SCALE = 0.7
_RIDGE = 1e-5
_RANK = 80
_DAMP = 0.06
"""A wetness. One regression is asked only how far a scan is on the way to this, so that it sees a little water."""
_TAKEN_FOR_DRY = 0.97
"""The share of dry scans that are left exactly as they are."""
_FOLDS = 8
_WET_SCALE = 3.0
"""Brings a typical wetness to about 1, so that one penalty suits all the terms."""


@dataclass(frozen=True)
class WetCopies:
    """Scans that a probe might have made of a library's soils, had they been wet."""

    source: Integers
    """The row that each is a copy of."""
    exaggerated: Mask
    """Copies whose soil was first made more unusual, so that unusual soil is not taken for wet soil."""
    dry: Floats
    wet: Floats
    """The features of each soil, and those of its scan when wet."""
    wetness: Floats
    """How much the water raised the absorbance, as a mean over the bands."""

    def of_rows(self, rows: Mask) -> "WetCopies":
        """The copies of these rows, with sources that count among these rows alone."""
        kept = rows[self.source]
        source = np.cumsum(rows)[self.source[kept]] - 1
        return WetCopies(source, self.exaggerated[kept], self.dry[kept], self.wet[kept], self.wetness[kept])


@dataclass(frozen=True)
class Drying:
    """Kernel regressions from a spectrum to how wet it is, and to what the water changed."""

    bands: slice
    """The columns that hold broad bands of absorbance."""
    components: Components
    centres: Floats
    gauges: Floats
    """[basis, 2]: the weights that give the dampness and the wetness."""
    dry_up_to: float
    """Of dampness."""
    amounts: Floats
    effects: Floats
    """The change is the terms times `amounts`, [terms, rank], times these, [rank, features]."""

    @classmethod
    def fit(cls, rows: Rows, copies: WetCopies, bands: slice) -> "Drying":
        assert rows.noise is not None
        count = len(copies.source)
        noise = rows.noise[copies.source, np.arange(count) % rows.noise.shape[1], bands]
        both = np.vstack([copies.dry[:, bands] + noise, copies.wet[:, bands]])
        components = Components.of(_VIEW, both, np.ones(both.shape[1]))
        scores = components.scores(both)
        centres = scores[:: -(-len(scores) // _CENTRES)]
        linear, basis = _basis(scores, centres)
        unit = np.eye(linear.shape[1])
        penalty = (
            _RIDGE
            * len(both)
            * block_diag(unit, _nearness(centres, centres) + 1e-6 * np.eye(len(centres)), unit)
        )

        wetness, size = np.r_[np.zeros(count), copies.wetness], basis.shape[1]
        wanted = np.column_stack([np.minimum(wetness, _DAMP), wetness])
        left, right = basis.T @ basis + penalty[:size, :size], basis.T @ wanted
        gauges, dampness = solve(left, right, assume_a="pos"), np.empty(len(basis))
        # Dry soil of a new field looks damper than the library's own, so each is gauged without its group.
        fold_of = np.tile(assign_folds(rows.groups, _FOLDS, 0)[copies.source], 2)
        for fold in np.unique(fold_of):
            own = basis[held := fold_of == fold]
            rest = left - own.T @ own, right[:, 0] - own.T @ wanted[held, 0]
            dampness[held] = own @ solve(*rest, assume_a="pos")
        dry_up_to = float(np.quantile(dampness[:count][~copies.exaggerated], _TAKEN_FOR_DRY))

        terms, changes = _terms(linear, basis, gauges, dry_up_to)[0], copies.wet - copies.dry
        # A few patterns carry nearly all of the fitted change, and keep a bundle small.
        factor, sd = cholesky(terms.T @ terms + penalty, lower=True), changes.std(axis=0) + 1e-30
        fitted = solve_triangular(factor, terms[count:].T @ changes, lower=True)
        patterns = np.linalg.eigh((fitted / sd) @ (fitted / sd).T)[1][:, -_RANK:]
        amounts = solve_triangular(factor.T, patterns)
        return cls(bands, components, centres, gauges, dry_up_to, amounts, patterns.T @ fitted)

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The features of the soils when dry, and their wetness as [rows, 1], which is 0 for a dry one."""
        scores = self.components.scores(features[:, self.bands])
        terms, wetness = _terms(*_basis(scores, self.centres), self.gauges, self.dry_up_to)
        return features - terms @ self.amounts @ self.effects, wetness


def _nearness(scores: Tensor, centres: Floats) -> Tensor:
    return Matern(SPECTRUM, _KERNEL_SCALE * np.eye(centres.shape[1])).between(
        {SPECTRUM: scores}, {SPECTRUM: centres}
    )


def _basis(scores: Tensor, centres: Floats) -> tuple[Tensor, Tensor]:
    """The linear part, and the whole."""
    linear = np.hstack([scores, scores[:, 0:1] * 0.0 + 1.0])
    return linear, np.hstack([linear, _nearness(scores, centres)])


def _terms(linear: Tensor, basis: Tensor, gauges: Floats, dry_up_to: float) -> tuple[Tensor, Tensor]:
    """What the change is a sum of, and the wetness. Both are zero for a dry soil."""
    readings = basis @ gauges
    moist = ((readings[:, 0:1] - dry_up_to) / (_DAMP / 2)).clip(0.0, 1.0)
    wetness = moist * np.maximum(readings[:, 1:2], 0.0)
    return np.hstack([basis * moist, linear * (wetness * _WET_SCALE)]), wetness

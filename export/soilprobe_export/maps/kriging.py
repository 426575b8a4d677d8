"""Ordinary kriging, and its leave-one-out cross-validation."""

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import cholesky, get_blas_funcs, lapack
from scipy.spatial import KDTree

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.maps.variogram import Variogram, compact_blocks

_MOST_AT_ONCE = 600
_BLOCK_SIZE, _NEIGHBOURS = 100, 48
_STABLE_NUGGET_SHARE, _NEGLIGIBLE = 0.01, 1e-14
_BATCH_SIZE = 256
"""Points whose covariances with the cores stay in the processor's cache."""


class Kriging:
    """With up to 600 cores, every point is kriged from all of them.

    With more, the cores are cut into blocks. A point is kriged from the block of its nearest core, with the 48
    nearest neighbours of each core in that block.

    Args:
        xy: [cores, (x, y)] in metres, no two the same.
        values: [cores]
        rough: Predict in single precision, which is twice as fast, where that keeps five digits.
    """

    def __init__(self, xy: Floats, values: Floats, variogram: Variogram, *, rough: bool = False) -> None:
        is_stable = variogram.nugget >= _STABLE_NUGGET_SHARE * variogram.sill
        self._dtype = np.float32 if rough and is_stable else np.float64
        self._xy, self._values, self._variogram = xy, values, variogram
        self._blocks = compact_blocks(xy, _BLOCK_SIZE if len(xy) > _MOST_AT_ONCE else _MOST_AT_ONCE)

    def predict(self, xy: Floats) -> tuple[Floats, Floats]:
        """[points] values, and the variances of their errors, for new cores at [points, (x, y)]."""
        block_of = np.zeros(len(self._xy), dtype=int)
        for number, block in enumerate(self._blocks):
            block_of[block] = number
        homes = block_of[self._tree.query(xy)[1]] if block_of.any() else np.zeros(len(xy), dtype=int)
        values, variances = np.empty((2, len(xy)))
        for number, (_, system) in enumerate(self._systems):
            rows = np.flatnonzero(homes == number)
            for batch in np.split(rows, range(_BATCH_SIZE, len(rows), _BATCH_SIZE)) if len(rows) else ():
                values[batch], variances[batch] = system.predict(xy[batch])
        return values, variances

    def cross_validate(self) -> tuple[Floats, Floats]:
        """[cores] each one's value less its prediction from the others, and the variance expected of that."""
        errors, variances = np.empty((2, len(self._xy)))
        for block, (used, system) in zip(self._blocks, self._systems, strict=True):
            errors[block], variances[block] = (one[np.searchsorted(used, block)] for one in system.left_out())
        return errors, variances

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._xy)

    @cached_property
    def _systems(self) -> list[tuple[Integers, "_System"]]:
        around = self._blocks
        if len(around) > 1:
            around = [np.unique(self._tree.query(self._xy[block], k=_NEIGHBOURS)[1]) for block in around]
        return [
            (used, _System(self._xy[used], self._values[used], self._variogram, self._dtype))
            for used in around
        ]


class _System:
    """Kriging as generalised least squares, with the inverse of the covariances' Cholesky factor."""

    def __init__(self, xy: Floats, values: Floats, variogram: Variogram, dtype: DTypeLike) -> None:
        self._xy, self._variogram = xy, variogram
        covariances = variogram.partial_sill * variogram.correlations(xy, xy)
        np.fill_diagonal(covariances, variogram.sill * (1 + 1e-10))  # So that it factorises with no nugget.
        self._whitener = lapack.dtrtri(cholesky(covariances, lower=True), lower=True)[0]
        self._ones, whitened = self._whitener.sum(axis=1), self._whitener @ values
        self._precision = self._ones @ self._ones
        self._mean = self._ones @ whitened / self._precision
        self._residuals = whitened - self._mean * self._ones
        # Scaled to a sill of 1, so that single precision has room whatever the values' unit.
        scaled = self._whitener * np.sqrt(variogram.sill)
        self._factor = np.where(np.abs(scaled) < _NEGLIGIBLE, 0, scaled).astype(dtype, order="F")
        self._sides = np.array([self._ones * np.sqrt(variogram.sill), self._residuals], dtype=dtype)

    def predict(self, xy: Floats) -> tuple[Floats, Floats]:
        sill, multiply = self._variogram.sill, get_blas_funcs("trmm", [self._factor])
        correlations = self._variogram.correlations(xy, self._xy, self._factor.dtype).T
        whitened = multiply(
            self._variogram.partial_sill / sill, self._factor, correlations, lower=True, overwrite_b=True
        )
        weights, departures = (self._sides @ whitened).astype(np.float64)
        unexplained = 1 - np.einsum("ij,ij->j", whitened, whitened).astype(np.float64)
        variances = sill * unexplained + (1 - weights) ** 2 / self._precision
        return self._mean + np.sqrt(sill) * departures, np.maximum(variances, 0)

    def left_out(self) -> tuple[Floats, Floats]:
        """All at once, from the diagonal of the kriging matrix's inverse (Dubrule 1983)."""
        diagonal = (self._whitener**2).sum(axis=0) - (self._ones @ self._whitener) ** 2 / self._precision
        return self._residuals @ self._whitener / diagonal, 1 / diagonal

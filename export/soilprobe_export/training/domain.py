"""How unlike the library a spectrum is, and how much wetter."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models.base import noise_covariance

_BAND_NM = 16
_DIRECTIONS = 12
# Liquid water, as (centre nm, width nm, strength). Clay's own bands lie at shorter wavelengths and are narrower.
_WATER_BANDS = ((1455, 50, 0.4), (1950, 65, 1.0))


def domain_recipe(interval_nm: float) -> str:
    """Broad bands of absorbance: they keep brightness and water, and average away noise."""
    return f"bin(size={max(round(_BAND_NM / interval_nm), 1)})"


class Place(NamedTuple):
    """Where spectra lie among a library's. Each is [rows, 1]."""

    distance: Tensor
    wetness: Tensor
    darkness: Tensor
    """The mean absorbance."""


@dataclass(frozen=True)
class Domain:
    """A Mahalanobis space in which the library's faintest directions count no more than its twelfth."""

    bands: slice
    """The columns that hold broad bands of absorbance."""
    mean: Floats
    whitening: Floats
    water: Floats
    """The unit direction in which water moves a spectrum there; zero if the grid misses water's bands."""

    @classmethod
    def of(cls, seen: list[Floats], noise: Floats | None, columns: slice, wavelengths: Floats) -> "Domain":
        """`seen` is the features of the library's rows, and then of any others that are ordinary soil."""
        bands = np.vstack([features[:, columns] for features in seen])
        added = noise_covariance(None if noise is None else noise[..., columns])
        covariance = np.atleast_2d(np.cov(bands, rowvar=False, bias=True))
        variances, directions = np.linalg.eigh(covariance if added is None else covariance + added)
        floor = variances[-max(min(_DIRECTIONS, len(seen[0]) // 4, len(variances)), 1)]
        whitening = directions / np.sqrt(abs(variances) + max(floor, 1e-12))

        centre, width, strength = np.array(_WATER_BANDS).T
        absorption = np.exp(-0.5 * ((wavelengths[:, None] - centre) / width) ** 2) @ strength
        water = absorption @ whitening
        water = water / np.linalg.norm(water) if absorption.max() > strength.min() / 2 else 0 * water
        return cls(columns, bands.mean(axis=0), whitening, water[:, None])

    def locate(self, features: Tensor) -> Place:
        bands = features[:, self.bands]
        scores = (bands - self.mean) @ self.whitening
        distance = np.sqrt((scores * scores).sum(axis=1, keepdims=True) + 1e-12)
        return Place(distance, scores @ self.water, bands.sum(axis=1, keepdims=True) / len(self.mean))

"""Made-up soil profiles, and the spectra that their organic matter, iron, clay and water would give.

They are for the demo, the tests and benchmarks of scale, and are never a source of accuracy figures.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from soilprobe_edge.arrays import Floats

WAVELENGTHS = np.arange(340.0, 2501.0, 2.0)
UNITS = {"carbon_pct": "%", "clay_pct": "%", "silt_pct": "%", "sand_pct": "%", "iron_pct": "%"}

# Absorption features as (centre nm, width nm, depth in absorbance).
_HAEMATITE = ((400, 70, 0.50), (530, 45, 0.32), (870, 110, 0.09))
_GOETHITE = ((410, 55, 0.48), (485, 30, 0.20), (660, 45, 0.04), (930, 110, 0.08))
_KAOLINITE = ((1395, 9, 0.05), (1415, 11, 0.10), (2165, 14, 0.07), (2207, 13, 0.16), (2380, 25, 0.04))
_SMECTITE = ((1412, 24, 0.10), (1910, 34, 0.22), (2205, 24, 0.08))
_WATER = ((970, 45, 0.02), (1190, 50, 0.03), (1450, 58, 0.30), (1935, 72, 0.62), (2600, 230, 0.60))
_ORGANIC = ((1725, 28, 0.012), (2100, 70, 0.020), (2310, 30, 0.020))


@dataclass(frozen=True)
class SyntheticSoils:
    wavelengths: Floats
    reflectance: Floats
    properties: dict[str, Floats]


def synthetic_core(seed: int, mid_depths_cm: ArrayLike, wavelengths: Floats = WAVELENGTHS) -> SyntheticSoils:
    """One air-dry profile, sampled at the given depths."""
    return synthetic_cores(seed, 1, mid_depths_cm, wavelengths)


def synthetic_cores(
    seed: int, cores: int, mid_depths_cm: ArrayLike, wavelengths: Floats = WAVELENGTHS
) -> SyntheticSoils:
    """Profiles one after another, each sampled at the given depths."""
    random = np.random.default_rng(seed)
    depths = np.atleast_1d(np.asarray(mid_depths_cm, dtype=np.float64))
    depth = np.tile(depths, cores)

    def by_core(low: float, high: float) -> Floats:
        return np.repeat(random.uniform(low, high, cores), len(depths))

    def scatter(relative_sd: float) -> Floats:
        return random.lognormal(0, relative_sd, len(depth))

    # Carbon decays with depth; clay is washed down into a bulge, and iron goes with it.
    carbon = (0.15 + by_core(0.8, 4.5) * np.exp(-depth / by_core(15, 40))) * scatter(0.08)
    bulge = np.exp(-(((depth - by_core(40, 75)) / 28) ** 2))
    clay = np.minimum(by_core(8, 34) * (1 + by_core(0.1, 0.8) * bulge) * scatter(0.05), 75)
    silt = (100 - clay) * np.minimum(by_core(0.15, 0.6) * scatter(0.05), 0.9)
    iron = by_core(0.3, 2.2) * (0.6 + clay / 40) * scatter(0.08)
    sand = 100 - clay - silt

    red, kaolinitic = by_core(0, 1), by_core(0, 1)
    # The scatter here is what a spectrum cannot tell: how dark the humus is, how exposed the clay.
    humus, coating, oxides = carbon**0.7 * scatter(0.05), clay / 60 * scatter(0.05), np.sqrt(iron / 2)
    water = (0.02 + clay / 500) * scatter(0.2)
    parts = [
        (0.16 + sand / 900, np.ones_like(wavelengths)),
        (by_core(0.2, 0.4), np.exp((340 - wavelengths) / 260)),
        (humus, 0.24 * np.exp((340 - wavelengths) / 750) + _features(_ORGANIC, wavelengths)),
        (oxides * red, _features(_HAEMATITE, wavelengths)),
        (oxides * (1 - red), _features(_GOETHITE, wavelengths)),
        (coating * kaolinitic, _features(_KAOLINITE, wavelengths)),
        (coating * (1 - kaolinitic), _features(_SMECTITE, wavelengths)),
        (water, 0.25 + _features(_WATER, wavelengths)),
    ]
    amounts = np.column_stack([amount for amount, _ in parts]) * scatter(0.04)[:, None]
    absorbance = amounts @ np.array([shape for _, shape in parts])
    properties = dict(zip(UNITS, (carbon, clay, silt, sand, iron), strict=True))
    return SyntheticSoils(wavelengths, np.power(10.0, -absorbance, out=absorbance), properties)


def _features(features: tuple[tuple[int, int, float], ...], wavelengths: Floats) -> Floats:
    centre, width, depth = np.array(features).T
    return np.asarray(np.exp(-0.5 * ((wavelengths[:, None] - centre) / width) ** 2) @ depth)

"""From a lab instrument's absorbance to the probe's.

The library is moved to the probe before fitting, so the bundle takes the probe's own spectra.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.ndimage import uniform_filter1d

from soilprobe_edge.arrays import Floats
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_edge.spectra.grid import Grid
from soilprobe_export.adaptation.pairs import Pairs
from soilprobe_export.models.folds import tuning_folds

FEWEST_FOR_PDS = 5

_POOLED_BANDS = (1, 9, 41, 161)
_PENALTIES = (1e-4, 1e-2, 1.0)
_RATIO_ONLY = (1, 1e12)
"""A penalty that leaves no slope, only the offset in absorbance."""
_FOLDS = 10


@dataclass(frozen=True)
class _Piecewise:
    """probe = lab + offset + slopes · (value, gradient, curvature) of the lab's spectrum, at each band.

    The three terms span a three-band window, as gain, wavelength shift and blur.
    """

    grid: Grid
    offset: Floats
    slopes: Floats

    @classmethod
    def fit(cls, grid: Grid, lab: Floats, probe: Floats, pooled: int, penalty: float) -> "_Piecewise":
        """Each band's slopes are fitted on `pooled` bands around it, and shrunk toward no change."""
        terms, change = _terms(grid, lab), probe - lab
        centred = terms - terms.mean(axis=0)

        def pool(sums: Floats) -> Floats:
            return np.concatenate([uniform_filter1d(one, pooled, 0) for one in grid.split(sums, 0)])

        squares = pool(np.einsum("rbi,rbj->bij", centred, centred))
        products = pool(np.einsum("rbi,rb->bi", centred, change))
        ridge = penalty * np.median(squares.diagonal(axis1=1, axis2=2), axis=0) + 1e-18
        slopes = np.asarray(np.linalg.solve(squares + np.diag(ridge), products[..., None]))[..., 0]
        return cls(grid, (change - (terms * slopes).sum(axis=2)).mean(axis=0), slopes)

    def __call__(self, lab: Floats) -> Floats:
        return np.asarray(lab + self.offset + (_terms(self.grid, lab) * self.slopes).sum(axis=2))


class Transfer:
    """Piecewise direct standardisation, or, from a few standards, each band's ratio of reflectance."""

    def __init__(self, pairs: Pairs, grid: Grid) -> None:
        lab, probe = to_absorbance(pairs.first[pairs.soil_of])[0], to_absorbance(pairs.second)[0]
        soils, settings = len(pairs.first), [_RATIO_ONLY]
        if soils >= FEWEST_FOR_PDS:
            settings += product(_POOLED_BANDS, _PENALTIES)
        folds = tuning_folds(len(lab), pairs.soil_of, _FOLDS, 0) if soils > 1 else []

        def errors(setting: tuple[int, float]) -> Floats:
            held_out = [probe[f] - _Piecewise.fit(grid, lab[~f], probe[~f], *setting)(lab[f]) for f in folds]
            return np.vstack(held_out or [np.zeros(grid.bands)])

        def badness(setting: tuple[int, float]) -> float:
            # Every band counts alike, or the noisy ends would decide. Models use slopes more than levels.
            in_slopes = np.diff(errors(setting), axis=1, prepend=0)
            return float(np.log((in_slopes**2).mean(axis=0) + 1e-18).mean())

        best = min(settings, key=badness)
        self.apply = _Piecewise.fit(grid, lab, probe, *best)
        self.errors = errors(best)
        """What is left over for soils that took no part, [scans, bands]."""
        method = "the ratio of reflectance" if best == _RATIO_ONLY else "piecewise direct standardisation"
        self.description = f"{method}, from {soils} soil{'s' * (soils > 1)}"


def _terms(grid: Grid, absorbance: Floats) -> Floats:
    """[rows, bands, (value, gradient, curvature)]. Each segment goes on straight past its ends."""
    terms = []
    for segment in grid.split(absorbance):
        padded = np.pad(segment, ((0, 0), (1, 1)), "reflect", reflect_type="odd")
        terms.append(np.dstack([segment, (padded[:, 2:] - padded[:, :-2]) / 2, np.diff(padded, 2)]))
    return np.hstack(terms)

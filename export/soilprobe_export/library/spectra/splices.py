"""Steps where one detector hands over to the next."""

from collections.abc import Sequence

import numpy as np

from soilprobe_edge.arrays import Floats

_FITTED_NM = 10
"""On each side: enough to average out noise, and too little for the spectrum to bend."""


def correct_steps(wavelengths: Floats, reflectance: Floats, splices: Sequence[float]) -> list[float]:
    """Scale the other detectors, in place, to meet the second, which in an ASD is the steadiest.

    Each splice is a detector's last wavelength. Returns those that have bands on both sides.
    """
    cuts = {int(np.searchsorted(wavelengths, nm, side="right")): nm for nm in sorted(splices)}
    cuts = {cut: nm for cut, nm in cuts.items() if 2 <= cut <= len(wavelengths) - 2}
    for index, cut in enumerate(cuts):
        middle = wavelengths[cut - 1 : cut + 1].mean()
        start, stop = np.searchsorted(wavelengths, [middle - _FITTED_NM, middle + _FITTED_NM])
        sides = slice(min(start, cut - 2), cut), slice(cut, max(stop, cut + 2))
        below, above = (_line_at(middle, wavelengths[side], reflectance[:, side]) for side in sides)
        step = np.divide(above, below, out=np.ones_like(above), where=(above > 0) & (below > 0))[:, None]
        if index == 0:
            reflectance[:, :cut] *= step
        else:
            reflectance[:, cut:] /= step
    return list(cuts.values())


def _line_at(nm: float, wavelengths: Floats, reflectance: Floats) -> Floats:
    """Where the straight line through each row reaches, so that a slope is not taken for a step."""
    mean = wavelengths.sum() / len(wavelengths)
    centred = wavelengths - mean
    return np.asarray(reflectance @ (1 / len(wavelengths) + (nm - mean) * centred / (centred @ centred)))

"""The four ways in which files give a spectrum, and noticing a mix-up between them."""

from dataclasses import dataclass

import numpy as np

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.errors import InputError
from soilprobe_export.library.blocks import row_blocks, row_quantiles, sampled

_DARKER_THAN = {(400, 550): (750, 1000), (1900, 1950): (1750, 1850)}
"""In nm. Soil is darker in the blue than beyond the red, and in the water band than beside it."""
_CLEARLY = 0.005
_FEWEST_TO_JUDGE = 5
"""One odd sample, such as a blue gley, is no evidence about its file."""
_MOST_TO_JUDGE = 200
_USUAL_PLATEAU = (0.13, 0.63)
"""The median reflectance of a library of soils, between 1000 and 1800 nm."""


@dataclass(frozen=True)
class _Plausible:
    """What most of any real spectrum obeys. Spikes and noisy ends do not count against it."""

    median: tuple[float, float]
    peak_above: float = -np.inf
    """Of the brightest spectrum in the file: one dark soil may stay under 1 %, a whole file does not."""


_PLAUSIBLE = {
    "reflectance": _Plausible((0.0, 1.5)),
    "percent": _Plausible((0.0, 150.0), peak_above=1.0),
    "absorbance": _Plausible((-0.2, 4.0)),
    "ln-absorbance": _Plausible((-0.4, 9.2)),
}
QUANTITIES = tuple(_PLAUSIBLE)


def convert_to_reflectance(values: Floats, quantity: str) -> None:
    """In place, since a library can take much of the memory."""
    if quantity == "percent":
        values /= 100
    elif quantity in ("absorbance", "ln-absorbance"):
        for block in row_blocks(values):
            part = values[block]
            with np.errstate(over="ignore"):
                part *= -np.log(10) if quantity == "absorbance" else -1
                np.exp(part, out=part)


def require_plausible(values: Floats, quantity: str, source: str, ids: list[str], remedy: str = "") -> None:
    """Refuses a quantity that the values contradict."""
    median, peak = row_quantiles(sampled(values), 0.5, 0.99)

    def contradicts(name: str) -> Integers:
        (low, high), above = _PLAUSIBLE[name].median, _PLAUSIBLE[name].peak_above
        return np.flatnonzero((median < low) | (median > high) | (np.fmax.reduce(peak) <= above))

    if not len(wrong := contradicts(quantity)):
        return
    if not remedy:
        fitting = [name for name in QUANTITIES if not len(contradicts(name))]
        if 2 * len(wrong) <= len(ids):
            remedy = "correct or remove it"
        elif fitting:
            remedy = "the file could be " + " or ".join([f"`quantity={fitting[0]!r}`", *fitting[1:]])
        else:
            remedy = "if these are raw counts, give `quantity='counts'` with `dark` and `white`"
    raise InputError(
        f"{source}: spectrum {ids[wrong[0]]} has values around {median[wrong[0]]:.5g}, which cannot be {quantity} "
        f"({len(wrong)} of {len(ids)} spectra are like this): {remedy}"
    )


def require_right_way_up(wavelengths: Floats, reflectance: Floats, quantity: str, source: str) -> None:
    """Refuses a file in which most spectra have every one of soil's features the wrong way round."""
    if len(reflectance) < _FEWEST_TO_JUDGE:
        return
    sample = reflectance[:: len(reflectance) // _MOST_TO_JUDGE + 1]

    def within(low: float, high: float) -> Floats:
        return sample[:, (wavelengths >= low) & (wavelengths <= high)]

    windows = [(within(*darker), within(*brighter)) for darker, brighter in _DARKER_THAN.items()]
    inverted = [
        darker.mean(axis=1) > brighter.mean(axis=1) + _CLEARLY
        for darker, brighter in windows
        if darker.size and brighter.size
    ]
    if inverted and np.all(inverted, axis=0).mean() > 0.5:
        likely = "reflectance" if quantity.endswith("absorbance") else "absorbance"
        raise InputError(
            f"{source}: as {quantity}, its spectra are upside down, bright where soil is dark: "
            f"if they are {likely}, give `quantity={likely!r}`, "
            f"or `quantity_of={{FILE: {likely!r}}}` for this file alone"
        )


def ratio(sample: Floats, white: Floats) -> Floats:
    """NaN where the white saw no light."""
    with np.errstate(all="ignore"):
        return np.where(white > 0, sample / white, np.nan)


def doubt_about_brightness(wavelengths: Floats, reflectance: Floats, quantity: str) -> str | None:
    """Absorbance in the wrong base has the right shape. It is only too dark or too light for soil."""
    plateau = reflectance[
        :: len(reflectance) // _MOST_TO_JUDGE + 1, (wavelengths >= 1000) & (wavelengths <= 1800)
    ]
    if len(plateau) < _FEWEST_TO_JUDGE or not np.isfinite(plateau).any():
        return None
    typical = float(np.nanmedian(plateau))
    if quantity == "absorbance" and typical < _USUAL_PLATEAU[0]:
        doubt = "dark for soil: should it be `quantity='ln-absorbance'`?"
    elif quantity == "ln-absorbance" and typical > _USUAL_PLATEAU[1]:
        doubt = "light for soil: should it be `quantity='absorbance'`?"
    else:
        return None
    return f"as {quantity}, the reflectance at 1000-1800 nm is about {typical:.2f}, which is very {doubt}"

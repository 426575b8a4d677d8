"""What a list of wavelengths must be like."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.errors import InputError

RANGE_NM = (150.0, 3000.0)
"""Wide enough for any vis-NIR instrument; band numbers, micrometres and wavenumbers all reach beyond it."""


def are_nanometres(numbers: Sequence[float] | Floats) -> bool:
    return len(numbers) > 0 and bool(RANGE_NM[0] <= np.min(numbers) and np.max(numbers) <= RANGE_NM[1])


def not_nanometres(source: object, numbers: Sequence[float] | Floats) -> str:
    return (
        f"{source} has wavelengths from {np.min(numbers):g} to {np.max(numbers):g}, outside {RANGE_NM[0]:g}-"
        f"{RANGE_NM[1]:g} nm: give them in nm, not as band numbers, micrometres or wavenumbers, "
        "and rename any other column that has a number for its name"
    )


def ascending_order(wavelengths: Floats, source: str) -> Integers:
    """Refuses wavelengths that cannot all belong to one spectrum."""
    if len(wavelengths) < 2 or np.isnan(wavelengths).any():
        raise InputError(f"{source} lacks some or all of its wavelengths: export it again")
    if not are_nanometres(wavelengths):
        raise InputError(not_nanometres(source, wavelengths))
    if (wavelengths[1:] > wavelengths[:-1]).all():
        return np.arange(len(wavelengths))
    order = np.argsort(wavelengths)
    if len(repeated := wavelengths[order][1:][np.diff(wavelengths[order]) == 0]):
        raise InputError(
            f"{source} has the wavelength {repeated[0]:g} {(wavelengths == repeated[0]).sum()} times: "
            "keep one, with a row or a column for each spectrum"
        )

    # Sorting would hide a column named for a year among the bands, or interleave two detectors.
    directions = np.sign(np.diff(wavelengths))
    turns = np.flatnonzero(directions != (1 if directions.sum() >= 0 else -1)) + 1
    start, stop = max(pairwise([0, *turns, len(wavelengths)]), key=lambda run: run[1] - run[0])
    main, rest = wavelengths[start:stop], np.delete(wavelengths, slice(start, stop))
    if len(main) > len(rest) and len(strays := rest[(rest > main.min()) & (rest < main.max())]):
        raise InputError(
            f"{source} has {strays[0]:g} out of order among its wavelengths: rename it if it is not one, "
            "move it if it is, or cut the overlap if two detectors share a range"
        )
    return order

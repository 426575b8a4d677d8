"""Absorbance is reflectance upside down, and their ranges overlap: only the shape shows a mix-up."""

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError

_DARKER_THAN = {(400, 550): (750, 1000), (1900, 1950): (1750, 1850)}
"""In nm. Soil is darker in the blue than beyond the red, and in the water band than beside it."""
_CLEARLY = 0.005
_FEWEST_TO_JUDGE = 5
"""One odd sample, such as a blue gley, is no evidence about its file."""
_MOST_TO_JUDGE = 200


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
            f"if they are {likely}, give --quantity {likely}, or --quantity FILE={likely} for this file alone"
        )

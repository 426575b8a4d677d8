"""A library of made-up cores."""

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.synthetic import WAVELENGTHS, synthetic_cores
from soilprobe_export.library.library import Library


def synthetic_library(
    rows: int, seed: int = 0, wavelengths: Floats = WAVELENGTHS, depths: int = 10
) -> Library:
    """Cores of 10 cm layers, with the column `core_id` and a column for each soil property."""
    tops = 10 * np.arange(depths)
    soils = synthetic_cores(seed, -(-rows // depths), tops + 5, wavelengths)
    cores = [f"synthetic-{row // depths + 1}" for row in range(rows)]
    ids = [f"{core}-{top}cm" for core, top in zip(cores, np.resize(tops, rows), strict=True)]
    columns = {name: values[:rows].round(3) for name, values in soils.properties.items()}
    return Library.from_arrays(
        wavelengths, soils.reflectance[:rows], {"core_id": cores, **columns}, ids, synthetic=True
    )

"""Synthetic libraries of any size, up to that of LUCAS: 19,036 spectra of 4,200 wavelengths at 0.5 nm."""

import numpy as np
import pyarrow as pa
import pyarrow.csv

from soilprobe import Library
from soilprobe_edge.synthetic import UNITS
from soilprobe_export.library.synthetic import synthetic_library

ROWS = 19_036
WAVELENGTHS = np.arange(400, 2500, 0.5)


def lucas_like(rows=ROWS, targets=1, wavelengths=WAVELENGTHS):
    """With a lab instrument's noise: without any, the spectra would have only eight components."""
    library, random = synthetic_library(rows, wavelengths=wavelengths), np.random.default_rng(0)
    reflectance = library.parts[0].reflectance * random.lognormal(0, 2e-4, (rows, len(wavelengths)))
    values = {name: library.values(name) for name in UNITS}
    values |= {f"{name}_again": values[name] * random.lognormal(0, 0.1, rows) for name in UNITS}
    return Library.from_arrays(wavelengths, reflectance, dict(list(values.items())[:targets]))


def write_csv(library, path):
    spectra = library.parts[0]
    bands = {
        f"{nm:g}": values
        for nm, values in zip(spectra.wavelengths, spectra.reflectance.T.round(6), strict=True)
    }
    pyarrow.csv.write_csv(pa.table({name: library.values(name) for name in library.columns} | bands), path)

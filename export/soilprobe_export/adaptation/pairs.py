"""The same soils, scanned in two ways."""

from dataclasses import dataclass

import numpy as np

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.grid import Grid
from soilprobe_export.library.library import Library


@dataclass(frozen=True)
class Pairs:
    """Reflectance on a grid."""

    first: Floats
    """[soils, bands]. Replicates are averaged."""
    second: Floats
    """[scans, bands]. A soil may have several."""
    soil_of: Integers
    """For each scan in `second`, its row in `first`."""
    first_rows: Integers
    """For each soil, its first row in the first library."""

    @classmethod
    def of(cls, first: Library, second: Library, grid: Grid, option: str) -> "Pairs":
        for library in (first, second):
            if library.numbered_in:
                raise InputError(
                    f"`{option}` joins by id, and {library.numbered_in} has none: name its column with `id_column`"
                )
        known = set(first.ids)
        if strays := [name for name in second.ids if name not in known]:
            raise InputError(
                f"`{option}`: {len(strays)} of the {len(second)} scans in {second.parts[0].source} have an id that is "
                f"not in {first.parts[0].source}, such as {strays[0]!r}: correct or remove them"
            )
        names, soil_of = np.unique(second.ids, return_inverse=True)
        bands, ids = first.on_grid(grid), np.array(first.ids)
        averaged = np.array([bands[ids == name].mean(axis=0) for name in names])
        first_rows = np.array([first.ids.index(name) for name in names])
        return cls(averaged, second.on_grid(grid), soil_of, first_rows)

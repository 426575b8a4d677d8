"""Rows that must not be tested against each other."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells.numbers import MISSING
from soilprobe_export.library.library import Library

MIN_GROUPS = 3


def find_groups(library: Library, spectra: Floats, *labellings: Sequence[Hashable]) -> Integers:
    """A number for each row, shared by rows that are linked by an id, a spectrum or a label."""
    firsts = []
    for keys in (library.ids, [spectrum.tobytes() for spectrum in spectra], *labellings):
        first_with: dict[Hashable, int] = {}
        firsts += [first_with.setdefault(key, row) for row, key in enumerate(keys)]
    rows = len(library)
    links = coo_array((np.ones(len(firsts)), (np.resize(np.arange(rows), len(firsts)), firsts)), (rows, rows))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)


def group_labels(library: Library, column: str | None) -> tuple[list[Hashable], list[Hashable]]:
    """The cells of `column`, and the logged cores that it does not place. A row's number links it to nothing."""
    cells = [cell.casefold() for cell in library.text(column)] if column else [""] * len(library)
    blank, from_probe = np.array([cell in MISSING for cell in cells]), library.from_probe
    for row in np.flatnonzero(blank & ~from_probe)[:1] if column else ():
        raise InputError(f"sample {library.ids[row]} has nothing in {column}: give every row a group")
    cores = library.text("core") if from_probe.any() else cells
    unplaced = {cores[row] for row in np.flatnonzero(blank & from_probe)}
    return (
        [row if blank[row] else cell for row, cell in enumerate(cells)],
        [core if from_probe[row] and core in unplaced else row for row, core in enumerate(cores)],
    )

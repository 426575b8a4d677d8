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


def find_groups(library: Library, spectra: Floats, labels: Sequence[Hashable]) -> Integers:
    """A number for each row, shared by rows that are linked by an id, a spectrum or a label."""
    firsts = []
    for keys in (library.ids, [spectrum.tobytes() for spectrum in spectra], labels):
        first_with: dict[Hashable, int] = {}
        firsts += [first_with.setdefault(key, row) for row, key in enumerate(keys)]
    rows = len(library)
    links = coo_array((np.ones(len(firsts)), (np.resize(np.arange(rows), len(firsts)), firsts)), (rows, rows))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)


def group_labels(library: Library, column: str | None) -> list[Hashable]:
    """The cells of `column`. A probe's scan that has none goes with its core, which the log knows."""
    cells = library.text(column) if column else [""] * len(library)
    cores = library.text("core") if library.from_probe.any() else cells
    labels: list[Hashable] = []
    for row, (cell, core, from_probe) in enumerate(zip(cells, cores, library.from_probe, strict=True)):
        if cell.casefold() not in MISSING:
            labels.append(cell.casefold())
        elif from_probe:
            labels.append(core.casefold())
        elif column:
            raise InputError(f"sample {library.ids[row]} has nothing in {column}: give every row a group")
        else:
            labels.append(row)
    return labels

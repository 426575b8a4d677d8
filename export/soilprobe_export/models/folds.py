"""Groups of rows that must not be tested against each other, and folds that keep them whole."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import MISSING
from soilprobe_export.library.library import Library

MIN_GROUPS = 3


def assign_folds(groups: Integers, folds: int, seed: int, known: Mask | None = None) -> Integers:
    """A fold number for each row; fewer folds than asked for if there are fewer groups.

    `known` [rows, targets] says which lab values exist, so that a rarely measured one reaches every fold.
    """
    names, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    measured = np.zeros((len(names), 0 if known is None else known.shape[1]), dtype=bool)
    if known is not None:
        np.logical_or.at(measured, group_of, known[:, np.argsort(-known.sum(axis=0), kind="stable")])
    # Alike groups come next to each other, in random order among themselves, and then go to the folds in turn.
    order = np.lexsort([np.random.default_rng(seed).random(len(names)), np.log2(sizes).round(), *measured.T])
    fold_of = np.empty(len(names), dtype=np.int64)
    fold_of[order] = np.arange(len(names)) % folds
    return fold_of[group_of]


def tuning_folds(rows: int, groups: Integers | None, folds: int, seed: int) -> list[Mask]:
    """The held-out rows of each fold, for an estimator's own choices."""
    one_group = groups is None or (groups == groups[0]).all()
    fold_of = assign_folds(np.arange(rows) if groups is None or one_group else groups, folds, seed)
    return [fold_of == fold for fold in range(fold_of.max() + 1)]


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
    cores = library.samples.cores
    unplaced = {cores[row] for row in np.flatnonzero(blank & from_probe)} - {""}
    return (
        [row if blank[row] else cell for row, cell in enumerate(cells)],
        [core if from_probe[row] and core in unplaced else row for row, core in enumerate(cores)],
    )

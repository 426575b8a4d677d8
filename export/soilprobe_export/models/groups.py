"""Rows that must not be tested against each other: those of one sample, one core or one field."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.domain.core import field_key
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import MISSING, fold
from soilprobe_export.library.library import Library
from soilprobe_export.library.samples import Samples

MIN_GROUPS = 3
ENOUGH_UNITS = 5
FIELD, CORE, SAMPLE = "field", "core", "sample"

_MOST_ROWS_IN_A_CORE = 12
_REPLICATE_COMPONENTS = 12
_NEAR_SHARE = 0.02
"""Replicates are as close as this share of the pairs of unrelated rows, at most."""
_FALSE_LINKS_PER_ROW = 0.02
_PAIRS_SAMPLED = 50_000


@dataclass(frozen=True)
class Grouping:
    """A number for each row, shared by those that go together."""

    held_out: Integers
    unit: str
    """What is held out: `field`, `core`, `sample`, or the name of the user's column."""
    cores: Integers
    """The depths of a core, or else the scans of a sample."""
    unnamed_replicates: int
    """How many rows were found to repeat another that has a different id."""


def group_rows(library: Library, absorbance: Floats, values: Floats, column: str | None) -> Grouping:
    """By the user's column, or else by the largest unit that every target has at least five of."""
    named = link_rows(library.ids, [spectrum.tobytes() for spectrum in absorbance])
    samples = link_rows(named, _replicates(absorbance, values))
    field_names = list(map(field_key, library.samples.fields))
    core_names = library.samples.cores
    cores = link_rows(samples, _core_keys(library.samples))
    fields, found = link_rows(cores, field_names), int(named.max() - samples.max())

    if column:
        labels, logged_cores = group_labels(library, column)
        chosen = link_rows(samples, labels, logged_cores)
        if not any(core_names) and np.median(np.bincount(chosen)) <= _MOST_ROWS_IN_A_CORE:
            cores = chosen
        is_field = any(field_names) and np.array_equal(chosen, fields)
        return Grouping(chosen, FIELD if is_field else column, cores, found)

    for unit, names, groups in ((FIELD, field_names, fields), (CORE, core_names, cores)):
        has_name = np.array(names) != ""
        if all(len(set(groups[has_name & known])) >= ENOUGH_UNITS for known in ~np.isnan(values.T)):
            return Grouping(groups, unit, cores, found)
    logged = link_rows(samples, group_labels(library, None)[1])
    return Grouping(logged, CORE if library.from_probe.all() else SAMPLE, cores, found)


def link_rows(*labellings: Sequence[Hashable] | Integers) -> Integers:
    """A number for each row, shared by rows that any chain of labels links. Empty text links nothing."""
    firsts = []
    for labels in labellings:
        first_with: dict[Hashable, int] = {}
        firsts += [
            row if label == "" else first_with.setdefault(label, row) for row, label in enumerate(labels)
        ]
    rows = len(labellings[0])
    return _connected(rows, np.resize(np.arange(rows), len(firsts)), np.array(firsts))


def group_labels(library: Library, column: str | None) -> tuple[list[str], list[Hashable]]:
    """The cells of `column`, and the names of the logged cores that it leaves some depths of without a group."""
    cells = [cell.casefold() for cell in library.text(column)] if column else [""] * len(library)
    blank, from_probe = np.array([cell in MISSING for cell in cells]), library.from_probe
    for row in np.flatnonzero(blank & ~from_probe)[:1] if column else ():
        raise InputError(f"sample {library.ids[row]} has nothing in {column}: give every row a group")
    cores = _core_keys(library.samples)
    unplaced = {cores[row] for row in np.flatnonzero(blank & from_probe)}
    return (
        ["" if blank[row] else cell for row, cell in enumerate(cells)],
        [core if from_probe[row] and core in unplaced else "" for row, core in enumerate(cores)],
    )


def core_numbers(samples: Samples) -> Integers:
    """A number for each row, shared by the depths of a core, or else by the scans of a sample."""
    return link_rows(samples.ids, _core_keys(samples))


def _core_keys(samples: Samples) -> list[Hashable]:
    """Every field may have its own core 1. The same name in a later survey is much the same soil."""
    return [
        core and (field_key(field), fold(core))
        for field, core in zip(samples.fields, samples.cores, strict=True)
    ]


def _replicates(absorbance: Floats, values: Floats) -> Integers:
    """Links rows with the same lab values whose spectra differ in little but their level and their tilt."""
    from scipy.spatial import KDTree

    rows = len(values)
    written = np.nan_to_num(values, nan=np.inf)
    labs = link_rows([row.tobytes() if np.isfinite(row).any() else "" for row in written])
    sizes = np.bincount(labs)
    if not (tied_pairs := (sizes * (sizes - 1) // 2).sum()):
        return np.arange(rows)
    broad = absorbance[:, :: max(absorbance.shape[1] // 100, 1)]
    trend = np.linalg.qr(np.vander(np.linspace(-1, 1, broad.shape[1]), 2))[0]
    shapes = broad - broad @ trend @ trend.T
    shapes -= shapes.mean(axis=0)
    variances, axes = (one[..., -_REPLICATE_COMPONENTS:] for one in np.linalg.eigh(shapes.T @ shapes))
    scores = shapes @ axes / (abs(variances) + 1e-12) ** 0.25

    first, second = np.random.default_rng(0).integers(rows, size=(2, _PAIRS_SAMPLED))
    unrelated = np.linalg.norm(scores[first] - scores[second], axis=1)[labs[first] != labs[second]]
    if not len(unrelated):
        return np.arange(rows)
    # Where lab values are often equal by chance, as rounded ones are, spectra must be closer still.
    near = np.quantile(unrelated, min(_NEAR_SHARE, _FALSE_LINKS_PER_ROW * rows / tied_pairs))
    apart_by_lab = np.column_stack([scores, labs * 2 * (near + 1)])
    return _connected(rows, *KDTree(apart_by_lab).query_pairs(near, output_type="ndarray").T)


def _connected(rows: int, first: Integers, second: Integers) -> Integers:
    links = coo_array((np.ones(len(first)), (first, second)), (rows, rows))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int64)

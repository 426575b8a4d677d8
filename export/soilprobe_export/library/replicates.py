"""Scans of one sample, which share an id."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

import numpy as np

from soilprobe_edge.errors import InputError
from soilprobe_export.library.library import Library
from soilprobe_export.library.samples import Column, Samples
from soilprobe_export.library.wording import count, count_spectra, some


def shorten_ids(library: Library, pattern: str) -> Library:
    """Keep the part of each id that names the sample: the pattern's first group, or all that it matches."""
    try:
        sample = re.compile(pattern)
    except re.error as error:
        raise InputError(
            f"`id_pattern` {pattern!r} is not a regular expression ({error}): correct it"
        ) from None
    ids = [found[min(sample.groups, 1)] if (found := sample.search(name)) else "" for name in library.ids]
    if misfits := [name for name, short in zip(library.ids, ids, strict=True) if not short]:
        raise InputError(
            f"`id_pattern` {pattern!r} finds no sample in {some(misfits)}: widen it, or rename them"
        )
    return replace(library, samples=replace(library.samples, ids=ids))


def average_replicates(library: Library) -> Library:
    """One row for each id, with the mean reflectance. A column in which the scans differ is left empty."""
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(library.ids):
        rows_of[name].append(row)
    if len(rows_of) == len(library):
        return library
    scans = [(part, spectrum) for part in library.parts for spectrum in part.reflectance]
    for name, rows in rows_of.items():
        first = scans[rows[0]][0]
        if others := [
            scans[r][0] for r in rows if not np.array_equal(scans[r][0].wavelengths, first.wavelengths)
        ]:
            raise InputError(
                f"the scans of {name} in {first.source} and {others[0].source} have different wavelengths, "
                "so they cannot be averaged: use `replicates='keep'`"
            )
    parts = []
    for _, group in groupby(rows_of.values(), key=lambda rows: id(scans[rows[0]][0])):
        alike = list(group)
        means = np.array([np.mean([scans[row][1] for row in rows], axis=0) for rows in alike])
        parts.append(replace(scans[alike[0][0]][0], reflectance=means))

    columns = {}
    notes = [f"{count_spectra(len(library))} averaged into {count(len(rows_of), 'sample')}"]
    for name, column in library.samples.columns.items():
        cells, empty = column.text, len(column)
        filled = [list({cells[row]: row for row in rows if cells[row]}.values()) for rows in rows_of.values()]
        chosen = np.array([rows[0] if len(rows) == 1 else empty for rows in filled])
        columns[name] = Column.join([column, Column.blank(1)]).take(chosen)
        if differing := [sample for sample, rows in zip(rows_of, filled, strict=True) if len(rows) > 1]:
            notes.append(f"{name} left empty where a sample's scans differ in it: {some(differing)}")
    samples = Samples(list(rows_of), columns)
    return replace(library, samples=samples, parts=tuple(parts), notes=(*library.notes, *notes))

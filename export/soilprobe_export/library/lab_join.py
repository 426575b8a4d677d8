"""Finding which sample of a lab sheet each scan is of, and adding that sample's columns to the scan."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from soilprobe_edge.domain.depth import Depth, parse_depth
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import NO_VALUE, fold, to_number
from soilprobe_export.library.lab_sheet import read_lab_sheet
from soilprobe_export.library.library import Library
from soilprobe_export.library.samples import Column, Samples
from soilprobe_export.library.source import Source
from soilprobe_export.library.wording import count, count_spectra, some

_INSTRUMENT_SUFFIX = re.compile(r"\.(asd|sed|txt)$")
"""The lab sheet or the table of spectra may list the names of the files."""


@dataclass(frozen=True)
class Matching:
    lab_rows: dict[str, list[int]]
    """By the sample's name."""
    samples: list[str | None]
    """For each scan."""
    scan_names: list[str]
    """What each scan was looked up by."""


class _Layer(NamedTuple):
    core: str
    depth: Depth

    def __str__(self) -> str:
        return f"{self.core} {self.depth.top_cm:g}-{self.depth.bottom_cm:g}"

    def holds(self, scan: "_Layer") -> bool:
        top, bottom = self.depth
        return top <= scan.depth.top_cm < bottom and scan.depth.bottom_cm <= bottom


def join_lab(scans: Library, source: Source, *, beside_spectra: bool) -> Library:
    """Scans take the name of their sample as their id, so that those of one sample stay in one fold."""
    options = source.options
    by_depth = options.lab_core_depths or options.core_depths
    keys = by_depth or [options.lab_id or options.id_column or "id"]
    if scans.numbered_in and not by_depth:
        raise InputError(
            f"{scans.numbered_in} has no column id to join {source} by: name one with `id_column`"
        )
    lab, sheet_notes = read_lab_sheet(source, keys, beside_spectra=beside_spectra)
    if by_depth:
        matching = _match_by_depth(scans.samples, lab, options.core_depths or by_depth, by_depth)
    else:
        matching = _match_by_id(scans.samples, lab, keys[0])

    notes = _account(matching, lab, source)
    columns = dict(scans.samples.columns)
    own_names = {fold(name): name for name in columns}
    first_rows = [matching.lab_rows[sample][0] if sample else None for sample in matching.samples]
    joined = dict.fromkeys(filter(None, matching.samples))
    repeated = {sample: matching.lab_rows[sample] for sample in joined if len(matching.lab_rows[sample]) > 1}
    for lab_name, lab_column in lab.columns.items():
        name, cells = own_names.get(fold(lab_name), lab_name), lab_column.text
        if name in columns and fold(name) in map(fold, keys):
            continue
        agreed: dict[str | None, int | None] = {
            sample: _agreed_row(cells, rows) for sample, rows in repeated.items()
        }
        own_column = columns.get(name) or Column.blank(len(scans))
        own_cells, lab_rows = own_column.text, map(agreed.get, matching.samples, first_rows)
        # A scan keeps its own cell where the lab has no row or no value for it.
        chosen = [
            scan if row is None or (own and not _has_value(cells[row])) else len(scans) + row
            for scan, (own, row) in enumerate(zip(own_cells, lab_rows, strict=True))
        ]
        columns[name] = Column.join([own_column, lab_column]).take(np.array(chosen))
        if disputed := [sample for sample, row in agreed.items() if row is None]:
            notes.append(f"{lab_name} left out where a sample's rows disagree: {some(disputed)}")
        changes = zip(matching.samples, own_cells, columns[name].text, strict=True)
        if replaced := [sample for sample, own, cell in changes if own and _contradicts(own, cell)]:
            notes.append(
                f"{lab_name} differs from that beside the spectra, and replaces it, for {some(replaced)}"
            )
    ids = [sample or name for sample, name in zip(matching.samples, scans.ids, strict=True)]
    return replace(
        scans,
        samples=Samples(ids, columns),
        notes=(*scans.notes, *sheet_notes, *(f"{source}: {note}" for note in notes)),
    )


def _agreed_row(cells: list[str], rows: list[int]) -> int | None:
    """The row to take a sample's cell from. None if its rows contradict each other."""
    filled = {_meaning(cells[row]): row for row in rows if _has_value(cells[row])}
    return None if len(filled) > 1 else min(filled.values(), default=rows[0])


def _contradicts(own: str, cell: str) -> bool:
    return own != cell and _has_value(own) and _meaning(own) != _meaning(cell)


def _has_value(cell: str) -> bool:
    return cell.casefold() not in NO_VALUE


def _meaning(cell: str) -> float | str:
    return fold(cell) if (number := to_number(cell)) is None else number


def _account(matching: Matching, lab: Samples, source: Source) -> list[str]:
    matched = set(matching.samples)
    lone_scans = [
        name for name, sample in zip(matching.scan_names, matching.samples, strict=True) if not sample
    ]
    lone_samples = [sample for sample in matching.lab_rows if sample not in matched]
    hint = _leading_zeros_hint(lone_scans, lone_samples)
    if not any(matched):
        raise InputError(
            f"no row of {source} matches a spectrum: it has {some(lone_samples)}, and the spectra are "
            f"{some(lone_scans)}; {hint or 'check the columns that they are joined by, or give `id_pattern`'}"
        )

    def with_rows(sample: str) -> str:
        return f"{sample} ({', '.join(lab.ids[row] for row in matching.lab_rows[sample][:3])})"

    repeated = [sample for sample, rows in matching.lab_rows.items() if len(rows) > 1]
    notes = [f"{count(len(lab), 'row')}, joined to {count_spectra(len(matching.samples) - len(lone_scans))}"]
    if lone_scans:
        notes.append(f"{count_spectra(len(lone_scans))} without a lab row: {some(lone_scans)}")
    if lone_samples:
        notes.append(
            f"{count(len(lone_samples), 'sample')} without a spectrum: {some(map(with_rows, lone_samples))}"
        )
    if repeated:
        notes.append(f"{count(len(repeated), 'sample')} in duplicate rows: {some(map(with_rows, repeated))}")
    return [*notes, hint] if hint else notes


def _leading_zeros_hint(scans: list[str], samples: list[str]) -> str:
    unpadded = {sample.lstrip("0"): sample for sample in samples}
    for name in scans:
        if sample := unpadded.get(name.lstrip("0")):
            return f"ids are text, so {name} is not {sample}: restore the zeros that a spreadsheet dropped"
    return ""


def _match_by_id(scans: Samples, lab: Samples, column: str) -> Matching:
    """Letter case counts only where the lab sheet itself has ids that differ in nothing else."""
    lab_rows: dict[str, list[int]] = defaultdict(list)
    spellings: dict[str, set[str]] = defaultdict(set)
    for row, name in enumerate(lab.column(column).text):
        lab_rows[name].append(row)
        for form in (fold(name), _without_suffix(name)):
            spellings[form].add(name)
    alike = {folded: min(names) for folded, names in spellings.items() if len(names) == 1}
    samples = [
        name if name in lab_rows else alike.get(fold(name)) or alike.get(_without_suffix(name))
        for name in scans.ids
    ]
    return Matching(lab_rows, samples, scans.ids)


def _without_suffix(name: str) -> str:
    return _INSTRUMENT_SUFFIX.sub("", fold(name))


def _match_by_depth(
    scans: Samples, lab: Samples, columns: Sequence[str], lab_columns: Sequence[str]
) -> Matching:
    """A scan is of the lab's interval that holds the whole of it."""
    lab_rows: dict[str, list[int]] = defaultdict(list)
    cores: dict[str, dict[_Layer, None]] = defaultdict(dict)
    spelling: dict[str, str] = {}
    for row, layer in enumerate(_layers(lab, lab_columns)):
        if layer is None:
            lab_rows[f"{lab.ids[row]} (no depth)"].append(row)
            continue
        layer = layer._replace(core=spelling.setdefault(fold(layer.core), layer.core))
        lab_rows[str(layer)].append(row)
        cores[fold(layer.core)][layer] = None

    def sample_of(scan: _Layer) -> str | None:
        layers = cores.get(fold(scan.core), {})
        holding = [layer for layer in layers if layer.depth == scan.depth] or [
            each for each in layers if each.holds(scan)
        ]
        if len(holding) > 1:
            places = [lab.column(lab_columns[0]).places[lab_rows[str(layer)][0]] for layer in holding]
            raise InputError(
                f"{places[0]} ({holding[0]}) and {places[1]} ({holding[1]}) overlap, and both hold the scan at "
                f"{scan}: correct their depths, or remove one"
            )
        return str(holding[0]) if holding else None

    scanned = _layers(scans, columns)
    names = [str(layer or name) for layer, name in zip(scanned, scans.ids, strict=True)]
    return Matching(lab_rows, [sample_of(layer) if layer else None for layer in scanned], names)


def _layers(table: Samples, columns: Sequence[str]) -> list[_Layer | None]:
    """None for a row that lacks its core or its depth."""
    first = table.column(columns[1])
    if len(columns) == 3:
        depths = list(map(Depth, table.values(columns[1]).tolist(), table.values(columns[2]).tolist()))
    else:
        cells = zip(first.text, first.places, strict=True)
        depths = [_written_depth(cell, f"{place}: column {columns[1]}") for cell, place in cells]
    layers = []
    for core, depth, place in zip(table.column(columns[0]).text, depths, first.places, strict=True):
        top, bottom = depth
        if top > bottom:
            raise InputError(
                f"{place}: the top, {top:g}, is below the bottom, {bottom:g}: count depths downwards"
            )
        layers.append(_Layer(core, depth) if core and top <= bottom else None)
    return layers


def _written_depth(cell: str, place: str) -> Depth:
    try:
        return parse_depth(cell) if cell else Depth(math.nan, math.nan)
    except InputError:
        raise InputError(
            f"{place} has {cell[:40]!r}: write a depth as 10-20 or 15, in a cell formatted as text"
        ) from None

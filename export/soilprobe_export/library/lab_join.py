"""Finding which sample of a lab sheet each scan is of, and adding that sample's columns to the scan."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soilprobe_edge.arrays import Mask
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import NO_VALUE, as_text, fold, has_column, to_number
from soilprobe_export.library.lab_sheet import read_depths, read_lab_sheet
from soilprobe_export.library.library import Library
from soilprobe_export.library.logged import LOG_COLUMNS, short_id
from soilprobe_export.library.options import ReadOptions, is_path
from soilprobe_export.library.origins import (
    Origin,
    choose_origin,
    distinct_names,
    elsewhere,
    origins_of_lab,
    origins_of_scans,
)
from soilprobe_export.library.samples import Column, Samples
from soilprobe_export.library.source import Source, open_source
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
    misplaced: dict[int, tuple[Origin, list[Origin]]] = field(default_factory=dict)
    """For each row whose name was scanned only in other fields or surveys: what it states, and what they are."""

    def place(self, row: int, stated: Origin, candidates: Collection[Origin], names: Column) -> set[Origin]:
        """Which of the scans of its name a row is of."""
        what = f"{names.places[row]}: {as_text(names.cells[row])}"
        remedy = "give the sheet the columns field and survey, to say which"
        if not (fitting := choose_origin(stated, candidates, what, remedy)):
            self.misplaced[row] = stated, list(candidates)
        return fitting


class _Layer(NamedTuple):
    core: str
    depth: Depth

    def __str__(self) -> str:
        return short_id(*self)


def join_lab(scans: Library, options: ReadOptions, spectra: Sequence[Path]) -> Library:
    """Join the sheets of `options.lab`, which may be in the same files as the `spectra`.

    Scans take the name of their sample as their id, so that those of one sample stay in one fold.
    """
    sources = [open_source(sheet, options) for sheet in options.lab]
    source = " and ".join(map(str, sources))
    by_depth = options.lab_core_depths or options.core_depths
    keys = by_depth or [options.lab_id or options.id_column or "id"]
    if scans.numbered_in and not by_depth:
        raise InputError(
            f"{scans.numbered_in} has no column id to join {source} by: name one with `id_column`"
        )
    sheets, sheet_notes = [], []
    for given, one in zip(options.lab, sources, strict=True):
        beside_spectra = is_path(given) and any(map(one.path.samefile, spectra))
        sheet, notes = read_lab_sheet(one, keys, beside_spectra=beside_spectra)
        sheets.append(replace(sheet, ids=[f"{one} {row}" for row in sheet.ids]) if sources[1:] else sheet)
        sheet_notes += notes
    lab, own = (
        table.with_roles(table.roles_it_has(options.declared_roles))
        for table in (Samples.join(sheets), scans.samples)
    )
    if by_depth:
        matching = _match_by_depth(own, lab, options.core_depths or by_depth, by_depth)
    else:
        matching = _match_by_id(own, lab, keys[0], scans.from_probe)
    for one, sheet, end in zip(sources, sheets, accumulate(map(len, sheets)), strict=True):
        _require_match(matching, range(end - len(sheet), end), one)

    columns, notes = _joined_columns(scans, lab, matching, keys)
    notes = [*_account(matching, lab), *notes]
    ids = [sample or name for sample, name in zip(matching.samples, scans.ids, strict=True)]
    return replace(
        scans,
        samples=Samples(ids, columns),
        notes=(*scans.notes, *sheet_notes, *(f"{source}: {note}" for note in notes)),
    )


def _joined_columns(
    scans: Library, lab: Samples, matching: Matching, keys: Sequence[str]
) -> tuple[dict[str, Column], list[str]]:
    """The scans' columns with the lab's, and notes on the cells that disagree."""
    columns, notes = dict(scans.samples.columns), []
    own_names = {fold(name): name for name in columns}
    # What a probe logged of a scan comes before a sheet's copy of it, which may be rounded or out of date.
    settled = {*map(fold, keys), *(LOG_COLUMNS if scans.from_probe.all() else ())}
    first_rows = [matching.lab_rows[sample][0] if sample else None for sample in matching.samples]
    joined = dict.fromkeys(filter(None, matching.samples))
    repeated = {sample: matching.lab_rows[sample] for sample in joined if len(matching.lab_rows[sample]) > 1}
    for lab_name, lab_column in lab.columns.items():
        name, cells = own_names.get(fold(lab_name), lab_name), lab_column.text
        if name in columns and fold(name) in settled and any(columns[name].text):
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
    return columns, notes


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


def _require_match(matching: Matching, rows: range, source: Source) -> None:
    samples = [sample for sample, own in matching.lab_rows.items() if any(row in rows for row in own)]
    if not set(samples).isdisjoint(matching.samples):
        return
    if misplaced := [matching.misplaced[row] for row in rows if row in matching.misplaced]:
        scanned = (origin for _, candidates in misplaced for origin in candidates)
        remedy = "if that column means something else, set it aside, as with `roles={'date': ''}`"
        raise elsewhere(source, (stated for stated, _ in misplaced), scanned, remedy)
    hint = leading_zeros_hint(matching.scan_names, samples)
    raise InputError(
        f"no row of {source} matches a spectrum: it has {some(samples)}, and the spectra are "
        f"{some(matching.scan_names)}; {hint or 'check the columns that they are joined by, or give `id_pattern`'}"
    )


def _account(matching: Matching, lab: Samples) -> list[str]:
    matched = set(matching.samples)
    lone_scans = [
        name for name, sample in zip(matching.scan_names, matching.samples, strict=True) if not sample
    ]
    lone_samples = [sample for sample in matching.lab_rows if sample not in matched]
    hint = leading_zeros_hint(lone_scans, lone_samples)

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


def leading_zeros_hint(scans: Iterable[str], samples: Iterable[str]) -> str:
    unpadded = {sample.lstrip("0"): sample for sample in samples}
    for name in scans:
        if sample := unpadded.get(name.lstrip("0")):
            return f"ids are text, so {name} is not {sample}: restore the zeros that a spreadsheet dropped"
    return ""


def _match_by_id(scans: Samples, lab: Samples, column: str, from_probe: Mask) -> Matching:
    """Letter case counts only where the lab sheet itself has ids that differ in nothing else."""
    labels = lab.column(column).text
    spellings: dict[str, set[str]] = defaultdict(set)
    for label in labels:
        for form in (fold(label), _without_suffix(label)):
            spellings[form].add(label)
    alike, exact = {form: min(names) for form, names in spellings.items() if len(names) == 1}, set(labels)
    scans_of: dict[str | None, list[int]] = defaultdict(list)
    for scan, names in enumerate(_names_of(scans, from_probe)):
        found = (
            name if name in exact else alike.get(fold(name)) or alike.get(_without_suffix(name))
            for name in names
        )
        for spelt in set(found):
            scans_of[spelt].append(scan)

    # In a table an id is one sample whenever it was scanned, unless the table itself says otherwise.
    origins = [
        origin if logged else Origin(field, survey)
        for origin, logged, field, survey in zip(
            origins_of_scans(scans), from_probe, scans.fields, scans.surveys, strict=True
        )
    ]
    distinct = distinct_names(scans.ids, origins)
    bags = set(map(fold, scans.column("bag").text)) if has_column("bag", scans.columns) else set()
    row_bags = lab.column("bag").text if has_column("bag", lab.columns) else labels
    matching = Matching(defaultdict(list), [None] * len(scans), scans.ids)
    for row, (label, stated) in enumerate(zip(labels, origins_of_lab(lab, origins), strict=True)):
        own, sample = scans_of.get(label, []), label
        candidates = {origins[scan] for scan in own}
        if own and (len(candidates) > 1 or from_probe[own[0]]):
            is_sure = len(candidates) == 1 and fold(row_bags[row]) in bags
            fitting = candidates if is_sure else matching.place(row, stated, candidates, lab.column(column))
            own = [scan for scan in own if origins[scan] in fitting]
            sample = distinct[own[0]] if own else f"{label} ({stated})"
        matching.lab_rows[sample].append(row)
        for scan in own:
            matching.samples[scan] = sample
    return matching


def _names_of(scans: Samples, from_probe: Mask) -> list[list[str]]:
    """A logged scan also answers to its bag, and to the id that it had before its core's name was used again."""
    names = [[name] for name in scans.ids]
    if from_probe.any() and has_column("bag", scans.columns):
        cores, depths, bags = scans.cores, scans.depths, scans.column("bag").text
        for scan in np.flatnonzero(from_probe):
            names[scan] += [short_id(cores[scan], Depth(*depths[scan])), bags[scan]]
    return names


def _without_suffix(name: str) -> str:
    return _INSTRUMENT_SUFFIX.sub("", fold(name))


def _match_by_depth(
    scans: Samples, lab: Samples, columns: Sequence[str], lab_columns: Sequence[str]
) -> Matching:
    """A scan is of the lab's interval that holds the whole of it."""
    scanned, origins = _layers(scans, columns), origins_of_scans(scans)
    own_names = scans.column(columns[0]).text
    distinct = distinct_names(own_names, origins)
    namesakes: dict[str, dict[Origin, str]] = defaultdict(dict)
    for name, origin, full_name in zip(own_names, origins, distinct, strict=True):
        namesakes[fold(name)][origin] = full_name
    scanned = [layer and layer._replace(core=name) for layer, name in zip(scanned, distinct, strict=True)]
    names = [str(layer or name) for layer, name in zip(scanned, scans.ids, strict=True)]

    lab_rows: dict[str, list[int]] = defaultdict(list)
    matching = Matching(lab_rows, [], names)
    cores: dict[str, dict[_Layer, None]] = defaultdict(dict)
    spelling: dict[str, str] = {}
    for row, (layer, stated) in enumerate(
        zip(_layers(lab, lab_columns), origins_of_lab(lab, origins), strict=True)
    ):
        if layer is None:
            lab_rows[f"{lab.ids[row]} (no depth)"].append(row)
            continue
        if candidates := namesakes.get(fold(layer.core)):
            fitting = matching.place(row, stated, candidates, lab.column(lab_columns[0]))
            core = candidates[fitting.pop()] if fitting else f"{layer.core} ({stated})"
            layer = layer if fold(core) == fold(layer.core) else layer._replace(core=core)
        layer = layer._replace(core=spelling.setdefault(fold(layer.core), layer.core))
        lab_rows[str(layer)].append(row)
        cores[fold(layer.core)][layer] = None

    def sample_of(scan: _Layer) -> str | None:
        layers = cores.get(fold(scan.core), {})
        holding = [layer for layer in layers if layer.depth == scan.depth] or [
            each for each in layers if each.depth.holds(scan.depth)
        ]
        if len(holding) > 1:
            places = [lab.column(lab_columns[0]).places[lab_rows[str(layer)][0]] for layer in holding]
            raise InputError(
                f"{places[0]} ({holding[0]}) and {places[1]} ({holding[1]}) overlap, and both hold the scan at "
                f"{scan}: correct their depths, or remove one"
            )
        return str(holding[0]) if holding else None

    return replace(matching, samples=[sample_of(layer) if layer else None for layer in scanned])


def _layers(table: Samples, columns: Sequence[str]) -> list[_Layer | None]:
    """None for a row that lacks its core or its depth."""
    cores, depths = table.column(columns[0]).text, read_depths(table, columns[1:])
    return [
        _Layer(core, depth) if core and depth else None for core, depth in zip(cores, depths, strict=True)
    ]

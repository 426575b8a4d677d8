"""A lab sheet's columns, added to the scans of its samples."""

from dataclasses import replace
from typing import TypeVar

from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells.names import fold
from soilprobe_export.library.cells.numbers import NO_VALUE, to_number
from soilprobe_export.library.files.source import Source
from soilprobe_export.library.lab.matching import Matching, match_by_depth, match_by_id
from soilprobe_export.library.lab.sheet import read_lab_sheet
from soilprobe_export.library.library import Library
from soilprobe_export.library.wording import count, count_spectra, some

Item = TypeVar("Item")


def join_lab(scans: Library, source: Source, *, beside_spectra: bool) -> Library:
    """Scans take the name of their sample as their id, so that those of one sample stay in one fold."""
    options = source.options
    by_depth = options.lab_core_depths or options.core_depths
    keys = by_depth or [options.lab_id or options.id_column or "id"]
    if scans.numbered_in and not by_depth:
        raise InputError(f"{scans.numbered_in} has no column id to join {source} by: name one with --id")
    lab = read_lab_sheet(source, keys, beside_spectra=beside_spectra)
    if by_depth:
        matching = match_by_depth(scans, lab, options.core_depths or by_depth, by_depth)
    else:
        matching = match_by_id(scans, lab, keys[0])
    notes = _account(matching, lab, source)

    columns, origins = dict(scans.columns), dict(scans.origins)
    own_names = {fold(name): name for name in columns}
    first_rows = [matching.lab_rows[sample][0] if sample else None for sample in matching.samples]
    joined = dict.fromkeys(filter(None, matching.samples))
    repeated = {sample: matching.lab_rows[sample] for sample in joined if len(matching.lab_rows[sample]) > 1}
    for column, cells in lab.columns.items():
        name = own_names.get(fold(column), column)
        if name in scans.columns and fold(name) in map(fold, keys):
            continue
        agreed: dict[str | None, int | None] = {
            sample: _agreed_row(cells, rows) for sample, rows in repeated.items()
        }
        own_cells = scans.columns.get(name, [""] * len(scans))
        # The lab row for each scan, or None where it keeps its own cell.
        rows = [
            None if own and row is not None and not _has_value(cells[row]) else row
            for own, row in zip(own_cells, map(agreed.get, matching.samples, first_rows), strict=True)
        ]
        columns[name] = _picked(cells, rows, own_cells)
        origins[name] = _picked(lab.origins[column], rows, scans.origins_of(name))

        if disputed := [sample for sample, row in agreed.items() if row is None]:
            notes.append(f"{column} left out where a sample's rows disagree: {some(disputed)}")
        changes = zip(matching.samples, own_cells, columns[name], strict=True)
        if replaced := [sample for sample, own, cell in changes if own and _contradicts(own, cell)]:
            notes.append(
                f"{column} differs from that beside the spectra, and replaces it, for {some(replaced)}"
            )
    return replace(
        scans,
        ids=[sample or name for sample, name in zip(matching.samples, scans.ids, strict=True)],
        columns=columns,
        origins=origins,
        notes=(*scans.notes, *lab.notes, *(f"{source}: {note}" for note in notes)),
    )


def _agreed_row(cells: list[str], rows: list[int]) -> int | None:
    """The row to take a sample's cell from. None if its rows contradict each other."""
    filled = {_meaning(cells[row]): row for row in rows if _has_value(cells[row])}
    return None if len(filled) > 1 else min(filled.values(), default=rows[0])


def _picked(items: list[Item], rows: list[int | None], otherwise: list[Item]) -> list[Item]:
    return [own if row is None else items[row] for row, own in zip(rows, otherwise, strict=True)]


def _contradicts(own: str, cell: str) -> bool:
    return own != cell and _has_value(own) and _meaning(own) != _meaning(cell)


def _has_value(cell: str) -> bool:
    return cell.casefold() not in NO_VALUE


def _meaning(cell: str) -> float | str:
    return fold(cell) if (number := to_number(cell)) is None else number


def _account(matching: Matching, lab: Library, source: Source) -> list[str]:
    matched = set(matching.samples)
    lone_scans = [
        name for name, sample in zip(matching.scan_names, matching.samples, strict=True) if not sample
    ]
    lone_samples = [sample for sample in matching.lab_rows if sample not in matched]
    hint = _leading_zeros_hint(lone_scans, lone_samples)
    if not any(matched):
        raise InputError(
            f"no row of {source} matches a spectrum: it has {some(lone_samples)}, and the spectra are "
            f"{some(lone_scans)}; {hint or 'check the columns that they are joined by, or give --id-pattern'}"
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

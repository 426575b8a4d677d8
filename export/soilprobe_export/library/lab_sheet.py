"""A table of lab results."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from soilprobe_edge.domain.depth import Depth, parse_depth
from soilprobe_edge.errors import InputError
from soilprobe_export.library import limits
from soilprobe_export.library.cells import find_column, fold, is_summary, named_columns, tidy_row, to_number
from soilprobe_export.library.samples import Column, Samples
from soilprobe_export.library.source import Source, UnrecognisedError
from soilprobe_export.library.tables.opening import find_table
from soilprobe_export.library.tables.sheet import Row, Sheet
from soilprobe_export.library.units import is_unit, unit_in
from soilprobe_export.library.wavelengths import SURELY_A_SPECTRUM, find_bands
from soilprobe_export.library.wording import count, some


def read_lab_sheet(source: Source, keys: Sequence[str], *, beside_spectra: bool) -> tuple[Samples, list[str]]:
    """The sheet's rows, whose ids are `row 2`, `row 3` and so on, and notes on those that were left out.

    The header is the first row that names the `keys`. With `beside_spectra`, the file's spectra are passed over.
    """
    sheet, header = find_table(source, lambda sheet: (sheet, _find_header(sheet, keys, beside_spectra)))
    samples, notes = read_rows(sheet, header, keys[:1])
    for key in keys:
        find_column(key, samples.columns, str(sheet))
    return samples, notes


def read_rows(sheet: Sheet, header: Row, naming: Sequence[str]) -> tuple[Samples, list[str]]:
    """As `read_lab_sheet` gives them. A row is a sample's if it has something in one of the `naming` columns."""
    names, width = header.cells[: header.width], header.width
    keys = [list(map(fold, names)).index(fold(name)) for name in naming]
    rows: list[Row] = []
    left_out, short, units = [], [], [""] * width
    for row in sheet.rows():
        if row.number <= header.number or not row.width:
            continue
        if row.width > width and sheet.has_separators:
            raise sheet.misfit(row.number, row.width, width)
        limits.LAB_CELLS.require(len(rows) * width, sheet, sheet.source.share_read)
        cells = [*tidy_row(row.cells[:width]), *[""] * (width - len(row.cells))]
        labels = [cells[key] for key in keys]
        # A total may be named in any column, and may have added up the depths.
        sums_up = any(map(is_summary, labels if labels[0] else cells))
        if not rows and _gives_units(cells, labels):
            units = [cell.strip("()[]") for cell in cells]
        elif not any(labels) or sums_up or cells == names:
            left_out.append(f"row {row.number}")
        else:
            short += [f"row {row.number}"] if len(row.cells) < width else []
            rows.append(Row(row.number, cells))
    if not rows:
        raise InputError(f"{sheet} has no rows with anything in {naming[0]}: add one for each sample")

    notation = replace(sheet.notation(cell for row in rows for cell in row.cells), from_lab=True)
    places = [f"{sheet}, row {row.number}" for row in rows]
    by_column = list(zip(*(row.cells for row in rows), strict=True))
    # A lab may put its own column beside the empty one of that name in the order.
    filled = {fold(name) for name, cells in zip(names, by_column, strict=True) if any(cells)}
    kept = [
        name if any(cells) or fold(name) not in filled else ""
        for name, cells in zip(names, by_column, strict=True)
    ]
    columns = {
        name: Column.of(cells, places, replace(notation, unit=unit if is_unit(unit) else unit_in(name)))
        for name, (cells, unit) in named_columns(kept, zip(by_column, units, strict=True)).items()
    }
    remarks = {"left out for naming no sample": left_out, "with fewer cells than the header": short}
    notes = (
        f"{sheet}: {count(len(rows), 'row')} {why}: {some(rows)}" for why, rows in remarks.items() if rows
    )
    return Samples([f"row {row.number}" for row in rows], columns), list(notes)


def _gives_units(cells: list[str], labels: list[str]) -> bool:
    """Labs put a row of units under the header."""
    names_no_sample = all(re.fullmatch(r"\W*(units?|cm)?\W*", label.casefold()) for label in labels)
    return names_no_sample and any(is_unit(cell.strip("()[]")) for cell in cells)


def _find_header(sheet: Sheet, keys: Sequence[str], beside_spectra: bool) -> Row:
    wanted = set(map(fold, keys))
    for row in sheet.preview:
        if row.width > 1 and wanted <= set(map(fold, row.cells)):
            if beside_spectra and _has_spectra(sheet, row):
                raise UnrecognisedError(f"{sheet} holds spectra: its own columns are read without `lab`")
            return row
    names = max(sheet.preview, key=lambda row: sum(map(bool, row.cells))).cells
    lacking = next((key for key in keys if fold(key) not in map(fold, names)), keys[0])
    option = "`lab_id`" if len(keys) == 1 else "`lab_core_depths`"
    raise UnrecognisedError(
        f"{sheet} has no column {lacking!r} beside its results, only {some(filter(None, names))}: "
        f"say which to join by with {option}"
    )


def _has_spectra(sheet: Sheet, header: Row) -> bool:
    try:
        bands = find_bands(header.cells, sheet, sheet.source.options.spectra_prefix)
    except UnrecognisedError:
        return False
    return bands is not None and len(bands.positions) >= SURELY_A_SPECTRUM


def read_depths(table: Samples, columns: Sequence[str]) -> list[Depth | None]:
    """From a column of tops and one of bottoms, or from one of depths such as 10-20. None for a row without."""
    first = table.column(columns[0])
    if len(columns) == 2:
        depths = list(map(Depth, *(_ends(table.column(name), name) for name in columns)))
    else:
        cells = zip(first.text, first.places, strict=True)
        depths = [_written_depth(cell, f"{place}: column {columns[0]}") for cell, place in cells]
    for (top, bottom), place in zip(depths, first.places, strict=True):
        if top > bottom:
            raise InputError(
                f"{place}: the top, {top:g}, is below the bottom, {bottom:g}: count depths downwards"
            )
    return [depth if depth.top_cm <= depth.bottom_cm else None for depth in depths]


def _ends(column: Column, name: str) -> list[float]:
    """Tops or bottoms, which may be written with their unit."""
    ends = []
    for value, text, place in zip(column.lab_values, column.text, column.places, strict=True):
        in_cm = (
            to_number(text.casefold().removesuffix("cm").strip()) if text.casefold().endswith("cm") else None
        )
        if value.remedy and in_cm is None:
            raise InputError(f"{place}: column {name} has {text[:40]!r}: {value.remedy}")
        ends.append(value.number if in_cm is None else in_cm)
    return ends


def _written_depth(cell: str, place: str) -> Depth:
    try:
        return parse_depth(cell) if cell else Depth(math.nan, math.nan)
    except InputError:
        raise InputError(
            f"{place} has {cell[:40]!r}: write a depth as 10-20 or 15, in a cell formatted as text"
        ) from None

"""A table of lab results."""

from collections.abc import Sequence

from soilprobe_edge.errors import InputError
from soilprobe_export.library import limits
from soilprobe_export.library.cells import find_column, fold, is_summary, named_columns, tidy_row
from soilprobe_export.library.samples import Column, Samples
from soilprobe_export.library.source import Source, UnrecognisedError
from soilprobe_export.library.tables.opening import find_table
from soilprobe_export.library.tables.sheet import Row, Sheet
from soilprobe_export.library.wavelengths import SURELY_A_SPECTRUM, find_bands
from soilprobe_export.library.wording import count, some


def read_lab_sheet(source: Source, keys: Sequence[str], *, beside_spectra: bool) -> tuple[Samples, list[str]]:
    """The sheet's rows, whose ids are `row 2`, `row 3` and so on, and notes on those that were left out.

    The header is the first row that names the `keys`. With `beside_spectra`, the file's spectra are passed over.
    """
    sheet, header = find_table(source, lambda sheet: (sheet, _find_header(sheet, keys, beside_spectra)))
    width, first_key = header.width, list(map(fold, header.cells)).index(fold(keys[0]))
    rows: list[Row] = []
    left_out, short = [], []
    for row in sheet.rows():
        if row.number <= header.number or not row.width:
            continue
        if row.width > width and sheet.has_separators:
            raise sheet.misfit(row.number, row.width, width)
        limits.LAB_CELLS.require(len(rows) * width, sheet, source.share_read)
        cells = [*tidy_row(row.cells[:width]), *[""] * (width - len(row.cells))]
        if not cells[first_key] or is_summary(cells[first_key]) or cells == header.cells[:width]:
            left_out.append(f"row {row.number}")
            continue
        short += [f"row {row.number}"] if len(row.cells) < width else []
        rows.append(Row(row.number, cells))
    if not rows:
        raise InputError(f"{sheet} has no rows with anything in {keys[0]}: add one for each sample")

    columns = named_columns(header.cells[:width], map(list, zip(*(row.cells for row in rows), strict=True)))
    for key in keys:
        find_column(key, columns, str(sheet))
    notation = sheet.notation(cell for row in rows for cell in row.cells)
    places = [f"{sheet}, row {row.number}" for row in rows]
    remarks = {"left out for naming no sample": left_out, "with fewer cells than the header": short}
    notes = (
        f"{sheet}: {count(len(names), 'row')} {why}: {some(names)}" for why, names in remarks.items() if names
    )
    typed = {name: Column.of(cells, places, notation) for name, cells in columns.items()}
    return Samples([f"row {row.number}" for row in rows], typed), list(notes)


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

"""Where a table's header is, and whether its spectra run across or down."""

from contextlib import suppress

from soilprobe_export.library.files.source import UnrecognisedError
from soilprobe_export.library.formats.table.in_columns import SpectraInColumns
from soilprobe_export.library.formats.table.in_rows import SpectraInRows
from soilprobe_export.library.formats.table.labels import find_bands
from soilprobe_export.library.tables.sheet import Sheet

_LEADING_COLUMNS = 3
"""Wavelengths that run down are in one of these: an index or a pixel number may come first."""
_FEWEST_DOWN = 3
_SPECTRUM_SPAN_NM = 200


def find_layout(sheet: Sheet) -> SpectraInRows | SpectraInColumns:
    down = _down(sheet)
    if down and down.is_headed_wavelength:
        return down
    try:
        across = _across(sheet)
    except UnrecognisedError:
        if down:
            return down
        raise
    # Ids such as 1001, 1002 look like wavelengths in either direction, but seldom span a spectrum's range.
    span = max(across.bands.wavelengths) - min(across.bands.wavelengths)
    if down and (span < _SPECTRUM_SPAN_NM or down.first_row <= across.header.number):
        return down
    return across


def _across(sheet: Sheet) -> SpectraInRows:
    """Titles and export details are told from the header by being much shorter than the table is wide."""
    filled = [sum(map(bool, row.cells)) for row in sheet.preview]
    wide = [row for row, cells in zip(sheet.preview, filled, strict=True) if 2 * cells > max(filled)]
    failure = None
    for row in wide[:_LEADING_COLUMNS]:
        try:
            if bands := find_bands(
                row.cells, f"{sheet}, row {row.number}", sheet.source.options.spectra_prefix
            ):
                return SpectraInRows(sheet, row, bands)
        except UnrecognisedError as error:
            failure = failure or (error if row is wide[0] else None)
    start = ",".join(wide[0].cells)[:40] if wide else ""
    raise failure or UnrecognisedError(
        f"{sheet} has no wavelengths in its header, which starts {start!r}, or in its first column: "
        "give them in nm (400, X400, 400nm ...), with commas, semicolons or tabs between cells; "
        "a sheet of lab values goes after --lab"
    )


def _down(sheet: Sheet) -> SpectraInColumns | None:
    for column in range(_LEADING_COLUMNS):
        rows = [row for row in sheet.preview if row.width > column + 1]
        with suppress(UnrecognisedError):
            bands = find_bands([row.cells[column] for row in rows], sheet, None)
            if bands and len(bands.positions) >= max(_FEWEST_DOWN, (len(rows) - bands.positions[0]) // 2):
                return SpectraInColumns.of(sheet, column, rows, bands.positions[0], bands.family)
    return None

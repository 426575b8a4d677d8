"""An Excel workbook with a sheet a table."""

from typing import BinaryIO

from xlsxwriter import Workbook

from soilprobe_edge.errors import InputError
from soilprobe_edge.results.export import Export
from soilprobe_edge.results.formats import AUTHOR

_LEAST_WIDTH = 10


def write_xlsx(export: Export, stream: BinaryIO) -> None:
    with Workbook(stream, {"constant_memory": True}) as book:
        book.set_properties({"author": AUTHOR})
        bold = book.add_format({"bold": True})
        for table in export.tables:
            sheet = book.add_worksheet(table.name)
            sheet.freeze_panes(1, 1)
            for place, name in enumerate(table.header):
                sheet.set_column(place, place, max(len(name) + 4, _LEAST_WIDTH))
                sheet.write_string(0, place, name, bold)
            line = 0
            for line, row in enumerate(export.rows(table), start=1):
                if line == sheet.xls_rowmax:
                    raise InputError(f"a sheet holds {line - 1:,} rows: choose fewer cores, or csv")
                for place, cell in enumerate(row.cells):
                    # Never `write`, which makes formulas and links of some text.
                    if isinstance(cell, int | float):
                        sheet.write_number(line, place, cell)
                    elif cell:
                        sheet.write_string(line, place, cell)
            sheet.autofilter(0, 0, line, len(table.columns) - 1)

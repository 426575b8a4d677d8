"""Excel's xlsx and xls workbooks."""

import re
import zipfile
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum

from soilprobe_export.library import limits
from soilprobe_export.library.source import ZIP_MARK, Source, UnrecognisedError, failing_as
from soilprobe_export.library.tables.sheet import Sheet, StoredSheet

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def sheets(source: Source) -> list[Sheet]:
    with failing_as(source, "a workbook"):
        limits.WORKBOOK_BYTES.require(source.path.stat().st_size, source)
        if source.head.startswith(ZIP_MARK):
            _require_workbook_within_limits(source)
        with source.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
    names = (sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
    return [Worksheet(source, name, book) for name in names]


class Worksheet(StoredSheet):
    def __init__(self, source: Source, title: str, book: CalamineWorkbook) -> None:
        super().__init__(source, title)
        self._book = book

    def _stored_rows(self) -> Iterator[tuple[int, list[Any]]]:
        return enumerate(self._table, 1)

    @cached_property
    def _table(self) -> list[list[Any]]:
        with failing_as(self.source, "a workbook"):
            cells = self._book.get_sheet_by_name(self.title, load_merged_cells=True)
        rows = cells.to_python(skip_empty_area=False)
        # A cell that is merged downwards, such as a core's name beside its depths, speaks for each of its rows.
        for (top, column), (bottom, _) in cells.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:
                row[column : column + 1] = rows[top][column : column + 1]
        return rows


def _require_workbook_within_limits(source: Source) -> None:
    with zipfile.ZipFile(source.path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise UnrecognisedError(
                f"{source} is a zip archive, but no xlsx or single table: unpack it and give the folder"
            )
        limits.WORKBOOK_BYTES.require(sum(member.file_size for member in archive.infolist()), source)
        # One stray cell far from the table costs as much memory as if all between were filled.
        for name in archive.namelist():
            with archive.open(name) as member:
                if last := _LAST_CELL.search(member.read(4096)):
                    columns = sum((letter - ord("@")) * 26**i for i, letter in enumerate(reversed(last[1])))
                    limits.WORKBOOK_CELLS.require(columns * int(last[2]), source)

"""Finds the table that a file holds. Files are known by their first bytes, whatever they are called."""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TypeVar

from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import fold
from soilprobe_export.library.source import ZIP_MARK, FrameSource, Source, UnrecognisedError
from soilprobe_export.library.tables import delimited
from soilprobe_export.library.tables.sheet import Sheet
from soilprobe_export.library.wording import some

Found = TypeVar("Found")

_BINARY_FORMATS = {
    "workbook": (ZIP_MARK, b"\xd0\xcf\x11\xe0"),
    "parquet": (b"PAR1",),
    "r_data": (b"RDX", b"RDA2\n", b"RDA3\n", b"X\n\0", b"A\n2\n", b"A\n3\n"),
}
"""Modules of this package with a function `sheets`. Each is slow to import, so only the one in use is."""


def find_table(source: Source, recognise: Callable[[Sheet], Found]) -> Found:
    """What `recognise` makes of the one sheet for which it raises no `UnrecognisedError`."""
    module = next((name for name, marks in _BINARY_FORMATS.items() if source.head.startswith(marks)), None)
    module = "dataframe" if isinstance(source, FrameSource) else module
    sheets: Iterable[Sheet]
    if module:
        sheets = _chosen(source, import_module(f"{__package__}.{module}").sheets(source))
    else:
        sheets = delimited.readings(source)

    found: dict[str, Found] = {}
    failures: dict[int, UnrecognisedError] = {}
    for sheet in sheets:
        try:
            if sheet.preview:
                found[sheet.title] = recognise(sheet)
        except UnrecognisedError as failure:
            failures.setdefault(max(row.width for row in sheet.preview), failure)
        if found and not module:
            break
    if len(found) > 1:
        raise InputError(
            f"{source} has several tables that could be meant ({some(found)}): give `sheet=NAME`"
        )
    if found:
        return found.popitem()[1]
    if failures:
        raise failures[max(failures)]  # The widest table is the likeliest to be meant.
    raise UnrecognisedError(f"{source} is empty, or holds no table: export it again")


def _chosen(source: Source, sheets: list[Sheet]) -> list[Sheet]:
    wanted = source.declared("sheet")
    if not wanted or not any(sheet.title for sheet in sheets):
        return sheets
    if chosen := [sheet for sheet in sheets if fold(sheet.title) == fold(wanted)]:
        return chosen
    raise InputError(
        f"{source} has no sheet or object {wanted!r}, only {some(sheet.title for sheet in sheets)}: "
        "give one of those, as `sheet_of={FILE: NAME}` if files differ"
    )

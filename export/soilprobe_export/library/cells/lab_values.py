"""Lab values as labs write them. Nothing that is not a measurement becomes a number."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells.numbers import (
    NO_VALUE,
    SENTINELS,
    SPREADSHEET_ERRORS,
    in_ascii,
    to_number,
)

_LARGEST = 1e30
"""Beyond this are the no-data values of GIS layers, such as -3.4e38."""

THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '\u202f\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_CLEARLY_DECIMAL = {
    mark: re.compile(
        rf"^[<+-]?(?![1-9]\d{{0,2}}[{mark}]\d{{3}}$)(?:\d+|\d{{1,3}}(?:[{other}]\d{{3}})+)[{mark}]\d+$",
        re.MULTILINE,
    )
    for mark, other in (".,", ",.")
}
_NOT_DETECTED = re.compile(r"n\.? ?d\.?|n/d|b\.?d\.?l?\.?|lod|loq|tr\.?|trace|not (detected|determined)")
_BEYOND_LIMIT = re.compile(r"([<>\u2264\u2265])=? *(.+)")
_BELOW_LIMIT = "left out as below a limit"
_MANY_BELOW, _LARGE_SHARE_BELOW = 5, 0.15


@dataclass(frozen=True)
class Notation:
    """How one table writes its values."""

    decimal_marks: str = "."
    """The marks that are known to be decimal, even before exactly three digits."""
    thousands_mark: str = ""
    missing: frozenset[str] = frozenset()
    below_limit: str | None = None
    """`omit` or `half`, if that has been declared."""
    stored: frozenset[str] = frozenset()
    """Cells such as 1.234 that the file holds as numbers, and that are therefore in no doubt."""


class Origin(NamedTuple):
    """Where a cell came from, such as `lab.csv, row 7`."""

    place: str = ""
    notation: Notation = Notation()


class LabValue(NamedTuple):
    number: float
    remark: str = ""
    """Why there is no number, or why it is not the one that was written."""


def decimal_marks_in(cells: Iterable[str]) -> str:
    """The marks that these cells use in a way that can only be decimal."""
    text = "\n".join(cells)
    return "".join(
        mark for mark, pattern in _CLEARLY_DECIMAL.items() if mark in text and pattern.search(text)
    )


def read_column(
    column: str, cells: Sequence[str], origins: Sequence[Origin], ids: Sequence[str]
) -> list[LabValue]:
    own_marks, values = decimal_marks_in(cells), []
    for cell, (place, notation), name in zip(cells, origins, ids, strict=True):
        try:
            values.append(_read_cell(cell.casefold(), notation, own_marks))
        except InputError as remedy:
            raise InputError(
                f"{place}{': ' if place else ''}column {column} has {cell[:40]!r} for sample {name}: {remedy}"
            ) from None
    below = sum(
        value.remark == _BELOW_LIMIT and not origin.notation.below_limit
        for value, origin in zip(values, origins, strict=True)
    )
    measured = sum(not value.remark for value in values)
    if below >= max(_MANY_BELOW, _LARGE_SHARE_BELOW * (below + measured)):
        raise InputError(
            f"{below:,} of the {below + measured:,} values of {column} are below a limit, and a model without them "
            "would read high: give --below-limit half to take each as half its limit, or --below-limit omit"
        )
    return values


def _read_cell(cell: str, notation: Notation, own_marks: str) -> LabValue:
    if not cell:
        return LabValue(math.nan, "left out as empty")
    if cell in NO_VALUE or cell in SPREADSHEET_ERRORS or cell in notation.missing:
        return LabValue(math.nan, "left out as marked missing")
    if (number := _number(cell, notation, own_marks)) is not None:
        if number in SENTINELS or abs(number) > _LARGEST or number in map(to_number, notation.missing):
            return LabValue(math.nan, "left out as a code for no value")
        return LabValue(number)
    if beyond := _BEYOND_LIMIT.fullmatch(cell):
        if beyond[1] in ">\u2265":
            return LabValue(math.nan, "left out as above a limit")
        if notation.below_limit == "half" and (limit := _number(beyond[2], notation, own_marks)):
            return LabValue(limit / 2, "taken as half the limit")
        return LabValue(math.nan, _BELOW_LIMIT)
    if _NOT_DETECTED.fullmatch(cell):
        return LabValue(math.nan, "left out as not detected or determined")
    raise InputError("put a plain number there, leave it empty, or give that text to --missing")


def _number(text: str, notation: Notation, own_marks: str) -> float | None:
    text = in_ascii(text)
    if doubtful := THOUSANDS_OR_DECIMAL.fullmatch(text):
        mark = doubtful[1]
        if text in notation.stored:
            return to_number(text)
        if mark == notation.thousands_mark:
            return to_number(text.replace(mark, ""))
        if mark not in notation.decimal_marks and mark != own_marks:
            raise InputError(
                f"that could be {text.replace(mark, '')} or {text.replace(',', '.')}; "
                "give --decimal point or --decimal comma"
            )
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return to_number(text)

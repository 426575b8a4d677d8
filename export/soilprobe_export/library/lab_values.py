"""Lab values as labs write them. Nothing that is not a measurement becomes a number."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import (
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

    def in_column(self, cells: Iterable[str]) -> "Notation":
        """A column whose own cells show one decimal mark has that one, whatever the rest of its table does."""
        own = decimal_marks_in(cells)
        return replace(self, decimal_marks=self.decimal_marks + own) if len(own) == 1 else self


PLAIN = Notation()


class LabValue(NamedTuple):
    number: float
    remark: str = ""
    """Why there is no number, or why it is not the one that was written."""
    remedy: str = ""
    """For a cell that cannot be read."""
    dropped_unasked: bool = False
    """It is below a limit, and the user has not said what to do with such values."""


def decimal_marks_in(cells: Iterable[str]) -> str:
    """The marks that these cells use in a way that can only be decimal."""
    text = "\n".join(cells)
    return "".join(
        mark for mark, pattern in _CLEARLY_DECIMAL.items() if mark in text and pattern.search(text)
    )


def read_lab_value(cell: str | float, notation: Notation) -> LabValue:
    """A float is a number that the source stored as one."""
    if not isinstance(cell, str):
        return _read_text("", notation) if math.isnan(cell) else _measurement(cell, notation)
    try:
        return _read_text(cell.casefold(), notation)
    except InputError as remedy:
        return LabValue(math.nan, "unreadable", str(remedy))


def require_usable(
    column: str, values: Iterable[LabValue], describe: Callable[[int], tuple[str, str, str]]
) -> None:
    """`describe(row)` gives a cell's place, its text and its sample's id."""
    below = measured = 0
    for row, value in enumerate(values):
        if value.remedy:
            place, text, sample = describe(row)
            raise InputError(
                f"{place}{': ' if place else ''}column {column} has {text[:40]!r} for sample {sample}: {value.remedy}"
            )
        below, measured = below + value.dropped_unasked, measured + (not value.remark)
    if below >= max(_MANY_BELOW, _LARGE_SHARE_BELOW * (below + measured)):
        raise InputError(
            f"{below:,} of the {below + measured:,} values of {column} are below a limit, and a model without them "
            "would read high: give `below_limit='half'` to take each as half its limit, or `below_limit='omit'`"
        )


def _measurement(number: float, notation: Notation) -> LabValue:
    if number in SENTINELS or abs(number) > _LARGEST or number in map(to_number, notation.missing):
        return LabValue(math.nan, "left out as a code for no value")
    return LabValue(float(number))


def _read_text(cell: str, notation: Notation) -> LabValue:
    if not cell:
        return LabValue(math.nan, "left out as empty")
    if cell in NO_VALUE or cell in SPREADSHEET_ERRORS or cell in notation.missing:
        return LabValue(math.nan, "left out as marked missing")
    if (number := _number(cell, notation)) is not None:
        return _measurement(number, notation)
    if beyond := _BEYOND_LIMIT.fullmatch(cell):
        if beyond[1] in ">\u2265":
            return LabValue(math.nan, "left out as above a limit")
        if notation.below_limit == "half" and (limit := _number(beyond[2], notation)):
            return LabValue(limit / 2, "taken as half the limit")
        return LabValue(math.nan, "left out as below a limit", dropped_unasked=not notation.below_limit)
    if _NOT_DETECTED.fullmatch(cell):
        return LabValue(math.nan, "left out as not detected or determined")
    raise InputError("put a plain number there, leave it empty, or give that text to `missing`")


def _number(text: str, notation: Notation) -> float | None:
    text = in_ascii(text)
    if doubtful := THOUSANDS_OR_DECIMAL.fullmatch(text):
        mark = doubtful[1]
        if text in notation.stored:
            return to_number(text)
        if mark == notation.thousands_mark:
            return to_number(text.replace(mark, ""))
        if mark not in notation.decimal_marks:
            raise InputError(
                f"that could be {text.replace(mark, '')} or {text.replace(',', '.')}; "
                "give `decimal='point'` or `decimal='comma'`"
            )
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return to_number(text)

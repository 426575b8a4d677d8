"""Lab values as labs write them. Nothing that is not a measurement becomes a number."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from soilprobe_edge.domain.profile import NOT_DETECTED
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
_MANY_CENSORED, _LARGE_SHARE_CENSORED = 5, 0.15
_CENSORED = {
    "below_limit": ("below a limit", "high", "`below_limit='half'` to take each as half its limit"),
    "above_limit": ("above a limit", "low", "`above_limit='limit'` to take each as its limit"),
    "not_detected": ("not detected or determined", "high", "`not_detected='zero'` if they mean none at all"),
}
"""By the option that settles them: what such values are, how a model without them would read, and the remedy."""


@dataclass(frozen=True)
class Notation:
    """How one table writes its values."""

    decimal_marks: str = "."
    """The marks that are known to be decimal, even before exactly three digits."""
    thousands_mark: str = ""
    missing: frozenset[str] = frozenset()
    below_limit: str | None = None
    above_limit: str | None = None
    not_detected: str | None = None
    stored: frozenset[str] = frozenset()
    """Cells such as 1.234 that the file holds as numbers, and that are therefore in no doubt."""
    unit: str | None = None
    """If the source declares it."""
    from_lab: bool = False
    """The cells are a lab sheet's, or a log's lab values."""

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
    undecided: str = ""
    """The option that would say what to do with it, if it lies beyond a limit and that option was not given."""
    limit: tuple[str, float] | None = None
    """For a value that was left out for lying beyond one: `<` or `>` and the limit, or `n.d.` and 0."""

    @property
    def is_result(self) -> bool:
        return bool(self.limit) or not math.isnan(self.number)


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
    undecided, measured = Counter[str](), 0
    for row, value in enumerate(values):
        if value.remedy:
            place, text, sample = describe(row)
            raise InputError(
                f"{place}{': ' if place else ''}column {column} has {text[:40]!r} for sample {sample}: {value.remedy}"
            )
        undecided[value.undecided] += 1
        measured += not value.remark
    for option, (state, effect, choice) in _CENSORED.items():
        if (many := undecided[option]) >= max(_MANY_CENSORED, _LARGE_SHARE_CENSORED * (many + measured)):
            raise InputError(
                f"{many:,} of the {many + measured:,} values of {column} are {state}, and a model without them "
                f"would read {effect}: give {choice}, or `{option}='omit'`"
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
        limit = _number(beyond[2], notation)
        if beyond[1] in ">\u2265":
            if notation.above_limit == "limit" and limit is not None:
                return LabValue(limit, "taken as the limit")
            return _left_out("above_limit", notation, None if limit is None else (">", limit))
        if notation.below_limit == "half" and limit:
            return LabValue(limit / 2, "taken as half the limit")
        return _left_out("below_limit", notation, ("<", limit) if limit else (NOT_DETECTED, 0.0))
    if _NOT_DETECTED.fullmatch(cell):
        return (
            LabValue(0.0, "taken as zero")
            if notation.not_detected == "zero"
            else _left_out("not_detected", notation, (NOT_DETECTED, 0.0))
        )
    raise InputError("put a plain number there, leave it empty, or give that text to `missing`")


def _left_out(option: str, notation: Notation, limit: tuple[str, float] | None) -> LabValue:
    undecided = "" if getattr(notation, option) else option
    return LabValue(math.nan, f"left out as {_CENSORED[option][0]}", undecided=undecided, limit=limit)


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

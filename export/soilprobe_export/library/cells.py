"""What the text of a cell means: a name, a number, or the absence of one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from soilprobe_edge.errors import InputError

Cells = TypeVar("Cells")

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff"))
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average", "median"})

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a"})
NO_VALUE = MISSING | {"n.a.", "n.a", "<na>", "-", "--", "\u2013", "\u2014", ".", "?", "missing"}
SPREADSHEET_ERRORS = frozenset({"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"})

SENTINELS = (
    *(-99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99999.0, -999999.0),
    *(-7777.0, -8888.0, -32767.0, -32768.0, 9999.0, 99999.0, 999999.0),
)
"""Numbers that databases write for no value."""


_LOOKALIKES = {0x2212: "-"} | {full_width: chr(full_width - 0xFEE0) for full_width in range(0xFF01, 0xFF5F)}


def tidy(cell: str) -> str:
    """Without the differences that nobody can see."""
    if cell.isascii():
        return cell.strip().strip("\0")
    return unicodedata.normalize("NFC", cell).translate(_INVISIBLE).replace("\xa0", " ").strip()


def tidy_row(cells: list[str]) -> list[str]:
    """Quicker than cell by cell, for thousands of plain cells."""
    text = "".join(cells)
    return list(map(str.strip if text.isascii() and "\0" not in text else tidy, cells))


def fold(name: str) -> str:
    """The form in which names are compared."""
    return " ".join(tidy(name).casefold().split())


def plain_name(name: str) -> str:
    """`Core ID` and `Top (cm)` are core_id and top_cm."""
    return "_".join(re.findall(r"[^\W_]+", fold(name)))


def is_summary(label: str) -> bool:
    """Whether this starts the kind of row that spreadsheet users put under their data."""
    return label.casefold().rstrip(":") in _SUMMARIES


def named_columns(names: Sequence[str], cells: Iterable[Cells]) -> dict[str, Cells]:
    """Columns that share a name are numbered, so that asking for that name cannot get the wrong one."""
    times, seen = Counter(map(fold, names)), Counter[str]()
    columns = {}
    for name, column in zip(names, cells, strict=True):
        seen[fold(name)] += 1
        if name:
            columns[name if times[fold(name)] == 1 else f"{name} ({seen[fold(name)]})"] = column
    return columns


def has_column(wanted: str, names: Iterable[str]) -> bool:
    return not {fold(wanted), fold(f"{wanted} (2)")}.isdisjoint(map(fold, names))


def find_column(wanted: str, names: Iterable[str], source: str = "") -> str:
    """The column of that name, in any letter case."""
    by_folded = {fold(name): name for name in names}
    if fold(wanted) in by_folded:
        return by_folded[fold(wanted)]
    place = f"{source}: " if source else ""
    if has_column(wanted, by_folded):
        raise InputError(f"{place}several columns are named {wanted!r}: remove or rename all but one")

    from difflib import get_close_matches

    listed = [by_folded[name] for name in get_close_matches(fold(wanted), by_folded, n=20, cutoff=0)]
    only_spectra = not listed or (listed == ["id"] and not source)
    choice = (
        "there are only spectra; add it, or give `lab`" if only_spectra else f"use one of {', '.join(listed)}"
    )
    raise InputError(f"{place}there is no column {wanted!r}: {choice}")


def as_text(value: object) -> str:
    """As a person would have typed it: 7, not 7.0. Empty for None and NaN."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    return str(value).removesuffix(".0")


def in_ascii(text: str) -> str:
    """A typographer's minus, and the wide digits of East Asian keyboards."""
    return text if text.isascii() else text.translate(_LOOKALIKES)


def to_number(text: str) -> float | None:
    """With a decimal point or a decimal comma. None for anything else."""
    text = in_ascii(text)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None

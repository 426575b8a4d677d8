"""Cells that name things: samples and columns."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from soilprobe_edge.errors import InputError

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff"))
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average", "median"})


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


def is_summary(label: str) -> bool:
    """Whether this starts the kind of row that spreadsheet users put under their data."""
    return label.casefold().rstrip(":") in _SUMMARIES


def named_columns(names: Sequence[str], cells: Iterable[list[str]]) -> dict[str, list[str]]:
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
        "there are only spectra; add it, or give --lab" if only_spectra else f"use one of {', '.join(listed)}"
    )
    raise InputError(f"{place}there is no column {wanted!r}: {choice}")

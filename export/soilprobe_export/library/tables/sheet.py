"""What every kind of table offers: numbered rows of text."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells.lab_values import Notation, decimal_marks_in
from soilprobe_export.library.cells.names import tidy, tidy_row
from soilprobe_export.library.files.source import Source
from soilprobe_export.library.options import declared_for

PREVIEW_ROWS = 60

Chosen = str | list[Any]
"""Cells in the form that is quickest for their sheet, which alone can tell their `texts` or `numbers`."""
Place = Callable[[int, int], str]
"""Names a cell, from its row and column among the chosen."""


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def width(self) -> int:
        """Up to the last cell that is filled."""
        return next((end for end in range(len(self.cells), 0, -1) if self.cells[end - 1].strip()), 0)


class SplitRow(NamedTuple):
    """A row with some of its columns set apart."""

    number: int
    chosen: Chosen
    others: list[str]
    length: int


class Sheet(ABC):
    has_separators = False
    """Whether a stray mark in one cell can push the others into the next column."""

    def __init__(self, source: Source, title: str = "") -> None:
        self.source, self.title = source, title

    def __str__(self) -> str:
        return f"{self.source} [{self.title}]" if self.title else str(self.source)

    @abstractmethod
    def rows(self) -> Iterator[Row]: ...

    @cached_property
    def preview(self) -> list[Row]:
        """The first rows that hold anything, in which to look for a header."""
        filled = (row for row in self._first_rows() if row.width)
        return [Row(row.number, tidy_row(row.cells)) for row in islice(filled, PREVIEW_ROWS)]

    def _first_rows(self) -> Iterator[Row]:
        return self.rows()

    @abstractmethod
    def split_rows(self, columns: Sequence[int]) -> Iterator[SplitRow]:
        """`columns` ascend."""

    @abstractmethod
    def numbers(self, chosen: Iterable[Chosen], width: int, place: Place) -> Floats:
        """The chosen cells of split rows, as [rows, width]. NaN where a cell says that it has no value."""

    @abstractmethod
    def texts(self, chosen: Chosen) -> Iterable[str]: ...

    def is_blank(self, chosen: Chosen) -> bool:
        return not any(map(str.strip, self.texts(chosen)))

    def notation(self, cells: Iterable[str]) -> Notation:
        """How this sheet writes values, from what is declared and from these cells of it."""
        options = self.source.options
        declared = declared_for(self.source.path, options.decimal_of) or options.decimal
        if declared:
            decimal, thousands = (".", ",") if declared == "point" else (",", ".")
        else:
            decimal, thousands = {"": ".", ".": ".", ",": ",", ".,": ""}[decimal_marks_in(cells)], ""
        missing = frozenset(tidy(text).casefold() for text in options.missing)
        return Notation(decimal, thousands, missing, options.below_limit)

    def misfit(self, row_number: int, cells: int, expected: int) -> InputError:
        cause = (
            "a separator too many, such as a decimal comma, or row names without a header"
            if cells > expected
            else "a lost cell or a cut"
        )
        return InputError(
            f"{self}: row {row_number} has {cells} cells where the table has {expected} columns: look for {cause}"
        )


def split_row(number: int, cells: list[Any], columns: Sequence[int]) -> SplitRow:
    first, end = columns[0], columns[-1] + 1
    padded = cells + [""] * (end - len(cells))
    if end - first == len(columns):
        return SplitRow(number, padded[first:end], padded[:first] + padded[end:], len(cells))
    chosen = set(columns)
    others = [cell for column, cell in enumerate(padded) if column not in chosen]
    return SplitRow(number, [padded[column] for column in columns], others, len(cells))

"""What every kind of table offers: numbered rows of text, and numbers where it stores them as such."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import as_text, tidy, tidy_row
from soilprobe_export.library.lab_values import THOUSANDS_OR_DECIMAL, Notation, decimal_marks_in
from soilprobe_export.library.source import Source
from soilprobe_export.library.tables.numbers import Place, read_cell

PREVIEW_ROWS = 60

Chosen = str | list[Any]
"""Cells in the form that is quickest for their sheet, which alone can tell their `texts` or `numbers`."""
StoredColumn = NDArray[Any]
"""Floats, with NaN for no value, or objects, with None."""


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
        declared = self.source.declared("decimal")
        if declared:
            decimal, thousands = (".", ",") if declared == "point" else (",", ".")
        else:
            decimal, thousands = {"": ".", ".": ".", ",": ",", ".,": ""}[decimal_marks_in(cells)], ""
        missing = frozenset(tidy(text).casefold() for text in options.missing)
        return Notation(
            decimal, thousands, missing, options.below_limit, options.above_limit, options.not_detected
        )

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


class StoredSheet(Sheet):
    def __init__(self, source: Source, title: str) -> None:
        super().__init__(source, title)
        self._beyond_doubt: set[str] = set()

    @abstractmethod
    def _stored_rows(self) -> Iterable[tuple[int, list[Any]]]: ...

    def rows(self) -> Iterator[Row]:
        return (Row(number, list(self.texts(values))) for number, values in self._stored_rows())

    def split_rows(self, columns: Sequence[int]) -> Iterator[SplitRow]:
        rows = (split_row(number, values, columns) for number, values in self._stored_rows())
        return (row._replace(others=list(self.texts(row.others))) for row in rows)

    def texts(self, chosen: Iterable[Any]) -> Iterable[str]:
        return map(self._text_of, chosen)

    def numbers(self, chosen: Iterable[Chosen], width: int, place: Place) -> Floats:
        rows = [self.floats(values, partial(place, row)) for row, values in enumerate(chosen)]
        return np.array(rows).reshape(-1, width)

    def floats(self, values: Iterable[Any], place: Callable[[int], str]) -> Floats:
        return np.array(
            [
                value if isinstance(value, float) else read_cell(self._text_of(value), place, index)
                for index, value in enumerate(values)
            ]
        )

    def notation(self, cells: Iterable[str]) -> Notation:
        return replace(super().notation(cells), stored=frozenset(self._beyond_doubt))

    def _text_of(self, value: object) -> str:
        text = as_text(value)
        if text[-4:-3] == "." and not isinstance(value, str) and THOUSANDS_OR_DECIMAL.fullmatch(text):
            self._beyond_doubt.add(text)
        return text


class Frame(StoredSheet):
    """Its names are row 0, so that the other rows have the numbers that R shows."""

    def __init__(self, source: Source, title: str, columns: Sequence[tuple[str, StoredColumn]]) -> None:
        super().__init__(source, title)
        self.names, self.columns = [name for name, _ in columns], [column for _, column in columns]

    def _stored_rows(self) -> Iterator[tuple[int, list[Any]]]:
        yield 0, self.names
        yield from enumerate(map(list, zip(*self.columns, strict=True)), 1)

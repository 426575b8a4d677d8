"""Tables whose cells have types, so that their spectra need never become text."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_export.library.cells.lab_values import THOUSANDS_OR_DECIMAL, Notation
from soilprobe_export.library.cells.spectrum_values import read_cell
from soilprobe_export.library.files.source import Source
from soilprobe_export.library.tables.sheet import Chosen, Place, Row, Sheet, SplitRow, split_row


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
        """As a person would have typed it: 7, not 7.0."""
        if not isinstance(value, float | np.floating):
            return "" if value is None else str(value)
        text = str(value).removesuffix(".0")
        if text[-4:-3] == "." and THOUSANDS_OR_DECIMAL.fullmatch(text):
            self._beyond_doubt.add(text)
        return "" if text == "nan" else text

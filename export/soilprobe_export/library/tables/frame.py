"""Tables that are stored as named, typed columns."""

from collections.abc import Iterator, Sequence
from typing import Any

from numpy.typing import NDArray

from soilprobe_export.library.files.source import Source
from soilprobe_export.library.tables.stored import StoredSheet

Column = NDArray[Any]
"""Floats, with NaN for no value, or objects, with None."""


class Frame(StoredSheet):
    """Its names are row 0, so that the other rows have the numbers that R shows."""

    def __init__(self, source: Source, title: str, columns: Sequence[tuple[str, Column]]) -> None:
        super().__init__(source, title)
        self.names, self.columns = [name for name, _ in columns], [column for _, column in columns]

    def _stored_rows(self) -> Iterator[tuple[int, list[Any]]]:
        yield 0, self.names
        yield from enumerate(map(list, zip(*self.columns, strict=True)), 1)

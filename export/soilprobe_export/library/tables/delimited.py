"""CSV and its relatives. Python's csv module parses the rows; a plain run of numbers is cut out before it does."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.library import limits
from soilprobe_export.library.source import CHUNK_BYTES, Source
from soilprobe_export.library.tables.numbers import Place, read_values
from soilprobe_export.library.tables.sheet import PREVIEW_ROWS, Chosen, Row, Sheet, SplitRow, split_row

_SEPARATORS = "\t;,"
"""Commas come last, since files with the other two may have them as decimal marks."""

_LONG_RUN = 30
_UNDECODED = re.compile("[\udc80-\udcff]")

csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_LETTERS.most))


def readings(source: Source) -> Iterator[Sheet]:
    """The file as each separator would divide it. The right one is the one that shows a header."""
    start = list(islice(_lines(source), 2 * PREVIEW_ROWS))  # Every second line may be blank.
    used = [separator for separator in _SEPARATORS if any(separator in line for line in start)]
    return (Delimited(source, separator, start) for separator in used or ",")


class Delimited(Sheet):
    has_separators = True

    def __init__(self, source: Source, separator: str, start: list[str]) -> None:
        super().__init__(source)
        self.separator, self._start = separator, start

    def _first_rows(self) -> Iterator[Row]:
        rows = csv.reader(self._start, delimiter=self.separator, skipinitialspace=True)
        try:
            yield from (Row(number, cells) for number, cells in enumerate(rows, 1))
        except csv.Error:
            return

    def rows(self) -> Iterator[Row]:
        lines = self._decoded_lines()
        return (Row(number, self._parse(number, line, lines)) for number, line in enumerate(lines, 1))

    def split_rows(self, columns: Sequence[int]) -> Iterator[SplitRow]:
        first, count, separator = columns[0], len(columns), self.separator
        worth_cutting = columns[-1] - first + 1 == count >= _LONG_RUN
        before = re.compile(rf'(?:(?: *"(?:[^"]|"")*+"|[^"{separator}]*+){separator}){{{first}}}')
        lines = self._decoded_lines()
        for number, line in enumerate(lines, 1):
            if worth_cutting and (found := before.match(line)):
                start = found.end()
                quote = line.find('"', start)
                plain = line[start : quote if quote >= 0 else len(line) - line.endswith("\n")]
                spare = _occurrences(separator, plain) + 1 - count
                if spare >= (quote >= 0):
                    run = plain.rsplit(separator, spare)[0]
                    cells = self._parse(number, f"{line[:start]}0{line[start + len(run) :]}", lines)
                    yield SplitRow(number, run, cells[:first] + cells[first + 1 :], len(cells) - 1 + count)
                    continue
            yield split_row(number, self._parse(number, line, lines), columns)

    def numbers(self, chosen: Iterable[Chosen], width: int, place: Place) -> Floats:
        rows = (cells if isinstance(cells, str) else self._joined(cells) for cells in chosen)
        return read_values(rows, width, self.separator, place, lambda: self.source.share_read)

    def texts(self, chosen: Chosen) -> Iterable[str]:
        return chosen.split(self.separator) if isinstance(chosen, str) else chosen

    def is_blank(self, chosen: Chosen) -> bool:
        return (
            not chosen.lstrip(self.separator + " ") if isinstance(chosen, str) else super().is_blank(chosen)
        )

    def _joined(self, cells: list[str]) -> str:
        """A separator that was in quotes is a decimal comma, or else a fault in that cell alone."""
        if self.separator in "".join(cells):
            cells = [cell.replace(",", ".").replace(self.separator, " ") for cell in cells]
        return self.separator.join(cells)

    def _parse(self, number: int, line: str, later_lines: Iterator[str]) -> list[str]:
        """A quoted cell may go on into later lines."""
        if '"' not in line:
            return line.removesuffix("\n").split(self.separator)
        lines = chain([line], later_lines)
        try:
            return next(csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise InputError(
                f"{self}: row {number} has a stray quotation mark ({error}): remove it"
            ) from None

    def _decoded_lines(self) -> Iterator[str]:
        for number, line in enumerate(_lines(self.source), 1):
            if not line.isascii() and (wrong := _UNDECODED.search(line)):
                raise InputError(
                    f"{self}: row {number}, column {line.count(self.separator, 0, wrong.start()) + 1} is not in "
                    f"the encoding {self.source.encoding}: save the file as CSV UTF-8, or name its encoding, "
                    "such as `encoding='cp1252'` for Excel in western Europe and the Americas"
                )
            yield line


def _occurrences(letter: str, text: str) -> int:
    """Three times as quick as `str.count` on a spectrum."""
    return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord(letter)))


def _lines(source: Source) -> Iterator[str]:
    encoding = source.encoding
    with (
        source.open(limits.TEXT_BYTES) as stream,
        io.TextIOWrapper(stream, encoding, "surrogateescape") as text,
    ):
        # Its own 8 kB is a fraction of one spectrum, and each read would wait for the threads that convert.
        text._CHUNK_SIZE = CHUNK_BYTES  # type: ignore[attr-defined]
        for number, line in enumerate(iter(lambda: text.readline(limits.ROW_LETTERS.most + 1), ""), 1):
            limits.ROW_LETTERS.require(len(line), source)
            limits.ROWS.require(number, source, source.share_read)
            yield line

"""The text of spectra's cells to numbers: by numpy or Arrow where all are plain, or else one by one.

No spectrum is written with thousands marks, so a comma within a cell is always a decimal comma.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import NO_VALUE, SPREADSHEET_ERRORS, tidy, to_number

Place = Callable[[int, int], str]
"""Names a cell, from its row and column among the spectra's."""

_NOT_FINITE = {sign + word for sign in ("", "+", "-") for word in ("nan", "inf", "infinity", "\u221e")}
_HOLES = NO_VALUE | SPREADSHEET_ERRORS | _NOT_FINITE

_BATCH_LETTERS = 1 << 20
_WORTH_ARROW = 3_000_000
"""With fewer values than this, Arrow saves less time than it takes to import."""
_THREADS = min(os.cpu_count() or 1, 4)


def read_cell(cell: str, place: Callable[[int], str], index: int) -> float:
    """NaN if the cell says that it has no value. `place(index)` names it, if it is at fault."""
    if (number := to_number(cell := tidy(cell))) is not None:
        return number
    if cell.casefold().replace(",", ".") in _HOLES:
        return np.nan
    raise InputError(
        f"{place(index)} has {cell[:40]!r}: a spectrum must be numbers; correct it or leave it empty"
    )


def read_cells(cells: Iterable[str], place: Callable[[int], str]) -> Floats:
    return np.array([read_cell(cell, place, index) for index, cell in enumerate(cells)], dtype=np.float64)


def read_with_numpy(rows: list[str], separator: str | None = None) -> Floats | None:
    """[rows, cells], which by default are parted by spaces. None unless all are numbers."""
    if not rows or not all(map(str.strip, rows)):
        return None  # numpy would skip a blank row.
    if separator != "," and "," in "".join(rows):
        rows = [row.replace(",", ".") for row in rows]
    try:
        return np.loadtxt(rows, delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        return None


def read_with_arrow(text: str, separator: str) -> Floats | None:
    """All the cells as one column, which is several times quicker than a column for each wavelength.

    Quicker than numpy, and free to run on many threads, but slow to import. None unless all are numbers or holes.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    def split(joined: str) -> pa.Array:
        # Built from buffers, since pa.array would import pandas.
        data = joined.encode()
        buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data)]
        return pc.split_pattern(pa.Array.from_buffers(pa.string(), 1, buffers), separator).values

    def numbers(cells: pa.Array) -> Floats | None:
        try:
            return np.frombuffer(pc.cast(cells, pa.float64()).buffers()[1] or b"", count=len(cells))
        except pa.ArrowInvalid:
            return None

    cells = split(text if separator == "," else text.replace(",", "."))
    # Arrow is slow to give up on a column that is full of faults, so a small part is tried first.
    if numbers(cells[:5000]) is not None and (values := numbers(cells)) is not None:
        return values
    cells = pc.ascii_lower(pc.ascii_trim_whitespace(cells))
    filled = pc.invert(pc.is_in(cells, split(separator.join(_HOLES))))
    if (known := numbers(cells.filter(filled))) is None:
        return None
    values = np.full(len(cells), np.nan)
    values[np.frombuffer(pc.cast(filled, pa.uint8()).buffers()[1], bool, len(cells))] = known
    return values


def read_values(
    rows: Iterable[str], width: int, separator: str, place: Place, share_read: Callable[[], float]
) -> Floats:
    """Each row is `width` cells. `share_read` tells how much of the file the rows so far have taken, or 0."""

    def convert(batch: list[str], first_row: int, target: Floats, *, large: bool) -> None:
        numbers = None if large else read_with_numpy(batch, separator)
        if numbers is None and (numbers := read_with_arrow(text := separator.join(batch), separator)) is None:
            cells = text.split(separator)
            numbers = read_cells(cells, lambda index: place(first_row + index // width, index % width))
        target[:] = numbers.reshape(target.shape)

    values, done = np.empty((0, width)), 0
    pending: deque[Future[None]] = deque()

    def wait(leaving: int) -> None:
        while len(pending) > leaving:
            pending.popleft().result()

    with ThreadPoolExecutor(_THREADS) as pool:
        for batch in _batches(rows):
            end = done + len(batch)
            likely_rows = end / (share_read() or 0.5)
            if end > len(values):
                wait(0)
                # Room for all that is likely to come, so that only the start is copied. Untouched room is free.
                values, earlier = np.empty((int(1.5 * likely_rows), width)), values
                values[:done] = earlier[:done]
            large = likely_rows * width > _WORTH_ARROW
            pending.append(pool.submit(convert, batch, done, values[done:end], large=large))
            done = end
            wait(2 * _THREADS)
        wait(0)
    return values[:done]


def _batches(rows: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    letters = 0
    for row in rows:
        batch.append(row)
        if (letters := letters + len(row)) >= _BATCH_LETTERS:
            yield batch
            batch, letters = [], 0
    if batch:
        yield batch

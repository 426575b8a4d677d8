"""Rows of text to an array, in batches on several threads, and in little more memory than the array."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_export.library.cells.spectrum_values import read_cells, read_with_arrow, read_with_numpy
from soilprobe_export.library.tables.sheet import Place

_BATCH_LETTERS = 1 << 20
_WORTH_ARROW = 3_000_000
"""With fewer values than this, Arrow saves less time than it takes to import."""
_THREADS = min(os.cpu_count() or 1, 4)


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

"""Work on a large array in blocks of rows that fit the processor's cache, and never copy the whole."""

from collections.abc import Iterator

import numpy as np

from soilprobe_edge.arrays import Floats, Integers

_BLOCK_VALUES = 1 << 17
_COLUMNS_SAMPLED = 100


def row_blocks(values: Floats) -> Iterator[slice]:
    rows = max(_BLOCK_VALUES // values.shape[1], 16)
    return (slice(start, start + rows) for start in range(0, len(values), rows))


def compact(values: Floats, rows: Integers, columns: Integers) -> Floats:
    """`values[rows][:, columns]`, in the memory of `values`. The rows ascend."""
    if len(rows) == len(values) and np.array_equal(columns, np.arange(values.shape[1])):
        return values
    kept = values[: len(rows), : len(columns)]
    for block in row_blocks(kept):
        kept[block] = values[rows[block]].take(columns, axis=1)
    return kept


def sampled(values: Floats) -> Floats:
    """Enough columns to judge each spectrum's level and shape by."""
    return values[:, :: max(values.shape[1] // _COLUMNS_SAMPLED, 1)]


def row_quantiles(values: Floats, *shares: float) -> list[Floats]:
    """Of each row's known values. Much quicker than `np.nanquantile`."""
    ordered = np.sort(values, axis=1)  # NaN sorts last.
    last = np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0)
    return [ordered[np.arange(len(ordered)), np.rint(last * share).astype(int)] for share in shares]

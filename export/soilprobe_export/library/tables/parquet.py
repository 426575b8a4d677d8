"""Parquet files."""

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from soilprobe_export.library import limits
from soilprobe_export.library.source import Source, failing_as
from soilprobe_export.library.tables.sheet import Frame, Sheet, StoredColumn


def sheets(source: Source) -> list[Sheet]:
    with failing_as(source, "Parquet"), source.path.open("rb") as file:
        stored = parquet.ParquetFile(file)
        size, names = stored.metadata, stored.schema_arrow.names
        limits.ROWS.require(size.num_rows, source)
        limits.VALUES.require(size.num_rows * size.num_columns, source)
        groups = map(size.row_group, range(size.num_row_groups))
        limits.TEXT_BYTES.require(sum(group.total_byte_size for group in groups), source)
        table = stored.read()
        # pandas stores an index that has no name under one of its own making.
        names = ["" if name == "__index_level_0__" else name for name in names]
        return [Frame(source, "", list(zip(names, map(_column, table.columns), strict=True)))]


def _column(stored: pa.ChunkedArray) -> StoredColumn:
    if not pa.types.is_floating(stored.type):
        return np.fromiter(stored.to_pylist(), dtype=object)
    # `to_numpy` imports pandas, which takes longer than reading a small file.
    return np.asarray(stored.to_numpy()) if stored.null_count else np.from_dlpack(stored.combine_chunks())

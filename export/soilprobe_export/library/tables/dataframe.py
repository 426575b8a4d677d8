"""pandas DataFrames."""

from typing import Any

import numpy as np

from soilprobe_export.library.source import FrameSource
from soilprobe_export.library.tables.sheet import Frame, Sheet, StoredColumn


def sheets(source: FrameSource) -> list[Sheet]:
    """An index counts as a column, as it does in the frame's CSV, unless it only numbers the rows."""
    frame = source.frame
    columns = list(frame.items())
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        levels = enumerate(frame.index.names)
        columns[:0] = [(name or "", frame.index.get_level_values(level)) for level, name in levels]
    return [Frame(source, "", [(str(name), _stored(cells)) for name, cells in columns])]


def _stored(cells: Any) -> StoredColumn:
    if cells.dtype.kind == "f":
        return np.asarray(cells.to_numpy(getattr(cells.dtype, "numpy_dtype", None), na_value=np.nan))
    return np.where(cells.isna(), np.array(None), cells.astype(object))

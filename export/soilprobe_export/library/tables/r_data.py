"""R's .rds and .rda files. A matrix within a data frame becomes columns named as R prints them: `spc.400`."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import rdata
import xarray

from soilprobe_export.library import limits
from soilprobe_export.library.cells import has_column
from soilprobe_export.library.source import Source, failing_as
from soilprobe_export.library.tables.sheet import Frame, Sheet, StoredColumn


class _DataFrame(NamedTuple):
    """In place of a pandas frame, which cannot hold a matrix as one column."""

    columns: Mapping[str, Any]
    attributes: Mapping[str, Any]


def sheets(source: Source) -> list[Sheet]:
    data = source.read(limits.R_BYTES)
    with failing_as(source, "R data"), warnings.catch_warnings(action="ignore"):
        classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "data.frame": _DataFrame}
        content = rdata.conversion.convert(rdata.parser.parse_data(data), classes, default_encoding="utf-8")
        return [Frame(source, name, _with_row_names(table)) for name, table in _tables("", content)]


def _tables(name: str, content: object) -> Iterator[tuple[str, _DataFrame | xarray.DataArray]]:
    if isinstance(content, _DataFrame) or (isinstance(content, xarray.DataArray) and content.ndim == 2):
        yield name, content
    elif isinstance(content, Mapping):
        for key, member in content.items():
            yield from _tables(f"{name}${key}" if name else str(key), member)


def _with_row_names(table: _DataFrame | xarray.DataArray) -> list[tuple[str, StoredColumn]]:
    columns = list(_columns("", table))
    names = (
        table.attributes.get("row.names")
        if isinstance(table, _DataFrame)
        else table.coords.get(table.dims[0])
    )
    # R stores plain row numbers as NA and their count.
    if names is None or np.ma.is_masked(names) or has_column("id", (name for name, _ in columns)):
        return columns
    labels = np.asarray(names).astype(str)
    # rdata numbers the rows of a matrix from 0.
    numbered = any(np.array_equal(labels, (first + np.arange(len(labels))).astype(str)) for first in (0, 1))
    return columns if numbered else [("id", labels.astype(object)), *columns]


def _columns(name: str, content: Any) -> Iterator[tuple[str, StoredColumn]]:
    prefix = f"{name}." if name else ""
    if isinstance(content, _DataFrame):
        if len(content.columns) < len(names := content.attributes["names"]):
            raise ValueError(f"several columns are named {Counter(names).most_common(1)[0][0]}")
        for key, member in content.columns.items():
            yield from _columns(f"{prefix}{key}", member)
    elif getattr(content, "ndim", 1) == 2:
        labels = content[content.dims[1]].values if isinstance(content, xarray.DataArray) else None
        for index, column in enumerate(np.asanyarray(content).T):
            yield from _columns(f"{prefix}{index + 1 if labels is None else labels[index]}", column)
    elif isinstance(content, np.ndarray) and content.dtype.kind == "f":
        yield name, np.ma.filled(content, np.nan)
    else:
        cells = content.tolist() if isinstance(content, np.ndarray) else np.asarray(content, dtype=object)
        yield name, np.fromiter((None if pd.isna(cell) is True else cell for cell in cells), dtype=object)

"""A GeoPackage with a layer of points for each table."""

import shutil
import struct
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from soilprobe_edge.log.records import LoggedProfile
from soilprobe_edge.results.export import Export
from soilprobe_edge.results.table import PlacedRow, ResultTable
from soilprobe_export.geography.layers import write_layer

_BATCH_SIZE = 10_000
_WKB_POINT = struct.Struct("<BIdd")


def write_gpkg(export: Export, stream: BinaryIO) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "results.gpkg"
        for table in export.tables:
            rows = export.rows(table)
            _write_rows(path, table, list(islice(rows, _BATCH_SIZE)), append=False)
            while more := list(islice(rows, _BATCH_SIZE)):
                _write_rows(path, table, more, append=True)
        with path.open("rb") as package:
            shutil.copyfileobj(package, stream)


def _write_rows(
    path: Path, table: ResultTable[LoggedProfile], rows: Sequence[PlacedRow], *, append: bool
) -> None:
    points = [place and _WKB_POINT.pack(1, 1, place.longitude, place.latitude) for _, place in rows]
    columns = {
        name: np.array([row.cells[index] for row in rows], dtype=float if column.numeric else object)
        for index, (name, column) in enumerate(zip(table.distinct_header, table.columns, strict=True))
    }
    write_layer(path, table.name, "Point", points, columns, append=append)

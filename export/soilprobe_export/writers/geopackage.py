"""A GeoPackage with a layer of points for each table."""

import shutil
import struct
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pyogrio.raw import write

from soilprobe_edge.log.records import LoggedProfile
from soilprobe_edge.results.export import Export
from soilprobe_edge.results.table import PlacedRow, ResultTable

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
    fields = [
        np.array([row.cells[index] for row in rows], dtype=float if column.numeric else object)
        for index, column in enumerate(table.columns)
    ]
    write(
        str(path),
        np.array(points, dtype=object),
        fields,
        table.distinct_header,
        layer=table.name,
        driver="GPKG",
        geometry_type="Point",
        crs="EPSG:4326",
        append=append,
        # GDAL before 3.7.1, as in many QGIS installs, warns about newer versions.
        dataset_options={"VERSION": "1.2"},
    )

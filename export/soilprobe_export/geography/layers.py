"""Writing a layer of a GeoPackage or Shapefile, in WGS 84."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyogrio.raw import write


def write_layer(
    path: Path,
    name: str,
    kind: str,
    wkb: Sequence[bytes | None],
    columns: dict[str, NDArray[Any]],
    *,
    append: bool = False,
    metadata: dict[str, str] | None = None,
) -> None:
    """`kind` is `Point` or `MultiPolygon`. Columns of text are arrays of objects. The suffix gives the format."""
    write(
        str(path.absolute()),
        np.array(wkb, dtype=object),
        list(columns.values()),
        list(columns),
        layer=name,
        geometry_type=kind,
        crs="EPSG:4326",
        append=append,
        layer_metadata=metadata,
        # GDAL before 3.7.1, as in many QGIS installs, warns about newer versions.
        dataset_options={"VERSION": "1.2"} if path.suffix == ".gpkg" else None,
    )

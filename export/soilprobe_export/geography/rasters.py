"""Reading what a raster says of a field, in whatever coordinate system and however large it is."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from rasterio import Affine, features
from rasterio.errors import RasterioError
from rasterio.vrt import WarpedVRT
from shapely import Geometry
from shapely.geometry import shape

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_export.geography.fields import Field
from soilprobe_export.geography.grid import FieldGrid
from soilprobe_export.geography.projection import polygons_in

_CELLS_ALONG = 500


def read_raster(path: Path, field: Field) -> tuple[FieldGrid, Floats]:
    """A grid over the field, and [bands, rows, columns] of the nearest pixels. NaN where there is no value."""
    grid = FieldGrid.over(field, field.size_m.max() / _CELLS_ALONG)
    rows, columns = grid.shape
    view = {"crs": field.projection.crs, "transform": grid.transform, "height": rows, "width": columns}
    with _opened(path) as raster, WarpedVRT(raster, dtype="float64", nodata=np.nan, **view) as warped:
        bands = [index for index, kind in enumerate(warped.colorinterp, 1) if kind.name != "alpha"]
        values = warped.read(bands, masked=True).filled(np.nan)
    return grid, np.where(np.isfinite(values), values, np.nan)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with warnings.catch_warnings(action="ignore"), rasterio.open(path.absolute()) as raster:
            if not raster.crs:
                raise InputError(f"{path} states no coordinate system: export it as a GeoTIFF that does")
            yield raster
    except RasterioError:
        raise InputError(f"{path} cannot be read as a raster: export it as a GeoTIFF") from None


def outlines_of(classes: Integers, where: Mask, transform: Affine, within: Geometry) -> dict[int, Geometry]:
    """By class, the land of its cells in [rows, columns], cut to a shape."""
    patches: dict[int, list[Geometry]] = {}
    for patch, number in features.shapes(classes.astype(np.int32), where, transform=transform):
        patches.setdefault(int(number), []).append(shape(patch))
    cut = {number: polygons_in(shapely.MultiPolygon(patches[number]) & within) for number in sorted(patches)}
    return {number: outline for number, outline in cut.items() if not outline.is_empty}

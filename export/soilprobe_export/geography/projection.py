"""Between degrees and metres. Positions are always [points, (longitude, latitude)] in WGS 84."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from shapely import Geometry

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError

WGS_84 = "EPSG:4326"
M2_PER_HA = 10_000
WIDEST_FIELD_M = 100_000
_FARMED_LATITUDES = -60, 84
_EQUAL_AREA = "EPSG:6933"


@dataclass(frozen=True)
class Projection:
    """A coordinate system in metres."""

    crs: str

    @classmethod
    def around(cls, positions: Floats) -> "Projection":
        """The UTM zone of the middle one, which every GIS and spreader's terminal knows."""
        longitude, latitude = np.quantile(positions, 0.5, axis=0, method="lower")
        return cls(f"EPSG:{(32601 if latitude >= 0 else 32701) + int((longitude + 180) // 6) % 60}")

    def to_metres(self, positions: Floats) -> Floats:
        return transform(positions, WGS_84, self.crs)

    def to_degrees(self, xy: Floats) -> Floats:
        return transform(xy, self.crs, WGS_84)

    def shape_in_metres(self, shape: Geometry) -> Geometry:
        return _reshaped(shape, WGS_84, self.crs)

    def shape_in_degrees(self, shape: Geometry) -> Geometry:
        return _reshaped(shape, self.crs, WGS_84)


def transform(points: Floats, source: str, target: str) -> Floats:
    """[points, (east, north)] in another system, whatever order either gives its axes. Infinite where it fails."""
    return np.column_stack(_transformer(source, target).transform(*np.transpose(points)))


def to_degrees(xy: Floats, crs: str) -> Floats:
    """Positions from [points, (x, y)] in a system such as `EPSG:32722`. NaN stays NaN."""
    return np.where(np.isnan(xy), np.nan, transform(xy, crs, WGS_84))


def is_in_degrees(crs: str) -> bool:
    return _parse(crs).is_geographic


def area_ha(shape: Geometry) -> float:
    """On the ellipsoid, of a shape in WGS 84."""
    # A straight side in degrees is slightly curved in metres.
    in_steps = shapely.segmentize(shape, 0.001)
    return float(shapely.transform(in_steps, lambda xy: transform(xy, WGS_84, _EQUAL_AREA)).area / M2_PER_HA)


def require_on_farmland(positions: Floats, source: object) -> None:
    """Refuse positions that are not degrees, or lie in the ice, as swapped ones from much of the world do."""
    south, north = _FARMED_LATITUDES
    wrong = (np.abs(positions[:, 0]) > 180) | (positions[:, 1] < south) | (positions[:, 1] > north)
    if not wrong.any():
        return
    longitude, latitude = positions[wrong][0]
    if abs(latitude) <= 180 and south <= longitude <= north:
        raise InputError(
            f"{source} has latitude {latitude:.5g} and longitude {longitude:.5g}, where there is no field: "
            "latitude and longitude seem to be swapped"
        )
    raise InputError(
        f"{source} has the position {longitude:.8g}, {latitude:.8g}, which is not a longitude and a latitude: "
        "give its coordinate system, as `crs='EPSG:32722'`"
    )


def polygons_in(shape: Geometry) -> Geometry:
    """A multipolygon, without the lines and points that cutting leaves."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def _reshaped(shape: Geometry, source: str, target: str) -> Geometry:
    moved = shapely.transform(shape, lambda points: transform(points, source, target))
    # Rings that touched may now cross by a hair.
    return polygons_in(shapely.make_valid(moved, method="structure"))


def _parse(crs: str) -> CRS:
    try:
        return CRS.from_user_input(crs)
    except ProjError:
        raise InputError(f"{crs[:60]!r} is not a coordinate system: give one such as EPSG:32722") from None


@lru_cache
def _transformer(source: str, target: str) -> Transformer:
    try:
        return Transformer.from_crs(_parse(source), _parse(target), always_xy=True)
    except ProjError:
        raise InputError(
            f"the coordinate system {_parse(source).name!r} cannot be placed on {_parse(target).name}: "
            "save the file in another"
        ) from None

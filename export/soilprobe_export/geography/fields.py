"""Fields' boundaries, and which field a core is in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely
from shapely import Geometry
from shapely.geometry import shape

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.plans import SamplingPlan
from soilprobe_export.geography.polygons import read_polygons
from soilprobe_export.geography.projection import Projection, area_ha, polygons_in

GRACE_M = 10.0
"""How far outside its field a GPS may put a core."""
_NAME_COLUMNS = ("field", "fieldname", "name", "paddock", "parcel", "site", "label", "fieldid", "id")
_SEAM_M = 0.01


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    outline: Geometry
    """A polygon or multipolygon in WGS 84."""

    @cached_property
    def area_ha(self) -> float:
        return area_ha(self.outline)

    @cached_property
    def projection(self) -> Projection:
        return Projection.around(shapely.get_coordinates(self.outline.centroid))

    @cached_property
    def in_metres(self) -> Geometry:
        """The outline in its `projection`."""
        outline = self.projection.shape_in_metres(self.outline)
        shapely.prepare(outline)
        return outline

    @property
    def corners(self) -> Floats:
        """[(south-west, north-east), (x, y)] of the box around it, in its `projection`."""
        return np.reshape(self.in_metres.bounds, (2, 2))

    @property
    def size_m(self) -> Floats:
        """From west to east, and from south to north."""
        return np.diff(self.corners, axis=0).ravel()

    def holds(self, positions: Floats) -> Mask:
        """[positions] whether each is inside, or within `GRACE_M` of it."""
        return np.isfinite(self.distances(positions))

    def distances(self, positions: Floats) -> Floats:
        """[positions] in metres: 0 inside, and infinite beyond `GRACE_M` or for a position that is NaN."""
        xy = self.projection.to_metres(positions)
        low, high = self.corners
        near = np.flatnonzero(((xy >= low - GRACE_M) & (xy <= high + GRACE_M)).all(axis=1))
        distances = np.full(len(positions), np.inf)
        distances[near] = shapely.distance(self.in_metres, shapely.points(xy[near]))
        return np.where(distances <= GRACE_M, distances, np.inf)


def read_fields(
    path: Path, name_column: str | None = None, *, layer: str | None = None, crs: str | None = None
) -> list[Field]:
    """The fields of a GeoJSON, GeoPackage, Shapefile or KML file. `read_polygons` explains the rest."""
    outlines = read_polygons(path, _NAME_COLUMNS, column=name_column, layer=layer, crs=crs)
    return [Field(name, outline) for name, outline in outlines.items()]


def fields_of(plan: SamplingPlan) -> list[Field]:
    """Those whose boundaries the plan has."""
    parts: dict[str, list[Geometry]] = {}
    for stratum in plan.strata:
        if stratum.boundary:
            parts.setdefault(stratum.field, []).append(shape(stratum.boundary))
    return [Field(name, _joined(own)) for name, own in parts.items()]


def _joined(strata: list[Geometry]) -> Geometry:
    """Without the hairline seams that rounding leaves between them."""
    if len(strata) == 1:
        return strata[0]
    seam = _SEAM_M / 111_000
    grown = shapely.union_all(shapely.buffer(strata, seam, join_style="mitre"))
    return polygons_in(grown.buffer(-seam, join_style="mitre"))


def locate(fields: Sequence[Field], positions: Floats) -> Integers:
    """[positions] the index of the field that each is in, or -1. Refuses swapped latitudes and longitudes."""
    found = _nearest(fields, positions)
    if (found < 0).all() and (_nearest(fields, positions[:, ::-1]) >= 0).any():
        raise InputError(
            "no core is inside the boundary, but they would be if latitude and longitude were swapped: "
            "one of the two files has them the wrong way round"
        )
    return found


def _nearest(fields: Sequence[Field], positions: Floats) -> Integers:
    distances = np.array([field.distances(positions) for field in fields])
    return np.where(np.isfinite(distances).any(axis=0), distances.argmin(axis=0), -1)

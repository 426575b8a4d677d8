"""Cutting fields into strata."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from shapely import Geometry

from soilprobe_edge.errors import InputError
from soilprobe_edge.log.plans import Stratum
from soilprobe_export.geography.fields import Field
from soilprobe_export.geography.polygons import SUFFIXES, read_polygons
from soilprobe_export.geography.projection import area_ha, polygons_in
from soilprobe_export.library.cells import as_text
from soilprobe_export.library.wording import some

_NAME_COLUMNS = ("stratum", "strata", "zone", "class", "musym", "soil", "name", "label", "id")
_MOST_CLASSES = 30
_LEAST_SHARE = 0.02
"""Of its field. Every stratum takes two cores, which a smaller one is not worth."""
_UNCOVERED = "other"


def whole_fields(fields: Sequence[Field]) -> list[Stratum]:
    return [_stratum(field, "", field.outline) for field in fields]


def read_strata(
    path: Path, fields: Sequence[Field], column: str | None = None, *, crs: str | None = None
) -> tuple[list[Stratum], list[str]]:
    """Strata that fill each field exactly, from polygons or a raster of classes, and notes on what was joined.

    Land that the file does not cover is the stratum `other`. One under 2 % of its field joins its neighbours.
    """
    polygons = None
    if path.suffix.lower() in SUFFIXES:
        farm = shapely.GeometryCollection([field.outline for field in fields]).envelope
        polygons = read_polygons(path, _NAME_COLUMNS, column=column, crs=crs, touching=farm)
    strata, notes, covered = [], [], False
    for field in fields:
        parts = _classes(path, field) if polygons is None else _cut(polygons, field)
        covered |= bool(parts)
        rest = field.in_metres - shapely.union_all(list(parts.values()))
        parts[_UNCOVERED] = polygons_in(rest | parts.get(_UNCOVERED, shapely.Polygon()))
        parts, joined = _without_slivers(parts, field.in_metres.area)
        if joined:
            notes.append(
                f"{field.name}: too small to be strata, and joined to their neighbours: {some(joined)}"
            )
        if _UNCOVERED in parts:
            share = parts[_UNCOVERED].area / field.in_metres.area
            notes.append(
                f"{field.name}: {share:.0%} is not covered by {path.name}, and is the stratum {_UNCOVERED}"
            )
        strata += [
            _stratum(field, name, field.projection.shape_in_degrees(part))
            for name, part in sorted(parts.items())
        ]
    if not covered:
        raise InputError(f"{path} does not cover any of the fields: check that it is this farm's")
    return strata, notes


def _stratum(field: Field, name: str, outline: Geometry) -> Stratum:
    return Stratum(field.name, name, area_ha(outline), shapely.orient_polygons(outline).__geo_interface__)


def _cut(polygons: dict[str, Geometry], field: Field) -> dict[str, Geometry]:
    near = field.outline.envelope.buffer(0.001)
    parts = {
        name: polygons_in(field.projection.shape_in_metres(polygon & near) & field.in_metres)
        for name, polygon in polygons.items()
        if polygon.intersects(field.outline)
    }
    return {name: part for name, part in parts.items() if part.area}


def _classes(path: Path, field: Field) -> dict[str, Geometry]:
    from soilprobe_export.geography.rasters import outlines_of, read_raster

    grid, (values, *_) = read_raster(path, field)
    known = grid.inside & ~np.isnan(values)
    classes = np.unique(values[known])
    if len(classes) > _MOST_CLASSES:
        raise InputError(
            f"{path} has {len(classes):,} different values in {field.name}, so they are not classes: "
            "give it as one of the `covariates`"
        )
    outlines = outlines_of(np.searchsorted(classes, values), known, grid.transform, field.in_metres)
    return {as_text(round(float(classes[number]), 6)): outline for number, outline in outlines.items()}


def _without_slivers(parts: dict[str, Geometry], whole: float) -> tuple[dict[str, Geometry], list[str]]:
    """Each piece of a sliver goes to the stratum with most land beside it. Also gives the slivers' names."""
    least = min(_LEAST_SHARE * whole, max(part.area for part in parts.values()))
    kept = {name: [part] for name, part in parts.items() if part.area >= least}
    slivers = [name for name in parts if name not in kept]
    for piece in shapely.get_parts([parts[name] for name in slivers]):
        around = piece.buffer(1)
        beside = {name: (parts[name] & around).area or -parts[name].distance(piece) for name in kept}
        kept[max(beside, key=beside.__getitem__)].append(piece)
    joined = {name: polygons_in(shapely.union_all(pieces)) for name, pieces in kept.items()}
    return joined, [name for name in slivers if name != _UNCOVERED]

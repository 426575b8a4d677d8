"""Named polygons from GeoJSON, GeoPackage, Shapefile and KML, checked and in WGS 84."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyogrio.raw import read
from shapely import Geometry

from soilprobe_edge.domain.core import field_key
from soilprobe_edge.errors import InputError
from soilprobe_edge.tables import format_cell
from soilprobe_export.geography.projection import (
    WGS_84,
    WIDEST_FIELD_M,
    Projection,
    is_in_degrees,
    polygons_in,
    require_on_farmland,
    to_degrees,
)
from soilprobe_export.library.cells import as_text, find_column, fold, tidy
from soilprobe_export.library.source import LITTER
from soilprobe_export.library.wording import some

SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".kml", ".kmz")
_UNREADABLE = (
    DataSourceError,
    DataLayerError,
    zipfile.BadZipFile,
    UnicodeError,
    shapely.errors.GEOSException,
)
_MOST_OVERLAP = 0.01
"""Of the smaller shape. Neighbours that were drawn by hand overlap by less."""


def read_polygons(
    path: Path,
    usual_columns: Sequence[str],
    *,
    column: str | None = None,
    layer: str | None = None,
    crs: str | None = None,
    touching: Geometry | None = None,
) -> dict[str, Geometry]:
    """Multipolygons by name, none overlapping another. Those with one name are joined.

    Args:
        usual_columns: The first of these that the file has names the polygons, unless `column` does. A polygon
            without a name takes its layer's, with a number.
        layer: Needed only for a GeoPackage with several layers of polygons.
        crs: The coordinate system, for a file that does not state it.
        touching: Polygons that are nowhere near this are passed over, as most of a county's soil map is.
    """
    if not path.is_file():
        raise InputError(f"there is no file {path}: check the path")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a file of polygons: give one that ends in {', '.join(SUFFIXES)}")
    parts: dict[str, list[Geometry]] = {}
    spellings: dict[str, str] = {}
    for title, stated_crs, shapes, columns in _layers_with_polygons(path, layer):
        names = _names(path, title, columns, usual_columns, column, len(shapes))
        for name, shape in zip(names, _in_degrees(path, shapes, stated_crs, crs), strict=True):
            if touching and not shape.envelope.intersects(touching):
                continue
            name = spellings.setdefault(field_key(name), name)
            parts.setdefault(name, []).extend(_valid(path, name, part) for part in shapely.get_parts(shape))
    return _apart(path, {name: polygons_in(shapely.union_all(own)) for name, own in parts.items()})


def _layers_with_polygons(
    path: Path, wanted: str | None
) -> list[tuple[str, str | None, Any, dict[str, Any]]]:
    layers = []
    try:
        with warnings.catch_warnings(action="ignore"):  # GDAL's, on forms of file that it reads all the same.
            for dataset in _datasets(path):
                for title, kind in pyogrio.list_layers(dataset):
                    if kind and "Point" not in kind:
                        meta, _, wkb, cells = read(dataset, layer=title, force_2d=True)
                        shapes = shapely.from_wkb(wkb, on_invalid="fix")
                        layers.append(
                            (title, meta["crs"], shapes, dict(zip(meta["fields"], cells, strict=True)))
                        )
    except _UNREADABLE as error:
        raise InputError(f"{path} cannot be read: {_cause(path, error)}") from None
    layers = [layer for layer in layers if not wanted or fold(layer[0]) == fold(wanted)]
    for _, _, shapes, _ in layers:
        # GDAL gives no geometry for one that it cannot parse, and a field must not go missing for a slip in typing.
        if path.suffix.lower().endswith("json") and (missing := shapely.is_missing(shapes)).any():
            raise InputError(
                f"{path}: feature {missing.argmax() + 1} has no geometry that can be read: mend or remove it"
            )
    # A boundary that was walked is saved as a line. Beside polygons, a line is a track or a ditch.
    for enclosed in (_polygons, _inside_of_line):
        found = []
        for title, crs, shapes, columns in layers:
            areas = np.array([enclosed(shape) for shape in shapes], dtype=object)
            if (kept := ~shapely.is_empty(areas)).any():
                found.append(
                    (title, crs, areas[kept], {name: cells[kept] for name, cells in columns.items()})
                )
        if len(found) > 1 and path.suffix.lower() == ".gpkg":
            raise InputError(f"{path} has the layers {some(one[0] for one in found)}: choose with `layer`")
        if found:
            return found
    place = f"no layer {wanted!r} with polygons" if wanted else "no polygon"
    raise InputError(f"{path} has {place}: draw each outline as a polygon")


def _datasets(path: Path) -> Iterator[str]:
    if path.suffix.lower() != ".zip":
        yield str(path.absolute())
        return
    with zipfile.ZipFile(path) as archive:
        for member in map(Path, sorted(archive.namelist())):
            if member.suffix.lower() in SUFFIXES and not any(
                part.startswith(LITTER) for part in member.parts
            ):
                yield f"/vsizip/{{{path.absolute()}}}/{member.as_posix()}"


def _cause(path: Path, error: Exception) -> str:
    if "shx" in str(error).lower():
        return "a Shapefile needs its .shx, .dbf and .prj files beside it"
    return f"it is damaged, or is not {path.suffix[1:]}; export it again"


def _polygons(shape: Geometry) -> Geometry:
    """Even those with no area as drawn, such as a bow tie, so that they are refused and not passed over."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return shapely.MultiPolygon([part for part in parts if part.geom_type == "Polygon"])


def _inside_of_line(shape: Geometry) -> Geometry:
    lines = [line for line in shapely.get_parts(shape) if shapely.get_num_points(line) > 3 and line.is_closed]
    return shapely.MultiPolygon([shapely.Polygon(line.coords) for line in lines])


def _names(
    path: Path, title: str, columns: dict[str, Any], usual: Sequence[str], column: str | None, count: int
) -> list[str]:
    texts = {
        name: [" ".join(format_cell(tidy(as_text(cell))).split()) for cell in cells]
        for name, cells in columns.items()
    }
    plain = {re.sub(r"[\W_]", "", fold(name)): name for name, cells in texts.items() if any(cells)}
    if column:
        chosen = find_column(column, texts or ["(none)"], str(path))
    else:
        chosen = next((plain[name] for name in usual if name in plain), "")
    title = title if path.suffix.lower() in (".zip", ".gpkg") else path.stem
    return [
        name or (f"{title} {number}" if count > 1 else title)
        for number, name in enumerate(texts.get(chosen, [""] * count), 1)
    ]


def _in_degrees(path: Path, shapes: Any, stated: str | None, given: str | None) -> Any:
    # GDAL takes a GeoJSON that states no system to be in degrees, whatever its numbers.
    if stated and is_in_degrees(stated) and np.abs(shapely.get_coordinates(shapes)).max() > 360:
        stated = None
    crs = stated or given
    shapes = shapely.transform(shapes, lambda xy: to_degrees(xy, crs or WGS_84))
    if not np.isfinite(shapely.get_coordinates(shapes)).all():
        raise InputError(f"{path} has coordinates that do not fit its coordinate system: check that system")
    require_on_farmland(shapely.get_coordinates(shapes), path)
    return shapes


def _valid(path: Path, name: str, polygon: Geometry) -> Geometry:
    corners = shapely.get_coordinates(polygon)
    if not np.ptp(Projection.around(corners).to_metres(corners), axis=0).max() < WIDEST_FIELD_M:
        raise InputError(
            f"{path}: {name} is over {WIDEST_FIELD_M // 1000} km across: "
            "look for a stray corner, and check the coordinate system"
        )
    if polygon.is_valid:
        return polygon
    mended = polygons_in(shapely.make_valid(polygon))
    # A ring that only touches itself encloses the same land however it is read.
    if not abs(mended.area - polygon.area) < 1e-6 * polygon.area:
        raise _invalid(path, name, polygon)
    return mended


def _invalid(path: Path, name: str, polygon: Geometry) -> InputError:
    reason, _, place = shapely.is_valid_reason(polygon).rstrip("]").partition("[")
    longitude, latitude = map(float, place.split()[:2])
    fault = "crosses itself" if "intersection" in reason else f"is not a polygon ({reason.lower()})"
    return InputError(
        f"{path}: the outline of {name} {fault} at latitude {latitude:.6f}, longitude {longitude:.6f}: "
        "redraw it there"
    )


def _apart(path: Path, named: dict[str, Geometry]) -> dict[str, Geometry]:
    """A sliver that two shapes share goes to the earlier."""
    names, shapes = list(named), list(named.values())
    for first, second in shapely.STRtree(shapes).query(shapes, "intersects").T if shapes else ():
        if first < second and (shared := (shapes[first] & shapes[second]).area):
            if shared > _MOST_OVERLAP * min(shapes[first].area, shapes[second].area):
                raise InputError(
                    f"{path}: {names[first]} and {names[second]} overlap: let them meet, or make one a hole"
                )
            shapes[second] = polygons_in(shapes[second] - shapes[first])
    return dict(zip(names, shapes, strict=True))

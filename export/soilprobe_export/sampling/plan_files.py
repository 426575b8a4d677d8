"""A plan as a table, a GeoPackage and GPX waypoints, and the first two read back."""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shapely
from pyogrio import list_layers, read_info
from pyogrio.errors import DataLayerError, DataSourceError
from pyogrio.raw import read
from shapely.geometry import shape

from soilprobe_edge.domain.position import Position
from soilprobe_edge.errors import InputError
from soilprobe_edge.files import replacing, require_writable, text_output
from soilprobe_edge.log.plans import Point, SamplingPlan, Stratum
from soilprobe_edge.tables import Cell, format_cell, write_csv
from soilprobe_export.geography.layers import write_layer
from soilprobe_export.geography.projection import require_on_farmland
from soilprobe_export.library.lab_sheet import read_lab_sheet
from soilprobe_export.library.options import Input, ReadOptions, is_path
from soilprobe_export.library.source import open_source

COLUMNS = ("core", "field", "longitude", "latitude", "stratum", "weight")
_OUR_HEADERS = [",".join(names).encode() for names in (COLUMNS, (*COLUMNS, "spare"))]
_GPX = {"xmlns": "http://www.topografix.com/GPX/1/1", "version": "1.1", "creator": "soilprobe"}
_PLAN_KEY = "soilprobe_plan"


def plan_table(plan: SamplingPlan) -> tuple[list[str], list[list[Cell]]]:
    """A row a point. A plan with spares has one more column, `spare`, which is 1 for them."""
    header = [*COLUMNS, "spare"] if any(point.spare for point in plan.points) else list(COLUMNS)
    rows: list[list[Cell]] = [
        [
            one.name,
            one.field,
            one.position.longitude,
            one.position.latitude,
            one.stratum,
            one.weight,
            int(one.spare),
        ]
        for one in plan.points
    ]
    return header, [row[: len(header)] for row in rows]


def require_replaceable(path: Path) -> None:
    """Refuse a path that is no kind of plan by its name, or that holds anything but an earlier plan."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"cannot tell how to write {path}: end its name in {', '.join(_WRITERS)}")
    require_writable(path)
    if path.is_file() and path.stat().st_size and not _holds_a_plan(path):
        raise InputError(f"{path} is not an earlier plan: choose another name, or delete it first")


def write_plan(plan: SamplingPlan, path: Path) -> None:
    """As its suffix says, whole or not at all."""
    with tempfile.TemporaryDirectory() as folder, replacing(path) as draft:
        written = Path(folder, f"plan{path.suffix.lower()}")
        _WRITERS[written.suffix](plan, written)
        shutil.copyfile(written, draft)


def _write_csv(plan: SamplingPlan, path: Path) -> None:
    with text_output(path) as stream:
        write_csv(stream, *plan_table(plan))


def _write_geopackage(plan: SamplingPlan, path: Path) -> None:
    header, rows = plan_table(plan)
    kinds = {"longitude": float, "latitude": float, "weight": float, "spare": np.int32}
    columns = {
        name: np.array(cells, dtype=kinds.get(name, object))
        for name, cells in zip(header, zip(*rows, strict=True), strict=True)
    }
    about = {_PLAN_KEY: json.dumps({"name": plan.name, "survey": plan.survey, "design": plan.design})}
    points = shapely.points(columns["longitude"], columns["latitude"])
    write_layer(path, "points", "Point", shapely.to_wkb(points), columns, metadata=about)
    if strata := [stratum for stratum in plan.strata if stratum.boundary]:
        columns = {
            "field": np.array([stratum.field for stratum in strata], dtype=object),
            "stratum": np.array([stratum.name for stratum in strata], dtype=object),
            "area_ha": np.array([stratum.area_ha for stratum in strata]),
        }
        write_layer(path, "strata", "MultiPolygon", [shape(one.boundary).wkb for one in strata], columns)


def _write_gpx(plan: SamplingPlan, path: Path) -> None:
    root = ElementTree.Element("gpx", _GPX)
    for point in plan.points:
        place = {"lat": str(point.position.latitude), "lon": str(point.position.longitude)}
        waypoint = ElementTree.SubElement(root, "wpt", place)
        about = ", ".join(filter(None, (point.field, point.stratum)))
        for tag, text in {
            "name": point.name,
            "desc": about,
            "type": "spare" if point.spare else "core",
        }.items():
            ElementTree.SubElement(waypoint, tag).text = format_cell(text)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, "UTF-8", xml_declaration=True)


_WRITERS = {".csv": _write_csv, ".gpkg": _write_geopackage, ".gpx": _write_gpx}


def _holds_a_plan(path: Path) -> bool:
    """Whether this is a file as `write_plan` writes them, with no column or layer added."""
    if path.suffix.lower() == ".gpkg":
        try:
            points = read_info(path.absolute(), layer="points")
        except (DataSourceError, DataLayerError):
            return False
        return (
            _PLAN_KEY in (points["layer_metadata"] or {})
            and ",".join(points["fields"]).encode() in _OUR_HEADERS
            and set(list_layers(path.absolute())[:, 0]) <= {"points", "strata"}
        )
    with path.open("rb") as file:
        head = file.read(200)
    return head.partition(b"\n")[0] in _OUR_HEADERS or b'creator="soilprobe"' in head


def read_plan(given: Input) -> SamplingPlan:
    """A plan from its GeoPackage, or from its table, which lacks the strata's areas and boundaries."""
    if not is_path(given) or Path(given).suffix.lower() != ".gpkg":
        return _from_table(given)
    from pandas import DataFrame

    path = Path(given).absolute()
    try:
        about = json.loads(read_info(path, layer="points")["layer_metadata"][_PLAN_KEY])
        meta, _, _, cells = read(path, layer="points")
        plan = replace(_from_table(DataFrame(dict(zip(meta["fields"], cells, strict=True)))), **about)
        if "strata" not in list_layers(path)[:, 0]:
            return plan
        _, _, wkb, cells = read(path, layer="strata", columns=["field", "stratum", "area_ha"])
    except (DataSourceError, DataLayerError, KeyError, TypeError):
        raise InputError(f"{given} is not a plan: give a file that `soilprobe plan` wrote") from None
    boundaries = [outline.__geo_interface__ for outline in shapely.from_wkb(wkb)]
    return replace(plan, strata=list(map(Stratum, *(column.tolist() for column in cells), boundaries)))


def _from_table(given: Input) -> SamplingPlan:
    source = open_source(given, ReadOptions())
    table, _ = read_lab_sheet(source, COLUMNS, beside_spectra=False)
    positions = np.column_stack([table.values("longitude"), table.values("latitude")])
    if (unplaced := np.isnan(positions).any(axis=1)).any():
        raise InputError(
            f"{table.column('core').places[unplaced.argmax()]} has no position: give it one, or remove it"
        )
    require_on_farmland(positions, source)
    names, fields, strata = (table.column(name).text for name in ("core", "field", "stratum"))
    weights = [None if np.isnan(weight) else weight for weight in table.values("weight").tolist()]
    places = [Position(latitude, longitude) for longitude, latitude in positions.tolist()]
    points = list(map(Point, names, fields, strata, places, weights, [weight == 0 for weight in weights]))
    parts = dict.fromkeys(zip(fields, strata, strict=True))
    return SamplingPlan(source.stem, None, {}, [Stratum(*part) for part in parts], points)

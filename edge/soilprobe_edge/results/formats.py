"""Writing results: each format's writer, and saving to a file in place of nothing but earlier results."""

import csv
import io
import json
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import BinaryIO, TextIO
from zipfile import BadZipFile, ZipFile

from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.files import replacing, require_writable
from soilprobe_edge.log.schema import LOG_NAME
from soilprobe_edge.results.export import Export
from soilprobe_edge.results.intervals import interval_table
from soilprobe_edge.results.stocks import EQUIVALENT_MASS, FIXED_DEPTH, STOCK_DETAILS
from soilprobe_edge.results.table import LAB_DETAILS, LAB_SUFFIX, LAB_UNITS, depth_table
from soilprobe_edge.tables import prediction_columns, write_csv

Writer = Callable[[Export, BinaryIO], None]

_ON_THE_PROBE = {
    "csv": "soilprobe_edge.results.formats:write_csv_table",
    "geojson": "soilprobe_edge.results.formats:write_geojson",
    "html": "soilprobe_edge.results.report:write_report",
}
_LIBRARIES = {"xlsx": "xlsxwriter", "gpkg": "pyogrio"}
AUTHOR = "soilprobe"
"""Of a workbook. A spreadsheet program that saves it records another name as its last editor."""

_LAYERS = {"depths", "means", "stocks"}
_HEAD_BYTES = 2**16
_OUR_TEXT = re.compile(
    rb'\{"type": "FeatureCollection", "name": "(?:depths|means|stocks)", "features": \['
    rb"|\s*<!doctype html>\n(?:.*\n)*?<title>Soil cores</title>"
)


def can_write(name: str) -> bool:
    """Without loading anything, since the field page must stay small."""
    return name in _ON_THE_PROBE or find_spec(_LIBRARIES[name]) is not None


def load_writer(name: str) -> Writer:
    try:
        writer: Writer = resolve_name(_ON_THE_PROBE.get(name) or _host_writers()[name])
    except (KeyError, ImportError):
        raise SoilprobeError(
            f"writing {name} needs the host extra: run `pip install '.[host]'` in the soilprobe folder, "
            f"or choose {', '.join(_ON_THE_PROBE)}"
        ) from None
    return writer


def _host_writers() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group="soilprobe.writers")}


@contextmanager
def as_text(stream: BinaryIO) -> Iterator[TextIO]:
    """UTF-8, leaving the stream open."""
    text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
    try:
        yield text
    finally:
        text.detach()


def write_csv_table(export: Export, stream: BinaryIO) -> None:
    table = export.only_table
    with as_text(stream) as text:
        write_csv(text, table.header, (row.cells for row in export.rows(table)))


def write_geojson(export: Export, stream: BinaryIO) -> None:
    """RFC 7946: longitude first, and a null geometry where there was no fix."""
    table = export.only_table
    names = table.distinct_header
    with as_text(stream) as text:
        text.write(f'{{"type": "FeatureCollection", "name": "{table.name}", "features": [')
        for index, (cells, place) in enumerate(export.rows(table)):
            point = place and {"type": "Point", "coordinates": [place.longitude, place.latitude]}
            feature = {
                "type": "Feature",
                "geometry": point,
                "properties": dict(zip(names, cells, strict=True)),
            }
            text.write((",\n" if index else "\n") + json.dumps(feature, ensure_ascii=False))
        text.write("\n]}\n")


def save(export: Export, write: Writer, output: Path) -> None:
    """The file appears whole or not at all."""
    require_replaceable(output)
    with replacing(output) as draft, draft.open("wb") as stream:
        write(export, stream)


def require_replaceable(output: Path) -> None:
    """A lab's sheet, a model or a map with layers of its own may be a user's only copy."""
    if output.resolve().name.startswith(LOG_NAME):
        raise InputError(f"writing {output} could destroy a log: choose a name that ends in .csv")
    require_writable(output)
    if output.is_file() and output.stat().st_size and not _holds_only_results(output):
        raise InputError(f"{output} holds more than earlier results: choose another name, or delete it first")


def _holds_only_results(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    try:
        if head.startswith(b"PK"):
            with ZipFile(path) as book:
                return f"<cp:lastModifiedBy>{AUTHOR}<".encode() in book.read("docProps/core.xml")
        if head.startswith(b"SQLite") and head[68:72] == b"GPKG":
            with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as package:
                layers = {name for (name,) in package.execute("SELECT table_name FROM gpkg_contents")}
                columns = "SELECT name FROM pragma_table_info(?) WHERE name NOT IN ('fid', 'geom')"
                return layers <= _LAYERS and all(
                    _is_our_header([name for (name,) in package.execute(columns, [layer])])
                    for layer in layers
                )
    except (BadZipFile, KeyError, sqlite3.DatabaseError):
        return False
    if head.startswith(b"core,"):
        return _is_our_header(next(csv.reader(head.decode(errors="replace").splitlines())))
    return bool(_OUR_TEXT.match(head))


def _is_our_header(header: list[str]) -> bool:
    """False if someone has added a column."""
    names = {name.rstrip("_") for name in header}
    estimates = prediction_columns(name.removesuffix("_low") for name in names if name.endswith("_low"))
    # A `T_lab` without our `lab_units` beside it is one that somebody typed in.
    lab = [name for name in names if name.endswith(LAB_SUFFIX) and LAB_UNITS in names]
    stocks = interval_table("stocks", [], STOCK_DETAILS, lambda profile: [], (FIXED_DEPTH, EQUIVALENT_MASS))
    tables = depth_table([], []), stocks
    return any(
        "flags" in names and names <= {*table.header, *estimates, *lab, *LAB_DETAILS} for table in tables
    )

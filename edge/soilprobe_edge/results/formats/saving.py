"""Writing results to a file, in place of nothing but earlier results."""

import csv
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile, ZipFile

from soilprobe_edge.errors import InputError
from soilprobe_edge.files import replacing, require_writable
from soilprobe_edge.log.schema import LOG_NAME
from soilprobe_edge.results.depth_table import depth_table
from soilprobe_edge.results.stock_survey import STOCK_DETAILS
from soilprobe_edge.results.summaries import interval_table
from soilprobe_edge.tables import prediction_columns

if TYPE_CHECKING:
    from soilprobe_edge.results.export import Export
    from soilprobe_edge.results.formats.registry import Writer

AUTHOR = "soilprobe"
"""Of a workbook. A spreadsheet program that saves it records another name as its last editor."""

_LAYERS = {"depths", "means", "stocks"}
_HEAD_BYTES = 2**16
_OUR_TEXT = re.compile(
    rb'\{"type": "FeatureCollection", "name": "(?:depths|means|stocks)", "features": \['
    rb"|\s*<!doctype html>\n(?:.*\n)*?<title>Soil cores</title>"
)


def save(export: "Export", write: "Writer", output: Path) -> None:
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
    """With a column that someone has added, it is not."""
    names = {name.rstrip("_") for name in header}
    estimates = prediction_columns(name.removesuffix("_low") for name in names if name.endswith("_low"))
    tables = depth_table([]), interval_table("stocks", [], STOCK_DETAILS, lambda profile: [])
    return any("flags" in names and names <= {*table.header, *estimates} for table in tables)

"""Results as a file for the phone."""

import io
import tempfile
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from pathlib import Path
from typing import BinaryIO, cast

from flask import Response, send_file

from soilprobe_edge.domain.core import Core
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import LogReader, has_log, read_log
from soilprobe_edge.page import phone
from soilprobe_edge.results.bags import bag_order
from soilprobe_edge.results.export import Selection, open_export
from soilprobe_edge.results.formats import as_text, can_write, load_writer
from soilprobe_edge.results.intervals import parse_intervals
from soilprobe_edge.results.stock_inputs import DENSITY, STONES, StockProperty
from soilprobe_edge.results.stocks import StockOptions
from soilprobe_edge.tables import write_csv

_FORMATS = {
    "csv": ("CSV", "text/csv"),
    "html": ("Report", "text/html"),
    "geojson": ("GeoJSON", "application/geo+json"),
    "xlsx": ("Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "gpkg": ("GeoPackage", "application/geopackage+sqlite3"),
}
_ONE_TABLE = ("csv", "geojson")
_MOST_LETTERS = 50


class BoxError(InputError):
    """A refusal that is shown beside one box of the form."""

    def __init__(self, box: str, message: str) -> None:
        super().__init__(message)
        self.box = box


def offered_formats() -> dict[str, str]:
    return {kind: label for kind, (label, _) in _FORMATS.items() if can_write(kind)}


def download(data: Path, query: Mapping[str, str]) -> Response:
    """Written to a file first, so that a refusal is a message and never half a download."""
    kind = query.get("format", "csv")
    if kind not in _FORMATS:
        raise InputError(f"there is no format {kind!r}: choose {', '.join(_FORMATS)}")
    if not has_log(data):
        raise InputError("nothing has been scanned yet")
    write, selection, means, stocks = load_writer(kind), _selection(query), _means(query), _stocks(query)
    if means and stocks and kind in _ONE_TABLE:
        raise InputError(f"a {_FORMATS[kind][0]} file holds one table: fold away the means or the stocks")
    with read_log(data) as log:
        try:
            cores = selection.choose(log)
        except InputError:
            raise BoxError("until", "no core is of this field and these days: choose others") from None
        if stocks and stocks.density is None and DENSITY.column not in log.lab.units:
            raise BoxError("density", "the lab has given no bulk density: type one, such as 1.3")
    with open_export(data, selection, means=means, stocks=stocks) as export, ExitStack() as undo:
        file = undo.enter_context(tempfile.TemporaryFile())
        write(export, cast(BinaryIO, file))
        tables = [table.name for table in export.tables[1:] or export.tables]
        undo.pop_all()  # The response closes it.
    days = sorted(str(phone.local(core.time).date()) for core in cores if core.time)
    subject = cores[0].name if selection.core_id else query.get("field") or "all fields"
    name = file_name(*tables, subject, query.get("survey", ""), *dict.fromkeys(days[:1] + days[-1:]))
    size, _ = file.tell(), file.seek(0)
    response = send_file(file, _FORMATS[kind][1], as_attachment=True, download_name=f"{name}.{kind}")
    response.content_length = size
    return response


def download_order(log: LogReader, cores: Sequence[Core], day: date) -> Response:
    """The bags of these cores that have been ticked off, as a sheet for the lab to fill in."""
    header, rows = bag_order(log, cores)
    file = io.BytesIO()
    with as_text(file) as text:
        write_csv(text, header, rows)
    file.seek(0)
    name = file_name("lab order", str(day))
    return send_file(file, "text/csv", as_attachment=True, download_name=f"{name}.csv")


def file_name(*parts: str) -> str:
    """Keeps the letters, marks and digits of any script, and nothing that a file system may object to."""

    def plain(part: str) -> str:
        kept = (letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in part)
        return "-".join("".join(kept).split())[:_MOST_LETTERS]

    return "_".join(filter(None, map(plain, ("soilprobe", *parts))))


@contextmanager
def _box(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise BoxError(name, str(error)) from None


def _selection(query: Mapping[str, str]) -> Selection:
    try:
        since, until = (
            date.fromisoformat(query[end]) if query.get(end) else None for end in ("since", "until")
        )
    except ValueError:
        raise BoxError("until", "cannot read the dates: give them as 2026-05-31") from None
    fields, surveys = ((name,) if (name := query.get(box)) else () for box in ("field", "survey"))
    return Selection((), fields, since, until, query.get("core_id"), surveys, zone=phone.zone())


def _means(query: Mapping[str, str]) -> str | None:
    if "means" in query:
        with _box("means"):
            parse_intervals(query["means"])
    return query.get("means")


def _stocks(query: Mapping[str, str]) -> StockOptions | None:
    if "carbon" not in query:
        return None
    with _box("stocks"):
        intervals = parse_intervals(query.get("stocks", ""))
    density, stones = _number(query, "density", DENSITY), _number(query, "stones", STONES)
    return StockOptions(intervals, query["carbon"], density, stones)


def _number(query: Mapping[str, str], box: str, wanted: StockProperty) -> float | None:
    """Numbers only: a phone must not name the probe's files. Its keypad may have a comma and no point."""
    if not (text := query.get(box, "").strip()):
        return None
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        raise BoxError(box, f"cannot read the {wanted.name}: give a number") from None
    with _box(box):
        wanted.given(number)
    return number

"""Results as a file for the phone."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import BinaryIO, cast

from flask import Response, send_file
from werkzeug.utils import secure_filename

from soilprobe_edge.errors import InputError
from soilprobe_edge.results.export import Selection, open_export
from soilprobe_edge.results.formats import can_write, load_writer
from soilprobe_edge.results.intervals import parse_intervals
from soilprobe_edge.results.stocks import StockOptions

_FORMATS = {
    "csv": ("CSV", "text/csv"),
    "html": ("Report", "text/html"),
    "geojson": ("GeoJSON", "application/geo+json"),
    "xlsx": ("Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "gpkg": ("GeoPackage", "application/geopackage+sqlite3"),
}
_MOST_LETTERS = 60


def offered_formats() -> dict[str, str]:
    return {kind: label for kind, (label, _) in _FORMATS.items() if can_write(kind)}


def download(data: Path, query: Mapping[str, str]) -> Response:
    """Written to a file first, so that a refusal is a message and never half a download."""
    kind = query.get("format", "csv")
    if kind not in _FORMATS:
        raise InputError(f"there is no format {kind!r}: choose {', '.join(_FORMATS)}")
    write, field, core_id = load_writer(kind), query.get("field"), query.get("core_id")
    try:
        since, until = (
            date.fromisoformat(query[end]) if query.get(end) else None for end in ("since", "until")
        )
    except ValueError:
        raise InputError("cannot read the dates: give them as 2026-05-31") from None
    fields, surveys = ((name,) if name else () for name in (field, query.get("survey")))
    selection = Selection((), fields, since, until, core_id, surveys)
    means = query.get("means") or None
    with open_export(data, selection, means=means, stocks=_stocks(query)) as export, ExitStack() as undo:
        file = undo.enter_context(tempfile.TemporaryFile())
        write(export, cast(BinaryIO, file))
        subject = next(export.profiles()).core.name if core_id else field or ""
        undo.pop_all()  # The response closes it.
    size, _ = file.tell(), file.seek(0)
    name = "-".join(filter(None, ["soilprobe", secure_filename(subject)[:_MOST_LETTERS]]))
    response = send_file(file, _FORMATS[kind][1], as_attachment=True, download_name=f"{name}.{kind}")
    response.content_length = size
    return response


def _stocks(query: Mapping[str, str]) -> StockOptions | None:
    """Numbers only: a phone must not name the probe's files."""
    if not (query.get("density") or query.get("carbon")):
        return None
    try:
        density, stones = (float(query[name]) if query.get(name) else None for name in ("density", "stones"))
    except ValueError:
        raise InputError("cannot read the bulk density or the stones: give numbers, as 1.3 and 5") from None
    return StockOptions(parse_intervals(query.get("stocks", "")), query.get("carbon", ""), density, stones)

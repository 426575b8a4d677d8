"""All that has happened to a core, in plain words."""

import json
import sqlite3
from typing import NamedTuple

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth, depth_label
from soilprobe_edge.log.amendments import Property, depth_of
from soilprobe_edge.log.entries import rows_where
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import Status, unpack_plan
from soilprobe_edge.log.stamps import in_order


class Event(NamedTuple):
    time: str
    depth: Depth | None
    what: str
    reason: str | None
    id: str
    """Of its entry, by which a scan is chosen or a note is changed."""


def history(log: LogReader, core: Core) -> list[Event]:
    """Its beginning, every scan and note, and every correction, from the earliest."""
    begun, scans, notes = (
        rows_where(log.connection, kind, column, core.id).fetchall()
        for kind, column in (("cores", "id"), ("scans", "core"), ("notes", "core"))
    )
    subjects = {note["id"]: note for note in notes}
    told = [(scan, scan, *_scan(scan)) for scan in scans]
    told += [(note, note, f"Noted: {note['text']}", None) for note in notes]
    told += [
        (row, subjects.get(row["subject"], row), what, row["reason"])
        for row in rows_where(log.connection, "amendments", "subject", core.id, *subjects)
        if (what := _amendment(row))
    ]
    first = [
        Event(core.time or row["time"], None, f"Begun as {row['name']}{_in(row['field'])}", None, core.id)
        for row in begun
    ]
    return first + in_order(
        (row, Event(row["time"], depth_of(about), what, reason, row["id"]))
        for row, about, what, reason in told
    )


def _in(field: str | None) -> str:
    return f", in the field {field}" if field else ""


def _scan(scan: sqlite3.Row) -> tuple[str, str | None]:
    what = "Scanned" if scan["status"] == Status.ACCEPTED else scan["status"].capitalize()
    return what, ", ".join(json.loads(scan["flags"])) or None


def _amendment(row: sqlite3.Row) -> str | None:
    """None for what is of no interest, or comes from a later release."""
    name, value = row["property"], json.loads(row["value"])
    if name in _SWITCHES:
        return _SWITCHES[name][not value].format(value)
    match name:
        case _ if value is None:
            return f"Correction of the {name} taken back"
        case Property.NAME:
            return f"Renamed {value}"
        case Property.POSITION:
            return f"Moved to {value['latitude']:.6f}, {value['longitude']:.6f}"
        case Property.PLAN:
            return "Depths changed to " + ", ".join(
                depth_label(*one) for one in unpack_plan(row["value"]).items()
            )
        case Property.SCAN:
            return f"Scan {value} chosen"
        case Property.TEXT:
            return f"Note changed to: {value}"
    return None


_SWITCHES: dict[str, tuple[str, str]] = {
    Property.FIELD: ("Put in the field {}", "Taken out of its field"),
    Property.SURVEY: ("Put in the survey {}", "Put in the survey of its date"),
    Property.POINT: ("Put at the plan's point {0[1]}", "Taken off the plan"),
    Property.ENDED: ("Ended early", "No longer ended"),
    Property.EXCLUDED: ("Excluded", "Brought back"),
    Property.BAGGED: ("Bagged as {}", "No longer bagged"),
    Property.WITHDRAWN: ("Note withdrawn", "Note brought back"),
}
"""By property, what is said when it has a value, and when it has none."""

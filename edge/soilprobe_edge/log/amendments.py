"""Corrections. Each sets one property of a subject, and of those that set the same thing, the latest stands."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum
from typing import Any, NamedTuple

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.log.entries import WITHDRAWN, latest, rows_where
from soilprobe_edge.log.records import unpack_plan


class Property(StrEnum):
    """docs/log-format.md gives the subject and the value of each."""

    NAME = "name"
    FIELD = "field"
    SURVEY = "survey"
    POSITION = "position"
    POINT = "point"
    PLAN = "plan"
    ENDED = "ended"
    EXCLUDED = "excluded"
    SCAN = "scan"
    BAGGED = "bagged"
    PURPOSE = "purpose"
    TEXT = "text"
    REPLACED_BY = "replaced_by"
    WITHDRAWN = WITHDRAWN


Part = Depth | tuple[str, str] | None
"""What an amendment is narrowed to: a depth of a core, the field and name of a plan's point, or the whole subject."""


class Amendment(NamedTuple):
    value: Any
    row: sqlite3.Row


Amendments = Mapping[tuple[str, Part], Amendment]
"""By property and part."""


def amendments_of(connection: sqlite3.Connection, subject: str) -> Amendments:
    """Those that stand. One that was taken back is absent."""
    rows = latest(
        rows_where(connection, "amendments", "subject", subject), "property", "top_cm", "bottom_cm", "point"
    )
    return {
        (row["property"], part_of(row)): Amendment(value, row)
        for row in rows.values()
        if (value := json.loads(row["value"])) is not None
    }


def value_of(amendments: Amendments, name: Property, part: Part = None) -> Any:
    """None if it has not been amended."""
    found = amendments.get((name, part))
    return found and found.value


def values_by_subject(connection: sqlite3.Connection, name: Property) -> dict[str, Any]:
    """Of a property of whole subjects, in one query."""
    rows = (row for row in rows_where(connection, "amendments", "property", name) if part_of(row) is None)
    values = {subject: json.loads(row["value"]) for subject, row in latest(rows, "subject").items()}
    return {subject: value for subject, value in values.items() if value is not None}


def part_of(amendment: sqlite3.Row) -> Part:
    return tuple(json.loads(amendment["point"])) if amendment["point"] else depth_of(amendment)


def depth_of(row: sqlite3.Row) -> Depth | None:
    return None if row["top_cm"] is None else Depth(row["top_cm"], row["bottom_cm"])


def amended(core: Core, amendments: Amendments) -> Core:
    changes: dict[str, Any] = {}
    for (name, part), (value, row) in amendments.items():
        match name if part is None else None:
            case Property.NAME | Property.EXCLUDED:
                changes[name] = value
            case Property.FIELD | Property.SURVEY:
                changes[name] = value or None
            case Property.POSITION:
                changes[name] = Position(value["latitude"], value["longitude"], value.get("altitude_m"))
            case Property.POINT:
                changes[name] = tuple(value) or None
            case Property.PLAN:
                changes[name] = unpack_plan(row["value"])
            case Property.ENDED if value:
                changes[name] = row["reason"] or "no reason given"
    return replace(core, **changes) if changes else core

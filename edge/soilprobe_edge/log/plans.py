"""Sampling plans: where to core, and what each core will stand for."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from soilprobe_edge.domain.depth import DepthPlan
from soilprobe_edge.domain.position import Position
from soilprobe_edge.log.entries import by_digest, digest_of, withdrawn
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import pack_plan, unpack_plan
from soilprobe_edge.log.writer import LogWriter


@dataclass(frozen=True)
class Stratum:
    """A part of a field. A field that is not stratified has one, with an empty name."""

    field: str
    name: str = ""
    area_ha: float | None = None
    boundary: Mapping[str, Any] | None = None
    """A GeoJSON geometry in WGS 84. Like the area, it is None for a plan that was drawn without a boundary."""

    def __str__(self) -> str:
        field = self.field or "the field"
        return f"stratum {self.name} of {field}" if self.name else field


@dataclass(frozen=True)
class Point:
    """A place to core. Its name becomes the core's."""

    name: str
    field: str
    stratum: str
    position: Position
    weight: float | None
    """The hectares that it stands for, or without a boundary the candidates. It is 0 for a spare, and None if the
    point was not drawn at random."""
    spare: bool = False
    depths: DepthPlan | None = None
    revisits: str | None = None
    """The id of the earlier core that it repeats."""


@dataclass(frozen=True)
class SamplingPlan:
    name: str
    survey: str | None
    design: Mapping[str, Any]
    """How it was drawn, such as the method, seed and margin."""
    strata: Sequence[Stratum]
    points: Sequence[Point]
    """A stratum's spares are used in this order."""

    @cached_property
    def digest(self) -> str:
        """The same for plans that differ only in their names."""
        return digest_of([self.survey, self.design, _rows(self)])


def add_plan(log: LogWriter, plan: SamplingPlan) -> None:
    """One that the log has already is not added again, but is restored if it was withdrawn."""
    with log.together() as connection:
        if plan.digest not in by_digest(connection, "sampling_plans"):
            with log.entry("sampling_plans", rivals=("1",)) as entry:
                entry.add(
                    digest=plan.digest, name=plan.name, survey=plan.survey, design=json.dumps(plan.design)
                )
                for table, rows in _rows(plan).items():
                    for row in rows:
                        entry.insert(table, sampling_plan=entry.id, **row)
        log.set_withdrawn(plan.digest, False)


def read_plans(log: LogReader) -> list[SamplingPlan]:
    """Those that are not withdrawn, from the earliest."""

    def parts(table: str, order: str, plan: sqlite3.Row) -> sqlite3.Cursor:
        return log.connection.execute(
            f"SELECT * FROM {table} WHERE sampling_plan = ? ORDER BY {order}", (plan["id"],)
        )

    gone = withdrawn(log.connection)
    return [
        SamplingPlan(
            row["name"],
            row["survey"],
            json.loads(row["design"]),
            list(map(_stratum, parts("strata", "field, stratum", row))),
            list(map(_point, parts("points", "draw_order", row))),
        )
        for digest, row in by_digest(log.connection, "sampling_plans").items()
        if digest not in gone
    ]


def _rows(plan: SamplingPlan) -> dict[str, list[dict[str, object]]]:
    return {
        "strata": [
            {
                "field": stratum.field,
                "stratum": stratum.name,
                "area_ha": stratum.area_ha,
                "boundary": stratum.boundary and json.dumps(stratum.boundary),
            }
            for stratum in sorted(plan.strata, key=lambda stratum: (stratum.field, stratum.name))
        ],
        "points": [
            {
                "point": point.name,
                "field": point.field,
                "stratum": point.stratum,
                "draw_order": order,
                "spare": point.spare,
                "latitude": point.position.latitude,
                "longitude": point.position.longitude,
                "weight": point.weight,
                "depths": pack_plan(point.depths) if point.depths else None,
                "revisits": point.revisits,
            }
            for order, point in enumerate(plan.points)
        ],
    }


def _stratum(row: sqlite3.Row) -> Stratum:
    return Stratum(row["field"], row["stratum"], row["area_ha"], json.loads(row["boundary"] or "null"))


def _point(row: sqlite3.Row) -> Point:
    return Point(
        row["point"],
        row["field"],
        row["stratum"],
        Position(row["latitude"], row["longitude"]),
        row["weight"],
        bool(row["spare"]),
        unpack_plan(row["depths"]) if row["depths"] else None,
        row["revisits"],
    )

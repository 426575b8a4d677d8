"""Sampling plans: where to core, and what each core will stand for."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import DepthPlan
from soilprobe_edge.domain.position import Position, distance_m
from soilprobe_edge.log.amendments import Property, amendments_of, values_by_subject
from soilprobe_edge.log.entries import by_digest, digest_of, withdrawn
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import LoggedProfile, pack_plan, unpack_plan

if TYPE_CHECKING:  # It loads numpy, which `results` starts faster without.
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


def add_plan(log: "LogWriter", plan: SamplingPlan) -> None:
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

    def plan_of(row: sqlite3.Row) -> SamplingPlan:
        plan = SamplingPlan(
            row["name"],
            row["survey"],
            json.loads(row["design"]),
            list(map(_stratum, parts("strata", "field, stratum", row))),
            list(map(_point, parts("points", "draw_order", row))),
        )
        # Cores refer to the stored digest, and hashing again would give another where a 1 has come back as 1.0.
        vars(plan)["digest"] = row["digest"]
        return plan

    gone, plans = withdrawn(log.connection), by_digest(log.connection, "sampling_plans")
    return [plan_of(row) for digest, row in plans.items() if digest not in gone]


class Progress(StrEnum):
    DONE = "done"
    TO_DO = "to do"
    REPLACED = "replaced"
    SPARE = "spare"


class Visit(NamedTuple):
    point: Point
    state: Progress
    core: Core | None
    reason: str | None
    """Why it was replaced."""


def visits(log: LogReader, plan: SamplingPlan, *, emulated: bool | None = None) -> list[Visit]:
    """How far each point has got, in the order drawn. One whose core was excluded is to do again.

    With `emulated`, only the cores of that kind count, so that practice ticks off no real point.
    """
    ids = {
        core
        for (core,) in log.connection.execute("SELECT id FROM cores WHERE sampling_plan = ?", (plan.digest,))
    }
    cores = filter(
        None, map(log.core, sorted(ids | values_by_subject(log.connection, Property.POINT).keys()))
    )
    cored = {
        (field_key(core.field), core.point[1]): core
        for core in sorted(cores, key=lambda core: core.time or "")
        if core.point
        and core.point[0] == plan.digest
        and not core.excluded
        and emulated in (None, core.emulated)
    }
    replaced = {
        part: amendment
        for (name, part), amendment in amendments_of(log.connection, plan.digest).items()
        if name == Property.REPLACED_BY and part
    }
    called_up = {(part[0], amendment.value) for part, amendment in replaced.items()}
    found = []
    for point in plan.points:
        core, why = cored.get((field_key(point.field), point.name)), replaced.get((point.field, point.name))
        waits = point.spare and (point.field, point.name) not in called_up
        state = Progress.REPLACED if why else Progress.SPARE if waits else Progress.TO_DO
        found.append(Visit(point, Progress.DONE if core else state, core, why.row["reason"] if why else None))
    return found


def next_spare(log: LogReader, plan: SamplingPlan, point: Point) -> Point | None:
    """The first of its stratum's that is neither cored nor called up. Any other choice would bias the sample."""
    spares = (visit.point for visit in visits(log, plan) if visit.state is Progress.SPARE)
    return next((one for one in spares if (one.field, one.stratum) == (point.field, point.stratum)), None)


def point_named(log: LogReader, name: str, field: str | None) -> tuple[str, str] | None:
    """As in `Core.point`: the point of this name and field in the latest plan that has one."""
    plans = by_digest(log.connection, "sampling_plans")
    gone = withdrawn(log.connection) if plans else ()
    digests = (digest for digest in reversed(plans) if digest not in gone)
    return next(((digest, name) for digest in digests if _place(log, digest, name, field)), None)


def distance_from_point(log: LogReader, profile: LoggedProfile) -> float | None:
    """In metres. None unless the core has a point and a position."""
    core = profile.core
    planned = _place(log, *core.point, core.field) if core.point else None
    return distance_m(planned, profile.position) if planned and profile.position else None


def _place(log: LogReader, digest: str, name: str, field: str | None) -> Position | None:
    rows = log.connection.execute(
        "SELECT field, latitude, longitude FROM sampling_plans CROSS JOIN points ON sampling_plan = id "
        "WHERE digest = ? AND point = ?",
        (digest, name),
    )
    return next((Position(*row[1:]) for row in rows if field_key(row["field"]) == field_key(field)), None)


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

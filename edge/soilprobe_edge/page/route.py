"""The way through a sampling plan: which point is next, how far it is, and a map that needs no tiles."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.position import Position, bearing_deg, distance_m
from soilprobe_edge.log.plans import Progress, SamplingPlan, Visit, read_plans, visits
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.results.charts import place_labels, short_names

ARRIVED_M = 10
"""A plain GPS wanders by about half of this."""

_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
_SIZE = np.array([336, 250])
_MARGIN, _DOT_RADIUS, _LETTER_WIDTH, _LABEL_HEIGHT = 22, 7, 8.5, 14
_LEAST_SPAN_M, _MOST_LABELS = 50, 60
_BARS_M = [first * 10**power for power in range(7) for first in (1, 2, 5)]


class Stop(NamedTuple):
    """A point of a plan, as seen from the probe. Without a fix it has no distance or bearing."""

    plan: SamplingPlan
    visit: Visit
    metres: float | None
    bearing: float | None

    @property
    def arrived(self) -> bool:
        return self.metres is not None and self.metres <= ARRIVED_M

    @property
    def way(self) -> str:
        """Such as `45 m north-east`."""
        if self.metres is None or self.bearing is None:
            return ""
        length = f"{self.metres:.0f} m" if self.metres < 1000 else f"{self.metres / 1000:,.1f} km"
        return f"{length} {_COMPASS[round(self.bearing / 45) % 8]}"


class FieldMap(NamedTuple):
    """In SVG units, with north up."""

    size: list[int]
    boundary: str
    marks: dict[str, list[list[int]]]
    """By the state of the visit."""
    labels: list[tuple[float, float, str]]
    goal: list[int]
    probe: list[int] | None
    """Drawn at the edge when it is beyond the map."""
    bar_length: float
    bar_m: int


@dataclass(frozen=True)
class Route:
    stops: Sequence[Stop]
    """Those of each field's latest plan, from the nearest, but for the spares that are not needed."""
    here: Position | None
    goal: Stop | None
    """None once every point is done."""

    @classmethod
    def read(
        cls, log: LogReader, here: Position | None, chosen: tuple[str, str], *, emulated: bool
    ) -> "Route | None":
        """None without a plan. The goal is the nearest point to do, unless another's field and name are `chosen`."""
        plans = read_plans(log)
        latest = {field_key(stratum.field): plan for plan in plans for stratum in plan.strata}
        stops = [
            Stop(plan, visit, here and distance_m(here, place), here and bearing_deg(here, place))
            for plan in plans
            if any(plan is standing for standing in latest.values())
            for visit in visits(log, plan, emulated=emulated)
            for place in [visit.point.position]
            if visit.state is not Progress.SPARE and latest[field_key(visit.point.field)] is plan
        ]
        stops.sort(key=lambda stop: stop.metres or 0)
        to_do = [stop for stop in stops if stop.visit.state is Progress.TO_DO]
        wanted = (stop for stop in to_do if (stop.visit.point.field, stop.visit.point.name) == chosen)
        return cls(stops, here, next(wanted, next(iter(to_do), None))) if stops else None

    def having(self, state: str) -> list[Stop]:
        return [stop for stop in self.stops if stop.visit.state == state]

    def field_map(self) -> FieldMap:
        """Of the goal's field, or the nearest one."""
        centre = self.goal or self.stops[0]
        origin, field = centre.visit.point.position, centre.visit.point.field
        shown = [stop.visit for stop in self.stops if stop.visit.point.field == field]
        points = _metres_from(origin, [visit.point.position[1::-1] for visit in shown])
        rings = [_metres_from(origin, ring) for ring in _rings(centre.plan, field)]
        everything = np.vstack([points, *rings])
        middle = (everything.min(axis=0) + everything.max(axis=0)) / 2
        scale = float(((_SIZE - 2 * _MARGIN) / np.maximum(np.ptp(everything, axis=0), _LEAST_SPAN_M)).min())

        def drawn(metres: Floats) -> list[list[int]]:
            offsets = (metres - middle) * (scale, -scale)
            beyond = np.maximum(np.abs(offsets) / (_SIZE / 2 - _DOT_RADIUS), 1).max(axis=1, keepdims=True)
            places: list[list[int]] = (_SIZE / 2 + offsets / beyond).round().astype(int).tolist()
            return places

        dots = drawn(points)
        marks: dict[str, list[list[int]]] = {state: [] for state in Progress}
        for visit, dot in zip(shown, dots, strict=True):
            marks[visit.state].append(dot)
        # Vertices that fall on one pixel are drawn once, so a finely traced boundary keeps the page light.
        outlines = (dict.fromkeys(f"{x} {y}" for x, y in drawn(ring)) for ring in rings)
        bar_m = next(length for length in _BARS_M if length * scale >= _SIZE[0] / 8 or length == _BARS_M[-1])
        return FieldMap(
            _SIZE.tolist(),
            "".join(f"M{' '.join(outline)}Z" for outline in outlines),
            marks,
            _labels([visit.point.name for visit in shown], dots) if len(shown) <= _MOST_LABELS else [],
            drawn(np.zeros((1, 2)))[0],
            drawn(_metres_from(origin, [self.here[1::-1]]))[0] if self.here else None,
            round(bar_m * scale, 1),
            bar_m,
        )


def _rings(plan: SamplingPlan, field: str) -> Iterator[Sequence[Sequence[float]]]:
    for stratum in plan.strata:
        if stratum.field == field and (shape := stratum.boundary):
            for part in shape.get("geometries", [shape]):
                polygons = {"Polygon": [part["coordinates"]], "MultiPolygon": part["coordinates"]}
                yield from (ring for polygon in polygons.get(part["type"], ()) for ring in polygon)


def _metres_from(origin: Position, places: Sequence[Sequence[float | None]]) -> Floats:
    """From [places, (longitude, latitude)] to [places, (east, north)]."""
    degrees = (np.array(places, dtype=float)[:, :2] - (origin.longitude, origin.latitude) + 180) % 360 - 180
    metres_per_degree = distance_m(Position(0, 0), Position(1, 0))
    metres: Floats = degrees * (math.cos(math.radians(origin.latitude)), 1) * metres_per_degree
    return metres


def _labels(names: Sequence[str], dots: list[list[int]]) -> list[tuple[float, float, str]]:
    short = short_names(names)
    sizes = np.array([(_LETTER_WIDTH * len(name), _LABEL_HEIGHT) for name in short])
    placed = place_labels(np.array(dots, dtype=float), _DOT_RADIUS + 2, sizes, np.array([(2, 2), _SIZE - 2]))
    return [(round(x), round(y), short[index]) for index, (x, y) in placed.items()]

"""Values over an interval of depth, and their table. Means and stocks are both of this kind.

A gap between two layers is filled by a spline, and marked. Nothing is extrapolated above or below a core.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple, TypeVar

from soilprobe_edge.domain.depth import Depth, parse_horizon, parse_steps, require_downward
from soilprobe_edge.domain.flags import GAPS_FILLED
from soilprobe_edge.domain.profile import Estimate, Layer, Profile
from soilprobe_edge.errors import InputError
from soilprobe_edge.results.table import (
    LAB_SUFFIX,
    LAB_UNITS,
    PlacedRow,
    ResultTable,
    TableColumn,
    estimate_cells,
    leading_columns,
    numbers,
    origin_cells,
    texts,
    units_cell,
)
from soilprobe_edge.tables import Cell

T = TypeVar("T")
Layers = Sequence[tuple[Depth, T]]

EVERY_DEPTH = Depth(0, 100_000)
STANDARD_INTERVALS = "0-5,5-15,15-30,30-60,60-100,100-200"
"""Those of GlobalSoilMap and SoilGrids."""


class NotCovered(InputError):
    """The layers do not give exactly one value at every depth of an interval."""


class IntervalEstimate(NamedTuple):
    estimate: Estimate
    depths: tuple[Depth, ...]
    """The layers that it rests on."""
    filled: bool = False
    """Whether it rests on a spline across a gap too."""


def parse_intervals(text: str) -> tuple[Depth, ...]:
    """Read intervals in cm, as `0-30,30-60` or `standard`. Unlike a core's depths, they may overlap."""
    parts = (STANDARD_INTERVALS if text.strip() == "standard" else text).split(",")
    try:
        found = (parse_steps(part) if part.count(":") == 2 else [parse_horizon(part)[0]] for part in parts)
        return tuple(dict.fromkeys(require_downward(depth) for depths in found for depth in depths))
    except InputError:
        raise InputError(
            f"cannot read the intervals {text!r}: give tops and bottoms in cm, as 0-30,30-60, or the word standard"
        ) from None


def covering(layers: Layers[T], interval: Depth, what: str) -> list[tuple[Depth, Depth, T]]:
    """From the top down: each layer that reaches into the interval, its part there, and its value."""
    inside = [(depth, part, value) for depth, value in layers if (part := depth.overlap(interval))]
    inside.sort(key=itemgetter(1))
    reached, gap = interval.top_cm, None
    for index, (depth, (top, bottom), _) in enumerate(inside):
        if top < reached:
            raise NotCovered(f"{what} at {inside[index - 1][0]} and {depth} overlap")
        if top > reached:
            gap = gap or Depth(reached, top)
        reached = bottom
    if gap or reached < interval.bottom_cm:
        gap = gap or Depth(reached, interval.bottom_cm)
        where = f"below {gap.top_cm:g} cm" if gap.bottom_cm == EVERY_DEPTH.bottom_cm else f"at {gap}"
        raise NotCovered(f"no {what} {where}")
    return inside


def lab_layers(profile: Profile, target: str) -> list[Layer]:
    """The lab's layers with a value of this target, but for any bulked sample whose parts were analysed too."""
    known = [layer for layer in profile.lab if target in layer.estimates]
    if all(upper.depth.bottom_cm <= lower.depth.top_cm for upper, lower in pairwise(known)):
        return list(known)

    def parts_of(whole: Layer) -> list[Layer]:
        return [one for one in known if one.depth != whole.depth and whole.depth.holds(one.depth)]

    def is_made_up(whole: Layer) -> bool:
        return sum(part.depth.thickness for part in parts_of(whole)) >= whole.depth.thickness

    wholes = [layer for layer in known if not is_made_up(layer)]
    inside = [part.depth for whole in wholes for part in parts_of(whole)]
    return [layer for layer in wholes if layer.depth not in inside]


def _mineral(layers: Layers[T]) -> Layers[T]:
    """Litter is another material, with many times the carbon, and would bend a spline far down the core."""
    return [layer for layer in layers if layer[0].top_cm >= 0]


def gaps_in(layers: Layers[T], interval: Depth = EVERY_DEPTH) -> list[Depth]:
    """The parts of an interval that lie between two layers, and in none."""
    gaps, reached = [], math.inf
    for top, bottom in sorted(map(itemgetter(0), _mineral(layers))):
        if reached < top and (gap := Depth(reached, top).overlap(interval)):
            gaps.append(gap)
        if bottom > reached or reached == math.inf:
            reached = bottom
    return gaps


def fill_gaps(layers: Layers[Sequence[float]], interval: Depth) -> list[tuple[Depth, list[float]]]:
    """The equal-area spline's mean over each gap within an interval. Each layer may hold several series.

    Between two layers of none, a spline may dip below zero. A series that is nowhere negative is held at zero there.
    """
    if not (gaps := gaps_in(layers, interval)):
        return []
    from soilprobe_edge.results.equal_area import EqualAreaSpline  # Most cores need no numpy.

    depths, series = zip(*sorted(_mineral(layers)), strict=True)
    for upper, lower in pairwise(depths):
        if upper.overlap(lower):
            raise NotCovered(f"layers at {upper} and {lower} overlap")
    means = EqualAreaSpline.fit(depths, series)([gap.middle for gap in gaps])  # It is straight across a gap.
    floors = [0.0 if min(values) >= 0 else -math.inf for values in zip(*series, strict=True)]
    return list(zip(gaps, means.clip(floors).tolist(), strict=True))


def fill_estimates(layers: Layers[Estimate], interval: Depth) -> list[tuple[Depth, Estimate]]:
    """The spline of the lows could cross that of the values, so it is the interval's two arms that are splined."""
    if not gaps_in(layers, interval):
        return []
    arms = [(depth, (value, value - low, high - value)) for depth, (value, low, high) in layers]
    return [
        (gap, Estimate(value, value - below, value + above))
        for gap, (value, below, above) in fill_gaps(arms, interval)
    ]


def integral(
    layers: Layers[Estimate], interval: Depth, what: str, weight: Callable[[Depth], float]
) -> IntervalEstimate:
    """The sum of each part's value times its weight, such as its share of the thickness, or its mass."""
    filled = fill_estimates(layers, interval)
    parts = covering([*layers, *filled], interval, what)
    total = weighted_sum((weight(part), estimate) for _, part, estimate in parts)
    # A spline rests on every layer.
    return IntervalEstimate(total, tuple(depth for depth, *_ in (layers if filled else parts)), bool(filled))


def weighted_sum(terms: Iterable[tuple[float, Estimate]]) -> Estimate:
    """Lows add to lows, and highs to highs: within one core, a model's errors are taken to move together."""
    values = lows = highs = 0.0
    for weight, (value, low, high) in terms:
        values, lows, highs = values + weight * value, lows + weight * low, highs + weight * high
    return Estimate(values, lows, highs)


@dataclass
class IntervalResult:
    """What is said of one core over one interval: its means, or its stocks."""

    profile: Profile
    interval: Depth
    estimates: dict[str, Estimate] = field(default_factory=dict)
    lab: dict[str, float] = field(default_factory=dict)
    """The same from the lab's values, where they cover the whole interval."""
    units: dict[str, str | None] = field(default_factory=dict)
    details: dict[str, Cell] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    """Why an estimate is not there."""
    filled: bool = False
    _depths: set[Depth] = field(default_factory=set)

    @property
    def flags(self) -> list[str]:
        """Those of every depth that went into it, and one for a spline."""
        used = (layer for layer in self.profile.layers if layer.depth in self._depths)
        return [*dict.fromkeys(flag for layer in used for flag in layer.flags), *[GAPS_FILLED] * self.filled]

    def add(self, name: str, found: IntervalEstimate, unit: str | None) -> None:
        self.estimates[name], self.units[name] = found.estimate, unit
        self._depths.update(found.depths)
        self.filled |= found.filled

    @contextmanager
    def noting_gaps(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except NotCovered as gap:
            if (reason := f"{prefix}{gap}") not in self.missing:
                self.missing.append(reason)


def interval_table(
    name: str,
    estimates: Sequence[str],
    details: Sequence[TableColumn],
    results_of: Callable[[Profile], Iterable[IntervalResult]],
    measured: Sequence[str] = (),
) -> ResultTable[Profile]:
    """`measured` are the figures that the lab has too, each of which gets a column after all the others."""
    columns = [
        *leading_columns(estimates),
        *texts("flags", "missing"),
        *details,
        *texts("field", "date"),
        *numbers("latitude", "longitude"),
        *texts("units", "model", "emulated", "synthetic_soil"),
        *numbers(*(name + LAB_SUFFIX for name in measured)),
        *texts(LAB_UNITS) * bool(measured),
    ]
    return ResultTable(
        name,
        columns,
        lambda profile: (_row(result, estimates, details, measured) for result in results_of(profile)),
    )


def _row(
    result: IntervalResult, estimates: Sequence[str], details: Sequence[TableColumn], measured: Sequence[str]
) -> PlacedRow:
    profile, place = result.profile, result.profile.position
    cells = [
        profile.core.name,
        *result.interval,
        *estimate_cells(result.estimates, estimates),
        ";".join(result.flags),
        "; ".join(result.missing),
        *(result.details.get(column.name) for column in details),
        profile.core.field,
        day.isoformat() if (day := profile.core.day) else None,
        *((place.latitude, place.longitude) if place else (None, None)),
        units_cell(result.units),
        ";".join(profile.models),
        *origin_cells(profile.core),
        *map(result.lab.get, measured),
        *[units_cell({name: result.units.get(name) for name in result.lab})] * bool(measured),
    ]
    return PlacedRow(cells, place)

"""Values over an interval of depth, and their table. Means and stocks are both of this kind.

Nothing is extrapolated below a core, or interpolated across a gap in it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple, TypeVar

from soilprobe_edge.domain.depth import Depth, parse_horizon, parse_steps, require_downward
from soilprobe_edge.domain.profile import Estimate, Profile
from soilprobe_edge.errors import InputError
from soilprobe_edge.results.table import (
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
    inside.sort(key=lambda layer: layer[1])
    for (upper, above, _), (lower, below, _) in pairwise(inside):
        if above.overlap(below):
            raise NotCovered(f"{what} at {upper} and {lower} overlap")
    edges = [interval.top_cm, *(edge for _, part, _ in inside for edge in part), interval.bottom_cm]
    for top, bottom in zip(edges[::2], edges[1::2], strict=True):
        if top < bottom:
            where = f"below {top:g} cm" if bottom == EVERY_DEPTH.bottom_cm else f"at {Depth(top, bottom)}"
            raise NotCovered(f"no {what} {where}")
    return inside


def weighted_sum(terms: Iterable[tuple[float, Estimate]]) -> Estimate:
    """Lows add to lows, and highs to highs: within one core, a model's errors are taken to move together."""
    scaled = ([weight * number for number in estimate] for weight, estimate in terms)
    return Estimate(*map(sum, zip(*scaled, strict=True)))


@dataclass
class IntervalResult:
    """What is said of one core over one interval: its means, or its stocks."""

    profile: Profile
    interval: Depth
    estimates: dict[str, Estimate] = field(default_factory=dict)
    units: dict[str, str | None] = field(default_factory=dict)
    details: dict[str, Cell] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    """Why an estimate is not there."""
    _depths: set[Depth] = field(default_factory=set)

    @property
    def flags(self) -> list[str]:
        """Those of every depth that went into it."""
        used = (layer for layer in self.profile.layers if layer.depth in self._depths)
        return list(dict.fromkeys(flag for layer in used for flag in layer.flags))

    def add(self, name: str, found: IntervalEstimate, unit: str | None) -> None:
        self.estimates[name], self.units[name] = found.estimate, unit
        self._depths.update(found.depths)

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
) -> ResultTable[Profile]:
    columns = [
        *leading_columns(estimates),
        *texts("flags", "missing"),
        *details,
        *texts("field", "date"),
        *numbers("latitude", "longitude"),
        *texts("units", "model", "emulated", "synthetic_soil"),
    ]
    return ResultTable(
        name, columns, lambda profile: (_row(result, estimates, details) for result in results_of(profile))
    )


def _row(result: IntervalResult, estimates: Sequence[str], details: Sequence[TableColumn]) -> PlacedRow:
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
    ]
    return PlacedRow(cells, place)

"""What is said of a core over an interval of depth, and its table. Means and stocks are both of this kind."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.results.layers import NotCovered, Summary
from soilprobe_edge.results.profiles import Profile
from soilprobe_edge.results.table import (
    Column,
    Row,
    Table,
    estimate_cells,
    leading_columns,
    numbers,
    origin_cells,
    texts,
    units_cell,
)
from soilprobe_edge.tables import Cell


@dataclass
class IntervalResult:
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
        used = (logged.result for logged in self.profile.depths if logged.result.depth in self._depths)
        return list(dict.fromkeys(flag for result in used for flag in result.flags))

    def add(self, name: str, summary: Summary, unit: str | None) -> None:
        self.estimates[name], self.units[name] = summary.estimate, unit
        self._depths.update(summary.depths)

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
    details: Sequence[Column],
    results_of: Callable[[Profile], Iterable[IntervalResult]],
) -> Table:
    columns = [
        *leading_columns(estimates),
        *texts("flags", "missing"),
        *details,
        *texts("field", "date"),
        *numbers("latitude", "longitude"),
        *texts("units", "model", "emulated", "synthetic_soil"),
    ]
    return Table(
        name, columns, lambda profile: (_row(result, estimates, details) for result in results_of(profile))
    )


def _row(result: IntervalResult, estimates: Sequence[str], details: Sequence[Column]) -> Row:
    profile, place = result.profile, result.profile.position
    cells = [
        profile.core.name,
        *result.interval,
        *estimate_cells(result.estimates, estimates),
        ";".join(result.flags),
        "; ".join(result.missing),
        *(result.details.get(column.name) for column in details),
        profile.core.field,
        profile.day.isoformat(),
        *((place.latitude, place.longitude) if place else (None, None)),
        units_cell(result.units),
        ";".join(profile.models),
        *origin_cells(profile.core),
    ]
    return Row(cells, place)

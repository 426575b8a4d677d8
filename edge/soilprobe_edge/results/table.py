"""Tables that any format can write."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log.records import LoggedDepth
from soilprobe_edge.results.profiles import Profile
from soilprobe_edge.tables import Cell, prediction_columns

NO_ESTIMATE = (None, None, None)


class Column(NamedTuple):
    name: str
    numeric: bool = False


class Row(NamedTuple):
    cells: list[Cell]
    position: Position | None


@dataclass(frozen=True)
class Table:
    name: str
    columns: Sequence[Column]
    rows_of: Callable[[Profile], Iterable[Row]]

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def distinct_header(self) -> list[str]:
        """For formats that hold cells by name, since a target may be called `Notes`, or `fid`."""
        taken, names = {"fid", "geom"}, []
        for name in self.header:
            while name.lower() in taken:
                name += "_"
            taken.add(name.lower())
            names.append(name)
        return names

    def rows(self, profiles: Iterable[Profile]) -> Iterator[Row]:
        for profile in profiles:
            yield from self.rows_of(profile)


def texts(*names: str) -> list[Column]:
    return [Column(name) for name in names]


def numbers(*names: str) -> list[Column]:
    return [Column(name, numeric=True) for name in names]


def leading_columns(estimates: Iterable[str]) -> list[Column]:
    return [Column("core"), *numbers("top_cm", "bottom_cm", *prediction_columns(estimates))]


def estimate_cells(estimates: Mapping[str, Estimate], targets: Iterable[str]) -> list[Cell]:
    return [number for target in targets for number in estimates.get(target, NO_ESTIMATE)]


def units_cell(units: Mapping[str, str | None]) -> str:
    return ";".join(f"{target}={unit}" for target, unit in units.items() if unit)


def origin_cells(core: Core | LoggedDepth) -> list[Cell]:
    return ["yes" if core.emulated else "no", "yes" if core.synthetic_soil else "no"]

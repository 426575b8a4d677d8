"""Tables that any format can write, and the table with a row for each logged depth."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import Estimate, Profile
from soilprobe_edge.log.records import DepthResult, LoggedProfile, ModelSummary
from soilprobe_edge.tables import Cell, prediction_columns

NO_ESTIMATE = (None, None, None)
LAB_SUFFIX, LAB_UNITS = "_lab", "lab_units"
LAB_DETAILS = LAB_UNITS, "lab_notes"

P = TypeVar("P", bound=Profile, contravariant=True)


class TableColumn(NamedTuple):
    name: str
    numeric: bool = False


class PlacedRow(NamedTuple):
    cells: list[Cell]
    position: Position | None


@dataclass(frozen=True)
class ResultTable(Generic[P]):
    name: str
    columns: Sequence[TableColumn]
    rows_of: Callable[[P], Iterable[PlacedRow]]

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns]

    def with_columns(
        self, columns: Sequence[TableColumn], cells_of: Callable[[P], list[Cell]]
    ) -> "ResultTable[P]":
        """With more columns at the end, which are the same in all of a core's rows."""

        def rows_of(profile: P) -> Iterator[PlacedRow]:
            more = cells_of(profile)
            return (PlacedRow(row.cells + more, row.position) for row in self.rows_of(profile))

        return ResultTable(self.name, [*self.columns, *columns], rows_of)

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


def texts(*names: str) -> list[TableColumn]:
    return [TableColumn(name) for name in names]


def numbers(*names: str) -> list[TableColumn]:
    return [TableColumn(name, numeric=True) for name in names]


def leading_columns(estimates: Iterable[str]) -> list[TableColumn]:
    return [TableColumn("core"), *numbers("top_cm", "bottom_cm", *prediction_columns(estimates))]


def estimate_cells(estimates: Mapping[str, Estimate], targets: Iterable[str]) -> list[Cell]:
    return [number for target in targets for number in estimates.get(target, NO_ESTIMATE)]


def units_cell(units: Mapping[str, str | None]) -> str:
    return ";".join(f"{target}={unit}" for target, unit in units.items() if unit)


def origin_cells(core: Core) -> list[Cell]:
    return ["yes" if core.emulated else "no", "yes" if core.synthetic_soil else "no"]


def targets_of(models: Iterable[ModelSummary]) -> list[str]:
    return list(dict.fromkeys(target for model in models for target in model.units))


def depth_table(targets: Sequence[str], measured: Sequence[str] | None = None) -> ResultTable[LoggedProfile]:
    """With the properties that the lab has `measured`, even if there are none, it also has the survey.

    Without, it has only what was settled at the hole.
    """
    columns = [
        *leading_columns(targets),
        *texts("flags", "status", "horizon", "field"),
        *numbers("latitude", "longitude", "altitude_m"),
        *texts("notes", "core_notes", "units", "model", "emulated", "synthetic_soil"),
        *texts("probe", "time", "time_source", "scan_id"),
    ]
    if measured is not None:
        columns += [*texts("survey"), *numbers(*(name + LAB_SUFFIX for name in measured))]
        columns += texts(*LAB_DETAILS) if measured else []

    def rows_of(profile: LoggedProfile) -> Iterator[PlacedRow]:
        return (_depth_row(profile, result, targets, measured) for result in profile.layers)

    return ResultTable("depths", columns, rows_of)


def _depth_row(
    profile: LoggedProfile, result: DepthResult, targets: Sequence[str], measured: Sequence[str] | None
) -> PlacedRow:
    core = profile.core
    place = core.position or result.position
    cells = [
        core.name,
        *result.depth,
        *estimate_cells(result.estimates, targets),
        ";".join(result.flags),
        result.status.value,
        result.horizon,
        core.field,
        *((place.latitude, place.longitude, place.altitude_m) if place else (None, None, None)),
        "; ".join(result.notes),
        "; ".join(profile.notes),
        units_cell(result.units),
        result.model,
        *origin_cells(core),
        result.probe,
        result.time,
        result.time_source,
        result.scan_id,
    ]
    if measured is not None:
        cells += [core.survey, *(_lab_cells(profile, result, measured) if measured else ())]
    return PlacedRow(cells, place or profile.position)


def _lab_cells(profile: LoggedProfile, result: DepthResult, measured: Sequence[str]) -> list[Cell]:
    lab = profile.lab_at(result.depth)
    values = (lab[name].estimates.get(name) if name in lab else None for name in measured)
    remarks = [f"{name} {layer.limits[name]}" for name, layer in lab.items() if name in layer.limits]
    remarks += [f"{name} of {layer.depth}" for name, layer in lab.items() if layer.depth != result.depth]
    units = units_cell({name: layer.units[name] for name, layer in lab.items()})
    return [*(value and value.value for value in values), units, "; ".join(remarks)]

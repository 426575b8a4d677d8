"""The results that were asked for, as the log stood at one moment."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, tzinfo
from functools import cached_property
from pathlib import Path

from soilprobe_edge.domain.core import Core, day_of, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.profile import Profile
from soilprobe_edge.domain.units import plain_unit
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.plans import distance_from_point
from soilprobe_edge.log.reader import LogReader, read_log
from soilprobe_edge.log.records import LoggedProfile
from soilprobe_edge.results.intervals import parse_intervals
from soilprobe_edge.results.means import Means
from soilprobe_edge.results.stocks import StockOptions, StockSurvey
from soilprobe_edge.results.table import PlacedRow, ResultTable, depth_table, numbers, targets_of, texts
from soilprobe_edge.tables import Cell

_MOST_LISTED = 8


@dataclass(frozen=True)
class Selection:
    """Which cores to take: by name, field, day begun or survey. A core must meet every condition that is given."""

    cores: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    since: date | None = None
    until: date | None = None
    core_id: str | None = None
    surveys: tuple[str, ...] = ()
    zone: tzinfo | None = None
    """That in which the days are meant, if not this computer's."""

    def choose(self, log: LogReader) -> list[Core]:
        """The scanned cores in the order begun. A name that the log lacks is refused, since it may be mistyped."""
        if self.core_id:
            return self.among(list(map(log.with_survey, filter(None, [log.core(self.core_id)]))))
        named = log.cores(self.cores, excluded=True) if self.cores else []
        if out := {core.name for core in named} - {core.name for core in named if not core.excluded}:
            raise InputError(f"core {min(out)} is excluded: `soilprobe amend` with `restore` brings it back")
        return self.among(log.cores(() if self.fields or self.surveys else self.cores))

    def profiles(self, log: LogReader) -> list[Profile]:
        """Those of the scanned cores, and then those of the cores that only the lab knows."""
        scanned = log.cores()
        unscanned = log.lab.unscanned(scanned)
        chosen = self.among([*scanned, *(profile.core for profile in unscanned)])
        return [
            *(log.profile(core) for core in chosen if core.id),
            *(profile for profile in unscanned if self.admits(profile.core)),
        ]

    def among(self, cores: Sequence[Core], source: str = "the log") -> list[Core]:
        """Those that it admits. Refuses a name that none of them has, and conditions that none meets."""
        for kind, wanted, key in (
            ("name", self.cores, str),
            ("field", self.fields, field_key),
            ("survey", self.surveys, field_key),
        ):
            known = {key(name): name for core in cores if wanted and (name := getattr(core, kind))}
            if unknown := [name for name in wanted if key(name) not in known]:
                few = kind == "survey" and 0 < len(known) <= _MOST_LISTED
                remedy = f"use {' or '.join(known.values())}" if few else "check the spelling"
                raise InputError(f"{source} has no core with {kind} {' or '.join(unknown)}: {remedy}")
        chosen = list(filter(self.admits, cores))
        if str(self) and not chosen:
            raise InputError(f"{source} has no core with {self}: check the names and the dates")
        return chosen

    def admits(self, core: Core) -> bool:
        named = (self.fields, core.field), (self.surveys, core.survey)
        day = day_of(core.time, self.zone) if core.time else date.min
        return (
            (not self.cores or core.name in self.cores)
            and self.core_id in (None, core.id)
            and all(not names or field_key(own) in map(field_key, names) for names, own in named)
            and (self.since or date.min) <= day <= (self.until or date.max)
        )

    def __str__(self) -> str:
        """Empty if it admits every core."""
        conditions = {
            "name": " or ".join(self.cores),
            "field": " or ".join(self.fields),
            "survey": " or ".join(self.surveys),
            "date from": self.since,
            "date up to": self.until,
            "core id": self.core_id,
        }
        return ", ".join(f"{name} {value}" for name, value in conditions.items() if value)


class Export:
    """The chosen cores and their tables. It reads the log, so use it inside `open_export`."""

    def __init__(
        self, log: LogReader, selection: Selection, means: Sequence[Depth], stocks: StockOptions | None
    ) -> None:
        self.selection = selection
        self._log = log
        admitted = selection.choose(log)
        real = [core for core in admitted if not core.emulated]
        # Practice must not be mapped or averaged with measurements, unless it is asked for by name.
        self._chosen = real if real and not (selection.cores or selection.core_id) else admitted
        self.practice_left_out = len(admitted) - len(self._chosen)
        self._targets, self._measured = targets_of(log.models.values()), list(log.lab.units)
        # This is rare, and only then are the cores read for it.
        if _in_two_units([*(model.units for model in log.models.values()), log.lab.units]):
            self._require_one_unit_each()
        self.means = Means(means) if means else None
        self.stocks = (
            StockSurvey(
                stocks,
                list(dict.fromkeys([*self._targets, *self._measured])),
                self.profiles(),
                self._peers(stocks),
            )
            if stocks
            else None
        )

    def profiles(self) -> Iterator[LoggedProfile]:
        """They are read one at a time, so a long log takes little memory."""
        return map(self._log.profile, self._chosen)

    def rows(self, table: ResultTable[LoggedProfile]) -> Iterator[PlacedRow]:
        """The rows of one of `tables`. Their `cells` are in the order of its `header`, with None where empty."""
        for profile in self.profiles():
            yield from table.rows_of(profile)

    @property
    def tables(self) -> list[ResultTable[LoggedProfile]]:
        """The depths, then the means and the stocks if they were asked for."""
        tables = [depth_table(self._targets, self._measured)]
        if self.means:
            tables.append(self.means.table(self._targets, self._measured))
        if self.stocks:
            tables.append(self.stocks.table())
        if any(core.point for core in self._chosen):
            columns = [*texts("point"), *numbers("point_distance_m")]
            tables = [table.with_columns(columns, self._point_cells) for table in tables]
        if self._twins:
            tables = [table.with_columns(texts("twin"), self._twin_cells) for table in tables]
        return tables

    @property
    def only_table(self) -> ResultTable[LoggedProfile]:
        """For formats that hold one: the means or the stocks if asked for, or else the depths."""
        if self.means and self.stocks:
            raise InputError(
                "this format holds one table: ask for means or stocks, or use xlsx, gpkg or html"
            )
        return self.tables[-1]

    @cached_property
    def _twins(self) -> set[str]:
        """The ids of the cores that their name, field and survey do not tell apart."""
        alike = defaultdict(list)
        for core in self._chosen:
            alike[core.name, field_key(core.field), field_key(core.survey), core.emulated].append(core.id)
        return {core for cores in alike.values() if cores[1:] for core in cores}

    def label(self, core: Core) -> str:
        """Its name, or for a twin its handle."""
        return core.handle if core.id in self._twins else core.name

    def _twin_cells(self, profile: LoggedProfile) -> list[Cell]:
        return [profile.core.handle if profile.core.id in self._twins else None]

    def _point_cells(self, profile: LoggedProfile) -> list[Cell]:
        distance, point = distance_from_point(self._log, profile), profile.core.point
        return [point[1] if point else None, None if distance is None else round(distance, 1)]

    def _peers(self, stocks: StockOptions) -> Iterator[LoggedProfile]:
        """Other cores that may set the mass. They are of any date, so that two surveys of a field share it."""
        if isinstance(stocks.reference, str):
            cores = self._log.cores([stocks.reference])
        else:
            fields = {field_key(core.field) for core in self._chosen}
            cores = [core for core in self._log.cores() if field_key(core.field) in fields]
        chosen = {core.id for core in self._chosen}
        yield from (self._log.profile(core) for core in cores if core.id not in chosen)

    def _require_one_unit_each(self) -> None:
        shown = (layer.units for profile in self.profiles() for layer in (*profile.layers, *profile.lab))
        if clash := _in_two_units(shown):
            raise InputError(
                f"{clash}, which cannot share a column: run `soilprobe rescore`, or choose the cores of one model"
            )


def _in_two_units(declared: Iterable[Mapping[str, str | None]]) -> str | None:
    """Describes the first such target."""
    first: dict[str, str] = {}
    for units in declared:
        for target, unit in units.items():
            if unit and plain_unit(first.setdefault(target, unit)) != plain_unit(unit):
                return f"{target} is in both {first[target]} and {unit}"
    return None


@contextmanager
def open_export(
    data: Path,
    selection: Selection | None = None,
    *,
    means: str | None = None,
    stocks: StockOptions | None = None,
) -> Iterator[Export]:
    """The results in a data folder, of every core or of a selection.

    `means` are intervals in cm, as `0-30,30-60` or `standard`. `stocks` comes from `stock_options`. For example:

        with open_export(data, Selection(fields=("north",)), means="0-30") as export:
            table = export.only_table
            print(table.header, [row.cells for row in export.rows(table)])
    """
    intervals = () if means is None else parse_intervals(means)
    with read_log(data) as log:
        yield Export(log, selection or Selection(), intervals, stocks)

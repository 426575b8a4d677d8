"""Cores from a table with a row a layer, as a lab sends it or as `results`, `predict` and `calibrate` write it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np

from soilprobe_edge.arrays import Floats, Mask
from soilprobe_edge.domain.bag import AUDIT, Bag
from soilprobe_edge.domain.core import Core, day_of, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position, median_position
from soilprobe_edge.domain.profile import Estimate, LabLayer, Layer
from soilprobe_edge.domain.survey import SurveyCalendar
from soilprobe_edge.domain.targets import unit_in_name
from soilprobe_edge.domain.units import bounds_of, plain_unit
from soilprobe_edge.errors import InputError
from soilprobe_edge.results.intervals import EVERY_DEPTH
from soilprobe_export.geography.projection import require_on_farmland, to_degrees
from soilprobe_export.library.cells import fold, has_column, plain_name
from soilprobe_export.library.lab_sheet import read_rows
from soilprobe_export.library.options import ROLES
from soilprobe_export.library.samples import Samples
from soilprobe_export.library.source import Source, UnrecognisedError
from soilprobe_export.library.tables.opening import find_table
from soilprobe_export.library.tables.sheet import Row, Sheet
from soilprobe_export.library.wording import count, some
from soilprobe_export.surveys.cores import Cores, SurveyedProfile

T = TypeVar("T")

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_GUARDED = re.compile(r"^'(?=[=+@-])")
"""Our own CSV puts a quote before text that a spreadsheet would run."""


class _Target(NamedTuple):
    name: str
    units: list[str | None]
    scans: list[list[float]]
    """[rows, (value, low, high)], with NaN where the probe has none."""
    lab: list[float]


def read_core_table(
    source: Source, targets: Sequence[str], units: Mapping[str, str], crs: str | None
) -> Cores:
    """The table's cores, with those of the `targets` that it has. `crs` is that of its columns x and y."""
    samples, notes = read_rows(*find_table(source, lambda sheet: _header(sheet, targets)))
    table = _CoreTable(samples.with_roles(source.options.declared_roles), source, targets, units, crs)
    profiles = list(table.profiles())
    if table.repeated:
        notes.append(
            f"{source}: {count(len(table.repeated), 'repeated depth')} averaged: {some(table.repeated)}"
        )
    return Cores(profiles, notes, columns=list(samples.columns))


def _header(sheet: Sheet, targets: Sequence[str]) -> tuple[Sheet, Row, list[str]]:
    """With the columns that name a sample, or if none does, those that place it or hold its values."""
    options = sheet.source.options
    declared = filter(None, (options.id_column, options.declared_roles.get("core")))
    naming, others = (
        {*map(plain_name, declared), "id", *ROLES["core"]},
        {*ROLES["longitude"], "x", *map(fold, targets)},
    )
    for row in sheet.preview:
        found = [cell for cell in row.cells if plain_name(cell) in naming]
        if row.width > 1 and (found := found or [cell for cell in row.cells if fold(cell) in others]):
            return sheet, row, found
    raise UnrecognisedError(f"{sheet} has no column core: add one, or name it with `roles={{'core': COL}}`")


class _CoreTable:
    def __init__(
        self,
        samples: Samples,
        source: Source,
        targets: Sequence[str],
        units: Mapping[str, str],
        crs: str | None,
    ) -> None:
        self._samples, self._source, self._crs = samples, source, crs
        self._declared = {fold(name): unit for name, unit in units.items()}
        self._places = next(iter(samples.columns.values())).places
        self._unit_cells = list(
            map(";".join, zip(self._texts("units"), self._texts("lab_units"), strict=True))
        )
        present = [name for name in targets if self._has(name) or self._has(f"{name}_lab")]
        self._targets = list(map(self._target, present))
        self._flags = [tuple(filter(None, cell.split(";"))) for cell in self._texts("flags", "cautions")]
        self._models, self._instruments = self._texts("model"), samples.instruments
        self._scan_ids = self._texts("scan_id")
        self._dates = samples.roles["date"].labels if "date" in samples.roles else self._texts("time")
        self._chances = self._amounts("inclusion_probability")
        self.repeated: list[str] = []

    def profiles(self) -> Iterator[SurveyedProfile]:
        samples = self._samples
        named = zip(
            samples.cores, self._texts(self._source.options.id_column or "id"), samples.ids, strict=True
        )
        names = [_GUARDED.sub("", core or sample or row) for core, sample, row in named]
        fields = [_GUARDED.sub("", name) for name in samples.fields]
        read = {text: _time(text) for text in set(self._dates)}
        times = [read[text] for text in self._dates]
        surveys = _surveys(self._survey_names(times), fields, times)
        rows_of = defaultdict(list)
        keys = {name: field_key(name) for name in {*fields, *surveys, *names}}
        for row, key in enumerate(zip(fields, surveys, names, strict=True)):
            rows_of[tuple(map(keys.get, key))].append(row)

        strata, weights, areas = self._texts("stratum"), self._amounts("weight"), self._amounts("area_ha")
        emulated, synthetic = self._texts("emulated"), self._texts("synthetic_soil")
        positions, xy = self._positions(), samples.xy.tolist()
        for rows in rows_of.values():
            first = rows[0]
            core = Core(
                names[first],
                field=fields[first] or None,
                emulated=emulated[first] == "yes",
                synthetic_soil=synthetic[first] == "yes",
                position=median_position(positions[row] for row in rows),
                time=times[first],
                survey=surveys[first] or None,
            )
            scans, lab = self._layers(core, rows)
            yield SurveyedProfile(
                core,
                scans,
                lab=lab,
                stratum=self._of_core(core, "stratum", strata, rows) or "",
                weight=self._of_core(core, "weight", weights, rows),
                area_ha=self._of_core(core, "area_ha", areas, rows),
                xy=next((tuple(xy[row]) for row in rows if not math.isnan(sum(xy[row]))), None),
            )

    def _layers(self, core: Core, rows: Sequence[int]) -> tuple[list[Layer], list[LabLayer]]:
        """Replicates are averaged. Rows of two logged scans, or of two days, are of two cores, and overlap."""
        rows_at = defaultdict(list)
        for row in rows:
            rows_at[self._depths[row], self._scan_ids[row] or self._dates[row][:10]].append(row)
        scans, lab = [], []
        for (depth, _), same in sorted(rows_at.items()):
            if same[1:]:
                self.repeated.append(core.name if depth == EVERY_DEPTH else f"{core.name} {depth}")
            first, scanned, measured = same[0], {}, {}
            for name, _, numbers, values in self._targets:
                if known := [numbers[row] for row in same if not math.isnan(numbers[row][0])]:
                    scanned[name] = Estimate(*map(fmean, zip(*known, strict=True)) if known[1:] else known[0])
                if found := [values[row] for row in same if not math.isnan(values[row])]:
                    measured[name] = Estimate(*[fmean(found)] * 3)
            units = {target.name: target.units[first] for target in self._targets}
            if scanned:
                flags = tuple(dict.fromkeys(flag for row in same for flag in self._flags[row]))
                model, instrument = self._models[first] or None, self._instruments[first]
                bag = Bag("", AUDIT, self._chances[first]) if self._chances[first] else None
                scans.append(Layer(depth, scanned, units, flags, model, instrument=instrument, bag=bag))
            if measured:
                lab.append(LabLayer(depth, measured, units))
        return scans, lab

    @cached_property
    def _depths(self) -> list[Depth]:
        """In a table with no depths, each row stands for whatever depth is asked for."""
        ends = self._samples.depths
        columns = [self._samples.roles.get(role) for role in ("top_cm", "bottom_cm", "depth")]
        if not any(any(column.labels) for column in columns if column):
            likely = (name for name in self._samples.columns if re.search("depth|^top|^upper", fold(name)))
            if unread := [name for name in likely if any(self._texts(name))]:
                raise InputError(
                    f"{self._source} has no columns top_cm and bottom_cm, but has {some(unread)}: "
                    "rename them, or say which is which, as with `roles={'top_cm': COL}`"
                )
            return [EVERY_DEPTH] * len(ends)
        self._refuse(~(ends[:, 0] < ends[:, 1]), "needs a top in cm and a deeper bottom")
        return [Depth(*pair) for pair in ends.tolist()]

    def _survey_names(self, times: Sequence[str | None]) -> list[str]:
        """Of a date such as 03/04/2026 only the year is beyond doubt, and that names its survey."""
        years = (None if time else _YEAR.search(text) for text, time in zip(self._dates, times, strict=True))
        named = zip(self._samples.surveys, years, strict=True)
        names = [_GUARDED.sub("", survey) or (year[0] if year else "") for survey, year in named]
        unread = {
            text for text, time, name in zip(self._dates, times, names, strict=True) if not (time or name)
        }
        if len(unread - {""}) > 1 and "date" in self._samples.roles:
            raise InputError(
                f"{self._source} has dates such as {max(unread)!r}, which may be of several surveys: "
                "write them as 2026-05-31, or add a column survey"
            )
        return names

    def _positions(self) -> list[Position | None]:
        degrees = self._samples.positions
        if self._crs:
            degrees = np.where(np.isnan(degrees), to_degrees(self._samples.xy, self._crs)[:, ::-1], degrees)
        require_on_farmland(degrees[:, ::-1], self._source)
        return [None if math.isnan(sum(pair)) else Position(*pair) for pair in degrees.tolist()]

    def _target(self, name: str) -> _Target:
        value, low, high, lab = (self._numbers(name + end) for end in ("", "_low", "_high", "_lab"))
        measured = np.isnan(low) & np.isnan(high)
        self._refuse(
            ~measured & ~((low <= value) & (value <= high)), f"has {name} outside {name}_low to {name}_high"
        )
        lab = np.where(np.isnan(lab) & measured, value, lab)
        units = self._units(name)
        for unit in set(units):
            lowest, highest = bounds_of(unit)
            beyond = ((lab < lowest) | (lab > highest)) & (np.array(units) == unit)
            self._refuse(
                beyond, f"has a value of {name} that cannot be in {unit}: correct the value or the unit"
            )
        scans = np.where(measured[:, None], np.nan, np.column_stack([value, low, high]))
        return _Target(name, units, scans.tolist(), lab.tolist())

    def _units(self, name: str) -> list[str | None]:
        """As the table's own column `units` has it, else as declared, else as the name ends."""
        declared, cells = self._declared.get(fold(name)), self._unit_cells
        by_cell = {}
        for cell in set(cells):
            pairs = (pair.rpartition("=") for pair in cell.split(";"))
            own = next((unit for target, _, unit in pairs if fold(target) == fold(name)), None)
            if own and declared and plain_unit(own) != plain_unit(declared):
                raise InputError(
                    f"{self._source} says that {name} is in {own}, not {declared}: leave out `units`"
                )
            by_cell[cell] = own or declared or unit_in_name(name)
        return [by_cell[cell] for cell in cells]

    def _amounts(self, name: str) -> list[float | None]:
        """A plan's spare points have a weight of 0, which says as little as none."""
        numbers = self._numbers(name)
        self._refuse(numbers < 0, f"has a negative {name}")
        return [number if number > 0 else None for number in numbers.tolist()]

    def _of_core(self, core: Core, name: str, cells: Sequence[T], rows: Sequence[int]) -> T | None:
        found = {cells[row] for row in rows if cells[row]}
        if len(found) > 1:
            raise InputError(
                f"{self._source}: core {core.name} has more than one {name}, which says how cores were drawn: "
                "correct it, or rename the column if it means something else"
            )
        return found.pop() if found else None

    def _has(self, name: str) -> bool:
        return has_column(name, self._samples.columns)

    def _numbers(self, name: str) -> Floats:
        return self._samples.values(name) if self._has(name) else np.full(len(self._samples), np.nan)

    def _texts(self, *names: str) -> list[str]:
        """Of the first of these columns that the table has."""
        name = next(filter(self._has, names), None)
        return self._samples.column(name).labels if name else [""] * len(self._samples)

    def _refuse(self, rows: Mask, problem: str) -> None:
        if rows.any():
            raise InputError(f"{self._places[rows.argmax()]} {problem}")


def _surveys(named: Sequence[str], fields: Sequence[str], times: Sequence[str | None]) -> list[str]:
    """A row that names none is in that of its date, as in a log."""
    days = [day_of(time) if time and not name else None for name, time in zip(named, times, strict=True)]
    visits = {(field, day) for field, day in zip(fields, days, strict=True) if day}
    calendar = SurveyCalendar([], visits)
    by_date: dict[object, str] = {visit: calendar.survey_on(*visit) for visit in visits}
    return [
        name or by_date.get((field, day), "") for name, field, day in zip(named, fields, days, strict=True)
    ]


def _time(text: str) -> str | None:
    """Only ISO 8601 is read, since 03/04/2026 is two different days."""
    try:
        return datetime.fromisoformat(text).isoformat() if text else None
    except ValueError:
        return None

"""Reading the log, as it stood at one moment, while scanning may go on."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from soilprobe_edge.database import snapshot
from soilprobe_edge.domain.bag import Bag
from soilprobe_edge.domain.core import Core, day_of, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.flags import WHITE_DRIFTED
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.probe import probe_id
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.domain.survey import Survey, SurveyCalendar
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.entries import ENTRY, every_row, latest, rows_where, withdrawn
from soilprobe_edge.log.lab import LabBook
from soilprobe_edge.log.records import (
    DepthResult,
    LoggedDepth,
    LoggedProfile,
    ModelSummary,
    Placement,
    References,
    StandardCheck,
    Status,
    unpack_plan,
)
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME
from soilprobe_edge.log.stamps import UNTRUSTED, Stamp, in_order

if TYPE_CHECKING:  # numpy is loaded only for counts, so that `results` starts quickly.
    from soilprobe_bridge.spectrometer import Calibration

POSITION_COLUMNS = ("latitude", "longitude", "altitude_m", "fix_quality", "hdop")

# The first check of the white after a scan is the one that speaks for it. A white and its scans come from one
# sitting of one probe, so their counters are in the same order in every log.
_SCANS_OF_A_CORE = f"""
    SELECT scans.*, probe, {ENTRY}, (
        SELECT NOT passed FROM white_checks CROSS JOIN entries AS checked USING (id)
        WHERE reference_set = scans.reference_set AND checked.counter > entries.counter
        ORDER BY checked.counter LIMIT 1
    ) AS drifted
    FROM scans CROSS JOIN entries USING (id) WHERE core = ? ORDER BY counter
"""
_PREDICTIONS_OF_A_CORE = f"""
    SELECT predictions.*, {ENTRY} FROM scans CROSS JOIN predictions ON predictions.scan = scans.id
    CROSS JOIN entries ON entries.id = predictions.id WHERE core = ? ORDER BY counter
"""
_EVERY_CORE = (
    f"SELECT cores.*, {ENTRY} FROM entries CROSS JOIN cores USING (id) WHERE kind = 'cores' ORDER BY counter"
)


class LogReader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._probes: dict[str | None, str] = {}

    @cached_property
    def models(self) -> dict[str, ModelSummary]:
        """Every model that the log mentions, by hash."""
        return {
            sha256: ModelSummary(
                sha256, {target["name"]: target["unit"] for target in json.loads(targets)}, bool(synthetic)
            )
            for sha256, targets, synthetic in self.connection.execute(
                "SELECT sha256, targets, synthetic FROM models ORDER BY sha256"
            )
        }

    @cached_property
    def lab(self) -> LabBook:
        return LabBook(self.connection, self.survey_on)

    def cores(self, names: Sequence[str] = ()) -> list[Core]:
        """Every core, or those with these names, in the order in which they were begun. Each has its survey."""
        return list(map(self.with_survey, self._cores(names)))

    def with_survey(self, core: Core) -> Core:
        """This reads the date of every core, so what a scan needs of the log does without it."""
        return (
            core
            if core.survey or not core.day
            else replace(core, survey=self.survey_on(core.field, core.day))
        )

    def survey_on(self, field: str | None, day: date) -> str:
        return self._calendar.survey_on(field, day)

    def survey_names(self) -> list[str]:
        """One spelling of each survey that has a core, from the earliest."""
        names = sorted((day, survey or self.survey_on(field, day)) for field, day, survey in self._cored)
        return list({field_key(name): name for _, name in names}.values())

    def surveys(self) -> list[Survey]:
        """Those that were named and not withdrawn, from the earliest to the latest."""
        standing: dict[str, Survey] = {}
        for row in every_row(self.connection, "surveys"):
            days = (date.fromisoformat(row[end]) if row[end] else None for end in ("first_day", "last_day"))
            standing.pop(key := field_key(row["name"]), None)
            standing[key] = Survey(row["name"], tuple(json.loads(row["fields"] or "[]")), *days)
        gone = withdrawn(self.connection) if standing else ()
        return [survey for key, survey in standing.items() if key not in gone]

    def core(self, core_id: str) -> Core | None:
        return next(map(self._core, self._rows("cores", "id", core_id)), None)

    def recent_cores(self) -> Iterator[Core]:
        """From the one that came into this file last, reading no more of a long log than is asked for."""
        return map(self._core, self.connection.execute(f"{_EVERY_CORE} DESC"))

    def last_core(self, name: str, *, emulated: bool, synthetic_soil: bool) -> Core | None:
        """The latest core of this name and kind."""
        named = reversed(self._cores([name]))
        return next(
            (core for core in named if (core.emulated, core.synthetic_soil) == (emulated, synthetic_soil)),
            None,
        )

    def fields(self) -> list[str]:
        """One spelling of each field, in alphabetical order."""
        rows = self.connection.execute(
            "SELECT DISTINCT field FROM cores WHERE field NOT NULL ORDER BY field DESC"
        )
        return [field for _, field in sorted({field_key(field): field for (field,) in rows}.items())]

    def depths(self) -> Iterator[LoggedDepth]:
        """The result that stands at every depth: cores in the order begun, and each from the top down."""
        for core in self.cores():
            for result in self.profile(core).layers:
                position, origin = core.position or result.position, (core.emulated, core.synthetic_soil)
                yield LoggedDepth(core.name, core.id, core.field, position, *origin, result.probe, result)

    def profile(self, core: Core) -> LoggedProfile:
        """The latest scan of each of the core's depths, the newest estimate of each target, and the lab's values."""
        notes, bags = self.notes(core.id), self.lab.bags(core)
        scans = latest(self.connection.execute(_SCANS_OF_A_CORE, (core.id,)), "top_cm", "bottom_cm")
        predictions = defaultdict(list)
        for row in self.connection.execute(_PREDICTIONS_OF_A_CORE, (core.id,)):
            predictions[row["scan"]].append((row, row))
        results = [
            self._result(scan, in_order(predictions[scan["id"]]), notes[depth], bags.get(depth))
            for depth, scan in sorted(scans.items())
        ]
        return LoggedProfile(core, results, notes[None], lab=self.lab.layers(core))

    def notes(self, core_id: str) -> defaultdict[Depth | None, tuple[str, ...]]:
        """By depth. Those on the core as a whole are under None."""
        notes: defaultdict[Depth | None, tuple[str, ...]] = defaultdict(tuple)
        for note in in_order((row, row) for row in self._rows("notes", "core", core_id)):
            notes[None if note["top_cm"] is None else Depth(note["top_cm"], note["bottom_cm"])] += (
                note["text"],
            )
        return notes

    def last_standard_check(
        self, calibrations: Sequence["Calibration"], *, emulated: bool
    ) -> tuple[StandardCheck, Stamp] | None:
        """None unless the latest was made with these very units."""
        row = self.connection.execute(
            "SELECT reference_set, rmse, passed, time, time_source, boot, monotonic_s FROM standard_checks "
            "CROSS JOIN entries USING (id) CROSS JOIN reference_sets ON reference_sets.id = reference_set "
            "WHERE emulated = ? ORDER BY counter DESC",
            (emulated,),
        ).fetchone()
        if row is None or self._calibrations(row[0]) != list(calibrations):
            return None
        return StandardCheck(row["rmse"], bool(row["passed"])), Stamp(*row[3:])

    def raw_scan(self, scan_id: str) -> tuple[References, list[Placement]]:
        """All that is needed to make a scan's spectrum again: its references and its replicates."""
        from soilprobe_edge.log.counts import read_scan

        return read_scan(self.connection, scan_id)

    def soil_of(self, scan_id: str) -> tuple[str, Depth]:
        """The id of a scan's core, and its depth."""
        scan = self._rows("scans", "id", scan_id).fetchone()
        return scan["core"], Depth(scan["top_cm"], scan["bottom_cm"])

    def _probe_with(self, reference_set: str | None) -> str:
        """The `probe_id` of the spectrometers that took a white. Empty for a skipped depth, which has none."""
        if reference_set not in self._probes:
            serials = self.connection.execute(
                "SELECT json_extract(calibration, '$.serial') FROM readings JOIN spectrometers ON spectrometer = id "
                "WHERE entry = ? AND role = 'white' ORDER BY channel",
                (reference_set,),
            ).fetchall()
            self._probes[reference_set] = probe_id(serial for (serial,) in serials) if serials else ""
        return self._probes[reference_set]

    def last_real_spectrometers(self) -> list["Calibration"]:
        """Empty if no hardware has written to this log."""
        row = self.connection.execute(
            "SELECT id FROM reference_sets CROSS JOIN entries USING (id) WHERE NOT emulated ORDER BY counter DESC"
        ).fetchone()
        return self._calibrations(row[0]) if row else []

    def _calibrations(self, reference_set: str) -> list["Calibration"]:
        from soilprobe_edge.log.counts import read_calibrations

        return read_calibrations(self.connection, reference_set)

    def _rows(self, kind: str, column: str, *values: str) -> sqlite3.Cursor:
        return rows_where(self.connection, kind, column, *values)

    def _cores(self, names: Sequence[str]) -> list[Core]:
        rows = self._rows("cores", "name", *names) if names else self.connection.execute(_EVERY_CORE)
        return in_order((row, self._core(row)) for row in rows)

    @cached_property
    def _calendar(self) -> SurveyCalendar:
        return SurveyCalendar(
            self.surveys(), ((field, day) for field, day, survey in self._cored if not survey)
        )

    @cached_property
    def _cored(self) -> set[tuple[str | None, date, str | None]]:
        """The fields and days of all the cores, with the survey that any was begun in."""
        cores = self.connection.execute(
            "SELECT id, field, survey, time, time_source FROM cores CROSS JOIN entries USING (id)"
        )
        return {(row["field"], day_of(self._dated(row)["time"]), row["survey"]) for row in cores}

    def _core(self, row: sqlite3.Row) -> Core:
        holes = in_order(
            (hole, Position(hole["latitude"], hole["longitude"], hole["altitude_m"]))
            for hole in self._rows("core_positions", "core", row["id"])
        )
        dated = self._dated(row)
        return Core(
            row["name"],
            unpack_plan(row["plan"]),
            row["field"],
            row["model"],
            emulated=bool(row["emulated"]),
            synthetic_soil=bool(row["synthetic_soil"]),
            position=holes[0] if holes else None,
            id=row["id"],
            time=dated["time"],
            time_source=dated["time_source"],
            survey=row["survey"],
        )

    def _dated(self, core: sqlite3.Row) -> sqlite3.Row:
        """The entry whose time is the core's. A GPS may first be heard after the core is begun."""
        if core["time_source"] != UNTRUSTED:
            return core
        scans = self.connection.execute(
            "SELECT time, time_source FROM scans CROSS JOIN entries USING (id) "
            "WHERE core = ? AND time_source != ? ORDER BY time, id LIMIT 1",
            (core["id"], UNTRUSTED),
        )
        return next(scans, core)

    def _result(
        self, scan: sqlite3.Row, predictions: list[sqlite3.Row], notes: tuple[str, ...], bag: Bag | None
    ) -> DepthResult:
        """`predictions` run from the earliest. Each target is taken from the latest that has it."""
        status = Status(scan["status"])
        flags = _flags(scan["flags"]) + (WHITE_DRIFTED,) * bool(scan["drifted"] and status is Status.ACCEPTED)
        estimates: dict[str, Estimate] = {}
        units: dict[str, str | None] = {}
        earlier_models: dict[str, str] = {}
        for prediction in reversed(predictions):
            made = json.loads(prediction["estimates"])
            raised, model = _flags(prediction["flags"]), self.models.get(prediction["model"])
            if estimates:
                made = {target: numbers for target, numbers in made.items() if target not in estimates}
                raised = tuple(flag for flag in raised if flag not in flags and _concerns(flag, made))
                earlier_models |= dict.fromkeys(made, prediction["model"])
            estimates |= {target: Estimate(**numbers) for target, numbers in made.items()}
            units |= {target: model.units.get(target) if model else None for target in made}
            flags += raised
        return DepthResult(
            Depth(scan["top_cm"], scan["bottom_cm"]),
            estimates,
            units,
            flags,
            predictions[-1]["model"] if predictions else None,
            earlier_models,
            self._probe_with(scan["reference_set"]),
            bag,
            scan_id=scan["id"],
            status=status,
            horizon=scan["horizon"],
            position=None
            if scan["latitude"] is None
            else Position(*(scan[name] for name in POSITION_COLUMNS)),
            notes=notes,
            probe=scan["probe"],
            time=scan["time"],
            time_source=scan["time_source"],
        )


def _concerns(flag: str, targets: Collection[str]) -> bool:
    """A flag such as `weak_model:clay` is about one target, and any other is about all of its model's."""
    target = flag.partition(":")[2]
    return target in targets if target else bool(targets)


@lru_cache  # Most scans have the same few.
def _flags(stored: str) -> tuple[str, ...]:
    return tuple(json.loads(stored))


def has_log(data: Path) -> bool:
    return (data / LOG_NAME).exists()


def require_log(data: Path) -> Path:
    if not has_log(data):
        raise InputError(
            f"nothing has been scanned into {data}: run `soilprobe scan`, or choose another data folder"
        )
    return data / LOG_NAME


@contextmanager
def read_log(data: Path) -> Iterator[LogReader]:
    """Open a data folder's log as it stands now. Scanning may go on meanwhile, and the log is not changed."""
    with read_log_file(require_log(data)) as log:
        yield log


@contextmanager
def read_log_file(path: Path) -> Iterator[LogReader]:
    with snapshot(path, LOG_FORMAT) as connection:
        yield LogReader(connection)

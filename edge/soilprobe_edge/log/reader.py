"""Reading the log, as it stood at one moment, while scanning may go on."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from soilprobe_edge.database import snapshot
from soilprobe_edge.domain.bag import Bag
from soilprobe_edge.domain.core import Core, day_of, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.flags import RIVAL_SCAN, WHITE_DRIFTED, WHITE_UNCHECKED
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.probe import probe_id
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.domain.survey import Survey, SurveyCalendar
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.amendments import (
    Amendments,
    Property,
    amended,
    amendments_of,
    depth_of,
    value_of,
    values_by_subject,
)
from soilprobe_edge.log.entries import ENTRY, every_row, rows_where, withdrawn
from soilprobe_edge.log.lab import LabBook
from soilprobe_edge.log.records import (
    DepthResult,
    LoggedDepth,
    LoggedProfile,
    ModelSummary,
    Note,
    Placement,
    References,
    StandardCheck,
    Status,
    pending_depths,
    unpack_plan,
)
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME
from soilprobe_edge.log.stamps import UNTRUSTED, Stamp, in_order
from soilprobe_edge.log.standing import standing_scan

if TYPE_CHECKING:  # numpy is loaded only for counts, so that `results` starts quickly.
    from soilprobe_bridge.spectrometer import Calibration

POSITION_COLUMNS = ("latitude", "longitude", "altitude_m", "fix_quality", "hdop")

# The first check of the white after a scan is the one that speaks for it. A white and its scans come from one
# sitting of one probe, so their counters are in the same order in every log.
_SCANS_OF_A_CORE = f"""
    SELECT scans.*, probe, details, {ENTRY}, (
        SELECT NOT passed FROM white_checks CROSS JOIN entries AS checked USING (id)
        WHERE reference_set = scans.reference_set AND checked.counter > entries.counter
        ORDER BY checked.counter LIMIT 1
    ) AS drifted, (
        SELECT json_extract(details, '$.closing_white') FROM entries WHERE id = scans.reference_set
    ) AS check_was_due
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
        return LabBook(self.connection, self.survey_on, self._excluded_cores)

    def cores(self, names: Sequence[str] = (), *, excluded: bool = False) -> list[Core]:
        """Every core, or those with these names, in the order in which they were begun. Each has its survey.

        Those that were excluded come only with `excluded`.
        """
        return [self.with_survey(core) for core in self._cores(names) if excluded or not core.excluded]

    def with_survey(self, core: Core) -> Core:
        """Also with its field's one spelling. This reads every core, so what a scan needs of the log does without."""
        survey = core.survey or (self.survey_on(core.field, core.day) if core.day else None)
        return replace(core, field=self.spelling(core.field), survey=survey)

    def spelling(self, field: str | None) -> str | None:
        """That under which a field is shown, however each of its cores has it."""
        return self._spellings.get(field_key(field), field)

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

    def search(
        self,
        text: str = "",
        field: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> list[str]:
        """The ids of the cores with all these words in their name, field or notes, as in `recent_cores`.

        They are of this `field`, and were begun from `since` and before `until`.
        """
        words, notes = field_key(text).split(), defaultdict[str, str](str)
        if words:
            texts, gone = values_by_subject(self.connection, Property.TEXT), withdrawn(self.connection)
            for note, core, written in self.connection.execute("SELECT id, core, text FROM notes"):
                notes[core] += "" if note in gone else f" {texts.get(note, written)}"
        # Times in UTC sort as text.
        first, last = (end and end.astimezone(UTC).isoformat(timespec="seconds") for end in (since, until))
        return [
            core
            for core, name, own_field, _, time in reversed(self._headings)
            if (field is None or field_key(own_field) == field_key(field))
            and (not first or first <= self._later_times.get(core, time))
            and (not last or self._later_times.get(core, time) < last)
            and (
                not words or all(map(field_key(f"{name} {own_field or ''}{notes[core]}").__contains__, words))
            )
        ]

    def named(self, name: str, *, emulated: bool, synthetic_soil: bool) -> list[Core]:
        """The cores of this name and kind that are not excluded, from the earliest."""
        kind = emulated, synthetic_soil, False
        return [
            one for one in self._cores([name]) if (one.emulated, one.synthetic_soil, one.excluded) == kind
        ]

    def last_core(self, name: str, *, emulated: bool, synthetic_soil: bool) -> Core | None:
        """The latest core of this name and kind."""
        return next(reversed(self.named(name, emulated=emulated, synthetic_soil=synthetic_soil)), None)

    def names_of(self, core_id: str) -> set[str]:
        """Every name that a core has had."""
        rows = self.connection.execute(
            "SELECT name FROM cores WHERE id = ?1 UNION "
            "SELECT json_extract(value, '$') FROM amendments WHERE subject = ?1 AND +property = ?2",
            (core_id, Property.NAME),
        )
        return {name for (name,) in rows if name}

    def namesakes(self, name: str, field: str | None) -> list[Core]:
        """The cores of this name in this field that are not excluded, from the earliest."""
        key = field_key(field)
        return [core for core in self._cores([name]) if field_key(core.field) == key and not core.excluded]

    def next_name(self, name: str, field: str | None) -> str:
        """The first after this one that no core of the field has: `N08` after `N07`, and `A-2` after `A`."""
        numbered = re.fullmatch(r"(.*?)([0-9]{1,9})", name)
        stem, digits = numbered.groups() if numbered else (f"{name}-", "1")
        taken = {own for _, own, where, _, _ in self._headings if field_key(where) == field_key(field)}
        number = int(digits) + 1
        while (free := f"{stem}{number:0{len(digits)}}") in taken:
            number += 1
        return free

    def fields(self) -> list[str]:
        """One spelling of each field, in alphabetical order."""
        return [field for _, field in sorted(self._spellings.items())]

    def depths(self) -> Iterator[LoggedDepth]:
        """The result that stands at every depth: cores in the order begun, and each from the top down."""
        for core in self.cores():
            for result in self.profile(core).layers:
                position, origin = core.position or result.position, (core.emulated, core.synthetic_soil)
                yield LoggedDepth(core.name, core.id, core.field, position, *origin, result.probe, result)

    def profile(self, core: Core) -> LoggedProfile:
        """The scan that stands at each depth, the newest estimate of each target, and the lab's values."""
        amendments, notes = amendments_of(self.connection, core.id), self.notes(core.id)
        ordered, predictions = self.lab.bags(core), self._predictions(core)
        tries = defaultdict(list)
        for row in self.connection.execute(_SCANS_OF_A_CORE, (core.id,)):
            tries[Depth(row["top_cm"], row["bottom_cm"])].append(row)
        layers: list[DepthResult] = []
        excluded: list[DepthResult] = []
        unchecked = set()
        for depth, scans in sorted(tries.items()):
            scan, has_rival = standing_scan(scans, amendments.get((Property.SCAN, depth)))
            texts = tuple(note.text for note in notes if note.depth == depth)
            bag = ordered.get(depth) or _ticked_bag(amendments, depth)
            result = self._result(scan, in_order(predictions[scan["id"]]), texts, bag)
            is_out = core.excluded or value_of(amendments, Property.EXCLUDED, depth)
            (excluded if is_out else layers).append(_flagged(result, RIVAL_SCAN) if has_rival else result)
            if _awaits_check(scan):
                unchecked.add(depth)
        # Until a core is finished, the check is still to come.
        if unchecked and not pending_depths(core, layers, excluded):
            layers = [_flagged(one, WHITE_UNCHECKED) if one.depth in unchecked else one for one in layers]
        lab = [] if core.excluded else self.lab.layers(core)
        lab = [layer for layer in lab if not any(one.depth.holds(layer.depth) for one in excluded)]
        return LoggedProfile(core, layers, notes, excluded, lab=lab)

    def scans(self, core: Core) -> list[DepthResult]:
        """Every try at every depth, from the earliest."""
        predictions, rows = self._predictions(core), self.connection.execute(_SCANS_OF_A_CORE, (core.id,))
        return in_order((row, self._result(row, in_order(predictions[row["id"]]), (), None)) for row in rows)

    def unchecked_scan(self, core: Core) -> sqlite3.Row | None:
        """The core's last scan, if its white was to be checked and has not been."""
        rows = self.connection.execute(_SCANS_OF_A_CORE, (core.id,))
        accepted = [row for row in rows if row["status"] == Status.ACCEPTED]
        return next(filter(_awaits_check, accepted[-1:]), None)

    def notes(self, core_id: str) -> list[Note]:
        """As they now read, from the earliest. Those that were withdrawn are left out."""
        notes = []
        for row in in_order((row, row) for row in self._rows("notes", "core", core_id)):
            amendments = amendments_of(self.connection, row["id"])
            if not value_of(amendments, Property.WITHDRAWN):
                notes.append(
                    Note(row["id"], depth_of(row), value_of(amendments, Property.TEXT) or row["text"])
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

    def _predictions(self, core: Core) -> defaultdict[str, list[tuple[sqlite3.Row, sqlite3.Row]]]:
        """By scan, ready for `in_order`."""
        predictions = defaultdict(list)
        for row in self.connection.execute(_PREDICTIONS_OF_A_CORE, (core.id,)):
            predictions[row["scan"]].append((row, row))
        return predictions

    def _cores(self, names: Sequence[str]) -> list[Core]:
        if not names:
            return in_order((row, self._core(row)) for row in self.connection.execute(_EVERY_CORE))
        marks = ", ".join("?" * len(names))
        rows = self.connection.execute(
            f"SELECT cores.*, {ENTRY} FROM cores CROSS JOIN entries USING (id) WHERE id IN "
            f"(SELECT id FROM cores WHERE name IN ({marks}) UNION "
            f"SELECT subject FROM amendments WHERE property = ? AND value IN ({marks})) ORDER BY counter",
            (*names, Property.NAME, *map(json.dumps, names)),
        )
        return [core for core in in_order((row, self._core(row)) for row in rows) if core.name in names]

    def _excluded_cores(self) -> list[Core]:
        ids = (
            core for core, is_out in values_by_subject(self.connection, Property.EXCLUDED).items() if is_out
        )
        return [self.with_survey(core) for core in map(self.core, ids) if core]

    @cached_property
    def _headings(self) -> list[tuple[str, str, str | None, str | None, str]]:
        """The id, name, field, own survey and clock time of every core, as amended. It is far quicker than `cores`."""
        names, fields, surveys = (
            values_by_subject(self.connection, name)
            for name in (Property.NAME, Property.FIELD, Property.SURVEY)
        )
        rows = self.connection.execute(
            "SELECT id, name, field, survey, time FROM cores CROSS JOIN entries USING (id) ORDER BY counter"
        )
        return [
            (
                core := row["id"],
                names.get(core, row["name"]),
                fields.get(core, row["field"]) or None,
                surveys.get(core, row["survey"]) or None,
                row["time"],
            )
            for row in rows
        ]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """By key, the spelling of the field's first core."""
        latest_first = sorted(
            ((time, field) for _, _, field, _, time in self._headings if field), reverse=True
        )
        return {field_key(field): field for _, field in latest_first}

    @cached_property
    def _calendar(self) -> SurveyCalendar:
        return SurveyCalendar(
            self.surveys(), ((field, day) for field, day, survey in self._cored if not survey)
        )

    @cached_property
    def _cored(self) -> set[tuple[str | None, date, str | None]]:
        """The fields and days of all the cores, with the survey that any was begun in."""
        times = self._later_times
        return {
            (field, day_of(times.get(core, time)), survey) for core, _, field, survey, time in self._headings
        }

    @cached_property
    def _later_times(self) -> dict[str, str]:
        """What `_dated` gives, in one query, for the cores that were begun before the clock was set."""
        rows = self.connection.execute(
            "SELECT cores.id, min(scanned.time) FROM cores CROSS JOIN entries AS begun USING (id) "
            "CROSS JOIN scans ON core = cores.id CROSS JOIN entries AS scanned ON scanned.id = scans.id "
            "WHERE begun.time_source = ?1 AND scanned.time_source != ?1 GROUP BY cores.id",
            (UNTRUSTED,),
        )
        return dict(rows.fetchall())

    def _core(self, row: sqlite3.Row) -> Core:
        holes = in_order(
            (hole, Position(hole["latitude"], hole["longitude"], hole["altitude_m"]))
            for hole in self._rows("core_positions", "core", row["id"])
        )
        dated = self._dated(row)
        begun = Core(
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
            point=(row["sampling_plan"], row["point"]) if row["point"] else None,
        )
        return amended(begun, amendments_of(self.connection, begun.id))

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


def _awaits_check(scan: sqlite3.Row) -> bool:
    return bool(scan["check_was_due"] and scan["drifted"] is None and scan["status"] == Status.ACCEPTED)


def _flagged(result: DepthResult, flag: str) -> DepthResult:
    return replace(result, flags=(*result.flags, flag))


def _ticked_bag(amendments: Amendments, depth: Depth) -> Bag | None:
    bag, purpose = (value_of(amendments, name, depth) for name in (Property.BAGGED, Property.PURPOSE))
    return Bag(bag, *purpose) if bag and purpose else None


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

"""Reading the log, as it stood at one moment, while scanning may go on."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soilprobe_edge.database import snapshot
from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.flags import WHITE_DRIFTED
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.probe import probe_id
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.errors import InputError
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

_ENTRY = "log, time, time_source, rank"
"""With `id`, what `in_order` needs of an entry."""

# The first check of the white after a scan is the one that speaks for it. A white and its scans come from one
# sitting of one probe, so their counters are in the same order in every log.
_SCANS_OF_A_CORE = f"""
    SELECT scans.*, probe, {_ENTRY}, (
        SELECT NOT passed FROM white_checks CROSS JOIN entries AS checked USING (id)
        WHERE reference_set = scans.reference_set AND checked.counter > entries.counter
        ORDER BY checked.counter LIMIT 1
    ) AS drifted
    FROM scans CROSS JOIN entries USING (id) WHERE core = ? ORDER BY counter
"""
_PREDICTIONS_OF_A_CORE = f"""
    SELECT predictions.*, {_ENTRY} FROM scans CROSS JOIN predictions ON predictions.scan = scans.id
    CROSS JOIN entries ON entries.id = predictions.id WHERE core = ? ORDER BY counter
"""
_EVERY_CORE = (
    f"SELECT cores.*, {_ENTRY} FROM entries CROSS JOIN cores USING (id) WHERE kind = 'cores' ORDER BY counter"
)


class LogReader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    @cached_property
    def models(self) -> dict[str, ModelSummary]:
        """Every model that the log mentions, by hash."""
        return {
            sha256: ModelSummary(
                sha256, {target["name"]: target["unit"] for target in json.loads(targets)}, bool(synthetic)
            )
            for sha256, targets, synthetic in self._connection.execute(
                "SELECT sha256, targets, synthetic FROM models ORDER BY sha256"
            )
        }

    def cores(self, names: Sequence[str] = ()) -> list[Core]:
        """Every core, or those with these names, in the order in which they were begun."""
        rows = self._rows("cores", "name", *names) if names else self._connection.execute(_EVERY_CORE)
        return in_order((row, self._core(row)) for row in rows)

    def core(self, core_id: str) -> Core | None:
        return next(map(self._core, self._rows("cores", "id", core_id)), None)

    def recent_cores(self) -> Iterator[Core]:
        """From the one that came into this file last, reading no more of a long log than is asked for."""
        return map(self._core, self._connection.execute(f"{_EVERY_CORE} DESC"))

    def last_core(self, name: str, *, emulated: bool, synthetic_soil: bool) -> Core | None:
        """The latest core of this name and kind."""
        named = reversed(self.cores([name]))
        return next(
            (core for core in named if (core.emulated, core.synthetic_soil) == (emulated, synthetic_soil)),
            None,
        )

    def fields(self) -> list[str]:
        """One spelling of each field, in alphabetical order."""
        rows = self._connection.execute(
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
        """The latest scan of each of the core's depths, with that scan's latest prediction."""
        notes = self.notes(core.id)
        scans = _latest(self._connection.execute(_SCANS_OF_A_CORE, (core.id,)), "top_cm", "bottom_cm")
        predictions = _latest(self._connection.execute(_PREDICTIONS_OF_A_CORE, (core.id,)), "scan")
        results = [
            self._result(scan, predictions.get(scan["id"]), notes[depth])
            for depth, scan in sorted(scans.items())
        ]
        return LoggedProfile(core, results, notes[None])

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
        row = self._connection.execute(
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

        return read_scan(self._connection, scan_id)

    def probe_of(self, scan_id: str) -> str:
        """The `probe_id` of the spectrometers that made a scan. Empty for a skipped depth."""
        serials = self._connection.execute(
            "SELECT json_extract(calibration, '$.serial') FROM readings JOIN spectrometers ON spectrometer = id "
            "WHERE entry = ? AND role = 'sample' AND replicate = 0 ORDER BY channel",
            (scan_id,),
        ).fetchall()
        return probe_id(serial for (serial,) in serials) if serials else ""

    def last_real_spectrometers(self) -> list["Calibration"]:
        """Empty if no hardware has written to this log."""
        row = self._connection.execute(
            "SELECT id FROM reference_sets CROSS JOIN entries USING (id) WHERE NOT emulated ORDER BY counter DESC"
        ).fetchone()
        return self._calibrations(row[0]) if row else []

    def _calibrations(self, reference_set: str) -> list["Calibration"]:
        from soilprobe_edge.log.counts import read_calibrations

        return read_calibrations(self._connection, reference_set)

    def _rows(self, table: str, column: str, *values: str) -> sqlite3.Cursor:
        return self._connection.execute(
            f"SELECT {table}.*, {_ENTRY} FROM {table} CROSS JOIN entries USING (id) "
            f"WHERE {column} IN ({', '.join('?' * len(values))}) ORDER BY counter",
            values,
        )

    def _core(self, row: sqlite3.Row) -> Core:
        holes = in_order(
            (hole, Position(hole["latitude"], hole["longitude"], hole["altitude_m"]))
            for hole in self._rows("core_positions", "core", row["id"])
        )
        # A GPS may first be heard after the core is begun.
        dated = (row["time_source"] == UNTRUSTED and self._first_trusted_scan(row["id"])) or row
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
        )

    def _first_trusted_scan(self, core_id: str) -> sqlite3.Row | None:
        scans = self._connection.execute(
            "SELECT time, time_source FROM scans CROSS JOIN entries USING (id) "
            "WHERE core = ? AND time_source != ? ORDER BY time, id LIMIT 1",
            (core_id, UNTRUSTED),
        )
        return next(scans, None)

    def _result(
        self, scan: sqlite3.Row, prediction: sqlite3.Row | None, notes: tuple[str, ...]
    ) -> DepthResult:
        status = Status(scan["status"])
        flags = _flags(scan["flags"]) + (WHITE_DRIFTED,) * bool(scan["drifted"] and status is Status.ACCEPTED)
        estimates, model = {}, None
        if prediction:
            estimates = {
                target: Estimate(**numbers) for target, numbers in json.loads(prediction["estimates"]).items()
            }
            flags, model = flags + _flags(prediction["flags"]), self.models.get(prediction["model"])
        return DepthResult(
            Depth(scan["top_cm"], scan["bottom_cm"]),
            estimates,
            model.units if model else {},
            flags,
            model.sha256 if model else None,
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


def _latest(rows: Iterable[sqlite3.Row], *columns: str) -> dict[Any, sqlite3.Row]:
    """Of the rows that agree in these columns, the one that stands."""
    rivals, key = defaultdict(list), itemgetter(*columns)
    for row in rows:
        rivals[key(row)].append((row, row))
    return {shared: in_order(found)[-1] if found[1:] else found[0][0] for shared, found in rivals.items()}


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

"""Reading the log, as it stood at one moment, while scanning may go on."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from soilprobe_edge.database import snapshot
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.flags import WHITE_DRIFTED
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.plans import unpack_plan
from soilprobe_edge.log.records import (
    BegunCore,
    DepthResult,
    LoggedDepth,
    ModelSummary,
    Placement,
    References,
    StandardCheck,
    Status,
)
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME
from soilprobe_edge.log.stamps import UNTRUSTED, Stamp

if TYPE_CHECKING:  # numpy is loaded only for counts.
    from soilprobe_bridge.spectrometer import Calibration

POSITION_COLUMNS = ("latitude", "longitude", "altitude_m", "fix_quality", "hdop")

# The first check of the white after a scan is the one that speaks for it.
_SCANS_OF_A_CORE = """
    SELECT scans.*, probe, time, time_source, model, estimates, predictions.flags AS model_flags, (
        SELECT NOT passed FROM white_checks CROSS JOIN entries AS checked USING (id)
        WHERE reference_set = scans.reference_set AND checked.counter > entries.counter
        ORDER BY checked.counter LIMIT 1
    ) AS drifted
    FROM scans
    JOIN entries USING (id)
    LEFT JOIN predictions ON predictions.scan = scans.id
    WHERE core = ?
    ORDER BY counter, (SELECT counter FROM entries WHERE id = predictions.id)
"""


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

    def cores(self) -> Iterator[tuple[str, Core]]:
        """With their ids, in the order begun."""
        return ((begun.id, begun.core) for begun in self.begun_cores())

    def depths(self) -> Iterator[LoggedDepth]:
        """Cores in the order begun, each from the top down: a depth's last scan, and its last prediction."""
        for core_id, core in self.cores():
            yield from self.depths_of(core_id, core)

    def begun_cores(
        self, only_id: str | None = None, *, names: Sequence[str] = (), newest_first: bool = False
    ) -> Iterator[BegunCore]:
        """Only the core with this id, or else those with these names, if either is given."""
        column, wanted = ("id", [only_id]) if only_id else ("name", list(names))
        source = (
            f"cores CROSS JOIN entries USING (id) WHERE {column} IN ({', '.join('?' * len(wanted))})"
            if wanted
            else "entries CROSS JOIN cores USING (id) WHERE kind = 'cores'"
        )
        for row in self._connection.execute(
            f"SELECT cores.*, time, time_source FROM {source} ORDER BY counter {'DESC' * newest_first}",
            wanted,
        ):
            # A GPS may first be heard after the core is begun.
            trusted = row["time_source"] == UNTRUSTED and self._first_trusted_scan(row["id"])
            yield BegunCore(row["id"], _core(row), (trusted or row)["time"], (trusted or row)["time_source"])

    def _first_trusted_scan(self, core_id: str) -> sqlite3.Row | None:
        scans = self._connection.execute(
            "SELECT time, time_source FROM scans CROSS JOIN entries USING (id) "
            "WHERE core = ? AND time_source != ? ORDER BY counter LIMIT 1",
            (core_id, UNTRUSTED),
        )
        return next(scans, None)

    def fields(self) -> list[str]:
        rows = self._connection.execute(
            "SELECT DISTINCT field FROM cores WHERE field NOT NULL ORDER BY field"
        )
        return [field for (field,) in rows]

    def depths_of(self, core_id: str, core: Core) -> Iterator[LoggedDepth]:
        notes = self.notes(core_id)
        scans = self._connection.execute(_SCANS_OF_A_CORE, (core_id,))
        last = {Depth(scan["top_cm"], scan["bottom_cm"]): scan for scan in scans}
        for depth, scan in sorted(last.items()):
            yield LoggedDepth(
                core=core.name,
                field=core.field,
                core_notes=notes[None],
                result=_result(scan, depth, notes[depth]),
                model=self.models.get(scan["model"]),
                emulated=core.emulated,
                synthetic_soil=core.synthetic_soil,
                probe=scan["probe"],
                time=scan["time"],
                time_source=scan["time_source"],
            )

    def notes(self, core_id: str) -> defaultdict[Depth | None, tuple[str, ...]]:
        """By depth. Those on the core as a whole are under None."""
        notes: defaultdict[Depth | None, tuple[str, ...]] = defaultdict(tuple)
        for top, bottom, text in self._connection.execute(
            "SELECT top_cm, bottom_cm, text FROM notes JOIN entries USING (id) WHERE core = ? ORDER BY counter",
            (core_id,),
        ):
            notes[None if top is None else Depth(top, bottom)] += (text,)
        return notes

    def last_core(self, name: str, *, emulated: bool, synthetic_soil: bool) -> tuple[str, Core] | None:
        """The id and description of the latest core of this name and kind."""
        row = self._connection.execute(
            "SELECT cores.* FROM cores CROSS JOIN entries USING (id) "
            "WHERE name = ? AND emulated = ? AND synthetic_soil = ? ORDER BY counter DESC",
            (name, emulated, synthetic_soil),
        ).fetchone()
        return (row["id"], _core(row)) if row else None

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

    def last_real_spectrometers(self) -> list["Calibration"]:
        """Empty if no hardware has written to this log."""
        row = self._connection.execute(
            "SELECT id FROM reference_sets CROSS JOIN entries USING (id) WHERE NOT emulated ORDER BY counter DESC"
        ).fetchone()
        return self._calibrations(row[0]) if row else []

    def _calibrations(self, reference_set: str) -> list["Calibration"]:
        from soilprobe_edge.log.counts import read_calibrations

        return read_calibrations(self._connection, reference_set)


def _core(row: sqlite3.Row) -> Core:
    kind = bool(row["emulated"]), bool(row["synthetic_soil"])
    return Core(row["name"], unpack_plan(row["plan"]), row["field"], row["model"], *kind)


def _result(scan: sqlite3.Row, depth: Depth, notes: tuple[str, ...]) -> DepthResult:
    status = Status(scan["status"])
    drifted = [WHITE_DRIFTED] if scan["drifted"] and status is Status.ACCEPTED else []
    return DepthResult(
        scan_id=scan["id"],
        depth=depth,
        status=status,
        estimates={
            target: Estimate(**numbers) for target, numbers in json.loads(scan["estimates"] or "{}").items()
        },
        flags=(*json.loads(scan["flags"]), *drifted, *json.loads(scan["model_flags"] or "[]")),
        horizon=scan["horizon"],
        position=None if scan["latitude"] is None else Position(*(scan[name] for name in POSITION_COLUMNS)),
        notes=notes,
    )


def has_log(data: Path) -> bool:
    return (data / LOG_NAME).exists()


def require_log(data: Path) -> Path:
    if not has_log(data):
        raise InputError(f"nothing has been scanned into {data}: run `soilprobe scan`, or check --data")
    return data / LOG_NAME


@contextmanager
def read_log(data: Path) -> Iterator[LogReader]:
    with read_log_file(require_log(data)) as log:
        yield log


@contextmanager
def read_log_file(path: Path) -> Iterator[LogReader]:
    with snapshot(path, LOG_FORMAT) as connection:
        yield LogReader(connection)

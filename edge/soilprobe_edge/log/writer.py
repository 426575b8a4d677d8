"""Adding to the log. Each method returns only once its rows would survive a power cut."""

import hashlib
import json
import platform
import secrets
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path

from soilprobe_bridge.spectrometer import Calibration
from soilprobe_edge.database import Database
from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.probe import probe_id
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.domain.survey import Survey
from soilprobe_edge.log.amendments import Part, Property
from soilprobe_edge.log.counts import pack_fields, pack_reading
from soilprobe_edge.log.entries import by_digest, withdrawn
from soilprobe_edge.log.lab import LabBatch, LabOrder
from soilprobe_edge.log.reader import POSITION_COLUMNS, LogReader
from soilprobe_edge.log.records import (
    DepthResult,
    ModelSummary,
    Placement,
    RawScan,
    References,
    StandardCheck,
    Status,
    pack_plan,
)
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME
from soilprobe_edge.log.stamps import Stamp, rank_after
from soilprobe_edge.probe_file.curves import Curve

_Rivals = tuple[str, *tuple[object, ...]]
"""A condition and its parameters, which choose the entries of its own kind that a new entry must come after.

It may end in a `UNION` with the ids of entries of other kinds.
"""

_AT_A_DEPTH = "core = ? AND top_cm = ? AND bottom_cm = ?"


class LogWriter:
    def __init__(self, database: Database, stamp: Callable[[], Stamp] = Stamp.now) -> None:
        self.stamp = stamp
        self.folder = database.path.parent
        self._database = database
        self._open: sqlite3.Connection | None = None
        self._origin = {"probe": platform.node(), "software": version("soilprobe")}

    @property
    def set_aside_in(self) -> Path | None:
        """Where this writer last put a damaged log."""
        return self._database.set_aside_in

    def renew(self) -> None:
        """Set a damaged log aside, and go on in an empty one."""
        self._database.renew()

    @contextmanager
    def reading(self) -> Iterator[LogReader]:
        """Within `together`, it sees what has been added there."""
        with nullcontext(self._open) if self._open else self._database.transaction() as connection:
            yield LogReader(connection)

    def add_core(self, core: Core, model: ModelSummary | None) -> str:
        """Gives its id. It comes after the last core in this file, and after any other of its name."""
        last = "SELECT id FROM entries WHERE kind = 'cores' ORDER BY counter DESC LIMIT 1"
        with self.entry("cores", rivals=(f"name = ? OR id = ({last})", core.name)) as entry:
            return entry.add(
                name=core.name,
                field=core.field,
                plan=pack_plan(core.plan),
                model=entry.register_model(model) if model else None,
                emulated=core.emulated,
                synthetic_soil=core.synthetic_soil,
                survey=core.survey,
                **dict(zip(("sampling_plan", "point"), core.point or (), strict=False)),
            )

    def add_position(self, core: str, position: Position) -> None:
        """That of the core's hole. The first that a core is given stands."""
        with self.entry("core_positions", rivals=("core = ?", core)) as entry:
            entry.add(
                core=core,
                latitude=position.latitude,
                longitude=position.longitude,
                altitude_m=position.altitude_m,
            )

    def add_references(self, references: References, details: Mapping[str, object], *, emulated: bool) -> str:
        with self.entry("reference_sets", details) as entry:
            entry.add_readings("white", references.calibrations, [references.white])
            entry.add_readings("dark", references.calibrations, [references.dark])
            panel = entry.register("curves", references.panel) if references.panel else None
            return entry.add(emulated=emulated, panel=panel)

    def add_white_check(
        self,
        reference_set: str,
        calibrations: Sequence[Calibration],
        white: Placement,
        drift: float,
        *,
        passed: bool,
    ) -> None:
        with self.entry("white_checks") as entry:
            entry.add_readings("white", calibrations, [white])
            entry.add(reference_set=reference_set, drift=drift, passed=passed)

    def add_standard_check(
        self,
        reference_set: str,
        calibrations: Sequence[Calibration],
        placement: Placement,
        standard: Curve,
        check: StandardCheck,
    ) -> None:
        with self.entry("standard_checks") as entry:
            entry.add_readings("sample", calibrations, [placement])
            entry.add(reference_set=reference_set, standard=entry.register("curves", standard), **vars(check))

    def add_scan(self, core: str, scan: RawScan) -> DepthResult:
        rivals = f"{_AT_A_DEPTH} UNION SELECT id FROM amendments WHERE subject = ?", core, *scan.depth, core
        with self.together() as connection:
            (seen,) = connection.execute(
                f"SELECT count(*) FROM scans WHERE {_AT_A_DEPTH} AND status = ?",
                (core, *scan.depth, Status.ACCEPTED),
            ).fetchone()
            details = {"accepted_before": seen} if seen else {}
            entry = self._begin_entry(connection, "scans", details, rivals=rivals)
            entry.add_readings("sample", scan.calibrations, scan.replicates)
            entry.add(
                core=core,
                **scan.depth._asdict(),
                horizon=scan.horizon,
                status=scan.status.value,
                flags=json.dumps(scan.flags),
                reference_set=scan.reference_set,
                **(dict(zip(POSITION_COLUMNS, scan.position, strict=True)) if scan.position else {}),
            )
        return DepthResult(
            scan.depth,
            {},
            {},
            scan.flags,
            instrument=probe_id(one.serial for one in scan.calibrations) if scan.calibrations else "",
            scan_id=entry.id,
            status=scan.status,
            horizon=scan.horizon,
            position=scan.position,
            probe=self._origin["probe"],
            time=entry.stamp.time,
            time_source=entry.stamp.time_source,
        )

    def add_predictions(
        self, model: ModelSummary, predictions: Sequence[tuple[str, dict[str, Estimate], Sequence[str]]]
    ) -> None:
        """Each is a scan's id, its estimates and its flags. They share one commit."""
        with self.together() as connection:
            for scan, estimates, flags in predictions:
                entry = self._begin_entry(connection, "predictions", rivals=("scan = ?", scan))
                numbers = json.dumps({target: estimate._asdict() for target, estimate in estimates.items()})
                entry.add(
                    scan=scan, model=entry.register_model(model), estimates=numbers, flags=json.dumps(flags)
                )

    def add_note(self, core: str, depth: Depth | None, text: str, key: str | None = None) -> None:
        """A `key` that one of the core's notes already has adds nothing, so a request can safely be sent again."""
        with self.together() as connection:
            sent = "SELECT 1 FROM notes CROSS JOIN entries USING (id) WHERE core = ? AND details = ?"
            details = {"key": key} if key else {}
            if not (key and connection.execute(sent, (core, json.dumps(details))).fetchone()):
                with self.entry("notes", details, rivals=("core = ?", core)) as entry:
                    entry.add(core=core, text=text, **(depth._asdict() if depth else {}))

    def amend(
        self, subject: str, name: Property, value: object, part: Part = None, reason: str | None = None
    ) -> None:
        """Set a property to anything that JSON can hold. None takes the correction back."""
        where = part._asdict() if isinstance(part, Depth) else {"point": part and json.dumps(part)}
        rivals = "subject = ? UNION SELECT id FROM scans WHERE core = ?", subject, subject
        with self.entry("amendments", rivals=rivals) as entry:
            entry.add(subject=subject, property=name, value=json.dumps(value), reason=reason, **where)

    def add_survey(self, survey: Survey) -> None:
        """It takes the place of any other of its name, and is no longer withdrawn."""
        with self.together():
            with self.entry("surveys", rivals=("1",)) as entry:
                first, last = (day and day.isoformat() for day in (survey.first_day, survey.last_day))
                fields = json.dumps(survey.fields) if survey.fields else None
                entry.add(name=survey.name, fields=fields, first_day=first, last_day=last)
            self.set_withdrawn(field_key(survey.name), False)

    def add_order(self, order: LabOrder) -> None:
        """One that the log has already is not added again."""
        with self.together() as connection:
            if order.digest in by_digest(connection, "lab_orders"):
                return
            with self.entry("lab_orders", rivals=("1",)) as entry:
                design = json.dumps(order.design)
                entry.add(digest=order.digest, name=order.name, survey=order.survey, design=design)
                for (core, depth), bag in order.bags.items():
                    how = {"purpose": bag.purpose, "inclusion_probability": bag.inclusion_probability}
                    entry.insert("bags", lab_order=entry.id, bag=bag.id, core=core, **depth._asdict(), **how)

    def add_batch(self, batch: LabBatch, corrects: str | None = None) -> None:
        """`corrects` is the digest of the batch that it replaces, which is withdrawn in the same commit."""
        with self.entry("lab_batches", rivals=("1",)) as entry:
            day = batch.analysed_on and batch.analysed_on.isoformat()
            entry.add(digest=batch.digest, name=batch.name, lab=batch.lab, analysed_on=day, corrects=corrects)
            for number, sample in enumerate(batch.samples):
                key = {"lab_batch": entry.id, "sample": number}
                entry.insert("lab_samples", **key, **sample.columns())
                replicates = Counter[str]()
                for result in sample.results:
                    entry.insert(
                        "lab_results", **key, replicate=replicates[result.property], **result._asdict()
                    )
                    replicates[result.property] += 1
            if corrects:
                self.set_withdrawn(corrects, True)

    def set_withdrawn(self, subject: str, is_withdrawn: bool, reason: str | None = None) -> None:
        """Withdraw or restore a plan, an order or a batch by its digest, or a survey by the key of its name."""
        with self.together() as connection:
            if (subject in withdrawn(connection)) != is_withdrawn:
                self.amend(subject, Property.WITHDRAWN, is_withdrawn, reason=reason)

    def add_faults(self, faults: Sequence[str], *, emulated: bool) -> None:
        with self.entry("faults", {"faults": faults, "emulated": emulated}):
            pass

    @contextmanager
    def together(self) -> Iterator[sqlite3.Connection]:
        """All that is added within it shares one commit, and no other writer comes between."""
        if self._open:
            yield self._open
            return
        with self._database.transaction(write=True) as self._open:
            try:
                yield self._open
            finally:
                self._open = None

    @contextmanager
    def entry(
        self, kind: str, details: Mapping[str, object] | None = None, *, rivals: _Rivals | None = None
    ) -> Iterator["Entry"]:
        """A new entry, to which the caller adds its row and those of its parts."""
        with self.together() as connection:
            yield self._begin_entry(connection, kind, details, rivals=rivals)

    def _begin_entry(
        self,
        connection: sqlite3.Connection,
        kind: str,
        details: Mapping[str, object] | None = None,
        *,
        rivals: _Rivals | None,
    ) -> "Entry":
        entry, earlier = Entry(connection, kind, self.stamp()), []
        if rivals:
            query = f"SELECT time, rank FROM entries WHERE id IN (SELECT id FROM {kind} WHERE {rivals[0]})"
            earlier = connection.execute(query, rivals[1:]).fetchall()
        (log,) = connection.execute("SELECT log FROM identity").fetchone()
        origin = {"log": log, "rank": rank_after(earlier, entry.stamp)} | vars(entry.stamp) | self._origin
        entry.insert("entries", id=entry.id, kind=kind, details=json.dumps(details or {}), **origin)
        return entry


def new_id(kind: str) -> str:
    """Ids that follow the clock keep a core's rows on neighbouring pages of every table and index."""
    if kind == "cores":
        return secrets.token_hex(16)  # Its first digits name its CSV.
    return f"{time.time_ns() // 10**6:012x}{secrets.token_hex(10)}"


class Entry:
    """The rows that share an id."""

    def __init__(self, connection: sqlite3.Connection, kind: str, stamp: Stamp) -> None:
        self.id = new_id(kind)
        self.stamp = stamp
        self._connection = connection
        self._kind = kind

    def add(self, **row: object) -> str:
        self.insert(self._kind, id=self.id, **row)
        return self.id

    def add_readings(
        self, role: str, calibrations: Sequence[Calibration], placements: Sequence[Placement]
    ) -> None:
        for channel, calibration in enumerate(calibrations):
            source = {"channel": channel, "spectrometer": self.register("spectrometers", calibration)}
            for replicate, placement in enumerate(placements):
                packed = pack_reading(placement[channel])
                self.insert("readings", entry=self.id, role=role, replicate=replicate, **source, **packed)

    def register(self, table: str, record: Calibration | Curve) -> str:
        text = pack_fields(record)
        digest = hashlib.sha256(text.encode()).hexdigest()[:32]
        self._connection.execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", (digest, text))
        return digest

    def register_model(self, model: ModelSummary) -> str:
        targets = json.dumps([{"name": name, "unit": unit} for name, unit in model.units.items()])
        self._connection.execute(
            "INSERT OR IGNORE INTO models VALUES (?, ?, ?)", (model.sha256, targets, model.synthetic)
        )
        return model.sha256

    def insert(self, table: str, **row: object) -> None:
        self._connection.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)


@contextmanager
def write_log(
    data: Path, stamp: Callable[[], Stamp] = Stamp.now, *, renew: bool = True
) -> Iterator[LogWriter]:
    """A log of an older format is migrated first. With `renew`, one that is too damaged to open is set aside."""
    with closing(Database(data / LOG_NAME, LOG_FORMAT, renew=renew)) as database:
        yield LogWriter(database, stamp)

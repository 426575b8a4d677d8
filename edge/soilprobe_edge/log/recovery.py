"""Copying what can still be read from damaged logs into a sound one. The damaged files are not changed."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from soilprobe_edge.database import (
    SET_ASIDE,
    DamagedError,
    Database,
    StorageError,
    present_as_current,
    read_header,
)
from soilprobe_edge.log.copying import RowsByTable, add_rows, counters_after, entry_rows, shared_rows
from soilprobe_edge.log.reader import require_log
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME, SHEETS
from soilprobe_edge.sd_card import CardState, card_status

_ENTRIES_PER_COMMIT = 200


@dataclass
class Recovered:
    source: Path
    opened: bool = False
    scans: int = 0
    """How many were copied, because the sound log lacked them."""
    unreadable_entries: int = 0


def recover(data: Path) -> list[Recovered]:
    """Check the whole log and set it aside if it is damaged, then copy from every log that was set aside.

    Gives what came of each of those. If the log is sound and none was set aside, nothing is written.
    """
    # A damaged log is set aside as it is, and not migrated first.
    with closing(Database(require_log(data), LOG_FORMAT, renew=True, migrate=False)) as database:
        if not _is_sound(database):
            database.renew()
    sources = sorted(data.glob(f"{SET_ASIDE}*/{LOG_NAME}"), key=lambda path: (len(str(path)), path))
    if not sources:
        return []
    with closing(Database(data / LOG_NAME, LOG_FORMAT)) as database:
        return [_copy(source, database) for source in sources]


def _is_sound(database: Database) -> bool:
    try:
        with database.transaction() as connection:
            return bool(connection.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")
    except DamagedError:
        return False


def _copy(source: Path, database: Database) -> Recovered:
    recovered = Recovered(source)
    if not source.stat().st_size:
        return recovered  # Opening it would delete its WAL.
    with closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as damaged:
        damaged.row_factory = sqlite3.Row
        try:
            damaged.execute("PRAGMA writable_schema = ON")  # Lets SQLite open a file that was cut short.
            damaged.execute("PRAGMA temp_store = MEMORY")
            _, version, _ = read_header(damaged)
            LOG_FORMAT.require_readable(version, source)
            if version < 1:
                return recovered
            present_as_current(damaged, LOG_FORMAT, version)
            shared, counters = shared_rows(damaged), _counters(damaged)
        except sqlite3.DatabaseError:
            return recovered
        recovered.opened = True
        for start in range(0, len(counters), _ENTRIES_PER_COMMIT):
            _require_room(database.path.parent)
            with database.transaction(write=True) as connection:
                add_rows(connection, shared)
                for rows in _readable(damaged, counters[start : start + _ENTRIES_PER_COMMIT]):
                    added = _try_to_add(connection, rows) if rows else None
                    recovered.unreadable_entries += added is None
                    recovered.scans += bool(added) and "scans" in rows
    sheets, kept = database.path.with_name(SHEETS), source.with_name(SHEETS)
    if recovered.unreadable_entries and sheets.is_dir() and not kept.exists():
        # They may hold depths that the log has lost, and would be rewritten without them.
        shutil.copytree(sheets, kept, copy_function=shutil.copyfile)
    return recovered


def _require_room(data: Path) -> None:
    if card_status(data).state is CardState.FULL:
        raise StorageError(
            "copying more would leave no room to scan: copy the data folder to a laptop, and recover it there"
        )


def _counters(damaged: sqlite3.Connection) -> range:
    with suppress(sqlite3.DatabaseError):
        return counters_after(damaged, ())
    (last,) = damaged.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()
    return range(1, last + 1)


def _readable(damaged: sqlite3.Connection, counters: range) -> Iterator[RowsByTable]:
    """Empty for an entry that cannot be read."""
    for counter in counters:
        try:
            yield entry_rows(damaged, counter)
        except sqlite3.DatabaseError:
            yield {}


def _try_to_add(connection: sqlite3.Connection, rows: RowsByTable) -> bool | None:
    """None if it refers to an entry that was lost."""
    connection.execute("SAVEPOINT entry")
    try:
        added: bool | None = add_rows(connection, rows)
    except sqlite3.IntegrityError:
        connection.execute("ROLLBACK TO entry")
        added = None
    connection.execute("RELEASE entry")
    return added

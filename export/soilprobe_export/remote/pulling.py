"""A probe's new entries, into a data folder here."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from soilprobe_edge.database import Database, snapshot
from soilprobe_edge.link import Message
from soilprobe_edge.log.copying import RowsByTable, add_rows, entry_id
from soilprobe_edge.log.reader import has_log
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME
from soilprobe_export.remote.ssh import Remote, RemoteError

_ENTRIES_PER_COMMIT = 200


def pull(probe: Remote, data: Path, progress: Callable[[int, int], object] = lambda done, of: None) -> int:
    """Copy a probe's new entries into the data folder, and give the number of new scans.

    `progress` is told how many entries have come, and of how many. The probe may run an older release. Whatever
    it had to say of itself is then in `probe.warnings`.
    """
    with closing(probe.ask("entries", bookmarks=_bookmarks(data))) as answers:
        if (start := next(answers, None)) is None:
            return 0
        LOG_FORMAT.require_readable(start["format"], "the probe's log")
        source, scans, done = json.dumps([probe.host, probe.data]), 0, 0
        with closing(Database(data / LOG_NAME, LOG_FORMAT)) as database:
            for batch in _batches(answers):
                with database.transaction(write=True) as connection:
                    scans += _add(connection, [start["rows"], *batch])
                    bookmark = source, start["log"], entry_id(batch[-1])
                    connection.execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?)", bookmark)
                progress(done := done + len(batch), start["count"])
    return scans


def _bookmarks(data: Path) -> list[list[str]]:
    """All of them, since a probe may have been pulled under another name, and a cloned card shares its id."""
    if not has_log(data):
        return []
    with snapshot(data / LOG_NAME, LOG_FORMAT) as connection:
        return [list(row) for row in connection.execute("SELECT log, entry FROM bookmarks")]


def _batches(answers: Iterator[Message]) -> Iterator[list[RowsByTable]]:
    """The whole entries that came before a failure are handed over first."""
    while True:
        batch: list[RowsByTable] = []
        try:
            batch.extend(message["rows"] for message in islice(answers, _ENTRIES_PER_COMMIT))
        except RemoteError:
            if batch:
                yield batch
            raise
        if not batch:
            return
        yield batch


def _add(connection: sqlite3.Connection, entries: list[RowsByTable]) -> int:
    try:
        return sum(add_rows(connection, rows) and "scans" in rows for rows in entries)
    except sqlite3.IntegrityError as error:
        raise RemoteError(f"the probe's log is damaged ({error}): run `soilprobe recover` there") from error

"""SQLite files that are durable, say what they are, and carry a format version."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from soilprobe_edge.errors import SoilprobeError
from soilprobe_edge.files import locked, make_folder, sync_folder

SET_ASIDE = "damaged-"
"""With a number, the folder that a damaged file is moved to."""

_BUSY_TIMEOUT_S = 30
_RETRY_S = 0.01


class StorageError(SoilprobeError):
    """The data folder cannot be read or written."""


class DamagedError(StorageError):
    """A database does not hold what was written to it."""


@dataclass(frozen=True)
class Format:
    name: str
    application_id: int
    version: int
    schema: str
    if_damaged: str
    """The remedy."""


class Database:
    def __init__(self, path: Path, file_format: Format, *, renew: bool = False) -> None:
        """Open the file, creating it and its folders if need be. With `renew`, a damaged one is set aside."""
        self.path = path
        self.set_aside_in: Path | None = None
        self._format = file_format
        make_folder(path.parent)
        self._connect()
        try:
            try:
                self._prepare()
            except DamagedError:
                if not renew:
                    raise
                self.renew()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One consistent view. Writes are on the card when the block ends, or are not made at all."""
        # Before SQLite 3.51.3, one connection's checkpoint can lose what another commits at that instant.
        with locked(self.path.parent) if write else nullcontext(), self._explained(), self._connection:
            if write and self._has_moved():
                raise DamagedError(f"{self.path} was moved while in use: run the command again")
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self._connection

    def renew(self) -> None:
        """Move the file to a new folder beside it, and begin an empty one."""
        folder = self.path.parent
        with locked(folder):
            if not self._has_moved():  # Another process may have been quicker.
                aside = next(place for n in count(1) if not (place := folder / f"{SET_ASIDE}{n}").exists())
                make_folder(aside)
                # The WAL goes first: SQLite deletes one that it finds beside a new file.
                for name in (self.path.name + suffix for suffix in ("-wal", "-shm", "")):
                    if (folder / name).exists():
                        (folder / name).rename(aside / name)
                sync_folder(aside)
                sync_folder(folder)
                self.set_aside_in = aside
        self.close()  # Only now, since SQLite writes nothing more to a file that has moved.
        self._connect()
        self._prepare()

    def _connect(self) -> None:
        options = ""
        if not os.access(self.path.parent, os.W_OK):
            # With no WAL to read, SQLite would want to make one.
            options = "?mode=ro" if _size(f"{self.path}-wal") else "?immutable=1"
        with self._explained():
            # Any thread may use it, one at a time.
            self._connection = sqlite3.connect(
                self.path.absolute().as_uri() + options,
                uri=True,
                timeout=_BUSY_TIMEOUT_S,
                isolation_level=None,
                check_same_thread=False,
            )
        self._connection.row_factory = sqlite3.Row
        self._opened = self.path.stat()

    def _has_moved(self) -> bool:
        return not (self.path.exists() and os.path.samestat(self._opened, self.path.stat()))

    def _prepare(self) -> None:
        if _size(f"{self.path}-wal") and not _size(self.path):
            raise self._damaged()  # SQLite would take it for new, and delete the WAL.
        with self._explained():
            is_blank = self._first_look()
            # Temporary tables stay in memory so that nothing is written outside the data folder.
            for pragma in ("synchronous = FULL", "foreign_keys = ON", "temp_store = MEMORY"):
                self._connection.execute(f"PRAGMA {pragma}")
            if not is_blank:
                return
            _switch_to_wal(self._connection)
        with self.transaction(write=True) as connection:
            if self._is_blank():  # Another process may have been quicker.
                for statement in self._format.schema.split(";"):
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {self._format.application_id}")
                connection.execute(f"PRAGMA user_version = {self._format.version}")
        sync_folder(self.path.parent)

    def _first_look(self) -> bool:
        try:
            return self._is_blank()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE):
                raise
        # A full card has no room for the index that connections share, and must still give up its scans.
        self.close()
        self._connect()
        self._connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return self._is_blank()

    def _is_blank(self) -> bool:
        """Refuses, before anything is written, a file that is neither blank nor of a known format."""
        application_id, version, tables = self._connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application_id != self._format.application_id:
            raise StorageError(f"{self.path} is not a soilprobe {self._format.name}: choose another --data")
        require_version(self._format, version, self.path)
        return not tables

    def _damaged(self) -> DamagedError:
        return DamagedError(f"{self.path} is damaged: {self._format.if_damaged}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged() from error
            if not isinstance(error, sqlite3.OperationalError):
                raise
            if code == sqlite3.SQLITE_READONLY or not os.access(self.path.parent, os.W_OK):
                raise StorageError(
                    f"{self.path} is read-only: check its permissions, or pull the scans and replace the card"
                ) from error
            raise StorageError(
                f"cannot use {self.path} ({error}): check the card's free space and permissions"
            ) from error


@contextmanager
def snapshot(path: Path, file_format: Format) -> Iterator[sqlite3.Connection]:
    """The file as it stands now, whatever is written to it meanwhile."""
    with closing(Database(path, file_format)) as database, database.transaction() as connection:
        yield connection


def require_version(file_format: Format, version: int, source: object) -> None:
    if version > file_format.version:
        raise StorageError(
            f"{source} is in {file_format.name} format {version}, and this soilprobe reads up to "
            f"format {file_format.version}: upgrade soilprobe"
        )


def _size(path: Path | str) -> int:
    try:
        return Path(path).stat().st_size
    except FileNotFoundError:
        return 0


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    """SQLite's own wait for a lock does not cover this, and two processes may create a file together."""
    deadline = time.monotonic() + _BUSY_TIMEOUT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_S)

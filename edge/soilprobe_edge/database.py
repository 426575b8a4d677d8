"""SQLite files that are durable, say what they are, and carry a format version.

A writer brings an older file up to date in one transaction. A reader leaves it as it is, so that the release which
wrote it can still use it, and sees it through temporary views that give it the current tables and columns.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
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
class DatabaseFormat:
    name: str
    application_id: int
    migrations: tuple[str, ...]
    """The SQL that makes each version from the one before. It may only add tables, indexes and last columns."""
    if_damaged: str
    """The remedy."""

    @property
    def version(self) -> int:
        return len(self.migrations)

    def example(self, version: int) -> sqlite3.Connection:
        """An empty database of this version in memory, to ask about its schema."""
        connection = sqlite3.connect(":memory:")
        connection.executescript(";".join(self.migrations[:version]))
        return connection

    def require_readable(self, version: int, source: object) -> None:
        if version > self.version:
            raise StorageError(
                f"{source} is in {self.name} format {version}, and this soilprobe reads up to "
                f"format {self.version}: upgrade soilprobe"
            )


class Database:
    def __init__(
        self, path: Path, file_format: DatabaseFormat, *, renew: bool = False, migrate: bool = True
    ) -> None:
        """Open the file. With `renew`, a damaged one is set aside.

        With `migrate`, the file and its folders are created if need be, and an older format is brought up to date.
        """
        self.path = path
        self.set_aside_in: Path | None = None
        self._format = file_format
        self._migrate = migrate
        if migrate:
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
        """One consistent view. Writes are on the SD card when the block ends, or are not made at all."""
        # Before SQLite 3.51.3, one connection's checkpoint can lose what another commits at that instant.
        with locked(self.path.parent) if write else nullcontext(), self._explained(), self._connection:
            if write and self._has_moved():
                raise DamagedError(f"{self.path} was moved while in use: run the command again")
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            self.version = self._stored_version()  # Another release may have migrated it since it was opened.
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
        self._migrate = True  # The new file has to be made.
        self._connect()
        self._prepare()

    def _connect(self) -> None:
        options = "" if self._migrate else "?mode=rw"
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
            self.version = self._first_look()
            # Temporary tables stay in memory so that nothing is written outside the data folder.
            for pragma in ("synchronous = FULL", "foreign_keys = ON", "temp_store = MEMORY"):
                self._connection.execute(f"PRAGMA {pragma}")
            if not self._migrate or self.version == self._format.version:
                return
            if not self.version:
                _switch_to_wal(self._connection)
        with self.transaction(write=True) as connection:
            # The transaction has read the version again, since another process may have been quicker.
            for migration in self._format.migrations[self.version :]:
                for statement in migration.split(";"):
                    connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {self._format.application_id}")
            connection.execute(f"PRAGMA user_version = {self._format.version}")
        sync_folder(self.path.parent)

    def _first_look(self) -> int:
        try:
            return self._peek_at_version()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE):
                raise
        # A full SD card has no room for the index that connections share, and must still give up its scans.
        self.close()
        self._connect()
        self._connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return self._peek_at_version()

    def _peek_at_version(self) -> int:
        # The pragma opens even a file that was cut short, and a newer one must be named as newer regardless.
        self._connection.execute("PRAGMA writable_schema = ON")
        with self._connection:
            self._connection.execute("BEGIN")
            version = self._stored_version()
        self._connection.execute("PRAGMA writable_schema = OFF")
        return version

    def _stored_version(self) -> int:
        """Zero for a blank file. Refuses one that is foreign or newer, before anything is written to it."""
        application_id, version, has_schema = read_header(self._connection)
        if has_schema and application_id != self._format.application_id:
            raise StorageError(
                f"{self.path} is not a soilprobe {self._format.name}: choose another data folder"
            )
        self._format.require_readable(version, self.path)
        if has_schema and version < 1:
            raise self._damaged()
        return version if has_schema else 0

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
                    f"{self.path} is read-only: check its permissions, or pull the scans and replace the SD card"
                ) from error
            raise StorageError(
                f"cannot use {self.path} ({error}): check the SD card's free space and permissions"
            ) from error


@contextmanager
def snapshot(path: Path, file_format: DatabaseFormat) -> Iterator[sqlite3.Connection]:
    """The file as it stands now, whatever is written to it meanwhile. An older format looks like the current one."""
    with (
        closing(Database(path, file_format, migrate=False)) as database,
        database.transaction() as connection,
    ):
        present_as_current(connection, file_format, database.version)
        yield connection


def read_header(connection: sqlite3.Connection) -> tuple[int, int, bool]:
    """The application id, the format's version, and whether there is a schema.

    Plain pragmas do not parse the schema. A newer one may hold SQL that this SQLite would report as damage.
    """
    application_id, version, schema_changes = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "schema_version")
    )
    return application_id, version, bool(schema_changes)


def present_as_current(connection: sqlite3.Connection, file_format: DatabaseFormat, version: int) -> None:
    """For this connection alone, show the tables that the version lacks as empty, and its lacking columns as null."""
    if version < file_format.version:
        for view in _views(file_format, version):
            connection.execute(view)


@cache
def _views(file_format: DatabaseFormat, version: int) -> list[str]:
    with (
        closing(file_format.example(version)) as old,
        closing(file_format.example(file_format.version)) as new,
    ):
        stored, wanted = columns_by_table(old), columns_by_table(new)
    views = []
    for table, columns in wanted.items():
        if lacking := ", ".join(f"NULL AS {name}" for name in columns[len(stored.get(table, ())) :]):
            rows = f"*, {lacking} FROM main.{table}" if table in stored else f"{lacking} WHERE 0"
            views.append(f"CREATE TEMP VIEW {table} AS SELECT {rows}")
    return views


def columns_by_table(connection: sqlite3.Connection) -> dict[str, list[str]]:
    tables = connection.execute(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    )
    return {
        table: [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))]
        for (table,) in tables
    }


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

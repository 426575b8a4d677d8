"""Moving entries between logs. Rows never change and ids are unique, so a copy can be repeated or resumed.

What is copied follows from the schema's keys. A table whose primary key begins with a reference to `entries`, or to
another such table, holds parts of entries. Any other table that is referred to is shared by many entries. The rest,
such as `bookmarks`, belong to one file and are not copied.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from soilprobe_edge.database import columns_by_table
from soilprobe_edge.log.schema import LOG_FORMAT

RowsByTable = dict[str, list[list[Any]]]
"""Each row is in the order of its table's columns. A row of an older format lacks the last ones."""


class _CopiedTable(NamedTuple):
    name: str
    columns: list[str]
    key: str
    """The first column of its primary key."""
    kind: str | None
    """Of the entries that have rows here, or None if those of any kind may."""
    shared: bool


@cache
def _copied_tables() -> list[_CopiedTable]:
    """Each comes after those that it refers to."""
    with closing(LOG_FORMAT.example(LOG_FORMAT.version)) as schema:
        columns = columns_by_table(schema)
        keys, references = (
            {table: schema.execute(query, (table,)).fetchall() for table in columns}
            for query in (
                "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk",
                'SELECT "from", "table" FROM pragma_foreign_key_list(?)',
            )
        )
    parents = {table: {parent for _, parent in found} - {table} for table, found in references.items()}
    copied: dict[str, _CopiedTable] = {}
    for table in TopologicalSorter(parents).static_order():
        key = keys[table][0][0] if keys[table] else ""
        owner = next((parent for column, parent in references[table] if column == key), None)
        kind, shared = None, False
        if owner == "entries":
            kind = table if len(keys[table]) == 1 else None
        elif owner:
            kind, shared = copied[owner].kind, copied[owner].shared
        elif any(table in others for others in parents.values()):
            shared = table != "entries"
        else:
            continue
        copied[table] = _CopiedTable(table, columns[table], key, kind, shared)
    return list(copied.values())


@cache
def _tables_of(kind: str) -> list[_CopiedTable]:
    parts = (table for table in _copied_tables() if not table.shared and table.name != "entries")
    return [table for table in parts if table.kind in (kind, None)]


def shared_rows(connection: sqlite3.Connection) -> RowsByTable:
    """The few rows that many entries refer to."""
    return {table.name: _select(connection, table.name) for table in _copied_tables() if table.shared}


def entry_rows(connection: sqlite3.Connection, counter: int) -> RowsByTable:
    """All the rows of one entry, or nothing if no entry has this counter."""
    entry = connection.execute("SELECT * FROM entries WHERE counter = ?", (counter,)).fetchone()
    if entry is None:
        return {}
    # The log that takes it gives it a counter of its own.
    return {"entries": [[None, *entry[1:]]]} | {
        table.name: _select(connection, table.name, f"{table.key} = ?", entry["id"])
        for table in _tables_of(entry["kind"])
    }


def entry_id(rows: RowsByTable) -> str:
    return str(rows["entries"][0][1])


def entry_kind(rows: RowsByTable) -> str:
    return str(rows["entries"][0][2])


def has_entry(connection: sqlite3.Connection, entry: str) -> bool:
    return bool(_select(connection, "entries", "id = ?", entry))


def counters_after(connection: sqlite3.Connection, entries: Iterable[str]) -> range:
    """From the latest of these entries that the log has, or else from its start."""
    find = "SELECT counter FROM entries WHERE id = ?"
    known = [counter for entry in entries for (counter,) in connection.execute(find, (entry,))]
    (last,) = connection.execute("SELECT coalesce(max(counter), 0) FROM entries").fetchone()
    return range(max(known, default=0) + 1, last + 1)


def add_rows(connection: sqlite3.Connection, rows: RowsByTable) -> bool:
    """False if they are an entry that the log already has."""
    if "entries" in rows and has_entry(connection, entry_id(rows)):
        return False
    for table in _copied_tables():
        for row in rows.get(table.name, ()):
            verb, columns = (
                "INSERT OR IGNORE" if table.shared else "INSERT",
                ", ".join(table.columns[: len(row)]),
            )
            connection.execute(
                f"{verb} INTO {table.name} ({columns}) VALUES ({', '.join('?' * len(row))})", row
            )
    return True


def _select(connection: sqlite3.Connection, table: str, where: str = "1", *values: str) -> list[list[Any]]:
    return [list(row) for row in connection.execute(f"SELECT * FROM {table} WHERE {where}", values)]

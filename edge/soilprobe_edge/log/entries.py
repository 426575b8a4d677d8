"""Queries that serve entries of any kind: which is the latest, which are the same, and which were withdrawn."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from soilprobe_edge.log.stamps import in_order

ENTRY = "log, time, time_source, rank"
"""With `id`, what `in_order` needs of an entry."""

WITHDRAWN = "withdrawn"


def rows_where(connection: sqlite3.Connection, kind: str, column: str, *values: str) -> sqlite3.Cursor:
    """The entries of a kind that have one of these values in a column, as they arrived."""
    return connection.execute(
        f"SELECT {kind}.*, {ENTRY} FROM {kind} CROSS JOIN entries USING (id) "
        f"WHERE {column} IN ({', '.join('?' * len(values))}) ORDER BY counter",
        values,
    )


def every_row(connection: sqlite3.Connection, kind: str) -> list[sqlite3.Row]:
    """From the earliest to the latest."""
    rows = connection.execute(
        f"SELECT {kind}.*, {ENTRY} FROM {kind} CROSS JOIN entries USING (id) ORDER BY counter"
    )
    return in_order((row, row) for row in rows)


def by_digest(connection: sqlite3.Connection, kind: str) -> dict[str, sqlite3.Row]:
    """The plans, lab orders or batches, withdrawn or not, from the earliest. One that was added twice comes once."""
    distinct: dict[str, sqlite3.Row] = {}
    for row in every_row(connection, kind):
        distinct.setdefault(row["digest"], row)
    return distinct


def withdrawn(connection: sqlite3.Connection) -> set[str]:
    """The subjects whose latest amendment withdraws them."""
    amendments = latest(rows_where(connection, "amendments", "property", WITHDRAWN), "subject")
    return {subject for subject, row in amendments.items() if json.loads(row["value"])}


def latest(rows: Iterable[sqlite3.Row], *columns: str) -> dict[Any, sqlite3.Row]:
    """Of the rows that agree in these columns, the one that stands."""
    rivals, key = defaultdict(list), itemgetter(*columns)
    for row in rows:
        rivals[key(row)].append((row, row))
    return {shared: in_order(found)[-1] if found[1:] else found[0][0] for shared, found in rivals.items()}


def digest_of(content: object) -> str:
    """Of anything that JSON can hold. Dates count as their text."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()[:32]

"""Models, and what was written on the laptop, to a probe. It checks each model for itself before making it active."""

import json
from pathlib import Path

from soilprobe_edge.database import snapshot
from soilprobe_edge.log.copying import entry_id, entry_rows
from soilprobe_edge.log.reader import has_log
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME
from soilprobe_edge.model.bundle import read_packed, sha256
from soilprobe_edge.store.models import Install
from soilprobe_export.remote.ssh import Remote, RemoteError

_RECORDS = ("surveys", "sampling_plans", "lab_orders", "lab_batches", "amendments")
"""The kinds of entry that are pushed. None refers by a foreign key to a scan, so any probe can take them."""


def push(bundle: Path, probe: Remote) -> Install:
    """Send a .soilmodel file, and give the model that is then active on the probe."""
    packed = read_packed(bundle)
    [active] = probe.ask("install", name=bundle.name, sha256=sha256(packed), bundle=packed)
    return Install(active["sha256"], active["name"])


def roll_back(probe: Remote) -> Install:
    """Make the probe go back to its previous model, and give that model."""
    [active] = probe.ask("rollback")
    return Install(active["sha256"], active["name"])


def read_records(data: Path) -> list[tuple[str, bytes]]:
    """The id and the packed rows of each of a folder's surveys, plans, lab orders, lab batches and amendments."""
    if not has_log(data):
        return []
    with snapshot(data / LOG_NAME, LOG_FORMAT) as connection:
        ids = " UNION ALL ".join(f"SELECT id FROM {kind}" for kind in _RECORDS)
        counters = connection.execute(f"SELECT counter FROM entries WHERE id IN ({ids}) ORDER BY counter")
        entries = (entry_rows(connection, counter) for (counter,) in counters)
        return [(entry_id(rows), json.dumps(rows).encode()) for rows in entries]


def push_records(records: list[tuple[str, bytes]], probe: Remote) -> dict[str, int]:
    """Send them all, and give by kind how many the probe did not have. It adds all of those or none."""
    digest = sha256(b"".join(rows for _, rows in records))
    try:
        [answer] = probe.ask("add", format=LOG_FORMAT.version, sha256=digest, entries=records)
    except RemoteError as error:
        raise RemoteError(
            f"the lab's results, orders, surveys and plans were not sent, because {error}"
        ) from error
    return dict(answer["added"])

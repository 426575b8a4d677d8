"""A soilprobe log, as a probe writes it or `pull` gathers it."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

import numpy as np

from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.flags import CAUTIONS
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME
from soilprobe_edge.tables import Cell
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.samples import Column
from soilprobe_export.library.source import Source
from soilprobe_export.library.wording import count, some

if TYPE_CHECKING:
    from soilprobe_edge.log.records import LoggedDepth

_APPLICATION_ID = slice(68, 72)


def recognises(source: Source) -> bool:
    # A new log has its application id only in its WAL.
    marked = int.from_bytes(source.head[_APPLICATION_ID]) == LOG_FORMAT.application_id
    return source.head.startswith(b"SQLite format 3\0") and (marked or source.path.name == LOG_NAME)


def read(source: Source) -> Measured:
    """The last scan of each depth, if it was accepted. The probe's predictions are no lab values, and are left out."""
    from soilprobe_edge.log.reader import read_log_file
    from soilprobe_edge.log.records import Status
    from soilprobe_edge.scanning.prediction import GRID, logged_bands

    left_out: dict[str, list[str]] = defaultdict(list)
    kept: list[LoggedDepth] = []
    probes = []
    with read_log_file(source.path) as log:
        depths = list(log.depths())
        has_real = not all(logged.emulated for logged in depths)
        values = np.empty((len(depths), GRID.bands))
        for logged in depths:
            if logged.emulated and has_real:
                left_out["emulated, beside real scans"].append(_id(logged))
            elif logged.result.status is not Status.ACCEPTED:
                left_out[logged.result.status].append(_id(logged))
            else:
                try:
                    values[len(kept)] = logged_bands(log, logged.result.scan_id)
                    kept.append(logged)
                    probes.append(log.probe_of(logged.result.scan_id))
                except DamagedError:
                    left_out["damaged"].append(_id(logged))
    if not kept:
        raise InputError(f"{source} holds no accepted scan: scan some cores, and pull again")

    notes = [f"{count(len(ids), 'depth')} left out as {why}: {some(ids)}" for why, ids in left_out.items()]
    if repeated := [name for name, times in Counter(map(_id, kept)).items() if times > 1]:
        notes.append(f"taken as replicates, since their cores share a name: {some(repeated)}")
    rows, places = (
        list(map(_cells, kept, probes)),
        [f"{source}, scan {logged.result.scan_id}" for logged in kept],
    )
    return Measured(
        str(source),
        GRID.centres,
        values[: len(kept)],
        "reflectance",
        columns={name: Column.of([row[name] for row in rows], places) for name in rows[0]},
        places=places,
        notes=notes,
        synthetic=any(logged.synthetic_soil for logged in kept),
    )


def _id(logged: "LoggedDepth") -> str:
    return f"{logged.core} {logged.result.depth.top_cm:g}-{logged.result.depth.bottom_cm:g}"


def _cells(logged: "LoggedDepth", probe_id: str) -> dict[str, Cell]:
    result, position = logged.result, logged.position
    return {
        "id": _id(logged),
        "core": logged.core.strip(),
        "top_cm": float(result.depth.top_cm),
        "bottom_cm": float(result.depth.bottom_cm),
        "horizon": result.horizon,
        "field": logged.field,
        "latitude": position.latitude if position else None,
        "longitude": position.longitude if position else None,
        "probe": logged.probe,
        "instrument": probe_id,
        "cautions": ";".join(flag for flag in result.flags if flag in CAUTIONS),
        "scan_id": result.scan_id,
    }

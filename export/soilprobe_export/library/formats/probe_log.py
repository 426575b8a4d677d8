"""A soilprobe log, as a probe writes it or `pull` gathers it."""

from collections import Counter, defaultdict

import numpy as np

from soilprobe_edge.database import DamagedError
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.schema import LOG_FORMAT, LOG_NAME
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.logged import LoggedScan, logged_columns, logged_scans
from soilprobe_export.library.source import Source
from soilprobe_export.library.wording import count, some

_APPLICATION_ID = slice(68, 72)


def recognises(source: Source) -> bool:
    # A new log has its application id only in its WAL.
    marked = int.from_bytes(source.head[_APPLICATION_ID]) == LOG_FORMAT.application_id
    return source.head.startswith(b"SQLite format 3\0") and (marked or source.path.name == LOG_NAME)


def read(source: Source) -> Measured:
    """The scan that stands at each depth, if it was accepted, with the lab's values and without the probe's."""
    from soilprobe_edge.log.reader import read_log_file
    from soilprobe_edge.log.records import Status
    from soilprobe_edge.scanning.prediction import GRID, logged_bands

    left_out: dict[str, list[str]] = defaultdict(list)
    kept: list[LoggedScan] = []
    with read_log_file(source.path) as log:
        scans, lab_units = logged_scans(log), log.lab.units
        has_real = not all(scan.profile.core.emulated or scan.profile.core.excluded for scan in scans)
        values = np.empty((len(scans), GRID.bands))
        for scan in scans:
            if scan.result in scan.profile.excluded:
                left_out["excluded"].append(scan.id)
            elif scan.profile.core.emulated and has_real:
                left_out["emulated, beside real scans"].append(scan.id)
            elif scan.result.status is not Status.ACCEPTED:
                left_out[scan.result.status].append(scan.id)
            else:
                try:
                    values[len(kept)] = logged_bands(log, scan.result.scan_id)
                    kept.append(scan)
                except DamagedError:
                    left_out["damaged"].append(scan.id)
    if not kept:
        raise InputError(f"{source} holds no accepted scan: scan some cores, and pull again")

    notes = [f"{count(len(ids), 'depth')} left out as {why}: {some(ids)}" for why, ids in left_out.items()]
    if repeated := [name for name, times in Counter(scan.id for scan in kept).items() if times > 1]:
        notes.append(f"taken as replicates, since their cores share a name: {some(repeated)}")
    places = [f"{source}, scan {scan.result.scan_id}" for scan in kept]
    return Measured(
        str(source),
        GRID.centres,
        values[: len(kept)],
        "reflectance",
        columns=logged_columns(kept, places, lab_units, source.options),
        places=places,
        notes=notes,
        synthetic=any(scan.profile.core.synthetic_soil for scan in kept),
    )

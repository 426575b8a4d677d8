"""How counts and calibrations are stored, and reading them back."""

import json
import sqlite3
import zlib
from itertools import groupby
from typing import Any

import numpy as np

from soilprobe_bridge.spectrometer import Calibration, Reading
from soilprobe_edge.database import DamagedError
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.records import Placement, References
from soilprobe_edge.probe_file.curves import Curve

_BYTES_PER_SUM = 4


def pack_reading(reading: Reading) -> dict[str, int | bytes | None]:
    # Grouping bytes of like weight lets the high ones, which hardly change, compress away.
    planes = reading.sums.astype("<u4").view(np.uint8).reshape(-1, _BYTES_PER_SUM).T
    return {
        "integration_us": reading.integration_us,
        "frames": reading.frames,
        "sums": zlib.compress(planes.tobytes()),
        "saturated": zlib.compress(reading.saturated.tobytes()),
        "cooling_flags": reading.cooling_flags,
    }


def unpack_reading(
    integration_us: int, frames: int, sums: bytes, saturated: bytes, cooling_flags: int | None
) -> Reading:
    planes = np.frombuffer(zlib.decompress(sums), np.uint8).reshape(_BYTES_PER_SUM, -1)
    return Reading(
        sums=np.frombuffer(planes.T.tobytes(), "<u4").astype(np.int64),
        saturated=np.frombuffer(zlib.decompress(saturated), np.bool_),
        frames=frames,
        integration_us=integration_us,
        cooling_flags=cooling_flags,
    )


def pack_fields(record: Calibration | Curve) -> str:
    return json.dumps(vars(record), sort_keys=True)


def _unpack_fields(text: str) -> dict[str, Any]:
    return {
        name: tuple(value) if isinstance(value, list) else value for name, value in json.loads(text).items()
    }


def read_scan(connection: sqlite3.Connection, scan_id: str) -> tuple[References, list[Placement]]:
    row = connection.execute(
        "SELECT reference_set, curve FROM scans JOIN reference_sets ON reference_sets.id = reference_set "
        "LEFT JOIN curves ON curves.id = panel WHERE scans.id = ?",
        (scan_id,),
    ).fetchone()
    if row is None:
        raise InputError(f"the log has no counts for scan {scan_id}: take an id from `soilprobe results`")
    reference_set, curve = row
    (white,), (dark,) = (_placements(connection, reference_set, role) for role in ("white", "dark"))
    panel = Curve(**_unpack_fields(curve)) if curve else None
    references = References(tuple(read_calibrations(connection, reference_set)), white, dark, panel)
    return references, _placements(connection, scan_id, "sample")


def read_calibrations(connection: sqlite3.Connection, reference_set: str) -> list[Calibration]:
    rows = connection.execute(
        "SELECT calibration FROM readings JOIN spectrometers ON spectrometer = id "
        "WHERE entry = ? AND role = 'white' AND replicate = 0 ORDER BY channel",
        (reference_set,),
    )
    return [Calibration(**_unpack_fields(text)) for (text,) in rows]


def _placements(connection: sqlite3.Connection, entry: str, role: str) -> list[Placement]:
    rows = connection.execute(
        "SELECT replicate, integration_us, frames, sums, saturated, cooling_flags FROM readings "
        "WHERE entry = ? AND role = ? ORDER BY replicate, channel",
        (entry, role),
    )
    try:
        return [
            tuple(unpack_reading(*row[1:]) for row in readings)
            for _, readings in groupby(rows, lambda row: row["replicate"])
        ]
    except zlib.error as error:
        raise DamagedError("its counts fail their checksum: use the spectrum in its core's CSV") from error

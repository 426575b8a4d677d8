"""Where a core was taken."""

from collections.abc import Iterable
from typing import NamedTuple


class Position(NamedTuple):
    """WGS 84 degrees, and metres above sea level. A single GPS fix also has the receiver's quality and HDOP."""

    latitude: float
    longitude: float
    altitude_m: float | None = None
    quality: int | None = None
    hdop: float | None = None


def median_position(positions: Iterable[Position | None]) -> Position | None:
    """The median of those that are known, since a receiver wanders while it stands still."""
    if not (known := [position for position in positions if position]):
        return None
    altitudes = [position.altitude_m for position in known if position.altitude_m is not None]
    return Position(
        _median([position.latitude for position in known]),
        _median([position.longitude for position in known]),
        _median(altitudes) if altitudes else None,
    )


def _median(values: list[float]) -> float:
    """The lower of two middle values. Importing `statistics` for it would slow every command's start."""
    return sorted(values)[(len(values) - 1) // 2]

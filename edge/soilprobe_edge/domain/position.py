"""Where a core was taken."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from soilprobe_edge.errors import InputError

_DEGREES = r"([-+]?\d+(?:[.,]\d+)?)"
_POSITION = re.compile(rf"{_DEGREES}(?:\s*[;,]\s+|\s*;|\s+){_DEGREES}|([-+]?\d+\.\d+),([-+]?\d+\.\d+)")
_EARTH_RADIUS_M = 6_371_008.8


class Position(NamedTuple):
    """WGS 84 degrees, and metres above sea level. A single GPS fix also has the receiver's quality and HDOP."""

    latitude: float
    longitude: float
    altitude_m: float | None = None
    quality: int | None = None
    hdop: float | None = None


def parse_position(text: str) -> Position:
    """Read a latitude and a longitude in degrees, as `52.1,-0.4` or `52,1; -0,4`."""
    if not (found := _POSITION.fullmatch(text.replace("\N{MINUS SIGN}", "-").strip())):
        raise InputError(
            f"cannot read the position {text[:60]!r}: give latitude and longitude, as 52.1037,-0.4215"
        )
    latitude, longitude = (float(degrees.replace(",", ".")) for degrees in found.groups() if degrees)
    return require_position(Position(latitude, longitude))


def require_position(position: Position) -> Position:
    if not (abs(position.latitude) <= 90 and abs(position.longitude) <= 180):
        raise InputError(
            f"{position.latitude:g}, {position.longitude:g} is nowhere: give the latitude, then the longitude, "
            "in degrees"
        )
    return position


def distance_m(start: Position, end: Position) -> float:
    """Along a sphere, which is within 0.6 % of the way along the ellipsoid."""
    east, north, up = _direction(start, end)
    return _EARTH_RADIUS_M * math.atan2(math.hypot(east, north), up)


def bearing_deg(start: Position, end: Position) -> float:
    """Clockwise from true north, from 0 to 360."""
    east, north, _ = _direction(start, end)
    return math.degrees(math.atan2(east, north)) % 360


def _direction(start: Position, end: Position) -> tuple[float, float, float]:
    """The unit vector from the Earth's centre to `end`, along east, north and up at `start`."""
    here, there, turn = map(math.radians, (start.latitude, end.latitude, end.longitude - start.longitude))
    level = math.cos(there) * math.cos(turn)
    return (
        math.cos(there) * math.sin(turn),
        math.cos(here) * math.sin(there) - math.sin(here) * level,
        math.sin(here) * math.sin(there) + math.cos(here) * level,
    )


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

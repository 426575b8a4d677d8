"""Positions and times from a GPS receiver's NMEA 0183 sentences."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from operator import xor

_SENTENCE = re.compile(rb"\$([^$*\x00-\x1f\x7f-\xff]{5,120})\*([0-9A-Fa-f]{2})")
_LONGEST = 124
# GPS, differential, PPS and two kinds of RTK. The others are no fix, dead reckoning, typed in, or simulated.
_MEASURED_QUALITIES = range(1, 6)
# An old receiver whose week counter has rolled over reports a date about twenty years back.
_PLAUSIBLE_YEARS = range(2025, 2080)


@dataclass(frozen=True)
class Fix:
    """WGS 84 degrees, and metres above sea level."""

    latitude: float
    longitude: float
    altitude_m: float | None = None
    quality: int | None = None
    hdop: float | None = None


@dataclass(frozen=True)
class Sentence:
    """From GGA or RMC. With no position, it says that the receiver has no fix."""

    kind: str
    position: Fix | None = None
    time: datetime | None = None


def checksum(body: bytes) -> int:
    return reduce(xor, body, 0)


class SentenceDecoder:
    """Takes bytes in pieces of any size. Whatever is not a whole, intact sentence is passed over."""

    def __init__(self) -> None:
        self._unread = b""

    def feed(self, data: bytes) -> list[Sentence]:
        heard = self._unread + data
        sentences, end = [], 0
        for match in _SENTENCE.finditer(heard):
            end = match.end()
            fields = match[1].decode().split(",")
            kind = fields[0][2:]
            if checksum(match[1]) == int(match[2], 16) and kind in _READERS and not fields[0].startswith("P"):
                with suppress(ValueError, IndexError):
                    sentences.append(_READERS[kind](fields))
        self._unread = heard[end:][-_LONGEST:]
        return sentences


def _gga(fields: list[str]) -> Sentence:
    quality = int(fields[6] or 0)
    if quality not in _MEASURED_QUALITIES:
        return Sentence("GGA")
    return Sentence("GGA", Fix(*_degrees(fields[2:6]), _number(fields[9]), quality, _number(fields[8])))


def _rmc(fields: list[str]) -> Sentence:
    if fields[2] != "A" or fields[12:13] in (["E"], ["M"], ["N"], ["S"]):
        return Sentence("RMC")
    time = datetime.strptime(fields[9] + fields[1][:6], "%d%m%y%H%M%S").replace(tzinfo=UTC)
    return Sentence("RMC", Fix(*_degrees(fields[3:7])), time if time.year in _PLAUSIBLE_YEARS else None)


def _degrees(fields: list[str]) -> tuple[float, float]:
    latitude, north, longitude, east = fields
    position = _angle(latitude, ("N", "S").index(north), 90), _angle(longitude, ("E", "W").index(east), 180)
    if position == (0, 0):
        raise ValueError("some receivers give 0,0 for no position")
    return position


def _angle(text: str, negative: int, most: int) -> float:
    match = re.fullmatch(r"(\d{1,3})([0-5]\d(?:\.\d*)?)", text)
    if not match or (angle := int(match[1]) + float(match[2]) / 60) > most:
        raise ValueError("not degrees and minutes")
    return -angle if negative else angle


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(r"-?\d+(\.\d*)?", text) else None


_READERS = {"GGA": _gga, "RMC": _rmc}

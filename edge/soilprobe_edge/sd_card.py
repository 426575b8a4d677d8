"""The state of the SD card or USB stick that holds the data folder is doing."""

import os
import shutil
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

_BYTES_PER_DEPTH = 30_000
_FEWEST_DEPTHS, _FEW_DEPTHS = 300, 10_000


class CardState(StrEnum):
    OK = "ok"
    LOW = "low"
    FULL = "full"
    """Too little room to count on for a day's work."""
    READ_ONLY = "read_only"


@dataclass(frozen=True)
class CardStatus:
    state: CardState
    message: str
    """With the remedy, unless all is well."""


def card_status(data: Path) -> CardStatus:
    """Cheap enough to ask at every step. The folder need not exist yet."""
    place = nearest_existing(data)
    free = shutil.disk_usage(place).free
    depths = free // _BYTES_PER_DEPTH
    room = f"{free / 1e6:,.0f} MB free, enough for {depths:,} depths"
    if not os.access(place, os.W_OK):
        message = f"{place} is read-only: check its permissions, or pull the scans and replace the SD card"
        return CardStatus(CardState.READ_ONLY, message)
    if depths >= _FEW_DEPTHS:
        return CardStatus(CardState.OK, room)
    state = CardState.FULL if depths < _FEWEST_DEPTHS else CardState.LOW
    return CardStatus(state, f"only {room}: delete other files, or use a larger SD card")


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.absolute().parents) if os.access(place, os.F_OK))

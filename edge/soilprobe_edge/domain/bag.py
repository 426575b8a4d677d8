"""Soil that is set aside for the lab."""

import hashlib
from typing import NamedTuple

from soilprobe_edge.domain.depth import Depth

CALIBRATION, AUDIT = "calibration", "audit"

_SYMBOLS = "23456789CDFHJKMNPRTVWX"
"""None can be taken for another in handwriting, and without vowels they spell no word, month or exponent."""


class Bag(NamedTuple):
    id: str
    purpose: str
    """`calibration` if it was chosen for what it would teach a model, `audit` if it was drawn at random."""
    inclusion_probability: float | None = None
    """Its chance of being drawn, if it was."""


def bag_id(core_id: str, depth: Depth) -> str:
    """Such as `K7M4-TX2P`. It follows from the soil alone, so every laptop and probe gives a bag the same id."""
    number = int.from_bytes(hashlib.sha256(f"{core_id} {depth}".encode()).digest())
    letters = _SYMBOLS.lstrip("23456789")  # A spreadsheet leaves alone what starts with a letter.
    symbols = []
    for choices in (letters, *[_SYMBOLS] * 3, "-", *[_SYMBOLS] * 4):
        number, index = divmod(number, len(choices))
        symbols.append(choices[index])
    return "".join(symbols)

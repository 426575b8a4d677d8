"""The units that soilprobe knows: how each is spelt, what it measures, and the values that it allows."""

import math
import re
import unicodedata
from enum import Flag, auto
from functools import lru_cache
from typing import NamedTuple


class Quantity(Flag):
    MASS_SHARE = auto()
    VOLUME_SHARE = auto()
    DENSITY = auto()
    OTHER = auto()
    """Never converted."""


class _Unit(NamedTuple):
    kind: Quantity
    factor: float = 1.0
    """To a share of the whole, or to g/cm3."""
    lowest: float = 0.0
    highest: float = math.inf


def _shares(kind: Quantity, whole: float, *spellings: str) -> dict[str, _Unit]:
    return dict.fromkeys(spellings, _Unit(kind, 1 / whole, highest=whole))


_UNITS = {
    **_shares(Quantity.MASS_SHARE | Quantity.VOLUME_SHARE, 100.0, "%"),
    **_shares(Quantity.MASS_SHARE, 100.0, "g/100g"),
    **_shares(Quantity.MASS_SHARE, 1e3, "g/kg", "mg/g"),
    **_shares(Quantity.MASS_SHARE, 1e6, "mg/kg", "ppm"),
    **_shares(Quantity.MASS_SHARE, 1.0, "g/g", "kg/kg", "fraction"),
    **_shares(Quantity.VOLUME_SHARE, 100.0, "vol%"),
    **_shares(Quantity.VOLUME_SHARE, 1.0, "m3/m3", "cm3/cm3"),
    **dict.fromkeys(("g/cm3", "Mg/m3"), _Unit(Quantity.DENSITY)),
    **dict.fromkeys(("t/m3", "kg/dm3"), _Unit(Quantity.DENSITY, lowest=-math.inf)),
    "kg/m3": _Unit(Quantity.DENSITY, 1e-3),
    "pH": _Unit(Quantity.OTHER, highest=14.0),
    **dict.fromkeys(
        (
            *("cmol/kg", "cmolc/kg", "cmol(c)/kg", "cmol(+)/kg", "meq/100g"),
            *("mmol/kg", "mmolc/kg", "mmol(c)/kg", "mmolc/dm3"),
            *("g/dm3", "mg/dm3", "g/L", "mg/L", "t/ha", "kg/ha"),
            *("dS/m", "mS/m", "mS/cm", "uS/cm", "μS/cm"),
        ),
        _Unit(Quantity.OTHER),
    ),
}
_IN_ANY_CASE = {spelling.casefold(): unit for spelling, unit in _UNITS.items()}
_PER = re.compile(r"[ .·](\w+?)\^?-(?:1|(3))$")
"""As journals write it: g kg-1, g cm-3."""
_PERCENT_BY_MASS = ("percent", "wt%", "wt.%", "%w/w")


@lru_cache  # Every layer of every core asks.
def plain_unit(unit: str | None) -> str:
    """One spelling for a unit that people write in many ways. Letter case is kept, since Mg/m3 is not mg/m3."""
    spelling = unicodedata.normalize("NFKC", unit or "").replace("\N{MINUS SIGN}", "-")
    spelling = "".join(_PER.sub(r"/\1\2", spelling).split())
    return "%" if spelling.casefold() in _PERCENT_BY_MASS else spelling


def bounds_of(unit: str | None) -> tuple[float, float]:
    """The lowest and highest value that a unit allows. An undeclared or unknown unit sets no limits."""
    known = _IN_ANY_CASE.get(plain_unit(unit).casefold())
    return (known.lowest, known.highest) if known else (-math.inf, math.inf)


def factors_of(kind: Quantity) -> dict[str, float]:
    """By plain spelling, what converts a unit of this kind to a share of 1 or to g/cm3. The usual unit is first."""
    return {spelling: unit.factor for spelling, unit in _UNITS.items() if kind in unit.kind}

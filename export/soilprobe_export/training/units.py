"""The values that a declared unit allows."""

import math
import re
import unicodedata

_WHOLES = {"%": 100.0, "percent": 100.0, "g/100g": 100.0, "g/kg": 1e3, "mg/g": 1e3, "mg/kg": 1e6, "ppm": 1e6}
_WHOLES |= {"g/g": 1.0, "kg/kg": 1.0, "m3/m3": 1.0, "cm3/cm3": 1.0, "fraction": 1.0, "ph": 14.0}
_WHOLES |= {"wt%": 100.0, "wt.%": 100.0, "%w/w": 100.0, "vol%": 100.0}
_NEVER_NEGATIVE = frozenset(
    {"cmol/kg", "cmolc/kg", "cmol(c)/kg", "cmol(+)/kg", "mmol/kg", "mmolc/kg", "mmol(c)/kg", "meq/100g"}
    | {"g/cm3", "kg/m3", "mg/m3", "g/dm3", "mg/dm3", "mmolc/dm3", "g/l", "mg/l", "t/ha", "kg/ha"}
    | {"ds/m", "ms/m", "ms/cm", "us/cm", "μs/cm"}
)
_PER = re.compile(r"[ .·](\w+?)\^?-(?:1|(3))$")
"""As journals write it: g kg-1, g cm-3."""


def bounds_of(unit: str | None) -> tuple[float, float]:
    """An undeclared or unknown unit sets no limits."""
    spelling = unicodedata.normalize("NFKC", unit or "").casefold().replace("\N{MINUS SIGN}", "-")
    key = "".join(_PER.sub(r"/\1\2", spelling).split())
    if key in _WHOLES:
        return 0.0, _WHOLES[key]
    return (0.0 if key in _NEVER_NEGATIVE else -math.inf), math.inf

"""The values that a declared unit allows."""

import math

from soilprobe_edge.units import plain_unit

_WHOLES = {"%": 100.0, "vol%": 100.0, "g/100g": 100.0, "g/kg": 1e3, "mg/g": 1e3, "mg/kg": 1e6, "ppm": 1e6}
_WHOLES |= {"g/g": 1.0, "kg/kg": 1.0, "m3/m3": 1.0, "cm3/cm3": 1.0, "fraction": 1.0, "ph": 14.0}
_NEVER_NEGATIVE = frozenset(
    {"cmol/kg", "cmolc/kg", "cmol(c)/kg", "cmol(+)/kg", "mmol/kg", "mmolc/kg", "mmol(c)/kg", "meq/100g"}
    | {"g/cm3", "kg/m3", "mg/m3", "g/dm3", "mg/dm3", "mmolc/dm3", "g/l", "mg/l", "t/ha", "kg/ha"}
    | {"ds/m", "ms/m", "ms/cm", "us/cm", "μs/cm"}
)


def bounds_of(unit: str | None) -> tuple[float, float]:
    """An undeclared or unknown unit sets no limits."""
    key = plain_unit(unit).casefold()
    if key in _WHOLES:
        return 0.0, _WHOLES[key]
    return (0.0 if key in _NEVER_NEGATIVE else -math.inf), math.inf

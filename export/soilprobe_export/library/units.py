"""Units as labs write them: in a header, in a column's name, and in each other's place."""

import re

from soilprobe_edge.domain.units import Quantity, bounds_of, factors_of, plain_unit
from soilprobe_export.library.cells import plain_name

_BY_SUFFIX = {
    **{"vol_pct": "vol%", "pct": "%", "percent": "%", "ppm": "ppm", "mg_kg": "mg/kg", "g_kg": "g/kg"},
    **{"gkg": "g/kg", "g_cm3": "g/cm3", "kg_m3": "kg/m3", "cmol_kg": "cmol/kg"},
}
_CHARGE = re.compile(r"cmol\(?[c+]?\)?/kg|meq/100g")


def is_unit(text: str) -> bool:
    """Whether it is one of those that soilprobe knows."""
    return bool(text) and bounds_of(text) != bounds_of(None)


def unit_in(header: str) -> str | None:
    """The unit that a header such as `Clay (g/kg)`, `Clay [%]` or `Clay, %` ends with."""
    return _split_header(header)[1]


def split_unit(name: str) -> tuple[str, str | None]:
    """What is measured, as a plain name, and its unit: `Clay (%)` and `clay_pct` are both clay in %."""
    measured, unit = _split_header(name)
    stem = plain_name(measured)
    suffix = next((suffix for suffix in _BY_SUFFIX if stem.endswith(f"_{suffix}")), None)
    return (stem.removesuffix(f"_{suffix}"), unit or _BY_SUFFIX[suffix]) if suffix else (stem, unit)


def conversion(unit: str, wanted: str) -> float | None:
    """What turns a value in one unit into the other. None if they measure different things."""
    first, second = (_CHARGE.sub("cmol/kg", plain_unit(one)) for one in (unit, wanted))
    if first.casefold() == second.casefold():
        return 1.0
    for kind in Quantity.MASS_SHARE, Quantity.VOLUME_SHARE, Quantity.DENSITY:
        factors = {spelling.casefold(): factor for spelling, factor in factors_of(kind).items()}
        if first.casefold() in factors and second.casefold() in factors:
            return factors[first.casefold()] / factors[second.casefold()]
    return None


def _split_header(header: str) -> tuple[str, str | None]:
    for gap in re.finditer(r"(?<=.)[ ,(\[]+|(?<=.)(?=%)", header):
        ending = re.sub(r"[)\]]$", "", header[gap.end() :])
        if is_unit(ending) and ending.casefold() != "ph":  # In `Buffer pH` it is what was measured.
            return header[: gap.start()], ending
    return header, None

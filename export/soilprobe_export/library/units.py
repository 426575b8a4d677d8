"""Units as labs write them: in a header, in a column's name, and in each other's place."""

import re
from collections.abc import Iterable
from functools import lru_cache
from statistics import median

from soilprobe_edge.domain.targets import target_label, unit_in_name
from soilprobe_edge.domain.units import Quantity, bounds_of, factors_of, plain_unit
from soilprobe_export.library.cells import plain_name

_CHARGE = re.compile(r"cmol\(?[c+]?\)?/kg|meq/100g")
_SLIP_OF_A_UNIT = 7
"""Values so many times the probe's are more likely in another unit than the probe is to be that far out."""
_FEWEST_TO_COMPARE = 5


def is_unit(text: str) -> bool:
    """Whether it is one of those that soilprobe knows."""
    return bool(text) and bounds_of(text) != bounds_of(None)


def unit_in(header: str) -> str | None:
    """The unit that a header such as `Clay (g/kg)`, `Clay [%]` or `Clay, %` ends with."""
    return _split_header(header)[1]


@lru_cache(maxsize=1024)
def split_unit(name: str) -> tuple[str, str | None]:
    """What is measured, as a plain name, and its unit: `TOC (%)` and `oc_pct` are both organic_carbon in %."""
    measured, unit = _split_header(name)
    return plain_name(target_label(measured)), unit or unit_in_name(name)


@lru_cache(maxsize=1024)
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


def slip_of_a_unit(pairs: Iterable[tuple[float, float]]) -> float | None:
    """How many times the model's values the lab's are, if that suggests another unit. Pairs are (lab, model)."""
    ratios = [measured / estimated for measured, estimated in pairs if measured > 0 and estimated > 0]
    is_far = len(ratios) >= _FEWEST_TO_COMPARE and not 1 / _SLIP_OF_A_UNIT < median(ratios) < _SLIP_OF_A_UNIT
    return median(ratios) if is_far else None

"""Depths in a core, their arithmetic, and how people write them."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from soilprobe_edge.errors import InputError

MOST_DEPTHS = 1000
DEPTH_DECIMALS = 6
"""Rounding to these undoes binary error, so that steps of 0.1 cm meet exactly."""
FORMS = "give top:bottom:step in cm, as 0:100:10, or horizons, as Ap=0-23,Bt=23-61"

_CM = r"(-?(?:\d+[.,]?\d*|[.,]\d+))"
_DEPTH = re.compile(rf"{_CM}(?:\s*(?:cm\s*)?(?:[-\u2013\u2014]|to)\s*{_CM})?\s*(?:cm)?", re.IGNORECASE)
# A number before a colon is a slip in top:bottom:step, and is not the name of a horizon.
_HORIZON = re.compile(r"(?![\s\d.]+:)\s*(?:([^=]*[^=\s])\s*[=:])?(.*)", re.DOTALL)


class Depth(NamedTuple):
    """From a top to a bottom, in cm below the surface. Litter above the mineral soil has negative depths."""

    top_cm: float
    bottom_cm: float

    def __str__(self) -> str:
        return f"{self.top_cm:g}-{self.bottom_cm:g} cm"

    @property
    def thickness(self) -> float:
        return self.bottom_cm - self.top_cm

    @property
    def middle(self) -> float:
        return (self.top_cm + self.bottom_cm) / 2

    def holds(self, other: "Depth") -> bool:
        """Whether all of the other lies in this. A single depth on a boundary belongs to the layer below."""
        return self == other or (self.top_cm <= other.top_cm < self.bottom_cm >= other.bottom_cm)

    def overlap(self, other: "Depth") -> "Depth | None":
        """The part that lies in both. Depths that only touch have none."""
        (top, bottom), (other_top, other_bottom) = self, other
        if top >= other_bottom or bottom <= other_top or top >= bottom or other_top >= other_bottom:
            return None
        # A survey asks this millions of times, and mostly of a layer that lies wholly inside.
        if other_top <= top and bottom <= other_bottom:
            return self
        return Depth(max(top, other_top), min(bottom, other_bottom))


DepthPlan = Mapping[Depth, str | None]
"""The depths at which a core is to be scanned, from the top down, each with its horizon's name if it has one."""


def depth_label(depth: Depth, horizon: str | None) -> str:
    return f"{horizon} {depth}" if horizon else str(depth)


def parse_depth(text: str) -> Depth:
    """Read one depth in cm, such as `10-20`, `10 to 20 cm`, `2,5-7,5` or `-4-0`.

    A lone `15` is `Depth(15, 15)`. The ends come as they were written, so the caller decides whether to allow a
    negative, reversed or empty depth. Raises `InputError` for any other text.
    """
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
    if not (found := _DEPTH.fullmatch(plain)):
        raise InputError(f"cannot read the depth {text[:40]!r}: write it in cm, as 10-20 or 15")
    return Depth(*(float(end.replace(",", ".")) for end in (found[1], found[2] or found[1])))


def parse_horizon(text: str) -> tuple[Depth, str | None]:
    """Read a depth that may have a name before it, as `Ap=0-23` has."""
    found = _HORIZON.fullmatch(text)
    return (parse_depth(found[2]), found[1]) if found else (parse_depth(text), None)


def parse_steps(text: str) -> list[Depth]:
    """Read `top:bottom:step` in cm. The last depth is thinner if the step does not divide the core."""
    try:
        top, bottom, step = map(float, text.replace(",", ".").split(":"))
    except ValueError:
        raise InputError(f"cannot read the depths {text!r}: {FORMS}") from None
    if not (0 <= top < bottom < math.inf and 0.1 <= step < math.inf):
        raise InputError(
            f"the depths {text!r} do not go down a core: give a top of 0 or more, a deeper bottom, "
            "and a step of at least 0.1 cm"
        )
    if step > round(bottom - top, DEPTH_DECIMALS):
        raise InputError(f"the step of {text!r} is longer than the core: {FORMS}")
    steps = round((bottom - top) / step, DEPTH_DECIMALS)
    if steps > MOST_DEPTHS:
        raise InputError(f"{text!r} makes over {MOST_DEPTHS} depths: give centimetres, or a larger step")
    tops = [round(top + index * step, DEPTH_DECIMALS) for index in range(math.ceil(steps))]
    return [Depth(*ends) for ends in zip(tops, [*tops[1:], bottom], strict=True)]


def require_downward(depth: Depth) -> Depth:
    """Refuse a depth that is above the surface, or has no thickness."""
    if not 0 <= depth.top_cm < depth.bottom_cm < math.inf:
        raise InputError(f"{depth} does not go down a core: give the top, then a deeper bottom")
    return depth

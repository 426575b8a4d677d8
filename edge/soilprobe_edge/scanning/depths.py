"""The depths of a core, from even steps or a list of horizons."""

import math
import re
from contextlib import suppress
from itertools import pairwise

from soilprobe_edge.errors import InputError
from soilprobe_edge.log.records import Depth, Plan, depth_label

_MOST_DEPTHS = 1000
_DECIMALS = 6  # Undoes binary rounding, so that steps of 0.1 meet exactly.
_CM = r"(\d+(?:\.\d+)?)"
# A number before a colon is a slip in top:bottom:step, and no horizon's name.
_LAYER = re.compile(rf"(?![\s\d.]+:)\s*(?:([^=]*[^=\s])\s*[=:]\s*)?{_CM}\s*[-\u2013]\s*{_CM}\s*(?:cm\s*)?")
_FORMS = "give top:bottom:step in cm, as 0:100:10, or horizons, as Ap=0-23,Bt=23-61"


def parse_depths(text: str) -> Plan:
    """With even steps, the last depth is thinner if the step does not divide the core."""
    layers = [_LAYER.fullmatch(part) for part in text.split(",")]
    if not all(layers):
        return dict.fromkeys(_even_steps(text))
    named = [(Depth(float(layer[2]), float(layer[3])), layer[1]) for layer in layers if layer]
    named.sort(key=lambda layer: layer[0])
    for upper, lower in pairwise(named):
        if lower[0].top_cm < upper[0].bottom_cm:
            raise InputError(
                f"{depth_label(*upper)} and {depth_label(*lower)} overlap: let them meet at one depth"
            )
    return require_plan(dict(named))


def require_plan(plan: Plan) -> Plan:
    if not 0 < len(plan) <= _MOST_DEPTHS:
        raise InputError(f"a core cannot have {len(plan)} depths: give 1 to {_MOST_DEPTHS}")
    for depth, horizon in plan.items():
        if not 0 <= depth.top_cm < depth.bottom_cm < math.inf:
            raise InputError(f"{depth} does not go down a core: give the top, then a deeper bottom")
        if horizon is not None:
            require_line(horizon, "name a horizon")
    return plan


def describe_plan(plan: Plan) -> str:
    return f"{Depth(min(plan).top_cm, max(plan).bottom_cm)} in {len(plan)} depth{'s' * (len(plan) > 1)}"


def even_step(plan: Plan) -> float | None:
    """The step that gives this very plan, if there is one."""
    first, bottom = min(plan), max(plan).bottom_cm
    step = round(first.bottom_cm - first.top_cm, _DECIMALS)
    with suppress(InputError):
        if parse_depths(f"{first.top_cm}:{bottom}:{step}") == plan:
            return step
    return None


def horizons_text(plan: Plan) -> str:
    """What `parse_depths` would make this plan of."""
    return ",".join(f"{f'{name}=' if name else ''}{top:g}-{bottom:g}" for (top, bottom), name in plan.items())


def find_depth(plan: Plan, text: str) -> Depth:
    """From a horizon's name, a top and bottom such as 20-30, or a top."""
    wanted = text.strip().removesuffix("cm").replace(" ", "")
    found = [depth for depth, horizon in plan.items() if horizon == text.strip()] or [
        depth for depth in plan if wanted in (f"{depth.top_cm:g}", f"{depth.top_cm:g}-{depth.bottom_cm:g}")
    ]
    if len(found) != 1:
        raise InputError(
            f"{text!r} is not one depth of this core: give its top in cm, such as {min(plan).top_cm:g}"
        )
    return found[0]


def require_line(text: str, purpose: str) -> None:
    if not text.strip() or not text.isprintable():
        raise InputError(f"{text!r} cannot {purpose}: give one line of visible text")


def _even_steps(text: str) -> list[Depth]:
    try:
        top, bottom, step = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"cannot read the depths {text!r}: {_FORMS}") from None
    if not (0 <= top < bottom < math.inf and 0.1 <= step < math.inf):
        raise InputError(
            f"the depths {text!r} do not go down a core: give a top of 0 or more, a deeper bottom, "
            "and a step of at least 0.1 cm"
        )
    if step > round(bottom - top, _DECIMALS):
        raise InputError(f"the step of {text!r} is longer than the core: {_FORMS}")
    steps = round((bottom - top) / step, _DECIMALS)
    if steps > _MOST_DEPTHS:
        raise InputError(f"{text!r} makes over {_MOST_DEPTHS} depths: give centimetres, or a larger step")
    tops = [round(top + index * step, _DECIMALS) for index in range(math.ceil(steps))]
    return [Depth(*ends) for ends in zip(tops, [*tops[1:], bottom], strict=True)]

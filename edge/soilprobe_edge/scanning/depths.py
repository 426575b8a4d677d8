"""The depths of a core, from even steps or a list of horizons."""

import math
import re
import unicodedata
from contextlib import suppress
from itertools import pairwise

from soilprobe_edge.domain.core import require_line
from soilprobe_edge.domain.depth import (
    DEPTH_DECIMALS,
    FORMS,
    MOST_DEPTHS,
    Depth,
    DepthPlan,
    depth_label,
    parse_depth,
    parse_steps,
    require_downward,
)
from soilprobe_edge.errors import InputError

_NUMBER = r"(?:\d{1,9}(?:[.,]\d{1,20})?|\.\d{1,20})"
_STEPS = re.compile(r"[^:]*:[^:]*:[^:]*")
_RANGE = re.compile(rf"-?{_NUMBER}(?: ?cm)? ?(?:-|to) ?-?{_NUMBER}(?: ?cm\b)?", re.IGNORECASE)
_BETWEEN = re.compile(r"[ ,;]+")
_NAMED = re.compile(r"(?P<name>[^=:,;]*[^=:,; -])(?: ?[=:] ?| - | )")
_LEFT_OVER = re.compile(r"[\d.]+ |-|(?:to|cm) |.*\d ?(?:-|to) ?-?\d", re.IGNORECASE)
_STRAY = re.compile(r"(?:.* )?[\d.]+$|(?:mm|cm|m|in|inch|inches|ft|to)\b")
_THREE_BY_COMMAS = re.compile(r"(?<!\d)(?<!\d,)\d+,\d+,\d+(?!,?\d)")
_PART_THEM = "put a semicolon or a space between the depths"
_DASHES = dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), "-")
_LONGEST_TEXT = 40 * MOST_DEPTHS
_LONGEST_LAYER = 80


def parse_depths(text: str) -> DepthPlan:
    """Read a core's depths in cm: even steps, as `0:100:10`, or horizons, as `Ap 0-23, Bt 23-61`.

    Gives each `Depth` from the top down, with its horizon's name or None. With even steps, the last depth is
    thinner if the step does not divide the core. Text that could mean two things is refused.
    """
    lines = unicodedata.normalize("NFKC", text).translate(_DASHES).splitlines()
    plain = " ".join(";".join(lines).split()).strip(" ,;")
    if _STEPS.fullmatch(plain) and not _RANGE.search(plain):
        return dict.fromkeys(parse_steps(plain))
    if doubt := _THREE_BY_COMMAS.search(plain[:_LONGEST_TEXT]):
        raise InputError(f"either comma of {doubt[0]} may be the decimal one: {_PART_THEM}")
    readings = _readings(plain) if 0 < len(plain) <= _LONGEST_TEXT else []
    if not readings:
        raise InputError(f"cannot read the depths {text[:80]!r}: {FORMS}")
    plans, refusals = [], []
    for layers in readings:
        try:
            plans.append(_plan_of(layers))
        except InputError as error:
            refusals.append(error)
    if not plans:
        raise refusals[0]
    if plans[0] != plans[-1]:
        raise InputError(
            f"{text[:80]!r} may mean {horizons_text(plans[0])} or {horizons_text(plans[1])}: {_PART_THEM}"
        )
    return plans[0]


_Layers = list[tuple[Depth, str | None]]


def _readings(text: str) -> list[_Layers]:
    """A comma between digits is either a decimal mark throughout, or never. So there are at most two."""
    parted = re.sub(r"(?<=\d),(?=\d)", ";", text)
    return [layers for one in dict.fromkeys([parted, text]) if (layers := _layers(one))]


def _layers(text: str) -> _Layers:
    """Empty unless all of the text is understood."""
    layers: _Layers = []
    start = 0
    while start < len(text):
        if (found := _next_layer(text, start)) is None:
            return []
        name, depth = found
        layers.append((parse_depth(depth[0]), name))
        start = gap.end() if (gap := _BETWEEN.match(text, depth.end())) else len(text)
    return layers


def _next_layer(text: str, start: int) -> tuple[str | None, re.Match[str]] | None:
    """The first range that stands apart from what is around it, and the name before it."""
    for at in range(start, start + _LONGEST_LAYER):
        depth = _RANGE.match(text, at)
        if depth and (at == start or text[at - 1] in " =:"):
            named = _NAMED.fullmatch(text, start, at)
            is_whole = text[depth.end() : depth.end() + 1] in ("", " ", ",", ";")
            if is_whole and (at == start or (named and _is_name(named))):
                return named["name"] if named else None, depth
            return None
    return None


def _is_name(named: re.Match[str]) -> bool:
    """Part of a depth is no horizon. Nor is a stray number or unit, unless `=` or `:` says that a name is meant."""
    name = named["name"]
    is_marked = "=" in named[0] or (":" in named[0] and any(map(str.isalpha, name)))
    return not _LEFT_OVER.match(name) and (is_marked or not _STRAY.match(name))


def _plan_of(layers: _Layers) -> DepthPlan:
    if len(plan := dict(sorted(layers, key=lambda layer: layer[0]))) < len(layers):
        raise InputError("one depth is given twice: give each once")
    return require_plan(plan)


def require_plan(plan: DepthPlan) -> DepthPlan:
    """Litter may lie above the surface, at negative depths."""
    if not 0 < len(plan) <= MOST_DEPTHS:
        raise InputError(f"a core cannot have {len(plan)} depths: give 1 to {MOST_DEPTHS}")
    for depth, horizon in plan.items():
        if not -math.inf < depth.top_cm < min(depth.bottom_cm, 0) or depth.bottom_cm > 0:
            require_downward(depth)
        if horizon is not None:
            require_line(horizon, "name a horizon")
    for upper, lower in pairwise(sorted(plan.items())):
        if lower[0].top_cm < upper[0].bottom_cm:
            raise InputError(
                f"{depth_label(*upper)} and {depth_label(*lower)} overlap: let them meet at one depth"
            )
    return plan


def describe_plan(plan: DepthPlan) -> str:
    return f"{Depth(min(plan).top_cm, max(plan).bottom_cm)} in {len(plan)} depth{'s' * (len(plan) > 1)}"


def even_step(plan: DepthPlan) -> float | None:
    """The step that gives this very plan, if there is one."""
    first, bottom = min(plan), max(plan).bottom_cm
    step = round(first.thickness, DEPTH_DECIMALS)
    with suppress(InputError):
        if parse_depths(f"{first.top_cm}:{bottom}:{step}") == plan:
            return step
    return None


def horizons_text(plan: DepthPlan) -> str:
    """What `parse_depths` would make this plan of."""
    return ", ".join(
        f"{f'{name}=' if name else ''}{top:g}-{bottom:g}" for (top, bottom), name in plan.items()
    )


def find_depth(plan: DepthPlan, text: str) -> Depth:
    """From a horizon's name, a top and bottom such as 20-30, or a top."""
    if not (found := [depth for depth, horizon in plan.items() if horizon == text.strip()]):
        with suppress(InputError):
            wanted = str(parse_depth(text))  # Compared as they are shown, which is to six digits.
            found = [
                depth for depth in plan if wanted in (str(depth), str(Depth(depth.top_cm, depth.top_cm)))
            ]
    if len(found) != 1:
        raise InputError(
            f"{text!r} is not one depth of this core: give its top in cm, such as {min(plan).top_cm:g}"
        )
    return found[0]

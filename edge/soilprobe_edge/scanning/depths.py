"""The depths of a core, from even steps or a list of horizons."""

from contextlib import suppress
from itertools import pairwise

from soilprobe_edge.domain.core import require_line
from soilprobe_edge.domain.depth import (
    DEPTH_DECIMALS,
    MOST_DEPTHS,
    Depth,
    DepthPlan,
    depth_label,
    parse_depth,
    parse_horizon,
    parse_steps,
    require_downward,
)
from soilprobe_edge.errors import InputError


def parse_depths(text: str) -> DepthPlan:
    """Read a core's depths in cm: even steps, as `0:100:10`, or horizons, as `Ap=0-23,Bt=23-61`.

    Gives each `Depth` from the top down, with its horizon's name or None. With even steps, the last depth is
    thinner if the step does not divide the core.
    """
    try:
        named = [parse_horizon(part) for part in text.split(",")]
    except InputError:
        named = []
    if not named or not all(depth.thickness for depth, _ in named):
        return dict.fromkeys(parse_steps(text))
    named.sort(key=lambda layer: layer[0])
    for upper, lower in pairwise(named):
        if lower[0].top_cm < upper[0].bottom_cm:
            raise InputError(
                f"{depth_label(*upper)} and {depth_label(*lower)} overlap: let them meet at one depth"
            )
    return require_plan(dict(named))


def require_plan(plan: DepthPlan) -> DepthPlan:
    if not 0 < len(plan) <= MOST_DEPTHS:
        raise InputError(f"a core cannot have {len(plan)} depths: give 1 to {MOST_DEPTHS}")
    for depth, horizon in plan.items():
        require_downward(depth)
        if horizon is not None:
            require_line(horizon, "name a horizon")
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
    return ",".join(f"{f'{name}=' if name else ''}{top:g}-{bottom:g}" for (top, bottom), name in plan.items())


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

"""How a core's plan is stored."""

import json
from functools import lru_cache

from soilprobe_edge.domain.depth import Depth, DepthPlan


def pack_plan(plan: DepthPlan) -> str:
    return json.dumps([depth._asdict() | {"horizon": horizon} for depth, horizon in plan.items()])


@lru_cache  # A season's cores share a few plans.
def unpack_plan(text: str) -> DepthPlan:
    return {Depth(layer["top_cm"], layer["bottom_cm"]): layer["horizon"] for layer in json.loads(text)}

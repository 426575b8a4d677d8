"""How a core's plan is stored."""

import json
from functools import lru_cache

from soilprobe_edge.log.records import Depth, Plan


def pack_plan(plan: Plan) -> str:
    return json.dumps([depth._asdict() | {"horizon": horizon} for depth, horizon in plan.items()])


@lru_cache  # A season's cores share a few plans.
def unpack_plan(text: str) -> Plan:
    return {Depth(layer["top_cm"], layer["bottom_cm"]): layer["horizon"] for layer in json.loads(text)}

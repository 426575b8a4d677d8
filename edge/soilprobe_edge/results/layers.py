"""Arithmetic on layers of soil. Nothing is extrapolated below a core, or interpolated across a hole in it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from soilprobe_edge.domain.depth import Depth, parse_horizon, parse_steps, require_downward
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.errors import InputError

T = TypeVar("T")
Layers = Sequence[tuple[Depth, T]]

EVERY_DEPTH = Depth(0, 100_000)
STANDARD_INTERVALS = "0-5,5-15,15-30,30-60,60-100,100-200"
"""Those of GlobalSoilMap and SoilGrids."""


class NotCovered(InputError):
    """The layers do not give exactly one value at every depth of an interval."""


class Summary(NamedTuple):
    estimate: Estimate
    depths: tuple[Depth, ...]
    """The layers that it rests on."""


def parse_intervals(text: str) -> tuple[Depth, ...]:
    """Unlike a core's depths, these may overlap, as 0-30 and 0-100 do."""
    parts = (STANDARD_INTERVALS if text.strip() == "standard" else text).split(",")
    try:
        found = (parse_steps(part) if part.count(":") == 2 else [parse_horizon(part)[0]] for part in parts)
        return tuple(dict.fromkeys(require_downward(depth) for depths in found for depth in depths))
    except InputError:
        raise InputError(
            f"cannot read the intervals {text!r}: give tops and bottoms in cm, as 0-30,30-60, or `standard`"
        ) from None


def covering(layers: Layers[T], interval: Depth, what: str) -> list[tuple[Depth, Depth, T]]:
    """From the top down: each layer that reaches into the interval, its part there, and its value."""
    inside = [(depth, part, value) for depth, value in layers if (part := depth.overlap(interval))]
    inside.sort(key=lambda layer: layer[1])
    for (upper, above, _), (lower, below, _) in pairwise(inside):
        if above.overlap(below):
            raise NotCovered(f"{what} at {upper} and {lower} overlap")
    edges = [interval.top_cm, *(edge for _, part, _ in inside for edge in part), interval.bottom_cm]
    for top, bottom in zip(edges[::2], edges[1::2], strict=True):
        if top < bottom:
            where = f"below {top:g} cm" if bottom == EVERY_DEPTH.bottom_cm else f"at {Depth(top, bottom)}"
            raise NotCovered(f"no {what} {where}")
    return inside


def weighted_sum(terms: Iterable[tuple[float, Estimate]]) -> Estimate:
    """Lows add to lows, and highs to highs: within one core, a model's errors are taken to move together."""
    scaled = ([weight * number for number in estimate] for weight, estimate in terms)
    return Estimate(*map(sum, zip(*scaled, strict=True)))


def depth_mean(layers: Layers[Estimate], interval: Depth, what: str = "value") -> Summary:
    """Weighted by thickness."""
    parts = covering(layers, interval, what)
    mean = weighted_sum((part.thickness / interval.thickness, estimate) for _, part, estimate in parts)
    return Summary(mean, tuple(depth for depth, _, _ in parts))

"""The mass and the carbon of one core, by fixed depth and by equivalent soil mass."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from soilprobe_edge.domain.depth import DEPTH_DECIMALS, Depth
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.domain.targets import CARBON_IN_ORGANIC_MATTER
from soilprobe_edge.results.intervals import (
    EVERY_DEPTH,
    IntervalEstimate,
    Layers,
    NotCovered,
    covering,
    fill_estimates,
    fill_gaps,
    gaps_in,
    integral,
)

_T_HA_PER_G_CM2 = 100.0
# Without it, binary rounding would ask for a sliver of soil below a core that is exactly deep enough.
_ROUNDING_T_HA = 1e-6

Span = tuple[float, float]
"""The soil above an interval's top, and above its bottom, in t/ha."""


class _Step(NamedTuple):
    """One layer of carbon."""

    depth: Depth
    carbon: Estimate
    mass: float

    @property
    def mineral(self) -> float:
        return self.mass * (1 - self.carbon.value / CARBON_IN_ORGANIC_MATTER)


@dataclass(frozen=True)
class SoilColumn:
    """The three may be layered differently. Masses and stocks are in t/ha."""

    carbon: Layers[Estimate]
    """As a share of the fine earth's mass."""
    density: Layers[float]
    """Of the fine earth, in g/cm³."""
    stones: Layers[float]
    """As a share of the volume."""
    spline: bool = False
    """Whether equivalent mass is of mineral soil and read from a spline, or of fine earth and added up by layers."""

    def with_carbon(self, carbon: Layers[Estimate]) -> "SoilColumn":
        return SoilColumn(carbon, self.density, self.stones, self.spline)

    def mass(self, interval: Depth) -> float:
        """Of fine earth."""
        density, stones = self._filled
        return sum(
            _T_HA_PER_G_CM2 * piece.thickness * grams * (1 - share)
            for _, part, grams in covering(density, interval, "bulk densities")
            for _, piece, share in covering(stones, part, "figures for stones")
        )

    def fixed_depth(self, interval: Depth) -> IntervalEstimate:
        stock = integral(self.carbon, interval, "carbon predictions", self.mass)
        return stock._replace(filled=self.has_gaps(interval))

    def mass_span(self, interval: Depth) -> Span:
        """What another core must hold to be compared with this one over an interval."""
        top, bottom = (self._mass_above(depth) for depth in interval)
        return top, bottom

    @property
    def whole_mass(self) -> float:
        """The most that it could be asked to hold."""
        return sum(step.mineral if self.spline else step.mass for step in self._steps)

    def equivalent_interval(self, span: Span) -> Depth:
        """Where this core holds the same soil as a reference's `mass_span`."""
        return Depth(*(round(self._depth_holding(mass), DEPTH_DECIMALS) for mass in span))

    def equivalent_mass(self, span: Span) -> IntervalEstimate:
        """The stock in the same soil as a reference's `mass_span`."""
        interval = self.equivalent_interval(span)
        if not self.spline:
            return self.fixed_depth(interval)
        from soilprobe_edge.results.splines import hyman_spline  # Most results need no numpy.

        steps = self._steps
        mineral = [0.0, *accumulate(step.mineral for step in steps)]
        stocks = {}
        for series in zip(*(step.carbon for step in steps), strict=True):
            if series not in stocks:  # A measurement's three are alike.
                carbon = accumulate(step.mass * share for step, share in zip(steps, series, strict=True))
                top, bottom = hyman_spline(mineral, [0.0, *carbon], span).tolist()
                stocks[series] = bottom - top
        value, *_ = found = list(stocks.values())
        depths = tuple(step.depth for step in steps if step.depth.overlap(interval))
        return IntervalEstimate(Estimate(value, min(found), max(found)), depths, self.has_gaps(interval))

    def _mass_above(self, depth: float) -> float:
        above = Depth(0, depth)
        if not self.spline or not depth:
            return self.mass(above)
        return self.mass(above) - self.fixed_depth(above).estimate.value / CARBON_IN_ORGANIC_MATTER

    def _depth_holding(self, mass: float) -> float:
        depth, left, layers = 0.0, mass, self._masses()
        while left > _ROUNDING_T_HA:
            layer, held = next(layers)
            depth, left = (
                layer.bottom_cm if held <= left else depth + layer.thickness * left / held,
                left - held,
            )
        return depth

    def _masses(self) -> Iterator[tuple[Depth, float]]:
        """From the surface down, until `NotCovered` says why it can go no further."""
        if self.spline:
            yield from ((step.depth, step.mineral) for step in self._steps)
            reached = self._steps[-1].depth.bottom_cm if self._steps else 0
            raise NotCovered(
                f"too little mineral soil with carbon and a density, which end at {reached:g} cm"
            )
        edges = {edge for layers in self._filled for layer, _ in layers for edge in layer if edge > 0}
        top = 0.0
        for bottom in sorted(edges | {EVERY_DEPTH.bottom_cm}):
            yield Depth(top, bottom), self.mass(Depth(top, bottom))
            top = bottom
        raise NotCovered("too little soil")

    @cached_property
    def _steps(self) -> list[_Step]:
        """From the surface down, as far as both carbon and mass are known."""
        steps: list[_Step] = []
        weighed = Depth(0, min(max((depth.bottom_cm for depth, _ in one), default=0) for one in self._filled))
        with suppress(NotCovered):
            for depth, carbon in sorted([*self.carbon, *fill_estimates(self.carbon, weighed)]):
                if not (part := depth.overlap(weighed)):
                    continue
                step = _Step(part, carbon, self.mass(part))
                if part.top_cm != (steps[-1].depth.bottom_cm if steps else 0) or step.mineral <= 0:
                    break
                steps.append(step)
        return steps

    @cached_property
    def _filled(self) -> tuple[Layers[float], Layers[float]]:
        """The densities and the stones, with a spline's in any gap."""
        return _without_gaps(self.density), _without_gaps(self.stones)

    def has_gaps(self, interval: Depth) -> bool:
        in_mass = any(gaps_in(layers, interval) for layers in (self.density, self.stones))
        return in_mass or bool(gaps_in(self.carbon, interval))


def _without_gaps(layers: Layers[float]) -> Layers[float]:
    filled = fill_gaps([(depth, [value]) for depth, value in layers], EVERY_DEPTH)
    return [*layers, *((gap, value) for gap, (value,) in filled)]

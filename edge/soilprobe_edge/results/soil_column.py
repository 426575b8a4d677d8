"""The mass and the carbon of one core, by fixed depth and by equivalent soil mass."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from soilprobe_edge.domain.depth import DEPTH_DECIMALS, Depth
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.domain.targets import CARBON_IN_ORGANIC_MATTER
from soilprobe_edge.results.hyman import hyman_spline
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
    mineral: float
    """The mass less its organic matter."""


class FineEarth:
    """The mass down one core, in t/ha, from its densities in g/cm³ and its stones as a share of the volume."""

    def __init__(self, density: Layers[float], stones: Layers[float]) -> None:
        self.density, self.stones = density, stones
        self._gaps = gaps_in(density) + gaps_in(stones)
        self._masses: dict[Depth, float] = {}

    def mass(self, interval: Depth) -> float:
        if (mass := self._masses.get(interval)) is None:
            density, stones = self._filled
            mass = self._masses[interval] = sum(
                _T_HA_PER_G_CM2 * piece.thickness * grams * (1 - share)
                for _, part, grams in covering(density, interval, "bulk densities")
                for _, piece, share in covering(stones, part, "figures for stones")
            )
        return mass

    def has_gaps(self, interval: Depth) -> bool:
        return any(map(interval.overlap, self._gaps))

    @property
    def known(self) -> Depth:
        """From the surface to where the densities or the stones end."""
        return Depth(
            0, min(max(layers, default=(Depth(0, 0),))[0].bottom_cm for layers in (self.density, self.stones))
        )

    def layers(self) -> Iterator[tuple[Depth, float]]:
        """From the surface down, until `NotCovered` says why it can go no further."""
        edges = {edge for layers in self._filled for layer, _ in layers for edge in layer if edge > 0}
        for depth in map(Depth._make, pairwise(sorted(edges | set(EVERY_DEPTH)))):
            yield depth, self.mass(depth)
        raise NotCovered("too little soil")

    @property
    def _filled(self) -> tuple[Layers[float], Layers[float]]:
        """With a spline's values in any gap."""
        both = self.density, self.stones
        return (_without_gaps(both[0]), _without_gaps(both[1])) if self._gaps else both


class SoilColumn:
    """Carbon and mass may be layered differently. Masses and stocks are in t/ha."""

    def __init__(self, carbon: Layers[Estimate], earth: FineEarth, *, spline: bool = False) -> None:
        """`carbon` is a share of the fine earth's mass.

        With `spline`, equivalent mass is of mineral soil, and its carbon is read from Hyman's spline. Without, it is
        of fine earth, and its carbon is added up layer by layer.
        """
        self.carbon, self.earth, self.spline = carbon, earth, spline

    def fixed_depth(self, interval: Depth) -> IntervalEstimate:
        stock = integral(self.carbon, interval, "carbon predictions", self.earth.mass)
        return stock._replace(filled=True) if self.earth.has_gaps(interval) else stock

    def mass_span(self, interval: Depth) -> Span:
        """What another core must hold to be compared with this one over an interval."""
        return self._mass_above(interval.top_cm), self._mass_above(interval.bottom_cm)

    @property
    def whole_mass(self) -> float:
        """The most that it could be asked to hold."""
        return sum(step.mineral if self.spline else step.mass for step in self._steps)

    def equivalent_mass(self, span: Span) -> tuple[Depth, IntervalEstimate]:
        """Where this core holds the same soil as a reference's `mass_span`, and the stock there."""
        interval = Depth(self._depth_holding(span[0]), self._depth_holding(span[1]))
        if not self.spline:
            return interval, self.fixed_depth(interval)
        steps = self._steps
        mineral = [0.0, *accumulate(step.mineral for step in steps)]
        stocks = {}
        for series in zip(*(step.carbon for step in steps), strict=True):
            if series not in stocks:  # A measurement's three are alike.
                carbon = accumulate(step.mass * share for step, share in zip(steps, series, strict=True))
                top, bottom = hyman_spline(mineral, [0.0, *carbon], span)
                stocks[series] = bottom - top
        value, *_ = found = list(stocks.values())
        depths = tuple(step.depth for step in steps if step.depth.overlap(interval))
        filled = self.earth.has_gaps(interval) or bool(gaps_in(self.carbon, interval))
        return interval, IntervalEstimate(Estimate(value, min(found), max(found)), depths, filled)

    def _mass_above(self, depth: float) -> float:
        if not depth:
            return 0.0
        above = Depth(0, depth)
        if not self.spline:
            return self.earth.mass(above)
        parts = covering([(step.depth, step) for step in self._steps], above, "carbon and bulk density")
        return sum(self.earth.mass(part) * step.mineral / step.mass for _, part, step in parts)

    def _depth_holding(self, mass: float) -> float:
        depth, left = 0.0, mass
        layers = self._mineral_layers() if self.spline else self.earth.layers()
        while left > _ROUNDING_T_HA:
            layer, held = next(layers)
            depth, left = (
                layer.bottom_cm if held <= left else depth + layer.thickness * left / held,
                left - held,
            )
        return round(depth, DEPTH_DECIMALS)

    def _mineral_layers(self) -> Iterator[tuple[Depth, float]]:
        yield from ((step.depth, step.mineral) for step in self._steps)
        reached = self._steps[-1].depth.bottom_cm if self._steps else 0
        raise NotCovered(f"too little mineral soil: its carbon or its density ends at {reached:g} cm")

    @cached_property
    def _steps(self) -> list[_Step]:
        """From the surface down, as far as both carbon and mass are known."""
        steps: list[_Step] = []
        known, reached = self.earth.known, 0.0
        with suppress(NotCovered):
            for depth, carbon in sorted([*self.carbon, *fill_estimates(self.carbon, known)]):
                if not (part := depth.overlap(known)):
                    continue
                mass = self.earth.mass(part)
                mineral = mass * (1 - carbon.value / CARBON_IN_ORGANIC_MATTER)
                if part.top_cm != reached or (self.spline and mineral <= 0):
                    break
                steps.append(_Step(part, carbon, mass, mineral))
                reached = part.bottom_cm
        return steps


def _without_gaps(layers: Layers[float]) -> Layers[float]:
    filled = fill_gaps([(depth, [value]) for depth, value in layers], EVERY_DEPTH)
    return [*layers, *((gap, value) for gap, (value,) in filled)]

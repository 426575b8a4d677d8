"""The geometry of each chart, in SVG units. templates/parts.html draws it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log.records import LoggedProfile, Status
from soilprobe_edge.results.wording import is_weak, warnings

WIDTH = 330
_LEFT, _RIGHT, _TOP = 42, WIDTH - 18, 26
_LAYER_HEIGHT, _LEAST_HEIGHT, _MOST_HEIGHT = 22, 110, 300
_SPECTRUM_HEIGHT, _SPECTRUM_BIN_NM = 130, 8
_MAP_SIDE, _MAP_MARGIN, _LEAST_MAP_M = 330, 45, 20.0
_METRES_PER_DEGREE = 111_195
_MOST_TICKS = 5


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float

    @classmethod
    def rounded(cls, low: float, high: float, start: float, end: float) -> "Axis":
        """Widened to whole ticks."""
        high = high if high > low else low + 1
        step = _round_step((high - low) / (_MOST_TICKS - 1))
        return cls(math.floor(low / step) * step, math.ceil(high / step) * step, start, end)

    def at(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * (value - self.low) / (self.high - self.low), 1)

    @cached_property
    def ticks(self) -> list[tuple[float, str]]:
        step = _round_step((self.high - self.low) / _MOST_TICKS)
        first, last = math.ceil(round(self.low / step, 6)), math.floor(round(self.high / step, 6))
        return [(self.at(index * step), f"{index * step:g}") for index in range(first, last + 1)]


class Box(NamedTuple):
    """One depth's estimate, as SVG paths."""

    outline: str
    line: str
    middle: float
    doubtful: bool


class ProfileChart(NamedTuple):
    target: str
    unit: str | None
    weak: bool
    across: Axis
    down: Axis
    boxes: list[Box]
    gaps: Sequence[tuple[Depth, Status]]


class SpectrumChart(NamedTuple):
    across: Axis
    down: Axis
    path: str


class MapChart(NamedTuple):
    side: int
    points: list[tuple[float, float, str]]
    bar_length: float
    bar_label: str
    centre: Position


def profile_charts(profile: LoggedProfile) -> list[ProfileChart]:
    """One for each target. The depth axis is the whole plan's, so that a profile grows into it."""
    results = profile.layers
    planned = [*profile.core.plan, *(result.depth for result in results)]
    height = min(max(_LAYER_HEIGHT * len(set(planned)), _LEAST_HEIGHT), _MOST_HEIGHT)
    gaps = [(result.depth, result.status) for result in results if result.status is not Status.ACCEPTED]
    down = Axis(min(planned).top_cm, max(bottom for _, bottom in planned), _TOP, _TOP + height)
    doubtful = {result.depth for result in results if warnings(result.flags)}
    charts = []
    for target, unit in profile.units.items():
        known = [result for result in results if target in result.estimates]
        numbers = [0.0, *(number for result in known for number in result.estimates[target])]
        across = Axis.rounded(min(numbers), max(numbers), _LEFT, _RIGHT)
        weak = any(is_weak(target, result.flags) for result in known)
        boxes = [
            _box(across, down, result.depth, result.estimates[target], result.depth in doubtful)
            for result in known
        ]
        charts.append(ProfileChart(target, unit, weak, across, down, boxes, gaps))
    return charts


def _box(across: Axis, down: Axis, depth: Depth, estimate: Estimate, doubtful: bool) -> Box:
    (value, left, right), (top, bottom) = map(across.at, estimate), map(down.at, depth)
    return Box(
        f"M{left} {top}H{right}V{bottom}H{left}Z", f"M{value} {top}V{bottom}", (top + bottom) / 2, doubtful
    )


def spectrum_chart(spectrum: tuple[Floats, Floats]) -> SpectrumChart:
    """Pixels are averaged in bins. The line breaks where no pixel sees."""
    wavelengths, reflectance = spectrum
    bins, place, pixels = np.unique(wavelengths // _SPECTRUM_BIN_NM, return_inverse=True, return_counts=True)
    centres, means = (np.bincount(place, values) / pixels for values in (wavelengths, reflectance))
    across = Axis(centres[0], centres[-1], _LEFT, _RIGHT)
    down = Axis.rounded(0, min(means.max(), 1.0), _TOP + _SPECTRUM_HEIGHT, _TOP)
    begins = np.diff(bins, prepend=-np.inf) > 2
    path = "".join(
        f"{'M' if begin else 'L'}{across.at(nm)} {down.at(value)}"
        for begin, nm, value in zip(begins, centres, means.clip(0, down.high), strict=True)
    )
    return SpectrumChart(across, down, path)


def map_chart(cores: Sequence[tuple[str, Position]]) -> MapChart:
    """North up, with one scale both ways. Cores too close to tell apart share a point."""
    first = cores[0][1]
    shrink = math.cos(math.radians(first.latitude))
    east = np.array([((at.longitude - first.longitude + 180) % 360 - 180) * shrink for _, at in cores])
    north = np.array([at.latitude - first.latitude for _, at in cores])
    middle_east, middle_north = ((values.min() + values.max()) / 2 for values in (east, north))
    span_m = max(_METRES_PER_DEGREE * float(max(np.ptp(east), np.ptp(north))), _LEAST_MAP_M)
    units_per_metre = (_MAP_SIDE - 2 * _MAP_MARGIN) / span_m
    x = _MAP_SIDE / 2 + (east - middle_east) * _METRES_PER_DEGREE * units_per_metre
    y = _MAP_SIDE / 2 - (north - middle_north) * _METRES_PER_DEGREE * units_per_metre
    names: dict[tuple[float, float], list[str]] = {}
    for (name, _), *point in zip(cores, x.round().tolist(), y.round().tolist(), strict=True):
        names.setdefault((point[0], point[1]), []).append(name)
    points = [(*point, name + f" +{len(more)}" * bool(more)) for point, (name, *more) in names.items()]
    bar_m = _round_step(span_m / 6)
    longitude = (first.longitude + middle_east / shrink + 180) % 360 - 180
    return MapChart(
        _MAP_SIDE,
        points,
        round(bar_m * units_per_metre, 1),
        f"{bar_m / 1000:g} km" if bar_m >= 1000 else f"{bar_m:g} m",
        Position(first.latitude + middle_north, longitude),
    )


def _round_step(least: float) -> float:
    """The next of 1, 2, 5, 10 ..."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))

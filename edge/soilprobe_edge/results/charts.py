"""The geometry of each chart, in SVG units. templates/parts.html draws it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log.records import LoggedProfile, Status
from soilprobe_edge.results.intervals import lab_layers
from soilprobe_edge.results.wording import is_weak, warnings

WIDTH = 330
_LEFT, _RIGHT, _TOP = 42, WIDTH - 18, 26
_LAYER_HEIGHT, _LEAST_HEIGHT, _MOST_HEIGHT = 22, 110, 300
_SHARED_HEIGHT = 200
_SPECTRUM_HEIGHT, _SPECTRUM_BIN_NM = 130, 8
_MAP_SIDE, _MAP_MARGIN, _LEAST_MAP_M = 330, 45, 20.0
_METRES_PER_DEGREE = 111_195
_MOST_TICKS = 5
_LABEL_SIZE, _LETTER_WIDTH, _DOT_RADIUS = 10, 6.5, 4
_MOST_LABELS, _LONGEST_LABEL = 150, 14
_LABEL_SIDES = (0, -1), (1, 0), (-1, 0), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)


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
    gaps: Sequence[tuple[Depth, Status]] = ()
    lab: Sequence[tuple[float, float]] = ()
    """Where the lab's values are drawn."""


class Limits(NamedTuple):
    """What several charts must all have room for, so that they can share their axes."""

    depth: Depth
    values: Mapping[str, tuple[float, float]]
    """The lowest and highest, by target."""


class SpectrumChart(NamedTuple):
    across: Axis
    down: Axis
    path: str


class MapChart(NamedTuple):
    side: int
    points: list[tuple[float, float, str]]
    labels: list[tuple[float, float, str]]
    """Each at its middle. None covers a point or another label, so in a crowd some points have none."""
    bar_length: float
    bar_label: str
    centre: Position


def profile_charts(profile: LoggedProfile, limits: Limits | None = None) -> list[ProfileChart]:
    """One for each target. The depth axis is the whole plan's, so that a profile grows into it."""
    results = profile.layers
    planned = [*profile.core.plan, *(result.depth for result in results)]
    height = min(max(_LAYER_HEIGHT * len(set(planned)), _LEAST_HEIGHT), _MOST_HEIGHT)
    gaps = [(result.depth, result.status) for result in results if result.status is not Status.ACCEPTED]
    down = Axis(min(planned).top_cm, max(bottom for _, bottom in planned), _TOP, _TOP + height)
    if limits:
        down = Axis(*limits.depth, _TOP, _TOP + _SHARED_HEIGHT)
    doubtful = {result.depth for result in results if warnings(result.flags)}
    charts = []
    for target, unit in profile.units.items():
        known = [result for result in results if target in result.estimates]
        numbers = [0.0, *(number for result in known for number in result.estimates[target])]
        lab = [(one.estimates[target].value, one.depth.middle) for one in lab_layers(profile, target)]
        lab = [(value, middle) for value, middle in lab if down.low <= middle <= down.high]
        numbers += [*(value for value, _ in lab), *(limits.values[target] if limits else ())]
        across = Axis.rounded(min(numbers), max(numbers), _LEFT, _RIGHT)
        weak = any(is_weak(target, result.flags) for result in known)
        boxes = [
            _box(across, down, result.depth, result.estimates[target], result.depth in doubtful)
            for result in known
        ]
        rings = [(across.at(value), down.at(middle)) for value, middle in lab]
        charts.append(ProfileChart(target, unit, weak, across, down, boxes, gaps, rings))
    return charts


def spread_chart(
    target: str, unit: str | None, spreads: Mapping[Depth, Estimate], limits: Limits, *, weak: bool
) -> ProfileChart:
    """Many cores' mean at each depth, in a box that holds most of them."""
    low, high = limits.values[target]
    across = Axis.rounded(min(low, 0), high, _LEFT, _RIGHT)
    down = Axis(*limits.depth, _TOP, _TOP + _SHARED_HEIGHT)
    boxes = [_box(across, down, depth, spread, False) for depth, spread in spreads.items()]
    return ProfileChart(target, unit, weak, across, down, boxes)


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
    for name, *point in zip(
        short_names([name for name, _ in cores]), x.round().tolist(), y.round().tolist(), strict=True
    ):
        names.setdefault((point[0], point[1]), []).append(name)
    points = [(*point, name + f" +{len(more)}" * bool(more)) for point, (name, *more) in names.items()]
    bar_m = _round_step(span_m / 6)
    longitude = (first.longitude + middle_east / shrink + 180) % 360 - 180
    return MapChart(
        _MAP_SIDE,
        points,
        _labels(points) if len(points) <= _MOST_LABELS else [],
        round(bar_m * units_per_metre, 1),
        f"{bar_m / 1000:g} km" if bar_m >= 1000 else f"{bar_m:g} m",
        Position(first.latitude + middle_north, longitude),
    )


def short_names(names: Sequence[str]) -> list[str]:
    """For a map: without the words that all begin with. A long one loses its start, since its number is at its end."""
    starts = (names[0][: gap.end()] for gap in re.finditer(r"[\W_]+(?=[^\W_])", names[0]) if names[1:])
    shared = max((start for start in starts if all(name.startswith(start) for name in names)), default="")
    ends = [name.removeprefix(shared) for name in names]
    return [end if len(end) <= _LONGEST_LABEL else f"…{end[1 - _LONGEST_LABEL :]}" for end in ends]


def place_labels(dots: Floats, radius: float, sizes: Floats, limits: Floats) -> dict[int, Floats]:
    """The middle of each label, on the first side of its dot where it covers no dot or label and is within limits.

    `dots` and `sizes` are [labels, 2], and `limits` is [(lowest, highest), 2]. One that fits nowhere is left out.
    """
    centres, halves, placed = dots, np.full(dots.shape, float(radius)), {}
    for index, (dot, half) in enumerate(zip(dots, sizes / 2, strict=True)):
        for centre in dot + np.array(_LABEL_SIDES) * (half + radius + 0.1):
            within = (centre - half >= limits[0]).all() and (centre + half <= limits[1]).all()
            if within and (np.abs(centres - centre) >= halves + half).any(axis=1).all():
                placed[index] = centre
                centres, halves = np.vstack([centres, centre]), np.vstack([halves, half])
                break
    return placed


def _labels(points: Sequence[tuple[float, float, str]]) -> list[tuple[float, float, str]]:
    dots = np.array([point[:2] for point in points])
    sizes = np.array([(_LETTER_WIDTH * len(name) + 2, _LABEL_SIZE + 1) for _, _, name in points])
    # The scale bar lies along the bottom.
    placed = place_labels(dots, _DOT_RADIUS, sizes, np.array([(2, 2), (_MAP_SIDE - 2, _MAP_SIDE - 22)]))
    return [(round(float(x), 1), round(float(y), 1), points[index][2]) for index, (x, y) in placed.items()]


def _round_step(least: float) -> float:
    """The next of 1, 2, 5, 10 ..."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))

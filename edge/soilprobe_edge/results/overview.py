"""What a report says of its cores as a whole, gathered while they are read one at a time."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log.records import LoggedProfile
from soilprobe_edge.results import wording
from soilprobe_edge.results.charts import Limits, MapChart, ProfileChart, map_chart, spread_chart
from soilprobe_edge.results.export import Export
from soilprobe_edge.results.intervals import IntervalResult, parse_intervals

_SPREAD = 10, 90


class Figure(NamedTuple):
    """One mean or stock, over the cores that have it."""

    name: str
    unit: str | None
    interval: Depth
    cores: int
    spread: Estimate
    """Their mean, their lowest and their highest."""


@dataclass
class FieldOverview:
    """One survey of one field. The lab's value stands wherever there is one."""

    first: Core
    cores: int = 0
    days: set[date] = field(default_factory=set)
    placed: list[tuple[str, Position]] = field(default_factory=list)
    _layers: defaultdict[str, defaultdict[Depth, "array[float]"]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(lambda: array("d")))
    )
    _figures: defaultdict[tuple[str, str | None, Depth], list[float]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def add(self, profile: LoggedProfile, results: Iterable[IntervalResult]) -> None:
        self.cores += 1
        self.days.update(filter(None, [profile.core.day]))
        if profile.position:
            self.placed.append((profile.core.name, profile.position))
        for layer in profile.layers:
            lab = {
                name: one.value
                for own in profile.lab
                if own.depth == layer.depth
                for name, one in own.estimates.items()
            }
            for target, estimate in layer.estimates.items():
                self._layers[target][layer.depth].append(lab.get(target, estimate.value))
        for result in results:
            for name, estimate in result.estimates.items():
                key = name, result.units[name], result.interval
                self._figures[key].append(result.lab.get(name, estimate.value))

    @property
    def map(self) -> MapChart | None:
        return map_chart(self.placed) if self.placed else None

    @property
    def figures(self) -> list[Figure]:
        return [
            Figure(*key, len(values), Estimate(float(np.mean(values)), min(values), max(values)))
            for key, values in self._figures.items()
        ]

    def spreads(self) -> Iterator[tuple[str, dict[Depth, Estimate]]]:
        """By target, at the depths that most cores share, or for horizons at the standard ones."""
        for target, layers in self._layers.items():
            shared = [depth for depth, values in layers.items() if 2 * len(values) > self.cores]
            spreads = {}
            for depth in sorted(shared) or parse_intervals("standard"):
                middle = Depth(depth.middle, depth.middle)
                if values := [value for own in layers if own.holds(middle) for value in layers[own]]:
                    spreads[depth] = Estimate(
                        float(np.mean(values)), *np.percentile(values, _SPREAD).tolist()
                    )
            yield target, spreads


class Overview:
    def __init__(self, export: Export) -> None:
        self.cores = self.unreal = 0
        self.units: dict[str, str | None] = {}
        """Of the probe's targets."""
        self.lab_units: dict[str, str | None] = {}
        self.weak: set[str] = set()
        self.models: dict[str, None] = {}
        self.marks: dict[str, None] = {}
        self.key: dict[str, str] = {}
        """By what was found at a depth, the letter that stands for it in the tables."""
        self._ends: dict[str, tuple[float, float]] = {}
        self._depths: set[Depth] = set()
        # Fields may be far apart, and emulated cores are nowhere, so each has a part of its own.
        fields: dict[object, FieldOverview] = {}
        for profile in export.profiles():
            core = profile.core
            own = fields.setdefault(
                (field_key(core.field), field_key(core.survey), core.emulated), FieldOverview(core)
            )
            results = [one for kind in (export.means, export.stocks) if kind for one in kind.of(profile)]
            own.add(profile, results)
            self._add(profile, results)
        self.fields = list(fields.values())

    @property
    def limits(self) -> Limits:
        return Limits(Depth(min(self._depths).top_cm, max(bottom for _, bottom in self._depths)), self._ends)

    def charts(self, own: FieldOverview) -> list[ProfileChart]:
        return [
            spread_chart(target, self.units[target], spreads, self.limits, weak=target in self.weak)
            for target, spreads in own.spreads()
        ]

    def letters(self, flags: Sequence[str]) -> str:
        return " ".join(self.key[finding] for finding in findings(flags))

    def _add(self, profile: LoggedProfile, results: Sequence[IntervalResult]) -> None:
        self.cores, self.unreal = self.cores + 1, self.unreal + bool(wording.origin(profile))
        self.units |= profile.units
        self.lab_units |= {name: unit for layer in profile.lab for name, unit in layer.units.items()}
        self.models |= dict.fromkeys(profile.models)
        self.marks |= dict.fromkeys(
            mark.partition(". ")[0].rstrip(".") + "." for mark in wording.marks(profile.layers)
        )
        self._depths.update(profile.core.plan, (layer.depth for layer in profile.layers))
        every = (*(layer.flags for layer in profile.layers), *(result.flags for result in results))
        flags = dict.fromkeys(flag for own in every for flag in own)
        self.weak.update(target for target in profile.units if wording.is_weak(target, flags))
        for finding in findings(list(flags)):
            rounds, letter = divmod(len(self.key), len(ascii_lowercase))
            self.key.setdefault(finding, ascii_lowercase[letter] * (rounds + 1))
        for layer in (*profile.layers, *profile.lab):
            for target, (_, low, high) in layer.estimates.items():
                lowest, highest = self._ends.get(target, (low, high))
                self._ends[target] = min(lowest, low), max(highest, high)


def findings(flags: Sequence[str]) -> list[str]:
    """What the flags say, without what they tell the operator to do about it."""
    return [
        wording.sentence(warning.partition(": ")[0].removesuffix(".")) for warning in wording.warnings(flags)
    ]

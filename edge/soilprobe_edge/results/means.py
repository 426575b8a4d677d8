"""Each core's thickness-weighted means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.profile import Profile
from soilprobe_edge.domain.units import plain_unit
from soilprobe_edge.results.intervals import (
    IntervalEstimate,
    IntervalResult,
    NotCovered,
    covering,
    interval_table,
    weighted_sum,
)
from soilprobe_edge.results.table import ResultTable

MEAN_ASSUMPTIONS = (
    "Each scan stands for its whole layer. The range is the mean of the layers' 90 % intervals, "
    "so it takes the errors within a core to move together."
)


@dataclass(frozen=True)
class Means:
    intervals: Sequence[Depth]

    def table(self, targets: Sequence[str]) -> ResultTable[Profile]:
        return interval_table("means", targets, (), self.of)

    def of(self, profile: Profile) -> Iterator[IntervalResult]:
        """A result for each interval, with every target's mean in that target's unit."""
        for interval in self.intervals:
            result = IntervalResult(profile, interval, missing=[] if profile.units else ["no predictions"])
            for target in profile.units:
                with result.noting_gaps():
                    _add_mean(result, target)
            yield result


def _add_mean(result: IntervalResult, target: str) -> None:
    known = [(layer.depth, layer) for layer in result.profile.layers if target in layer.estimates]
    parts = covering(known, result.interval, "predictions")
    units = {layer.units[target] for _, _, layer in parts}
    if len(set(map(plain_unit, units))) > 1:
        raise NotCovered(f"{target} comes from models with different units")
    thickness = result.interval.thickness
    mean = weighted_sum((part.thickness / thickness, layer.estimates[target]) for _, part, layer in parts)
    result.add(target, IntervalEstimate(mean, tuple(depth for depth, _, _ in parts)), min(units, key=str))

"""Each core's thickness-weighted means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.units import plain_unit
from soilprobe_edge.results.layers import NotCovered, depth_mean
from soilprobe_edge.results.profiles import Profile
from soilprobe_edge.results.summaries import IntervalResult, interval_table
from soilprobe_edge.results.table import Table

MEAN_ASSUMPTIONS = (
    "Each scan stands for its whole layer. The range is the mean of the layers' 90 % intervals, "
    "so it takes the errors within a core to move together."
)


@dataclass(frozen=True)
class Means:
    intervals: Sequence[Depth]

    def table(self, targets: Sequence[str]) -> Table:
        return interval_table("means", targets, (), self.of)

    def of(self, profile: Profile) -> Iterator[IntervalResult]:
        for interval in self.intervals:
            result = IntervalResult(profile, interval, missing=[] if profile.units else ["no predictions"])
            for target in profile.units:
                with result.noting_gaps():
                    _add_mean(result, target)
            yield result


def _add_mean(result: IntervalResult, target: str) -> None:
    predicted = [logged for logged in result.profile.depths if target in logged.result.estimates]
    layers = [(logged.result.depth, logged.result.estimates[target]) for logged in predicted]
    mean = depth_mean(layers, result.interval, "predictions")
    units = {
        logged.model.units[target]
        for logged in predicted
        if logged.model and logged.result.depth in mean.depths
    }
    if len(set(map(plain_unit, units))) > 1:
        raise NotCovered(f"{target} comes from models with different units")
    result.add(target, mean, min(units, key=str))

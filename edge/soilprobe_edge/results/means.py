"""Each core's thickness-weighted means."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.profile import Profile
from soilprobe_edge.domain.units import plain_unit
from soilprobe_edge.results.intervals import IntervalResult, NotCovered, integral, interval_table, lab_layers
from soilprobe_edge.results.table import ResultTable

MEAN_ASSUMPTIONS = (
    "Each scan stands for its whole layer, and a spline fills any gap between two. The range is the mean of the "
    "layers' 90 % intervals, so it takes the errors within a core to move together."
)


@dataclass(frozen=True)
class Means:
    intervals: Sequence[Depth]

    def table(self, targets: Sequence[str], measured: Sequence[str] = ()) -> ResultTable[Profile]:
        return interval_table("means", targets, (), self.of, measured)

    def of(self, profile: Profile) -> Iterator[IntervalResult]:
        """A result for each interval, with every target's mean in that target's unit."""
        for interval in self.intervals:
            result = IntervalResult(profile, interval, missing=[] if profile.units else ["no predictions"])
            for target in profile.units:
                with result.noting_gaps():
                    _add_mean(result, target)
            for target in dict.fromkeys(name for layer in profile.lab for name in layer.estimates):
                with suppress(NotCovered):
                    _add_lab_mean(result, target)
            yield result


def depth_share(interval: Depth) -> Callable[[Depth], float]:
    """The weight of each part of an interval in its mean."""
    return lambda part: part.thickness / interval.thickness


def _add_lab_mean(result: IntervalResult, target: str) -> None:
    known = lab_layers(result.profile, target)
    layers = [(layer.depth, layer.estimates[target]) for layer in known]
    mean = integral(layers, result.interval, "lab values", depth_share(result.interval))
    if not mean.filled:
        result.lab[target] = mean.estimate.value
        result.units.setdefault(target, known[0].units[target])


def _add_mean(result: IntervalResult, target: str) -> None:
    known = [layer for layer in result.profile.layers if target in layer.estimates]
    layers = [(layer.depth, layer.estimates[target]) for layer in known]
    mean = integral(layers, result.interval, "predictions", depth_share(result.interval))
    units = {layer.units[target] for layer in known if layer.depth in mean.depths}
    if len(set(map(plain_unit, units))) > 1:
        raise NotCovered(f"{target} comes from models with different units")
    result.add(target, mean, min(units, key=str))

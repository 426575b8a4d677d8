"""How many cores a field needs, as for a simple random sample. A well-spread one usually does better."""

import math
from bisect import bisect_left
from collections.abc import Callable

from scipy.special import stdtrit

from soilprobe_edge.errors import InputError
from soilprobe_export.sampling.design import LEAST_IN_A_STRATUM, MOST_POINTS

UPPER_LIMIT, POWER = 0.95, 0.8
"""The quantile that ends a 90 % interval, and the chance of seeing the least detectable change."""


def precision_of(cores: int, sd: float) -> float:
    """Half the width of the 90 % interval of a mean, in the unit of `sd`."""
    return float(stdtrit(cores - 1, UPPER_LIMIT)) * sd / math.sqrt(cores)


def detectable_change(cores: int, sd: float, correlation: float = 0.0) -> float:
    """The change that two surveys of this many cores each would show four times in five, by a 90 % interval.

    `correlation` is that between a point's two values. It is 0 unless the same points are cored again.
    """
    quantiles = stdtrit(cores - 1, UPPER_LIMIT) + stdtrit(cores - 1, POWER)
    return float(quantiles) * sd * math.sqrt(2 * (1 - correlation) / cores)


def cores_needed(sd: float, precision: float | None, change: float | None, correlation: float = 0.0) -> int:
    """The fewest that give the precision and can detect the change, whichever are asked for."""
    counts = range(LEAST_IN_A_STRATUM, MOST_POINTS + 1)

    def fewest(name: str, wanted: float | None, reached: Callable[[int], float]) -> int:
        if wanted is None:
            return counts[0]
        index = bisect_left(counts, True, key=lambda cores: reached(cores) <= wanted)
        if index == len(counts):
            raise InputError(
                f"a `{name}` of {wanted:g} would take over {MOST_POINTS:,} cores where the SD is {sd:g}: "
                "give a larger one, in the same unit"
            )
        return counts[index]

    return max(
        fewest("precision", precision, lambda cores: precision_of(cores, sd)),
        fewest("change", change, lambda cores: detectable_change(cores, sd, correlation)),
    )

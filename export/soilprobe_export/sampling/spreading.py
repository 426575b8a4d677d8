"""An equal-probability sample that is spread almost as evenly as a grid.

The local pivotal method draws a pool several times the sample's size. The pool is dealt into that many samples, and
units are swapped between them until each is well spread. One of them is then taken at random. However they were
dealt, every unit is in exactly one, so the probabilities stay equal.
"""

import numpy as np
from scipy.spatial.distance import cdist

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.sampling.pivotal import pivotal_sample

_MOST_SAMPLES, _LARGEST_POOL, _PASSES = 12, 1200, 2


def spread_sample(coordinates: Floats, count: int, random: np.random.Generator) -> Integers:
    """The ascending indices of `count` of the [units, dimensions], each of which is as likely as any other."""
    units = len(coordinates)
    samples = max(min(_MOST_SAMPLES, min(units, _LARGEST_POOL) // count), 1)
    pool = pivotal_sample(coordinates, np.full(units, samples * count / units), random)
    if samples == 1:
        return pool
    pool = random.permutation(pool)
    return np.sort(pool[_deal(coordinates[pool], samples) == random.integers(samples)])


def _deal(coordinates: Floats, samples: int) -> Integers:
    """[units] the sample that each is in, so that a sample's units are far apart.

    A mean's variance falls as the semivariances between its units rise. The square root of distance stands in for
    a soil's variogram.
    """
    apart = np.sqrt(cdist(coordinates, coordinates))
    units = np.arange(len(coordinates))
    homes = units % samples
    sums = np.eye(samples)[homes].T @ apart
    for unit in np.tile(units, _PASSES):
        home = homes[unit]
        gains = sums[homes, unit] - sums[home, unit] + sums[home] - sums[homes, units] - 2 * apart[unit]
        if gains[other := gains.argmax()] > 1e-9:
            sums[home] += apart[other] - apart[unit]
            sums[homes[other]] -= apart[other] - apart[unit]
            homes[unit], homes[other] = homes[other], home
    return homes

"""The local pivotal method: a random sample that is well spread and has exactly the wanted probabilities.

Two neighbours compete for their summed probability, so that one of them ends at 0 or 1 and neither's expectation
changes. Neighbours are therefore seldom drawn together (Grafström, Lundström and Schelin 2012, their LPM 1).
"""

import numpy as np
from scipy.spatial import KDTree

from soilprobe_edge.arrays import Floats, Integers

_DECIDED = 1e-9


def pivotal_sample(coordinates: Floats, probabilities: Floats, random: np.random.Generator) -> Integers:
    """Draw units so that each has its probability of being in the sample, and the sample is spread out.

    Args:
        coordinates: [units, dimensions], finite, and scaled so that Euclidean distance means unlikeness.
        probabilities: [units], from 0 to 1. If their sum is whole, it is the size of every sample.
        random: The source of chance.

    Returns:
        The indices of the drawn units, ascending.
    """
    chances = np.array(probabilities, dtype=np.float64)
    # Breaking ties at random keeps a regular grid from being paired off one couple at a time.
    places = coordinates + random.normal(size=coordinates.shape) * 1e-7 * (
        np.ptp(coordinates, axis=0).max() or 1
    )
    undecided = np.arange(len(chances))
    while len(undecided := undecided[np.abs(chances[undecided] - 0.5) < 0.5 - _DECIDED]) > 1:
        first, second = undecided[_mutual_neighbours(places[undecided])]
        total = chances[first] + chances[second]
        won = np.minimum(total, 1)
        lost = total - won
        first_wins = random.random(len(first)) * (won - lost) < chances[first] - lost
        chances[first], chances[second] = np.where(first_wins, won, lost), np.where(first_wins, lost, won)
    chances[undecided] = random.random(len(undecided)) < chances[undecided]
    return np.flatnonzero(chances > 0.5)


def inclusion_probabilities(sizes: Floats, count: int) -> Floats:
    """[units] probabilities in proportion to positive `sizes`, none above 1, that add up to `count`.

    With no more units than `count`, all are 1.
    """
    chances = np.ones(len(sizes))
    free = np.ones(len(sizes), dtype=bool)
    while free.any():
        chances[free] = sizes[free] * (count - np.sum(~free)) / sizes[free].sum()
        if not (chances > 1).any():
            break
        free &= chances < 1
        chances[~free] = 1
    return chances


def _mutual_neighbours(places: Floats) -> Integers:
    """[2, pairs] of units that are each other's nearest. No unit is in two pairs, so all can compete at once."""
    own = np.arange(len(places))
    two_nearest = KDTree(places, balanced_tree=False).query(places, k=2)[1]
    nearest = np.where(two_nearest[:, 0] == own, two_nearest[:, 1], two_nearest[:, 0])
    first = own[(nearest[nearest] == own) & (own < nearest)]
    # Only an exact tie leaves no mutual pair.
    first = first if len(first) else own[:1]
    return np.stack([first, nearest[first]])

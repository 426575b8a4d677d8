"""Kennard-Stone selection: the samples that best spread over the spectra."""

import numpy as np

from soilprobe_edge.arrays import Floats, Integers

_BATCH_SIZE = 512


def kennard_stone(
    points: Floats, count: int, groups: Integers | None = None, given: Floats | None = None
) -> Integers:
    """Rows in order of selection: the two farthest apart, then always the farthest from those chosen.

    With `groups`, `count` is a number of groups, and a chosen row brings the rest of its group.
    If there are fewer than `count`, all are chosen. The points that are `given` count as chosen beforehand.
    """
    groups = np.arange(len(points)) if groups is None else groups
    given = (points[:0] if given is None else given) - points.mean(axis=0)
    count, points = min(count, len(np.unique(groups))), points - points.mean(axis=0)
    norms = np.einsum("ij,ij->i", points, points)
    nearest, chosen = _to_nearest(points, norms, given), list[Integers]()
    while len(chosen) < count:
        # Distances only shrink, so while one of the farthest rows leads all the others, those can wait.
        ranked = np.argsort(-nearest, kind="stable")
        if chosen or len(given):
            leaders, lead = np.sort(ranked[:_BATCH_SIZE]), nearest[ranked[_BATCH_SIZE:]].max(initial=-np.inf)
        else:
            leaders, lead = np.array(_farthest_pair(points, norms)), -np.inf
        own_points, own_norms, own_nearest, before = (
            points[leaders],
            norms[leaders],
            nearest[leaders],
            len(chosen),
        )
        while len(chosen) < count and (len(chosen) == before or own_nearest.max() > lead):
            chosen.append(rows := np.flatnonzero(groups == groups[leaders[own_nearest.argmax()]]))
            own_nearest = np.minimum(own_nearest, _to_nearest(own_points, own_norms, points[rows]))
            own_nearest[groups[leaders] == groups[rows[0]]] = -np.inf
        added = np.concatenate(chosen[before:])
        nearest = np.minimum(nearest, _to_nearest(points, norms, points[added]))
        nearest[added] = -np.inf
    return np.concatenate(chosen)


def _farthest_pair(points: Floats, norms: Floats) -> list[int]:
    """The later row first, as prospectr has them. Rows too near the mean to be one of them are passed over."""
    radii = np.sqrt(norms)
    at_least = np.sqrt(_squared_distances(points, norms, points[[radii.argmax()]]).max().clip(0))
    outer = np.flatnonzero(radii + radii.max() >= at_least * (1 - 1e-9))
    points, norms = points[outer], norms[outer]
    blocks = np.array_split(points, -(-len(points) // _BATCH_SIZE))
    one_end = np.concatenate(
        [_squared_distances(points, norms, rows).max(axis=1) for rows in blocks]
    ).argmax()
    other_end = _squared_distances(points, norms, points[[one_end]]).argmax()
    return sorted(outer[[one_end, other_end]].tolist(), reverse=True)


def _to_nearest(points: Floats, norms: Floats, others: Floats) -> Floats:
    nearest = np.full(len(points), np.inf)
    for start in range(0, len(others), _BATCH_SIZE):
        nearest = np.minimum(
            nearest, _squared_distances(points, norms, others[start:][:_BATCH_SIZE]).min(axis=0)
        )
    return nearest


def _squared_distances(points: Floats, norms: Floats, others: Floats) -> Floats:
    """[others, points]."""
    distances = (-2 * others) @ points.T
    distances += norms
    distances += np.einsum("ij,ij->i", others, others)[:, None]
    return distances

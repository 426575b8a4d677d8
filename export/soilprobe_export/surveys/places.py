"""Telling which cores were taken at the same place."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.position import Position
from soilprobe_export.geography.projection import Projection

SAME_NAME_M = 50.0
"""A name may be used again elsewhere in a field. Within this distance it means the same place."""
SAME_PLACE_M = 10.0
"""For cores with different names: about what two fixes of one hole may differ by."""


class Place(NamedTuple):
    name: str
    position: Position | None
    xy: tuple[float, float] | None = None


def degrees(positions: Sequence[Position | None]) -> Floats:
    """[positions, (longitude, latitude)], with NaN for none."""
    return np.array([(at.longitude, at.latitude) if at else (np.nan, np.nan) for at in positions]).reshape(
        -1, 2
    )


def match(places: Sequence[Place], others: Sequence[Place]) -> dict[int, int]:
    """One to one, from an index of `places` to one of `others`: first by name, and then by position alone."""
    here, there = np.split(_metres([*places, *others]), [len(places)])
    named = defaultdict(list)
    for index, place in enumerate(others):
        named[field_key(place.name)].append(index)
    candidates = [
        (0, distance, index, other)
        for index, place in enumerate(places)
        for other in named[field_key(place.name)]
        if (distance := float(np.nan_to_num(np.hypot(*here[index] - there[other])))) <= SAME_NAME_M
    ]
    placed, other_placed = (np.flatnonzero(np.isfinite(xy).all(axis=1)) for xy in (here, there))
    if placed.size and other_placed.size:
        distances, nearest = KDTree(there[other_placed]).query(here[placed])
        near = zip(distances.tolist(), placed.tolist(), other_placed[nearest].tolist(), strict=True)
        candidates += [(1, *found) for found in near if found[0] <= SAME_PLACE_M]
    pairs: dict[int, int] = {}
    taken = set()
    for _, _, index, other in sorted(candidates):
        if index not in pairs and other not in taken:
            pairs[index] = other
            taken.add(other)
    return dict(sorted(pairs.items()))


def _metres(places: Sequence[Place]) -> Floats:
    """A table's own x and y are taken for metres, where no core has a position."""
    known = degrees([place.position for place in places])
    if not (placed := np.isfinite(known[:, 0])).any():
        return np.array([place.xy or (np.nan, np.nan) for place in places], dtype=float).reshape(-1, 2)
    metres = Projection.around(known[placed]).to_metres(known)
    return np.where(placed[:, None], metres, np.nan)

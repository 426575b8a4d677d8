"""What a kernel may look at besides the spectrum."""

import numpy as np

from soilprobe_edge.domain.core import field_key
from soilprobe_export.library.samples import Samples
from soilprobe_export.models.groups import core_numbers, link_rows
from soilprobe_export.models.kernels import Points

_EARTH_RADIUS_M = 6_371_000


def points_of(samples: Samples) -> Points:
    """The labels `core` and `field`, and the coordinates `depth` and `place`.

    A row whose core or field is not known has one to itself. `depth` is the layer's middle in cm, and `place` is in
    metres from the Earth's centre, or else the table's x and y. They are NaN where they are not known.
    """
    north, east = np.radians(samples.positions).T
    place = _EARTH_RADIUS_M * np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )
    return {
        "core": core_numbers(samples),
        "field": link_rows(list(map(field_key, samples.fields))),
        "depth": samples.depths.mean(axis=1, keepdims=True),
        "place": np.pad(samples.xy, ((0, 0), (0, 1))) if np.isnan(place).any(axis=1).all() else place,
    }

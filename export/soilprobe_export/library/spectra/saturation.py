"""Raw counts that a detector has clipped. Files do not state its full scale, but noise never gives a flat top."""

import numpy as np

from soilprobe_edge.errors import InputError
from soilprobe_export.library.formats.measured import Measured


def require_unsaturated(counts: Measured) -> None:
    """Three neighbouring pixels at a spectrum's highest count are saturated."""
    at_top = counts.values == np.fmax.reduce(counts.values, axis=1, keepdims=True)
    if len(rows := np.flatnonzero((at_top[:, :-2] & at_top[:, 1:-1] & at_top[:, 2:]).any(axis=1))):
        place = counts.origins[rows[0]].place if counts.origins else counts.source
        clipped = counts.wavelengths[at_top[rows[0]]]
        raise InputError(
            f"{place} is saturated from {clipped.min():g} to {clipped.max():g} nm: "
            "leave it out, or scan again with a shorter integration time"
        )

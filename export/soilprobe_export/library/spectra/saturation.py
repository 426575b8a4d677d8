"""Raw counts that a detector has clipped."""

from collections.abc import Sequence

import numpy as np

from soilprobe_edge.errors import InputError
from soilprobe_export.library.formats.measured import Measured

_FULL_SCALES = (2**12, 2**14, 2**16)
_NEARLY_FULL = 0.95
"""Programs may take the electrical dark off a clipped count."""


def require_unsaturated(scans: Sequence[Measured]) -> None:
    """Refuses three neighbouring pixels at one highest count, near the full scale of the scans' spectrometer.

    Files do not state that scale. Well below it, a flat top is only a smooth peak in whole numbers.
    """
    tops = [np.fmax.reduce(scan.values, axis=1, keepdims=True) for scan in scans]
    highest = np.fmax.reduce(np.concatenate(tops))[0]
    full_scale = next((scale for scale in _FULL_SCALES if scale >= highest), highest)
    for scan, top in zip(scans, tops, strict=True):
        at_top = (scan.values == top) & (top >= _NEARLY_FULL * full_scale)
        for row in np.flatnonzero((at_top[:, :-2] & at_top[:, 1:-1] & at_top[:, 2:]).any(axis=1))[:1]:
            place = scan.origins[row].place if scan.origins else scan.source
            clipped = scan.wavelengths[at_top[row]]
            raise InputError(
                f"{place} is saturated from {clipped.min():g} to {clipped.max():g} nm: "
                "leave it out, or scan again with a shorter integration time"
            )

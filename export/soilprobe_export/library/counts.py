"""Raw counts to reflectance, with dark and white files."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.quantities import ratio, require_plausible

_SAME_PIXEL_NM = 0.011
"""Programs round wavelengths to two or three decimals."""

_FULL_SCALES = (2**12, 2**14, 2**16)
_NEARLY_FULL = 0.95
"""Programs may take the electrical dark off a clipped count."""


@dataclass(frozen=True)
class References:
    darks: Sequence[Measured]
    whites: Sequence[Measured]
    panel: Measured | None
    """The white panel's own reflectance, from its certificate."""

    def reflectance(self, sample: Measured) -> Floats:
        if not self.whites:
            raise InputError(
                f"{sample.source} holds raw counts, not reflectance: give `dark=FILE` and `white=FILE`"
            )
        for reference in (*self.darks, *self.whites):
            _require_same_pixels(reference, sample)
        require_unsaturated([*self.whites, sample])
        white = np.vstack([self._signal(white) * _exposure_ratio(sample, white) for white in self.whites])
        return ratio(self._signal(sample), white.mean(axis=0)) * self._panel_at(sample.wavelengths)

    def _signal(self, scan: Measured) -> Floats:
        """Less the dark, which holds only for its own integration time."""
        if darks := [dark.values for dark in self.darks if _exposure_ratio(scan, dark) == 1]:
            return np.asarray(scan.values - np.vstack(darks).mean(axis=0))
        if scan.dark_corrected and not self.darks:
            return scan.values
        time = f" taken at its {1000 * scan.exposure_s:g} ms" if scan.exposure_s else ""
        raise InputError(f"{scan.source} needs a dark spectrum{time}: `dark` takes one for each")

    def _panel_at(self, wavelengths: Floats) -> Floats | float:
        if (panel := self.panel) is None:
            return 1.0
        require_plausible(panel.values[:1], "reflectance", panel.source, ["1"], "give `panel` as 0 to 1")
        order = np.argsort(panel.wavelengths)
        return np.asarray(
            np.interp(wavelengths, panel.wavelengths[order], panel.values[0, order], np.nan, np.nan)
        )


def _exposure_ratio(scan: Measured, reference: Measured) -> float:
    return scan.exposure_s / reference.exposure_s if scan.exposure_s and reference.exposure_s else 1.0


def _require_same_pixels(reference: Measured, sample: Measured) -> None:
    ours, theirs = sample.wavelengths, reference.wavelengths
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=_SAME_PIXEL_NM):
        raise InputError(
            f"{reference.source} has other wavelengths than {sample.source}: "
            "give dark and white files from the same spectrometer"
        )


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
            place = scan.places[row] if scan.places else scan.source
            clipped = scan.wavelengths[at_top[row]]
            raise InputError(
                f"{place} is saturated from {clipped.min():g} to {clipped.max():g} nm: "
                "leave it out, or scan again with a shorter integration time"
            )

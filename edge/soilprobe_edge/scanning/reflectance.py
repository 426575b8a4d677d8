"""From raw counts to reflectance, against one white and one dark."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soilprobe_bridge.spectrometer import Calibration, Reading, join_wavelengths
from soilprobe_edge.arrays import Floats, Mask
from soilprobe_edge.log.records import Placement, References
from soilprobe_edge.probe_file.curves import PERFECT_WHITE, Curve
from soilprobe_edge.scanning.exposure import BadReferenceError, among_neighbours, is_overexposed

Window = tuple[float, float]

BROAD_BANDS: tuple[Window, ...] = ((450, 600), (600, 900), (1100, 1600), (1600, 2100))
"""In nm. Two to a detector, where each sees plenty of light."""

# Shares of full scale. Where the white is fainter than the first, dividing by it gives only noise.
_FAINTEST_WHITE = 0.002
_LEAST_WHITE_PEAK = 0.1
_SMOOTHED_PIXELS = 9
# Shares of the white.
_MOST_LIGHT_IN_DARK = 0.02
_LEAST_OF_NEIGHBOURS = 0.5

_STANDARD_ERRORS = 4
_MAD_TO_SD = 1 / (0.6745 * math.sqrt(6))  # For second differences of independent normal noise.


@dataclass(frozen=True)
class Band:
    """Mean reflectance over a window, and the range that the detector's noise leaves open."""

    value: float
    low: float
    high: float


class Channel:
    """One spectrometer's share. Pixels that are dead, or that the lamp does not reach, are left out."""

    def __init__(self, calibration: Calibration, white: Reading, dark: Reading, panel: Curve) -> None:
        self.calibration, self.white, self.dark = calibration, white, dark
        self._dark = calibration.linear_counts(dark.mean)
        signal = calibration.linear_counts(white.mean) - self._dark
        full_scale = calibration.full_scale * calibration.scale
        if white.integration_us != dark.integration_us:
            raise BadReferenceError(
                f"the {calibration.name} changed its exposure before the dark: take both again"
            )
        if is_overexposed(calibration, white):
            raise BadReferenceError(f"the white saturated the {calibration.name}: let the lamp settle")
        if np.percentile(signal, 90) < _LEAST_WHITE_PEAK * full_scale:
            raise BadReferenceError(
                f"the white is hardly brighter than the dark on the {calibration.name}: "
                "use the white panel for one, and block the light for the other"
            )
        # Only masked pixels can tell light from the sensor's own dark level.
        if calibration.black_pixels and self._dark.mean() > _MOST_LIGHT_IN_DARK * signal.mean():
            raise BadReferenceError(f"light reached the {calibration.name} during the dark: block it fully")

        lit = _lit_pixels(signal, _FAINTEST_WHITE * full_scale)
        answers = signal >= _LEAST_OF_NEIGHBOURS * np.maximum(
            among_neighbours(signal), _FAINTEST_WHITE * full_scale
        )
        alive = answers & calibration.usable & ~white.saturated[calibration.active]
        self.dead_pixels: list[int] = (np.flatnonzero(lit & ~alive) + calibration.first_active_pixel).tolist()
        self._used = lit & alive
        self.wavelengths = calibration.wavelengths()[self._used]
        self._perfect_white = signal[self._used] / panel.at(self.wavelengths)

    def used(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray(pixels[self.calibration.active][self._used])

    def reflectance(self, reading: Reading) -> Floats:
        return self._signal(reading) / self._perfect_white

    def band(self, reading: Reading, window: Window) -> Band | None:
        """Weighted by the white, so that starved pixels add little noise. None if the window is not seen."""
        inside = (self.wavelengths >= window[0]) & (self.wavelengths <= window[1])
        if inside.sum() < 3:
            return None
        signal, white = self._signal(reading)[inside], self._perfect_white[inside].mean()
        noise = np.median(np.abs(np.diff(signal, 2))) * _MAD_TO_SD
        # The black pixels' mean is taken off every pixel, so its noise does not average away.
        black = len(range(*self.calibration.black_pixels)) if self.calibration.black_pixels else math.inf
        margin = _STANDARD_ERRORS * noise * math.sqrt(1 / len(signal) + 1 / black)
        return Band(*(float((signal.mean() + offset) / white) for offset in (0, -margin, margin)))

    def _signal(self, reading: Reading) -> Floats:
        return (self.calibration.linear_counts(reading.mean) - self._dark)[self._used]


class Reflectometer:
    def __init__(self, references: References) -> None:
        self.references = references
        self.channels = [
            Channel(*parts, references.panel or PERFECT_WHITE)
            for parts in zip(references.calibrations, references.white, references.dark, strict=True)
        ]
        self.wavelengths, self._kept = join_wavelengths(channel.wavelengths for channel in self.channels)

    def reflectance(self, replicates: Sequence[Placement]) -> Floats:
        """The mean of the replicates, at `wavelengths`. Single pixels of dark soil may be below zero."""
        return np.concatenate(
            [
                np.mean([channel.reflectance(reading) for reading in readings], axis=0)
                for channel, *readings in zip(self.channels, *replicates, strict=True)
            ]
        )[self._kept]

    def band(self, placement: Placement, window: Window) -> Band | None:
        bands = (
            channel.band(reading, window) for channel, reading in zip(self.channels, placement, strict=True)
        )
        return next(filter(None, bands), None)

    def broad_bands(self, placement: Placement) -> list[Band]:
        return [band for window in BROAD_BANDS if (band := self.band(placement, window))]

    def change_from_white(self, placement: Placement) -> float:
        """The largest change in any broad band, as a signed share of the white."""
        pairs = zip(self.broad_bands(placement), self.broad_bands(self.references.white), strict=True)
        return max((now.value / then.value - 1 for now, then in pairs), key=abs, default=0.0)


def _lit_pixels(white: Floats, faintest: float) -> Mask:
    # Judging by the neighbourhood keeps noise from fraying the ends.
    return np.convolve(white, np.full(_SMOOTHED_PIXELS, 1 / _SMOOTHED_PIXELS), "same") >= faintest

"""What a probe makes of a library's spectra: its pixels, its noise, and how units and days differ.

A model fitted to clean lab spectra leans on detail finer than the probe's pixels, on bands where the probe sees
little light, and on a wavelength scale and a white that no other unit shares.
"""

from functools import lru_cache

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import block_diag

from soilprobe_bridge.detectors import (
    STANDARD_DETECTORS,
    STANDARD_FRAMES,
    STANDARD_REPLICATES,
    Detector,
)
from soilprobe_edge.arrays import Floats, Mask
from soilprobe_edge.spectra.grid import Grid, Run
from soilprobe_edge.spectra.resampling import Resampler
from soilprobe_export.library.library import Library

_ROUNDING_VARIANCE = 1 / 12
_BATCH_SIZE = 256
_MARGIN_NM = 20

# Standard deviations between units and between days. Each spectrometer has its own shift and band width.
_SHIFT_NM = 1.4
_BLUR_NM2 = 1.2
"""Half the change in the variance of a band's profile: this much widens a band of 7 nm to about 8."""
_GAIN = 0.04
_TILT = 0.018
"""At the ends of the range, against its middle."""
_DUST = 0.025
"""The share of the white panel that is covered with soil."""
_TILT_CENTRE_NM, _TILT_REACH_NM = 1300, 900


class ProbeView:
    def __init__(self, grid: Grid) -> None:
        pixels = [detector.wavelengths for detector in STANDARD_DETECTORS]
        self._grid = grid
        self._detector_of = (grid.centres > pixels[0][-1]).astype(int)
        self._resample = Resampler(np.concatenate(pixels), grid)
        self._edges = [Run(0, wavelengths).edges for wavelengths in pixels]
        self._range = grid.centres[[0, -1]] + np.array([-1, 1]) * (grid.interval_nm + _MARGIN_NM)

    def through_pixels(self, library: Library) -> Floats:
        """[rows, bands], had each pixel averaged the spectrum over its own width first."""
        blocks = []
        for part in library.parts:
            wanted = (part.wavelengths >= self._range[0]) & (part.wavelengths <= self._range[1])
            for start in range(0, len(part.reflectance), _BATCH_SIZE):
                rows = part.reflectance[start : start + _BATCH_SIZE]
                usable = wanted & np.isfinite(rows).all(axis=0)
                area = make_interp_spline(part.wavelengths[usable], rows.T[usable], k=1).antiderivative()
                pixels = [np.diff(area(edges), axis=0).T / np.diff(edges) for edges in self._edges]
                blocks.append(self._resample(np.hstack(pixels)))
        return np.vstack(blocks)

    def scan(self, reflectance: Floats, noiseless: Mask, random: np.random.Generator) -> Floats:
        """[rows, bands] of reflectance, each as some unit might give it on some day.

        Rows that are not `noiseless` came from a probe, and have its noise already.
        """
        seen = self._on_some_unit(reflectance, random)
        seen[noiseless] = self.with_noise(seen[noiseless], random)
        return seen

    def _on_some_unit(self, reflectance: Floats, random: np.random.Generator) -> Floats:
        rows, slopes = len(reflectance), self._slopes(reflectance)
        shift, blur = random.standard_normal((2, rows, len(STANDARD_DETECTORS)))[:, :, self._detector_of]
        gain, tilt, dust = random.standard_normal((3, rows, 1))
        seen = reflectance + _SHIFT_NM * shift * slopes + _BLUR_NM2 * blur * self._slopes(slopes)
        along = (self._grid.centres - _TILT_CENTRE_NM) / _TILT_REACH_NM
        # Dust darkens the white by as much as soil is darker than it.
        dusted = 1 - reflectance[random.permutation(rows)]
        return np.asarray(seen * np.exp(_GAIN * gain + _TILT * tilt * along + _DUST * dust * dusted))

    def _slopes(self, spectra: Floats) -> Floats:
        """Per nm."""
        return np.hstack(
            [
                np.gradient(segment, self._grid.interval_nm, axis=1) if segment.shape[1] > 1 else 0 * segment
                for segment in self._grid.split(spectra)
            ]
        )

    def with_noise(self, clean: Floats, random: np.random.Generator) -> Floats:
        """[rows, bands] of reflectance, each as one depth's scan on the standard bench might give it."""
        root = _noise_root(self._grid)
        soil, dark, white = random.standard_normal((3, len(clean), len(root))) @ root
        # R = (soil - dark) / (white - dark): the soil is read several times, each reference once.
        return np.asarray(clean * (1 - white) + soil / STANDARD_REPLICATES**0.5 - (1 - clean) * dark)


@lru_cache(maxsize=2)
def _noise_root(grid: Grid) -> Floats:
    """A square root of the bands' covariance, which costs less to draw from than every pixel."""
    resample = Resampler(np.concatenate([detector.wavelengths for detector in STANDARD_DETECTORS]), grid)
    return np.asarray(np.linalg.qr(resample(block_diag(*map(_sources, STANDARD_DETECTORS))), mode="r"))


def _sources(detector: Detector) -> Floats:
    """[independent sources, pixels]: the SD that each adds to one reading, as a share of the white."""
    sd = np.sqrt((detector.noise_rms**2 + _ROUNDING_VARIANCE) / STANDARD_FRAMES) / detector.white_counts
    # The mean of the black pixels is taken off every pixel, and its noise with it.
    black = len(range(*detector.calibration.black_pixels or (0, 0)))
    return np.vstack([np.diag(sd), sd / black**0.5]) if black else np.diag(sd)

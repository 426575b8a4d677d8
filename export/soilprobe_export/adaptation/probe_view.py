"""What the probe makes of a library's spectra, on the standard bench.

A model fitted to clean lab spectra leans on detail finer than the probe's pixels, and on bands where the probe
sees little light.
"""

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import block_diag

from soilprobe_bridge.detectors import (
    STANDARD_DETECTORS,
    STANDARD_FRAMES,
    STANDARD_REPLICATES,
    Detector,
)
from soilprobe_edge.arrays import Floats
from soilprobe_edge.spectra.grid import Grid, Run
from soilprobe_edge.spectra.resampling import Resampler
from soilprobe_export.library.library import Library

_ROUNDING_VARIANCE = 1 / 12
_BATCH_SIZE = 256
_MARGIN_NM = 20


class ProbeView:
    def __init__(self, grid: Grid) -> None:
        pixels = [detector.wavelengths for detector in STANDARD_DETECTORS]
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

    def with_noise(self, reflectance: Floats, draws: int, random: np.random.Generator) -> Floats:
        """[rows, bands] -> [rows, draws, bands], each as one depth's scan might give it."""
        # A square root of the bands' covariance, which costs less to draw from than every pixel.
        root = np.linalg.qr(self._resample(block_diag(*map(_sources, STANDARD_DETECTORS))), mode="r")
        clean = reflectance.repeat(draws, axis=0)
        soil, dark, white = (random.standard_normal((len(clean), len(root))) @ root for _ in range(3))
        # R = (soil - dark) / (white - dark): the soil is read several times, each reference once.
        noisy = clean * (1 - white) + soil / STANDARD_REPLICATES**0.5 - (1 - clean) * dark
        return np.asarray(noisy).reshape(len(reflectance), draws, -1)


def _sources(detector: Detector) -> Floats:
    """[independent sources, pixels]: the SD that each adds to one reading, as a share of the white."""
    sd = np.sqrt((detector.noise_rms**2 + _ROUNDING_VARIANCE) / STANDARD_FRAMES) / detector.white_counts
    # The mean of the black pixels is taken off every pixel, and its noise with it.
    black = len(range(*detector.calibration.black_pixels or (0, 0)))
    return np.vstack([np.diag(sd), sd / black**0.5]) if black else np.diag(sd)

"""The standard probe's detectors. The emulators imitate them, and models are fitted for their noise."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soilprobe_bridge.protocols.c9914gb import c9914gb_calibration
from soilprobe_bridge.protocols.usb2000_eeprom import as_plus, usb2000_calibration
from soilprobe_bridge.spectrometer import Calibration

STANDARD_FRAMES = 60
STANDARD_REPLICATES = 3
LAMP_KELVIN = 2700

_SECOND_RADIATION_CONSTANT_NM_K = 1.438777e7
_WHITE_PEAK_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Detector:
    """The optics and electronics of one spectrometer. Arrays cover its active pixels."""

    calibration: Calibration
    response: dict[int, float]
    """Relative response by nm, log-linear between."""
    dark_counts: float
    noise_rms: float
    standard_integration_ms: int
    stale_frames: int = 1
    """How many frames after a change still show what was before it."""

    @property
    def wavelengths(self) -> NDArray[np.float64]:
        return self.calibration.wavelengths()

    @property
    def white_counts(self) -> NDArray[np.float64]:
        """Dark-free counts a frame on the white panel, at the standard exposure."""
        nm = self.wavelengths
        lamp = black_body(nm, LAMP_KELVIN)
        response = np.exp(np.interp(nm, list(self.response), np.log(list(self.response.values()))))
        peak = _WHITE_PEAK_SHARE * self.calibration.full_scale - self.dark_counts
        return np.asarray(peak * lamp * response / np.max(lamp * response))


STANDARD_DETECTORS = (
    Detector(
        usb2000_calibration("EMULATED", (339.4717, 0.3847319, -2.165788e-5, -8.65391e-10), (1.0,)),
        response={
            350: 0.014,
            400: 0.224,
            450: 0.587,
            500: 1.0,
            600: 0.743,
            700: 0.353,
            800: 0.122,
            900: 0.047,
            950: 0.016,
            1000: 0.004,
            1020: 0.002,
        },
        dark_counts=100,
        noise_rms=3.5,
        standard_integration_ms=15,
    ),
    Detector(
        c9914gb_calibration(
            "EMULATED", (1065.01, 5.42726, -6.39227e-3, 4.06169e-5, -2.00761e-7, 3.34041e-10)
        ),
        response={2100: 1.0, 2222: 0.5},
        dark_counts=3000,
        noise_rms=15,
        standard_integration_ms=19,
    ),
)

PLUS_DETECTOR = replace(
    STANDARD_DETECTORS[0],
    calibration=as_plus(STANDARD_DETECTORS[0].calibration, saturation=62000),
    dark_counts=1500,
    noise_rms=50,
    stale_frames=3,
)
"""A USB2000+ or Flame-S behind the same optics. Its levels are assumed."""


def black_body(nm: ArrayLike, kelvin: float) -> NDArray[np.float64]:
    at = np.asarray(nm, dtype=np.float64)
    return np.asarray(at**-5 / np.expm1(_SECOND_RADIATION_CONSTANT_NM_K / (at * kelvin)))

"""The standard bench: a lamp, something under the window, and the two sensors that see it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soilprobe_bridge.clock import Clock, SimulatedClock
from soilprobe_bridge.detectors import STANDARD_DETECTORS, Detector
from soilprobe_bridge.emulators.sensor import Place, Sensor
from soilprobe_bridge.errors import SoilprobeError

_TILT_CENTRE_NM, _TILT_REACH_NM = 1300, 900


class Bench:
    """Starts dark. When `paced`, time is real and each frame takes its integration time.

    `shift_nm` and `tilt` make it another unit than the standard one, with other serial numbers.
    Each pixel truly sees `shift_nm` more
    than the EEPROM says. Against the white, a sample reads `tilt` too high at 2200 nm and as much too low at 400.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        paced: bool = False,
        visible: Detector = STANDARD_DETECTORS[0],
        shift_nm: float = 0.0,
        tilt: float = 0.0,
    ) -> None:
        self.paced = paced
        self.clock = Clock() if paced else SimulatedClock()
        self.lamp = 1.0
        """Its brightness, against the standard."""
        self.daylight = 0.0
        """Sunlight that leaks in, as a share of the white at 600 nm."""
        self.is_lit: Callable[[], bool] = lambda: True
        self.shows_internal_white: Callable[[], bool] = lambda: False
        self._tilt = tilt
        # A stream for each sensor keeps a seed's counts the same however the two are interleaved.
        streams = np.random.default_rng(seed).spawn(len(STANDARD_DETECTORS))
        detectors = [visible, STANDARD_DETECTORS[1]]
        if shift_nm or tilt:
            detectors = [
                replace(one, calibration=replace(one.calibration, serial="EMULATED2")) for one in detectors
            ]
        self.visible, self.nir = (
            Sensor(detector, self, stream, shift_nm)
            for detector, stream in zip(detectors, streams, strict=True)
        )

    def lighting(self) -> tuple[Place, float]:
        return "inside" if self.shows_internal_white() else "window", self.lamp * self.is_lit()

    def place(self, wavelengths: ArrayLike, reflectance: ArrayLike) -> None:
        """Put a sample under the window. Beyond its ends, its nearest value holds."""
        nm, values = _ascending(wavelengths, reflectance)
        if self._tilt:
            knots = np.union1d(nm, np.arange(300.0, 2301.0, 10.0))
            gain = 1 + self._tilt * (knots - _TILT_CENTRE_NM) / _TILT_REACH_NM
            nm, values = knots, np.interp(knots, nm, values) * gain
        self._show("window", nm, values)

    def place_white(self, wavelengths: ArrayLike = (1000.0,), reflectance: ArrayLike = (1.0,)) -> None:
        self._show("window", *_ascending(wavelengths, reflectance))

    def fit_internal_white(self, wavelengths: ArrayLike, reflectance: ArrayLike) -> None:
        self._show("inside", *_ascending(wavelengths, reflectance))

    def place_dark(self) -> None:
        self.place([1000.0], [0.0])

    def _show(self, place: Place, nm: NDArray[np.float64], values: NDArray[np.float64]) -> None:
        for sensor in (self.visible, self.nir):
            sensor.look_at(place, nm, values)


def _ascending(
    wavelengths: ArrayLike, reflectance: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    nm, values = np.asarray(wavelengths, dtype=np.float64), np.asarray(reflectance, dtype=np.float64)
    if nm.ndim != 1 or nm.shape != values.shape or not nm.size or not np.isfinite([nm, values]).all():
        raise SoilprobeError("the bench cannot show this spectrum: give one finite value a wavelength")
    order = np.argsort(nm)
    return nm[order], values[order]

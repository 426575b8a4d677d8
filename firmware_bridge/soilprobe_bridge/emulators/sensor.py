"""The counts that a detector gives for the light that falls on it."""

import math
from collections import deque
from typing import Literal, Protocol

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike, NDArray

from soilprobe_bridge.clock import Clock
from soilprobe_bridge.detectors import LAMP_KELVIN, Detector, black_body

Place = Literal["window", "inside"]

_SUN_KELVIN = 5800
_DAYLIGHT_MATCHED_NM = 600.0
_NONLINEARITY_STEPS = 6


class Surroundings(Protocol):
    clock: Clock
    paced: bool
    daylight: float

    def lighting(self) -> tuple[Place, float]:
        """Where the lamp shines, and how brightly."""


def _sun_over_lamp(nm: ArrayLike) -> NDArray[np.float64]:
    return black_body(nm, _SUN_KELVIN) / black_body(nm, LAMP_KELVIN)


class Sensor:
    """A free-running detector: its next frame is always one that began before it was asked for."""

    def __init__(
        self, detector: Detector, surroundings: Surroundings, random: np.random.Generator, shift_nm: float
    ) -> None:
        self.calibration = calibration = detector.calibration
        self.clock = surroundings.clock
        self.response = np.ones(len(detector.wavelengths))
        """Of each active pixel, against its design. Lower it to kill a pixel or to bend a fibre."""
        self._detector = detector
        self._surroundings = surroundings
        self._random = random
        self._white_per_ms = detector.white_counts / detector.standard_integration_ms
        self._sun = _sun_over_lamp(detector.wavelengths) / _sun_over_lamp(_DAYLIGHT_MATCHED_NM)
        self._edges = np.append(calibration.wavelengths(-0.5), calibration.wavelengths(0.5)[-1]) + shift_nm
        self._seen: dict[Place, NDArray[np.float64]] = {
            "window": np.zeros_like(self.response),
            "inside": np.ones_like(self.response),
        }
        self._begun = deque([np.zeros(calibration.pixels)] * detector.stale_frames)
        self._last_end_s = self.clock.now()

    def look_at(
        self, place: Place, wavelengths: NDArray[np.float64], reflectance: NDArray[np.float64]
    ) -> None:
        """Each pixel sees the mean, over its own width, of the line through these points."""
        knots = np.union1d(self._edges, wavelengths)
        heights = np.interp(knots, wavelengths, reflectance)
        area = np.append(0, np.cumsum(np.diff(knots) * (heights[1:] + heights[:-1]) / 2))
        self._seen[place] = np.diff(area[np.searchsorted(knots, self._edges)]) / np.diff(self._edges)

    def has_frame(self, integration_ms: float) -> bool:
        return not self._surroundings.paced or self.clock.now() >= self._last_end_s + integration_ms / 1000

    def expose(self, integration_ms: float, frames: int) -> NDArray[np.int64]:
        """The sum of frames, each with its own noise, rounding and clipping."""
        if self._surroundings.paced:
            self._await_frames(integration_ms / 1000, frames)
        light = self._light(integration_ms)
        counts = self._random.normal(
            self._detector.dark_counts, self._detector.noise_rms, (frames, len(light))
        )
        for frame in counts:
            self._begun.append(light)
            frame += self._begun.popleft()
        clipped = np.minimum(np.maximum(np.rint(counts), 0), self.calibration.full_scale)
        return np.asarray(clipped.sum(axis=0), dtype=np.int64)

    def _await_frames(self, period_s: float, frames: int) -> None:
        # Frames end on a fixed beat. Only the last one is held, so a slow reader misses the others.
        missed = max(math.floor((self.clock.now() - self._last_end_s) / period_s) - 1, 0)
        self._last_end_s += (missed + frames) * period_s
        self.clock.sleep(self._last_end_s - self.clock.now())

    def _light(self, integration_ms: float) -> NDArray[np.float64]:
        calibration = self.calibration
        place, lamp = self._surroundings.lighting()
        share = self._seen[place] * lamp + self._surroundings.daylight * self._sun
        counts = linear = share * self.response * self._white_per_ms * integration_ms
        if len(calibration.nonlinearity) > 1:
            for _ in range(_NONLINEARITY_STEPS):
                scaled = np.minimum(counts, calibration.full_scale) * calibration.scale
                counts = linear * polyval(scaled, calibration.nonlinearity)
        light = np.zeros(calibration.pixels)
        light[calibration.active] = counts
        return light

"""What every spectrometer offers, whatever its make and transport."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray

# Short of full scale, because a sum of frames hides the few among them that were clipped.
_SATURATED_SHARE = 0.99


@dataclass(frozen=True)
class Calibration:
    """A unit's identity, and all that is needed to interpret its counts."""

    model: str
    serial: str
    pixels: int
    full_scale: int
    wavelength_coefficients: tuple[float, ...]
    """Lowest power first, in nm, for a pixel numbered from `first_pixel_number`."""
    first_pixel_number: int = 0
    first_active_pixel: int = 0
    black_pixels: tuple[int, int] | None = None
    """Start and stop of the masked pixels, which show the baseline of each frame."""
    nonlinearity: tuple[float, ...] = ()
    """Lowest power first. Empty if the unit stores no usable correction."""
    nonlinearity_skipped: bool = False
    """The unit should store a correction, and what it stores cannot be one."""
    scale: float = 1.0
    """Raw counts are multiplied by this before the correction."""
    dead_pixels: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.model} {self.serial}"

    @property
    def active(self) -> slice:
        return slice(self.first_active_pixel, self.pixels)

    def wavelengths(self, offset: float = 0.0) -> NDArray[np.float64]:
        """In nm, at each active pixel's centre, or `offset` pixels from it."""
        numbers = np.arange(self.pixels)[self.active] + self.first_pixel_number + offset
        return np.asarray(polyval(numbers, self.wavelength_coefficients), dtype=np.float64)

    def saturated(self, counts: NDArray[np.float64]) -> NDArray[np.bool_]:
        return counts >= _SATURATED_SHARE * self.full_scale

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Which active pixels are not listed as dead."""
        return ~np.isin(np.arange(self.pixels)[self.active], self.dead_pixels)

    def baseline(self, counts: NDArray[np.float64]) -> float:
        return float(counts[slice(*self.black_pixels)].mean()) if self.black_pixels else 0.0

    def linear_counts(self, counts: NDArray[np.float64]) -> NDArray[np.float64]:
        """One frame's counts at the active pixels, less the baseline and corrected for nonlinearity."""
        signal = (counts[self.active] - self.baseline(counts)) * self.scale
        return np.asarray(signal / polyval(signal, self.nonlinearity or (1.0,)), dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Reading:
    """Raw counts of every pixel, summed over frames."""

    sums: NDArray[np.int64]
    saturated: NDArray[np.bool_]
    frames: int
    integration_us: int
    cooling_flags: int | None = None
    """The cooler's status byte as the reading ended, where there is one to trust."""

    @property
    def mean(self) -> NDArray[np.float64]:
        return self.sums / self.frames

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reading) and self._content == other._content

    def __hash__(self) -> int:
        return hash(self._content)

    @property
    def _content(self) -> tuple[object, ...]:
        counts = self.sums.tobytes(), self.saturated.tobytes()
        return *counts, self.frames, self.integration_us, self.cooling_flags


def join_wavelengths(ranges: Iterable[NDArray[np.float64]]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """One ascending axis, and which pixels it keeps. Where two ranges overlap, the later one is kept."""
    every = np.concatenate(list(ranges))
    lowest_to_come = np.minimum.accumulate(np.append(every[1:], np.inf)[::-1])[::-1]
    kept = every < lowest_to_come
    return every[kept], kept


@dataclass(frozen=True)
class Cooling:
    flags: int
    temperature_c: float
    """Which sensor this is, and that it is signed, are assumptions."""

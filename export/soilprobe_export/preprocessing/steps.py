"""Preprocessing steps in exact arithmetic, before any choice of word size.

Conventions follow R's prospectr: edges are dropped, derivatives are per band, and a rising spectrum has a
positive first derivative. Arguments are named as they are in recipes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean

from soilprobe_edge.errors import InputError

MAX_WINDOW = 501
MAX_ORDER = 8


@dataclass(frozen=True)
class Filter:
    taps: tuple[Fraction, ...]
    anchor: int
    """The tap whose wavelength the result takes."""
    stride: int = 1

    def positions(self, wavelengths: Sequence[float]) -> Sequence[float]:
        return wavelengths[self.anchor :][: max(len(wavelengths) - len(self.taps) + 1, 0) : self.stride]


@dataclass(frozen=True)
class Average:
    size: int

    def positions(self, wavelengths: Sequence[float]) -> Sequence[float]:
        return [fmean(wavelengths[i : i + self.size]) for i in range(0, len(wavelengths), self.size)]


@dataclass(frozen=True)
class Snv:
    def positions(self, wavelengths: Sequence[float]) -> Sequence[float]:
        return wavelengths if len(wavelengths) >= 3 else wavelengths[:0]


@dataclass(frozen=True)
class Detrend:
    def positions(self, wavelengths: Sequence[float]) -> Sequence[float]:
        return wavelengths if len(wavelengths) >= 4 else wavelengths[:0]


Step = Filter | Average | Snv | Detrend


def difference(m: int = 1, lag: int = 1) -> Filter:
    """The `m`-th difference between bands `lag` apart."""
    _require(1 <= m <= MAX_ORDER and lag >= 1, f"m must be 1 to {MAX_ORDER} and lag at least 1")
    taps = _differenced([Fraction(1)], m, lag)
    return Filter(taps, len(taps) - 1)


def gap_derivative(m: int = 1, w: int = 11, s: int = 5) -> Filter:
    """The `m`-th derivative from means of `s` bands, with gaps of `w` bands between them."""
    _require(1 <= m <= MAX_ORDER, f"m must be 1 to {MAX_ORDER}")
    _require_odd(w=w, s=s)
    taps = _differenced([Fraction(1, s * (w + s) ** m)] * s, m, w + s)
    return Filter(taps, len(taps) // 2)


def moving_average(w: int = 11) -> Filter:
    _require_odd(w=w)
    return Filter((Fraction(1, w),) * w, w // 2)


def savitzky_golay(w: int = 11, p: int = 3, m: int = 0) -> Filter:
    """The `m`-th derivative, at its centre, of the polynomial of order `p` fitted to `w` bands."""
    _require_odd(w=w)
    _require(m <= p < w and p <= MAX_ORDER, f"it needs m <= p < w, and p at most {MAX_ORDER}")
    offsets = range(-(w // 2), w // 2 + 1)
    taps = [Fraction(0)] * w
    # Least squares through the orthogonal polynomials of the window, by their three-term recurrence.
    earlier, polynomial = [Fraction(0)] * (p + 2), [Fraction(1)] + [Fraction(0)] * (p + 1)
    for degree in range(p + 1):
        values = [sum(c * x**power for power, c in enumerate(polynomial)) for x in offsets]
        weight = polynomial[m] * math.factorial(m) / sum(value * value for value in values)
        taps = [tap + weight * value for tap, value in zip(taps, values, strict=True)]
        step = Fraction(degree**2 * (w**2 - degree**2), 4 * (4 * degree**2 - 1))
        times_x = [Fraction(0), *polynomial[:-1]]
        earlier, polynomial = polynomial, [a - step * b for a, b in zip(times_x, earlier, strict=True)]
    return Filter(tuple(taps), w // 2)


def thinning(every: int = 2) -> Filter:
    """One band in `every`, from the first."""
    _require(every >= 1, "every must be at least 1")
    return Filter((Fraction(1),), 0, every)


def band_average(size: int = 2) -> Average:
    """Means of `size` bands in turn; a shorter last one is kept."""
    _require(1 <= size <= MAX_WINDOW, f"size must be 1 to {MAX_WINDOW}")
    return Average(size)


def _differenced(taps: list[Fraction], times: int, lag: int) -> tuple[Fraction, ...]:
    _require(len(taps) + times * lag <= MAX_WINDOW, f"the window must be at most {MAX_WINDOW} bands")
    padding = [Fraction(0)] * lag
    for _ in range(times):
        taps = [late - early for late, early in zip(padding + taps, taps + padding, strict=True)]
    return tuple(taps)


def _require_odd(**windows: int) -> None:
    for name, bands in windows.items():
        _require(bands % 2 == 1 and 0 < bands <= MAX_WINDOW, f"{name} must be odd, and at most {MAX_WINDOW}")


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise InputError(rule)

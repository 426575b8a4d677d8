"""Integer stages: each step given taps, scales and a proven bound. docs/fixed-point.md defines them."""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate

from soilprobe_edge.errors import InputError
from soilprobe_export.preprocessing import steps

SIGNAL_BITS = 32
"""Between stages, magnitudes stay below about 2**32."""

ACCUMULATOR_LIMIT = 2**62
SNV_SCALE = 2**30
SNV_FRACTION_BITS = 26
MAX_SEGMENT_BANDS = 8192


@dataclass(frozen=True)
class Signal:
    """Integers that stand for `value / 2**fraction_bits`, never above `bound` in magnitude."""

    segments: tuple[int, ...]
    fraction_bits: int
    bound: int

    @property
    def starts(self) -> list[int]:
        return [0, *accumulate(self.segments)][:-1]


@dataclass(frozen=True)
class Filter:
    output: Signal
    accumulator_bound: int
    taps: tuple[int, ...]
    stride: int
    shift: int


@dataclass(frozen=True)
class Average:
    output: Signal
    accumulator_bound: int
    size: int
    gain: int


@dataclass(frozen=True)
class Snv:
    output: Signal
    accumulator_bound: int


@dataclass(frozen=True)
class Detrend:
    output: Signal
    accumulator_bound: int
    bases: tuple[tuple[tuple[int, ...], ...], ...]
    """[segment][degree][band]."""
    shift: int


Stage = Filter | Average | Snv | Detrend


def design_stage(step: steps.Step, signal: Signal) -> Stage:
    stage: Stage
    match step:
        case steps.Filter():
            stage = _filter(step.taps, step.stride, signal)
        case steps.Average():
            stage = _average(step.size, signal)
        case steps.Snv():
            stage = _snv(signal)
        case steps.Detrend():
            stage = _detrend(signal)
    if stage.accumulator_bound >= 2**63:
        raise InputError("this recipe could overflow 64 bits: use fewer steps or a coarser `interval_nm`")
    return stage


def _filter(exact: tuple[Fraction, ...], stride: int, signal: Signal) -> Filter:
    largest = sum(map(abs, exact), Fraction(0)) * signal.bound
    tap_bits = _bits_under(ACCUMULATOR_LIMIT, largest)
    scaled = [tap * 2**tap_bits for tap in exact]
    taps = [round(tap) for tap in scaled]
    # With the sum exact, a flat spectrum stays flat and its derivatives are zero.
    taps[len(taps) // 2] += round(sum(scaled)) - sum(taps)

    gain_bits = _bits_under(2**SIGNAL_BITS, largest)
    shift = tap_bits - gain_bits
    accumulator = sum(map(abs, taps)) * signal.bound + 2**shift
    segments = tuple((bands - len(taps)) // stride + 1 for bands in signal.segments)
    output = Signal(segments, signal.fraction_bits + gain_bits, accumulator >> shift)
    return Filter(output, accumulator, tuple(taps), stride, shift)


def _average(size: int, signal: Signal) -> Average:
    gain_bits = max(_bits_under(2**SIGNAL_BITS, Fraction(signal.bound)), 0)
    segments = tuple(-(-bands // size) for bands in signal.segments)
    output = Signal(segments, signal.fraction_bits + gain_bits, signal.bound << gain_bits)
    return Average(output, output.bound * sum(signal.segments) + size, size, 1 << gain_bits)


def _snv(signal: Signal) -> Snv:
    bands = max(signal.segments)
    spread = 2 * bands * bands * signal.bound + SNV_SCALE
    squares = (2 * SNV_SCALE + bands) ** 2
    output = Signal(signal.segments, SNV_FRACTION_BITS, (math.isqrt(bands) + 2) << SNV_FRACTION_BITS)
    return Snv(output, max(spread, squares))


def _detrend(signal: Signal) -> Detrend:
    # No sum below exceeds 4 sqrt(n) times the input's bound: the bases are orthonormal.
    shift = _bits_under(
        ACCUMULATOR_LIMIT, Fraction(4 * (math.isqrt(max(signal.segments)) + 1) * signal.bound)
    )
    bases = tuple(_orthonormal_quadratics(bands, shift) for bands in signal.segments)
    accumulator = trend = 0
    for basis in bases:
        sums = [sum(map(abs, vector)) * signal.bound + 2**shift for vector in basis]
        rebuilt = sum(
            (total >> shift) * max(map(abs, vector)) for total, vector in zip(sums, basis, strict=True)
        )
        accumulator = max(accumulator, *sums, rebuilt + 2**shift)
        trend = max(trend, (rebuilt >> shift) + 1)
    output = Signal(signal.segments, signal.fraction_bits, signal.bound + trend)
    return Detrend(output, accumulator, bases, shift)


def _orthonormal_quadratics(bands: int, bits: int) -> tuple[tuple[int, ...], ...]:
    line = [2 * band - (bands - 1) for band in range(bands)]
    vectors = []
    for vector in ([1] * bands, line, [3 * x * x - (bands * bands - 1) for x in line]):
        norm = Fraction(math.isqrt(sum(x * x for x in vector) << 128), 2**64)
        vectors.append(tuple(round(x * 2**bits / norm) for x in vector))
    return tuple(vectors)


def _bits_under(limit: int, largest: Fraction) -> int:
    """The greatest `b` with `largest * 2**b <= limit`."""
    room = limit / largest
    bits = room.numerator.bit_length() - room.denominator.bit_length()
    return bits if Fraction(2) ** bits <= room else bits - 1

"""The bands that a model works on, and the runs of wavelengths that an instrument measures."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import CoverageError, InputError

DEFAULT_INTERVAL_NM = 4.0
INTERVALS_NM = (0.5, 100.0)

GAP_RATIO = 3.5
"""A step this many times its neighbours is a gap."""

ROUNDING_NM = 1e-6

PROBE_WINDOWS_NM = ((398.0, 1010.0), (1074.0, 2210.0))
"""Outer band edges that every unit of the two spectrometers sees, though their calibrations differ."""


def check_interval(interval_nm: float) -> float:
    low, high = INTERVALS_NM
    if not low <= interval_nm <= high:
        raise InputError(f"`interval_nm` must be {low:g} to {high:g} nm, not {interval_nm:g}")
    return interval_nm


@dataclass(frozen=True)
class Run:
    """Neighbouring wavelengths with no gap between them."""

    first_column: int
    wavelengths: Floats

    @property
    def edges(self) -> Floats:
        """Each measurement stands for the cell that reaches halfway to its neighbours."""
        at = self.wavelengths
        extended = np.concatenate([[2 * at[0] - at[1]], at, [2 * at[-1] - at[-2]]])
        return np.asarray((extended[:-1] + extended[1:]) / 2)

    def spans(self, low: float, high: float) -> bool:
        return bool(self.wavelengths[0] - ROUNDING_NM <= low and high <= self.wavelengths[-1] + ROUNDING_NM)


def find_runs(wavelengths: Floats, band_nm: float) -> list[Run]:
    """Split ascending wavelengths at their gaps. A hole narrower than one band is not a gap."""
    steps = np.diff(wavelengths)
    if len(steps) == 0 or not (steps > 0).all():
        raise InputError("a spectrum needs at least two wavelengths, in ascending order")
    # Medians of three, so that a lone measurement between two gaps does not hide them.
    around = np.median(sliding_window_view(np.pad(steps, 3, constant_values=np.median(steps)), 3), axis=1)
    usual = np.maximum(around[:-4], around[4:])
    starts = np.flatnonzero((steps > GAP_RATIO * usual) & (steps > band_nm)) + 1
    return [
        Run(int(start), wavelengths[start:stop])
        for start, stop in zip([0, *starts], [*starts, len(wavelengths)], strict=True)
        if stop - start > 1
    ]


def describe_runs(runs: list[Run]) -> str:
    return ", ".join(f"{run.wavelengths[0]:.5g}-{run.wavelengths[-1]:.5g}" for run in runs) + " nm"


@dataclass(frozen=True)
class Segment:
    first_nm: float
    bands: int


@dataclass(frozen=True)
class Grid:
    """Evenly spaced bands, each `interval_nm` wide, in segments with gaps between them."""

    interval_nm: float
    segments: tuple[Segment, ...]

    @classmethod
    def of_probe(cls, interval_nm: float = DEFAULT_INTERVAL_NM) -> "Grid":
        segments = (
            Segment(low + interval_nm / 2, _whole((high - low) / interval_nm))
            for low, high in PROBE_WINDOWS_NM
        )
        return cls(interval_nm, tuple(segment for segment in segments if segment.bands))

    @classmethod
    def spanning(cls, wavelengths: Floats, interval_nm: float = DEFAULT_INTERVAL_NM) -> "Grid":
        """A grid over an instrument's own range."""
        segments = (
            Segment(float(run.wavelengths[0]), _whole(float(np.ptp(run.wavelengths)) / interval_nm) + 1)
            for run in find_runs(wavelengths, interval_nm)
        )
        return cls(interval_nm, tuple(segments))

    def cut_to(self, wavelengths: Floats, *, whole_bands: bool) -> "Grid":
        """Keep the bands whose centres these wavelengths span.

        A band covered only in part averages other wavelengths than another instrument's does.
        `whole_bands` drops it, for models that will move between instruments.
        """
        runs = find_runs(wavelengths, self.interval_nm)
        kept = []
        for centres in self.segment_centres:
            for run in runs:
                low, high = run.wavelengths[0], run.wavelengths[-1]
                if whole_bands:
                    low = max(low, run.edges[0] + self.interval_nm / 2)
                    high = min(high, run.edges[-1] - self.interval_nm / 2)
                inside = centres[(centres >= low - ROUNDING_NM) & (centres <= high + ROUNDING_NM)]
                if len(inside):
                    kept.append(Segment(float(inside[0]), len(inside)))
        if not kept:
            raise CoverageError(
                f"the spectra cover {describe_runs(runs)}, which is outside {self}: check that the "
                "wavelengths are in nm, or use `instrument='library'`"
            )
        return Grid(self.interval_nm, tuple(kept))

    def split(self, array: Floats, axis: int = 1) -> list[Floats]:
        """An array with a band at each place along this axis, cut into the segments."""
        return np.split(array, np.cumsum([segment.bands for segment in self.segments])[:-1], axis=axis)

    @property
    def segment_centres(self) -> list[Floats]:
        return [s.first_nm + self.interval_nm * np.arange(s.bands, dtype=np.float64) for s in self.segments]

    @property
    def centres(self) -> Floats:
        return np.concatenate(self.segment_centres)

    @property
    def bands(self) -> int:
        return sum(segment.bands for segment in self.segments)

    def __str__(self) -> str:
        return ", ".join(f"{centres[0]:g}-{centres[-1]:g}" for centres in self.segment_centres) + " nm"


def _whole(count: float) -> int:
    return math.floor(count + 1e-9)

"""The bands that a model works on."""

import math
from dataclasses import dataclass

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import CoverageError
from soilprobe_edge.spectra.band_width import DEFAULT_INTERVAL_NM
from soilprobe_edge.spectra.sampling import ROUNDING_NM, describe_runs, find_runs

PROBE_WINDOWS_NM = ((398.0, 1010.0), (1074.0, 2210.0))
"""Outer band edges that every unit of the two spectrometers sees, though their calibrations differ."""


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
                "wavelengths are in nm, or use --instrument library"
            )
        return Grid(self.interval_nm, tuple(kept))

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

"""The one resampler, for library spectra and detector pixels alike."""

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import CoverageError
from soilprobe_edge.spectra.grid import Grid, Run, describe_runs, find_runs

_BLOCK_BANDS = 32


class Resampler:
    """Averages reflectance over each band of a grid, weighting every measurement by its overlap.

    A cell that a band takes only part of contributes its value at the middle of that part, along the local
    slope. Without that, coarse pixels print a staircase on every slope, and each instrument prints its own.
    """

    def __init__(self, wavelengths: Floats, grid: Grid) -> None:
        runs = find_runs(wavelengths, grid.interval_nm)
        # The weights form a banded matrix. Small dense blocks of it are quick for one row and for many.
        self._blocks: list[tuple[slice, Floats]] = []
        for centres in grid.segment_centres:
            run = next((run for run in runs if run.spans(centres[0], centres[-1])), None)
            if run is None:
                raise CoverageError(
                    f"the spectra cover {describe_runs(runs)}, but the model needs {grid}: "
                    "use spectra that span it, or train a model for them with `instrument=FILE`"
                )
            for start in range(0, len(centres), _BLOCK_BANDS):
                self._blocks.append(_weights(run, centres[start : start + _BLOCK_BANDS], grid.interval_nm))

    def __call__(self, reflectance: Floats) -> Floats:
        """[rows, wavelengths] -> [rows, bands]."""
        return np.hstack([reflectance[:, columns] @ weights for columns, weights in self._blocks])


def _weights(run: Run, centres: Floats, width: float) -> tuple[slice, Floats]:
    edges, lows, highs = run.edges, centres - width / 2, centres + width / 2
    # One spare cell on each side gives the outer cells their slopes.
    start = max(int(np.searchsorted(edges, lows[0], side="right")) - 2, 0)
    stop = min(int(np.searchsorted(edges, highs[-1])) + 1, len(run.wavelengths))
    at = run.wavelengths[start:stop]

    left = np.maximum(edges[start:stop, None], lows)
    right = np.minimum(edges[start + 1 : stop + 1, None], highs)
    overlap = np.maximum(right - left, 0)

    cells = np.arange(len(at))
    before, after = np.maximum(cells - 1, 0), np.minimum(cells + 1, len(at) - 1)
    tilt = overlap * ((left + right) / 2 - at[:, None]) / (at[after] - at[before])[:, None]
    weights = overlap.copy()
    np.add.at(weights, after, tilt)
    np.subtract.at(weights, before, tilt)
    return slice(run.first_column + start, run.first_column + stop), weights / overlap.sum(axis=0)

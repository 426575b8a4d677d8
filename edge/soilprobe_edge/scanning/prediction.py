"""From counts to spectra and predictions. A scan at the hole and one from the log go the same way."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from soilprobe_edge.arrays import Floats, Mask
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.errors import CoverageError
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import ModelSummary, Placement
from soilprobe_edge.scanning.reflectance import Reflectometer
from soilprobe_edge.spectra.grid import Grid
from soilprobe_edge.spectra.resampling import Resampler

if TYPE_CHECKING:
    from soilprobe_edge.model.predictor import Model

Spectrum = tuple[Floats, Floats]
"""Wavelengths in nm, and the reflectance at each."""

# Scans are read in runs that share a white and a dark, and examining those costs more than a spectrum does.
_meter_of = lru_cache(maxsize=2)(Reflectometer)

GRID = Grid.of_probe()
"""The probe's standard bands, on which tables and libraries hold its scans."""


def spectrum_of(meter: Reflectometer, replicates: Sequence[Placement]) -> Spectrum:
    return meter.wavelengths, meter.reflectance(replicates)


def logged_spectrum(log: LogReader, scan_id: str) -> Spectrum:
    """Make a scan's spectrum again from its counts: [pixels] ascending nm, and [pixels] reflectance from 0 to 1."""
    references, replicates = log.raw_scan(scan_id)
    return spectrum_of(_meter_of(references), replicates)


def predict(
    model: "Model", spectrum: Spectrum, field: str | None = None, probe: str | None = None
) -> tuple[dict[str, Estimate], tuple[str, ...]]:
    """One spectrum's estimates by target, each in the lab's unit, and the model's flags.

    The intervals depend on the core's `field`, and the flags on the `probe` that scanned it.
    """
    predictions = model.predict(*spectrum, field=field, probe=probe)
    numbers = (column[0].tolist() for column in (predictions.values, predictions.low, predictions.high))
    return dict(zip(summarise(model).units, map(Estimate, *numbers), strict=True)), predictions.flags[0]


def summarise(model: "Model") -> ModelSummary:
    units = {target.name: target.unit for target in model.manifest.targets}
    return ModelSummary(model.sha256, units, model.manifest.synthetic)


def logged_bands(log: LogReader, scan_id: str) -> Floats:
    """A scan's reflectance from 0 to 1 at `GRID.centres`, as [bands]. It is NaN where the spectrometers saw nothing."""
    wavelengths, reflectance = logged_spectrum(log, scan_id)
    bands = np.full(GRID.bands, np.nan)
    with suppress(CoverageError):
        seen, resample = _resampler(wavelengths.tobytes())
        bands[seen] = resample(reflectance[None])[0]
    return bands


@lru_cache(maxsize=8)
def _resampler(packed_wavelengths: bytes) -> tuple[Mask, Resampler]:
    wavelengths = np.frombuffer(packed_wavelengths)
    grid = GRID.cut_to(wavelengths, whole_bands=False)
    return np.isin(GRID.centres, grid.centres), Resampler(wavelengths, grid)

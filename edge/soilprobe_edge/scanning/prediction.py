"""Predicting from counts. A scan at the hole and one from the log go the same way."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from soilprobe_edge.arrays import Floats
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import Estimate, ModelSummary, Placement
from soilprobe_edge.scanning.reflectance import Reflectometer

if TYPE_CHECKING:
    from soilprobe_edge.model.predictor import Model

Spectrum = tuple[Floats, Floats]
"""Wavelengths in nm, and the reflectance at each."""

# Scans are read in runs that share a white and a dark, and examining those costs more than a spectrum does.
_meter_of = lru_cache(maxsize=2)(Reflectometer)


def spectrum_of(meter: Reflectometer, replicates: Sequence[Placement]) -> Spectrum:
    return meter.wavelengths, meter.reflectance(replicates)


def logged_spectrum(log: LogReader, scan_id: str) -> Spectrum:
    references, replicates = log.raw_scan(scan_id)
    return spectrum_of(_meter_of(references), replicates)


def predict(model: "Model", spectrum: Spectrum) -> tuple[dict[str, Estimate], tuple[str, ...]]:
    """Estimates by target, and the model's flags."""
    predictions = model.predict(*spectrum)
    numbers = (column[0].tolist() for column in (predictions.values, predictions.low, predictions.high))
    return dict(zip(summarise(model).units, map(Estimate, *numbers), strict=True)), predictions.flags[0]


def summarise(model: "Model") -> ModelSummary:
    units = {target.name: target.unit for target in model.manifest.targets}
    return ModelSummary(model.sha256, units, model.manifest.synthetic)

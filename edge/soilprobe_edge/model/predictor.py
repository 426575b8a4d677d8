"""Prediction from a bundle: the same code on the host and on the probe."""

import os
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_edge.files import replacing
from soilprobe_edge.model import bundle, known_answers
from soilprobe_edge.model.predictions import Predictions
from soilprobe_edge.model.runtime import Session
from soilprobe_edge.spectra.absorbance import to_absorbance, to_fixed_point
from soilprobe_edge.spectra.resampling import Resampler

_CORES = os.cpu_count() or 1
_BRIGHTEST = 2.0
"""Twice the white reference."""


class Model:
    """A verified bundle, ready to predict."""

    def __init__(self, packed: bytes, name: str = "the model") -> None:
        contents = bundle.Bundle.unpack(packed, name)
        self.packed = packed
        self.sha256 = bundle.sha256(packed)
        self.manifest = contents.manifest
        self._known_answers = contents.members[bundle.KNOWN_ANSWERS]
        self._session = Session(contents.members[bundle.GRAPH])
        self._last_resampler: tuple[Floats, Resampler] | None = None

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Model":
        return cls(bundle.read_packed(Path(path)), str(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.packed)

    def self_test(self) -> None:
        """Raise unless this machine gives the answers that the host recorded."""
        known_answers.verify(self._session, self._known_answers, self.manifest)

    def require_coverage(self, wavelengths: ArrayLike) -> None:
        self._resampler(wavelengths)

    def predict(self, wavelengths: ArrayLike, reflectance: ArrayLike) -> Predictions:
        """Predict from reflectance (0-1), one spectrum or [rows, wavelengths], at ascending nm."""
        spectra = np.atleast_2d(np.asarray(reflectance, dtype=np.float64))
        if spectra.shape[1:] != np.shape(wavelengths):
            raise InputError(f"give {np.size(wavelengths)} values a spectrum, one for each wavelength")
        bands = self._resampler(wavelengths)(spectra)
        if (bands > _BRIGHTEST).sum() > bands.size / 2:
            raise InputError("give reflectance from 0 to 1, not in percent or as counts")
        return self.predict_bands(bands)

    def predict_bands(self, reflectance: Floats) -> Predictions:
        """Predict from reflectance that is already on the model's grid."""
        if not len(reflectance) or np.isnan(reflectance).any():
            raise InputError("spectra are missing or hold NaN within the model's range: leave those out")
        absorbance, floored = to_absorbance(reflectance)
        fixed, beyond = to_fixed_point(absorbance)
        values, low, high, raised = self._session.run(fixed, ("values", "low", "high", "flags"), _CORES)

        names = ("floored", "out_of_range", *self.manifest.flags)
        always = tuple(f"weak_model:{target.name}" for target in self.manifest.targets if target.is_weak)
        if self.manifest.synthetic:
            always += ("synthetic_model",)
        rows = np.column_stack([floored, beyond, raised]).tolist()
        return Predictions(values, low, high, tuple((*compress(names, row), *always) for row in rows))

    def _resampler(self, wavelengths: ArrayLike) -> Resampler:
        at = np.array(wavelengths, dtype=np.float64)
        last = self._last_resampler
        if last is None or not np.array_equal(last[0], at):
            last = self._last_resampler = at, Resampler(at, self.manifest.grid)
        return last[1]

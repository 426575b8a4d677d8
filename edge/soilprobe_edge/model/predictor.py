"""Prediction from a bundle: the same code on the host and on the probe."""

import os
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.flags import SYNTHETIC_MODEL, WEAK_MODEL
from soilprobe_edge.errors import InputError
from soilprobe_edge.files import replacing
from soilprobe_edge.model import bundle, known_answers
from soilprobe_edge.model.runtime import Session
from soilprobe_edge.spectra.absorbance import to_absorbance, to_fixed_point
from soilprobe_edge.spectra.resampling import Resampler

_CORES = os.cpu_count() or 1
_BRIGHTEST = 2.0
"""Twice the white reference."""


@dataclass(frozen=True)
class Predictions:
    """Arrays are [rows, targets], in the lab's units. `low` to `high` is a 90 % interval."""

    values: Floats
    low: Floats
    high: Floats
    flags: tuple[tuple[str, ...], ...]

    def numbers(self) -> list[list[float]]:
        """Each row in the order of `tables.prediction_columns`."""
        table: list[list[float]] = (
            np.stack([self.values, self.low, self.high], axis=2).reshape(len(self.values), -1).tolist()
        )
        return table


class Model:
    """A verified bundle, ready to predict. `manifest` has its targets, their units and their validation."""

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
        """Read a bundle and check its hashes."""
        return cls(bundle.read_packed(Path(path)), str(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the bundle, whole or not at all."""
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.packed)

    def self_test(self) -> None:
        """Raise unless this machine gives the answers that the host recorded."""
        known_answers.verify(self._session, self._known_answers, self.manifest)

    def require_coverage(self, wavelengths: ArrayLike) -> None:
        self._resampler(wavelengths)

    def predict(self, wavelengths: ArrayLike, reflectance: ArrayLike) -> Predictions:
        """Predict from spectra at any wavelengths that span the model's grid.

        Args:
            wavelengths: [wavelengths], in nm, ascending.
            reflectance: One spectrum or [rows, wavelengths], from 0 to 1.

        Example:
            clay = model.predict(wavelengths, reflectance).values[:, 0]
        """
        spectra = np.atleast_2d(np.asarray(reflectance, dtype=np.float64))
        if spectra.shape[1:] != np.shape(wavelengths):
            raise InputError(f"give {np.size(wavelengths)} values a spectrum, one for each wavelength")
        bands = self._resampler(wavelengths)(spectra)
        if (bands > _BRIGHTEST).sum() > bands.size / 2:
            raise InputError("give reflectance from 0 to 1, not in percent or as counts")
        return self.predict_bands(bands)

    def predict_bands(self, reflectance: Floats) -> Predictions:
        """Predict from reflectance that is already on the model's grid, as [rows, bands] from 0 to 1."""
        if not len(reflectance) or np.isnan(reflectance).any():
            raise InputError("spectra are missing or hold NaN within the model's range: leave those out")
        absorbance, floored = to_absorbance(reflectance)
        fixed, beyond = to_fixed_point(absorbance)
        values, low, high, raised = self._session.run(fixed, ("values", "low", "high", "flags"), _CORES)

        names = ("floored", "out_of_range", *self.manifest.flags)
        always = tuple(WEAK_MODEL + target.name for target in self.manifest.targets if target.is_weak)
        if self.manifest.synthetic:
            always += (SYNTHETIC_MODEL,)
        rows = np.column_stack([floored, beyond, raised]).tolist()
        return Predictions(values, low, high, tuple((*compress(names, row), *always) for row in rows))

    def _resampler(self, wavelengths: ArrayLike) -> Resampler:
        at = np.array(wavelengths, dtype=np.float64)
        last = self._last_resampler
        if last is None or not np.array_equal(last[0], at):
            last = self._last_resampler = at, Resampler(at, self.manifest.grid)
        return last[1]


def load(path: str | os.PathLike[str]) -> Model:
    """Open a `.soilmodel` file, and check that this computer gives the answers that it recorded.

    It needs only the plain install.

    Example:
        model = soilprobe.load("farm.soilmodel")
    """
    model = Model.open(path)
    model.self_test()
    return model

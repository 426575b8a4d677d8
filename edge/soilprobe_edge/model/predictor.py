"""Prediction from a bundle: the same code on the host and on the probe."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.flags import OFFSET_BATCH, OTHER_PROBE, SYNTHETIC_MODEL, UNCHECKED, WEAK_MODEL
from soilprobe_edge.errors import InputError
from soilprobe_edge.files import replacing
from soilprobe_edge.model import bundle, known_answers
from soilprobe_edge.model.runtime import Session
from soilprobe_edge.spectra.absorbance import to_absorbance, to_fixed_point
from soilprobe_edge.spectra.resampling import Resampler

_CORES = os.cpu_count() or 1
_FEWEST_IN_A_BATCH = 10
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
        self.session = Session(contents.members[bundle.GRAPH])
        self._last_resampler: tuple[Floats, Resampler] | None = None

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Model":
        """Read a bundle and check its hashes."""
        return cls(bundle.read_packed(Path(path)), str(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the bundle, whole or not at all."""
        with replacing(Path(path)) as draft:
            draft.write_bytes(self.packed)

    def member(self, name: str) -> bytes | None:
        """One of the bundle's members, if it has it."""
        return bundle.read_one(self.packed, name)

    @cached_property
    def own_scans(self) -> dict[str, dict[str, list[float]]]:
        """For the logged scans whose lab values it was fitted to, by id: each target's held-out value, low and high."""
        return dict(json.loads(self.member(bundle.OWN_SCANS) or b"{}"))

    def self_test(self) -> None:
        """Raise unless this machine gives the answers that the host recorded."""
        known_answers.verify(self.session, self._known_answers, self.manifest)

    def require_coverage(self, wavelengths: ArrayLike) -> None:
        self._resampler(wavelengths)

    def predict(
        self,
        wavelengths: ArrayLike,
        reflectance: ArrayLike,
        *,
        field: str | None = None,
        probe: str | None = None,
    ) -> Predictions:
        """Predict from spectra at any wavelengths that span the model's grid.

        Args:
            wavelengths: [wavelengths], in nm, ascending.
            reflectance: One spectrum or [rows, wavelengths], from 0 to 1.
            field: The field that they are from. A model has other intervals for its library's own fields.
            probe: The probe that scanned them, as `probe_id` names it, to mark a model that is unchecked on it.

        Example:
            clay = model.predict(wavelengths, reflectance).values[:, 0]
        """
        spectra = np.atleast_2d(np.asarray(reflectance, dtype=np.float64))
        if spectra.shape[1:] != np.shape(wavelengths):
            raise InputError(f"give {np.size(wavelengths)} values a spectrum, one for each wavelength")
        bands = self._resampler(wavelengths)(spectra)
        if (bands > _BRIGHTEST).sum() > bands.size / 2:
            raise InputError("give reflectance from 0 to 1, not in percent or as counts")
        return self.predict_bands(bands, fields=[field or ""] * len(bands), probes=[probe or ""] * len(bands))

    def predict_bands(
        self, reflectance: Floats, *, fields: Sequence[str] | None = None, probes: Sequence[str] | None = None
    ) -> Predictions:
        """Predict from reflectance that is already on the model's grid, as [rows, bands] from 0 to 1.

        `fields` and `probes` are as for `predict`, with one for each row, which is empty where it is not known.
        """
        if not len(reflectance) or np.isnan(reflectance).any():
            raise InputError("spectra are missing or hold NaN within the model's range: leave those out")
        absorbance, floored = to_absorbance(reflectance)
        fixed, beyond = to_fixed_point(absorbance)
        blank = [""] * len(fixed)
        settings = list(zip(fields or blank, probes or blank, strict=True))
        by_setting = {setting: self._in_setting(*setting) for setting in set(settings)}
        known = np.array([by_setting[setting][0] for setting in settings])

        wanted = ("values", "flags", "low", "high", *("known_low", "known_high") * bool(known.any()))
        values, raised, low, high, *for_known = self.session.run(fixed, wanted, _CORES)
        if for_known:
            low, high = np.where(known, for_known, [low, high])
        names = ("floored", "out_of_range", *self.manifest.flags)
        raised = np.column_stack([floored, beyond, raised])
        if OFFSET_BATCH in names:
            # One soil may be lighter or darker than any in the library. Most of a batch is not.
            offset = raised[:, names.index(OFFSET_BATCH)]
            offset[:] = len(offset) >= _FEWEST_IN_A_BATCH and offset.mean() > 0.5
        flags = (
            tuple(dict.fromkeys((*compress(names, row), *by_setting[setting][1])))
            for row, setting in zip(raised.tolist(), settings, strict=True)
        )
        return Predictions(values, low, high, tuple(flags))

    def _in_setting(self, field: str, probe: str) -> tuple[list[bool], list[str]]:
        """For which targets this is a known field, and the flags that every scan there has."""
        manifest, key = self.manifest, field_key(field)
        known = [key in target.known_fields for target in manifest.targets]
        flags = [
            WEAK_MODEL + target.name
            for target, is_known in zip(manifest.targets, known, strict=True)
            if (target.is_weak_in_known_field if is_known else target.is_weak)
        ]
        if manifest.synthetic:
            flags.append(SYNTHETIC_MODEL)
        marks = {
            target.name: OTHER_PROBE if target.probes else UNCHECKED
            for target in manifest.targets
            if probe and probe not in target.probes
        }
        if len(marks) == len(manifest.targets) and len(set(marks.values())) == 1:
            flags.append(marks.popitem()[1])
        else:
            flags += [f"{mark}:{name}" for name, mark in marks.items()]
        return known, flags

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

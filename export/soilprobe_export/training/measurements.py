"""Spectra on a model's grid, and how the instrument that the model is for would measure them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from soilprobe_edge.arrays import Floats, Mask
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_edge.spectra.grid import Grid
from soilprobe_export.adaptation.transfer import Transfer
from soilprobe_export.preprocessing.extraction import Features
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.training.probe_view import ProbeView

_NOISE_DRAWS = 2000
"""In all. A few times the number of bands, so that no direction looks free of noise."""


@dataclass(frozen=True)
class Measurements:
    absorbance: Floats
    scanned: Floats | None
    """[rows, draws, bands]: absorbance as the probe might measure it."""

    def features(self, spec: Spec, rows: Mask | slice = slice(None)) -> tuple[Floats, Floats | None]:
        """The features, and what the probe might add to them, as [rows, draws, features]."""
        extract = Features(spec)
        clean = extract(self.absorbance[rows])
        if self.scanned is None:
            return clean, None
        scanned = extract(self.scanned[rows].reshape(-1, spec.grid.bands))
        noise = scanned.reshape(len(clean), -1, clean.shape[1])
        noise -= clean[:, None]
        return clean, noise


@dataclass(frozen=True, kw_only=True)
class GridSpectra:
    grid: Grid
    reflectance: Floats
    from_probe: Mask
    """Rows that a probe scanned. They have its response and its noise already."""
    through_probe: Floats | None
    """Reflectance as the probe's pixels would give it, if the model is for the probe."""
    transferred: tuple[Mask, Transfer] | None = None

    @cached_property
    def absorbance(self) -> Floats:
        return to_absorbance(self.reflectance)[0]

    @property
    def draws(self) -> int:
        """Of noise, for each row."""
        return -(-_NOISE_DRAWS // len(self.reflectance))

    def moved(self, transfer: Transfer, moving: Mask) -> Self:
        """With these rows as the other instrument would give them, pixels and all."""
        reflectance = self.reflectance.copy()
        reflectance[moving] = 10 ** -transfer.apply(self.absorbance[moving])
        seen = None if self.through_probe is None else reflectance
        return replace(self, reflectance=reflectance, through_probe=seen, transferred=(moving, transfer))

    def measurements(self, seed: int, draws: int | None = None) -> Measurements:
        if self.through_probe is None and self.transferred is None:
            return Measurements(self.absorbance, None)
        clean, draws, random = self.absorbance[:, None], draws or self.draws, np.random.default_rng(seed)
        if self.through_probe is None:
            scanned = clean.repeat(draws, axis=1)
        else:
            scanned = to_absorbance(ProbeView(self.grid).with_noise(self.through_probe, draws, random))[0]
            scanned[self.from_probe] = clean[self.from_probe]
        if self.transferred:
            rows, transfer = self.transferred
            errors = np.vstack([transfer.errors, -transfer.errors])
            scanned[rows] += random.choice(errors, (rows.sum(), draws))
        return Measurements(self.absorbance, scanned)

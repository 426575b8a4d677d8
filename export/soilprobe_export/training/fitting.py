"""Fitting the candidate models of one training run, with or without a fold."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_export.adaptation.moisture import MoistPairs, moisture_models
from soilprobe_export.training.domain import Domain
from soilprobe_export.training.limits import Limits
from soilprobe_export.training.rows import Rows

SPIKE_WEIGHTS = (1, 4, 16)
ENOUGH_ROWS, ENOUGH_GROUPS = 3000, 300
"""Held out, for each target. Each further fold costs a whole fit, for a little more precision in the figures."""


class Candidate(NamedTuple):
    spike_weight: int | None
    """How many library rows a local one counts for. None leaves local rows out."""
    moisture: str | None


UNADAPTED = Candidate(None, None)


@dataclass(frozen=True)
class Fit:
    models: dict[Candidate, Any]
    domain: Domain


@dataclass(frozen=True)
class Problem:
    estimator: Any
    """Of all the targets, from all the features."""
    rows: Rows
    fold_of: Integers
    local: Mask
    """The rows of --spike."""
    pairs: MoistPairs | None
    fold_of_pair: Integers
    bands: slice
    """The columns that hold broad bands of absorbance."""
    band_wavelengths: Floats
    limits: Limits

    @property
    def folds(self) -> int:
        return int(self.fold_of.max()) + 1

    @property
    def folds_needed(self) -> int:
        """The first few folds of a large library validate it. Local rows and pairs are too scarce for that."""
        if self.local.any() or self.pairs:
            return self.folds
        for count in range(1, self.folds):
            held_out = ~np.isnan(self.rows.values.T) & (self.fold_of < count)
            groups = [self.rows.groups[rows] for rows in held_out]
            if all(len(one) >= ENOUGH_ROWS and len(set(one)) >= ENOUGH_GROUPS for one in groups):
                return count
        return self.folds

    def is_eligible(self, candidate: Candidate) -> bool:
        """The unadapted model is fitted only to show what adapting gained."""
        spiked, for_moisture = map(bool, candidate)
        return spiked == self.local.any() and for_moisture == bool(self.pairs)

    def fit(self, without_fold: int | None) -> Fit:
        kept = self.fold_of != without_fold
        rows, local = self.rows.take(kept), self.local[kept]
        pairs = self.pairs and self.pairs.take(self.fold_of_pair != without_fold)

        models = {}
        if not self.local.any() or without_fold is not None:
            models[UNADAPTED] = self._fit(rows.take(~local))
        for weight in SPIKE_WEIGHTS if self.local.any() else [None]:
            weighted = replace(rows, weights=np.where(local, weight or 1, 1))
            dry = models[Candidate(weight, None)] = self._fit(weighted) if weight else models[UNADAPTED]
            for name, model in (moisture_models(weighted, pairs, dry, self._fit) if pairs else {}).items():
                models[Candidate(weight, name)] = model

        seen = [rows, pairs.dry, pairs.moist] if pairs else [rows]
        bands = np.vstack([part.features[:, self.bands] for part in seen])
        noise = None if rows.noise is None else rows.noise[..., self.bands]
        return Fit(models, Domain.of(bands, noise, self.band_wavelengths))

    def _fit(self, rows: Rows) -> Any:
        return rows.fit(self.estimator)

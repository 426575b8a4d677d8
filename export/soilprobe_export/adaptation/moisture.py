"""Ways for one model to serve dry and moist soil, learned from soils scanned both ways."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_export.adaptation.drying import Drying
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models.auto.views import Components, View
from soilprobe_export.models.base import Scaling
from soilprobe_export.models.kernels import SPECTRUM, spectral_kernel
from soilprobe_export.models.rows import Fitted, Learner, Rows

FEWEST_SOILS = 5
STANDARDISATION = "direct standardisation"

_EPO_DIRECTIONS = 4
_DRY_ANCHORS = 400
_CHANGE_RANK = 40
_DRYING_VIEW = View("", whitening=0.5, components=40)
_DRYING_SCALE = 0.4
_DRYING_ERROR = 0.003


@dataclass(frozen=True)
class MoistPairs:
    """Features of the paired scans, without lab values. Their groups number the soils."""

    dry: Rows
    moist: Rows
    bands: slice
    """The columns that hold broad bands of absorbance."""

    def take(self, soils: Mask) -> "MoistPairs":
        return replace(
            self, dry=self.dry.take(soils[self.dry.groups]), moist=self.moist.take(soils[self.moist.groups])
        )

    @property
    def twins(self) -> Integers:
        """For each moist scan, the row of its dry one."""
        return np.searchsorted(self.dry.groups, self.moist.groups)

    @property
    def changes(self) -> Floats:
        return self.moist.features - self.dry.features[self.twins]

    def dried(self, drying: Drying) -> "MoistPairs":
        """The pairs then teach only what the wetting model missed."""
        dry, moist = (replace(rows, features=drying(rows.features)[0]) for rows in (self.dry, self.moist))
        return replace(self, dry=dry, moist=moist)

    def labelled(self, dry_model: Fitted) -> tuple[Rows, Rows]:
        """Each soil takes the value that the dry model gives its dry scan."""
        values = dry_model.predict(self.dry.features)
        return replace(self.dry, values=values), replace(self.moist, values=values[self.twins])


def standardised(rows: Rows, pairs: MoistPairs, dry_model: Fitted) -> Fitted:
    """The dry model, behind a correction that the pairs teach."""
    return _Corrected(_Standardisation.of(pairs, rows), dry_model)


def moisture_models(rows: Rows, pairs: MoistPairs, dry_model: Fitted, fit: Learner) -> dict[str, Fitted]:
    """The candidates, by name. `dry_model` is `fit(rows)`."""
    projection = _Projection.of(pairs, rows)
    dried = standardised(rows, pairs, dry_model)
    taught = fit(rows.with_new_groups(Rows.join(pairs.labelled(dry_model))))
    return {
        "EPO": _Corrected(projection, fit(rows.mapped(projection))),
        STANDARDISATION: dried,
        "augmentation": taught,
        "augmentation and direct standardisation": _Mean([taught, dried]),
    }


@dataclass(frozen=True)
class _Projection:
    """External parameter orthogonalisation: takes out the main directions in which wetting moves a spectrum."""

    bands: slice
    centre: Floats
    directions: Floats
    effects: Floats

    @classmethod
    def of(cls, pairs: MoistPairs, rows: Rows) -> "_Projection":
        directions = np.linalg.svd(pairs.changes[:, pairs.bands], full_matrices=False)[2][:_EPO_DIRECTIONS].T
        effects = np.linalg.lstsq(pairs.changes[:, pairs.bands] @ directions, pairs.changes)[0]
        return cls(pairs.bands, rows.features[:, pairs.bands].mean(axis=0), directions, effects)

    def __call__(self, features: Tensor) -> Tensor:
        return features - (features[:, self.bands] - self.centre) @ self.directions @ self.effects


@dataclass(frozen=True)
class _Standardisation:
    """Direct standardisation with a kernel: estimates what water did to a spectrum, and takes it away."""

    bands: slice
    components: Components
    centres: Floats
    amounts: Floats
    effects: Floats

    @classmethod
    def of(cls, pairs: MoistPairs, rows: Rows) -> "_Standardisation":
        # Dry library soils teach it to leave dry soil of every kind alone.
        dry = np.vstack([pairs.dry.features, rows.features[:: -(-len(rows) // _DRY_ANCHORS)]])
        bands = np.vstack([pairs.moist.features, dry])[:, pairs.bands]
        components = Components.of(_DRYING_VIEW, bands, np.ones(bands.shape[1]))
        centres = components.scores(bands)

        sd = Scaling.of(np.vstack([pairs.moist.features, pairs.dry.features])).sd
        patterns = np.linalg.svd(pairs.changes / sd, full_matrices=False)[2][:_CHANGE_RANK]
        changes = np.vstack([pairs.changes / sd @ patterns.T, np.zeros((len(dry), len(patterns)))])
        amounts = np.linalg.solve(
            _similarity(centres, centres) + _DRYING_ERROR * np.eye(len(centres)), changes
        )
        return cls(pairs.bands, components, centres, amounts, patterns * sd)

    def __call__(self, features: Tensor) -> Tensor:
        scores = self.components.scores(features[:, self.bands])
        return features - _similarity(scores, self.centres) @ self.amounts @ self.effects


def _similarity(scores: Tensor, centres: Floats) -> Tensor:
    kernel = spectral_kernel(_DRYING_SCALE * np.eye(centres.shape[1]), linear=1.0)
    return kernel.between({SPECTRUM: scores}, {SPECTRUM: centres})


@dataclass(frozen=True)
class _Corrected:
    correct: Callable[[Tensor], Tensor]
    model: Fitted

    def predict(self, features: Tensor) -> Tensor:
        return self.model.predict(self.correct(features))

    @property
    def settings(self) -> list[dict[str, Any]]:
        return self.model.settings


@dataclass(frozen=True)
class _Mean:
    models: Sequence[Fitted]

    def predict(self, features: Tensor) -> Tensor:
        return sum(model.predict(features) for model in self.models) / len(self.models)

    @property
    def settings(self) -> list[dict[str, Any]]:
        return self.models[0].settings

"""The `auto` estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models.auto.kernel import KernelSearch
from soilprobe_export.models.auto.networks import Networks
from soilprobe_export.models.auto.processes import Processes, with_some_noise
from soilprobe_export.models.auto.views import Components, View, noise_by_view
from soilprobe_export.models.auto.warp import Warp
from soilprobe_export.preprocessing.spec import Spec

_NETWORK_SHARE = 0.2
_NETWORK_WHITENING = 0.8
_WORKING_NUMBERS = 2**18


def recipes_of(views: Sequence[View]) -> list[str]:
    """What the spec must hold for these views."""
    return [*(view.recipe for view in views), "raw"]


class Auto(BaseEstimator):
    """Predicts every target from the features of `spec`. Y is [rows, targets], and may hold NaN."""

    def __init__(self, spec: Spec, views: Sequence[View], *, random_state: int = 0) -> None:
        self.spec = spec
        self.views = views
        self.random_state = random_state

    def fit(
        self,
        X: Floats,
        Y: Floats,
        groups: Integers | None = None,
        noise: Floats | None = None,
        weights: ArrayLike | None = None,
    ) -> Self:
        noise = np.empty((len(X), 0, X.shape[1])) if noise is None else noise
        raw = self.spec.columns["raw"]
        groups = np.arange(len(X)) if groups is None else np.unique(groups, return_inverse=True)[1]
        weight = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=np.float64)
        self.warp_ = Warp.of(Y)
        warped = self.warp_(Y)
        band_noises = noise_by_view(self.views, self.spec, with_some_noise(X[:, raw], noise[..., raw]))

        self.components_, self.processes_, scores, noises = [], [], [], []
        for view, band_noise in zip(self.views, band_noises, strict=True):
            columns, wavelengths = self.spec.columns[view.recipe], self.spec.wavelengths(view.recipe)
            features, added = X[:, columns], noise[..., columns].reshape(-1, len(wavelengths))
            components = Components.of(view, features, band_noise, added)
            search = KernelSearch(components.axes, wavelengths, view.band_freedom)
            scores.append(components.scores(features))
            noises.append(added @ components.projection)
            by_row = noises[-1].reshape(*noise.shape[:2], len(components.sd))
            self.components_.append(components)
            self.processes_.append(
                Processes.fit(search, scores[-1], by_row, warped, groups, weight, self.random_state)
            )
        inputs, input_noise = self._network_inputs(scores), self._network_inputs(noises)
        self.networks_ = Networks.fit(inputs, input_noise, warped, weight, self.random_state)
        return self

    def predict(self, X: Floats) -> Floats:
        batches = np.array_split(X, -(-len(X) // self._rows_at_once))
        return np.vstack([self._predict(rows) for rows in batches])

    def write_onnx(self, features: Tensor) -> Tensor:
        features.graph.limit_rows_a_run(self._rows_at_once)
        return self._predict(features)

    @property
    def settings(self) -> list[dict[str, Any]]:
        scales = ["square root" if rooted else "linear" for rooted in self.warp_.rooted]
        return [{"scale": scale, "centres": len(self.processes_[0].centres)} for scale in scales]

    def _predict(self, X: Tensor) -> Tensor:
        scores = [
            components.scores(X[:, self.spec.columns[view.recipe]])
            for view, components in zip(self.views, self.components_, strict=True)
        ]
        variances = np.array([processes.error_variance for processes in self.processes_])
        # Views that predict a target about as well share alike, and one that misses it has little say.
        merits = (variances.min(axis=0) / variances) ** 2
        shares = merits / merits.sum(axis=0) * (1 - _NETWORK_SHARE)
        blend = self.networks_.predict(self._network_inputs(scores)) * _NETWORK_SHARE
        for processes, one, share in zip(self.processes_, scores, shares, strict=True):
            blend = blend + processes.predict(one) * share
        return self.warp_.undo(blend, variances.min(axis=0))

    @property
    def _rows_at_once(self) -> int:
        return max(_WORKING_NUMBERS // self.processes_[0].alphas.size, 1)

    def _network_inputs(self, scores: list[Tensor]) -> Tensor:
        """Each view's components, all whitened alike, with a mean variance of 1."""
        inputs = []
        for view, components, one in zip(self.views, self.components_, scores, strict=True):
            sd = components.sd
            wanted = sd ** ((1 - _NETWORK_WHITENING) / (1 - view.whitening))
            inputs.append(one * (wanted / np.sqrt(np.mean(wanted**2)) / sd))
        return np.hstack(inputs)

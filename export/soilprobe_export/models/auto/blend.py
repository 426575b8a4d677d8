"""The default model: the mean of Gaussian processes on several views of a spectrum, and of small networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_export.graphs.builder import Tensor, Value
from soilprobe_export.models.auto.networks import Networks
from soilprobe_export.models.auto.processes import Processes
from soilprobe_export.models.auto.search import CovarianceSearch
from soilprobe_export.models.auto.views import Components, View, components_by_view
from soilprobe_export.models.kernels import SPECTRUM, Predictor
from soilprobe_export.models.rows import Rows
from soilprobe_export.preprocessing.spec import Spec

_NETWORK_SHARES = {200: 0.25, 2000: 0.65}
"""By the number of lab values. Networks gain more than processes do from a larger library."""
_NETWORK_WHITENING = 0.8
_BATCH_VALUES = 2**18


@dataclass(frozen=True)
class Warp:
    """The standardised square root, which evens out the errors of amounts. A signed target stays as it is."""

    rooted: Floats
    """1 or 0 for each target."""
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, values: Floats) -> "Warp":
        rooted = (np.nanmin(values, axis=0) >= 0).astype(np.float64)
        warped = cls(rooted, np.zeros(1), np.ones(1))(values)
        sd = np.nanstd(warped, axis=0)
        return cls(rooted, np.nanmean(warped, axis=0), np.where(sd > 0, sd, 1))

    def __call__(self, values: Tensor) -> Tensor:
        return (np.sqrt(abs(values)) * self.rooted + values * (1 - self.rooted) - self.mean) / self.sd

    def undo(self, warped: Tensor, error_variance: Floats) -> Tensor:
        """The expected value: a square's mean exceeds the mean's square by the variance."""
        plain = warped * self.sd + self.mean
        root = np.maximum(plain, 0.0)
        return (root * root + error_variance * self.sd**2) * self.rooted + plain * (1 - self.rooted)


@dataclass(frozen=True)
class Blend:
    """Predicts every target from the features of `spec`."""

    spec: Spec
    views: Sequence[View]
    warp: Warp
    components: list[Components]
    processes: list[Processes]
    networks: Networks
    network_shares: Floats

    @classmethod
    def fit(cls, rows: Rows, *, spec: Spec, views: Sequence[View], seed: int) -> "Blend":
        weights, warp = rows.weights.astype(np.float64), Warp.of(rows.values)
        warped, components = warp(rows.values), components_by_view(views, spec, rows)
        processes, scores, noises = [], [], []
        for view, own in zip(views, components, strict=True):
            columns, wavelengths = spec.columns[view.recipe], spec.wavelengths(view.recipe)
            scores.append(own.scores(rows.features[:, columns]))
            noises.append(rows.draws[..., columns].reshape(-1, len(wavelengths)) @ own.projection)
            search = CovarianceSearch(own.axes, wavelengths, view.band_freedom)
            by_row = noises[-1].reshape(*rows.draws.shape[:2], len(own.sd))
            processes.append(Processes.fit(search, scores[-1], by_row, warped, rows, seed))
        inputs, input_noise = (_network_inputs(views, components, one) for one in (scores, noises))
        networks = Networks.fit(inputs, input_noise, warped, weights, seed)
        sizes = np.log1p((~np.isnan(warped)).sum(axis=0))
        shares = np.interp(sizes, np.log(list(_NETWORK_SHARES)), list(_NETWORK_SHARES.values()))
        return cls(spec, views, warp, components, processes, networks, shares)

    def predict(self, features: Tensor) -> Tensor:
        predictors = [processes.predictor() for processes in self.processes]
        batch_size = max(_BATCH_VALUES // self.processes[0].alphas.size, 1)
        if isinstance(features, Value):
            features.graph.limit_batch_size(batch_size)
            return self._predict(features, predictors)
        batches = np.array_split(features, -(-len(features) // batch_size))
        return np.vstack([self._predict(rows, predictors) for rows in batches])

    @property
    def settings(self) -> list[dict[str, Any]]:
        scales = ["square root" if rooted else "linear" for rooted in self.warp.rooted]
        return [{"scale": scale, "centres": len(self.processes[0].centres)} for scale in scales]

    def _predict(self, X: Tensor, predictors: list[Predictor]) -> Tensor:
        scores = [
            components.scores(X[:, self.spec.columns[view.recipe]])
            for view, components in zip(self.views, self.components, strict=True)
        ]
        variances = np.array([processes.error_variance for processes in self.processes])
        # Views that predict a target about as well share alike, and one that misses it has little say.
        merits = (variances.min(axis=0) / variances) ** 2
        shares = merits / merits.sum(axis=0) * (1 - self.network_shares)
        blend = (
            self.networks.predict(_network_inputs(self.views, self.components, scores)) * self.network_shares
        )
        for predict, one, share in zip(predictors, scores, shares, strict=True):
            blend = blend + predict({SPECTRUM: one}) * share
        return self.warp.undo(blend, variances.min(axis=0))


def _network_inputs(views: Sequence[View], components: list[Components], scores: list[Tensor]) -> Tensor:
    """Each view's components, all whitened alike, with a mean variance of 1."""
    inputs = []
    for view, own, one in zip(views, components, scores, strict=True):
        wanted = own.sd ** ((1 - _NETWORK_WHITENING) / (1 - view.whitening))
        inputs.append(one * (wanted / np.sqrt(np.mean(wanted**2)) / own.sd))
    return np.hstack(inputs)

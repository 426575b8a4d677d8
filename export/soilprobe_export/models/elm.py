"""The extreme learning machine."""

from typing import Any

import numpy as np

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models.base import Regressor, Scaling
from soilprobe_export.models.linear import Ridge

_PENALTIES = tuple(10.0 ** np.arange(-5, 3.1, 0.5))


class ELM(Regressor):
    """One layer of random sigmoid units, read out by ridge regression. X is [rows, features], and y is [rows].

    Args:
        sizes, penalties: Cross-validation picks among these numbers of units and ridge penalties. Give one of
            each to fix them.

    Example:
        soilprobe.ELM(sizes=(128,)).fit(features, carbon).predict(new_features)
    """

    def __init__(
        self,
        sizes: tuple[int, ...] = (32, 128, 512),
        penalties: tuple[float, ...] = _PENALTIES,
        *,
        random_state: int = 0,
    ) -> None:
        self.sizes = sizes
        self.penalties = penalties
        self.random_state = random_state

    @property
    def settings(self) -> dict[str, Any]:
        return {"units": len(self.biases_), "ridge": float(self.penalties[self.readout_.candidate_])}

    def _fit(self, X: Floats, y: Floats, groups: Integers | None, noise: Floats | None) -> None:
        random, most = np.random.default_rng(self.random_state), max(self.sizes)
        self.scaling_ = Scaling.of(X)
        self.weights_ = random.normal(0, X.shape[1] ** -0.5, (X.shape[1], most))
        self.biases_ = random.normal(0, 1, most)
        hidden, hidden_noise = self._hidden(X), None
        if noise is not None:
            noisy = self._hidden((X[:, None] + noise).reshape(-1, X.shape[1]))
            hidden_noise = noisy.reshape(len(X), -1, most) - hidden[:, None]

        readouts = [
            Ridge(self.penalties, random_state=self.random_state).fit(
                hidden[:, :size], y, groups, None if hidden_noise is None else hidden_noise[..., :size]
            )
            for size in self.sizes
        ]
        self.readout_ = min(readouts, key=lambda one: one.rmse_curve_.min())
        size = len(self.readout_.coef_)
        self.weights_, self.biases_ = self.weights_[:, :size].copy(), self.biases_[:size]

    def _hidden(self, X: Tensor) -> Tensor:
        return 1 / (1 + np.exp(-(self.scaling_(X) @ self.weights_ + self.biases_).clip(-500, 500)))

    def _predict(self, X: Tensor) -> Tensor:
        return self.readout_.write_onnx(self._hidden(X))

"""Cubist: committees of rule-based linear models, corrected by the nearest training rows."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.graphs.builder import Tensor, kth_smallest
from soilprobe_export.models.base import Regressor, Scaling, as_measured
from soilprobe_export.models.cubist_rules import Rules
from soilprobe_export.models.folds import tuning_folds

_BATCH_VALUES = 2**21
_TUNING_ROWS = 1000
_RANDOM_PAIRS = 2000
_DISTANCE_STEPS = 16
_LIBRARY_IN_USE = threading.Lock()  # Its C code keeps its state in globals.


class Cubist(Regressor):
    """The `cubist` library grows the rules, with the defaults of R's package. X is [rows, features], and y is [rows].

    Args:
        committees, neighbours: Cross-validation in `folds` folds picks among these. Give one of each to fix them.
        scale: Standardise the features first, since Cubist ignores those that vary little.
        max_distance: Cubist's `maxd`, which the library would draw without regard to the seed.

    Example:
        soilprobe.Cubist(committees=(10,), neighbours=(0,)).fit(features, carbon).predict(new_features)
    """

    def __init__(
        self,
        committees: tuple[int, ...] = (1, 5, 10, 20),
        neighbours: tuple[int, ...] = (0, 3, 5, 9),
        *,
        scale: bool = True,
        max_distance: float | None = None,
        folds: int = 3,
        random_state: int = 0,
    ) -> None:
        self.committees = committees
        self.neighbours = neighbours
        self.scale = scale
        self.max_distance = max_distance
        self.folds = folds
        self.random_state = random_state

    @property
    def settings(self) -> dict[str, Any]:
        return {"committees": self.committees_, "neighbours": self.neighbours_}

    def write_onnx(self, features: Tensor) -> Tensor:
        if self.neighbours_:
            features.graph.limit_batch_size(self.grown_.batch_size)
        return self._predict_some(features)

    def _fit(self, X: Floats, y: Floats, groups: Integers | None, noise: Floats | None) -> None:
        # Cubist leaves a feature out of its linear models if its variance is under 1e-6, as derivatives' is.
        self.scaling_ = Scaling.of(X) if self.scale else Scaling(np.zeros(1), np.ones(1))
        self.target_unit_ = 10.0 ** np.floor(np.log10(Scaling.of(y).sd)) if self.scale else 1.0
        x, y = self._inputs(as_measured(X, noise)), y / self.target_unit_
        self.committees_, self.neighbours_ = self._tune(x, y, groups)
        self.grown_ = _Grown(x, y, self.committees_, self.max_distance, self.random_state)

    def _tune(self, x: Floats, y: Floats, groups: Integers | None) -> tuple[int, int]:
        """A smaller committee is the first members of a larger one, so one fit a fold scores every pair."""
        squares = {(committees, near): 0.0 for committees in self.committees for near in self.neighbours}
        folds = tuning_folds(len(x), groups, self.folds, self.random_state) if len(squares) > 1 else []
        # A large library has enough rows to choose by in part of one fold.
        for fold in folds[: -(-_TUNING_ROWS * len(folds) // len(x))]:
            if (~fold).sum() < 2:
                continue
            grown = _Grown(x[~fold], y[~fold], max(self.committees), self.max_distance, self.random_state)
            scored = np.flatnonzero(fold)[:: max(fold.sum() // _TUNING_ROWS, 1)]
            members = grown.rules.by_member(x[scored])
            distances = np.vstack([grown.distances(rows) for rows in grown.batches(x[scored])])
            for pair in squares:
                errors = grown.predict(members, distances, *pair)[:, 0] - y[scored]
                squares[pair] += float(errors @ errors)
        return min(squares, key=squares.__getitem__)

    def _predict(self, X: Floats) -> Floats:
        return np.vstack([self._predict_some(rows) for rows in self.grown_.batches(X)])

    def _predict_some(self, X: Tensor) -> Tensor:
        x, grown = self._inputs(X), self.grown_
        distances = grown.distances(x) if self.neighbours_ else None
        values = grown.predict(grown.rules.by_member(x), distances, self.committees_, self.neighbours_)
        return values * self.target_unit_

    def _inputs(self, X: Tensor) -> Tensor:
        """The library reads its inputs as float32."""
        return self.scaling_(X).astype(np.float32).astype(np.float64)


class _Grown:
    """Rules, with the rows that they were grown on."""

    def __init__(self, x: Floats, y: Floats, committees: int, max_distance: float | None, seed: int) -> None:
        import cubist  # GPL, and slow to import: loaded only to grow rules.

        library = cubist.Cubist(n_rules=100, extrapolation=1.0, n_committees=committees, random_state=seed)
        with _LIBRARY_IN_USE:
            self.rules = Rules.parse(library.fit(x, y).model_)
        self._x: NDArray[np.float32] = x.astype(np.float32)
        self._y, self._members = y[None], self.rules.by_member(x)
        self._per_unit = 1 / (5 * np.where(self.rules.feature_sd > 0, self.rules.feature_sd, np.inf))
        first, second = np.random.default_rng(seed).integers(len(x), size=(2, _RANDOM_PAIRS))
        self._max_distance = max_distance or float(self._distance(x[first] - x[second]).mean())
        self.batch_size = max(_BATCH_VALUES // x.size, 1)

    def batches(self, x: Floats) -> list[Floats]:
        return [x[start : start + self.batch_size] for start in range(0, len(x), self.batch_size)]

    def distances(self, x: Tensor) -> Tensor:
        """[rows, training rows]."""
        training = (
            self._x if isinstance(x, np.ndarray) else x.graph.constant(self._x, np.float32).astype(x.dtype)
        )
        return self._distance(x.reshape(-1, 1, self._x.shape[1]) - training)

    def predict(self, members: Tensor, distances: Tensor, committees: int, neighbours: int) -> Tensor:
        share = (np.arange(self._members.shape[1]) < committees)[:, None]
        share = share / share.sum()
        by_rules = members @ share
        if not neighbours:
            return by_rules
        # Each neighbour's lab value, moved by what the rules say separates it from this row.
        moved = (by_rules + (self._y - (self._members @ share).T)).clip(self.rules.floor, self.rules.ceiling)
        near = (distances <= self._max_distance).astype(np.float64)
        weights = near * _places(distances, min(neighbours, self._y.size)) / (distances + 0.5)
        mean = _total(weights * moved) / np.maximum(_total(weights), 1e-300)
        return np.where(_total(near) > (neighbours + 1) // 2 - 0.5, mean, by_rules)

    def _distance(self, differences: Tensor) -> Tensor:
        exact = np.minimum(abs(differences) * self._per_unit, 1.0).sum(axis=-1)
        return np.floor(exact * _DISTANCE_STEPS + 0.5) / _DISTANCE_STEPS


def _places(distances: Tensor, count: int) -> Tensor:
    """1 for each of the nearest `count`; rows tied for the last places share them."""
    last = kth_smallest(distances, count)
    closer = (last > distances).astype(np.float64)
    tied = (distances <= last).astype(np.float64) - closer
    return closer + tied * ((count - _total(closer)) / _total(tied))


def _total(columns: Tensor) -> Tensor:
    return columns.sum(axis=1, keepdims=True)

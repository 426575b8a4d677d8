"""Rows as an estimator gets them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_export.models.base import as_measured


@dataclass(frozen=True)
class Rows:
    features: Floats
    noise: Floats | None
    """[rows, draws, features]."""
    values: Floats
    groups: Integers
    weights: Integers

    @classmethod
    def of(cls, features_and_noise: tuple[Floats, Floats | None], values: Floats, groups: Integers) -> "Rows":
        return cls(*features_and_noise, values, groups, np.ones(len(groups), dtype=np.int64))

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        noises = [part.noise for part in parts if part.noise is not None]
        return cls(
            np.vstack([part.features for part in parts]),
            np.vstack(noises) if noises else None,
            np.vstack([part.values for part in parts]),
            np.concatenate([part.groups for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.features)

    @property
    def measured(self) -> Floats:
        return as_measured(self.features, self.noise)

    def fit(self, estimator: Any) -> Any:
        """A fitted copy."""
        return clone(estimator).fit(self.features, self.values, self.groups, self.noise, self.weights)

    def take(self, rows: Mask | Integers) -> "Rows":
        if rows.dtype == bool and rows.all():
            return self
        noise = None if self.noise is None else self.noise[rows]
        return Rows(self.features[rows], noise, self.values[rows], self.groups[rows], self.weights[rows])

    def with_new_groups(self, others: "Rows") -> "Rows":
        return Rows.join([self, replace(others, groups=others.groups + self.groups.max() + 1)])

    def mapped(self, linear: Callable[[Floats], Floats]) -> "Rows":
        features = linear(self.features)
        if self.noise is None:
            return replace(self, features=features)
        noise = linear(self.noise.reshape(-1, features.shape[1])) - linear(np.zeros((1, features.shape[1])))
        return replace(self, features=features, noise=noise.reshape(self.noise.shape))

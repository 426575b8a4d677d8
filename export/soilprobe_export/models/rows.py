"""What a model is fitted to, and what a fitted one offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.library.samples import Samples
from soilprobe_export.models.base import as_measured


class Fitted(Protocol):
    """A model of all the targets."""

    def predict(self, features: Tensor) -> Tensor:
        """[rows, features] -> [rows, targets]. Given a graph's value, it writes its ONNX."""

    @property
    def settings(self) -> list[dict[str, Any]]:
        """What fitting chose for each target."""


Learner = Callable[["Rows"], Fitted]


@dataclass(frozen=True)
class Rows:
    features: Floats
    noise: Floats | None
    """[rows, draws, features]: what the instrument might add to each row."""
    values: Floats
    """[rows, targets], NaN where the lab gave none."""
    samples: Samples
    groups: Integers
    """Rows that validation and tuning hold out together."""
    cores: Integers
    """Rows that share a part of their error: the depths of a core, or else the scans of a sample."""
    weights: Integers

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        noises = [part.noise for part in parts if part.noise is not None]
        return cls(
            np.vstack([part.features for part in parts]),
            np.vstack(noises) if noises else None,
            np.vstack([part.values for part in parts]),
            Samples.join([part.samples for part in parts]),
            np.concatenate([part.groups for part in parts]),
            np.concatenate([part.cores for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.features)

    @property
    def draws(self) -> Floats:
        """`noise`, with no draws if there is none."""
        return np.empty((len(self), 0, self.features.shape[1])) if self.noise is None else self.noise

    @property
    def measured(self) -> Floats:
        return as_measured(self.features, self.noise)

    def take(self, rows: Mask | Integers) -> "Rows":
        if rows.dtype == bool and rows.all():
            return self
        noise = None if self.noise is None else self.noise[rows]
        samples = self.samples.take(np.arange(len(self))[rows])
        return Rows(
            self.features[rows],
            noise,
            self.values[rows],
            samples,
            self.groups[rows],
            self.cores[rows],
            self.weights[rows],
        )

    def with_new_groups(self, others: "Rows") -> "Rows":
        groups, cores = others.groups + self.groups.max() + 1, others.cores + self.cores.max() + 1
        return Rows.join([self, replace(others, groups=groups, cores=cores)])

    def mapped(self, linear: Callable[[Floats], Floats]) -> "Rows":
        features = linear(self.features)
        if self.noise is None:
            return replace(self, features=features)
        noise = linear(self.noise.reshape(-1, features.shape[1])) - linear(np.zeros((1, features.shape[1])))
        return replace(self, features=features, noise=noise.reshape(self.noise.shape))

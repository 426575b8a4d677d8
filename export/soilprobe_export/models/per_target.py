"""Several targets, each with a scikit-learn regressor of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from soilprobe_export.graphs import convert
from soilprobe_export.graphs.builder import Tensor, Value
from soilprobe_export.models.base import as_measured
from soilprobe_export.models.rows import Rows


@dataclass(frozen=True)
class PerTarget:
    estimators: list[Any]
    recipe: str
    columns: slice
    """Where the recipe's features are."""

    @classmethod
    def fit(cls, rows: Rows, *, estimator: Any, recipe: str, columns: slice) -> "PerTarget":
        """A row of weight w is there w times. An estimator that does not take `noise` gets rows with it in them."""
        estimators = []
        for y in rows.values.T:
            used = np.arange(len(y)).repeat(~np.isnan(y) * rows.weights)
            x, noise = (
                rows.features[used, columns],
                None if rows.noise is None else rows.noise[used, :, columns],
            )
            if has_fit_parameter(estimator, "noise"):
                estimators.append(clone(estimator).fit(x, y[used], groups=rows.groups[used], noise=noise))
            else:
                estimators.append(clone(estimator).fit(as_measured(x, noise), y[used]))
        return cls(estimators, recipe, columns)

    def predict(self, features: Tensor) -> Tensor:
        own = features[:, self.columns]
        if isinstance(own, Value):
            return np.hstack([convert.write(estimator, own) for estimator in self.estimators])
        return np.column_stack([estimator.predict(own) for estimator in self.estimators])

    @property
    def settings(self) -> list[dict[str, Any]]:
        return [{"preprocess": self.recipe, **getattr(one, "settings", {})} for one in self.estimators]

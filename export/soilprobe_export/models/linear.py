"""Linear regressors."""

from typing import Any

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models import solvers
from soilprobe_export.models.base import Regressor, noise_covariance
from soilprobe_export.models.cross_products import CrossProducts, FoldProducts
from soilprobe_export.models.folds import tuning_folds
from soilprobe_export.models.solvers import P_ENTER, P_EXIT, stepwise


class _Linear(Regressor):
    def path(self, products: CrossProducts) -> Floats:
        """Coefficients as [features, candidates]: one column for each value of the setting to tune."""
        if self._standardises:
            return self.solve(products.standardised()) / products.x_sd[:, None]
        return self.solve(products)

    def solve(self, products: CrossProducts) -> Floats:
        """As `path`, on the products just as they are."""
        raise NotImplementedError

    def rmse_curve(self, X: Floats, y: Floats, held_out: list[Mask]) -> Floats:
        """The cross-validated RMSE of each candidate."""
        return self._rmse_curve(FoldProducts(X, y, held_out), None)

    @property
    def _standardises(self) -> bool:
        return True

    def _tuning_folds(self, rows: int, groups: Integers | None) -> list[Mask] | None:
        """None takes the last candidate."""
        return None

    def _fit(self, X: Floats, y: Floats, groups: Integers | None, noise: Floats | None) -> None:
        covariance = noise_covariance(noise)
        if held_out := self._tuning_folds(len(X), groups):
            folds = FoldProducts(X, y, held_out)
            self.rmse_curve_ = self._rmse_curve(folds, covariance)
            products, path = folds.whole, self.path(folds.whole.with_noise(covariance))
            self.candidate_ = int(self.rmse_curve_.argmin())
        else:
            products = CrossProducts.of(X, y)
            path = self.path(products.with_noise(covariance))
            self.candidate_ = path.shape[1] - 1
        self.coef_ = path[:, self.candidate_].copy()
        self.intercept_ = products.y_mean - float(products.x_mean @ self.coef_)

    def _rmse_curve(self, folds: FoldProducts, covariance: Floats | None) -> Floats:
        squares = [
            fold.squared_errors(self.path(fold.training.with_noise(covariance)), covariance) for fold in folds
        ]
        return np.asarray(np.sqrt(np.sum(squares, axis=0) / folds.whole.rows))

    def _predict(self, X: Tensor) -> Tensor:
        return X @ self.coef_[:, None] + self.intercept_


class _Components(_Linear):
    def __init__(
        self,
        n_components: int | None = None,
        *,
        max_components: int = 30,
        scale: bool = False,
        folds: int = 10,
        random_state: int = 0,
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.scale = scale
        self.folds = folds
        self.random_state = random_state

    @property
    def n_components_(self) -> int:
        return self.candidate_ + 1

    @property
    def settings(self) -> dict[str, Any]:
        return {"components": self.n_components_} | ({"bands": "standardised"} if self.scale else {})

    @property
    def _standardises(self) -> bool:
        return self.scale

    def _tuning_folds(self, rows: int, groups: Integers | None) -> list[Mask] | None:
        return None if self.n_components else tuning_folds(rows, groups, self.folds, self.random_state)


class PLSR(_Components):
    """Partial least squares. X is features as [rows, features], and y is [rows].

    Args:
        n_components: Without it, cross-validation in `folds` folds picks up to `max_components`.
        scale: Standardise the features first.

    Example:
        soilprobe.PLSR(n_components=8).fit(features, carbon).predict(new_features)
    """

    def solve(self, products: CrossProducts) -> Floats:
        return solvers.pls_path(products, self.n_components or self.max_components)


class PCR(_Components):
    """Principal components regression. X is features as [rows, features], and y is [rows].

    Args:
        n_components: Without it, cross-validation in `folds` folds picks up to `max_components`.
        scale: Standardise the features first.

    Example:
        soilprobe.PCR(max_components=40).fit(features, carbon).predict(new_features)
    """

    def solve(self, products: CrossProducts) -> Floats:
        return solvers.pcr_path(products, self.n_components or self.max_components)


class MLR(_Linear):
    """Ordinary least squares. X is [rows, features] with more rows than features, and y is [rows].

    Example:
        soilprobe.MLR().fit(features, carbon).predict(new_features)
    """

    def solve(self, products: CrossProducts) -> Floats:
        return solvers.least_squares(products)


class Stepwise(_Linear):
    """Least squares on features that enter and leave by F-tests. X is [rows, features], and y is [rows].

    Args:
        p_enter, p_exit: A feature enters at a p-value under the first, and leaves at one over the second.

    Example:
        soilprobe.Stepwise().fit(features, carbon).predict(new_features)
    """

    def __init__(self, p_enter: float = P_ENTER, p_exit: float = P_EXIT) -> None:
        self.p_enter = p_enter
        self.p_exit = p_exit

    @property
    def settings(self) -> dict[str, Any]:
        return {"bands": int(np.count_nonzero(self.coef_))}

    def solve(self, products: CrossProducts) -> Floats:
        return stepwise(products, self.p_enter, self.p_exit)


class Ridge(_Linear):
    """Ridge regression on the features as they are. Cross-validation picks among several penalties."""

    def __init__(
        self, penalties: tuple[float, ...] = (1.0,), *, folds: int = 5, random_state: int = 0
    ) -> None:
        self.penalties = penalties
        self.folds = folds
        self.random_state = random_state

    def solve(self, products: CrossProducts) -> Floats:
        return solvers.ridge_path(products, np.array(self.penalties))

    @property
    def _standardises(self) -> bool:
        return False

    def _tuning_folds(self, rows: int, groups: Integers | None) -> list[Mask] | None:
        return tuning_folds(rows, groups, self.folds, self.random_state)

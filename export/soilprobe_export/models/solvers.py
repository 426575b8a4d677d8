"""Linear regression from cross-products. Each solver gives coefficients as [features, models]."""

import numpy as np
from scipy.linalg import cho_solve, eigh
from scipy.linalg.blas import dsymv
from scipy.linalg.lapack import dpstrf
from scipy.special import fdtrc

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.models.cross_products import CrossProducts

_EXHAUSTED = 1e-14

P_ENTER = 0.05
P_EXIT = 0.10

_COLLINEAR = 1e-11


class InfeasibleError(InputError):
    """The method cannot be fitted to data of this shape."""


def pls_path(products: CrossProducts, components: int) -> Floats:
    """PLS with 1 to `components` components, by the improved kernel algorithm of Dayal and MacGregor (1997).

    Once the data has no more components to give, later models repeat the last.
    """
    xx, covariance = np.asfortranarray(products.xx.T), products.xy.copy()
    rotations, loadings, steps = np.zeros((3, components, len(covariance)))
    smallest = _EXHAUSTED * xx.diagonal().max()
    for component in range(min(components, products.rows - 1, len(covariance))):
        rotation = covariance - (loadings[:component] @ covariance) @ rotations[:component]
        projected = dsymv(1.0, xx, rotation)  # Reads only half the matrix, which is most of the work.
        score_squares = rotation @ projected
        if score_squares <= smallest * (rotation @ rotation):
            break
        slope = (rotation @ covariance) / score_squares
        covariance -= slope * projected
        rotations[component], loadings[component] = rotation, projected / score_squares
        steps[component] = slope * rotation
    return np.asarray(steps.cumsum(axis=0).T)


def pcr_path(products: CrossProducts, components: int) -> Floats:
    """Regression on the first 1 to `components` principal components."""
    features = len(products.xy)
    available = min(components, products.rows - 1, features)
    variances, axes = eigh(
        products.xx, subset_by_index=(features - available, features - 1), check_finite=False
    )
    variances, axes = variances[::-1], axes[:, ::-1]
    variances = np.where(variances > _EXHAUSTED * variances[0], variances, np.inf)
    steps = np.zeros((features, components))
    steps[:, :available] = axes * (products.xy @ axes / variances)
    return steps.cumsum(axis=1)


def ridge_path(products: CrossProducts, penalties: Floats) -> Floats:
    """Ridge regression with each penalty."""
    variances, axes = np.linalg.eigh(products.xx)
    return np.asarray(axes @ ((products.xy @ axes)[:, None] / (variances[:, None] + penalties)))


def least_squares(products: CrossProducts) -> Floats:
    """Ordinary least squares, from standardised products. A feature that others determine is left out."""
    features = len(products.xy)
    if features >= products.rows:
        raise InfeasibleError(
            f"MLR is infeasible with {features} bands and {products.rows} rows to fit on: "
            "use wider bands, or another method"
        )
    factor, order, rank, _ = dpstrf(products.xx, tol=_EXHAUSTED * products.rows)
    kept, coefficients = order[:rank] - 1, np.zeros((features, 1))
    coefficients[kept, 0] = cho_solve((factor[:rank, :rank], False), products.xy[kept], check_finite=False)
    return coefficients


def stepwise(products: CrossProducts, p_enter: float = P_ENTER, p_exit: float = P_EXIT) -> Floats:
    """Add the most significant feature while one passes `p_enter`; else drop the least, if it fails `p_exit`."""
    model = _Subset(products)
    for _ in range(20 * len(products.xy)):  # Far more steps than it takes; rounding must not make it cycle.
        freedom = products.rows - 1 - len(model.chosen)
        if model.residual <= _COLLINEAR * products.yy:
            break
        feature, gain = model.best_entry()
        left = max(model.residual - gain, 1e-300)
        if freedom > 1 and gain > 0 and fdtrc(1, freedom - 1, gain * (freedom - 1) / left) < p_enter:
            model.add(feature)
            continue
        if not model.chosen:
            break
        place, loss = model.cheapest_exit()
        if fdtrc(1, freedom, loss * freedom / model.residual) <= p_exit:
            break
        model.remove(place)
    coefficients = np.zeros((len(products.xy), 1))
    coefficients[model.chosen, 0] = model.coefficients()
    return coefficients


class _Subset:
    """An orthonormal basis of the chosen features. A step costs features x chosen, not features squared."""

    def __init__(self, products: CrossProducts) -> None:
        features = len(products.xy)
        most = min(features, products.rows)
        self.chosen: list[int] = []
        self.residual = products.yy
        self._products = products
        self._loadings = np.zeros((most, features + 1))  # Each basis vector times every feature, then y.
        self._weights = np.zeros((most, most))  # Each basis vector as a mix of the chosen features.
        self._free_xx, self._free_xy = products.xx.diagonal().copy(), products.xy.copy()
        self._smallest = _COLLINEAR * self._free_xx

    def best_entry(self) -> tuple[int, float]:
        gains = self._free_xy**2 / np.where(self._free_xx > self._smallest, self._free_xx, np.inf)
        gains[self.chosen] = 0
        return int(gains.argmax()), float(gains.max())

    def cheapest_exit(self) -> tuple[int, float]:
        weights = self._weights[: len(self.chosen), : len(self.chosen)]
        losses = self.coefficients() ** 2 / np.einsum("ij,ij->j", weights, weights)
        return int(losses.argmin()), float(losses.min())

    def coefficients(self) -> Floats:
        k = len(self.chosen)
        return self._loadings[:k, -1] @ self._weights[:k, :k]

    def add(self, feature: int) -> None:
        k, length = len(self.chosen), self._free_xx[feature] ** 0.5
        overlap = self._loadings[:k, feature]
        products = np.append(self._products.xx[feature], self._products.xy[feature])
        self._loadings[k] = (products - overlap @ self._loadings[:k]) / length
        self._weights[k, :k] = -overlap @ self._weights[:k, :k] / length
        self._weights[:k, k], self._weights[k, k] = 0, 1 / length
        self._account(self._loadings[k], -1)
        self.chosen.append(feature)

    def remove(self, place: int) -> None:
        # Reflect the basis so that only its last vector involves the leaving feature, then drop that vector.
        k = len(self.chosen)
        loadings, weights = self._loadings[:k], self._weights[:k, :k]
        mirror = weights[:, place] / np.linalg.norm(weights[:, place])
        mirror[-1] += np.copysign(1, mirror[-1])
        for array in (loadings, weights):
            array -= np.outer(mirror / abs(mirror[-1]), mirror @ array)
        self._account(loadings[-1], +1)
        weights[:, place], self.chosen[place] = weights[:, -1], self.chosen[-1]
        self.chosen.pop()

    def _account(self, loading: Floats, sign: int) -> None:
        self._free_xx += sign * loading[:-1] ** 2
        self._free_xy += sign * loading[-1] * loading[:-1]
        self.residual += sign * loading[-1] ** 2

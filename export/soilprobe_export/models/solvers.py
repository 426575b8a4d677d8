"""Linear regression from cross-products. Each solver gives coefficients as [features, models]."""

import numpy as np
from scipy.linalg import cho_solve, eigh
from scipy.linalg.blas import dsymv
from scipy.linalg.lapack import dpstrf

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.models.cross_products import CrossProducts

_EXHAUSTED = 1e-14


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
            "use a coarser --interval, or another method"
        )
    factor, order, rank, _ = dpstrf(products.xx, tol=_EXHAUSTED * products.rows)
    kept, coefficients = order[:rank] - 1, np.zeros((features, 1))
    coefficients[kept, 0] = cho_solve((factor[:rank, :rank], False), products.xy[kept], check_finite=False)
    return coefficients

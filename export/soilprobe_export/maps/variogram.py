"""How unlike two cores are, by the distance between them, and fitting that to a field's cores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.errors import InputError
from soilprobe_edge.tables import format_cell


def _exponential(lags: Floats) -> Floats:
    return np.exp(np.negative(lags, out=lags), out=lags)


def _spherical(lags: Floats) -> Floats:
    np.minimum(lags, 1, out=lags)
    return 1 + lags * (0.5 * lags * lags - 1.5)


def _matern(lags: Floats) -> Floats:
    """Of smoothness 3/2, as gstat's `Mat` with a `kappa` of 1.5."""
    rising = 1 + lags
    rising *= _exponential(lags)
    return rising


CORRELATIONS: dict[str, Callable[[Floats], Floats]] = {
    "exponential": _exponential,
    "spherical": _spherical,
    "matern": _matern,
}
"""By the distance in ranges. Each may overwrite its argument."""
_FARTHEST_LAG = 30
"""In ranges. Beyond it a correlation is as good as 0, and would be a subnormal number, which is slow."""
_FITTED = "exponential", "matern"
"""The spherical model's likelihood has many peaks, so it is only for those who give a variogram."""
_NUGGET_SHARES = 1e-4, 0.99
_LEAST_EVIDENCE = 2
"""Below this, the fit would only draw a ring around each core, and the variogram is all nugget."""
_BLOCK_SIZE, _MOST_BLOCKS = 300, 8


@dataclass(frozen=True)
class Variogram:
    """In the terms of gstat's `vgm`. The sill and nugget are in the square of the values' unit."""

    model: str
    partial_sill: float
    range_m: float
    nugget: float

    def __post_init__(self) -> None:
        numbers = self.partial_sill, self.range_m, self.nugget
        usable = all(0 <= number < np.inf for number in numbers) and self.range_m and self.sill
        if self.model not in CORRELATIONS or not usable:
            raise InputError(
                f"`variogram` needs a model ({', '.join(CORRELATIONS)}), a range above 0, "
                "and a partial sill or a nugget above 0"
            )

    @classmethod
    def parse(cls, text: str) -> "Variogram":
        """From its four parts, as `exponential,150,120,40`."""
        model, *parts = (part.strip().casefold() for part in text.split(","))
        try:
            partial_sill, range_m, nugget = map(float, parts)
        except ValueError:
            raise InputError(
                f"cannot read the `variogram` {text!r}: write it as exponential,150,120,40"
            ) from None
        return cls(model, partial_sill, range_m, nugget)

    def __str__(self) -> str:
        partial_sill, nugget = format_cell(self.partial_sill), format_cell(self.nugget)
        if not self.partial_sill:
            return f"no pattern, nugget {nugget}"
        return f"{self.model}, partial sill {partial_sill}, range {self.range_m:.0f} m, nugget {nugget}"

    @property
    def sill(self) -> float:
        return self.partial_sill + self.nugget

    def correlations(self, first: Floats, second: Floats, dtype: DTypeLike = np.float64) -> Floats:
        """[first, second] of the part that has a pattern, for points as [points, (x, y)] in metres."""
        lags = cdist(first / self.range_m, second / self.range_m, "sqeuclidean").astype(dtype, copy=False)
        return CORRELATIONS[self.model](np.sqrt(np.minimum(lags, _FARTHEST_LAG**2, out=lags), out=lags))

    def semivariances(self, lags_m: Floats) -> Floats:
        return self.sill - self.partial_sill * CORRELATIONS[self.model](lags_m / self.range_m)


def fit_variogram(xy: Floats, values: Floats) -> tuple[Variogram, float]:
    """Fit by restricted maximum likelihood, which needs no binning and is sound with few cores.

    Args:
        xy: [cores, (x, y)] in metres, no two the same.
        values: [cores], not all the same.

    Returns:
        The likeliest variogram, and twice the logarithm of how much likelier it is than no pattern at all.
    """
    blocks = compact_blocks(xy, _BLOCK_SIZE)
    blocks = blocks[:: -(-len(blocks) // _MOST_BLOCKS)]
    centred = values - values.mean()
    parts = [
        (cdist(xy[rows], xy[rows]), np.column_stack([np.ones(len(rows)), centred[rows]])) for rows in blocks
    ]
    freedom = sum(map(len, blocks)) - 1

    def deviance(model: str, range_m: float, nugget_share: float) -> tuple[float, float]:
        """Also gives the best sill. Blocks count as independent, about one mean."""
        determinant, products = 0.0, np.zeros((2, 2))
        for lags, columns in parts:
            matrix = CORRELATIONS[model](lags / range_m)
            matrix *= 1 - nugget_share
            np.fill_diagonal(matrix, 1)
            factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
            whitened = solve_triangular(factor, columns, lower=True, check_finite=False)
            determinant += 2 * np.log(factor.diagonal()).sum()
            products += whitened.T @ whitened
        sill = (products[1, 1] - products[0, 1] ** 2 / products[0, 0]) / freedom
        return float(freedom * np.log(sill) + determinant + np.log(products[0, 0])), float(sill)

    spacing = np.median(KDTree(xy).query(xy, k=2)[0][:, 1])
    shortest, longest = np.log([spacing / 4, 2 * np.hypot(*np.ptp(xy, axis=0))])
    limits = (shortest, longest), np.log(_NUGGET_SHARES)

    def best_of(model: str) -> tuple[float, Variogram]:
        def cost(at: tuple[float, float]) -> float:
            return deviance(model, *np.exp(at))[0]

        start = min(product(np.linspace(shortest, longest, 6)[1:-1], np.log([0.1, 0.6])), key=cost)
        range_m, share = np.exp(
            minimize(cost, start, method="L-BFGS-B", bounds=limits, options={"ftol": 1e-5}).x
        ).tolist()
        lowest, sill = deviance(model, range_m, share)
        return lowest, Variogram(model, sill * (1 - share), range_m, sill * share)

    lowest, variogram = min(map(best_of, _FITTED), key=lambda fit: fit[0])
    without_pattern, nugget = deviance(variogram.model, spacing, 1)
    evidence = without_pattern - lowest
    return variogram if evidence >= _LEAST_EVIDENCE else replace(
        variogram, partial_sill=0.0, nugget=nugget
    ), evidence


def compact_blocks(xy: Floats, most: int) -> list[Integers]:
    """Indices of the points, halved across their longer side until no block has more than `most`."""
    if len(xy) <= most:
        return [np.arange(len(xy))]
    halves = np.array_split(np.argsort(xy[:, np.ptp(xy, axis=0).argmax()], kind="stable"), 2)
    return [half[block] for half in halves for block in compact_blocks(xy[half], most)]

"""A field's kriged surface, and whether cross-validation shows that it is worth anything."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from soilprobe_edge.arrays import Floats, Mask
from soilprobe_edge.errors import InputError
from soilprobe_export.geography.fields import Field
from soilprobe_export.geography.grid import FieldGrid
from soilprobe_export.geography.projection import WIDEST_FIELD_M, Projection
from soilprobe_export.maps.kriging import Kriging
from soilprobe_export.maps.variogram import Variogram, fit_variogram
from soilprobe_export.surveys.estimator import HALF_WIDTH_TO_SD

LEAST_PLACES = 10
_SAME_PLACE_M = 1.0
_LEAST_R2 = 0.1
_LEAST_EVIDENCE = 5.99
"""The 95th percentile of chi-squared with two degrees of freedom. R² alone passes a third of small random fields."""
_CELLS_ALONG = 250
_ROUND_CELLS_M = (0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)
_REACH_IN_SPACINGS = 3
_STRAY_FACTOR, _LEAST_STRAY_M = 10, 1000


class UnmappableError(InputError):
    """A field's cores cannot make a map. Other fields' may."""


@dataclass(frozen=True, eq=False)
class Surface:
    grid: FieldGrid
    xy: Floats
    """[places, (x, y)] of the cores, in the field's projection. Cores within a metre of each other are one place."""
    measured: Floats
    """[places]"""
    variogram: Variogram
    evidence: float
    """Of a pattern, as `fit_variogram` gives it."""
    extra_variance: float = 0.0
    """Of errors in the cores' own values, which kriging cannot see."""
    bounds: tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def fit(
        cls, grid: FieldGrid, positions: Floats, values: Floats, variogram: Variogram | None = None
    ) -> "Surface":
        """From [cores, (longitude, latitude)] and [cores] values. Nothing is kriged until it is asked for."""
        xy, measured = _by_place(grid.field.projection.to_metres(positions), values)
        if len(xy) < LEAST_PLACES:
            raise UnmappableError(
                f"a map needs cores at {LEAST_PLACES} places or more, and there are {len(xy)}"
            )
        if np.ptp(measured) <= 1e-9 * np.abs(measured).max():
            raise UnmappableError("every core has the same value")
        fitted, evidence = fit_variogram(xy, measured)
        return cls(grid, xy, measured, variogram or fitted, evidence)

    @property
    def values(self) -> Floats:
        """[rows, columns], with NaN outside the field."""
        return self._kriged[0]

    @property
    def errors(self) -> Floats:
        """[rows, columns] standard errors of the values, as predictions of a new core at each cell's centre."""
        return self._kriged[1]

    @property
    def held_out(self) -> Floats:
        """[places] each one's prediction from the others."""
        return self.measured - self._validation[0]

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(self._validation[0] ** 2)))

    @property
    def r2(self) -> float:
        """The share by which the held-out squared errors are less than those of the other cores' mean."""
        count = len(self.measured)
        return round(float(1 - self.rmse**2 / (self.measured.var() * (count / (count - 1)) ** 2)), 9) + 0.0

    @property
    def coverage(self) -> float:
        """The share of held-out cores inside kriging's 90 % interval."""
        errors, variances = self._validation
        return float(np.mean(np.abs(errors) * HALF_WIDTH_TO_SD <= np.sqrt(variances)))

    @property
    def has_skill(self) -> bool:
        return self.r2 >= _LEAST_R2 and self.evidence >= _LEAST_EVIDENCE

    @property
    def verdict(self) -> str:
        if self.has_skill:
            return f"the map explains {self.r2:.0%} of the variation in cores that were held out"
        return "the map has no skill, as it cannot be shown to predict a held-out core better than the field's mean"

    @property
    def near_cores(self) -> Mask:
        """[rows, columns] false for a part of the field that was not sampled."""
        reach = _REACH_IN_SPACINGS * _spacing(self.xy)
        distances = KDTree(self.xy).query(self.grid.centres, distance_upper_bound=reach)[0]
        return self.grid.spread(distances) <= reach

    @cached_property
    def _kriging(self) -> Kriging:
        return Kriging(self.xy, self.measured, self.variogram, rough=True)

    @cached_property
    def _validation(self) -> tuple[Floats, Floats]:
        return self._kriging.cross_validate()

    @cached_property
    def _kriged(self) -> tuple[Floats, Floats]:
        values, variances = self._kriging.predict(self.grid.centres)
        errors = np.sqrt(variances + self.extra_variance)
        return self.grid.spread(values.clip(*self.bounds)), self.grid.spread(errors)


def grid_for(field: Field, cell_m: float | None = None) -> FieldGrid:
    """By default, with the smallest round cell that gives no more than 250 along the field."""
    least = field.size_m.max() / _CELLS_ALONG
    return FieldGrid.over(field, cell_m or next((size for size in _ROUND_CELLS_M if size >= least), least))


def field_around(name: str, positions: Floats) -> tuple[Field, Mask]:
    """For want of a boundary, the cores' convex hull with half their spacing around it.

    Also gives [cores] whether each is inside. One that is far from all the rest is taken for a wrong position.
    """
    projection = Projection.around(positions)
    xy = projection.to_metres(positions)
    distances = np.hypot(*(xy - np.quantile(xy, 0.5, axis=0, method="lower")).T)
    typical = np.quantile(distances, 0.75, method="lower")
    if not typical < WIDEST_FIELD_M / 2:
        raise UnmappableError(
            "its cores are too far apart to be of one field: give a column field, or a `boundary`"
        )
    inside = distances <= max(_STRAY_FACTOR * typical, _LEAST_STRAY_M)
    hull = shapely.MultiPoint(xy[inside]).convex_hull.buffer(max(_spacing(xy[inside]) / 2, _SAME_PLACE_M))
    return Field(name, projection.shape_in_degrees(hull)), inside


def _spacing(xy: Floats) -> float:
    """That of a square grid of as many cores over the same land, or of an even row if they are in a line."""
    hull = shapely.MultiPoint(xy).convex_hull
    return float(max(np.sqrt(hull.area / len(xy)), hull.length / len(xy)))


def _by_place(xy: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Two cores from one hole would predict each other, and pass for skill."""
    tree = KDTree(xy)
    places = connected_components(
        tree.sparse_distance_matrix(tree, _SAME_PLACE_M, output_type="coo_matrix"), directed=False
    )[1]
    x, y, means = (np.bincount(places, column) / np.bincount(places) for column in (*xy.T, values))
    return np.column_stack([x, y]), means

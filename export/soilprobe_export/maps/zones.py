"""Cutting a field into zones that a machine can follow."""

from dataclasses import dataclass

import numpy as np
from rasterio import features
from shapely import Geometry

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.geography.grid import FieldGrid
from soilprobe_export.geography.rasters import outlines_of
from soilprobe_export.maps.surface import Surface

_SMALLEST_PATCH_M2, _SMALLEST_PATCH_SHARE = 500, 0.01
_MOST_ROUNDS = 100


@dataclass(frozen=True)
class Zone:
    outline: Geometry
    """In the field's projection."""
    area_ha: float
    value: float
    """Its mean, or its rate."""


def natural_zones(surface: Surface, count: int) -> list[Zone]:
    """Up to `count`, from the lowest, that are each as uniform as can be: k-means of the surface's values."""
    grid, ordered = surface.grid, np.sort(surface.values[surface.grid.inside])
    sums = np.concatenate([[0], ordered.cumsum()])
    breaks = np.quantile(ordered, np.arange(1, count) / count)
    for _ in range(_MOST_ROUNDS):
        ends = np.unique([0, *np.searchsorted(ordered, breaks), len(ordered)])
        means = np.diff(sums[ends]) / np.diff(ends)
        breaks = (means[1:] + means[:-1]) / 2
    classes = _sieved(grid, np.where(grid.inside, np.digitize(surface.values, breaks), -1))
    return _zones(
        grid, classes, {number: surface.values[classes == number].mean() for number in np.unique(classes)}
    )


def rate_zones(grid: FieldGrid, rates: Floats) -> list[Zone]:
    """One for each rate in [rows, columns], from the lowest. Where the rate is NaN there is none."""
    distinct = np.unique(rates[~np.isnan(rates)])
    classes = _sieved(grid, np.where(np.isnan(rates), -1, np.searchsorted(distinct, rates)))
    return _zones(grid, classes, dict(enumerate(distinct)))


def _sieved(grid: FieldGrid, classes: Integers) -> Integers:
    """A patch that is too small to spread on its own joins its largest neighbour. Cells of -1 have no class."""
    cells = min(_SMALLEST_PATCH_M2 / grid.cell_m**2, _SMALLEST_PATCH_SHARE * grid.inside.sum())
    if cells < 2:
        return classes
    return np.where(classes < 0, -1, features.sieve(classes.astype(np.int32), int(cells), mask=classes >= 0))


def _zones(grid: FieldGrid, classes: Integers, values: dict[int, float]) -> list[Zone]:
    outlines = outlines_of(classes, classes >= 0, grid.transform, grid.field.in_metres)
    # Scaled to the ellipsoid, so that the zones add up to the field.
    ha_per_m2 = grid.field.area_ha / grid.field.in_metres.area
    return [
        Zone(outline, outline.area * ha_per_m2, float(values[number])) for number, outline in outlines.items()
    ]

"""Square cells over a field."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from rasterio import Affine, features

from soilprobe_edge.arrays import Floats, Mask
from soilprobe_edge.errors import InputError
from soilprobe_export.geography.fields import Field

MOST_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class FieldGrid:
    """In the field's projection, from the north-west corner."""

    field: Field
    cell_m: float
    west: float
    north: float
    shape: tuple[int, int]

    @classmethod
    def over(cls, field: Field, cell_m: float) -> "FieldGrid":
        """Its lines are at multiples of the cell, so that the maps of one field line up."""
        bounds = np.round(np.array(field.in_metres.bounds) / cell_m, 3)
        (west, south), (east, north) = np.floor(bounds[:2]), np.ceil(bounds[2:])
        rows, columns = max(north - south, 1), max(east - west, 1)
        if rows * columns > MOST_CELLS:
            raise InputError(
                f"cells of {cell_m:g} m would make over {MOST_CELLS:,} of them: give a larger `cell_m`"
            )
        return cls(field, cell_m, west * cell_m, north * cell_m, (int(rows), int(columns)))

    @property
    def transform(self) -> Affine:
        return Affine(self.cell_m, 0, self.west, 0, -self.cell_m, self.north)

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """West, east, south and north."""
        rows, columns = self.shape
        return self.west, self.west + columns * self.cell_m, self.north - rows * self.cell_m, self.north

    @cached_property
    def inside(self) -> Mask:
        """[rows, columns] whether a cell touches the field."""
        touched = features.rasterize(
            [self.field.in_metres], self.shape, transform=self.transform, all_touched=True, dtype="uint8"
        )
        return np.asarray(touched, dtype=bool)

    @property
    def centres(self) -> Floats:
        """[cells inside, (x, y)]"""
        rows, columns = np.nonzero(self.inside)
        return np.column_stack(
            [self.west + (columns + 0.5) * self.cell_m, self.north - (rows + 0.5) * self.cell_m]
        )

    def spread(self, values: Floats) -> Floats:
        """[rows, columns] from a value for each of `centres`, with NaN outside the field."""
        surface = np.full(self.shape, np.nan)
        surface[self.inside] = values
        return surface

    def at(self, surfaces: Floats, xy: Floats) -> Floats:
        """[..., points] from [..., rows, columns]. A point off the grid takes the nearest cell."""
        cells = np.column_stack([self.north - xy[:, 1], xy[:, 0] - self.west]) // self.cell_m
        rows, columns = np.clip(cells, 0, np.array(self.shape) - 1).astype(int).T
        return surfaces[..., rows, columns]

"""Preprocessing as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.grid import Grid
from soilprobe_export.preprocessing.integer_graph import Features
from soilprobe_export.preprocessing.spec import Spec


class Preprocess(TransformerMixin, BaseEstimator):
    """From absorbance, [rows, bands of `grid`], to the features of the recipes, side by side.

    Args:
        grid: The bands of the input, such as a model's `manifest.grid`.
        recipes: One or several, such as `sg(w=15,p=2,m=1)+snv`. Windows are counted in bands.

    Example:
        make_pipeline(soilprobe.Preprocess(grid, "sg+snv"), soilprobe.PLSR()).fit(absorbance, carbon)
    """

    def __init__(self, grid: Grid, recipes: str | Sequence[str] = "raw") -> None:
        self.grid = grid
        self.recipes = recipes

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        self.spec_ = Spec.design(self.grid, [self.recipes] if isinstance(self.recipes, str) else self.recipes)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        absorbance = np.asarray(X, dtype=np.float64)
        if absorbance.shape[1:] != (self.grid.bands,) or np.isnan(absorbance).any():
            raise InputError(f"give rows of {self.grid.bands} numbers, one for each band of {self.grid}")
        return Features(self.spec_)(absorbance)

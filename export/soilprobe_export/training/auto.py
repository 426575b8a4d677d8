"""The default model as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from soilprobe_edge.arrays import Floats
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_edge.spectra.grid import DEFAULT_INTERVAL_NM, Grid, Segment
from soilprobe_export.adaptation.instruments import Instrument, choose_grid, is_probe
from soilprobe_export.library.library import Library
from soilprobe_export.library.samples import Samples
from soilprobe_export.models.base import Scaling
from soilprobe_export.models.rows import Rows
from soilprobe_export.preprocessing.integer_graph import Features
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.methods import METHODS


class Auto(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """The model that `train` fits by default, without its validation, intervals and flags.

    Args:
        wavelengths: [wavelengths], in nm, ascending. X is then reflectance from 0 to 1, as [rows, wavelengths].
            Without them, X is a table of features, as it is for the other regressors, and is not preprocessed.
        instrument: With wavelengths, `probe` fits for the probe's range and noise, and `library` keeps their own.
        interval_nm: With wavelengths, the width of the bands that spectra are averaged into.
        random_state: The same seed gives the same model.

    Example:
        cross_val_score(soilprobe.Auto(wavelengths), reflectance, clay)
    """

    def __init__(
        self,
        wavelengths: ArrayLike | None = None,
        *,
        instrument: Instrument = "probe",
        interval_nm: float = DEFAULT_INTERVAL_NM,
        random_state: int = 0,
    ) -> None:
        self.wavelengths = wavelengths
        self.instrument = instrument
        self.interval_nm = interval_nm
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`y` is [rows] or [rows, targets]. Rows with the same one of `groups`, such as a core, share an error."""
        table, y = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, multi_output=True, ensure_min_samples=3
        )
        self._target_shape = np.shape(y)[1:]
        values = np.asarray(y, dtype=np.float64).reshape(len(table), -1)
        labels = np.arange(len(table)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if self.wavelengths is None:
            # Neighbouring columns are taken to be related, as neighbouring bands are.
            grid = Grid(DEFAULT_INTERVAL_NM, (Segment(0.0, table.shape[1]),))
            self.spec_, learn = METHODS["auto"].design(grid, "raw", [], self.random_state, {})
            self.scaling_ = Scaling.of(table)
            rows = Rows(
                self.scaling_(table),
                None,
                values,
                Samples([""] * len(table)),
                labels,
                labels,
                np.ones(len(table), np.int64),
            )
        else:
            library = Library.from_arrays(self.wavelengths, table, {"core": labels})
            grid = choose_grid([library], self.instrument, self.interval_nm)
            self.spec_, learn = METHODS["auto"].design(grid, None, [], self.random_state, {})
            data = CalibrationSet.on_grid(
                library, grid, (), values, group="core", for_probe=is_probe(self.instrument)
            )
            rows = data.with_noise(self.random_state).rows(self.spec_)
        with threadpool_limits(1):  # The sums, and so the model, are then the same on any number of cores.
            self.model_ = learn(rows)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """In the shape and the units of `y`."""
        check_is_fitted(self)
        features = self._features(validate_data(self, X, dtype=np.float64, reset=False))
        return np.asarray(self.model_.predict(features)).reshape(len(features), *self._target_shape)

    def _features(self, X: Floats) -> Any:
        if self.wavelengths is None:
            return self.scaling_(X)
        reflectance = Library.from_arrays(self.wavelengths, X).on_grid(self.spec_.grid)
        return Features(self.spec_)(to_absorbance(reflectance)[0])

"""The LUCAS study: linear models by wavelength interval, sample size and input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_export.models.base import noise_covariance
from soilprobe_export.models.cross_products import Fold, FoldProducts
from soilprobe_export.models.folds import tuning_folds
from soilprobe_export.models.solvers import InfeasibleError
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.studies.jobs import Result, Runner
from soilprobe_export.training.calibration_set import MIN_ROWS, CalibrationSet
from soilprobe_export.training.methods import LUCAS_METHODS, WITH_COMPONENTS, find_method

INPUTS = {"raw": "", "d1": "+sg(w=3,p=1,m=1)", "d2": "+sg(w=3,p=2,m=2)"}
INTERVALS_NM = tuple(range(2, 31, 2))
FOLDS = 5
REPEATS = 20
COMPONENTS = 40

_SUBSETS = (1000, 4000)
_GRADES = ((0.9, "excellent"), (0.81, "good"), (0.65, "fair"), (0.5, "poor"))


@dataclass(frozen=True)
class Setting:
    size: int
    """As asked for. Whole groups may add a few rows."""
    interval_nm: int
    input: str
    recipe: str


@dataclass(frozen=True)
class SettingScore:
    setting: Setting
    method: str
    rows: int
    bands: int
    rmse: Floats
    """[repeats, component counts]; one column for a method without components; empty if infeasible."""
    variance: float

    @property
    def feasible(self) -> bool:
        return bool(self.rmse.size)

    @property
    def rmsecv(self) -> tuple[float, float]:
        """Mean and SD over the repeats."""
        return self._summarise(self.rmse)

    @property
    def r2(self) -> tuple[float, float]:
        return self._summarise(1 - self.rmse**2 / self.variance)

    @property
    def curve(self) -> Floats:
        return np.asarray(self.rmse.mean(axis=0))

    @property
    def grade(self) -> str:
        if not self.feasible:
            return "infeasible"
        return next((name for least, name in _GRADES if self.r2[0] > least), "unsuccessful")

    def _summarise(self, figures: Floats) -> tuple[float, float]:
        if not self.feasible:
            return math.nan, math.nan
        repeats = figures[:, -1]
        return float(repeats.mean()), (float(repeats.std(ddof=1)) if len(repeats) > 1 else math.nan)


@dataclass(frozen=True)
class _SweepJobs:
    data: CalibrationSet
    """With its noise drawn."""
    subsets: dict[int, Mask]
    methods: tuple[str, ...]
    repeats: int
    components: int
    seed: int

    def rows_of(self, setting: Setting) -> tuple[Floats, Floats, Integers, Floats | None]:
        """Features, lab values, groups and the covariance of the probe's noise."""
        rows = self.data.rows(Spec.design(self.data.grid, [setting.recipe]), self.subsets[setting.size])
        return rows.features, rows.values[:, 0], rows.groups, noise_covariance(rows.noise)

    def solver(self, method: str) -> Any:
        settings = {"n_components": self.components, "scale": True} if method in WITH_COMPONENTS else {}
        return find_method(method).make(self.seed, **settings)


@dataclass(frozen=True)
class Sweep:
    data: CalibrationSet
    outcomes: list[SettingScore]
    _study: _SweepJobs

    @property
    def components(self) -> int:
        return self._study.components

    @property
    def best(self) -> SettingScore | None:
        """Of the largest size: smaller ones are scored on other rows."""
        largest = max(outcome.setting.size for outcome in self.outcomes)
        rivals = [
            outcome for outcome in self.outcomes if outcome.feasible and outcome.setting.size == largest
        ]
        return min(rivals, key=lambda outcome: outcome.rmsecv[0], default=None)

    def predict_once(self, outcome: SettingScore) -> tuple[Floats, Floats]:
        """Measured and predicted values from the first repeat."""
        study = self._study
        X, y, groups, covariance = study.rows_of(outcome.setting)
        solver, pairs = study.solver(outcome.method), []
        for fold in FoldProducts(X, y, tuning_folds(len(y), groups, FOLDS, study.seed)):
            coefficients = solver.path(fold.training.with_noise(covariance))[:, -1]
            pairs.append(fold.training.y_mean + np.array([fold.y, fold.x @ coefficients]))
        measured, predicted = np.hstack(pairs)
        return measured, predicted


def base_interval(intervals_nm: Sequence[int]) -> int:
    """The grid that the intervals are thinned from."""
    return math.gcd(2, *intervals_nm)


def sweep(
    data: CalibrationSet,
    *,
    methods: Sequence[str] = LUCAS_METHODS,
    intervals_nm: Sequence[int] = INTERVALS_NM,
    sizes: Sequence[int] = (),
    inputs: Sequence[str] = tuple(INPUTS),
    repeats: int = REPEATS,
    components: int = COMPONENTS,
    seed: int = 0,
    runner: Runner | None = None,
) -> Sweep:
    """`data` has one target, on a grid whose interval divides all of `intervals_nm`."""
    rows, base = len(data), data.grid.interval_nm
    if len(data.targets) > 1 or set(methods) - set(LUCAS_METHODS) or set(inputs) - set(INPUTS):
        raise InputError(
            f"a sweep takes one target, methods from {LUCAS_METHODS} and inputs from {tuple(INPUTS)}"
        )
    if any(interval % base for interval in intervals_nm):
        raise InputError(f"bands of {base:g} nm cannot be thinned to {list(intervals_nm)}: use a finer grid")
    subsets = {
        size: _subset(data, size, seed) for size in sorted(set(sizes or _default_sizes(rows)), reverse=True)
    }
    settings = [
        Setting(size, interval, name, f"thin(every={round(interval / base)}){INPUTS[name]}")
        for interval, size, name in product(sorted(set(intervals_nm)), subsets, dict.fromkeys(inputs))
    ]
    Spec.design(data.grid, [setting.recipe for setting in settings])  # Refuses a bad one before any job.
    y, methods = data.values[:, 0].copy(), tuple(dict.fromkeys(methods))
    study = _SweepJobs(data.with_noise(seed), subsets, methods, repeats, components, seed)

    outcomes = []
    for setting, result in zip(settings, (runner or Runner()).run(_validate, study, settings), strict=True):
        used = y[subsets[setting.size]]
        outcomes += [
            SettingScore(setting, name, len(used), result["bands"], np.array(result[name]), float(used.var()))
            for name in methods
        ]
    return Sweep(data, outcomes, study)


def _default_sizes(rows: int) -> list[int]:
    smaller = _SUBSETS if rows > _SUBSETS[-1] else (rows // 4, rows // 2)
    return [*(size for size in smaller if size >= 2 * MIN_ROWS), rows]


def _subset(data: CalibrationSet, size: int, seed: int) -> Mask:
    if not MIN_ROWS <= size <= len(data):
        raise InputError(
            f"cannot draw {size} rows from {len(data)}: give sizes from {MIN_ROWS} to {len(data)}"
        )
    return data.draw_groups(size, seed)


def _validate(study: _SweepJobs, setting: Setting) -> Result:
    """One set of cross-products a fold serves every method."""
    X, y, groups, covariance = study.rows_of(setting)
    solvers = {name: study.solver(name) for name in study.methods}

    def squared_errors(fold: Fold) -> dict[str, Floats]:
        products = fold.training.with_noise(covariance)
        standardised, sd = products.standardised(), products.x_sd[:, None]
        squares = {}
        for name, solver in list(solvers.items()):
            try:
                squares[name] = fold.squared_errors(solver.solve(standardised) / sd, covariance)
            except InfeasibleError:
                del solvers[name]
        return squares

    repeats = [
        [squared_errors(fold) for fold in FoldProducts(X, y, tuning_folds(len(y), groups, FOLDS, seed))]
        for seed in range(study.seed, study.seed + study.repeats)
    ]
    rmse = {
        name: np.sqrt(np.sum([[fold[name] for fold in folds] for folds in repeats], axis=1) / len(y))
        for name in solvers
    }
    return {"bands": X.shape[1]} | {
        name: rmse[name].tolist() if name in rmse else [] for name in study.methods
    }

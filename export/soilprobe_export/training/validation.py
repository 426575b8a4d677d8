"""Predictions of rows that had no say in the model, and the choice among candidates."""

from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed, parallel_config
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_edge.model.manifest import Validation
from soilprobe_export.training.indicators import Indicators
from soilprobe_export.training.problem import UNADAPTED, Candidate, Fit, Problem
from soilprobe_export.training.workers import worker_processes

LIBRARY, KNOWN, LOCAL, MOIST = "library", "known field", "local", "moist"
_WET_COPIES_TESTED = 800
REAL_OVER_SIMULATED = 1.1
"""Real moist scans stray this much further from their dry twins than wetted copies do."""

_FEWEST_TO_FIT = 3
_FEWEST_TO_SCORE = 3


@dataclass(frozen=True)
class HeldOut:
    """Arrays have a row for each held-out spectrum."""

    kinds: NDArray[np.str_]
    sources: Integers
    """The row of the calibration set that it is a scan of. A paired scan has a negative number of its own."""
    folds: Integers
    groups: Integers
    measured: Floats
    distances: Floats
    wetness: Floats
    darkness: Floats
    predicted: Floats
    unadapted: Floats
    dried: bool
    """Whether the model dries spectra. Only then is `wetness` 0 for dry soil, and on the scale of `Drying`."""

    def headline_kind(self, target: int) -> str:
        """Local rows speak for a spiked model, if they can."""
        return LOCAL if self.figures(target, LOCAL) else LIBRARY

    def rows_of(self, target: int, kind: str) -> Mask:
        return np.asarray((self.kinds == kind) & ~np.isnan(self.measured[:, target]))

    def figures(self, target: int, kind: str, *, adapted: bool = True) -> Validation | None:
        rows = self.rows_of(target, kind)
        predicted = (self.predicted if adapted else self.unadapted)[rows, target]
        groups, folds = len(set(self.groups[rows])), len(set(self.folds[rows]))
        figures = validation_of(self.measured[rows, target], predicted, groups, folds)
        return figures and replace(figures, rows=len(set(self.sources[rows])))


def validation_of(measured: Floats, predicted: Floats, groups: int, folds: int) -> Validation | None:
    """None if the lab values are too few, or all the same."""
    if len(measured) < _FEWEST_TO_SCORE or not np.ptp(measured):
        return None
    scores, sd = Indicators.of(measured, predicted), float(measured.std(ddof=1))
    rpiq = scores.rpiq if np.isfinite(scores.rpiq) else 0.0
    return Validation(len(measured), groups, folds, sd, scores.rmse, scores.r2, rpiq, scores.bias)


def fit_and_validate(problem: Problem, jobs: int, *, threads: bool) -> tuple[Fit, Candidate, HeldOut]:
    """The fit to all rows, the best of its candidates, and predictions by fits without each fold."""
    folds = range(problem.folds_needed)
    known = ~np.isnan(problem.rows.values) & ~problem.local[:, None]
    if (fewest := min(known[problem.kept_by(fold)].sum(axis=0).min() for fold in folds)) < _FEWEST_TO_FIT:
        raise InputError(
            f"holding out one group leaves only {fewest} lab values to fit on: add samples, or group more finely"
        )
    # One BLAS thread a job gives the same sums, and so the same model, whatever `jobs` is.
    backend = parallel_config("threading") if threads else worker_processes()
    with threadpool_limits(1), backend:
        fit, *rounds = Parallel(jobs)(
            [delayed(problem.fit)(None), *(delayed(_round)(problem, f) for f in folds)]
        )

    columns = {name: np.concatenate([one[0][name] for one in rounds]) for name in rounds[0][0]}
    predictions = {candidate: np.vstack([one[1][candidate] for one in rounds]) for candidate in rounds[0][1]}
    if problem.pairs:
        _add_dry_errors(columns["measured"], predictions[UNADAPTED], columns["kinds"])
    eligible: dict[Candidate, Floats] = {
        candidate: values for candidate, values in predictions.items() if problem.is_eligible(candidate)
    }

    def best_on(rows: Mask) -> Candidate:
        return min(
            eligible, key=lambda one: _loss(eligible[one], columns["measured"], columns["kinds"], rows)
        )

    # Each fold is predicted by the candidate that the other folds prefer, so the choice flatters nothing.
    predicted = np.vstack([rounds[fold][1][best_on(columns["folds"] != fold)] for fold in folds])
    held_out = HeldOut(
        **columns, predicted=predicted, unadapted=predictions[UNADAPTED], dried=bool(problem.wet)
    )
    return fit, best_on(np.ones(len(predicted), dtype=bool)), held_out


def _round(problem: Problem, fold: int) -> tuple[dict[str, NDArray[np.generic]], dict[Candidate, Floats]]:
    fit, sources = problem.fit(fold), np.flatnonzero(~problem.kept_by(fold))
    rows = problem.rows.take(sources)
    kinds = np.select([problem.local[sources], problem.fold_of[sources] == fold], [LOCAL, LIBRARY], KNOWN)
    features, values, groups, twins = rows.measured, rows.values, rows.groups, np.empty(0, dtype=np.int64)
    if problem.pairs and (soils := problem.fold_of_pair == fold).any():
        pairs = problem.pairs.take(soils)
        moist = pairs.moist.take(twice := np.arange(len(pairs.moist)).repeat(2))
        dry_values = fit.models[UNADAPTED].predict(pairs.dry.features)[pairs.twins][twice]
        features, values = np.vstack([features, moist.measured]), np.vstack([values, dry_values])
        groups, sources = np.r_[groups, moist.groups], np.r_[sources, -1 - fold - problem.folds * twice]
    elif problem.wet and not problem.pairs:
        # A spiked model is for the local soil.
        tested = (problem.fold_of == fold) & (problem.local == problem.local.any())
        copies = np.flatnonzero(tested[problem.wet.source] & ~problem.wet.exaggerated)[
            : _WET_COPIES_TESTED // problem.folds_needed
        ]
        twins = np.searchsorted(sources, problem.wet.source[copies])
        features = np.vstack([features, problem.wet.wet[copies]])
        values = np.vstack([values, values[twins]])
        groups, sources = np.r_[groups, groups[twins]], np.r_[sources, sources[twins]]

    by_candidate, place = fit.predict(features, fit.models)
    predictions = {}
    for candidate, predicted in zip(fit.models, by_candidate, strict=True):
        wetted = predicted[len(rows) : len(rows) + len(twins)]
        wetted += (REAL_OVER_SIMULATED - 1) * (wetted - predicted[twins])
        predictions[candidate] = problem.limits.apply(predicted)
    columns = {
        "kinds": np.append(kinds, np.full(len(features) - len(rows), MOIST)),
        "sources": sources,
        "folds": np.full(len(features), fold),
        "groups": groups,
        "measured": values,
        "distances": place.distance,
        "wetness": place.wetness,
        "darkness": place.darkness,
    }
    return columns, predictions


def _add_dry_errors(measured: Floats, unadapted: Floats, kinds: NDArray[np.str_]) -> None:
    """A moist scan is scored against the prediction for its dry twin, which is itself wrong.

    So each is there twice, with the error of a library soil of like value added and taken away.
    """
    moist = np.flatnonzero(kinds == MOIST)
    for truth, predicted in zip(measured.T, unadapted.T, strict=True) if len(moist) else ():
        dry = np.flatnonzero((kinds == LIBRARY) & ~np.isnan(truth))
        dry = dry[predicted[dry].argsort()]
        # Stepping through the neighbours keeps the scans of one soil from all drawing the same error.
        places = np.searchsorted(predicted[dry], truth[moist[::2]]) + np.arange(len(moist) // 2) % 5 - 2
        alike = dry[places.clip(0, len(dry) - 1)]
        truth[moist] += np.outer(truth[alike] - predicted[alike], [1, -1]).ravel()


def _loss(predicted: Floats, measured: Floats, kinds: NDArray[np.str_], rows: Mask) -> float:
    """Every target counts alike, and so do dry and moist rows. With local rows, the library's do not count."""
    squares = (predicted - measured) ** 2 / np.nanvar(measured, axis=0)
    judged = [squares[rows & (kinds == kind)] for kind in (LOCAL if LOCAL in kinds else LIBRARY, MOIST)]
    return sum(float(np.nanmean(one)) for one in judged if np.isfinite(one).any())

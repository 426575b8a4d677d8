"""Predictions of rows that had no say in the model, and the choice among candidates."""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed, parallel_config
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_edge.model.manifest import Validation
from soilprobe_export.models.rows import Rows
from soilprobe_export.training.indicators import Indicators
from soilprobe_export.training.problem import UNADAPTED, Candidate, Fit, Problem
from soilprobe_export.training.workers import worker_processes

LIBRARY, LOCAL, MOIST = "library", "local", "moist"

_FEWEST_TO_FIT = 3
_FEWEST_TO_SCORE = 3


@dataclass(frozen=True)
class HeldOut:
    """Arrays have a row for each held-out spectrum."""

    kinds: NDArray[np.str_]
    folds: Integers
    groups: Integers
    measured: Floats
    distances: Floats
    wetness: Floats
    predicted: Floats
    unadapted: Floats

    def headline_kind(self, target: int) -> str:
        """Local rows speak for a spiked model, if they can."""
        return LOCAL if self.figures(target, LOCAL) else LIBRARY

    def rows_of(self, target: int, kind: str) -> Mask:
        return np.asarray((self.kinds == kind) & ~np.isnan(self.measured[:, target]))

    def figures(self, target: int, kind: str, *, adapted: bool = True) -> Validation | None:
        rows = self.rows_of(target, kind)
        measured = self.measured[rows, target]
        if len(measured) < _FEWEST_TO_SCORE or not np.ptp(measured):
            return None
        scores = Indicators.of(measured, (self.predicted if adapted else self.unadapted)[rows, target])
        counts = (
            scores.n // (2 if kind == MOIST else 1),
            len(set(self.groups[rows])),
            len(set(self.folds[rows])),
        )
        rpiq = scores.rpiq if np.isfinite(scores.rpiq) else 0.0
        return Validation(*counts, float(measured.std(ddof=1)), scores.rmse, scores.r2, rpiq, scores.bias)


def fit_and_validate(problem: Problem, jobs: int, *, threads: bool) -> tuple[Fit, Candidate, HeldOut]:
    """The fit to all rows, the best of its candidates, and predictions by fits without each fold."""
    folds = range(problem.folds_needed)
    known = ~np.isnan(problem.rows.values) & ~problem.local[:, None]
    if (fewest := min(known[problem.fold_of != fold].sum(axis=0).min() for fold in folds)) < _FEWEST_TO_FIT:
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
    held_out = HeldOut(**columns, predicted=predicted, unadapted=predictions[UNADAPTED])
    return fit, best_on(np.ones(len(predicted), dtype=bool)), held_out


def _round(problem: Problem, fold: int) -> tuple[dict[str, NDArray[np.generic]], dict[Candidate, Floats]]:
    fit, inside = problem.fit(fold), problem.fold_of == fold
    rows, kinds = problem.rows.take(inside), np.where(problem.local[inside], LOCAL, LIBRARY).tolist()
    if problem.pairs and (soils := problem.fold_of_pair == fold).any():
        moist = problem.pairs.take(soils).labelled(fit.models[UNADAPTED])[1]
        rows = Rows.join([rows, moist.take(np.arange(len(moist)).repeat(2))])
        kinds += [MOIST] * 2 * len(moist)
    features = rows.measured
    distances, wetness = fit.domain.locate(features[:, problem.bands])
    columns = {
        "kinds": np.array(kinds),
        "folds": np.full(len(rows), fold),
        "groups": rows.groups,
        "measured": rows.values,
        "distances": distances,
        "wetness": wetness,
    }
    return columns, {
        candidate: problem.limits.apply(model.predict(features)) for candidate, model in fit.models.items()
    }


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

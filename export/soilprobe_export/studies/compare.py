"""The Ontario study: every recipe with every method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_export.adaptation.kennard_stone import kennard_stone
from soilprobe_export.models.folds import assign_folds
from soilprobe_export.models.solvers import InfeasibleError
from soilprobe_export.preprocessing.recipes import PAPER_RECIPES
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.studies.jobs import Result, Runner
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.indicators import Indicators
from soilprobe_export.training.methods import ONTARIO_METHODS, WITH_COMPONENTS, find_method
from soilprobe_export.training.options import find_target

FOLDS = 5
KEPT_SHARE = 0.7
CARRIED_RECIPES = 3

_SLOWEST_FIRST = ("cubist", "rf")


@dataclass(frozen=True)
class Split:
    """How one target's rows are used. Masks are over the rows that have a value for it."""

    rounds: list[tuple[Mask, Mask]]
    """The rows to fit on, and the rows to predict."""
    sets: dict[str, Mask]
    """The rows behind each set of indicators. Pipelines are ranked on `validation`."""


@dataclass(frozen=True)
class Pipeline:
    target: str
    recipe: str
    method: str


@dataclass(frozen=True)
class PipelineScore:
    pipeline: Pipeline
    predicted: Floats
    scores: dict[str, Indicators]
    """By set. Empty if the pipeline is infeasible."""
    note: str
    curve: Floats
    """The tuning RMSE by number of components, for the methods that have them."""

    @property
    def merit(self) -> float:
        """Ranks as adjusted R² does, and is defined even where the validation rows do not vary."""
        return -self.scores["validation"].rmse if self.scores else -math.inf


@dataclass(frozen=True)
class Comparison:
    data: CalibrationSet
    split: str
    splits: dict[str, Split]
    outcomes: list[PipelineScore]
    screen: str | None

    def ranked(self, target: str) -> list[PipelineScore]:
        return _ranked([outcome for outcome in self.outcomes if outcome.pipeline.target == target])


@dataclass(frozen=True)
class _ComparisonJobs:
    data: CalibrationSet
    """With its noise drawn."""
    splits: dict[str, Split]
    quick: bool
    seed: int

    def values(self, target: str) -> Floats:
        return self.data.values[:, self.data.targets.index(target)]


def compare(
    data: CalibrationSet,
    *,
    recipes: Sequence[str] = PAPER_RECIPES,
    methods: Sequence[str] = ONTARIO_METHODS,
    split: str = "cv",
    screen: str | None = None,
    quick: bool = False,
    seed: int = 0,
    runner: Runner | None = None,
) -> Comparison:
    """With `screen`, only that target meets every recipe; the others get its best three."""
    recipes = list(dict.fromkeys(recipes))
    methods = [find_method(name).name for name in dict.fromkeys(methods)]
    Spec.design(data.grid, recipes)  # Refuses a bad recipe now, and not in some late job.
    screen = screen and find_target(screen, data.targets, "screen")
    if split not in ("cv", "kennard-stone"):
        raise InputError(f"there is no split {split!r}: use cv or kennard-stone")
    splits = {
        name: _cross_validation(data.groups[known], seed)
        if split == "cv"
        else kennard_stone_split(data.absorbance[known], data.groups[known])
        for name, known in zip(data.targets, data.known.T, strict=True)
    }
    study = _ComparisonJobs(data.with_noise(seed), splits, quick, seed)

    def stage(targets: Sequence[str], tried: Sequence[str]) -> list[PipelineScore]:
        pipelines = [Pipeline(*parts) for parts in product(targets, tried, methods)]
        order = sorted(pipelines, key=lambda pipeline: pipeline.method not in _SLOWEST_FIRST)
        results = dict(zip(order, (runner or Runner()).run(_fit, study, order), strict=True))
        return [_score(study, pipeline, results[pipeline]) for pipeline in pipelines]

    outcomes = stage([screen] if screen else data.targets, recipes)
    if screen:
        best = list(dict.fromkeys(outcome.pipeline.recipe for outcome in _ranked(outcomes)))[:CARRIED_RECIPES]
        outcomes += stage([name for name in data.targets if name != screen], best)
    return Comparison(data, split, splits, outcomes, screen)


def _ranked(outcomes: list[PipelineScore]) -> list[PipelineScore]:
    return sorted(outcomes, key=lambda outcome: -outcome.merit)


def _cross_validation(groups: Integers, seed: int) -> Split:
    fold_of = assign_folds(groups, FOLDS, seed)
    rounds = [(fold_of != fold, fold_of == fold) for fold in range(fold_of.max() + 1)]
    return Split(rounds, {"validation": np.ones(len(groups), dtype=bool)})


def kennard_stone_split(absorbance: Floats, groups: Integers) -> Split:
    """70 % chosen from all, and 70 % of those chosen again to calibrate on."""

    def choose(among: Mask) -> Mask:
        rows, count = np.flatnonzero(among), len(set(groups[among]))
        chosen = kennard_stone(absorbance[rows], min(round(KEPT_SHARE * count), count - 1), groups[rows])
        return np.isin(np.arange(len(groups)), rows[chosen])

    everything = np.ones(len(groups), dtype=bool)
    internal = choose(everything)
    calibration = choose(internal)
    sets = {"calibration": calibration, "validation": internal & ~calibration, "external": ~internal}
    return Split([(calibration, everything)], sets)


def _fit(study: _ComparisonJobs, pipeline: Pipeline) -> Result:
    y, method = study.values(pipeline.target), find_method(pipeline.method)
    settings = method.quick if study.quick else {}
    spec, learn = method.design(study.data.grid, pipeline.recipe, [], study.seed, settings)
    rows = replace(study.data, values=y[:, None]).rows(spec, ~np.isnan(y))
    predicted, models = np.empty(len(rows)), list[Any]()
    for fitted, held_out in study.splits[pipeline.target].rounds:
        try:
            models.append(learn(rows.take(fitted)))
        except InfeasibleError as error:
            return {"predicted": [], "curve": [], "note": str(error)}
        predicted[held_out] = models[-1].predict(rows.measured[held_out])[:, 0]
    curves = [model.estimators[0].rmse_curve_ for model in models if method.name in WITH_COMPONENTS]
    curve = np.mean(curves, axis=0).tolist() if curves else []
    return {
        "predicted": predicted.tolist(),
        "curve": curve,
        "note": _describe([one.settings[0] for one in models]),
    }


def _describe(settings: list[dict[str, Any]]) -> str:
    """Each numeric setting, as a range where the folds differ."""
    ranges = {
        name: sorted({one[name] for one in settings})
        for name, first in settings[0].items()
        if not isinstance(first, str)
    }
    return ", ".join(
        f"{name} {low:.3g}" + (f"-{rest[-1]:.3g}" if rest else "") for name, (low, *rest) in ranges.items()
    )


def _score(study: _ComparisonJobs, pipeline: Pipeline, result: Result) -> PipelineScore:
    y, predicted = study.values(pipeline.target), np.array(result["predicted"])
    sets = study.splits[pipeline.target].sets if len(predicted) else {}
    scores = {name: Indicators.of(y[~np.isnan(y)][rows], predicted[rows]) for name, rows in sets.items()}
    return PipelineScore(pipeline, predicted, scores, result["note"], np.array(result["curve"]))

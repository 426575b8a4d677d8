"""The results of `compare`, as a table and as a page."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, fields

import numpy as np

from soilprobe_edge.tables import Cell
from soilprobe_export.reports.page import Page
from soilprobe_export.reports.plots import describe_library, draw_agreement, show_spectra
from soilprobe_export.studies.compare import CARRIED_RECIPES, Comparison, PipelineScore
from soilprobe_export.training.indicators import Indicators

TrainCommand = Callable[[str, Sequence[str]], str]
"""From a target and the options of a pipeline, the command that trains it."""

_INDICATORS = [field.name for field in fields(Indicators)]
_TITLES = ["n", "R²", "Adj. R²", "CCC", "MSE", "RMSE", "Bias", "MSEc", "RMSEc", "RPD", "RPIQ"]
_PIPELINES_LISTED = 10
_CURVES_DRAWN = 4


def results_table(comparison: Comparison) -> tuple[list[str], list[list[Cell]]]:
    """A row a pipeline. Indicators without a prefix are those of the validation rows."""
    sets = ["validation"] + ["calibration", "external"] * (comparison.split != "cv")
    scores = [f"{name}_{one}".removeprefix("validation_") for name in sets for one in _INDICATORS]
    rows: list[list[Cell]] = [
        [
            target,
            outcome.pipeline.recipe,
            outcome.pipeline.method,
            rank,
            *_figures(outcome, sets),
            outcome.note,
        ]
        for target in comparison.data.targets
        for rank, outcome in enumerate(comparison.ranked(target), start=1)
    ]
    return ["target", "preprocess", "method", "rank", *scores, "note"], rows


def winner_options(outcome: PipelineScore) -> list[str]:
    return ["--method", outcome.pipeline.method, "--preprocess", outcome.pipeline.recipe]


def report(comparison: Comparison, train_command: TrainCommand) -> str:
    page = Page("Recipes and methods compared")
    if comparison.split == "cv":
        page.paragraph(
            "Figures are from cross-validation that keeps groups whole, with each method tuned inside the folds. "
            "The best of many pipelines looks a little better than it is; train validates it afresh."
        )
    else:
        page.warning(
            "The Kennard-Stone split calibrates on the most unusual spectra, which leaves validation and "
            "external rows that are easier and narrower than new soil. Use these figures to repeat the Ontario "
            "study, not to judge a model for the field."
        )
    if comparison.screen:
        page.paragraph(
            f"Recipes were screened on {comparison.screen}; its best {CARRIED_RECIPES} went on to the rest."
        )
    describe_library(page, comparison.data)
    for column, target in enumerate(comparison.data.targets):
        page.section(target)
        _target_section(page, comparison, column, train_command)
    return page.html()


def _target_section(page: Page, comparison: Comparison, column: int, train_command: TrainCommand) -> None:
    data = comparison.data
    target = data.targets[column]
    ranked = [outcome for outcome in comparison.ranked(target) if outcome.scores]
    for note in {outcome.note for outcome in comparison.ranked(target) if not outcome.scores}:
        page.warning(note)
    if not ranked:
        return
    best, sets = ranked[0], comparison.splits[target].sets
    page.paragraph(f"The best pipeline is {best.pipeline.recipe} with {best.pipeline.method}. To train it:")
    page.command(train_command(target, winner_options(best)))

    page.subsection("Adjusted R² on the validation rows")
    tried = [outcome for outcome in comparison.outcomes if outcome.pipeline.target == target]
    recipes, methods = (
        list(dict.fromkeys(getattr(o.pipeline, part) for o in tried)) for part in ("recipe", "method")
    )
    scores = np.array([o.scores["validation"].r2_adj if o.scores else np.nan for o in tried])
    page.heat_map(["Recipe", *methods], recipes, scores.reshape(len(recipes), -1))

    page.subsection("The best pipeline, against the lab")
    measured = data.values[data.known[:, column], column]
    with page.panels("Predicted against measured", len(sets), height=3.3) as panels:
        for axes, (name, rows) in zip(panels, sets.items(), strict=True):
            draw_agreement(axes, name, measured[rows], best.predicted[rows])

    page.subsection("Spectra before and after the best recipes")
    show_spectra(page, data, list(dict.fromkeys(outcome.pipeline.recipe for outcome in ranked))[:2])

    if tuned := [outcome for outcome in ranked if len(outcome.curve)][:_CURVES_DRAWN]:
        page.subsection("Components, in the leading linear pipelines")
        with page.panels("Tuning RMSE by number of components", 1) as (axes,):
            for o in tuned:
                axes.plot(
                    np.arange(len(o.curve)) + 1, o.curve, label=f"{o.pipeline.recipe}, {o.pipeline.method}"
                )
            axes.set(xlabel="components", ylabel="RMSE in tuning")
            axes.legend()

    for name in (name for name in ("validation", "external") if name in sets):
        page.subsection(f"The leading pipelines, on the {name} rows")
        page.table(
            ["Recipe", "Method", *_TITLES, "Settings"],
            [
                [o.pipeline.recipe, o.pipeline.method, *_figures(o, [name]), o.note]
                for o in ranked[:_PIPELINES_LISTED]
            ],
        )


def _figures(outcome: PipelineScore, sets: Sequence[str]) -> list[Cell]:
    blank = [None] * len(_INDICATORS)
    return [
        figure for name in sets for figure in (astuple(outcome.scores[name]) if outcome.scores else blank)
    ]

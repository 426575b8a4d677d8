"""The results of `sweep`, as a table and as a page."""

import numpy as np
from matplotlib.axes import Axes

from soilprobe_edge.tables import Cell, format_cell
from soilprobe_export.reports.compare import TrainCommand
from soilprobe_export.reports.page import Page
from soilprobe_export.reports.plots import describe_library, draw_agreement, show_spectra
from soilprobe_export.studies.sweep import FOLDS, SettingScore, Sweep
from soilprobe_export.training.methods import WITH_COMPONENTS

_INPUT_NAMES = {"raw": "raw", "d1": "first derivative", "d2": "second derivative"}
_MARKERS = "os^D"


def results_table(sweep: Sweep) -> tuple[list[str], list[list[Cell]]]:
    header = ["target", "method", "interval_nm", "size", "input", "preprocess", "bands", "components"]
    header += ["rmsecv", "rmsecv_sd", "r2", "r2_sd", "grade", "best_components", "best_rmsecv"]
    rows: list[list[Cell]] = []
    for o in sweep.outcomes:
        counts = (len(o.curve), int(o.curve.argmin()) + 1, o.curve.min()) if _has_curve(o) else (None,) * 3
        pipeline: list[Cell] = [
            o.method,
            o.setting.interval_nm,
            o.rows,
            o.setting.input,
            o.setting.recipe,
            o.bands,
        ]
        rows.append([sweep.data.targets[0], *pipeline, counts[0], *o.rmsecv, *o.r2, o.grade, *counts[1:]])
    return header, rows


def winner_options(sweep: Sweep, best: SettingScore) -> list[str]:
    options = ["--method", best.method, "--preprocess", best.setting.recipe]
    return options + ["--components", str(sweep.components), "--scale"] * _has_curve(best)


def report(sweep: Sweep, train_command: TrainCommand) -> str:
    page, best, target = Page(f"Linear models of {sweep.data.targets[0]}"), sweep.best, sweep.data.targets[0]
    if best is None:
        page.warning("MLR is infeasible at every interval tried: there are more bands than rows.")
        describe_library(page, sweep.data)
        return page.html()
    page.paragraph(
        f"Figures are means over {len(best.rmse)} repeats of {FOLDS}-fold cross-validation that keeps groups whole. "
        f"Bands are standardised, and PCR and PLSR have {sweep.components} components. On {best.rows} rows, the "
        f"best is {best.method} on {_INPUT_NAMES[best.setting.input]} spectra at {best.setting.interval_nm} nm: "
        f"RMSECV {format_cell(best.rmsecv[0])}, R² {best.r2[0]:.2f}, graded {best.grade}. To train it:"
    )
    page.command(train_command(target, winner_options(sweep, best)))
    with page.panels("Predicted against measured", 1, height=3.3) as (axes,):
        draw_agreement(axes, "The best, on the first repeat, without noise", *sweep.predict_once(best))

    describe_library(page, sweep.data)
    at_best = _where(sweep.outcomes, size=best.setting.size, interval_nm=best.setting.interval_nm)
    show_spectra(page, sweep.data, [o.setting.recipe for o in at_best if o.setting.input != "raw"])
    _by_interval(page, sweep)
    _by_components(page, [outcome for outcome in at_best if _has_curve(outcome)])
    page.section("Each method at its best")
    page.table(*leaders_table(sweep))
    page.paragraph(
        "Grades by R²: over 0.9 excellent, 0.81 good, 0.65 fair, 0.5 poor, and below that unsuccessful."
    )
    return page.html()


def _by_interval(page: Page, sweep: Sweep) -> None:
    page.section("Interval and sample size")
    page.paragraph(
        "RMSECV, with its SD over the repeats. The dashed line is the target's SD, which guessing the mean would "
        "score; errors far above it are off the plot. MLR is infeasible (n/a) with more bands than rows."
    )
    methods, sizes = (
        list(dict.fromkeys(o.method for o in sweep.outcomes)),
        _values(sweep.outcomes, "size")[::-1],
    )
    intervals = _values(sweep.outcomes, "interval_nm")
    for name in _values(sweep.outcomes, "input"):
        page.subsection(_INPUT_NAMES[str(name)].capitalize())
        outcomes = _where(sweep.outcomes, input=name)
        with page.panels("RMSECV by interval", len(sizes), legend_width=1.3) as panels:
            for axes, size in zip(panels, sizes, strict=True):
                _draw_intervals(axes, _where(outcomes, size=size), methods)
            panels[0].set_ylabel("RMSECV")
            panels[0].figure.legend(*panels[-1].get_legend_handles_labels(), loc="center right")
        lines = [
            [o for o in _where(outcomes, size=size) if o.method == method]
            for size in sizes
            for method in methods
        ]
        labels = [f"{line[0].rows} rows, {line[0].method}" for line in lines]
        page.heat_map(
            ["R² by nm", *map(str, intervals)], labels, np.array([[o.r2[0] for o in line] for line in lines])
        )


def _draw_intervals(axes: Axes, outcomes: list[SettingScore], methods: list[str]) -> None:
    for method, marker in zip(methods, _MARKERS, strict=False):
        line = [outcome for outcome in outcomes if outcome.method == method]
        mean, sd = np.array([outcome.rmsecv for outcome in line]).T
        axes.errorbar(
            [o.setting.interval_nm for o in line], mean, sd, marker=marker, ms=3, lw=1, label=method
        )
    target_sd = outcomes[0].variance ** 0.5
    axes.axhline(target_sd, color="0.5", linestyle="--", linewidth=0.8)
    means = [outcome.rmsecv[0] for outcome in outcomes if outcome.feasible] or [target_sd]
    top = 1.08 * min(max(means), max(1.25 * target_sd, 1.25 * min(means)))
    axes.set(title=f"{outcomes[0].rows} rows", xlabel="interval, nm", ylim=(0.9 * min(means), top))


def _by_components(page: Page, outcomes: list[SettingScore]) -> None:
    if not outcomes:
        return
    page.section(f"Components, at {outcomes[0].setting.interval_nm} nm on {outcomes[0].rows} rows")
    methods = list(dict.fromkeys(outcome.method for outcome in outcomes))
    with page.panels("RMSECV by number of components", len(methods)) as panels:
        for axes, method in zip(panels, methods, strict=True):
            for o in (outcome for outcome in outcomes if outcome.method == method):
                axes.plot(np.arange(len(o.curve)) + 1, o.curve, label=_INPUT_NAMES[o.setting.input])
            axes.set(title=method, xlabel="components", ylabel="RMSECV")
            axes.legend()


def leaders_table(sweep: Sweep) -> tuple[list[str], list[list[Cell]]]:
    """Each method at its best, for each size."""
    leaders: dict[tuple[int, str], SettingScore] = {}
    for outcome in sorted((o for o in sweep.outcomes if o.feasible), key=lambda o: (-o.rows, o.rmsecv[0])):
        leaders.setdefault((outcome.rows, outcome.method), outcome)
    return ["rows", "method", "input", "nm", "bands", "RMSECV", "SD", "R2", "SD", "grade"], [
        [o.rows, o.method, o.setting.input, o.setting.interval_nm, o.bands, *o.rmsecv, *o.r2, o.grade]
        for o in leaders.values()
    ]


def _has_curve(outcome: SettingScore) -> bool:
    return outcome.method in WITH_COMPONENTS


def _where(outcomes: list[SettingScore], **wanted: object) -> list[SettingScore]:
    return [o for o in outcomes if all(getattr(o.setting, name) == value for name, value in wanted.items())]


def _values(outcomes: list[SettingScore], name: str) -> list[object]:
    return list(dict.fromkeys(getattr(outcome.setting, name) for outcome in outcomes))

"""Tables and plots that several pages show."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from soilprobe_edge.arrays import Floats
from soilprobe_edge.tables import Cell, format_cell
from soilprobe_export.preprocessing.extraction import Features
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.reports.page import Page
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.indicators import Indicators

_SPECTRA_DRAWN = 30


def describe_library(page: Page, data: CalibrationSet) -> None:
    page.section("The library")
    noise = "" if data.through_probe is None else " Every model is fitted and scored with the probe's noise."
    page.paragraph(
        f"{len(data.ids)} spectra in {len(set(data.groups))} groups, on {data.grid.bands} bands of "
        f"{data.grid.interval_nm:g} nm over {data.grid}.{noise}"
    )
    rows: list[list[Cell]] = []
    for name, column in zip(data.targets, data.values.T, strict=True):
        y = column[~np.isnan(column)]
        skew = np.mean((y - y.mean()) ** 3) / y.std() ** 3
        rows.append([name, len(y), y.mean(), y.std(ddof=1), *np.percentile(y, [0, 25, 50, 75, 100]), skew])
    page.table(["Target", "n", "Mean", "SD", "Min", "Q1", "Median", "Q3", "Max", "Skew"], rows)


def show_spectra(page: Page, data: CalibrationSet, recipes: Sequence[str]) -> None:
    """Absorbance, and what each recipe makes of it."""
    spec = Spec.design(data.grid, ["raw", *recipes])
    features = Features(spec)(data.absorbance[:: -(-len(data.ids) // _SPECTRA_DRAWN)])
    with page.figure("Spectra before and after preprocessing", len(spec.chains), height=2.5) as panels:
        for axes, chain in zip(panels, spec.chains, strict=True):
            ends = np.cumsum(chain.output.segments)[:-1]
            segments = np.split(features[:, spec.columns[chain.recipe]], ends, axis=1)
            for wavelengths, values in zip(chain.positions, segments, strict=True):
                axes.plot(wavelengths, values.T, color="C0", linewidth=0.5, alpha=0.5)
            axes.set(title="absorbance" if chain.recipe == "raw" else chain.recipe, xlabel="nm")


def draw_agreement(axes: Axes, title: str, measured: Floats, predicted: Floats) -> None:
    scores = Indicators.of(measured, predicted)
    low, high = np.nanmin([measured, predicted]), np.nanmax([measured, predicted])
    limits = low - (high - low) / 25, high + (high - low) / 25
    axes.plot(limits, limits, color="0.5", linewidth=0.8)
    axes.scatter(measured, predicted, s=9, alpha=0.55, linewidths=0)
    axes.set(title=title, xlabel="measured", ylabel="predicted", xlim=limits, ylim=limits, aspect="equal")
    figures = f"n {scores.n}\nR² {scores.r2:.2f}\nRMSE {format_cell(scores.rmse)}"
    axes.text(0.04, 0.96, figures, transform=axes.transAxes, va="top")

"""Tables and plots that several pages show."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from soilprobe_edge.arrays import Floats
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_edge.spectra.grid import DEFAULT_INTERVAL_NM, Grid
from soilprobe_edge.tables import Cell, format_cell
from soilprobe_export.adaptation.instruments import Instrument, choose_grid
from soilprobe_export.library.options import one_or_several
from soilprobe_export.library.reading import LibraryInput, as_library
from soilprobe_export.preprocessing.integer_graph import Features
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.reports.page import Page, new_figure
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.indicators import Indicators

_SPECTRA_DRAWN = 30


def describe_library(page: Page, data: CalibrationSet) -> None:
    page.section("The library")
    noise = "" if data.through_probe is None else " Every model is fitted and scored with the probe's noise."
    page.paragraph(
        f"{len(data)} spectra in {len(set(data.groups))} groups, on {data.grid.bands} bands of "
        f"{data.grid.interval_nm:g} nm over {data.grid}.{noise}"
    )
    rows: list[list[Cell]] = []
    for name, column in zip(data.targets, data.values.T, strict=True):
        y = column[~np.isnan(column)]
        skew = np.mean((y - y.mean()) ** 3) / y.std() ** 3
        rows.append([name, len(y), y.mean(), y.std(ddof=1), *np.percentile(y, [0, 25, 50, 75, 100]), skew])
    page.table(["Target", "n", "Mean", "SD", "Min", "Q1", "Median", "Q3", "Max", "Skew"], rows)


def show_spectra(page: Page, data: CalibrationSet, recipes: Sequence[str]) -> None:
    page.figure(
        "Spectra before and after preprocessing", _spectra_figure(data.grid, data.absorbance, recipes)
    )


def plot_spectra(
    library: LibraryInput,
    recipes: str | Sequence[str] = (),
    *,
    quantity: str | None = None,
    instrument: Instrument = "probe",
    interval_nm: float = DEFAULT_INTERVAL_NM,
) -> Figure:
    """Plot up to 30 of a library's spectra as a model sees them, against wavelength in nm.

    Args:
        library: A `Library`, or files or a DataFrame for `read_library`.
        recipes: Each gets a panel, beside that of the absorbance.
        quantity, instrument, interval_nm: As for `train`.

    Example:
        soilprobe.plot_spectra(library, ["d1+gap", "snv"]).savefig("spectra.png")
    """
    spectra = as_library(library, quantity)
    grid = choose_grid([spectra], instrument, interval_nm)
    return _spectra_figure(grid, to_absorbance(spectra.on_grid(grid))[0], one_or_several(recipes))


def _spectra_figure(grid: Grid, absorbance: Floats, recipes: Sequence[str]) -> Figure:
    spec = Spec.design(grid, ["raw", *recipes])
    features = Features(spec)(absorbance[:: -(-len(absorbance) // _SPECTRA_DRAWN)])
    with new_figure(len(spec.chains), height=2.5) as figure:
        for axes, chain in zip(figure.axes, spec.chains, strict=True):
            ends = np.cumsum(chain.output.segments)[:-1]
            segments = np.split(features[:, spec.columns[chain.recipe]], ends, axis=1)
            for wavelengths, values in zip(chain.positions, segments, strict=True):
                axes.plot(wavelengths, values.T, color="C0", linewidth=0.5, alpha=0.5)
            axes.set(title="absorbance" if chain.recipe == "raw" else chain.recipe, xlabel="nm")
    return figure


def draw_agreement(axes: Axes, title: str, measured: Floats, predicted: Floats) -> None:
    scores = Indicators.of(measured, predicted)
    low, high = np.nanmin([measured, predicted]), np.nanmax([measured, predicted])
    limits = low - (high - low) / 25, high + (high - low) / 25
    axes.plot(limits, limits, color="0.5", linewidth=0.8)
    axes.scatter(measured, predicted, s=9, alpha=0.55, linewidths=0)
    axes.set(title=title, xlabel="measured", ylabel="predicted", xlim=limits, ylim=limits, aspect="equal")
    figures = f"n {scores.n}\nR² {scores.r2:.2f}\nRMSE {format_cell(scores.rmse)}"
    axes.text(0.04, 0.96, figures, transform=axes.transAxes, va="top")

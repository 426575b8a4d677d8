"""The model card: what a model is for, and how far to trust it."""

import io

import numpy as np
from matplotlib.figure import Figure

from soilprobe_edge.errors import InputError
from soilprobe_edge.tables import write_csv
from soilprobe_export.reports import summary
from soilprobe_export.reports.evidence import Rivals, sensitivities
from soilprobe_export.reports.page import Page, new_figure
from soilprobe_export.reports.plots import describe_library, draw_agreement, show_spectra
from soilprobe_export.training.options import find_target
from soilprobe_export.training.trainer import TrainedModel
from soilprobe_export.training.validation import KNOWN, MOIST

_MOST_NAMED = 20


def model_card(model: TrainedModel, title: str) -> str:
    """Write a model's card, a page of HTML that needs no other file.

    Args:
        model: As `train` gave it. A bundle does not keep the held-out predictions that the card shows.
        title: The model's name.

    Example:
        Path("farm.card.html").write_text(soilprobe.model_card(model, "farm"), "utf-8")
    """
    _require_trained(model)
    manifest, page = model.manifest, Page(f"Model card: {title}")
    page.paragraph(
        f"For {manifest.soil_state} soil like that of its library, over {manifest.grid}. A prediction flagged "
        "out_of_domain, moist or beyond_range is outside what these figures cover: send that soil to the lab."
    )
    for warning in summary.warnings(manifest):
        page.warning(warning)
    page.table(*summary.figures(manifest))
    page.paragraph(summary.method_note(manifest))

    table = io.StringIO()
    write_csv(table, *model.held_out_table())
    page.download("Download every held-out prediction, as CSV", f"{title}.held-out.csv", table.getvalue())

    rivals = Rivals(model)
    for column, target in enumerate(map(model.target, model.data.targets)):
        page.section(target.name + f" ({target.unit})" * bool(target.unit))
        # A calibrated model's moist figures are made from the same few lab values, and would only repeat their plot.
        for kind in (target.validated_on, KNOWN, *[MOIST] * ("base" not in manifest.provenance)):
            if kind in (target.validated_on, *target.cases):
                figure = plot_validation(model, target.name, rows=kind)
                page.figure(f"Held-out predictions of {target.name}, and their errors", figure)
        page.subsection("Beside simple rivals, on the same held-out rows")
        page.table(*rivals.table(column, target.validated_on))

        if named := [
            (one.id, one.lab, one.predicted) for one in model.disagreements if one.target == target.name
        ]:
            page.paragraph("These lab values are far from their held-out predictions. Check them first.")
            page.table(["Sample", "Lab", "Predicted"], named[:_MOST_NAMED])
    _show_sensitivities(page, model)
    describe_library(page, model.data)
    show_spectra(page, model.data, [])
    page.section("The bundle")
    page.table(["", ""], summary.facts(model))
    return page.html()


def _show_sensitivities(page: Page, model: TrainedModel) -> None:
    page.section("Which wavelengths matter")
    page.paragraph(
        "How far each prediction follows the shape of the spectrum in a window of about 100 nm, as a share of the "
        "largest. Overall brightness is left aside. "
        "Iron oxides and humus show below 1000 nm, and clay and water near 1400, 1900 and 2200 nm."
    )
    centres, changes = sensitivities(model)
    ends = np.searchsorted(centres, [one[-1] for one in model.data.grid.segment_centres[:-1]], side="right")
    with page.panels("The sensitivity of each target, by wavelength", 1, width=8.8, legend_width=2) as (
        axes,
    ):
        for target, change in zip(model.manifest.targets, changes.T, strict=True):
            shares = change / (change.max() or 1)
            axes.plot(
                np.insert(centres, ends, np.nan), np.insert(shares, ends, np.nan), ".-", label=target.name
            )
        axes.set(xlabel="nm", ylabel="sensitivity", ylim=(0, None))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def plot_validation(model: TrainedModel, target: str | None = None, *, rows: str | None = None) -> Figure:
    """Plot held-out predictions against the lab's values, and their errors within the 90 % limits.

    Args:
        model: As `train` gave it. A bundle does not keep its held-out predictions.
        target: By default the first. Both panels are in its unit.
        rows: `library`, `known field`, `local` or `moist`. By default, those that the model's figures are from.

    Example:
        soilprobe.plot_validation(model, "carbon_pct").savefig("carbon.png")
    """
    _require_trained(model)
    held_out, names = model.held_out, model.data.targets
    column = names.index(find_target(target, names, "target")) if target else 0
    kind = rows or model.target(names[column]).validated_on
    if not (chosen := held_out.rows_of(column, kind)).any():
        raise InputError(
            f"no {kind} rows were held out: give `rows` as {' or '.join(np.unique(held_out.kinds))}"
        )
    measured, predicted, half_width = (
        one[chosen, column] for one in (held_out.measured, held_out.predicted, model.half_widths)
    )
    errors = measured - predicted
    inside = abs(errors) <= half_width
    with new_figure(2, height=3.2, legend_width=1.2) as figure:
        left, right = figure.axes
        title = f"held out: {summary.describe_kind(kind, model.manifest)}" + ", estimated" * (kind == MOIST)
        draw_agreement(left, title, measured, predicted)
        limits = np.r_[half_width, -half_width]
        right.scatter(np.tile(predicted, 2), limits, s=3, color="0.7", lw=0, label="90 % limits")
        for these, marker, side in ((inside, "o", "inside"), (~inside, "^", "outside")):
            label = f"{side}, {100 * these.mean():.0f} %"
            right.scatter(predicted[these], errors[these], s=9, alpha=0.6, lw=0, marker=marker, label=label)
        right.set(title="errors and intervals", xlabel="predicted", ylabel="measured - predicted")
        right.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)
    return figure


def _require_trained(model: TrainedModel) -> None:
    if not isinstance(model, TrainedModel):
        raise InputError(
            "a saved model does not keep its held-out predictions: use the one that `train` gives"
        )

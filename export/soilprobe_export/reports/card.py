"""The model card: what a model is for, and how far to trust it."""

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_export.reports.common import describe_library, draw_agreement, show_spectra
from soilprobe_export.reports.page import Page
from soilprobe_export.training import summary
from soilprobe_export.training.intervals import Widths
from soilprobe_export.training.trainer import TrainedModel
from soilprobe_export.training.validation import MOIST


def model_card(model: TrainedModel, title: str) -> str:
    manifest, held_out, page = model.manifest, model.held_out, Page(f"Model card: {title}")
    page.paragraph(
        f"For {manifest.soil_state} soil like that of its library, over {manifest.grid}. A prediction flagged "
        "out_of_domain or moist is outside what these figures cover: send that soil to the lab."
    )
    for warning in summary.warnings(manifest):
        page.warning(warning)
    page.table(*summary.figures(manifest))
    page.paragraph(summary.method_note(manifest))

    half_widths = Widths(held_out).half_widths(held_out.predicted, held_out.distances, held_out.wetness)
    for column, target in enumerate(manifest.targets):
        page.section(target.name + f" ({target.unit})" * bool(target.unit))
        for kind in (held_out.headline_kind(column), MOIST):
            if (rows := held_out.rows_of(column, kind)).any():
                arrays = (one[rows, column] for one in (held_out.measured, held_out.predicted, half_widths))
                _show_errors(page, target.name, kind, *arrays)

    describe_library(page, model.data)
    show_spectra(page, model.data, [])
    page.section("The bundle")
    page.table(["", ""], summary.facts(model))
    return page.html()


def _show_errors(
    page: Page, target: str, kind: str, measured: Floats, predicted: Floats, reach: Floats
) -> None:
    errors = measured - predicted
    inside = abs(errors) <= reach
    with page.figure(f"Held-out predictions of {target}, and their errors", 2, height=3.2) as (left, right):
        draw_agreement(
            left, f"held-out {kind} rows" + ", estimated, each twice" * (kind == MOIST), measured, predicted
        )
        right.scatter(
            np.tile(predicted, 2), np.r_[reach, -reach], s=3, color="0.7", lw=0, label="90 % limits"
        )
        for rows, marker, side in ((inside, "o", "inside"), (~inside, "^", "outside")):
            label = f"{side}, {100 * rows.mean():.0f} %"
            right.scatter(predicted[rows], errors[rows], s=9, alpha=0.6, lw=0, marker=marker, label=label)
        right.set(title="errors and intervals", xlabel="predicted", ylabel="measured - predicted")
        right.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)

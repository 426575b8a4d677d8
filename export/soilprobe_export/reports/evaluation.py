"""The report of `evaluate`."""

import numpy as np

from soilprobe_edge.tables import Cell
from soilprobe_export.checking.evaluation import Evaluation
from soilprobe_export.library.subsets import depth_subsets
from soilprobe_export.library.wording import count
from soilprobe_export.reports.page import Page
from soilprobe_export.reports.plots import draw_agreement

_HEADER = ("Model", "n", "RMSE", "Bias", "R²", "RPIQ", "In the interval, %")
_WORST_NAMED = 5


def evaluation_report(evaluation: Evaluation, by: str | None) -> str:
    """A page of HTML that needs no other file. Without `by`, it goes by depth and by field where those are known."""
    samples, page = evaluation.library.samples, Page(f"Evaluation of {' against '.join(evaluation.models)}")
    page.paragraph(
        f"Predictions of {count(len(samples), 'scan')}, set against the lab's values. Bias is the prediction less the "
        "lab's value. A sound model's intervals hold about 90 % of them."
    )
    for note in evaluation.notes:
        page.warning(note)
    for verdict in evaluation.verdicts():
        page.paragraph(verdict)
    known = {"depth": len(depth_subsets(samples)), "field": len(set(samples.fields))}
    tables = {
        name: evaluation.table(name) for name in ([by] if by else [name for name in known if known[name] > 1])
    }
    overall = evaluation.table(None)
    for name, unit in {one.target.name: one.target.unit for one in evaluation.scored}.items():
        page.section(name + f" ({unit})" * bool(unit))
        page.table(_HEADER, [_shown(row) for row in overall if row[1] == name])
        scored = [one for one in evaluation.scored if one.target.name == name]
        with page.panels(f"Predictions of {name} against the lab", len(scored), height=3.4) as panels:
            for axes, one in zip(panels, scored, strict=True):
                draw_agreement(axes, one.model, one.lab, one.value)
        for column, rows in tables.items():
            page.subsection(f"By {column}")
            own = [[row[2], *_shown(row)] for row in rows if row[1] == name and row[2] != "all"]
            order = list(dict.fromkeys(row[0] for row in own))
            page.table([column, *_HEADER], sorted(own, key=lambda row: order.index(row[0])))
        first = scored[0]
        worst = np.argsort(-abs(first.value - first.lab))[: min(_WORST_NAMED, (~np.isnan(first.lab)).sum())]
        page.subsection("The largest errors")
        page.table(
            ["Sample", "Lab", *(one.model for one in scored)],
            [[samples.ids[row], first.lab[row], *(one.value[row] for one in scored)] for row in worst],
        )
    page.section("The models")
    page.table(["Model", "SHA-256"], [[name, model.sha256] for name, model in evaluation.models.items()])
    return page.html()


def _shown(row: list[Cell]) -> list[Cell]:
    model, _, _, *figures, coverage = row
    assert isinstance(coverage, float)
    return [model, *figures, round(100 * coverage)]

"""A page built block by block. All text is escaped."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from soilprobe_edge.arrays import Floats
from soilprobe_edge.tables import Cell, format_cell

_PIXELS_PER_INCH = 96
_SHARPNESS = 1.5
_LABELS, _MARGIN = 0.8, 0.2
"""Inches to the left of each panel, and to the right of the last."""
_DARKEST_SHADE = 70
_STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "legend.frameon": False,
    "text.parse_math": False,  # A $ in a column's name is text.
    "axes.prop_cycle": cycler(color=["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]),
}


@dataclass(frozen=True)
class _TableCell:
    text: str
    shade: int | None = None
    best: bool = False


@contextmanager
def new_figure(
    panels: int, height: float, width: float | None = None, legend_width: float = 0.0
) -> Iterator[Figure]:
    """A row of panels, `height` inches high. What is drawn within the block has the pages' style.

    The margins are fixed, since fitting them to the labels would take as long as the drawing.
    """
    with matplotlib.rc_context(_STYLE):
        width = width or min(4.4 * panels, 10)
        figure, inner = Figure((width, height)), (width - legend_width - _MARGIN) / panels - _LABELS
        margins = {
            "left": _LABELS / width,
            "right": 1 - (legend_width + _MARGIN) / width,
            "wspace": _LABELS / inner,
        }
        figure.subplots(1, panels, gridspec_kw=margins | {"bottom": 0.5 / height, "top": 1 - 0.3 / height})
        yield figure


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._blocks: list[dict[str, Any]] = []

    def section(self, text: str) -> None:
        self._add("h2", text)

    def subsection(self, text: str) -> None:
        self._add("h3", text)

    def paragraph(self, text: str) -> None:
        self._add("p", text)

    def warning(self, text: str) -> None:
        self._add("warning", text)

    def command(self, text: str) -> None:
        self._add("pre", text)

    def download(self, text: str, name: str, content: str) -> None:
        """A link to a CSV that the page holds."""
        self._add("download", text, name=name, data=base64.b64encode(content.encode()).decode())

    def table(self, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
        numeric = [any(isinstance(row[i], int | float) for row in rows) for i in range(len(header))]
        cells = [[_TableCell(format_cell(cell)) for cell in row] for row in rows]
        self._add("table", header=header, numeric=numeric, rows=cells)

    def heat_map(self, header: Sequence[str], labels: Sequence[str], scores: Floats) -> None:
        """R² as [labels, columns], shaded from the lowest that is above zero. NaN is an infeasible cell."""
        known = scores[np.isfinite(scores)]
        low, high = max(known.min(initial=1), 0), known.max(initial=-np.inf)

        def cell(score: float) -> _TableCell:
            if not np.isfinite(score):
                return _TableCell("n/a")
            shade = round(_DARKEST_SHADE * max(score - low, 0) / max(high - low, 1e-9))
            return _TableCell(f"{score:.2f}" if score > -1 else "< -1", shade, score == high)

        rows = [[_TableCell(label), *map(cell, row)] for label, row in zip(labels, scores, strict=True)]
        self._add("table", header=header, numeric=[False] + [True] * scores.shape[1], rows=rows)

    @contextmanager
    def panels(
        self,
        description: str,
        count: int,
        *,
        height: float = 2.9,
        width: float | None = None,
        legend_width: float = 0.0,
    ) -> Iterator[list[Axes]]:
        """Yields a row of panels to draw on, and then adds their figure."""
        with new_figure(count, height, width, legend_width) as figure:
            yield figure.axes
        self.figure(description, figure)

    def figure(self, description: str, figure: Figure) -> None:
        png = io.BytesIO()
        with matplotlib.rc_context(_STYLE):
            figure.savefig(png, format="png", dpi=_PIXELS_PER_INCH * _SHARPNESS, metadata={"Software": None})
        width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
        self._add("figure", description, png=base64.b64encode(png.getvalue()).decode(), width=width)

    def html(self) -> str:
        templates = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
        return templates.get_template("page.html").render(title=self._title, blocks=self._blocks)

    def _add(self, kind: str, text: str = "", **parts: Any) -> None:
        self._blocks.append({"kind": kind, "text": text, **parts})

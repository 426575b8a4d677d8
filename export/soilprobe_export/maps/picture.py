"""Maps as matplotlib figures. Lengths on paper are in inches, and those of text and dots in points."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.textpath import text_to_path
from scipy.spatial.distance import pdist
from shapely import Geometry

from soilprobe_edge.arrays import Floats
from soilprobe_edge.results.charts import place_labels, short_names
from soilprobe_edge.results.wording import sentence
from soilprobe_edge.tables import format_cell
from soilprobe_export.geography.fields import Field
from soilprobe_export.maps.surface import Surface, UnmappableError, field_around, grid_for
from soilprobe_export.maps.zones import Zone

_WIDTH, _TALLEST_MAP, _KEY_WIDTH, _SCALE_HEIGHT = 6.7, 4.2, 1.1, 0.35
_POINTS_PER_INCH = 72
_LABEL_SIZE, _MOST_LABELS, _LEAST_LABELLED = 7, 80, 0.8
_LAG_CLASSES, _MOST_IN_LAGS = 12, 1500
_COLOURS, _ERROR_COLOURS, _RATE_COLOURS = "YlGnBu", "Purples", "YlOrBr"
STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "text.parse_math": False,  # A $ in a name is text.
}


def field_figure(
    names: Sequence[str], positions: Floats, values: Floats, label: str, field: Field | None = None
) -> tuple[Figure, str]:
    """One field's map, 6.7 inches wide, and a caption that says how far to trust it.

    It is kriged if cross-validation shows skill, and otherwise only the cores are coloured. Cores outside the
    field are left off. Raises `UnmappableError` if that leaves none, or they are too far apart for one field.

    Args:
        names: [cores]
        positions: [cores, (longitude, latitude)], none of them NaN.
        values: [cores]
        label: What the values are, with their unit.
        field: By default, an outline is drawn around the cores.
    """
    outline, inside = (field, field.holds(positions)) if field else field_around("", positions)
    if not inside.any():
        raise UnmappableError("no core is inside the boundary")
    names, positions, values = np.array(names)[inside].tolist(), positions[inside], values[inside]
    try:
        surface = Surface.fit(grid_for(outline), positions, values)
    except UnmappableError:
        surface = None
    with _figure(_map_height(outline)) as figure:
        view = _View(figure, outline, (0, 0, _WIDTH, figure.get_figheight()), surveyed=bool(field))
        if surface and surface.has_skill:
            view.surface(surface, surface.values, _COLOURS, label)
            view.cores(positions, names)
            caption = f"Kriged from {len(values)} cores, shown as dots. {sentence(surface.verdict)}"
        else:
            view.cores(positions, names, values, label)
            caption = (
                "Each dot is a core. They show no pattern that can be trusted, so none is drawn between them."
            )
    if not field:
        caption += " The dashed outline is drawn around the cores, and is not the field's boundary."
    if not inside.all():
        caption += f" Not shown, being outside the field: {np.sum(~inside)} of {len(inside)} cores."
    return figure, caption


def surface_picture(
    surface: Surface,
    names: Sequence[str],
    positions: Floats,
    label: str,
    lines: Sequence[str],
    *,
    surveyed: bool,
) -> bytes:
    """A PNG of the surface, above its standard error, variogram and cross-validation, under a title and remarks."""
    field, checks = surface.grid.field, 2.2
    height = _map_height(field)
    with _figure(checks + height + _heading_height(lines)) as figure:
        _heading(figure, lines)
        view = _View(figure, field, (0, checks, _WIDTH, height), surveyed=surveyed)
        # A surface without skill is nearly flat, and a scale of its own would make a pattern of that.
        view.surface(
            surface, surface.values, _COLOURS, label, None if surface.has_skill else surface.measured
        )
        view.cores(positions, names)
        small = _View(figure, field, (0, 0.1, 2.9, checks - 0.3), surveyed=surveyed)
        small.surface(surface, surface.errors, _ERROR_COLOURS, "Standard error")
        _draw_variogram(_panel(figure, (3.35, 0.5, 1.3, 1.3)), surface)
        _draw_validation(_panel(figure, (5.3, 0.5, 1.3, 1.3)), surface)
        return _png(figure)


def rates_picture(
    field: Field, zones: Sequence[Zone], label: str, lines: Sequence[str], *, surveyed: bool
) -> bytes:
    """A PNG of the zones, each in the colour of its value."""
    height = _map_height(field)
    with _figure(height + _heading_height(lines)) as figure:
        _heading(figure, lines)
        view = _View(figure, field, (0, 0, _WIDTH - 0.6, height), surveyed=surveyed)
        colours = matplotlib.colormaps[_RATE_COLOURS](np.linspace(0.1, 0.8, len(zones)))
        for zone, colour in zip(zones, colours, strict=True):
            entry = f"{zone.value:g} on {format_cell(zone.area_ha)} ha"
            view.axes.add_artist(PathPatch(_path(zone.outline), facecolor=colour, linewidth=0, label=entry))
        view.axes.legend(
            title=label, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, alignment="left"
        )
        return _png(figure)


@contextmanager
def _figure(height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((_WIDTH, height))


def _png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, dpi=150, metadata={"Software": "soilprobe"}, pil_kwargs={"compress_level": 3})
    return picture.getvalue()


def _panel(figure: Figure, inches: tuple[float, float, float, float]) -> Axes:
    """At left, bottom, width and height."""
    left, bottom, width, height = np.divide(inches, np.tile(figure.get_size_inches(), 2))
    return figure.add_axes((left, bottom, width, height))


def _map_height(field: Field) -> float:
    width, height = field.size_m
    return float(np.clip((_WIDTH - _KEY_WIDTH) * height / width, 1.8, _TALLEST_MAP)) + _SCALE_HEIGHT


def _remarks(lines: Sequence[str]) -> list[str]:
    return [part for line in lines[1:] for part in textwrap.wrap(sentence(line), 105)]


def _heading_height(lines: Sequence[str]) -> float:
    return 0.45 + 0.15 * len(_remarks(lines))


def _heading(figure: Figure, lines: Sequence[str]) -> None:
    top, inches = figure.get_figheight(), figure.dpi_scale_trans
    figure.text(0.1, top - 0.1, lines[0], transform=inches, va="top", size=11, weight="bold")
    figure.text(0.1, top - 0.35, "\n".join(_remarks(lines)), transform=inches, va="top", size=8)


def _path(shape: Geometry) -> Path:
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    return Path.make_compound_path(*(Path(shapely.get_coordinates(ring), closed=True) for ring in rings))


class _View:
    """A field with north up, its scale beneath it and room for a key on its right, in the middle of a box."""

    def __init__(
        self, figure: Figure, field: Field, box: tuple[float, float, float, float], *, surveyed: bool
    ) -> None:
        self._figure, self._field = figure, field
        low, high = field.corners
        room = np.array(box[2:]) - (_KEY_WIDTH, _SCALE_HEIGHT)
        self._m_per_inch = 1.06 * np.max((high - low) / room)
        size = np.maximum(1.06 * (high - low) / self._m_per_inch, (1.4, 1.2))
        corner = np.array(box[:2]) + (0, _SCALE_HEIGHT) + (room - size) / 2
        self._limits = (low + high) / 2 + np.outer((-0.5, 0.5), size) * self._m_per_inch
        self._key = corner[0] + size[0] + 0.15, corner[1] + 0.1 * size[1], 0.13, 0.8 * size[1]
        self.axes = _panel(figure, (*corner, *size))
        self.axes.set(xlim=self._limits[:, 0], ylim=self._limits[:, 1])
        self.axes.set_axis_off()
        self._outline = PathPatch(
            _path(field.in_metres), fill=False, linestyle="-" if surveyed else "--", zorder=3
        )
        self.axes.add_artist(self._outline)
        self._scale()

    def surface(
        self, surface: Surface, values: Floats, colours: str, label: str, span: Floats | None = None
    ) -> None:
        low, high = (None, None) if span is None else (span.min(), span.max())
        image = self.axes.imshow(
            values,
            colours,
            vmin=low,
            vmax=high,
            extent=surface.grid.extent,
            interpolation="nearest",
            aspect="auto",
        )
        image.set_clip_path(self._outline)
        self._colour_key(image, label)

    def cores(
        self, positions: Floats, names: Sequence[str], values: Floats | None = None, label: str = ""
    ) -> None:
        xy = self._field.projection.to_metres(positions)
        x, y = xy.T
        crowding = min(1, np.sqrt(_MOST_LABELS / len(xy)))
        if values is None:
            dot = 4.5 * crowding
            self.axes.scatter(
                x, y, s=dot**2, c="black", edgecolors="white", linewidths=0.6 * crowding, zorder=4
            )
        else:
            dot = 9.5 * crowding
            dots = self.axes.scatter(
                x, y, s=dot**2, c=values, cmap=_COLOURS, edgecolors="0.2", linewidths=0.5, zorder=4
            )
            self._colour_key(dots, label)
        if len(xy) <= _MOST_LABELS:
            self._labels(xy, short_names(names), dot / 2)

    def _colour_key(self, colours: Any, label: str) -> None:
        self._figure.colorbar(colours, _panel(self._figure, self._key), label=label)

    def _scale(self) -> None:
        most = np.ptp(self._limits[:, 0]) / 3
        length = max(size for size in np.array([1, 2, 5]) * 10 ** np.floor(np.log10(most)) if size <= most)
        (west, south), (east, _) = self._limits + np.array([[0.1, -0.15], [-0.1, 0]]) * self._m_per_inch
        self.axes.plot(
            [west, west + length], [south, south], "k|-", linewidth=1.5, markersize=6, clip_on=False
        )
        text = f"{length:g} m" if length < 1000 else f"{length / 1000:g} km"
        self.axes.text(west + length, south, f"  {text}", va="center")
        self.axes.text(east, south, "N ↑", va="center", ha="right")

    def _labels(self, xy: Floats, names: Sequence[str], radius: float) -> None:
        points_per_m, font = _POINTS_PER_INCH / self._m_per_inch, FontProperties(size=_LABEL_SIZE)
        sizes = np.array(
            [
                (text_to_path.get_text_width_height_descent(name, font, False)[0], _LABEL_SIZE)
                for name in names
            ]
        )
        placed = place_labels(xy * points_per_m, radius, sizes + 2, self._limits * points_per_m)
        if len(placed) < _LEAST_LABELLED * len(names):
            return  # In a crowd, nobody can tell whose label is whose.
        halo = [withStroke(linewidth=2, foreground="white")]
        for index, centre in placed.items():
            x, y = centre / points_per_m
            self.axes.text(
                x, y, names[index], size=_LABEL_SIZE, ha="center", va="center", path_effects=halo, zorder=5
            )


def _draw_variogram(axes: Axes, surface: Surface) -> None:
    some = slice(None, None, -(-len(surface.xy) // _MOST_IN_LAGS))
    lags, halves = pdist(surface.xy[some]), pdist(surface.measured[some, None], "sqeuclidean") / 2
    reach = lags.max() / 2
    pairs, lag_sums, sums = (
        np.histogram(lags, _LAG_CLASSES, (0, reach), weights=one)[0] for one in (None, lags, halves)
    )
    pairs = np.where(pairs, pairs, np.nan)
    axes.plot(lag_sums / pairs, sums / pairs, "o", markersize=3)
    along = np.linspace(0, reach, 100)
    axes.plot(along, surface.variogram.semivariances(along), color="0.3", linewidth=1)
    axes.set(title="Variogram", xlabel="Distance, m", xlim=(0, None), ylim=(0, None))


def _draw_validation(axes: Axes, surface: Surface) -> None:
    ends = surface.measured.min(), surface.measured.max()
    axes.plot(ends, ends, color="0.3", linewidth=1)
    axes.plot(surface.measured, surface.held_out, "o", markersize=2.5, alpha=0.6, markeredgewidth=0)
    axes.set(title="From the other cores", xlabel="At the core")

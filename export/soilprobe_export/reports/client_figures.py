"""The pictures of the client's report: maps, mean profiles, and the lab against the probe."""

import base64
import io
import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.targets import target_label
from soilprobe_edge.results.intervals import EVERY_DEPTH, parse_intervals
from soilprobe_export.geography.projection import to_degrees
from soilprobe_export.maps.picture import STYLE, field_figure
from soilprobe_export.maps.surface import UnmappableError
from soilprobe_export.reports.client_words import rounded
from soilprobe_export.surveys.answers import FieldValues
from soilprobe_export.surveys.design import FieldSample
from soilprobe_export.surveys.places import degrees
from soilprobe_export.surveys.survey import SurveyResult
from soilprobe_export.surveys.values import CoreValue, core_means

_WIDTH, _DOTS_PER_INCH = 6.7, 200
_TALLEST_MAP = 3.95
"""In inches. Two such maps fit a page."""
_MOST_ACROSS, _LEAST_MAPPED = 5, 3
_SPREAD = 10, 90
_INK, _BAND, _EARLIER = "#1f5c7a", "#c9e0ec", "#b3541e"
# Any place would do for a picture that shows no coordinates.
_ANY_GRID, _ITS_MIDDLE = "EPSG:32631", (500_000, 0)


class Picture(NamedTuple):
    title: str
    png: str
    """In base 64."""
    width_inches: float
    caption: str

    @property
    def is_narrow(self) -> bool:
        return self.width_inches <= _WIDTH / 2


class _Slice(NamedTuple):
    depth: Depth
    mean: float
    low: float
    high: float


def field_map(values: FieldValues, title: str, label: str) -> Picture | None:
    """None if too few cores have positions, or they are too far apart to be one field's."""
    profiles, remark = [one.profile for one in values.found.values], ""
    positions = degrees([profile.position for profile in profiles])
    if np.isnan(positions).all() and any(profile.xy for profile in profiles):
        xy = np.array([profile.xy or (np.nan, np.nan) for profile in profiles])
        positions = to_degrees(xy - np.nanmedian(xy, axis=0) + _ITS_MIDDLE, _ANY_GRID)
        remark = " The table's x and y are taken as metres east and north."
    if len(placed := np.flatnonzero(np.isfinite(positions[:, 0]))) < _LEAST_MAPPED:
        return None
    if len(placed) < len(profiles):
        remark += f" Not shown, having no position: {len(profiles) - len(placed)} of {len(profiles)} cores."
    if any(one.unchecked for one in values.found.values):
        checked = "with no lab check" if values.corrected.unchecked_sources else "corrected by the lab"
        remark = f" It shows the probe's values, {checked}.{remark}"
    names = [profiles[index].core.name for index in placed]
    try:
        figure, caption = field_figure(
            names, positions[placed], values.corrected.values[placed], label, values.sample.boundary
        )
    except UnmappableError:
        return None
    return _picture(title, figure, caption + remark, _TALLEST_MAP)


def mean_profiles(result: SurveyResult) -> list[Picture]:
    """One field's targets lie side by side. Several fields have a picture for each target, on shared axes."""
    panels = {
        (target, index): (now, earlier[index] if earlier else [])
        for target in result.units
        for earlier in [_slices(result.baseline, target)]
        for index, now in enumerate(_slices(result.fields, target))
        if len(now) > 1
    }
    caption = "The line is the mean of each layer, and the band holds the middle 80 % of the cores."
    caption += " The dashed line is the baseline's mean." * any(earlier for _, earlier in panels.values())
    several = len(result.fields) > 1
    groups = (
        [[key for key in panels if key[0] == target] for target in result.units]
        if several
        else [list(panels)]
    )
    pictures = []
    for group in filter(None, groups):
        deepest = max(one.depth.bottom_cm for key in group for one in panels[key][0])
        with _panels(len(group), 2.7, sharex=several, sharey=True) as (figure, every):
            for axes, (target, index) in zip(every, group, strict=True):
                _draw_profile(axes, *panels[target, index])
                label = target_label(target, result.units[target])
                axes.set(title=result.fields[index].name if several else "", ylim=(deepest, 0))
                if not several:
                    axes.set_xlabel(label)
            for axes in every:
                axes.set_xlim(left=min(axes.dataLim.x0, 0) if axes.dataLim.x0 < axes.dataLim.x1 / 3 else None)
            figure.supylabel("Depth, cm", size="medium")
            if several:
                figure.supxlabel(label, size="medium")
        pictures.append(_picture("The mean profile" + f": {target_label(target)}" * several, figure, caption))
    return pictures


def lab_against_probe(result: SurveyResult) -> Picture | None:
    """The samples that went into the answers, each once. None if the lab analysed nothing that was scanned."""
    pairs: dict[str, dict[object, tuple[float, float]]] = {}
    for answer in result.answers:
        for one in answer.values.found.values if answer.values else ():
            for check in one.checks:
                pairs.setdefault(answer.quantity.target, {})[id(one.profile), check.lab, check.probe] = (
                    check.probe,
                    check.lab,
                )
    if not pairs:
        return None
    with _panels(len(pairs), 2.7) as (figure, every):
        for axes, (target, found) in zip(every, pairs.items(), strict=True):
            probe, lab = both = np.array(list(found.values())).T
            margin = np.ptp(both) / 15 or 1
            limits = both.min() - margin, both.max() + margin
            axes.plot(limits, limits, color="0.55", linewidth=0.8)
            axes.scatter(probe, lab, s=min(18, 2000 / len(lab) + 2), color=_INK, alpha=0.75, linewidths=0)
            axes.set(xlim=limits, ylim=limits, aspect="equal", xlabel="Probe", ylabel="Lab")
            typical = math.sqrt(np.mean((lab - probe) ** 2))
            mean, spread = (rounded(size, typical) for size in (np.mean(lab - probe), typical))
            axes.set_title(f"{target_label(target, result.units[target])}\n", linespacing=1.3)
            scores = f"Error: mean {mean}, typical {spread}"
            axes.text(0.5, 1.03, scores, transform=axes.transAxes, ha="center", size=7.5)
    caption = (
        "Each dot is a sample that was scanned and analysed. An error is the lab's value less the probe's, before "
        "any correction, and the typical one is their root mean square."
    )
    return _picture("The lab against the probe", figure, caption)


def _slices(samples: Sequence[FieldSample], target: str) -> list[list[_Slice]]:
    """[fields][layers]"""
    analysed = [
        profile for sample in samples for profile in sample.profiles if profile.layers and profile.lab
    ]
    checks_at = cache(lambda depth: core_means(analysed, target, depth).values)
    return [list(_field_slices(sample, target, checks_at)) for sample in samples]


def _field_slices(
    sample: FieldSample, target: str, checks_at: Callable[[Depth], Sequence[CoreValue]]
) -> Iterator[_Slice]:
    """At the depths that most of its cores share, or for horizons at the standard ones."""
    depths = Counter(
        depth
        for profile in sample.profiles
        for depth in {layer.depth for layer in profile.layers or profile.lab if target in layer.estimates}
    )
    shared = sorted(depth for depth, cores in depths.items() if 2 * cores > len(sample.profiles))
    for depth in shared or parse_intervals("standard"):
        found = core_means(sample.profiles, target, depth)
        if depth != EVERY_DEPTH and 2 * len(found.values) > len(sample.profiles):
            values = FieldValues(sample, found, checks_at(depth))
            cores = values.corrected.values
            yield _Slice(depth, float(values.weights.shares @ cores), *np.percentile(cores, _SPREAD))


def _draw_profile(axes: Axes, now: Sequence[_Slice], earlier: Sequence[_Slice]) -> None:
    for depth, _, low, high in now:
        axes.fill_betweenx(depth, low, high, color=_BAND, linewidth=0)
    for slices, colour, line in ((now, _INK, "-"), (earlier, _EARLIER, "--")):
        points: list[tuple[float, float]] = []
        for depth, mean, _, _ in slices:
            if points and points[-1][1] < depth.top_cm:
                points.append((math.nan, math.nan))  # Nothing was sampled there.
            points += [(mean, depth.top_cm), (mean, depth.bottom_cm)]
        if points:
            axes.plot(*zip(*points, strict=True), linewidth=1.6, color=colour, linestyle=line)
    axes.grid(color="0.92", linewidth=0.6)
    axes.set_axisbelow(True)


@contextmanager
def _panels(panels: int, height: float, **sharing: Any) -> Iterator[tuple[Figure, list[Axes]]]:
    """In rows of `height` inches."""
    rows = math.ceil(panels / (_MOST_ACROSS if sharing.get("sharex") else 3))
    across = math.ceil(panels / rows)
    with matplotlib.rc_context(STYLE):
        figure = Figure((min(_WIDTH, 0.4 + 2.8 * across), rows * height), layout="constrained")
        every = figure.subplots(rows, across, squeeze=False, **sharing).ravel().tolist()
        for spare in every[panels:]:
            spare.remove()
        for axes in every[:panels]:
            axes.tick_params(labelbottom=True)
        yield figure, every[:panels]


def _picture(title: str, figure: Figure, caption: str, tallest: float = math.inf) -> Picture:
    png = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.draw_without_rendering()
        drawn = figure.get_tightbbox().padded(0.04)  # A narrow field leaves room for a second map beside it.
        figure.savefig(png, format="png", dpi=_DOTS_PER_INCH, bbox_inches=drawn, metadata={"Software": None})
    return Picture(
        title,
        base64.b64encode(png.getvalue()).decode(),
        drawn.width * min(tallest / drawn.height, 1),
        caption,
    )

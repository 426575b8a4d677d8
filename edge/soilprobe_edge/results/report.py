"""The printable report, which is one HTML file that needs no network, and the templates that the page shares."""

from collections import defaultdict
from typing import BinaryIO

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.depth import depth_label
from soilprobe_edge.domain.position import Position
from soilprobe_edge.log.stamps import UNTRUSTED
from soilprobe_edge.results import charts, wording
from soilprobe_edge.results.charts import map_chart
from soilprobe_edge.results.export import Export
from soilprobe_edge.results.formats import as_text
from soilprobe_edge.results.means import MEAN_ASSUMPTIONS
from soilprobe_edge.results.stocks import EQUIVALENT_MASS, FIXED_DEPTH
from soilprobe_edge.results.wording import origin
from soilprobe_edge.tables import format_cell


def environment(*packages: str) -> Environment:
    """Finds the templates of these packages, then the report's."""
    loaders = [PackageLoader(package) for package in (*packages, "soilprobe_edge.results")]
    templates = Environment(
        loader=ChoiceLoader(loaders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {
        "charts": charts,
        "wording": wording,
        "depth_label": depth_label,
        "UNTRUSTED": UNTRUSTED,
    }
    templates.filters |= {"number": lambda value: format_cell(float(value)), "sentence": wording.sentence}
    return templates


def write_report(export: Export, stream: BinaryIO) -> None:
    """Goes through the cores twice, for the maps and then the profiles, to hold one at a time."""
    # Fields may be far apart, and emulated cores are nowhere, so each has a map of its own.
    placed: defaultdict[tuple[str | None, bool], list[tuple[str, Position]]] = defaultdict(list)
    spellings: dict[str, str | None] = {}
    cores = unreal = 0
    for profile in export.profiles():
        cores, unreal = cores + 1, unreal + bool(origin(profile))
        if profile.position:
            field = spellings.setdefault(field_key(profile.core.field), profile.core.field)
            placed[field, profile.core.emulated].append((profile.core.name, profile.position))
    pieces = (
        environment()
        .get_template("report.html")
        .generate(
            export=export,
            cores=cores,
            unreal=unreal,
            unplaced=cores - sum(map(len, placed.values())),
            maps={key: map_chart(points) for key, points in placed.items()},
            mean_assumptions=MEAN_ASSUMPTIONS,
            stock_names=(FIXED_DEPTH, EQUIVALENT_MASS),
        )
    )
    with as_text(stream) as text:
        text.writelines(pieces)

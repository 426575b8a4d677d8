"""The printable report: one HTML file that needs no network."""

from collections import defaultdict
from typing import BinaryIO

from soilprobe_edge.domain.position import Position
from soilprobe_edge.results.export import Export
from soilprobe_edge.results.formats.text import as_text
from soilprobe_edge.results.means import MEAN_ASSUMPTIONS
from soilprobe_edge.results.report.charts import plan_chart
from soilprobe_edge.results.report.templating import environment
from soilprobe_edge.results.report.wording import origin
from soilprobe_edge.results.stock_survey import EQUIVALENT_MASS, FIXED_DEPTH


def write_report(export: Export, stream: BinaryIO) -> None:
    """Goes through the cores twice, for the plans and then the profiles, to hold one at a time."""
    # Fields may be far apart, and emulated cores are nowhere, so each has a plan of its own.
    placed: defaultdict[tuple[str | None, bool], list[tuple[str, Position]]] = defaultdict(list)
    cores = unreal = 0
    for profile in export.profiles():
        cores, unreal = cores + 1, unreal + bool(origin(profile))
        if profile.position:
            placed[profile.core.field, profile.core.emulated].append((profile.core.name, profile.position))
    pieces = (
        environment()
        .get_template("report.html")
        .generate(
            export=export,
            cores=cores,
            unreal=unreal,
            unplaced=cores - sum(map(len, placed.values())),
            plans={key: plan_chart(points) for key, points in placed.items()},
            mean_assumptions=MEAN_ASSUMPTIONS,
            stock_names=(FIXED_DEPTH, EQUIVALENT_MASS),
        )
    )
    with as_text(stream) as text:
        text.writelines(pieces)

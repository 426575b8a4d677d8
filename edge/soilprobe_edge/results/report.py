"""The printable report, which is one HTML file that needs no network, and the templates that the page shares."""

from typing import BinaryIO

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from soilprobe_edge.domain.depth import depth_label
from soilprobe_edge.domain.targets import target_label
from soilprobe_edge.log.stamps import UNTRUSTED
from soilprobe_edge.results import charts, wording
from soilprobe_edge.results.export import Export
from soilprobe_edge.results.formats import as_text
from soilprobe_edge.results.means import MEAN_ASSUMPTIONS
from soilprobe_edge.results.overview import Overview
from soilprobe_edge.results.stocks import EQUIVALENT_MASS, FIXED_DEPTH
from soilprobe_edge.tables import format_cell

_MOST_CORES_DRAWN = 6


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
    """Goes through the cores once for the overview and once for each table, to hold one at a time."""
    overview = Overview(export)
    pieces = (
        environment()
        .get_template("report.html")
        .generate(
            export=export,
            overview=overview,
            target_label=target_label,
            draws_each_core=overview.cores <= _MOST_CORES_DRAWN,
            mean_assumptions=MEAN_ASSUMPTIONS,
            stock_names={FIXED_DEPTH: "Carbon stock", EQUIVALENT_MASS: "Stock, equivalent mass"},
        )
    )
    with as_text(stream) as text:
        text.writelines(pieces)

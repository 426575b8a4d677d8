"""Templates, with every value escaped."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from soilprobe_edge.domain.depth import depth_label
from soilprobe_edge.log.stamps import UNTRUSTED
from soilprobe_edge.results.profiles import day_of
from soilprobe_edge.results.report import charts, wording
from soilprobe_edge.tables import format_cell


def environment(*packages: str) -> Environment:
    """Finds the templates of these packages, then the report's."""
    loaders = [PackageLoader(package) for package in (*packages, "soilprobe_edge.results.report")]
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
        "day_of": day_of,
        "depth_label": depth_label,
        "UNTRUSTED": UNTRUSTED,
    }
    templates.filters |= {"number": lambda value: format_cell(float(value)), "sentence": wording.sentence}
    return templates

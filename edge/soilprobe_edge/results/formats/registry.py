"""The formats, and finding the writer of each only when it is wanted."""

from collections.abc import Callable
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, BinaryIO

from soilprobe_edge.errors import SoilprobeError

if TYPE_CHECKING:
    from soilprobe_edge.results.export import Export

Writer = Callable[["Export", BinaryIO], None]

_ON_THE_PROBE = {
    "csv": "soilprobe_edge.results.formats.text:write_csv_table",
    "geojson": "soilprobe_edge.results.formats.text:write_geojson",
    "html": "soilprobe_edge.results.report.document:write_report",
}
_LIBRARIES = {"xlsx": "xlsxwriter", "gpkg": "pyogrio"}


def can_write(name: str) -> bool:
    """Without loading anything, since the field page must stay small."""
    return name in _ON_THE_PROBE or find_spec(_LIBRARIES[name]) is not None


def load_writer(name: str) -> Writer:
    try:
        writer: Writer = resolve_name(_ON_THE_PROBE.get(name) or _host_writers()[name])
    except (KeyError, ImportError):
        raise SoilprobeError(
            f"writing {name} needs the host extra: run `pip install '.[host]'` in the soilprobe folder, "
            f"or choose {', '.join(_ON_THE_PROBE)}"
        ) from None
    return writer


def _host_writers() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group="soilprobe.writers")}

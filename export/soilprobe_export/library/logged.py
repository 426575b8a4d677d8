"""A log's scans as the rows of a table: their ids, where they are from, and the lab's values."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from soilprobe_edge.domain.bag import bag_id
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.flags import CAUTIONS
from soilprobe_edge.tables import Cell
from soilprobe_export.library.lab_values import Notation
from soilprobe_export.library.options import ReadOptions
from soilprobe_export.library.origins import Origin, distinct_names
from soilprobe_export.library.samples import Column

if TYPE_CHECKING:
    from soilprobe_edge.log.reader import LogReader
    from soilprobe_edge.log.records import DepthResult, LoggedProfile

LOG_COLUMNS = (
    *("id", "core", "top_cm", "bottom_cm", "horizon", "field", "latitude", "longitude"),
    *(
        "probe",
        "instrument",
        "cautions",
        "scan_id",
        "survey",
        "date",
        "bag",
        "purpose",
        "inclusion_probability",
    ),
)


class LoggedScan(NamedTuple):
    id: str
    profile: "LoggedProfile"
    result: "DepthResult"


def short_id(core: str, depth: Depth) -> str:
    return f"{core} {depth.top_cm:g}-{depth.bottom_cm:g}"


def logged_scans(log: "LogReader") -> list[LoggedScan]:
    """The scan that stands at every depth. An id is as `c1 0-10`, or as `north 2026 c1 0-10` if it has to be.

    What was excluded comes too, so that the lab's results for it are kept, and is also in its profile's `excluded`.
    A core that was excluded in favour of a twin does not.
    """
    every = log.cores(excluded=True)
    standing = {(core.name, Origin.of(core)) for core in every if not core.excluded}
    cores = [core for core in every if not (core.excluded and (core.name, Origin.of(core)) in standing)]
    names: dict[str, str] = {}
    for emulated in (False, True):  # Practice must not lengthen the ids of real scans.
        own = [core for core in cores if core.emulated == emulated]
        distinct = distinct_names([core.name for core in own], list(map(Origin.of, own)))
        names |= {core.id: name for core, name in zip(own, distinct, strict=True)}
    return [
        LoggedScan(short_id(names[profile.core.id], result.depth), profile, result)
        for profile in map(_with_excluded, map(log.profile, cores))
        for result in profile.layers
    ]


def _with_excluded(profile: "LoggedProfile") -> "LoggedProfile":
    if not profile.excluded:
        return profile
    return replace(profile, layers=sorted([*profile.layers, *profile.excluded], key=lambda one: one.depth))


def logged_columns(
    scans: Sequence[LoggedScan], places: Sequence[str], measured: Iterable[str], options: ReadOptions
) -> dict[str, Column]:
    """The log's own columns, and then one for each property that the lab `measured`, with its unit."""
    by_column = zip(*map(_cells, scans), strict=True)
    columns = {name: Column.of(cells, places) for name, cells in zip(LOG_COLUMNS, by_column, strict=True)}
    notation = Notation(
        missing=frozenset(text.casefold() for text in options.missing),
        below_limit=options.below_limit,
        above_limit=options.above_limit,
        not_detected=options.not_detected,
        from_lab=True,
    )
    lab = [scan.profile.lab_at(scan.result.depth) for scan in scans]
    for name in measured:
        cells = [found[name].result(name) if name in found else "" for found in lab]
        units = [found[name].units[name] if name in found else None for found in lab]
        in_unit = {unit: replace(notation, unit=unit) for unit in set(units)}
        columns[name] = replace(
            Column.of(cells, places), notations=np.array([in_unit[unit] for unit in units])
        )
    return columns


def _cells(scan: LoggedScan) -> tuple[Cell, ...]:
    """In the order of `LOG_COLUMNS`."""
    core, result = scan.profile.core, scan.result
    position, bag = core.position or result.position, result.bag
    return (
        *(scan.id, core.name.strip(), *map(float, result.depth), result.horizon, core.field),
        *((position.latitude, position.longitude) if position else (None, None)),
        *(result.probe, result.instrument, ";".join(flag for flag in result.flags if flag in CAUTIONS)),
        *(result.scan_id, core.survey, str(core.day), bag_id(core.id, result.depth)),
        *((bag.purpose, bag.inclusion_probability) if bag else (None, None)),
    )

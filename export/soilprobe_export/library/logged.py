"""A log's scans as the rows of a table: their ids, where they are from, and the lab's values."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from soilprobe_edge.domain.bag import bag_id
from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.flags import CAUTIONS
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import DepthResult, LoggedProfile
from soilprobe_edge.tables import Cell
from soilprobe_export.library.lab_values import Notation
from soilprobe_export.library.options import ReadOptions
from soilprobe_export.library.samples import Column


class LoggedScan(NamedTuple):
    id: str
    profile: LoggedProfile
    result: DepthResult


def short_id(core: str, depth: Depth) -> str:
    return f"{core} {depth.top_cm:g}-{depth.bottom_cm:g}"


def logged_scans(log: LogReader) -> list[LoggedScan]:
    """The scan that stands at every depth. An id is as `c1 0-10`, or as `north 2026 c1 0-10` if it has to be."""
    cores = log.cores()
    namesakes: dict[tuple[str, bool], tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for core in cores:
        fields, surveys = namesakes[field_key(core.name), core.emulated]
        fields.add(field_key(core.field))
        surveys.add(field_key(core.survey))

    def full_name(core: Core) -> str:
        fields, surveys = namesakes[field_key(core.name), core.emulated]
        parts = len(fields) > 1 and core.field, len(surveys) > 1 and core.survey, core.name
        return " ".join(part for part in parts if part)

    return [
        LoggedScan(short_id(full_name(profile.core), result.depth), profile, result)
        for profile in map(log.profile, cores)
        for result in profile.layers
    ]


def logged_columns(
    scans: Sequence[LoggedScan], places: Sequence[str], measured: Iterable[str], options: ReadOptions
) -> dict[str, Column]:
    """The log's own columns, and then one for each property that the lab `measured`, with its unit."""
    rows = list(map(_cells, scans))
    columns = {name: Column.of([row[name] for row in rows], places) for name in rows[0]}
    notation = Notation(
        missing=frozenset(text.casefold() for text in options.missing),
        below_limit=options.below_limit,
        above_limit=options.above_limit,
        not_detected=options.not_detected,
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


def _cells(scan: LoggedScan) -> dict[str, Cell]:
    core, result = scan.profile.core, scan.result
    position, bag = core.position or result.position, result.bag
    return {
        "id": scan.id,
        "core": core.name.strip(),
        "top_cm": float(result.depth.top_cm),
        "bottom_cm": float(result.depth.bottom_cm),
        "horizon": result.horizon,
        "field": core.field,
        "latitude": position.latitude if position else None,
        "longitude": position.longitude if position else None,
        "probe": result.probe,
        "instrument": result.instrument,
        "cautions": ";".join(flag for flag in result.flags if flag in CAUTIONS),
        "scan_id": result.scan_id,
        "survey": core.survey,
        "date": str(core.day),
        "bag": bag_id(core.id, result.depth),
        "purpose": bag and bag.purpose,
        "inclusion_probability": bag and bag.inclusion_probability,
    }

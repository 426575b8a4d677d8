"""Logs whose predictions are given, so that the right answers are known."""

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log.records import ModelSummary, RawScan, Status
from soilprobe_edge.log.stamps import Stamp
from soilprobe_edge.log.writer import write_log
from tests.support import csv_rows, run


def add_core(
    data,
    name,
    layers,
    *,
    units=None,
    field=None,
    at=None,
    day="2026-05-01",
    flags=(),
    note=None,
    emulated=False,
):
    """`layers` maps (top, bottom) to a value for each target, or to None if rejected. Intervals are ±0.5."""
    units = units or {"carbon": "%"}
    model = ModelSummary(f"{units}".encode().hex(), units, False)
    core = Core(name, {Depth(*depth): None for depth in layers}, field, emulated=emulated)
    with write_log(data, lambda: Stamp(f"{day}T12:00:00+00:00", "gps", None, 0)) as log:
        core_id = log.add_core(core, model)
        for depth, values in zip(core.plan, layers.values(), strict=True):
            status, faults = (Status.REJECTED, ("saturated",)) if values is None else (Status.ACCEPTED, ())
            scan = log.add_scan(core_id, RawScan(depth, None, status, faults, position=at and Position(*at)))
            if values is not None:
                numbers = values if isinstance(values, tuple) else (values,)
                estimates = [Estimate(float(value), value - 0.5, value + 0.5) for value in numbers]
                log.add_predictions(model, [(scan.scan_id, dict(zip(units, estimates, strict=True)), flags)])
        if note:
            log.add_note(core_id, None, note)


def table(data, options, *columns):
    rows = csv_rows(run("results", *options.split(), "--data", data).stdout)
    return [tuple(row[name] for name in columns) for row in rows]

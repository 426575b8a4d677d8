"""Data folders and sheets for the tests of the lab."""

import csv
from pathlib import Path

from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.emulated import open_rig
from soilprobe_edge.scanning.routine import run_unattended
from soilprobe_edge.synthetic import synthetic_core
from tests.edge.probes import results, rig_of, sql
from tests.support import csv_rows, refusal, run

VISITS = [("north", "2025-05-01"), ("north", "2026-05-01"), ("south", "2026-05-03")]


def scan_farm(data):
    for number, (field, day) in enumerate(VISITS):
        with open_rig(data, rig_of()) as probe:
            for seed, name in enumerate(["c1", "c2", "c3", "c4"], 4 * number):
                probe.stage.soil_at = lambda step, seed=seed: _soil(seed, step.depth.middle)
                probe.routine.open_core(name, parse_depths("0:20:10"), field=field)
                list(run_unattended(probe.routine))
        sql(
            data,
            f"UPDATE entries SET time = '{day}T12:00:00+00:00', time_source = 'gps' WHERE time_source != 'gps'",
        )
    return data


def _soil(seed, depth_cm):
    soil = synthetic_core(seed, depth_cm)
    return soil.wavelengths, soil.reflectance[0]


def sheet(text, name="lab.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def add(text, *options, name="lab.csv"):
    return run("lab", "add", sheet(text, name), *options).stderr


def refused(text, *options, name="lab.csv"):
    """The refusal, which must have changed nothing."""
    before = sql(Path("data"), "SELECT id FROM entries")
    line = refusal("lab", "add", sheet(text, name), *options)
    assert sql(Path("data"), "SELECT id FROM entries") == before
    return line


def lab_column(name="carbon", data="data"):
    """For each depth of `results`."""
    return [row.get(f"{name}_lab", "") for row in results(data)]


def listed(*columns, values=False):
    rows = csv_rows(run("lab", "list", *["--values"] * values).stdout)
    return [tuple(row[name] for name in columns) for row in rows]


def filled_in(order, name, target="carbon_pct", rows=slice(None)):
    """As the lab would return it. Each value tells its bag, and is given back by bag."""
    bags = csv_rows(Path(order).read_text())
    values = {bag["bag"]: f"{1 + number / 10:g}" for number, bag in list(enumerate(bags))[rows]}
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(bags[0]))
        writer.writeheader()
        writer.writerows(bag | {target: values.get(bag["bag"], "")} for bag in bags)
    return values

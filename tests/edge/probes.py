"""Emulated probes for the tests to drive."""

import gzip
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.emulators.rig import Rig
from soilprobe_edge.probe_file.settings import ProbeSettings, RoutineSettings
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.emulated import open_rig
from soilprobe_edge.scanning.routine import run_unattended
from soilprobe_edge.scanning.steps import Kind
from tests.support import csv_rows, run

QUICK = RoutineSettings(frames=8)
SAMPLES = Path(__file__).parent / "samples"
SOIL = [300, 2300], [0.05, 0.5]


def rig_of(**sections):
    return Rig(Bench(), ProbeSettings(**{"routine": QUICK} | sections), pseudo_terminal=False)


@contextmanager
def scanning(data, depths="0:30:10", rig=None, **sections):
    """A probe with core A open."""
    with open_rig(data, rig or rig_of(**sections)) as probe:
        probe.stage.soil_at = lambda step: SOIL
        probe.routine.open_core("A", parse_depths(depths))
        yield probe


def advance_to(routine, kind, top=None):
    """The kinds of the steps on the way, all of which must go well."""
    kinds = []
    while routine.step.kind is not kind or (top is not None and routine.step.depth.top_cm != top):
        assert routine.step.kind is not Kind.DONE
        kinds.append(routine.step.kind)
        assert routine.advance().trouble is None
    return kinds


def next_result(routine):
    advance_to(routine, Kind.SOIL)
    while not (outcome := routine.advance()).result:
        assert outcome.trouble is None
    return outcome


def sample_log(data, version):
    """Each holds core 007: an accepted depth of reflectance 0.3, and a saturated one. Format 2 fills every table."""
    data.mkdir(parents=True, exist_ok=True)
    (data / "log.sqlite").write_bytes(
        gzip.decompress((SAMPLES / f"log-format-{version}.sqlite.gz").read_bytes())
    )
    return data


def copied_rows(data):
    """By table, all that a copy must carry: everything but a file's own id, bookmarks and counters."""
    tables = {name for (name,) in sql(data, "SELECT name FROM sqlite_schema WHERE type = 'table'")}
    return {
        table: {row[table == "entries" :] for row in sql(data, f"SELECT * FROM {table}")}
        for table in tables - {"identity", "bookmarks", "sqlite_sequence"}
    }


def sql(data, statement):
    with closing(sqlite3.connect(data / "log.sqlite", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def results(data, *columns):
    rows = csv_rows(run("results", "--data", data).stdout)
    return [tuple(row[name] for name in columns) for row in rows] if columns else rows


def scan_core(data, name, depths="0:30:10"):
    """On synthetic soil. Gives the notices."""
    with open_rig(data, rig_of()) as probe:
        probe.routine.open_core(name, parse_depths(depths))
        return [notice for outcome in run_unattended(probe.routine) for notice in outcome.notices]

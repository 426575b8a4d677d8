"""A season of 100,000 depths against an empty log: start-up, appending, the memory of `results`, and size.

The season repeats one really scanned core of ten depths, with its references, under new ids. It needs about 3 GB.
"""

import argparse
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.crashes import SAMPLE
from benchmarks.harness import soilprobe, stopwatch
from soilprobe_edge.log.copying import add_rows, counters_after, entry_id, entry_rows
from soilprobe_edge.log.writer import new_id
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.emulated import open_emulated_probe
from soilprobe_edge.scanning.steps import Kind

DEPTHS_A_CORE = 10
# Its own peak: what the kernel reports of a child starts from its parent's.
_PEAK = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr))
from soilprobe_edge.cli.main import main
main()
"""


def scan(data: Path, core: str, depths: int) -> None:
    soilprobe("scan", "--core", core, "--depths", f"0:{depths}0:10", "--emulate", "--yes", "--data", data)


def multiply(data: Path, cores: int) -> None:
    """Repeat all that the log holds until there are this many copies, and the cores' CSVs with it."""
    sheets = {path: path.read_bytes() for path in data.glob("cores/*.csv")}
    with closing(sqlite3.connect(data / "log.sqlite", isolation_level=None)) as connection:
        connection.row_factory = sqlite3.Row
        entries = [entry_rows(connection, counter) for counter in counters_after(connection, ())]
        connection.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -200000; BEGIN")
        for copy in range(1, cores):
            new = {entry_id(rows): new_id(rows["entries"][0][2]) for rows in entries} | {"A": f"A{copy}"}
            for rows in entries:
                renamed = {
                    table: [
                        [new.get(cell, cell) if type(cell) is str else cell for cell in row] for row in of
                    ]
                    for table, of in rows.items()
                }
                add_rows(connection, renamed)
            for path, content in sheets.items():
                path.with_stem(f"{path.stem}-{copy}").write_bytes(content)
            if copy % 500 == 0:
                connection.execute("COMMIT")
                connection.execute("BEGIN")
        connection.execute("COMMIT")


def depth_seconds(data: Path, core: str) -> list[float]:
    """Of each last spot: reading it, logging the depth and its prediction, and writing the CSV."""
    taken = []
    with open_emulated_probe(data) as probe:
        probe.routine.open_core(core, parse_depths("0:100:10"))
        while probe.routine.step.kind is not Kind.DONE:
            started = time.perf_counter()
            if probe.routine.advance().result:
                taken.append(time.perf_counter() - started)
    return taken


def results_memory(data: Path) -> str:
    words = [sys.executable, "-c", _PEAK, "results", "--data", data]
    with stopwatch() as taken, subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as ran:
        rows = sum(1 for _ in ran.stdout) - 1
        peak_kb = int(ran.stderr.read().split()[-1])
    return f"results gave {rows:,} rows in {taken.clock:.1f} s, with a peak of {peak_kb / 1e3:.0f} MB"


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--depths", type=int, default=100_000)
    depths = options.parse_args().depths
    with tempfile.TemporaryDirectory() as folder:
        logs = {name: Path(folder) / name for name in ("empty", "season")}
        for data in logs.values():
            soilprobe("models", "install", SAMPLE, "--data", data)
        scan(logs["season"], "A", DEPTHS_A_CORE)
        multiply(logs["season"], depths // DEPTHS_A_CORE)
        for name, pattern in (("log", "log.sqlite*"), ("cores' CSVs", "cores/*")):
            size = sum(path.stat().st_size for path in logs["season"].glob(pattern))
            print(f"{size / depths:,.0f} bytes a depth in the {name}")
        subprocess.run(["sync", "--file-system", folder], check=True)

        starts, appends = {name: [] for name in logs}, {name: [] for name in logs}
        for turn in range(5):  # In turns, so that other load falls on both.
            for name, data in logs.items():
                with stopwatch() as taken:
                    scan(data, f"start-{turn}", 1)
                starts[name].append(taken.clock)
                appends[name] += depth_seconds(data, f"append-{turn}")
        for name, data in logs.items():
            print(
                f"{name}: `scan` of one depth, start to end, {statistics.median(starts[name]):.2f} s; "
                f"appending a depth, {statistics.median(appends[name]) * 1e3:.1f} ms; {results_memory(data)}"
            )


if __name__ == "__main__":
    main()

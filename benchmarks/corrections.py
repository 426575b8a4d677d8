"""Corrections and the day's lists in a long log: fields of 100 cores of three depths, with one core in ten renamed."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.harness import soilprobe, stopwatch
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log.amendments import Property
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import ModelSummary, RawScan, Status
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.results.bags import open_chores
from soilprobe_edge.results.running import running_means
from soilprobe_edge.scanning.amending import Changes, amend
from soilprobe_edge.scanning.depths import parse_depths


def fill(data, cores):
    plan, model = parse_depths("0:30:10"), ModelSummary("0" * 64, {"carbon_pct": "%"}, False)
    with write_log(data) as log, log.together():
        for number in range(cores):
            core = log.add_core(Core(f"c{number}", plan, f"field {number // 100}"), model)
            for depth in plan:
                scan = log.add_scan(core, RawScan(depth, None, Status.ACCEPTED)).scan_id
                value = 1 + number % 7 / 10
                log.add_predictions(
                    model, [(scan, {"carbon_pct": Estimate(value, value - 0.3, value + 0.3)}, ())]
                )
            if number % 10 == 9:
                log.amend(core, Property.NAME, f"r{number}")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--cores", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as folder:
        fill(data := Path(folder), options.parse_args().cores)
        reads = {
            "search": lambda log: log.search("r19"),
            "next free name": lambda log: log.next_name("c1", "field 0"),
            "a field's bags": lambda log: open_chores(log, map(log.core, log.search(field="field 0"))),
            "a field's running mean": lambda log: running_means(log, next(log.recent_cores())),
        }
        for name, read in reads.items():
            with stopwatch() as taken, read_log(data) as log:
                read(log)
            print(f"{name}: {taken}")
        with stopwatch() as taken:
            amend(data, "c1", Changes(name="x"))
        print(f"amend, as a function: {taken}")
        for words in (
            ["amend", "x", "--exclude"],
            ["history", "x"],
            ["results", "--core", "c2"],
            ["results"],
        ):
            with stopwatch() as taken:
                soilprobe(*words, "--data", data)
            print(f"soilprobe {' '.join(words)}: {taken}")


if __name__ == "__main__":
    main()

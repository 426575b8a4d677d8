"""The time of the lab's commands, on a data folder of 20 cores and on a large one.

Each core has ten depths. Only `select` reads counts, so it has a folder of its own with one scanned core repeated.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.harness import soilprobe, stopwatch
from benchmarks.season import multiply, scan
from soilprobe_edge.tables import format_table
from tests.edge.results.logs import add_core

SMALL = 20


def timings(folder: Path, cores: int) -> dict[str, float]:
    data, scanned, sheet = folder / "data", folder / "scanned", folder / "lab.csv"
    add_core(data, "A", {(top, top + 10): 2 for top in range(0, 100, 10)}, field="north")
    multiply(data, cores)
    rows = (f"A{core},0,10,{1 + core % 30 / 10},{10 + core % 40},6.5,1.3\n" for core in range(1, cores))
    sheet.write_text("core,top_cm,bottom_cm,carbon,clay_pct,ph,bulk_density\n" + "".join(rows))
    scan(scanned, "A", 10)
    multiply(scanned, min(cores, 200))
    commands: dict[str, list[object]] = {
        "results, before": ["results", "--data", data],
        "lab add, a sample of four properties from each core": ["lab", "add", sheet, "--data", data],
        "results, with them": ["results", "--data", data],
        "lab list --values": ["lab", "list", "--values", "--data", data],
        "surveys list": ["surveys", "list", "--data", data],
        "select -n 5 --audit 5, of at most 200 cores": ["select", scanned, "-n", 5, "--audit", 5],
    }
    seconds = {}
    for name, words in commands.items():
        with stopwatch() as watch:
            soilprobe(*words)
        seconds[name] = watch.cpu
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=10_000)
    cores = parser.parse_args().cores
    columns = []
    for size in (SMALL, cores):
        with tempfile.TemporaryDirectory() as folder:
            columns.append(timings(Path(folder), size))
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    print(format_table(("command", f"{SMALL} cores, CPU s", f"{cores:,} cores, CPU s"), rows))


if __name__ == "__main__":
    main()

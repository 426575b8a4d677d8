"""The time and memory of each command on a data folder, with 10 depths logged and with 100,000.

The season repeats one really scanned core of ten depths, with its references, under new ids. It needs about 6 GB.
Memory is the peak of the largest process, on the probe or the host. Without OpenSSH, push and pull are left out.
"""

import argparse
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.crashes import SAMPLE, variant
from benchmarks.harness import soilprobe, stopwatch
from soilprobe_edge.log.copying import add_rows, counters_after, entry_id, entry_rows
from soilprobe_edge.log.writer import new_id
from soilprobe_edge.model.bundle import Bundle
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.emulated import open_emulated_probe
from soilprobe_edge.scanning.steps import Kind
from soilprobe_edge.tables import format_table
from tests.sshd import SSHD, Probes, running_sshd

DEPTHS_A_CORE = 10
# What the kernel reports of a child starts from its parent's peak, so each process notes its own.
_MEASURED = """#!{python}
import atexit, resource

@atexit.register
def note_peak():
    own = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    with open(__file__ + ".peaks", "a") as peaks:
        print(max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss), file=peaks)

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


def logging_seconds(folders: list[Path]) -> dict[Path, float]:
    taken = {data: [] for data in folders}
    for turn in range(5):  # In turns, so that other load falls on each.
        for data in folders:
            taken[data] += depth_seconds(data, f"append-{turn}")
    return {data: statistics.median(times) for data, times in taken.items()}


def measure(program: Path, words: list[object]) -> str:
    peaks = program.with_suffix(".peaks")
    peaks.unlink(missing_ok=True)
    with stopwatch() as taken:
        ran = subprocess.run([program, *map(str, words)], capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    return f"{taken.clock:5.2f} s {max(map(int, peaks.read_text().split())) * 1024 / 1e6:4.0f} MB"


def local_commands(data: Path, carbon: str) -> dict[str, list[object]]:
    def results(*options: str, kind: str = "csv") -> list[object]:
        return ["results", *options, "-o", data / f"results.{kind}"]

    commands = {
        **{f"results, {kind}": results(kind=kind) for kind in ("csv", "geojson", "xlsx", "gpkg", "html")},
        "results, means": results("--means", "standard"),
        "results, stocks": results("--stocks", "0-30,0-100", "--carbon", carbon, "--bulk-density", "1.3"),
        "results, one core": results("--core", "A"),
        "models install": ["models", "install", variant(data, "other")],
        "models list": ["models", "list"],
        "models rollback": ["models", "rollback"],
        "recover, sound log": ["recover"],
        "scan, one depth": ["scan", "--core", "B", "--depths", "0-10", "--emulate", "--yes"],
    }
    return {name: [*words, "--data", data] for name, words in commands.items()}


def remote_commands(data: Path, model: Path, probes: Probes, program: Path) -> dict[str, list[object]]:
    probes.add(data.name, data=data)
    reach = [data.name, probes.option, "--command", program]
    pull = ["pull", *reach, "--data", data.with_suffix(".pulled")]
    return {"pull, first": pull, "pull, nothing new": pull, "push": ["push", model, *reach]}


def fill(data: Path, model: Path, depths: int) -> None:
    soilprobe("models", "install", model, "--data", data)
    scan(data, "A", DEPTHS_A_CORE)
    multiply(data, depths // DEPTHS_A_CORE)
    subprocess.run(["sync", "--file-system", data], check=True)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--depths", type=int, default=100_000)
    options.add_argument("--model", type=Path, default=SAMPLE, help="its first target must be carbon")
    chosen = options.parse_args()
    targets = Bundle.unpack(chosen.model.read_bytes(), "the model").manifest.targets
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        folder = Path(temporary)
        (program := folder / "measured").write_text(_MEASURED.format(python=sys.executable))
        program.chmod(0o755)
        probes = SSHD and Probes(folder, folder, stack.enter_context(running_sshd(folder)))
        columns = {}
        for name, depths in {"day": DEPTHS_A_CORE, "season": chosen.depths}.items():
            fill(data := folder / name, chosen.model, depths)
            commands = local_commands(data, targets[0].name)
            commands |= remote_commands(data, chosen.model, probes, program) if probes else {}
            column = {
                f"kB a depth, {what}": f"{sum(path.stat().st_size for path in data.glob(files)) / depths / 1e3:5.1f}"
                for what, files in (("log", "log.sqlite*"), ("CSVs", "cores/*"))
            }
            columns[data] = column | {what: measure(program, words) for what, words in commands.items()}
        for data, seconds in logging_seconds(list(columns)).items():
            columns[data]["logging a depth"] = f"{seconds * 1e3:5.1f} ms"
    header = f"{len(targets)} target(s)", f"{DEPTHS_A_CORE} depths", f"{chosen.depths:,} depths"
    day, season = columns.values()
    print(format_table(header, [(what, day[what], season[what]) for what in day]))


if __name__ == "__main__":
    main()

"""kill -9 at random moments of scanning, installing and migrating, and I/O errors at chosen system calls.

After each, every depth that was reported saved must be in the log with its counts and in its core's CSV, and the
active model must be whole: the one last reported active, or the one that was being installed. A log that was being
migrated must be wholly of the old format or of the new, with the same rows.
"""

import argparse
import csv
import gzip
import itertools
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from benchmarks.harness import command
from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.emulators.rig import Rig
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.model.bundle import Bundle, sha256
from soilprobe_edge.probe_file.settings import ProbeSettings, RoutineSettings
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.emulated import open_rig
from soilprobe_edge.scanning.prediction import logged_spectrum
from soilprobe_edge.scanning.routine import run_unattended
from soilprobe_edge.store import models
from soilprobe_edge.store.models import ModelStore

SAMPLE = Path(__file__).parents[1] / "tests/edge/samples/bundle-format-1.soilmodel"
# Few frames, so that more of the time, and so more of the kills, go to writing.
_SETTINGS = ProbeSettings(routine=RoutineSettings(frames=8))

# Writing is a sliver of an install, and starting is much of a short core, so each stage is aimed at by itself.
_TIMED_FROM = {
    "scanning": "0-10 cm",
    "storing a model": "verified",
    "starting a core": "begun",
    "checking a model": "begun",
}
_TASKS = (*_TIMED_FROM, *["scanning"] * 4, "storing a model", "starting a core")

Tell = Callable[[str], object]


def variant(folder: Path, name: str) -> Path:
    """The sample model under another hash."""
    bundle, path = Bundle.unpack(SAMPLE.read_bytes(), "the sample"), folder / f"{name}.soilmodel"
    path.write_bytes(replace(bundle, manifest=replace(bundle.manifest, provenance={"name": name})).pack())
    return path


@dataclass
class Audit:
    data: Path
    active: str = ""
    saved: set[tuple[str, str]] = field(default_factory=set)
    """Cores and depths."""
    lost: set[tuple[str, str]] = field(default_factory=set)
    bad_models: int = 0
    counts: Counter[str] = field(default_factory=Counter)

    def check_scans(self, saved: Iterable[tuple[str, str]]) -> None:
        if not (saved := set(saved)):
            return
        self.saved |= saved
        logged, in_sheets = set(), set()
        with read_log(self.data) as log:
            for name in {core for core, _ in saved}:
                core = log.last_core(name, emulated=True, synthetic_soil=True)
                for result in log.profile(core).layers if core else ():
                    if result.estimates and logged_spectrum(log, result.scan_id)[1].mean() > 0:
                        logged.add((name, result.label))
                for sheet in self.data.glob(f"cores/{name}-*.csv"):
                    rows = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
                    in_sheets |= {(name, f"{r['top_cm']}-{r['bottom_cm']} cm") for r in rows if r["2208"]}
        self.lost |= saved - (logged & in_sheets)

    def check_model(self, attempted: Path | None = None, *, acknowledged: bool = False) -> None:
        allowed = set() if acknowledged else {self.active}
        allowed |= {sha256(attempted.read_bytes())} if attempted else set()
        self.active = ModelStore(self.data).active().sha256  # Raises unless it gives its known answers.
        torn = [
            path for path in self.data.glob("models/*.soilmodel") if sha256(path.read_bytes()) != path.stem
        ]
        self.bad_models += self.active not in allowed or bool(torn)

    def check_everything(self) -> None:
        self.check_scans(self.saved)
        self.check_model()
        with closing(sqlite3.connect(self.data / "log.sqlite")) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not list(self.data.glob("damaged-*"))


def begin(folder: Path) -> Audit:
    return Audit(folder / "data", ModelStore(folder / "data").install(SAMPLE).sha256)


def _killed(work: Callable[[Tell], None], after: str, delay_s: float | None) -> tuple[list[str], float]:
    """Fork, and kill this long after the child tells `after`. Gives what it told, and how long it ran since."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.setpgid(0, 0)
            work(lambda line: os.write(writer, f"{line}\n".encode()))
            os.write(writer, b"finished\n")
            if delay_s is not None:
                signal.pause()
        except BaseException:  # noqa: BLE001 - the child must never return into its parent's code.
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as told:
        lines = [*itertools.takewhile(lambda line: line != f"{after}\n", told), after]
        started = time.perf_counter()
        if delay_s is not None:
            time.sleep(delay_s)
            os.killpg(child, signal.SIGKILL)
        lines += told
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == (0 if delay_s is None else -signal.SIGKILL), "the child failed by itself"
    return [line.strip() for line in lines], time.perf_counter() - started


def _scan(data: Path, core: str, tell: Tell) -> None:
    tell("begun")
    with open_rig(data, Rig(Bench(), _SETTINGS, pseudo_terminal=False)) as probe:
        probe.routine.open_core(core, parse_depths("0:60:10"), new=True)
        for outcome in run_unattended(probe.routine):
            if outcome.result and not outcome.trouble:
                tell(outcome.result.label)


def _install(data: Path, bundle: Path, tell: Tell) -> None:
    tell("begun")
    try_in_child = models.try_in_child
    models.try_in_child = lambda packed: (try_in_child(packed), tell("verified"))
    ModelStore(data).install_packed(bundle.read_bytes(), bundle.name)


def kill_often(audit: Audit, kills: int, seed: int = 0) -> None:
    chance, spans, runs = random.Random(seed), {}, itertools.count()
    for number in range(kills):
        task = _TASKS[number % len(_TASKS)]
        told = ["finished"]
        while "finished" in told:  # A kill that came too late does not count.
            name, delay_s = f"k{next(runs)}", chance.uniform(0, spans[task]) if task in spans else None
            told, ran_s = _one_run(audit, task, name, delay_s)
            if "finished" in told:
                spans[task] = min(spans.get(task, ran_s), ran_s)
        audit.counts[f"kills while {task}"] += 1


def _one_run(audit: Audit, task: str, name: str, delay_s: float | None) -> tuple[list[str], float]:
    after = _TIMED_FROM[task]
    if not task.endswith("model"):
        told, ran_s = _killed(lambda tell: _scan(audit.data, name, tell), after, delay_s)
        audit.check_scans((name, line) for line in told if line.endswith(" cm"))
    else:
        bundle = variant(audit.data.parent, name)
        told, ran_s = _killed(lambda tell: _install(audit.data, bundle, tell), after, delay_s)
        audit.check_model(bundle, acknowledged="finished" in told)
    return told, ran_s


def saved_depths(core: str, said: str) -> list[tuple[str, str]]:
    return [(core, line.partition(" saved")[0]) for line in said.splitlines() if " cm saved" in line]


def inject(audit: Audit, task: str, call: str, error: str, when: str) -> str:
    """Run the real command, failing these calls of its main thread: `7` is the seventh, `7+` all from there on."""
    name = f"e{audit.counts['injected errors']}"
    audit.counts["injected errors"] += 1
    bundle, trace = variant(audit.data.parent, name), audit.data.with_name("trace")
    words = {
        "scan": ["scan", "--core", name, "--depths", "0:30:10", "--emulate", "--yes"],
        "install": ["models", "install", bundle],
    }[task]
    strace = ["strace", "-o", trace, "-e", f"trace={call}", "-e", f"inject={call}:error={error}:when={when}"]
    ran = subprocess.run([*strace, *command(*words, "--data", audit.data)], capture_output=True, text=True)
    assert "INJECTED" in trace.read_text(), f"{task} makes no call {when} of {call}"
    assert "Traceback" not in ran.stderr, ran.stderr
    audit.check_scans(saved_depths(name, ran.stderr))
    audit.check_model(
        bundle if task == "install" else None, acknowledged=task == "install" and not ran.returncode
    )
    return ran.stderr


ERRORS = [
    *(("scan", "fdatasync", "EIO", when) for when in ("1", "3", "5+", "6", "7", "8+", "9")),
    *(("scan", "pwrite64", "EIO", when) for when in ("3", "40+", "90", "140+", "190")),
    *(("scan", "pwrite64", "ENOSPC", when) for when in ("70+", "160+")),
    *(("install", "fsync", "EIO", when) for when in ("1", "2")),
    *(("install", "fdatasync", "EIO", when) for when in ("1", "3+")),
    ("install", "pwrite64", "ENOSPC", "10+"),
    ("install", "/^rename", "EIO", "1+"),
]


def _old_log(folder: Path) -> Path:
    shutil.rmtree(data := folder / "migrating", ignore_errors=True)
    data.mkdir()
    (data / "log.sqlite").write_bytes(
        gzip.decompress(SAMPLE.with_name("log-format-1.sqlite.gz").read_bytes())
    )
    return data


def _migrate(data: Path, tell: Tell = lambda line: None) -> None:
    tell("begun")
    with write_log(data):
        pass


def _contents(data: Path) -> list[str]:
    with closing(sqlite3.connect(data / "log.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [f"format {connection.execute('PRAGMA user_version').fetchone()[0]}", *connection.iterdump()]


def _interrupted_migrations(folder: Path, interruptions: Iterable[Callable[[Path], object]]) -> Counter[str]:
    """How many left each format. Each must leave the log as it was or migrated, and the next writer must finish."""
    before = _contents(data := _old_log(folder))
    _migrate(data)
    after, left = _contents(data), Counter()
    for interrupt in interruptions:
        interrupt(data := _old_log(folder))
        # The audit reads a copy, so that the next writer meets the files just as they were left.
        shutil.rmtree(copy := folder / "audited", ignore_errors=True)
        found = _contents(shutil.copytree(data, copy))
        assert found in (before, after)
        left[found[0]] += 1
        _migrate(data)
        assert _contents(data) == after
    return left


def kill_migrations(folder: Path, kills: int) -> Counter[str]:
    """At moments spread evenly over a migration."""

    def kill(delay_s: float | None, data: Path) -> float:
        return _killed(partial(_migrate, data), "begun", delay_s)[1]

    span_s = min(kill(None, _old_log(folder)) for _ in range(3))
    return _interrupted_migrations(folder, (partial(kill, span_s * n / kills) for n in range(kills)))


def inject_into_migrations(folder: Path, fault: str, writes_apart: int = 1) -> Counter[str]:
    """With a fault of strace's, such as `signal=KILL`, at every sync of a migration and at its writes."""
    code = "import pathlib, sys; from soilprobe_edge.log.writer import write_log\n"
    code += "with write_log(pathlib.Path(sys.argv[1])): pass"

    def traced(call: str, options: list[str], data: Path) -> str:
        strace = ["strace", "-o", trace := folder / "trace", "-e", f"trace={call}", *options]
        subprocess.run([*strace, sys.executable, "-c", code, data], capture_output=True)
        said = trace.read_text()
        assert not options or "INJECTED" in said or "SIGKILL" in said
        return said

    faults = [
        partial(traced, call, ["-e", f"inject={call}:{fault}:when={when}"])
        for call, apart in (("pwrite64", writes_apart), ("fdatasync", 1))
        for when in range(1, traced(call, [], _old_log(folder)).count(f"{call}(") + 1, apart)
    ]
    return _interrupted_migrations(folder, faults)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--kills", type=int, default=500)
    options.add_argument("--seed", type=int, default=0)
    chosen = options.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        audit = begin(Path(folder))
        kill_often(audit, chosen.kills, chosen.seed)
        for fault in ERRORS:
            inject(audit, *fault)
        audit.check_everything()
        migrations = {"kills at any moment": kill_migrations(Path(folder), chosen.kills)} | {
            f"{fault} at each write and sync": inject_into_migrations(Path(folder), fault)
            for fault in ("signal=KILL", "error=EIO", "error=ENOSPC")
        }
    for what, left in migrations.items():
        print(f"migrating, {what}: {left['format 1']} left format 1 whole, and {left['format 2']} format 2")
    print(", ".join(f"{times} {what}" for what, times in sorted(audit.counts.items())))
    print(
        f"{len(audit.saved)} depths acknowledged, {len(audit.lost)} lost; {audit.bad_models} half-installed models"
    )
    sys.exit(bool(audit.lost or audit.bad_models))


if __name__ == "__main__":
    main()

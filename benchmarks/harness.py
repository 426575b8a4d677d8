"""What the benchmarks share: their options, a stopwatch, and the installed command."""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument(
        "--data", type=Path, default=Path("../shared/data"), help="the folder of real soil data"
    )
    return options


@dataclass
class Time:
    clock: float = 0.0
    cpu: float = 0.0

    def __str__(self) -> str:
        return f"{self.clock:.2f} s on the clock, {self.cpu:.2f} CPU s"


@contextmanager
def stopwatch() -> Iterator[Time]:
    """CPU time includes that of child processes that have ended."""

    def cpu() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    taken, started = Time(), (time.perf_counter(), cpu())
    yield taken
    taken.clock, taken.cpu = time.perf_counter() - started[0], cpu() - started[1]


def command(*arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name("soilprobe")), *map(str, arguments)]


def soilprobe(*arguments: object) -> str:
    result = subprocess.run(command(*arguments), capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def peak_gigabytes(*arguments: object) -> float:
    """Run the command; gives the most memory that it and its workers held together."""
    import psutil

    peak = 0
    with psutil.Popen(command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            try:
                peak = max(
                    peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)])
                )
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.02)
        if process.returncode:
            sys.exit(process.stderr.read().decode())
    return peak / 1e9

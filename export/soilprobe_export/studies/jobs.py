"""Running many jobs on every core or on a cluster, so that an interrupted run can resume."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from soilprobe_edge.errors import InputError
from soilprobe_edge.files import replacing
from soilprobe_export.training.workers import worker_processes

Result = dict[str, Any]
"""Whatever JSON can hold."""

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Runner:
    jobs: int = -1
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers have soilprobe[host] installed."""
    checkpoints: Path | None = None
    """A folder of the runner's own, for finished results."""
    progress: bool = False

    def run(self, work: Callable[[Any, Any], Result], shared: Any, tasks: Sequence[Any]) -> list[Result]:
        """`work(shared, task)` for each task, started in the order given."""
        study = joblib.hash((version("soilprobe"), shared)) if self.checkpoints else ""
        paths = [
            self.checkpoints and self.checkpoints / f"{joblib.hash((study, repr(task)))}.json"
            for task in tasks
        ]
        results = {i: json.loads(path.read_bytes()) for i, path in enumerate(paths) if path and path.exists()}
        if results and self.progress:
            print(f"Resuming: {len(results)} of {len(tasks)} jobs were already done.", file=sys.stderr)

        waiting = [
            joblib.delayed(_numbered)(i, work, shared, task)
            for i, task in enumerate(tasks)
            if i not in results
        ]
        pace = 0.2 if sys.stderr.isatty() else 15
        with (
            self._backend(shared),
            tqdm(
                total=len(tasks),
                initial=len(results),
                unit="job",
                mininterval=pace,
                disable=not self.progress,
            ) as bar,
        ):
            parallel = joblib.Parallel(
                -1 if self.scheduler else self.jobs, return_as="generator_unordered", batch_size=1
            )
            for i, result in parallel(waiting):
                results[i] = result
                if path := paths[i]:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with replacing(path) as draft:
                        draft.write_text(json.dumps(result))
                bar.update()
        return [results[i] for i in range(len(tasks))]

    def forget(self) -> None:
        """Call once the results are safe elsewhere."""
        if self.checkpoints:
            shutil.rmtree(self.checkpoints, ignore_errors=True)

    @contextmanager
    def _backend(self, shared: Any) -> Iterator[None]:
        if not self.scheduler:
            with worker_processes():
                yield
            return
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "`scheduler` needs Dask: run `pip install '.[cluster]'` in the soilprobe folder"
            ) from None
        try:
            client = Client(self.scheduler, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {self.scheduler} ({error}): check the address"
            ) from None
        with client, joblib.parallel_config("dask", scatter=[shared]):
            yield


def _numbered(number: int, work: Callable[[Any, Any], Result], shared: Any, task: Any) -> tuple[int, Result]:
    # One BLAS thread gives the same sums wherever the job runs.
    with threadpool_limits(1):
        return number, work(shared, task)

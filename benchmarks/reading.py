"""A CSV file of LUCAS's size, read, checked and resampled, against pandas, numpy and Arrow.

    python -m benchmarks.reading

The peers check nothing, and are followed by the same resampling. Each reading runs in a new process, so that its
memory is its own. Imports are not timed. The soil is synthetic.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from soilprobe import account, read_library
from soilprobe_edge.arrays import Floats
from soilprobe_edge.spectra.grid import Grid
from soilprobe_edge.spectra.resampling import Resampler
from soilprobe_edge.tables import format_table
from soilprobe_export.library.synthetic import synthetic_library

WAVELENGTHS = np.arange(400, 2500, 0.5)
GRID = Grid.of_probe().cut_to(WAVELENGTHS, whole_bands=True)
DISTINCT_SOILS = 500
MOST_GB = 2.0
MOST_GROWTH = 1.25
"""Of the cost for each row, from a quarter of the rows to all."""

Reading = Callable[[Path], Floats]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


def write_library(path: Path, rows: int) -> None:
    """Absorbance to six decimals, with lab values before the spectra, and the quoted text that R writes."""
    soils = synthetic_library(DISTINCT_SOILS, wavelengths=WAVELENGTHS)
    spectra = [",".join(map("{:.6f}".format, row)) for row in -np.log10(soils.parts[0].reflectance)]
    carbon = soils.text("carbon_pct")
    with path.open("w") as file:
        print('"id","carbon"', *(f'"{nm:g}"' for nm in WAVELENGTHS), sep=",", file=file)
        for row in range(rows):
            print(
                f'"S{row}"', carbon[row % DISTINCT_SOILS], spectra[row % DISTINCT_SOILS], sep=",", file=file
            )


def soilprobe() -> Reading:
    import pyarrow.compute  # noqa: F401

    def read(path: Path) -> Floats:
        library = read_library(path, "absorbance")
        account(library, ["carbon"])
        return library.on_grid(GRID)

    return read


def pandas() -> Reading:
    from pandas import read_csv

    return lambda path: resampled(read_csv(path).iloc[:, 2:].to_numpy(copy=True))


def numpy() -> Reading:
    spectra = range(2, 2 + len(WAVELENGTHS))
    return lambda path: resampled(np.loadtxt(path, delimiter=",", skiprows=1, usecols=spectra))


def arrow() -> Reading:
    from pyarrow import csv

    def read(path: Path) -> Floats:
        # Its default block of 1 MB holds too few of these long rows to be quick.
        table = csv.read_csv(path, csv.ReadOptions(block_size=1 << 26)).drop_columns(["id", "carbon"])
        values = np.empty(table.shape, order="F")
        for band, column in enumerate(table.columns):
            np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks], out=values[:, band])
        return resampled(values)

    return read


def resampled(absorbance: Floats) -> Floats:
    absorbance *= -np.log(10)
    return Resampler(WAVELENGTHS, GRID)(np.exp(absorbance, out=absorbance))


def measure(prepare: Callable[[], Reading], path: Path) -> tuple[Cost, Floats]:
    read = prepare()
    started, cpu_started = time.perf_counter(), time.process_time()
    bands = read(path)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, cpu_seconds, peak / 1e9), bands[::50]


def compare(path: Path, ways: list[Callable[[], Reading]], repeats: int) -> dict[str, Cost]:
    """The quickest run of each, taken in turns. All must give the same bands."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [pool.submit(measure, way, path).result() for way in ways * repeats]
    costs, bands = zip(*runs, strict=True)
    for other in bands[1:]:
        np.testing.assert_allclose(other, bands[0], rtol=1e-9)
    return {way.__name__: min(costs[turn :: len(ways)]) for turn, way in enumerate(ways)}


@click.command()
@click.option("--rows", type=click.IntRange(4), default=19_036, show_default=True)
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
def main(rows: int, repeats: int) -> None:
    """Exits with 1 if a goal is missed."""
    with tempfile.TemporaryDirectory() as folder:
        write_library(path := Path(folder) / "library.csv", rows // 4)
        (small,) = compare(path, [soilprobe], repeats).values()
        write_library(path, rows)
        costs = compare(path, [soilprobe, pandas, numpy, arrow], repeats)
    ours = costs["soilprobe"]
    lines = [[name, rows, *cost, cost.seconds / ours.seconds] for name, cost in costs.items()]
    lines.append(["soilprobe", rows // 4, *small, small.seconds / ours.seconds])
    click.echo(format_table(["reader", "rows", "s", "CPU s", "GB", "times our time"], lines))

    most = MOST_GROWTH * rows / (rows // 4)
    goals = {
        "no slower than any peer": ours == min(costs.values()),
        f"under {MOST_GB:g} GB": ours.gigabytes < MOST_GB,
        "time grows no faster than the rows": ours.seconds <= most * small.seconds,
        "memory grows no faster than the rows": ours.gigabytes <= most * small.gigabytes,
    }
    for goal, met in goals.items():
        click.echo(f"{'met' if met else 'MISSED'}: {goal}")
    sys.exit(not all(goals.values()))


if __name__ == "__main__":
    main()

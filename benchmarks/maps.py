"""A 500 x 500 map from 300 cores, against PyKrige and gstat; and maps of real fields, scored on other cores.

The peers are installed apart from the project:

    python -m venv pykrige && pykrige/bin/pip install pykrige
    micromamba create -p ./gstat -c conda-forge r-gstat

Each is given the variogram that `map` fitted, and is timed on its kriging alone. `map` is timed whole: it also
reads, fits, cross-validates, draws and writes, and the command also starts Python.
"""

import io
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import shapely
from scipy.spatial.distance import cdist

import soilprobe
from benchmarks import harness
from benchmarks.planning import stocks
from soilprobe_export.geography.fields import Field
from soilprobe_export.geography.projection import Projection
from soilprobe_export.maps.kriging import Kriging
from soilprobe_export.maps.surface import Surface, field_around, grid_for
from soilprobe_export.surveys.estimator import HALF_WIDTH_TO_SD

UTM, CORNER, SIDE_M, CELL_M = Projection("EPSG:32616"), np.array([400_000, 4_430_000]), 1000, 2

PYKRIGE = """
import sys, time, numpy as np
from pykrige.ok import OrdinaryKriging
cores, cells = (np.loadtxt(name, delimiter=",", skiprows=1) for name in ("xyz.csv", "cells.csv"))
psill, scale, nugget = map(float, sys.argv[1:4])
began = time.perf_counter()
model = OrdinaryKriging(*cores.T, "exponential", {"psill": psill, "range": 3 * scale, "nugget": nugget})
values, variances = model.execute("points", *cells.T.copy(), backend=sys.argv[4])
print(time.perf_counter() - began)
np.savetxt("kriged.csv", np.column_stack([values, variances]), delimiter=",")
"""
GSTAT = """
library(gstat)
cores <- read.csv("xyz.csv"); cells <- read.csv("cells.csv"); p <- as.numeric(commandArgs(TRUE))
taken <- system.time(k <- krige(z ~ 1, ~ x + y, cores, cells, vgm(p[1], "Exp", p[2], p[3]), debug.level = 0))
cat(taken[["elapsed"]])
write.table(k[3:4], "kriged.csv", sep = ",", row.names = FALSE, col.names = FALSE)
"""


def write_field(folder, count):
    """Gives the arguments that map it."""
    random = np.random.default_rng(0)
    xy, known = CORNER + random.random((count, 2)) * SIDE_M, min(count, 1000)
    factor = np.linalg.cholesky(150 * np.exp(-cdist(xy[:known], xy[:known]) / 120))
    pattern = (factor @ random.normal(size=known))[cdist(xy, xy[:known]).argmin(axis=1)]
    cores = pd.DataFrame(xy, columns=["x", "y"]).assign(z=60 + pattern + random.normal(0, 40**0.5, count))
    cores.to_csv(folder / "xyz.csv", index=False)
    outline = UTM.shape_in_degrees(shapely.box(*CORNER, *CORNER + SIDE_M))
    (folder / "field.geojson").write_text(json.dumps(outline.__geo_interface__))
    places = "--crs", UTM.crs, "--boundary", folder / "field.geojson", "--cell", CELL_M
    return "map", folder / "xyz.csv", "--target", "z", *places, "--out", folder / "maps"


def speed(folder, count):
    arguments = write_field(folder, count)
    with harness.stopwatch() as command:
        row = pd.read_csv(io.StringIO(harness.soilprobe(*arguments))).iloc[0]
    with harness.stopwatch() as function:
        soilprobe.map(
            arguments[1],
            "z",
            crs=UTM.crs,
            boundary=folder / "field.geojson",
            cell_m=CELL_M,
            out=folder / "maps",
        )
    print(
        f"{count:,} cores: command {command}, {harness.peak_gigabytes(*arguments):.2f} GB; function {function}"
    )
    return arguments, row, command.clock, function.clock


def against_peers(folder, peers):
    arguments, row, command_s, function_s = speed(folder, 300)
    variogram = [str(row[name]) for name in ("partial_sill", "range_m", "nugget")]
    harness.soilprobe(*arguments, "--variogram", ",".join(["exponential", *variogram]))
    with (
        rasterio.open(folder / "maps/field_z_0-30cm.tif") as values,
        rasterio.open(folder / "maps/field_z_0-30cm_se.tif") as errors,
    ):
        assert values.shape == (500, 500)
        ours = np.column_stack([values.read(1).ravel(), errors.read(1).ravel() ** 2])
        x, y = values.xy(*np.indices(values.shape).reshape(2, -1))
    pd.DataFrame({"x": x, "y": y}).to_csv(folder / "cells.csv", index=False)
    for name, (program, script, *more) in peers.items():
        (folder / "script").write_text(script)
        command = [program.absolute(), "script", *variogram, *more]
        taken = float(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)
        difference = np.abs(np.loadtxt(folder / "kriged.csv", delimiter=",") / ours - 1).max()
        print(
            f"  {name}: {taken:.1f} s, {taken / command_s:.1f}x the command "
            f"and {taken / function_s:.1f}x the function; "
            f"its map differs by at most {difference:.0e}"
        )


def accuracy(data, draws=10):
    for count in (20, 50):
        scores = []
        for _, own in stocks(data).groupby("field"):
            for seed in range(draws):
                places = own[["core", "longitude", "latitude"]]
                used = own.core.isin(
                    soilprobe.plan(count=count, candidates=places, seed=seed).core
                ).to_numpy()
                positions, truth = own[["longitude", "latitude"]].to_numpy(), own.stock.to_numpy()
                field = field_around("", positions)[0]
                surface = Surface.fit(grid_for(field), positions[used], truth[used])
                kriging = Kriging(surface.xy, surface.measured, surface.variogram)
                values, variances = kriging.predict(field.projection.to_metres(positions[~used]))
                errors, of_the_mean = values - truth[~used], truth[used].mean() - truth[~used]
                inside = np.abs(errors) * HALF_WIDTH_TO_SD <= np.sqrt(variances)
                scores.append(
                    (surface.has_skill, np.sqrt(errors @ errors / (of_the_mean @ of_the_mean)), inside.mean())
                )
        for skill, own in pd.DataFrame(scores, columns=["skill", "ratio", "coverage"]).groupby("skill"):
            print(
                f"{count} cores, {len(own)} maps {'with' if skill else 'without'} skill: RMSE {own.ratio.mean():.2f}x "
                f"the mean's, and {own.coverage.mean():.0%} of other cores inside the 90 % interval"
            )


def false_skill(draws=400):
    random = np.random.default_rng(0)
    grid = grid_for(Field("", UTM.shape_in_degrees(shapely.box(*CORNER, *CORNER + SIDE_M))))
    for count in (10, 20, 50):
        positions = (UTM.to_degrees(CORNER + random.random((count, 2)) * SIDE_M) for _ in range(draws))
        share = np.mean([Surface.fit(grid, one, random.normal(size=count)).has_skill for one in positions])
        print(f"{count} cores of pure noise: {share:.1%} of maps pass for skill")


def main():
    parser = harness.parser(__doc__.splitlines()[0])
    parser.add_argument("--pykrige", type=Path, metavar="PYTHON", help="a Python that has PyKrige")
    parser.add_argument("--gstat", type=Path, metavar="RSCRIPT", help="an Rscript that has gstat")
    options, peers = parser.parse_args(), {}
    if options.pykrige:
        peers |= {
            f"PyKrige, {backend}": (options.pykrige, PYKRIGE, backend) for backend in ("vectorized", "C")
        }
    if options.gstat:
        peers["gstat"] = options.gstat, GSTAT
    accuracy(options.data)
    false_skill()
    with tempfile.TemporaryDirectory() as folder:
        against_peers(Path(folder), peers)
        speed(Path(folder), 10_000)


if __name__ == "__main__":
    main()

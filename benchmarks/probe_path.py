"""From raw counts to ten targets, on one thread: our bundles, and scikit-learn forests loaded by joblib.

Every model is trained on the same 1,000 synthetic rows.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np
from scipy.signal import savgol_filter
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from benchmarks.harness import parser
from benchmarks.libraries import lucas_like
from soilprobe import open_emulated_probe, train
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_edge.spectra.grid import Grid

PEER = "forests.joblib"
RUNS = 3


def forests(library):
    absorbance = to_absorbance(library.on_grid(Grid.of_probe()))[0]
    derivative = FunctionTransformer(savgol_filter, kw_args={"window_length": 11, "polyorder": 2, "deriv": 1})
    for target in library.columns:
        forest = RandomForestRegressor(500, max_features=1 / 3, n_jobs=-1, random_state=0)
        pipeline = make_pipeline(derivative, StandardScaler(), forest).fit(absorbance, library.values(target))
        forest.n_jobs = 1
        yield pipeline


def measure(model, data, scan):
    """Seconds to the first prediction, seconds a depth, and peak MB."""
    command = [sys.executable, "-m", "benchmarks.first_prediction", str(model), str(data), scan]
    started = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env=os.environ | {"OMP_NUM_THREADS": "1"}
    ) as process:
        process.stdout.readline()
        return time.perf_counter() - started, *map(float, process.stdout.read().split())


def main():
    options = parser(__doc__)
    options.add_argument(
        "--models", type=Path, help="a folder in which to keep the trained models between runs"
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.parse_args().models or Path(scratch)
        library = lucas_like(1000, 10, np.arange(380.0, 2300, 2))
        if not (folder / PEER).exists():
            for method in ("auto", "rf"):
                train(library, list(library.columns), method=method).save(folder / f"{method}.soilmodel")
            joblib.dump(list(forests(library)), folder / PEER)
        with open_emulated_probe(Path(scratch, "data")) as probe:
            soil = library.parts[0]
            scan = probe.scan_core("A", [(0, 10)], soil.wavelengths, soil.reflectance[0])[0].scan_id

        for name in (PEER, "auto.soilmodel", "rf.soilmodel"):
            start, depth, peak = np.median(
                [measure(folder / name, Path(scratch, "data"), scan) for _ in range(RUNS)], 0
            )
            if name == PEER:
                peer_start, peer_depth = start, depth
            print(
                f"{name}: {1000 * depth:.2f} ms a depth ({peer_depth / depth:.0f}x), first prediction after "
                f"{start:.2f} s ({peer_start / start:.1f}x), {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()

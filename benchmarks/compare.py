"""`compare --quick` against a plain scikit-learn and cubist loop over the same 52 pipelines.

The command is timed whole: start-up, reading, the split and the report. The loop is given its features and its
split ready made.
"""

import tempfile
import warnings

import numpy as np
import pandas as pd
from cubist import Cubist
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from benchmarks import plain_plsr
from benchmarks.harness import parser, soilprobe, stopwatch
from soilprobe import Preprocess, read_library
from soilprobe_export.preprocessing.recipes import PAPER_RECIPES
from soilprobe_export.studies.compare import kennard_stone_split
from soilprobe_export.training.calibration_set import CalibrationSet


def elm(X, y, new):
    random = np.random.default_rng(0)
    weights, biases = random.normal(0, X.shape[1] ** -0.5, (X.shape[1], 128)), random.normal(size=128)
    hidden, new_hidden = (1 / (1 + np.exp(-(rows @ weights + biases))) for rows in (X, new))
    return Ridge(0.1).fit(hidden, y).predict(new_hidden)


def loop(features, y, sets, jobs):
    fit, rows = sets["calibration"], []
    for recipe, X in features.items():
        Z = StandardScaler().fit(X[fit]).transform(X)
        forest = RandomForestRegressor(500, max_features=1 / 3, n_jobs=jobs, random_state=0)
        predictions = {
            "plsr": plain_plsr.tuned(X[fit], y[fit]).predict(X),
            "cubist": Cubist(100, extrapolation=1.0, n_committees=10).fit(Z[fit], y[fit]).predict(Z),
            "rf": forest.fit(Z[fit], y[fit]).predict(Z),
            "elm": elm(Z[fit], y[fit], Z),
        }
        for method, predicted in predictions.items():
            rmse = (np.sqrt(np.mean((predicted - y)[sets[name]] ** 2)) for name in ("validation", "external"))
            rows.append((recipe, method, *rmse))
    return pd.DataFrame(rows, columns=["preprocess", "method", "rmse", "external_rmse"])


def main():
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    library = parser(__doc__).parse_args().data / "libraries/nirsoil.csv.gz"
    options = "--quantity absorbance --target c_pct --quick --split kennard-stone --instrument library"
    with tempfile.TemporaryDirectory() as out:
        with stopwatch() as ours:
            soilprobe("compare", library, *options.split(), "--out", out)
        results = pd.read_csv(f"{out}/results.csv")
    print(f"soilprobe compare: {ours}")

    data = CalibrationSet.of(read_library(library, "absorbance"), ["c_pct"], instrument="library")
    features = {
        recipe: Preprocess(data.grid, recipe).fit_transform(data.absorbance) for recipe in PAPER_RECIPES
    }
    for jobs in (1, -1):
        with stopwatch() as theirs:
            peer = loop(
                features, data.values[:, 0], kennard_stone_split(data.absorbance, data.groups).sets, jobs
            )
        print(
            f"loop, n_jobs={jobs}: {theirs}; {theirs.clock / ours.clock:.2f}x and {theirs.cpu / ours.cpu:.2f}x ours"
        )

    ours_rmse, peer_rmse = (
        t.set_index(["method", "preprocess"])[["rmse", "external_rmse"]] for t in (results, peer)
    )
    ratios = np.log(ours_rmse / peer_rmse)
    print("Our RMSE over the loop's, geometric means:")
    print(np.exp(pd.concat([ratios.groupby("method").mean(), ratios.mean().to_frame("all").T])).round(3))


if __name__ == "__main__":
    main()

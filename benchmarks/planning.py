"""The variance and bias of 15 planned cores' mean stock against 15 at random, on real fields; and plan's speed."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

import soilprobe
from benchmarks import harness

CORES = 15


def stocks(data):
    """A row for each core that reaches 30 cm, with its carbon down to there in t/ha."""
    layers = pd.read_csv(data / "cores/midwest_cores.csv").dropna()
    layers["cm"] = (layers.bottom_cm.clip(upper=30) - layers.top_cm).clip(lower=0)
    layers["stock"] = layers.cm * layers.oc_pct * layers.bulk_density_g_cm3
    cores = layers.groupby(["core", "field", "longitude", "latitude"], as_index=False)[["cm", "stock"]].sum()
    return cores[np.isclose(cores.cm, 30)]


def variance_and_bias(cores, draws):
    stock, places = cores.set_index("core").stock, cores[["core", "field", "longitude", "latitude"]]
    plans = (
        soilprobe.plan(count=CORES, per_field=True, candidates=places, seed=seed) for seed in range(draws)
    )
    means = pd.DataFrame(
        {name: np.average(stock[own.core], weights=own.weight) for name, own in plan.groupby("field")}
        for plan in plans
    )
    ratios = []
    for name, own in cores.groupby("field"):
        at_random = own.stock.var() / CORES * (1 - CORES / len(own))
        ratios.append(means[name].var() / at_random)
        bias, se = means[name].mean() - own.stock.mean(), means[name].sem()
        print(
            f"{name}: {len(own)} candidates, variance {ratios[-1]:.2f}x, bias {bias:+.3f} t/ha (SE {se:.3f})"
        )
    print(f"geometric mean: {np.exp(np.log(ratios).mean()):.3f}x the variance of simple random sampling")


def speed(folder):
    for fields, cores in ((1, 20), (200, 10_000)):
        circles = (
            shapely.Point(-88 + number % 15 / 80, 40 + number // 15 / 80).buffer(0.005, 250)
            for number in range(fields)
        )
        features = [
            {"type": "Feature", "properties": {}, "geometry": one.__geo_interface__} for one in circles
        ]
        boundary = folder / "farm.geojson"
        boundary.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        with harness.stopwatch() as command:
            harness.soilprobe("plan", boundary, "-n", cores)
        with harness.stopwatch() as function:
            soilprobe.plan(boundary, cores)
        print(f"{cores:,} cores in {fields} fields of 1,000 corners: command {command}; function {function}")


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--draws", type=int, default=1000)
    options = parser.parse_args()
    variance_and_bias(stocks(options.data), options.draws)
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder))


if __name__ == "__main__":
    main()

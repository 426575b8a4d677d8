"""How well a model trained on the 30 samples that `select` picks predicts the rest, against 30 at random."""

import numpy as np
import pandas as pd

from benchmarks.accuracy import geometric_mean, rmse
from benchmarks.harness import parser
from soilprobe import read_library, train
from soilprobe_export.adaptation.selection import select

SAMPLES, RANDOM_DRAWS = 30, 3


def errors(pool, chosen, new, targets):
    model = train(pool.take(chosen), targets)
    values = model.predict_bands(new.on_grid(model.manifest.grid)).values
    return np.array(
        [rmse(column, new.values(target)) for column, target in zip(values.T, targets, strict=True)]
    )


def main():
    data, random = parser(__doc__).parse_args().data, np.random.default_rng(0)
    ratios = {"variance": [], "kennard-stone": []}
    for (name, quantity), targets in pd.read_csv(data / "peers.csv").groupby(["set", "quantity"]).target:
        library, targets = read_library(data / f"libraries/{name}.csv.gz", quantity), list(targets)
        complete = random.permutation(
            np.flatnonzero(np.isfinite([library.values(t) for t in targets]).all(axis=0))
        )
        new, pool = (library.take(rows) for rows in np.split(complete, [len(complete) // 3]))
        draws = [
            errors(pool, random.permutation(len(pool))[:SAMPLES], new, targets) for _ in range(RANDOM_DRAWS)
        ]
        for method, results in ratios.items():
            results += list(
                errors(pool, select(pool, SAMPLES, method=method), new, targets) / np.mean(draws, axis=0)
            )
    for method, results in ratios.items():
        print(f"{method}: RMSE {geometric_mean(results):.3f} of that from random samples")


if __name__ == "__main__":
    main()

"""Speed at the size of LUCAS, on synthetic soil: cross-validation of PLSR, and `sweep`."""

import contextlib
import io
import tempfile
from pathlib import Path

import numpy as np
from ikpls.fast_cross_validation.numpy import PLS
from sklearn.cross_decomposition import PLSRegression

from benchmarks.harness import parser, peak_gigabytes, stopwatch
from benchmarks.libraries import ROWS, lucas_like, write_csv
from soilprobe import PLSR

FOLDS, COMPONENTS = 5, 40


def ours(X, y, fold_of):
    return PLSR(max_components=COMPONENTS).rmse_curve(X, y, [fold_of == fold for fold in range(FOLDS)])


def scikit_learn(X, y, fold_of):
    squares = np.zeros(COMPONENTS)
    for test in (fold_of == fold for fold in range(FOLDS)):
        model = PLSRegression(COMPONENTS, scale=False).fit(X[~test], y[~test])
        path = (model.transform(X[test]) * model.y_loadings_).cumsum(axis=1) + y[~test].mean()
        squares += ((path - y[test, None]) ** 2).sum(axis=0)
    return np.sqrt(squares / len(y))


def ikpls(X, y, fold_of):
    def squares(measured, predicted):
        return ((predicted - measured) ** 2).sum(axis=(1, 2))

    with contextlib.redirect_stdout(io.StringIO()):
        folds = PLS(algorithm=2, scale_X=False, scale_Y=False).cross_validate(
            X, y[:, None], COMPONENTS, fold_of, squares, n_jobs=1, verbose=0
        )
    return np.sqrt(sum(folds.values()) / len(y))


def cross_validation(library):
    X, y = -np.log10(library.parts[0].reflectance[:, ::4]), library.values("carbon_pct")
    best = {}
    for method, runs in ((ours, 5), (ikpls, 5), (scikit_learn, 1)):
        for _ in range(runs):
            with stopwatch() as taken:
                curve = method(X, y, np.arange(ROWS) % FOLDS)
            best[method] = min(best.get(method, np.inf), taken.clock)
        ratio = best[method] / best[ours]
        print(
            f"PLSR CV, {method.__name__}: {best[method]:.2f} s, {ratio:.2f}x ours; least RMSECV {curve.min():.6f}"
        )


def main():
    parser(__doc__).parse_args()
    library = lucas_like()
    cross_validation(library)
    with tempfile.TemporaryDirectory() as folder:
        write_csv(library, path := Path(folder, "lucas.csv"))
        del library
        options = "--quantity reflectance --target carbon_pct --instrument library --input raw"
        with stopwatch() as taken:
            gigabytes = peak_gigabytes("sweep", path, *options.split(), "--out", folder)
        cells = len(Path(folder, "results.csv").read_text().splitlines()) - 1
        print(f"sweep of {cells} cells, from the CSV to the report: {taken}, {gigabytes:.2f} GB at most")


if __name__ == "__main__":
    main()

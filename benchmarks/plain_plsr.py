"""What `train --method plsr` replaces, for `benchmarks.commands`: plain_plsr.py CSV MODEL TARGET...

Nested 10-fold cross-validation in scikit-learn, on the same bands. It gives no intervals, ONNX or card.
"""

import sys

import joblib
import numpy as np
import pandas as pd
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold

FOLDS = KFold(10, shuffle=True, random_state=0)


def tuned(X, y):
    """One 30-component fit a fold scores every count, as a careful user would do it."""
    squares = np.zeros(30)
    for fit, test in FOLDS.split(X):
        model = PLSRegression(30, scale=False).fit(X[fit], y[fit])
        path = (model.transform(X[test]) * model.y_loadings_).cumsum(axis=1) + y[fit].mean()
        squares += ((path - y[test, None]) ** 2).sum(axis=0)
    return PLSRegression(squares.argmin() + 1, scale=False).fit(X, y)


def main(library, output, *targets):
    table = pd.read_csv(library)
    bands = [name for name in table if name[0].isdigit()]
    centres = np.round(np.array(bands, float) / 4) * 4
    binned = table[bands].T.groupby(centres).mean().T
    absorbance = -np.log10(np.hstack([binned.loc[:, :1008], binned.loc[:, 1076:2208]]))
    X, models = savgol_filter(absorbance, 11, 2, deriv=1), []
    for y in table[list(targets)].to_numpy().T:
        errors = [tuned(X[fit], y[fit]).predict(X[test]) - y[test] for fit, test in FOLDS.split(X)]
        print(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
        models.append(tuned(X, y))
    joblib.dump(models, output)


if __name__ == "__main__":
    main(*sys.argv[1:])

import numpy as np
import pandas as pd
import pytest
from statsmodels.regression.linear_model import OLS
from statsmodels.tools import add_constant

from soilprobe import MLR, PCR, PLSR, Stepwise
from soilprobe_export.models.cross_products import CrossProducts, FoldProducts
from soilprobe_export.models.folds import assign_folds
from soilprobe_export.models.solvers import InfeasibleError
from tests.export.libraries import nirsoil_reference


# Cross-products square the condition number, which costs up to 3e-7 % carbon against R.
@pytest.mark.parametrize(
    ("name", "estimator", "tolerance"),
    [("plsr", PLSR(), 1e-7), ("plsr_scaled", PLSR(scale=True), 1e-8), ("pcr", PCR(), 1e-7)],
)
def test_predictions_match_r(shared, name, estimator, tolerance):
    X, y, test = nirsoil_reference(shared)
    for column, expected in pd.read_csv(shared / f"reference/models/{name}.csv", index_col="row").items():
        estimator.set_params(n_components=int(column.removeprefix("ncomp")))
        np.testing.assert_allclose(estimator.fit(X, y).predict(test), expected, rtol=0, atol=tolerance)


def test_least_squares_matches_r(shared):
    X, y, test = nirsoil_reference(shared)
    expected = pd.read_csv(shared / "reference/models/lm_20nm.csv").pred
    np.testing.assert_allclose(MLR().fit(X[:, ::5], y).predict(test[:, ::5]), expected, rtol=0, atol=1e-6)


def test_least_squares_survives_a_feature_that_others_determine():
    X = np.random.default_rng(0).normal(size=(20, 3))
    X = np.column_stack([X, X.sum(axis=1), np.ones(20)])
    np.testing.assert_allclose(MLR().fit(X, X[:, 0] - X[:, 1]).predict(X), X[:, 0] - X[:, 1], atol=1e-9)


def test_least_squares_with_more_bands_than_rows_is_infeasible():
    with pytest.raises(InfeasibleError, match="5 bands and 5 rows"):
        MLR().fit(np.eye(5), np.arange(5))


def stepwise_by_statsmodels(X, y):
    def p_values(columns):
        return OLS(y, np.column_stack([np.ones(len(y)), X[:, columns]])).fit().pvalues[1:]

    chosen, exits = [], 0
    while True:
        entries = {j: p_values([*chosen, j])[-1] for j in range(X.shape[1]) if j not in chosen}
        if entries and min(entries.values()) < 0.05:
            chosen.append(min(entries, key=entries.get))
        elif chosen and p_values(chosen).max() > 0.10:
            del chosen[p_values(chosen).argmax()]
            exits += 1
        else:
            return sorted(chosen), exits


def test_stepwise_matches_a_plain_statsmodels_loop(shared):
    X, y, test = nirsoil_reference(shared)
    all_exits = 0
    for first in range(3):
        bands, model = slice(first, None, 9), Stepwise()
        chosen, exits = stepwise_by_statsmodels(X[:, bands], y)
        assert np.flatnonzero(model.fit(X[:, bands], y).coef_).tolist() == chosen
        expected = (
            OLS(y, add_constant(X[:, bands][:, chosen]))
            .fit()
            .predict(add_constant(test[:, bands][:, chosen]))
        )
        np.testing.assert_allclose(model.predict(test[:, bands]), expected, rtol=0, atol=1e-6)
        all_exits += exits
    assert all_exits > 0


def test_the_cross_validation_curve_matches_r(shared):
    X, y, _ = nirsoil_reference(shared)
    curve = PLSR().rmse_curve(X, y, [np.arange(len(y)) % 10 == fold for fold in range(10)])
    np.testing.assert_allclose(
        curve, pd.read_csv(shared / "reference/models/plsr_cv.csv").rmsecv, atol=1e-8, rtol=0
    )


def test_a_folds_products_are_those_of_the_other_rows():
    random = np.random.default_rng(0)
    X, y, first = random.normal(5, 1, (30, 4)), random.normal(3, 1, 30), np.arange(30) < 7
    fold, direct = next(iter(FoldProducts(X, y, [~first, first]))), CrossProducts.of(X[7:], y[7:])
    for name, value in vars(direct).items():
        np.testing.assert_allclose(getattr(fold.training, name), value, atol=1e-12)
    np.testing.assert_allclose(fold.x, X[:7] - direct.x_mean)


def test_fitting_for_noise_equals_fitting_on_noisy_copies():
    random = np.random.default_rng(0)
    X, noise = random.normal(size=(20, 6)), random.normal(size=(20, 3, 6))
    y = X.sum(axis=1)
    copies = (X[:, None] + np.hstack([noise, -noise])).reshape(-1, 6)
    np.testing.assert_allclose(PLSR(3).fit(X, y, noise=noise).coef_, PLSR(3).fit(copies, y.repeat(6)).coef_)


def test_replicates_do_not_talk_tuning_into_more_components():
    random = np.random.default_rng(0)
    groups = np.arange(30).repeat(4)
    X, y = random.normal(size=(30, 60))[groups], random.normal(size=30)[groups]
    assert PLSR().fit(X, y, groups=groups).n_components_ < 4 < PLSR().fit(X, y).n_components_


def test_folds_keep_groups_whole_and_share_out_a_rare_target():
    groups = np.arange(50).repeat(3)
    known = np.column_stack([np.ones(150, bool), groups % 10 == 0])
    fold_of = assign_folds(groups, 5, 0, known)
    assert (fold_of.reshape(50, 3) == fold_of[::3, None]).all()
    assert np.bincount(fold_of).tolist() == [30] * 5
    assert set(fold_of[known[:, 1]]) == set(range(5))

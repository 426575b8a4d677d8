import re

import cubist
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from soilprobe import ELM, MLR, PCR, PLSR, Auto, Cubist, Forest, Preprocess, Stepwise, train
from soilprobe_edge.errors import BundleError, InputError
from soilprobe_edge.model.runtime import Session
from soilprobe_edge.spectra.absorbance import to_fixed_point
from soilprobe_edge.spectra.grid import Grid, Segment
from soilprobe_export.graphs import convert
from soilprobe_export.library.synthetic import synthetic_library
from soilprobe_export.preprocessing.integer_graph import write_features
from soilprobe_export.preprocessing.recipes import PAPER_RECIPES
from tests.export.libraries import nirsoil_reference
from tests.export.test_convert import through_onnx

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

SMALL = [PLSR(), PCR(), Stepwise(), ELM(sizes=(8, 64)), Forest(20), Cubist((2,), (3,))]


@parametrize_with_checks([*SMALL, MLR(), Auto()])
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


def curved(rows, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (rows, 4))
    return X, 3 + np.abs(X[:, 0]) * 2 + X[:, 1] + 0.3 * np.sin(9 * X[:, 2])


@pytest.mark.parametrize("estimator", SMALL, ids=lambda estimator: type(estimator).__name__)
def test_tiny_values_fit_as_well_as_ordinary_ones(estimator):
    (X, y), (new, truth) = curved(200), curved(100, seed=1)
    ordinary = estimator.fit(X, y).score(new, truth)
    assert estimator.fit(X * 1e-10, y * 1e-6).score(new * 1e-10, truth * 1e-6) == pytest.approx(
        ordinary, abs=0.02
    )
    assert ordinary > 0.35


def test_the_elm_is_tuned_to_the_data():
    X, y = curved(300)
    on_signal, on_noise = (
        ELM().fit(X, y).settings,
        ELM().fit(X, np.random.default_rng(0).permutation(y)).settings,
    )
    assert on_signal["ridge"] * 100 < on_noise["ridge"]


def test_the_forests_graph_takes_the_same_branch_at_every_threshold():
    X, y = curved(60)
    forest = Forest(20).fit(X, y)
    # Splits fall on training values.
    near = np.vstack([X + step * forest.scaling_.sd * 2.0**-24 for step in range(-3, 4)])
    assert np.ptp(forest.predict(near).reshape(7, -1), axis=0).max() > 0.01
    np.testing.assert_allclose(through_onnx(forest, near), forest.predict(near), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "committees", "max_distance"),
    [("raw", 1, 63.6), ("raw", 10, 68.6), ("gap", 10, 68.4), ("gap1000", 1, 65.4), ("gap1000", 10, 68.1)],
)
def test_cubist_matches_r(shared, name, committees, max_distance):
    X, y, test = nirsoil_reference(shared)
    if name != "raw":
        taps = np.r_[[1] * 5, [0] * 11, [-1] * 5] / 80 * (1000 if name == "gap1000" else 1)
        X, test = (np.array([np.convolve(row, taps, "valid") for row in rows]) for rows in (X, test))
    expected = pd.read_csv(shared / f"reference/models/cubist_{name}.csv")
    model = Cubist((committees,), (5,), scale=False, max_distance=max_distance).fit(X, y)
    for model.neighbours_ in (0, 5):
        for predicted in (model.predict(test), through_onnx(model, test)):
            np.testing.assert_allclose(
                predicted, expected[f"c{committees}_n{model.neighbours_}"], atol=1e-5, rtol=0
            )


def by_the_library(X, y, new, committees, neighbours=0, max_distance=None):
    library = cubist.Cubist(
        100, extrapolation=1.0, n_committees=committees, neighbors=neighbours or None
    ).fit(X, y)
    library.model_ = re.sub(r'maxd="[^"]*"', f'maxd="{max_distance}"', library.model_)
    return library.predict(new)


def test_one_rule_extrapolates_in_onnx_as_in_the_library():
    X, new = np.linspace(0, 1, 50)[:, None], np.array([[0.5], [10.0]])
    y = 2.1234 + 3.4567 * X[:, 0]
    exported = through_onnx(Cubist((1,), (0,), scale=False).fit(X, y), new)
    np.testing.assert_allclose(exported, by_the_library(X, y, new, 1), atol=1e-5)
    assert exported == pytest.approx([3.85, 9.04], abs=0.02)


@pytest.mark.parametrize("committees", [1, 20, 25])
@pytest.mark.parametrize(("neighbours", "max_distance"), [(0, None), (9, 0.9), (5, 0.2)])
def test_committees_in_onnx_equal_the_library(committees, neighbours, max_distance):
    (X, y), (new, _) = curved(150), curved(80, seed=1)
    model = Cubist((committees,), (neighbours,), scale=False, max_distance=max_distance).fit(X, y)
    expected = by_the_library(X, y, new * 1.3, committees, neighbours, max_distance)
    np.testing.assert_allclose(through_onnx(model, new * 1.3), expected, atol=1e-5)


def test_tuning_may_take_a_small_committee_from_a_large_one():
    X, y = curved(150)
    large = Cubist((20,), (0,)).fit(X, y)
    large.committees_ = 5
    np.testing.assert_allclose(large.predict(X), Cubist((5,), (0,)).fit(X, y).predict(X))


LIBRARY = synthetic_library(50)


def predictions_of(method, **options):
    model = train(
        LIBRARY, ["clay_pct", "carbon_pct"], method=method, interval_nm=50, preprocess="d1", **options
    )
    model.self_test()
    return model.predict_bands(LIBRARY.on_grid(model.manifest.grid)).values


@pytest.mark.parametrize("method", ["pcr", "mlr", "stepwise", "cubist", "rf", "elm"])
def test_every_method_trains_and_the_seed_alone_decides_it(method):
    once, again = predictions_of(method, jobs=1), predictions_of(method, jobs=2)
    np.testing.assert_array_equal(once, again)
    assert np.corrcoef(once[:, 0], LIBRARY.values("clay_pct"))[0, 1] > 0.9


@pytest.mark.parametrize(
    "own",
    [make_pipeline(StandardScaler(), Ridge(0.1)), make_pipeline(StandardScaler(), RandomForestRegressor(10))],
)
def test_a_users_own_regressor_exports_through_skl2onnx(own):
    once = predictions_of(own, jobs=1)
    np.testing.assert_array_equal(once, predictions_of(own, jobs=1))
    assert np.corrcoef(once[:, 0], LIBRARY.values("clay_pct"))[0, 1] > 0.9


def test_a_regressor_without_a_converter_is_refused():
    with pytest.raises(InputError, match="KernelRidge cannot be written as ONNX"):
        predictions_of(KernelRidge(), jobs=1)


def test_a_regressor_that_its_graph_does_not_reproduce_is_refused(monkeypatch):
    predict = Ridge.predict
    monkeypatch.setattr(Ridge, "predict", lambda self, X: predict(self, X) + 0.01)
    with pytest.raises(BundleError, match="differs from the fitted model"):
        predictions_of(Ridge(), jobs=1)


@pytest.mark.parametrize("recipe", [*PAPER_RECIPES, "raw"])
def test_every_recipe_exports_with_every_method(shared, recipe):
    """On real soil, and on rows that the models have not seen."""
    X, y, test = nirsoil_reference(shared)
    thinned = X[::4, ::4], test[:, ::4]
    preprocess = Preprocess(Grid(16.0, (Segment(1100.0, thinned[0].shape[1]),)), recipe).fit(thinned[0])
    features, new = map(preprocess.transform, thinned)
    for estimator in [*SMALL, MLR()]:
        integers = write_features(preprocess.spec_)
        values = convert.write(
            estimator.fit(features, y[::4]), integers.astype(np.float64) * preprocess.spec_.units
        )
        session = Session(integers.graph.serialise({"values": values}))
        exported = session.run(to_fixed_point(thinned[1])[0], ["values"])[0][:, 0]
        np.testing.assert_allclose(exported, estimator.predict(new), rtol=0, atol=1e-4 * y.std())

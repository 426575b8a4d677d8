from dataclasses import replace

import numpy as np
from sklearn.gaussian_process import kernels as theirs

from soilprobe import read_library
from soilprobe_edge.model.runtime import Session
from soilprobe_export.graphs.builder import Graph
from soilprobe_export.models.kernels import Matern, Same, predictor, spectral_kernel
from soilprobe_export.models.points import points_of
from soilprobe_export.training.options import Options
from soilprobe_export.training.problem import prepare
from tests.export.libraries import synthetic_table


def points(rows, seed):
    random = np.random.default_rng(seed)
    return {
        "spectrum": random.normal(size=(rows, 3)),
        "depth": random.uniform(0, 100, (rows, 1)),
        "core": random.integers(4, size=rows),
        "field": random.integers(2, size=rows),
    }


def composed(scale):
    by_depth = Same("core") * Matern("depth", np.array([[1 / 30]]))
    return 0.1 * Same("field") + spectral_kernel(scale * np.eye(3), 0.3) + 2 * by_depth


def test_terms_for_spectrum_field_core_and_depth_compose_as_scikit_learns_do():
    a, b = points(7, 0), points(5, 1)
    spectral = theirs.Matern(3**0.5, nu=1.5) + 0.3 * theirs.DotProduct(0) + 1
    expected = (
        spectral(0.5 * a["spectrum"], 0.5 * b["spectrum"])
        + 0.1 * np.equal.outer(a["field"], b["field"])
        + 2
        * np.equal.outer(a["core"], b["core"])
        * theirs.Matern(30 * 3**0.5, nu=1.5)(a["depth"], b["depth"])
    )
    np.testing.assert_allclose(composed(0.5).between(a, b), expected)
    np.testing.assert_allclose(composed(0.5).diagonal(a), composed(0.5).between(a, a).diagonal())


def test_a_predictor_of_several_kernels_is_their_covariances_times_the_weights():
    new, centres, weights = points(7, 0), points(5, 1), np.random.default_rng(2).normal(size=(2, 5))
    kernels = [composed(0.5), composed(2)]
    expected = np.column_stack(
        [k.between(new, centres) @ own for k, own in zip(kernels, weights, strict=True)]
    )
    np.testing.assert_allclose(predictor(kernels, centres, weights)(new), expected)


def test_the_same_lines_write_onnx():
    new, centres, weights = points(7, 0), points(5, 1), np.random.default_rng(2).normal(size=(1, 5))
    kernel, graph = spectral_kernel(np.triu(np.ones((3, 3))), 0.3), Graph("scores", np.float64, 3)
    inputs = {"spectrum": graph.input}
    outputs = {
        "between": kernel.between(inputs, centres),
        "sum": predictor([kernel], centres, weights)(inputs),
    }
    between, summed = Session(graph.serialise(outputs)).run(new["spectrum"], list(outputs))
    np.testing.assert_allclose(between, kernel.between(new, centres))
    np.testing.assert_allclose(summed, between @ weights.T)


def test_depths_and_places_reach_the_fitting_in_every_fold():
    table = synthetic_table(30).assign(top_cm=np.arange(30) % 10 * 10, longitude=np.arange(30) // 10 * 0.01)
    table = table.assign(bottom_cm=table.top_cm + 10, latitude=60.0)
    table.loc[0, "carbon_pct"] = np.nan
    _, problem = prepare(read_library(table, "reflectance"), ["carbon_pct"], Options(interval_nm=20))
    seen = []
    replace(problem, learn=lambda rows: seen.append(rows)).fit(without_fold=0)
    (rows,), used = seen, table.set_index("id").loc[seen[0].samples.ids]
    given = points_of(rows.samples)

    assert 20 < len(rows) < 29
    np.testing.assert_array_equal(rows.values[:, 0], used.carbon_pct)
    np.testing.assert_array_equal(given["depth"][:, 0], used.top_cm + 5)
    np.testing.assert_array_equal(
        Same("core").between(given, given), np.equal.outer(*[used.core_id.to_numpy()] * 2)
    )
    assert len(set(given["field"])) == len(rows)
    # At 60 degrees north, a hundredth of a degree east is 556 m.
    metres = np.linalg.norm(given["place"] - given["place"][0], axis=1)
    np.testing.assert_allclose(metres, used.longitude * 55_597, atol=0.1)

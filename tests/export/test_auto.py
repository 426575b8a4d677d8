import io

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

from soilprobe import Library, read_library, train
from soilprobe_edge.errors import InputError
from soilprobe_export.library.synthetic import synthetic_library
from soilprobe_export.models.auto import processes
from soilprobe_export.models.auto.search import Block, Covariance, CovarianceSearch
from tests.export.libraries import COARSE, saved, synthetic_table
from tests.support import refusal, run

QUICK = {"interval_nm": 20, "jobs": 1}
TRAIN = ["--quantity", "reflectance", "--interval", 20, "--jobs", 1]


def random_block(rows=40, components=5):
    random = np.random.default_rng(0)
    scores = random.normal(size=(rows, components))
    y = np.sin(scores[:, 0]) + random.normal(0, 0.1, rows)
    return Block(scores, y, random.uniform(0.5, 2, rows))


def test_the_search_follows_the_true_gradient():
    random, block = np.random.default_rng(1), random_block()
    search = CovarianceSearch(np.linalg.qr(random.normal(size=(12, 5)))[0], np.arange(400.0, 520, 10), 0.5)
    point = search.start + random.normal(0, 0.3, len(search.start))
    numeric = approx_fprime(point, lambda at: search.cost(at, [block])[0], 1e-6)
    np.testing.assert_allclose(search.cost(point, [block])[1], numeric, atol=1e-3)


def test_without_noise_the_fit_is_the_textbook_process():
    block, kernel = random_block(), Covariance(0.5 * np.eye(5), linear=0.3, error_variance=0.05)
    equations = processes.NormalEquations(kernel, block.scores)
    equations.add(block, block.scores, np.empty((40, 0, 5)), np.arange(40))

    x, scale = block.scores / 2, kernel.reweighted(block, kernel.solve(block)).weights ** -0.5
    distances = np.linalg.norm(x[:, None] - x, axis=2)
    signal = (1 + distances) * np.exp(-distances) + 0.3 * x @ x.T + 1
    errors = np.diag(0.05 * scale**2)
    np.testing.assert_allclose(equations.solve(), np.linalg.solve(signal + errors, block.y), atol=1e-4)


def errors_on(model, library, column=0):
    predictions = model.predict_bands(library.on_grid(model.manifest.grid))
    return predictions.values[:, column] - library.values(model.manifest.targets[column].name), predictions


def rms(errors):
    return np.sqrt(np.nanmean(errors**2))


def test_on_real_soil_it_beats_plsr_and_knows_its_own_error(shared):
    library = read_library(shared / "data/libraries/saopaulo_two_depths.csv.gz", "ln-absorbance")
    cores = np.array([int(name[1:]) for name in library.text("core_id")])
    training, new = (library.take(np.flatnonzero(rows)) for rows in (cores % 3 == 0, cores % 3 != 0))
    auto, plsr = (train(training, ["clay_pct"], method=one, group="core_id") for one in ("auto", "plsr"))
    errors, predictions = errors_on(auto, new)
    clay, widths = new.values("clay_pct"), (predictions.high - predictions.low)[:, 0]

    assert rms(errors) < 0.92 * rms(errors_on(plsr, new)[0])
    assert auto.manifest.targets[0].validation.rmse == pytest.approx(rms(errors), rel=0.2)
    assert 0.85 < np.mean((predictions.low[:, 0] <= clay) & (clay <= predictions.high[:, 0])) < 0.95
    assert rms(errors[widths > np.median(widths)]) > 1.2 * rms(errors[widths < np.median(widths)])
    assert np.mean([bool(flags) for flags in predictions.flags]) < 0.05


def test_a_library_larger_than_the_centres_is_still_learned_from(monkeypatch):
    library, new = synthetic_library(300, wavelengths=COARSE), synthetic_library(200, 1, COARSE)
    whole = rms(errors_on(train(library, ["carbon_pct"], **QUICK), new)[0])
    monkeypatch.setattr(processes, "MOST_CENTRES", 60)
    monkeypatch.setattr(processes, "_BLOCK_ROWS", 100)
    sampled = train(library, ["carbon_pct"], **QUICK)
    assert sampled.manifest.targets[0].settings["centres"] == 60
    assert rms(errors_on(sampled, new)[0]) < 1.15 * whole


def test_a_library_far_smoother_than_the_probe_does_not_drown_in_its_noise():
    library, new = synthetic_library(150), synthetic_library(200, 1)
    auto, plsr = (train(library, ["carbon_pct"], method=one) for one in ("auto", "plsr"))
    # Synthetic soil is nearly linear, which suits PLSR. Drowned, the blend is far behind it.
    assert rms(errors_on(auto, new)[0]) < 1.05 * rms(errors_on(plsr, new)[0])


def test_a_view_that_misses_a_target_does_not_spoil_it():
    """SNV takes out the brightness, which is much of what shows synthetic clay."""
    library, new = synthetic_library(300), synthetic_library(500, 1)
    auto, plsr = (train(library, ["clay_pct"], method=one, group="core_id") for one in ("auto", "plsr"))
    assert rms(errors_on(auto, new)[0]) < rms(errors_on(plsr, new)[0])


def with_values(library, **columns):
    return Library.from_arrays(
        library.parts[0].wavelengths, library.parts[0].reflectance, columns, library.ids
    )


def test_shuffled_values_show_no_skill_and_are_flagged_weak():
    library = synthetic_library(80, wavelengths=COARSE)
    clay = library.values("clay_pct")
    library = with_values(library, clay=clay, shuffled=np.random.default_rng(0).permutation(clay))
    model = train(library, ["clay", "shuffled"], **QUICK)
    assert model.manifest.targets[1].validation.r2 < 0.05
    assert all(
        "weak_model:shuffled" in flags and "weak_model:clay" not in flags
        for flags in errors_on(model, library)[1].flags
    )


def test_values_intervals_and_scores_are_in_the_labs_unit():
    """Amounts are fitted as square roots. A signed target is not, and nothing clamps it."""
    library = synthetic_library(80, wavelengths=COARSE)
    carbon = library.values("carbon_pct")
    results = {}
    for unit, values in {"%": carbon, "mg/kg": carbon * 1e4, "per mil": -carbon}.items():
        rows = with_values(library, c=values)
        model = train(rows, ["c"], units={"c": unit}, **QUICK)
        errors, predictions = errors_on(model, rows)
        assert model.manifest.targets[0].unit == unit
        assert rms(errors) < 0.35 * values.std()
        results[unit] = np.append(predictions.numbers(), model.manifest.targets[0].validation.rmse)
    np.testing.assert_allclose(results["mg/kg"], results["%"] * 1e4, rtol=0.02, atol=50)


@pytest.mark.parametrize("method", ["auto", "plsr"])
def test_a_composition_sums_to_its_whole_within_bounds(tmp_path, method):
    parts, bundle = ["sand_pct", "silt_pct", "clay_pct"], tmp_path / "m.soilmodel"
    targets = [word for name in ["carbon_pct", *parts] for word in ("--target", name)]
    library = saved(synthetic_table(60).round(dict.fromkeys(parts, 0)), tmp_path / "library.csv")
    run(
        "train", library, *TRAIN, *targets, "--composition", ",".join(parts), "--method", method, "-o", bundle
    )
    strange = synthetic_table(20, seed=1)
    strange.loc[10:, "2100":] *= 0.3
    table = pd.read_csv(
        io.StringIO(run("predict", bundle, saved(strange, tmp_path / "new.csv"), *TRAIN[:2]).stdout)
    )

    np.testing.assert_allclose(table[parts].sum(axis=1), 100, atol=1e-6)
    assert table.filter(regex="sand|silt|clay").stack().between(0, 100).all()
    assert table["flags"][10:].str.contains("out_of_domain").all()
    assert (tmp_path / "m.card.html").read_text().count("<img") == 10


def test_parts_that_make_no_whole_are_refused():
    with pytest.raises(InputError, match=r"add up to between .* not to one whole"):
        train(synthetic_library(60), ["clay_pct", "silt_pct"], composition=["clay_pct", "silt_pct"])


def test_ten_folds_and_six_cores_are_reconciled_before_fitting(tmp_path):
    library, options = (
        saved(synthetic_table(60), tmp_path / "l.csv"),
        ["--target", "clay_pct", "--group", "core_id"],
    )
    said = run("train", library, *TRAIN, *options, "--method", "plsr", "-o", tmp_path / "m").stderr
    assert said.index("uses 6 folds, not 10, because there are only 6 groups") < said.index("Fitting")
    assert "not for auto" in refusal(
        "train", library, *TRAIN, *options, "--components", 3, "-o", tmp_path / "m"
    )


def test_the_smallest_library_and_an_almost_constant_target_train():
    library = with_values(synthetic_library(12, wavelengths=COARSE), rare=np.eye(12)[0])
    assert np.isfinite(errors_on(train(library, ["rare"], **QUICK), library)[1].numbers()).all()


def test_the_seed_alone_decides_the_model():
    library = synthetic_library(40, wavelengths=COARSE)
    first, second, other = (
        errors_on(train(library, ["clay_pct"], interval_nm=20, jobs=jobs, seed=seed), library)[1].numbers()
        for jobs, seed in ((1, 0), (2, 0), (2, 1))
    )
    assert first == second != other

import html
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from soilprobe import Library, Model
from soilprobe_export.library.synthetic import synthetic_library
from soilprobe_export.models.folds import assign_folds
from soilprobe_export.studies.compare import compare
from soilprobe_export.studies.jobs import Runner
from soilprobe_export.studies.sweep import sweep
from soilprobe_export.training.calibration_set import CalibrationSet
from tests.export.libraries import saved, synthetic_table
from tests.support import refusal, run

INDICATORS = ["r2", "r2_adj", "ccc", "mse", "rmse", "bias", "msec", "rmsec", "rpd", "rpiq"]
AWKWARD = "<b>$clay_$ '%'"


@pytest.fixture
def reading(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(synthetic_table(100).rename(columns={"clay_pct": AWKWARD}), "my soils.csv")
    return ["my soils.csv", "--quantity", "reflectance", "--group", "core_id", "--target", AWKWARD]


def train_the_winner(folder):
    page = Path(folder, "report.html").read_text()
    assert "<b>" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    run(*shlex.split(html.unescape(re.search(r"<pre>(.*?)</pre>", page)[1]))[1:])
    return Model.open("best.soilmodel").manifest


def test_compare_ranks_pipelines_and_its_winner_trains(reading):
    some = [
        "--preprocess",
        "d1",
        "--preprocess",
        "snv",
        "--method",
        "plsr",
        "--method",
        "rf",
        "--method",
        "mlr",
    ]
    run("compare", *reading, *some, "--interval", 20, "--out", "out", "--jobs", 1)
    results = pd.read_csv("out/results.csv")
    feasible = results[results.method != "mlr"]
    assert len(results) == 6
    assert feasible[INDICATORS].notna().all(axis=None)
    assert feasible.r2_adj.is_monotonic_decreasing
    assert results[results.method == "mlr"].note.str.contains("infeasible").all()
    assert sorted(path.name for path in Path("out").iterdir()) == ["report.html", "results.csv"]

    manifest = train_the_winner("out")
    assert (manifest.method, manifest.targets[0].settings["preprocess"]) == (
        results.method[0],
        results.preprocess[0],
    )
    assert (manifest.grid.interval_nm, manifest.provenance["held_out"]) == (20, "core_id")


def test_the_papers_two_stages_and_split(reading):
    stages = ["--target", "carbon_pct", "--screen", "carbon_pct", "--split", "kennard-stone"]
    run(
        "compare",
        *reading,
        *stages,
        "--method",
        "elm",
        "--quick",
        "--interval",
        10,
        "--out",
        "out",
        "--jobs",
        1,
    )
    results = pd.read_csv("out/results.csv")
    screened, carried = results[results.target == "carbon_pct"], results[results.target == AWKWARD]
    assert len(screened) == 13
    assert set(carried.preprocess) == set(screened.nlargest(3, "r2_adj").preprocess)
    assert set(zip(results.calibration_n, results.n, results.external_n, strict=True)) == {(50, 20, 30)}


def test_external_rows_have_no_say():
    data = CalibrationSet.of(synthetic_library(80, depths=1), ["clay_pct"], interval_nm=20)
    options = {
        "recipes": ["d1", "sg", "snv"],
        "methods": ["plsr"],
        "split": "kennard-stone",
        "runner": Runner(1),
    }
    first = compare(data, **options)
    data.values[first.splits["clay_pct"].sets["external"]] *= -3
    for before, after in zip(
        first.ranked("clay_pct"), compare(data, **options).ranked("clay_pct"), strict=True
    ):
        np.testing.assert_array_equal(before.predicted, after.predicted)
        assert after.scores["external"].rmse > 10 * before.scores["external"].rmse


def test_sweep_reports_every_cell_and_its_winner_trains(reading):
    design = [
        "--interval",
        10,
        "--interval",
        40,
        "--size",
        50,
        "--size",
        100,
        "--repeats",
        3,
        "--components",
        8,
    ]
    run("sweep", *reading, *design, "--out", "out", "--jobs", 1)
    results = pd.read_csv("out/results.csv")
    assert len(results) == 4 * 2 * 2 * 3
    infeasible = (results.method == "mlr") & (results.bands >= results["size"] * 0.8)
    assert 0 < infeasible.sum() < 12
    assert ((results.grade == "infeasible") == infeasible).all()
    assert (results[~infeasible][["rmsecv_sd", "r2_sd"]] > 0).all(axis=None)
    grades = pd.cut(
        results.r2,
        [-np.inf, 0.5, 0.65, 0.81, 0.9, 1],
        labels=["unsuccessful", "poor", "fair", "good", "excellent"],
    )
    assert list(grades[~infeasible]) == list(results.grade[~infeasible])

    best, manifest = results.loc[results[results["size"] == 100].rmsecv.idxmin()], train_the_winner("out")
    assert (manifest.method, manifest.targets[0].settings["preprocess"]) == (best.method, best.preprocess)
    assert manifest.targets[0].validation.rmse == pytest.approx(best.rmsecv, rel=0.25)


def test_sweep_equals_scikit_learn_on_thinned_standardised_spectra():
    random, wavelengths = np.random.default_rng(0), np.arange(400.0, 600, 2)
    absorbance = random.integers(2**22, 2**23, (60, 100)) / 2**24
    y = absorbance[:, 10] - absorbance[:, 40] + random.normal(0, 0.05, 60)
    library = Library.from_arrays(wavelengths, 10**-absorbance, {"y": y})
    data = CalibrationSet.of(library, ["y"], instrument="library", interval_nm=2)
    design = {"intervals_nm": [10], "sizes": [60], "inputs": ["raw"], "repeats": 1, "components": 4}
    outcomes = sweep(data, methods=["mlr", "plsr"], runner=Runner(1), **design).outcomes

    folds = PredefinedSplit(assign_folds(np.arange(60), 5, 0))
    for outcome, peer in zip(outcomes, [LinearRegression(), PLSRegression(4, scale=True)], strict=True):
        predicted = cross_val_predict(peer, absorbance[:, ::5], y, cv=folds)
        assert outcome.rmsecv[0] == pytest.approx(np.sqrt(np.mean((predicted - y) ** 2)), rel=1e-9)


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("compare", ["--preprocess", "sg(w=2)"], "w must be odd"),
        ("compare", ["--screen", "sand_pct"], "sand_pct, which is not a target"),
        ("compare", ["--scheduler", "nonsense://127.0.0.1:1"], "no Dask scheduler answers"),
        ("sweep", ["--size", "101"], "cannot draw 101 rows from 100"),
    ],
)
def test_a_bad_design_is_refused_before_any_work(reading, command, options, message):
    assert message in refusal(command, *reading, *options, "--out", "out")
    assert not Path("out").exists()


SHORT_RUN = ["--method", "plsr", "--interval", "10"]


def test_ctrl_c_then_the_same_command_resumes(reading):
    recipes = ["--preprocess", "d1", "--preprocess", "d2", "--preprocess", "sg"]
    program = str(Path(sys.executable).with_name("soilprobe"))
    command = [program, "compare", *reading, *SHORT_RUN, "--method", "rf", *recipes, "--out"]
    with subprocess.Popen(
        [*command, "out", "--jobs", "2"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background would hand down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not list(Path().glob("out/.unfinished/*.json")):
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert not Path("out/results.csv").exists()

    assert re.search(r"Resuming: [1-5] of 6", run(*command[1:], "out", "--jobs", 1).stderr)
    run(*command[1:], "fresh", "--jobs", 1)
    assert Path("out/results.csv").read_text() == Path("fresh/results.csv").read_text()


def test_results_of_other_data_are_never_resumed(tmp_path):
    runner = Runner(1, checkpoints=tmp_path)
    for offset in (1, 2):
        assert runner.run(lambda shared, task: {"sum": shared + task}, offset, [10]) == [{"sum": 10 + offset}]


def test_a_dask_cluster_gives_the_same_results(reading):
    options = [
        *reading,
        *SHORT_RUN,
        "--method",
        "cubist",
        "--quick",
        "--preprocess",
        "d1",
        "--preprocess",
        "snv",
    ]
    settings = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**settings) as cluster, cluster.get_client() as client:
        run("compare", *options, "--out", "cluster", "--scheduler", cluster.scheduler_address)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    run("compare", *options, "--out", "here", "--jobs", 1)
    assert Path("cluster/results.csv").read_text() == Path("here/results.csv").read_text()

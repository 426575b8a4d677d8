"""`import soilprobe`"""

import ast
import dataclasses
import inspect
import io
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.model_selection import GroupKFold, cross_val_score

import soilprobe
from soilprobe_export.library.options import ReadOptions
from soilprobe_export.training.options import Options
from tests.export.libraries import COARSE, bands_of, saved, synthetic_table
from tests.support import run

FUNCTIONS = [name for name in dir(soilprobe) if inspect.isfunction(getattr(soilprobe, name))]
READ = ["--quantity", "reflectance"]


def test_importing_it_loads_nothing():
    code = "import soilprobe, sys; print([name for name in sys.modules if name.startswith(('numpy', 'soilprobe_'))])"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "[]\n"
    )


def test_a_type_checker_sees_the_names_that_a_program_gets():
    imports = [
        node
        for node in ast.walk(ast.parse(Path(soilprobe.__file__).read_text()))
        if isinstance(node, ast.ImportFrom)
    ]
    typed = {one.asname: node.module for node in imports for one in node.names if one.asname}
    assert typed == soilprobe._MODULE_OF
    with pytest.raises(AttributeError):
        soilprobe.trian  # noqa: B018


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_has_a_real_signature_and_an_example(name):
    function = getattr(soilprobe, name)
    parameters = inspect.signature(function).parameters.values()
    assert not [one for one in parameters if one.kind is one.VAR_KEYWORD or one.annotation is one.empty]
    assert "Example:" in function.__doc__
    assert [
        one.name
        for one in parameters
        if one.kind is one.KEYWORD_ONLY and not re.search(rf"\b{one.name}\b", function.__doc__)
    ] == []


@pytest.mark.parametrize(
    "name", [name for name in dir(soilprobe) if hasattr(getattr(soilprobe, name), "fit")]
)
def test_every_estimator_gives_its_shapes_and_an_example(name):
    assert re.search(r"\[rows, .*Example:", getattr(soilprobe, name).__doc__, re.DOTALL)


@pytest.mark.parametrize(
    ("function", "options"), [(soilprobe.train, Options), (soilprobe.read_library, ReadOptions)]
)
def test_the_keywords_are_those_of_the_options_with_the_same_defaults(function, options):
    parameters = inspect.signature(function).parameters
    for field in dataclasses.fields(options):
        assert parameters[field.name].default == (
            None if field.default is dataclasses.MISSING else field.default
        )


@pytest.fixture(scope="module")
def table():
    return synthetic_table(40)


@pytest.fixture(scope="module")
def model(table):
    options = {"quantity": "reflectance", "group": "core_id", "interval_nm": 20, "units": {"clay_pct": "%"}}
    return soilprobe.train(table, ["clay_pct", "carbon_pct"], **options)


def assert_as_the_command(frame, text):
    written = pd.read_csv(io.StringIO(text))
    assert len(written)
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(frame.to_csv(index=False))), written, check_dtype=False
    )


def test_predict_and_select_give_the_commands_tables(model, table, tmp_path):
    model.save(bundle := tmp_path / "m.soilmodel")
    file, library = saved(table, tmp_path / "t.csv"), soilprobe.read_library(table, "reflectance")
    expected = run("predict", bundle, file, *READ).stdout
    assert_as_the_command(soilprobe.predict(model, library), expected)
    assert_as_the_command(soilprobe.predict(str(bundle), file, quantity="reflectance"), expected)
    expected = run("select", file, *READ, "-n", 2, "--group", "core_id").stdout
    assert_as_the_command(soilprobe.select(table, 2, quantity="reflectance", group="core_id"), expected)
    figures = soilprobe.inspect(bundle).drop_duplicates("target").set_index("target")
    assert figures.loc["clay_pct", ["unit", "on", "rows", "rmse"]].tolist() == [
        "%", "library", 40, model.manifest.targets[0].validation.rmse,
    ]  # fmt: skip


def test_the_studies_give_the_commands_tables(table, tmp_path):
    words = [saved(table, tmp_path / "t.csv"), *READ, "--target", "clay_pct", "--method", "plsr", "--jobs", 1]
    options = {"quantity": "reflectance", "methods": "plsr", "jobs": 1}
    run("compare", *words, "--preprocess", "snv", "--interval", 20, "--out", tmp_path / "c")
    compared = soilprobe.compare(table, "clay_pct", recipes="snv", interval_nm=20, **options)
    assert_as_the_command(compared, (tmp_path / "c/results.csv").read_text())
    run("sweep", *words, "--interval", 30, "--repeats", 2, "--out", tmp_path / "s")
    swept = soilprobe.sweep(table, "clay_pct", intervals_nm=30, repeats=2, **options)
    assert_as_the_command(swept, (tmp_path / "s/results.csv").read_text())


def test_the_regressor_is_the_model_that_train_fits(model, table):
    spectra, new = table[bands_of(table)], synthetic_table(10, seed=1)[bands_of(table)]
    auto = soilprobe.Auto(COARSE, interval_nm=20).fit(
        spectra, table[["clay_pct", "carbon_pct"]], table.core_id
    )
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(auto)).predict(new), model.predict(COARSE, new).values, rtol=1e-9
    )


def test_the_regressor_is_cross_validated_from_reflectance():
    table = synthetic_table(120)
    scores = cross_val_score(
        soilprobe.Auto(COARSE),
        table[bands_of(table)],
        table.carbon_pct,
        groups=table.core_id,
        cv=GroupKFold(3),
    )
    assert scores.min() > 0.85
    with pytest.raises(ValueError, match="cannot be reflectance"):
        soilprobe.Auto(COARSE).fit(100 * table[bands_of(table)], table.carbon_pct)


def test_the_cards_plots_are_figures(model, table, tmp_path):
    figure = soilprobe.plot_validation(model, "carbon_pct")
    assert isinstance(figure, Figure)
    measured, predicted = figure.axes[0].collections[0].get_offsets().T
    assert sorted(measured) == sorted(table.carbon_pct)
    assert np.sqrt(np.mean((predicted - measured) ** 2)) == pytest.approx(
        model.manifest.targets[1].validation.rmse
    )
    spectra = soilprobe.plot_spectra(table, "snv", quantity="reflectance")
    assert [axes.get_title() for axes in spectra.axes] == ["absorbance", "snv"]

    model.save(tmp_path / "m.soilmodel")
    with pytest.raises(soilprobe.SoilprobeError, match="does not keep its held-out predictions"):
        soilprobe.plot_validation(soilprobe.load(tmp_path / "m.soilmodel"))
    with pytest.raises(soilprobe.SoilprobeError, match="no local rows were held out: give `rows` as library"):
        soilprobe.plot_validation(model, rows="local")


def test_the_functions_on_a_data_folder_give_the_commands_tables(synthetic_bundle, tmp_path):
    data = tmp_path / "data"
    for core in "AB":
        run(
            "scan",
            "--core",
            core,
            "--depths",
            "0:20:10",
            "--field",
            core,
            "--emulate",
            "--yes",
            "--data",
            data,
        )
    shutil.copytree(data, twin := tmp_path / "twin")
    soilprobe.models(str(data)).install(str(synthetic_bundle))
    assert_as_the_command(soilprobe.rescore(data), run("rescore", synthetic_bundle, "--data", twin).stdout)
    for keywords, flags in [
        ({"fields": "b", "since": "2020-01-01"}, "--field B"),
        ({"means": "0-15"}, "--means 0-15"),
        (
            {"stocks": "0-20", "carbon": "carbon_pct", "bulk_density": 1.3},
            "--stocks 0-20 --carbon carbon_pct --bulk-density 1.3",
        ),
    ]:
        frame = soilprobe.results(data, **keywords)
        assert_as_the_command(frame, run("results", *flags.split(), "--data", data).stdout)
        assert frame.latitude.dtype == float
    with pytest.raises(soilprobe.SoilprobeError, match="stocks need both `stocks` and `carbon`"):
        soilprobe.results(data, stocks="0-20")
    assert soilprobe.recover(data).empty
    assert (
        soilprobe.doctor(data, emulate=True).set_index("subject").verdict[["visible", "NIR"]].tolist()
        == ["ok"] * 2
    )

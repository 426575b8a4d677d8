import numpy as np
import pandas as pd
import pytest

from soilprobe import Library, Model, open_emulated_probe, read_library, train
from soilprobe_edge.domain.units import bounds_of
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.resampling import Resampler
from soilprobe_edge.store.models import ModelStore
from soilprobe_export.adaptation.probe_view import ProbeView
from soilprobe_export.library.synthetic import synthetic_library
from soilprobe_export.reports.summary import method_note
from soilprobe_export.training import problem
from soilprobe_export.training.intervals import interval_half_width
from tests.export.libraries import COARSE, bands_of, saved, synthetic_table
from tests.support import csv_rows, refusal, run

TRAIN = ["--quantity", "reflectance", "--target", "carbon_pct", "--method", "plsr", "--interval", 10]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    table = synthetic_table(120)
    table.loc[::3, "clay_pct"] = np.nan
    more = ["--target", "clay_pct", "--unit", "carbon_pct=%", "--group", "core_id"]
    run("train", saved(table, folder / "library.csv.gz"), *TRAIN, *more, "-o", folder / "m.soilmodel")
    return folder / "m.soilmodel"


@pytest.fixture
def table():
    return synthetic_table(40, seed=1)


def predicted(bundle, *arguments):
    return pd.DataFrame(csv_rows(run("predict", bundle, *arguments).stdout)).set_index("id")


def test_predictions_follow_the_lab_on_new_cores(bundle, table, tmp_path):
    result = predicted(bundle, saved(table, tmp_path / "new.csv"), "--quantity", "reflectance")
    assert list(result) == [
        "carbon_pct", "carbon_pct_low", "carbon_pct_high", "clay_pct", "clay_pct_low", "clay_pct_high", "flags",
        "core",
    ]  # fmt: skip
    assert list(result.index) == list(table.id)
    for name in ("carbon_pct", "clay_pct"):
        value, low, high = (result[name + end].to_numpy(float) for end in ("", "_low", "_high"))
        assert ((low <= value) & (value < high)).all()
        assert np.sqrt(np.mean((value - table[name]) ** 2)) < 0.45 * table[name].std()
    assert result.carbon_pct_low.astype(float).min() == 0


def test_inspect_shows_units_rows_and_grid(bundle):
    lines = [" ".join(line.split()) for line in run("inspect", bundle).stdout.splitlines()]
    assert "grid 403-1003, 1079-2199 nm, 174 bands of 10 nm" in lines
    assert any(line.startswith("carbon_pct % library 120 ") for line in lines)
    assert any(line.startswith("clay_pct library 80 ") for line in lines)


def test_the_four_quantities_predict_alike(bundle, table, tmp_path):
    bands = bands_of(table)
    forms = {
        "percent": lambda r: 100 * r,
        "absorbance": lambda r: -np.log10(r),
        "ln-absorbance": lambda r: -np.log(r),
    }
    files, quantities = [saved(table, tmp_path / "plain.csv")], ["--quantity", "reflectance"]
    for quantity, convert in forms.items():
        files.append(
            saved(pd.concat([table.id, convert(table[bands])], axis=1), tmp_path / f"{quantity}.csv")
        )
        quantities += ["--quantity", f"{files[-1]}={quantity}"]
    carbon = predicted(bundle, *files, *quantities).carbon_pct.to_numpy(float).reshape(4, -1)
    np.testing.assert_allclose(carbon, np.tile(carbon[0], (4, 1)), atol=1e-4)


def test_ids_stay_text_and_never_become_formulas(bundle, table, tmp_path):
    table = table.head(3).assign(id=["007", "=1+1", "a,b"])
    run(
        "predict",
        bundle,
        saved(table, tmp_path / "in.csv"),
        "--quantity",
        "reflectance",
        "-o",
        tmp_path / "out.csv",
    )
    assert [row["id"] for row in csv_rows((tmp_path / "out.csv").read_text())] == ["007", "'=1+1", "a,b"]


def with_cell(table, row, column, value):
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda t: t.drop(columns="carbon_pct"), [], "no column 'carbon_pct': use one of "),
        (lambda t: with_cell(t, 4, "700", "oops"), [], "row 6, column 700 has 'oops'"),
        (lambda t: with_cell(t, 4, "700", ""), [], "synthetic-1-40cm has no usable value at 700 nm"),
        (lambda t: with_cell(t, 4, "carbon_pct", "high"), [], "'high' for sample synthetic-1-40cm"),
        (lambda t: t.head(5), [], "too few rows: 5 have a value for carbon_pct, and a model needs 12"),
        (lambda t: t.head(0), [], "no spectra"),
        (lambda t: t.assign(carbon_pct=2.0), [], "carbon_pct is constant"),
        (lambda t: t.head(20), ["--group", "core_id"], "known for 2 group(s)"),
        (lambda t: t.assign(carbon_pct=t.carbon_pct * 100), ["--unit", "carbon_pct=%"], "cannot be in %"),
        (lambda t: t, ["--unit", "clay=%"], "clay, which is not a target"),
        (lambda t: t, ["--preprocess", "sg(w=4)"], "w must be odd"),
        (lambda t: t, ["--interval", "0"], "--interval must be 0.5 to 100"),
        (lambda t: t[bands_of(t)] * 100, [], "cannot be reflectance"),
        (lambda t: t.rename(columns=lambda c: f"{c}0" if c.isdigit() else c), [], "outside 150-3000 nm"),
    ],
)
def test_bad_training_input_gets_one_line_and_no_output(table, tmp_path, spoil, options, message):
    library = saved(spoil(table), tmp_path / "library.csv")
    usual = TRAIN[:-2] if "--interval" in options else TRAIN
    assert message in refusal("train", library, *usual, *options, "-o", tmp_path / "m.soilmodel")
    assert list(tmp_path.iterdir()) == [library]


def test_missing_files_and_quantities_are_named(bundle, table, tmp_path):
    library = saved(table, tmp_path / "library.csv")
    assert "nothing.csv' does not exist" in refusal("predict", bundle, tmp_path / "nothing.csv")
    assert "nothing' does not exist" in refusal("predict", tmp_path / "nothing", library)
    assert "give --quantity" in refusal("predict", bundle, library)
    assert "cannot be percent" in refusal("predict", bundle, library, "--quantity", "percent")
    assert "create the folder" in refusal("train", library, *TRAIN, "-o", tmp_path / "no/m.soilmodel")
    assert "also an input" in refusal("train", library, *TRAIN, "-o", library)


def test_a_failed_prediction_leaves_an_earlier_output_alone(bundle, table, tmp_path):
    narrow, output = saved(table.loc[:, :"1700"], tmp_path / "narrow.csv"), tmp_path / "out.csv"
    run("predict", bundle, saved(table, tmp_path / "wide.csv"), "--quantity", "reflectance", "-o", output)
    earlier = output.read_text()
    message = refusal("predict", bundle, narrow, "--quantity", "reflectance", "-o", output)
    assert "cover 380-1700 nm, but the model needs 403-1003, 1079-2199 nm" in message
    assert output.read_text() == earlier


def test_a_truncated_bundle_is_refused(bundle, tmp_path):
    (tmp_path / "cut.soilmodel").write_bytes(bundle.read_bytes()[:-100])
    assert "damaged" in refusal("inspect", tmp_path / "cut.soilmodel")


def test_replicates_of_unrelated_values_show_no_skill():
    soils, random = synthetic_library(40).parts[0], np.random.default_rng(0)
    fingerprinted = soils.reflectance * random.normal(1, 0.02, soils.reflectance.shape)
    spectra = fingerprinted.repeat(3, axis=0) + random.normal(0, 1e-5, (120, len(soils.wavelengths)))
    values = {"y": random.normal(size=40).repeat(3)}
    r2 = {}
    for name, ids in {"named": np.arange(40).repeat(3), "unnamed": None}.items():
        library = Library.from_arrays(soils.wavelengths, spectra, values, ids)
        r2[name] = train(library, ["y"], method="plsr", interval_nm=10).manifest.targets[0].validation.r2
    assert max(r2.values()) < 0.1


def test_the_seed_alone_decides_the_model():
    library = synthetic_library(50)
    models = [train(library, ["clay_pct"], method="plsr", interval_nm=10, jobs=jobs) for jobs in (1, 2)]
    first, second = (model.predict_bands(library.on_grid(model.manifest.grid)) for model in models)
    assert first.numbers() == second.numbers()


def test_the_noise_that_models_are_fitted_for_is_the_benchs(tmp_path, monkeypatch):
    soil = synthetic_library(50)
    model, bands = train(soil, ["clay_pct"], method="plsr"), []
    model.save(tmp_path / "m")
    ModelStore(tmp_path).install(tmp_path / "m")
    predict_bands = Model.predict_bands
    monkeypatch.setattr(
        Model, "predict_bands", lambda self, rows, **setting: bands.append(rows) or predict_bands(self, rows)
    )
    wavelengths, spectrum = soil.parts[0].wavelengths, soil.parts[0].reflectance[:1]
    with open_emulated_probe(tmp_path) as probe:
        for core in range(25):
            probe.scan_core(str(core), [(0, 10)], wavelengths, spectrum)

    clean = Resampler(wavelengths, model.manifest.grid)(spectrum)
    modelled = ProbeView(model.manifest.grid).with_noise(clean.repeat(500, 0), np.random.default_rng(0))
    ratios = np.vstack(bands).var(axis=0, ddof=1) / modelled.var(axis=0)
    for part in np.array_split(ratios, 4):
        assert np.sqrt(part.mean()) == pytest.approx(1, abs=0.12)


def test_a_few_folds_validate_a_large_library_unless_a_target_is_rare(monkeypatch):
    monkeypatch.setattr(problem, "ENOUGH_ROWS", 50)
    monkeypatch.setattr(problem, "ENOUGH_GROUPS", 5)
    table = synthetic_table(200)
    table.loc[40:, "clay_pct"] = np.nan
    library = read_library(table, "reflectance")
    common, rare = (
        train(library, targets, method="plsr", interval_nm=20, group="core_id").manifest
        for targets in (["carbon_pct"], ["carbon_pct", "clay_pct"])
    )
    assert (common.targets[0].validation.rows, rare.targets[0].validation.rows) == (60, 200)
    assert "From 3 of 10 folds, holding out 6 groups" in method_note(common)


@pytest.mark.parametrize("errors", [3, 6, 30])
def test_intervals_from_a_handful_of_errors_still_hold_nine_in_ten(errors):
    draws = abs(np.random.default_rng(0).normal(size=(3000, errors + 1)))
    assert np.mean([row[0] <= interval_half_width(row[1:]) for row in draws]) == pytest.approx(0.9, abs=0.02)


def test_many_rows_on_several_threads_keep_their_order(bundle):
    model, library = Model.open(bundle), synthetic_library(300, wavelengths=COARSE)
    bands = library.on_grid(model.manifest.grid)
    one_by_one = np.vstack([model.predict_bands(row[None]).values for row in bands])
    np.testing.assert_allclose(model.predict_bands(bands).values, one_by_one, atol=1e-9)


@pytest.mark.parametrize(("shift", "lowest"), [(0, "zero"), (-1, "negative")])
def test_without_a_unit_only_a_signed_target_goes_below_zero(table, shift, lowest):
    bands = bands_of(table)
    library = Library.from_arrays(COARSE, table[bands], {"y": table.carbon_pct + shift})
    low = train(library, ["y"], method="plsr", interval_nm=20).predict(COARSE, 1.5 * table[bands]).low.min()
    assert np.sign(low) == {"zero": 0, "negative": -1}[lowest]


@pytest.mark.parametrize(
    ("unit", "bounds"),
    [
        ("g kg-1", (0, 1000)),
        ("g·kg⁻¹", (0, 1000)),
        ("g cm-3", (0, np.inf)),
        ("Wt %", (0, 100)),
        ("µS/cm", (0, np.inf)),
    ],
)
def test_units_are_known_as_journals_write_them(unit, bounds):
    assert bounds_of(unit) == bounds


def test_percent_and_swapped_arguments_are_named(bundle, table, tmp_path):
    with pytest.raises(InputError, match="not in percent"):
        Model.open(bundle).predict(COARSE, 100 * table[bands_of(table)])
    assert "the model comes first" in refusal("predict", saved(table, tmp_path / "new.csv"), bundle)

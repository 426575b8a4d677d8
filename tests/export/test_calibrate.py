from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import soilprobe
from soilprobe_export.models.kernels import Matern
from soilprobe_export.models.local import Base, LocalProcess, Term
from tests.export.libraries import coverage_of, real_table, rmse_of, saved, share_flagged, synthetic_table
from tests.support import refusal, run

READ = ["--quantity", "reflectance"]
TARGETS = ["carbon_pct", "clay_pct"]
QUICK = {"quantity": "reflectance", "method": "plsr", "interval_nm": 20}


@pytest.fixture(scope="module")
def base():
    return soilprobe.train(synthetic_table(200), TARGETS, units=dict.fromkeys(TARGETS, "%"), **QUICK)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch, base):
    monkeypatch.chdir(tmp_path)
    base.save("base.soilmodel")


def farm(offset=1.0, rows=300):
    table = synthetic_table(rows, 1)[::2].reset_index(drop=True)
    return table.assign(id="farm " + table.id, carbon_pct=table.carbon_pct + offset)


def analysed(table, rows, targets=("carbon_pct",)):
    sent = table.index.isin(rows)
    return table.assign(**{name: table[name].where(sent & (name in targets)) for name in TARGETS})


def calibrate(model, table, **options):
    return soilprobe.calibrate(model, table, **{"quantity": "reflectance", "wetting": False} | options)


def predict(model, table, quantity="reflectance"):
    return soilprobe.predict(model, table, quantity=quantity)


def test_a_process_predicts_as_it_was_fitted_and_holds_out_whole_cores():
    random = np.random.default_rng(0)
    x, cores = random.normal(size=(60, 2)), np.arange(60) // 2
    points, terms = {"x": x, "core": cores}, [Term(Matern("x", np.eye(2)), 0.0)]
    y, said = np.sin(x[:, 0]) + 3, random.normal(size=60)
    process = LocalProcess.fit(terms, points, y, Base(said, 1.0, 1.0), 0)
    new = random.normal(size=(200, 2)) * 0.7
    predicted = process.level + terms[0].kernel.between({"x": new}, points) @ process.weights[0]
    assert process.trust < 0.01
    assert np.std(predicted - np.sin(new[:, 0]) - 3) < 0.1

    # Values that are noise but for being alike within a core cannot be predicted from other cores.
    noise = random.normal(size=30)[cores]
    held_out = LocalProcess.fit(
        terms, {"x": x[::2][cores], "core": cores}, noise, Base(0 * said, 1.0, 0.01), 0
    ).held_out
    assert np.std(held_out - noise) > 0.9 * noise.std()


def test_five_lab_values_mend_a_level_and_leave_other_targets_as_they_were(base):
    table, said = farm(), []
    local = calibrate(base, analysed(table, [0, 31, 62, 93, 124]), say=said.append)
    before, after = predict(base, table), predict(local, table)
    assert rmse_of(after, table, "carbon_pct") < 0.35 * rmse_of(before, table, "carbon_pct")
    pd.testing.assert_frame_equal(after.filter(like="clay"), before.filter(like="clay"))
    assert "clay_pct has 0 lab values" in said[0]
    figures = soilprobe.inspect(local).set_index(["target", "on"]).rmse["carbon_pct"]
    assert figures["local, before calibration"] == pytest.approx(1, abs=0.2)


def test_a_base_that_fits_is_kept(base):
    table = farm(offset=0)
    local = calibrate(base, analysed(table, range(0, 150, 21), TARGETS))
    assert all(target.settings["weight of the base"] > 0.9 for target in local.manifest.targets)
    for target in TARGETS:
        before, after = (rmse_of(predict(model, table), table, target) for model in (base, local))
        assert after < 1.2 * before


def test_a_local_model_serves_wetter_soil_and_flags_other_soil(shared):
    soils, scans = real_table(shared, "geeves"), real_table(shared, "geeves_moisture")
    world = real_table(shared, "limesoda_ssp460")
    base = soilprobe.train(world, "clay_pct", **QUICK | {"quantity": "percent"})
    table = soils[~soils.id.isin(scans.geeves_id_inferred)]
    local = calibrate(base, table.assign(clay_pct=table.clay_pct.where(table.index % 6 == 0)), wetting=True)
    scans = scans.assign(clay_pct=scans.geeves_id_inferred.map(soils.set_index("id").clay_pct))
    for state, most in {"air_dry": 10, "wet": 12}.items():
        own = scans[scans.state == state]
        assert rmse_of(predicted := predict(local, own, "absorbance"), own, "clay_pct") < most
        assert coverage_of(predicted, own, "clay_pct") > 0.8
    assert share_flagged(predict(local, real_table(shared, "not_soil")), "out_of_domain|moist") > 0.9


def test_depths_and_positions_help_on_a_real_farm(shared):
    table = real_table(shared, "saopaulo_two_depths")
    base = soilprobe.train(
        real_table(shared, "geeves").drop(columns=list(map(str, range(350, 510, 5)))), "clay_pct", **QUICK
    )
    sent = table.core_id.isin(table.core_id.unique()[::4])
    local = calibrate(base, table.assign(clay_pct=table.clay_pct.where(sent)), quantity="ln-absorbance")
    values, alone = local.values(), predict(local, table, "ln-absorbance")
    assert rmse_of(values[~sent], table[~sent], "clay_pct") < 0.92 * rmse_of(
        alone[~sent], table[~sent], "clay_pct"
    )
    assert 0.85 < coverage_of(values[~sent], table[~sent], "clay_pct") < 0.96
    assert values.clay_pct_lab.notna().equals(sent)
    honest = rmse_of(values[sent], table[sent], "clay_pct") / rmse_of(values[~sent], table[~sent], "clay_pct")
    assert 0.8 < honest < 1.25


def test_a_scans_value_does_not_follow_its_own_lab_value(base):
    table = analysed(farm(), range(0, 150, 7))
    before, after = (
        calibrate(base, one).values()
        for one in (table, table.assign(carbon_pct=table.carbon_pct + 0.5 * (table.index == 7)))
    )
    assert after.carbon_pct_lab[7] - before.carbon_pct_lab[7] == pytest.approx(0.5)
    assert abs(after.carbon_pct[7] - before.carbon_pct[7]) < 0.03


def test_a_field_without_lab_values_gets_wider_intervals(base):
    table = farm()
    local = calibrate(base, analysed(table.assign(field="north"), range(0, 150, 7)))
    north, south = (predict(local, table.assign(field=name)) for name in ("North", "south"))
    assert (south.carbon_pct_high > north.carbon_pct_high).all()

    fields = table.assign(field=table.index // 25, carbon_pct=table.carbon_pct + table.index // 25 % 2)
    assert "new field" in soilprobe.inspect(calibrate(base, analysed(fields, range(0, 150, 4)))).on.tolist()


def test_the_command_writes_a_bundle_that_knows_its_samples_and_can_be_calibrated_again():
    table = farm()
    command = [saved(analysed(table, range(0, 150, 7)), "farm.csv"), *READ, "--no-wetting"]
    printed = run("calibrate", "base.soilmodel", *command, "-o", "a.soilmodel", "--values", "v.csv").stdout
    assert "local, before calibration" in printed
    assert pd.read_csv("v.csv").columns[7:11].tolist() == ["flags", "core", "carbon_pct_lab", "clay_pct_lab"]
    assert "Left out 22 samples" in run("evaluate", "a.soilmodel", saved(table, "all.csv"), *READ).stderr

    said = run("calibrate", "a.soilmodel", *command, "-o", "b.soilmodel", "--values", "v.csv").stderr
    assert "starts again from its base" in said
    pd.testing.assert_frame_equal(predict("a.soilmodel", table), predict("b.soilmodel", table))


def test_a_released_bundle_can_be_the_base():
    table, old = farm(), Path(__file__).parents[1] / "edge/samples/bundle-format-1.soilmodel"
    local = calibrate(old, analysed(table, range(0, 150, 7)))
    assert rmse_of(predict(local, table), table, "carbon_pct") < 0.25


def test_parts_of_a_whole_still_add_up():
    parts = ["sand_pct", "silt_pct", "clay_pct"]
    base, table = soilprobe.train(synthetic_table(100), parts, composition=parts, **QUICK), farm()
    local = calibrate(base, table.assign(**table[parts].where(table.index.to_series() % 7 == 0)))
    np.testing.assert_allclose(predict(local, table)[parts].sum(axis=1), 100)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (lambda: analysed(farm(), [0, 20, 40, 60]), "carbon_pct has 4 lab values in 4 cores"),
        (lambda: analysed(farm(), range(10)), "10 lab values in 2 cores"),
        (lambda: analysed(farm(), []), "no scan has a lab value"),
        (lambda: analysed(synthetic_table(200), range(0, 100, 7)), "carbon_pct has 0 lab values"),
        (lambda: analysed(farm(offset=30), range(0, 150, 7)), "as if in another unit"),
        (lambda: analysed(farm(), range(0, 150, 7)).loc[:, :"1500"], "nm"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(table, message):
    command = ["calibrate", "base.soilmodel", saved(table(), "farm.csv"), *READ, "--values", "v.csv"]
    assert message in refusal(*command, "-o", "local.soilmodel")
    assert "also an input" in refusal(*command, "-o", "base.soilmodel")
    assert sorted(path.name for path in Path().iterdir()) == ["base.soilmodel", "farm.csv"]

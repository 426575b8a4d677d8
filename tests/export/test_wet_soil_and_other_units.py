"""By default, a model from a dry lab library serves wet cores, and any unit of the probe."""

import numpy as np
import pandas as pd
import pytest

import soilprobe
from soilprobe_edge.store.models import ModelStore
from soilprobe_export.adaptation.wetting import shipped_wetting
from tests.export.libraries import (
    COARSE,
    bands_of,
    coverage_of,
    real_table,
    rmse_of,
    saved,
    share_flagged,
    synthetic_table,
)
from tests.support import csv_rows, run

DOUBTED = "out_of_domain|moist"


@pytest.fixture(scope="module")
def geeves(shared):
    """The library, and the scans of other soils in three states."""
    soils, scans = real_table(shared, "geeves"), real_table(shared, "geeves_moisture")
    clay = scans.geeves_id_inferred.map(soils.set_index("id").clay_pct).rename("clay_pct")
    scans = pd.concat([scans.state, clay, 10 ** -scans[bands_of(scans)]], axis=1)
    return soils[~soils.id.isin(real_table(shared, "geeves_moisture").geeves_id_inferred)], scans


@pytest.fixture(scope="module")
def model(geeves):
    return soilprobe.train(geeves[0], "clay_pct", quantity="reflectance", interval_nm=8)


def predict(model, table):
    return soilprobe.predict(model, table, quantity="reflectance")


def test_real_wet_soil_is_served_without_pairs_and_with_wider_intervals(geeves, model):
    dry, wet = (geeves[1].query("state == @state") for state in ("air_dry", "wet"))
    when_dry, when_wet = predict(model, dry), predict(model, wet)
    assert rmse_of(when_wet, wet, "clay_pct") < 9.5
    assert coverage_of(when_wet, wet, "clay_pct") > 0.85
    assert share_flagged(when_wet, DOUBTED) <= 0.05
    assert (
        when_wet.eval("clay_pct_high - clay_pct_low") / when_dry.eval("clay_pct_high - clay_pct_low")
    ).median() > 1.1


def test_any_method_gains_and_one_option_turns_it_off(geeves):
    library, wet = geeves[0], geeves[1].query("state == 'wet'")
    served, dry_only = (
        predict(soilprobe.train(library, "clay_pct", quantity="reflectance", method="plsr", wetting=on), wet)
        for on in (True, False)
    )
    assert rmse_of(served, wet, "clay_pct") < 0.7 * rmse_of(dry_only, wet, "clay_pct")
    assert share_flagged(dry_only, "moist") > 0.9


def test_what_is_not_soil_is_not_taken_for_wet_soil(shared, model):
    assert share_flagged(predict(model, real_table(shared, "not_soil")), DOUBTED) >= 0.95


def test_soil_under_standing_water_is_flagged_moist(geeves, model):
    soils, water = geeves[0].head(20).copy(), shipped_wetting()
    bands = bands_of(soils)
    absorption = np.interp(np.array(bands, float), water.wavelengths, water.absorption)
    soils[bands] = 0.01 + 0.4 * soils[bands] * np.exp(-2 * 0.1 * absorption)
    assert share_flagged(predict(model, soils), "moist") > 0.9


def test_a_shift_a_tilt_and_a_dusty_panel_cost_little(geeves, model):
    new = geeves[1].query("state == 'air_dry'")
    bands = bands_of(new)
    nm, spectra = np.array(bands, float), new[bands].to_numpy()
    shifted = np.array([np.interp(nm + 3, nm, one) for one in spectra]) * (1 + 0.05 * (nm - 1300) / 900)
    at_home = rmse_of(predict(model, new), new, "clay_pct")
    for seen in (shifted, spectra / (0.8 + 0.2 * np.median(spectra, axis=0))):
        assert rmse_of(predict(model, pd.DataFrame(seen, columns=bands)), new, "clay_pct") < 1.12 * at_home


def scan(data, table, **unit):
    with soilprobe.open_emulated_probe(data, **unit) as probe:
        for name, core in table.groupby("core_id"):
            depths = [(top, top + 10) for top in range(0, 10 * len(core), 10)]
            yield from probe.scan_core(name, depths, COARSE, core[bands_of(core)].to_numpy())


def test_results_are_marked_until_the_model_is_fitted_to_this_probe(tmp_path, synthetic_bundle):
    table, (first, second) = synthetic_table(60)[::2], (tmp_path / name for name in "ab")
    ModelStore(first).install(synthetic_bundle)
    assert all("unchecked" in result.flags for result in list(scan(first, table)))
    said = run("scan", "--core", "c", "--depths", "0-5", "--emulate", "--yes", "--data", first).stdout
    assert "Not checked against a lab on this probe" in said

    scans = pd.concat(map(pd.read_csv, sorted(first.glob("cores/synthetic*.csv"))), ignore_index=True)
    scans = scans[["core", "instrument", *bands_of(scans)]].assign(carbon=table.carbon_pct.to_numpy())
    soilprobe.train(scans, "carbon", quantity="reflectance", interval_nm=8).save(
        local := tmp_path / "m.soilmodel"
    )
    new = synthetic_table(10, 5)
    for data in (first, second):
        ModelStore(data).install(local)
    own, other = list(scan(first, new)), list(scan(second, new, shift_nm=3))
    assert not {"unchecked", "other_probe"} & {flag for result in own for flag in result.flags}
    assert all("other_probe" in result.flags for result in other)
    stocks = [sum(result.estimates["carbon"].value for result in results) for results in (own, other)]
    assert stocks[1] == pytest.approx(stocks[0], rel=0.06)


def test_a_table_is_from_a_probe_only_if_it_says_so():
    table = synthetic_table(5).assign(core="a", scan_id="1", time_source="gps")
    assert not soilprobe.read_library(table, "reflectance").from_probe.any()
    assert soilprobe.read_library(table.assign(instrument="soilprobe A/B"), "reflectance").from_probe.all()


def test_predict_keeps_a_scans_cautions_and_train_leaves_spoilt_scans_out(tmp_path, synthetic_bundle):
    cautions = ["white_drifted", "standard_failed", "standard_unchecked"] + [""] * 37
    path, read = (
        saved(synthetic_table(40).assign(cautions=cautions), tmp_path / "l.csv"),
        ["--quantity", "reflectance"],
    )
    rows = csv_rows(run("predict", synthetic_bundle, path, *read).stdout)
    assert [row["flags"].split(";")[0] for row in rows[:3]] == cautions[:3]
    said = run("train", path, *read, "--target", "clay_pct", "--method", "plsr", "-o", tmp_path / "m").stderr
    assert "2 scans left out for a drifted white or a failed standard" in said
    assert soilprobe.load(tmp_path / "m").manifest.targets[0].validation.rows == 38

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.power import TTestPower

import soilprobe
from tests.edge.results.logs import add_core
from tests.export.surveys.tables import MEANS, mean, means, measured, saved, scanned, stocks
from tests.support import csv_rows, refusal, run

BEFORE = np.array([1.2, 2.5, 1.9, 3.1, 2.2, 1.6, 2.8, 2.0, 1.4, 2.6])
AFTER = BEFORE + np.array([0.2, 0.1, 0.3, 0.0, 0.25, 0.1, 0.15, 0.3, 0.2, 0.05])
PLACES = {"latitude": 52 + np.arange(10) / 1000, "longitude": -1.0}


def is_claimed(change):
    return not change.low <= 0 <= change.high


def test_revisited_cores_give_a_paired_t_interval_and_the_least_detectable_change():
    change = mean(measured(AFTER), baseline=measured(BEFORE)[::-1])
    assert (change.quantity, change.baseline_mean) == ("oc_pct_change", approx(BEFORE.mean()))
    assert [change.low, change.high] == approx(stats.ttest_rel(AFTER, BEFORE).confidence_interval(0.9))
    power = TTestPower().power(change.detectable / np.std(AFTER - BEFORE, ddof=1), 10, 0.1)
    assert power == approx(0.8, abs=0.01)


def test_cores_are_paired_by_place_and_never_by_a_name_that_is_used_again_elsewhere():
    before = measured(BEFORE, **PLACES)
    renamed = measured(AFTER, **PLACES).assign(core=list("abcdefghij"), longitude=-1.00005)
    assert mean(renamed, baseline=before).se == approx(stats.sem(AFTER - BEFORE))
    elsewhere = mean(measured(AFTER, **PLACES).assign(longitude=-1.002), baseline=before)
    welch = stats.ttest_ind(AFTER, BEFORE, equal_var=False).confidence_interval(0.9)
    assert [elsewhere.low, elsewhere.high] == approx(welch)
    assert "not paired" in elsewhere.basis


def test_a_core_that_was_not_found_again_is_named():
    change = mean(measured(AFTER[:8]), baseline=measured(BEFORE))
    assert change["mean"] == approx(np.mean((AFTER - BEFORE)[:8]))
    assert change.left_out_why == "not in both surveys: c9, c10"


def test_compaction_is_a_gain_by_fixed_depth_and_none_by_equivalent_mass():
    def survey(squeeze):
        layers = [(0, 15, 1.0), (15, 30, 0.7), (30, 60, 0.3)]
        return pd.concat(
            measured(
                BEFORE * share,
                top_cm=top / squeeze,
                bottom_cm=bottom / squeeze,
                bulk_density_g_cm3=1.2 * squeeze,
            )
            for top, bottom, share in layers
        )

    for esm in ("spline", "layers"):
        rows = stocks(survey(1.2), baseline=survey(1), esm=esm)
        assert rows.low["stock_t_ha_change"] > 3
        assert rows["mean"]["esm_stock_t_ha_change"] == approx(0, abs=1e-5)


def test_cores_that_end_at_the_interval_are_all_kept_on_a_mass_that_each_holds():
    rows = stocks(measured(BEFORE, bulk_density_g_cm3=np.linspace(1, 1.5, 10)), esm="layers")
    assert list(rows.loc["esm_stock_t_ha"][["cores", "mean"]]) == approx([10, 30 * BEFORE.mean()])
    assert "on 3,000 t/ha of fine earth" in rows.basis["esm_stock_t_ha"]


@pytest.mark.parametrize("offset", [0.3, 5, -1])
def test_another_probe_or_model_is_never_a_change_in_the_soil(offset):
    one = {"model": "a", "instrument": "one"}
    checked = scanned(BEFORE, BEFORE[:4], **one)
    for before, now in (
        (measured(BEFORE), scanned(BEFORE + offset)),
        (scanned(BEFORE), scanned(BEFORE + offset)),
        (scanned(BEFORE, **one), scanned(BEFORE + offset, model="a", instrument="two")),
        (scanned(BEFORE, **one), scanned(BEFORE + offset, model="b", instrument="one")),
        (checked, scanned(BEFORE + offset, **one)),
        (checked, scanned(BEFORE + offset * (np.arange(10) > 4), BEFORE[:4], instrument=list("aaaaabbbbb"))),
    ):
        change = mean(now, baseline=before)
        assert not is_claimed(change)
        assert change.basis.startswith("no change is shown")
        assert np.isnan(change.detectable)
    corrected = mean(scanned(BEFORE + offset, BEFORE[:4], model="b", instrument="two"), baseline=checked)
    assert corrected["mean"] == approx(0)


def test_one_probe_and_model_can_show_a_change_that_is_beyond_their_error():
    one = {"model": "a", "instrument": "one"}
    assert is_claimed(mean(scanned(BEFORE + 1, **one), baseline=scanned(BEFORE, **one)))
    assert not is_claimed(mean(scanned(BEFORE + 0.5, **one), baseline=scanned(BEFORE, **one)))


def test_an_unproven_field_leaves_the_farms_change_unproven():
    before = pd.concat([measured(BEFORE), measured(BEFORE, field="south")])
    farm = mean(pd.concat([measured(BEFORE), scanned(BEFORE + 5, field="south")]), baseline=before)
    assert (farm.field, is_claimed(farm)) == ("whole farm", False)


@pytest.mark.parametrize(
    ("column", "earlier", "later"),
    [
        ("survey", "spring 2021", "autumn 2026"),
        ("year", 2021, 2026),
        ("date", "2021-05-01", "2026-05-01"),
        ("date", "1/5/2021", "1/5/2026"),
    ],
)
def test_two_surveys_in_one_table_are_never_averaged(column, earlier, later):
    both = saved(pd.concat([measured(AFTER, **{column: later}), measured(BEFORE, **{column: earlier})]))
    name = "spring 2021" if column == "survey" else "2021"
    latest = means(both)
    assert list(latest["mean"]) == approx([AFTER.mean()])
    assert f"and not {name}" in latest.attrs["notes"][0]
    assert mean(both, survey=name)["mean"] == approx(BEFORE.mean())
    assert mean(both, baseline=name)["mean"] == approx(np.mean(AFTER - BEFORE))
    assert "both the survey and its --baseline" in refusal(
        "survey", both, *MEANS, "--survey", name, "--baseline", name
    )
    assert "also the survey's own file" in refusal("survey", both, *MEANS, "--baseline", both)


def test_a_logs_surveys_are_compared_with_their_own_lab_values_and_densities():
    rows = ["core,field,survey,top_cm,bottom_cm,oc_pct,bulk_density_g_cm3"]
    for year, values, offset, density in ((2021, BEFORE, 0.4, 1.0), (2026, AFTER, -0.7, 1.1)):
        for number, value in enumerate(values[:6]):
            layers, units = {(0, 30): value + offset}, {"oc_pct": "%"}
            add_core(Path("data"), f"c{number}", layers, units=units, field="north", day=f"{year}-05-01")
            rows.append(f"c{number},north,{year},0,30,{value if number < 3 else ''},{density}")
    Path("lab.csv").write_text("\n".join(rows))
    run("lab", "add", "lab.csv", "--unit", "oc_pct=%")
    found = {row["quantity"]: row for row in csv_rows(run("survey", *MEANS, "--baseline", 2021).stdout)}
    assert float(found["oc_pct_change"]["mean"]) == approx(np.mean((AFTER - BEFORE)[:6]))
    assert [found["oc_pct"][name] for name in ("cores", "lab_cores", "survey")] == ["6", "3", "2026"]
    change = stocks("data", baseline=2021)["mean"]["stock_t_ha_change"]
    assert change == approx(33 * AFTER[:6].mean() - 30 * BEFORE[:6].mean())
    # The table of `results` says all that the log does.
    run("results", "-o", "depths.csv")
    options = {"stocks": "0-30", "carbon": "oc_pct", "baseline": 2021}
    pd.testing.assert_frame_equal(
        soilprobe.survey("depths.csv", **options), soilprobe.survey("data", **options)
    )

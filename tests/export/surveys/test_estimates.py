import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import soilprobe
from soilprobe_edge.domain.depth import Depth
from soilprobe_export.surveys.estimator import Weights, correct
from soilprobe_export.surveys.reading import read_cores
from soilprobe_export.surveys.values import core_means
from tests.export.surveys.tables import mean, means, measured, scanned, stocks

Z = stats.norm.ppf(0.95)


@pytest.mark.parametrize("sized_by", ["area_ha", "weight"])
def test_a_stratified_estimate_is_that_of_rs_survey_package(shared, sized_by):
    cores = pd.read_csv(shared / "reference/survey/stratified_input.csv")
    [expected] = pd.read_csv(shared / "reference/survey/stratified_output.csv").itertuples()
    cores = cores.assign(top_cm=0, bottom_cm=30, oc_pct=cores.stock_t_ha / 30)
    if sized_by == "weight":
        cores["weight"] = cores.pop("area_ha") / cores.groupby("stratum").core.transform("size")
    found = stocks(cores, bulk_density=1).loc["stock_t_ha"]
    assert list(found["mean":"high"]) == approx([*expected[1:5]], rel=1e-9)
    if sized_by == "area_ha":
        assert [found.total_t, found.se * found.area_ha] == approx(
            [expected.total_t, expected.se_total_t], rel=1e-9
        )


def test_equivalent_mass_is_that_of_von_hadens_script(shared):
    cores = pd.read_csv(shared / "reference/survey/esm_input.csv").rename(columns={"SOC_pct": "oc_pct"})
    expected = pd.read_csv(shared / "reference/survey/esm_output.csv")
    roles = {"core": "ID", "top_cm": "Upper_cm", "bottom_cm": "Lower_cm"}
    for name, wanted in expected.groupby("Ref_ID"):
        pair = cores[cores.Ref_ID == name].assign(field=cores.ID)
        found = stocks(pair, "0-10,0-30,0-50,0-100", bulk_density="BD_g_cm3", reference=name, roles=roles)
        assert list(found["mean"]["esm_stock_t_ha"][:8]) == approx(list(100 * wanted.Cum_SOC_g_cm2), rel=1e-9)


def test_measurements_give_students_interval():
    values = [1.2, 2.5, 1.9, 3.1, 2.2]
    found = mean(measured(values))
    assert [found.low, found.high] == approx(stats.t.interval(0.9, 4, np.mean(values), stats.sem(values)))
    assert (found.cores, found.lab_cores, found.unit) == (5, 5, "%")
    assert found.basis == "lab values only; cores not known to be drawn at random"
    assert list(mean(scanned([9, 1, 5, 3, 7], values))["cores":"high"]) == approx(list(found["cores":"high"]))


def test_the_lab_moves_the_scans_mean_and_its_own_error_stays():
    found = mean(scanned([2.0] * 400, lab=[2.1, 2.9, 2.3, 2.7]))
    assert (found["mean"], found.lab_cores) == (approx(2.5), 4)
    assert found.se == approx(stats.sem([2.1, 2.9, 2.3, 2.7]))
    assert (found.high - found["mean"]) / found.se == approx(stats.t.ppf(0.95, 3), rel=0.02)


def test_without_a_lab_value_more_cores_do_not_shrink_the_models_error():
    found = mean(scanned(np.linspace(1.9, 2.1, 500)))
    assert [found.low, found.high] == approx([1.5, 2.5], abs=1e-3)
    assert "no lab check" in found.basis


def test_a_field_with_no_lab_value_takes_the_farms_correction_and_keeps_the_models_error():
    checked, other = scanned([2.0] * 9, [3.0] * 9), scanned([4.0] * 50, field="south")
    north, south, farm = means(pd.concat([checked, other])).itertuples()
    assert (north.mean, north.se, south.mean) == (approx(3), approx(0), approx(5))
    assert south.se >= 0.5 / Z
    assert farm.se == approx(south.se * 50 / 59)


def test_single_depths_and_bulked_samples_correct_the_whole_interval():
    layers = pd.concat(
        [scanned([value] * 6, top_cm=top, bottom_cm=top + 10) for top, value in ((0, 3), (10, 2), (20, 1))]
    )
    by_depth = layers.assign(oc_pct_lab=(layers.oc_pct + 1).where(layers.index == layers.top_cm // 10))
    bulked = pd.concat([layers, measured([3.0, 3.0])])
    for cores in (by_depth, bulked):
        assert list(mean(cores)[["mean", "se", "cores"]]) == approx([3, 0, 6])
    topsoil = mean(layers.assign(oc_pct_lab=(layers.oc_pct + 1).where(layers.top_cm == 0)))
    assert topsoil.se > 0.4 * 0.5 / Z
    assert "67% of the depth has no lab value" in topsoil.basis


def test_samples_chosen_on_purpose_do_not_speak_for_the_rest_where_there_is_an_audit():
    lab, chance = [9.0] * 5 + [2.0] * 5, [np.nan] * 5 + [0.1] * 5 + [np.nan] * 40
    found = mean(scanned([2.0] * 50, lab, inclusion_probability=chance))
    assert found["mean"] == approx((5 * 9 + 45 * 2) / 50)
    assert "5 cores, sent at random" in found.basis


def test_the_whole_farm_is_weighted_by_area():
    small, large = measured([1, 2, 3], area_ha=10), measured([4, 6], field="south", area_ha=30)
    rows = stocks(pd.concat([small, large]), bulk_density=1).loc["stock_t_ha"].set_index("field")
    farm = rows.loc["whole farm"]
    assert [farm["mean"], farm.area_ha, farm.total_t] == approx([30 * (2 + 3 * 5) / 4, 40, 600 + 4500])
    assert farm.se == approx(np.hypot(rows.se["north"] / 4, rows.se["south"] * 3 / 4))
    assert "weighted by their cores" in mean(pd.concat([small, large]).drop(columns="area_ha")).basis


def test_a_lone_core_and_an_empty_stratum_are_named():
    cores = measured([1, 2, 3, 9, np.nan], stratum=list("aaabc"), area_ha=[6, 6, 6, 2, 2])
    found = mean(cores)
    assert [found["mean"], found.area_ha, found.left_out] == approx([(6 * 2 + 2 * 9) / 8, 8, 1])
    assert found.se**2 == approx(0.75**2 / 3 + 0.25**2 * np.var([1, 2, 3, 9], ddof=1))
    assert "one core in stratum b" in found.basis
    assert "no core in stratum c, so 20% of the field is left out" in found.basis
    alone = mean(measured([2]))
    assert (alone["mean"], alone["se":"high"].isna().all()) == (2, True)
    assert "one core gives no interval" in alone.basis


def test_cores_with_no_density_take_the_fields_and_its_error():
    density = [1.0, 1.2, 1.4] + [np.nan] * 197
    found = stocks(measured([2.0] * 200, bulk_density_g_cm3=density)).loc["stock_t_ha"]
    assert [found.cores, found["mean"], found.se] == approx([200, 72, 60 * stats.sem(density[:3])])
    assert "197 cores with the field's mean bulk density" in found.basis


def test_a_model_that_reads_high_leaves_the_equivalent_mass_as_it_is():
    truth = np.linspace(1, 3, 12)
    layers = [{"top_cm": 0, "bottom_cm": 30}, {"top_cm": 30, "bottom_cm": 60}]
    lab, probe = (
        pd.concat([make(**depth, bulk_density_g_cm3=1.4 - truth / 10) for depth in layers])
        for make in (
            lambda **more: measured(truth, **more),
            lambda **more: scanned(truth + 5, truth[:4], **more),
        )
    )
    assert list(stocks(probe)["mean"]) == approx(list(stocks(lab)["mean"]))


def test_the_intervals_of_two_phase_surveys_hold_nine_times_in_ten():
    """A skewed field, a biased model, strata of unequal weight, and ten lab samples of forty cores."""
    random, draws, cores = np.random.default_rng(0), 400, 40
    strata = np.repeat([0, 1], cores // 2)
    truth = random.gamma(8, 0.25, (draws, cores)) + strata
    probe = 0.7 * truth + 1.5 + random.normal(0, 0.25, truth.shape)
    sent = random.random(truth.shape).argsort(axis=1) < 10
    table = scanned(probe.ravel(), np.where(sent, truth, np.nan).ravel())
    values = core_means(read_cores(table, ["oc_pct"]).profiles, "oc_pct", Depth(0, 30)).values
    weights = Weights(np.array([0.75, 0.25])[strata] / 20, strata)
    found = [
        correct(values[at : at + cores], weights.shares).mean(weights) for at in range(0, len(values), cores)
    ]
    assert 0.87 <= np.mean([one.low <= 2.25 <= one.high for one in found]) <= 0.93
    assert np.mean([one.value for one in found]) == approx(2.25, abs=0.02)


def test_the_midwest_cores_read_as_they_stand(shared):
    path = shared / "data/cores/midwest_cores.csv"
    found = soilprobe.survey(path, stocks="0-30", carbon="oc_pct", fields=["IL-RD", "NE"]).set_index("field")
    top = pd.read_csv(path).query("bottom_cm <= 30")
    own = (
        (top.oc_pct * top.bulk_density_g_cm3 * (top.bottom_cm - top.top_cm))
        .groupby([top.field, top.core])
        .sum()
    )
    for name in ("IL-RD", "NE"):
        assert list(found.loc[name].iloc[0][["mean", "se"]]) == approx([own[name].mean(), own[name].sem()])
    assert found.left_out_why["IL-RD"].iloc[0] == "no values at 0-30 cm: IL-RD-RD-A1"

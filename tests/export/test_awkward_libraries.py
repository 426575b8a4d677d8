"""Libraries as labs and users really make them: bulked, repeated, censored, mistyped or from a few fields."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import soilprobe
from soilprobe_edge.errors import InputError
from tests.export.libraries import (
    bands_of,
    coverage_of,
    real_table,
    rmse_of,
    saved,
    share_flagged,
    synthetic_table,
)
from tests.support import run

QUICK = {"interval_nm": 20, "jobs": 1}


def train(table, target, quantity="reflectance", **options):
    return soilprobe.train(table, [target], quantity=quantity, **QUICK | options)


def predict(model, table, quantity="reflectance"):
    return soilprobe.predict(model, table, quantity=quantity)


@pytest.fixture(scope="module")
def geeves(shared):
    return real_table(shared, "geeves")


@pytest.fixture(scope="module")
def sao_paulo(shared):
    return real_table(shared, "saopaulo_two_depths").drop(columns=["x", "y"], errors="ignore")


def over_plsr(library, new, target, quantity="reflectance", **options):
    auto, plsr = (
        rmse_of(
            predict(train(library, target, quantity, method=method, **options), new, quantity), new, target
        )
        for method in ("auto", "plsr")
    )
    return auto / plsr


@pytest.mark.parametrize("draw", range(2))
def test_cores_that_the_lab_bulked_do_not_break_the_default_model(sao_paulo, draw):
    bulked = sao_paulo.assign(
        id=sao_paulo.core_id, clay_pct=sao_paulo.groupby("core_id").clay_pct.transform("mean")
    )
    known = bulked.id.isin(np.random.default_rng(draw).permutation(bulked.id.unique())[:60])
    bulked = bulked.drop(columns="core_id")
    assert over_plsr(bulked[known], bulked[~known], "clay_pct", "ln-absorbance") < 1.1


def test_nor_do_two_real_scans_of_each_soil(shared):
    scans = real_table(shared, "geeves_moisture").query("state != 'wet'")
    known = scans.soil_id.isin(scans.soil_id.unique()[::2])
    assert over_plsr(scans[known], scans[~known], "total_c_pct", "absorbance", group="soil_id") < 1.1


def scanned_again(table, times, random):
    """With a gain and a tilt of their own, and ids that do not say that they are replicates."""
    bands, scans = bands_of(table), table.loc[table.index.repeat(times)].reset_index(drop=True)
    gain, tilt = random.normal(0, [[[0.03]], [[0.01]]], (2, len(scans), 1))
    spectra = scans[bands] * (1 + gain + tilt * np.linspace(-1, 1, len(bands)))
    ids = [f"{name}_{row:05}" for row, name in enumerate(scans.id)]
    return pd.concat([scans.drop(columns=bands).assign(id=ids), spectra], axis=1)


AWKWARD = {
    "rounded": lambda table, random: table.assign(clay_pct=(table.clay_pct / 10).round() * 10),
    "repeated": lambda table, random: scanned_again(table, random.integers(1, 5, len(table)), random),
    "entered twice": lambda table, random: pd.concat([table, table[::2].assign(id=table.id[::2] + " b")]),
    "mostly unanalysed": lambda table, random: table.assign(
        clay_pct=table.clay_pct.mask(random.random(len(table)) < 0.4)
    ),
    "mistyped": lambda table, random: table.assign(
        clay_pct=table.clay_pct * np.r_[0.1, np.ones(len(table) - 1)]
    ),
}


@settings(max_examples=4)
@given(st.lists(st.sampled_from(list(AWKWARD)), min_size=2, max_size=3, unique=True), st.integers(0, 999))
def test_the_default_model_keeps_up_with_plsr_on_any_awkward_library(geeves, faults, seed):
    random = np.random.default_rng(seed)
    soils = geeves.sample(frac=1, random_state=seed)[["id", "clay_pct", *bands_of(geeves)]]
    library = soils[:60]
    for fault in faults:
        library = AWKWARD[fault](library.reset_index(drop=True), random)
    assert over_plsr(library, soils[60:], "clay_pct", wetting=False) < 1.1


def test_unnamed_replicates_are_held_out_together(geeves):
    soils, said = geeves.sample(frac=1, random_state=0), []
    model = train(scanned_again(soils[:60], 3, np.random.default_rng(0)), "clay_pct", say=said.append)
    assert model.manifest.targets[0].validation.groups in range(55, 61)
    assert "rows with another's lab values" in " ".join(said)
    assert coverage_of(predict(model, soils[60:]), soils[60:], "clay_pct") > 0.8


def fields(count, seed, offset_sd=5):
    """Each field's clay has a level of its own, which its spectra show only by a mark that it alone has."""
    table, random = synthetic_table(count * 40, seed)[::4].reset_index(drop=True), np.random.default_rng(seed)
    field, bands = np.arange(len(table)) % count, bands_of(table)
    marks = np.exp(-(((np.arange(len(bands)) - random.uniform(10, 180, (count, 1))) / 4) ** 2))
    table[bands] *= 1 - 0.1 * marks[field]
    level = random.normal(0, offset_sd, count).clip(-7)[field]
    return table.assign(
        Field=[f"farm {seed}, {one}" for one in field], core_id=table.index, clay_pct=table.clay_pct + level
    )


def test_a_library_of_fields_has_figures_and_intervals_for_a_new_field_and_a_known_one():
    table, new = fields(16, 0), fields(16, 1)
    model = train(table[:-32], "clay_pct")
    (target,) = model.manifest.targets
    assert soilprobe.inspect(model).on[:2].tolist() == ["new field", "known field"]
    assert target.validation.groups == 16
    assert target.cases["known field"].rmse < 0.8 * target.validation.rmse
    assert coverage_of(predict(model, new), new, "clay_pct") > 0.8

    known = table[-32:]
    named, unnamed = (
        predict(model, known.assign(Field=known.Field.str.upper())),
        predict(model, known.drop(columns="Field")),
    )
    assert named.clay_pct.equals(unnamed.clay_pct)
    assert (named.clay_pct_high < unnamed.clay_pct_high).all()
    assert coverage_of(named, known, "clay_pct") > 0.75


@pytest.mark.parametrize(("count", "unit"), [(4, "core"), (5, "field")])
def test_the_unit_held_out_is_the_largest_of_which_there_are_five(count, unit):
    assert train(fields(count, 0), "clay_pct", method="plsr").manifest.provenance["held_out"] == unit


def test_soil_beyond_the_librarys_values_is_flagged_for_that_target(geeves):
    low, rich = geeves[geeves.total_c_pct <= 1.5], geeves[geeves.total_c_pct > 2]
    model = soilprobe.train(low[::2], ["total_c_pct", "clay_pct"], quantity="reflectance", **QUICK)
    assert share_flagged(predict(model, rich), "beyond_range:total_c_pct") > 0.7
    assert share_flagged(predict(model, rich), "beyond_range:clay_pct") < 0.1
    assert share_flagged(predict(model, low[1::2].query("total_c_pct < 1")), "beyond_range") < 0.1


@pytest.mark.parametrize(
    ("written", "option", "choice", "taken_as"),
    [(">1.5", "above_limit", "limit", 1.5), ("n.d.", "not_detected", "zero", 0)],
)
def test_many_censored_values_wait_for_the_users_choice(written, option, choice, taken_as):
    table = synthetic_table(40).astype({"carbon_pct": object})
    table.loc[:9, "carbon_pct"] = written
    with pytest.raises(InputError, match=f"10 of the 40 values of carbon_pct .*{option}='{choice}'"):
        train(table, "carbon_pct")
    for given_, expected in ((choice, taken_as), ("omit", np.nan)):
        values = soilprobe.read_library(table, "reflectance", **{option: given_}).values("carbon_pct")
        np.testing.assert_equal(values[:10], expected)


def test_absorbance_in_the_wrong_base_is_questioned_and_true_spectra_are_then_flagged(sao_paulo):
    library, new = sao_paulo[::6], sao_paulo[1::6]
    assert "quantity='ln-absorbance'" in soilprobe.account(soilprobe.read_library(library, "absorbance"))
    assert "should it be" not in soilprobe.account(soilprobe.read_library(library, "ln-absorbance"))
    model = train(library, "clay_pct", "absorbance", method="plsr")
    assert share_flagged(predict(model, new, "ln-absorbance"), "offset_batch") == 1
    assert share_flagged(predict(model, new, "absorbance"), "offset_batch") == 0


def test_a_slip_of_the_pen_and_swapped_bags_are_named_in_the_terminal_and_on_the_card(tmp_path):
    table = synthetic_table(70)
    slip, swapped = (
        table.carbon_pct.sub(1.5).abs().idxmin(),
        [table.clay_pct.idxmin(), table.clay_pct.idxmax()],
    )
    table.loc[slip, "carbon_pct"] *= 10
    table.loc[swapped, "clay_pct"] = table.clay_pct[swapped[::-1]].to_numpy()
    options = [
        "--quantity",
        "reflectance",
        "--target",
        "carbon_pct",
        "--target",
        "clay_pct",
        "--interval",
        20,
    ]
    said = run("train", saved(table, tmp_path / "l.csv"), *options, "-o", tmp_path / "m.soilmodel").stderr
    for text in (said, (tmp_path / "m.card.html").read_text()):
        assert all(name in text for name in table.id[[slip, *swapped]])
    assert f"carbon_pct: {table.id[slip]} (lab" in said

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import soilprobe
from tests.export.libraries import bands_of, saved, synthetic_table
from tests.support import refusal, run

READ = ["--quantity", "reflectance"]
LIBRARY = synthetic_table(80)
PROBE = "soilprobe A/B"


def train(table, **options):
    options |= {"method": "plsr", "interval_nm": 20, "units": {"carbon_pct": "%"}, "wetting": False}
    return soilprobe.train(table, "carbon_pct", quantity="reflectance", **options)


@pytest.fixture(scope="module")
def model():
    return train(LIBRARY)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    model.save("m.soilmodel")


def new_soils(rows=120, seed=1):
    table = synthetic_table(rows, seed)[::3].reset_index(drop=True)
    return table.assign(id="new " + table.id)


def evaluate(table, *options, model="m.soilmodel"):
    result = run("evaluate", model, saved(table, "new.csv"), *READ, *options)
    return pd.read_csv(io.StringIO(result.stdout)), result.stderr


def test_the_figures_are_those_worked_by_hand(model):
    table = new_soils().head(5).assign(plot=list("aabbb"))
    predicted = soilprobe.predict(model, table, quantity="reflectance")
    errors = np.array([0.01, -0.01, 0.02, -2, np.nan])
    lab = table["carbon_pct"] = predicted.carbon_pct - errors
    scores, _ = evaluate(table, "--by", "plot")

    assert scores.columns.tolist() == [
        "model",
        "target",
        "subset",
        "n",
        "rmse",
        "bias",
        "r2",
        "rpiq",
        "coverage",
    ]
    assert scores[["model", "subset", "n"]].to_numpy().tolist() == [
        ["m", "all", 4],
        ["m", "a", 2],
        ["m", "b", 2],
    ]
    np.testing.assert_allclose(scores.rmse, np.sqrt([4.0006 / 4, 0.0001, 4.0004 / 2]), rtol=1e-5)
    np.testing.assert_allclose(scores.bias, [-1.98 / 4, 0, -0.99], atol=1e-6)
    assert scores.coverage.tolist() == [0.75, 1, 0.5]
    a, b, c, d = sorted(lab[:4])
    assert scores.r2[0] == pytest.approx(1 - 4.0006 / ((lab - lab.mean()) ** 2).sum(), rel=1e-5)
    assert scores.rpiq[0] == pytest.approx((3 * c + d - a - 3 * b) / 4 / scores.rmse[0], rel=1e-5)
    frame = soilprobe.evaluate("m.soilmodel", table, quantity="reflectance", by="plot")
    pd.testing.assert_frame_equal(frame, scores, atol=1e-6, check_dtype=False)


def test_its_own_samples_are_left_out_even_if_renamed_rounded_or_scanned_again():
    renamed, again = LIBRARY[:6].assign(id=list("abcdef")).round(4), LIBRARY[6:10].copy()
    again[bands_of(again)] *= 1.02
    namesakes = synthetic_table(10, 1)
    scores, said = evaluate(pd.concat([renamed, again, namesakes[:6], new_soils()]))
    assert scores.n[0] == 6 + 40
    assert "Left out 10 samples that m was trained on" in said
    assert "went into the model" in refusal("evaluate", "m.soilmodel", saved(LIBRARY, "own.csv"), *READ)


def test_a_bundle_that_cannot_tell_its_own_samples_says_so():
    old = Path(__file__).parents[1] / "edge/samples/bundle-format-1.soilmodel"
    assert "cannot tell which samples it was trained on" in evaluate(new_soils(), model=old)[1]


def test_two_models_are_compared_on_the_rows_that_neither_saw():
    table = new_soils(240)
    train(table[:20].assign(carbon_pct=table.carbon_pct + 0.5)).save("biased.soilmodel")
    scores, said = evaluate(table, "--against", "biased.soilmodel", "--report", "r.html")
    assert scores[["model", "n"]].to_numpy().tolist() == [["m", 60], ["biased", 60]]
    assert said.endswith("m is better.\n")
    assert "m is better" in Path("r.html").read_text()
    evaluate(table, "--report", "r.html")

    train(LIBRARY, seed=1).save("twin.soilmodel")
    assert "too few to tell" in evaluate(table[:6], "--against", "twin.soilmodel")[1]
    assert "cannot tell the two apart" in evaluate(table[:30], "--against", "twin.soilmodel")[1]


def test_by_depth_and_by_field_need_no_column_of_that_name():
    table = new_soils().assign(
        top_cm=[10, 0] * 20, bottom_cm=[20, 10] * 20, site=["North", "north ", "", "S"] * 10
    )
    assert evaluate(table, "--by", "depth")[0].subset.tolist() == ["all", "0-10 cm", "10-20 cm"]
    assert evaluate(table, "--by", "field")[0].n.tolist() == [40, 20, 10, 10]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.drop(columns="carbon_pct"), [], "no scan has a lab value for carbon_pct"),
        (lambda table: table.assign(carbon_pct=table.carbon_pct * 10), [], "as if in another unit"),
        (lambda table: table, ["--unit", "carbon_pct=g/kg"], "is in g/kg, and the model's in %"),
        (lambda table: table.assign(carbon_pct=table.carbon_pct * 100), [], "cannot be in the model's unit"),
        (lambda table: table, ["--by", "soil"], "soil"),
        (lambda table: table.head(8), ["--save", "s.soilmodel"], "an audit needs 10"),
        (lambda table: table.assign(purpose="calibration"), ["--save", "s.soilmodel"], "drawn at random"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(change, options, message):
    saved(change(new_soils()), "new.csv")
    assert message in refusal("evaluate", "m.soilmodel", "new.csv", *READ, *options, "-o", "scores.csv")
    assert sorted(path.name for path in Path().iterdir()) == ["m.soilmodel", "new.csv"]


def flags_of(bundle, table):
    return set(soilprobe.predict(bundle, table, quantity="reflectance")["flags"].str.split(";").explode())


def test_an_audit_lifts_or_sets_the_marks():
    noisy = LIBRARY.assign(carbon_pct=LIBRARY.carbon_pct + np.random.default_rng(0).uniform(0, 3, 80))
    train(noisy).save("weak.soilmodel")
    audit = new_soils(240).assign(instrument=PROBE)
    assert {"weak_model:carbon_pct", "unchecked"} <= flags_of("weak.soilmodel", audit)
    evaluate(
        audit.assign(carbon_pct=audit.carbon_pct + 1.5), "--save", "lifted.soilmodel", model="weak.soilmodel"
    )
    assert "weak_model:carbon_pct" not in flags_of("lifted.soilmodel", audit)

    predicted = soilprobe.predict("m.soilmodel", audit, quantity="reflectance").carbon_pct
    evaluate(audit.assign(carbon_pct=predicted + np.resize([0.05, 0], 80)), "--save", "checked.soilmodel")
    assert "unchecked" not in flags_of("checked.soilmodel", audit)
    assert "other_probe" in flags_of("checked.soilmodel", audit.assign(instrument="soilprobe C/D"))

    evaluate(
        audit.assign(carbon_pct=audit.carbon_pct + 1), "--save", "out.soilmodel", model="checked.soilmodel"
    )
    assert {"weak_model:carbon_pct", "unchecked"} <= flags_of("out.soilmodel", audit)


def test_predict_keeps_core_depth_and_position_after_its_own_columns():
    table = new_soils().assign(top_cm=0, bottom_cm=10, Latitude=52.5, Longitude=-1.25)
    for _ in range(2):
        run("predict", "m.soilmodel", saved(table, "new.csv"), *READ, "-o", "out.csv")
    written = pd.read_csv("out.csv")
    assert written.columns[4:].tolist() == ["flags", "core", "top_cm", "bottom_cm", "longitude", "latitude"]
    assert written.iloc[0, 5:].tolist() == ["synthetic-1", 0, 10, -1.25, 52.5]


def test_the_card_sets_the_model_beside_rivals_and_holds_its_held_out_predictions():
    table = synthetic_table(60).assign(top_cm=np.arange(60) % 10 * 10, field=np.arange(60) // 10)
    options = ["--target", "carbon_pct", "--interval", 20, "--method", "pcr", "--held-out", "held.csv"]
    run(
        "train",
        saved(table.assign(bottom_cm=table.top_cm + 10), "l.csv"),
        *READ,
        *options,
        "-o",
        "c.soilmodel",
    )
    held, card = pd.read_csv("held.csv"), Path("c.card.html").read_text()
    rmse = soilprobe.load("c.soilmodel").manifest.targets[0].validation.rmse
    assert sorted(held.id) == sorted(table.id)
    assert np.sqrt(np.mean((held.predicted - held.lab) ** 2)) == pytest.approx(rmse)
    by_depth = table.groupby("top_cm").carbon_pct
    of_others = (by_depth.transform("sum") - table.carbon_pct) / 5
    for text in ("RMSE: PLSR", "90-100 cm", "Field 5", "Which wavelengths matter", "data:text/csv"):
        assert text in card
    assert f">{np.sqrt(np.mean((of_others - table.carbon_pct) ** 2)):.3f}<" in card

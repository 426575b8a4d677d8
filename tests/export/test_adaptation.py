import io

import numpy as np
import pandas as pd
import pytest

from soilprobe import Model
from tests.export.libraries import COARSE, bands_of, saved, synthetic_table
from tests.support import csv_rows, refusal, run

READ = ["--quantity", "reflectance"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train_command(target, *options, method="plsr"):
    return [
        "train",
        "library.csv",
        *READ,
        "--target",
        target,
        "--method",
        method,
        "--interval",
        20,
        *options,
        "-o",
        "m",
    ]


def predict(table):
    printed = run("predict", "m", saved(table, "new.csv"), *READ).stdout
    return pd.read_csv(io.StringIO(printed), keep_default_na=False)


def rmse(table, target):
    return np.sqrt(np.mean((predict(table)[target].to_numpy() - table[target].to_numpy()) ** 2))


@pytest.mark.parametrize("method", ["auto", "plsr"])
def test_pairs_make_one_model_serve_real_moist_soil(shared, method):
    geeves, scans = (
        pd.read_csv(shared / f"data/libraries/{name}.csv.gz") for name in ("geeves", "geeves_moisture")
    )
    columns = [str(nm) for nm in range(390, 2230, 5)]
    saved(geeves[~geeves.id.isin(scans.geeves_id_inferred)][["id", "clay_pct", *columns]][::2], "library.csv")
    clay = scans.geeves_id_inferred.map(geeves.set_index("id").clay_pct)
    spectra = pd.concat([scans.soil_id.rename("id"), clay.rename("clay_pct"), 10 ** -scans[columns]], axis=1)
    paired, dry = scans.soil_id.isin(scans.soil_id.unique()[::2]), scans.state == "air_dry"
    new_dry, new_wet = spectra[~paired & dry], spectra[~paired & (scans.state == "wet")]

    run(*train_command("clay_pct", "--no-wetting", method=method))
    before = rmse(new_dry, "clay_pct"), rmse(new_wet, "clay_pct")
    assert predict(new_wet)["flags"].str.contains("moist").mean() >= 0.9
    assert not predict(new_dry)["flags"].str.contains("moist").any()

    run(*train_command("clay_pct", method=method))
    without_pairs = rmse(new_wet, "clay_pct")
    pairs = (
        saved(spectra[paired & rows].drop(columns="clay_pct"), name)
        for rows, name in ((dry, "d.csv"), (~dry, "w.csv"))
    )
    assert (
        "moist, without the pairs"
        in run(*train_command("clay_pct", "--moist-pairs", *pairs, method=method)).stdout
    )
    assert rmse(new_dry, "clay_pct") < 1.2 * before[0]
    assert rmse(new_wet, "clay_pct") < min(0.75 * before[1], 1.05 * without_pairs)
    assert predict(new_wet)["flags"].str.contains("moist|domain").mean() <= 0.1
    assert Model.open("m").manifest.soil_state == "dry and moist"


def on_another_instrument(rows, seed, shift_nm=0):
    table = synthetic_table(rows, seed, COARSE + shift_nm).set_axis(synthetic_table(1).columns, axis=1)
    table[bands_of(table)] *= np.linspace(0.9, 1.1, len(COARSE)) * (1 + 0.03 * np.sin(COARSE / 40))
    return table


@pytest.mark.parametrize(
    ("soils", "shift_nm", "method"), [(20, 6, "piecewise direct"), (1, 0, "the ratio of reflectance")]
)
def test_pairs_or_one_standard_move_a_model_to_another_instrument(soils, shift_nm, method):
    saved(synthetic_table(150), "library.csv")
    theirs = on_another_instrument(100, 1, shift_nm)
    run(*train_command("clay_pct"))
    at_home, abroad = rmse(synthetic_table(100, 1), "clay_pct"), rmse(theirs, "clay_pct")

    lab, probe = synthetic_table(200, 2)[::10][:soils], on_another_instrument(200, 2, shift_nm)[::10][:soils]
    pairs = saved(lab, "lab.csv"), saved(pd.concat([probe, probe])[::-1], "probe.csv")
    assert method in run(*train_command("clay_pct", "--transfer-pairs", *pairs)).stdout
    assert rmse(theirs, "clay_pct") < 1.1 * at_home < abroad / 1.3


@pytest.mark.parametrize(
    ("option", "second", "message"),
    [
        ("--moist-pairs", lambda t: t.head(3), "3 soil(s) scanned both ways, and needs 5"),
        ("--moist-pairs", lambda t: t.assign(**t[bands_of(t)] * 1.2), "swap the files"),
        ("--moist-pairs", lambda t: t.drop(columns="id"), "joins by id"),
        (
            "--transfer-pairs",
            lambda t: t.assign(id=t.id + "x"),
            "30 of the 30 scans in second.csv have an id that is not",
        ),
    ],
)
def test_pairs_that_cannot_serve_are_refused(option, second, message):
    table = synthetic_table(30)
    pair = saved(table, "library.csv"), saved(second(table), "second.csv")
    assert message in refusal(*train_command("clay_pct", option, *pair))


def a_farm_unlike_the_library(rows, seed):
    """Its carbon is partly of a kind that the spectrum shows only by a band that the library lacks."""
    table = synthetic_table(rows, seed)
    table[bands_of(table)] *= 1 - 0.05 * np.exp(-(((COARSE - 1650) / 60) ** 2))
    return table.assign(id="farm " + table.id, carbon_pct=table.carbon_pct + 1).drop(columns="core_id")


@pytest.mark.parametrize("method", ["auto", "plsr"])
def test_a_spike_corrects_a_local_bias_and_reports_before_and_after(method):
    saved(synthetic_table(80), "library.csv")
    spike = saved(a_farm_unlike_the_library(150, 1)[::11], "spike.csv")
    printed = run(*train_command("carbon_pct", "--spike", spike, "--group", "core_id", method=method)).stdout
    target, farm = Model.open("m").manifest.targets[0], a_farm_unlike_the_library(100, 2)

    assert "local, before spiking" in printed
    assert target.validation.rows == 14
    assert (
        max(target.validation.rmse, rmse(farm, "carbon_pct"))
        < 0.5 * target.cases["local, before spiking"].rmse
    )
    assert predict(farm)["flags"].str.contains("out_of_domain").mean() < 0.2


def test_a_spike_too_small_to_validate_is_refused():
    saved(synthetic_table(30), "library.csv")
    spike = saved(a_farm_unlike_the_library(2, 1), "spike.csv")
    assert "2 group(s) of rows, and choosing its weight needs 3" in refusal(
        *train_command("clay_pct", "--spike", spike)
    )


def test_a_spike_without_the_target_is_refused_for_that():
    table = synthetic_table(30)
    saved(table, "library.csv")
    spike = saved(table.rename(columns={"clay_pct": "clay"}), "spike.csv")
    assert "--spike has no column clay_pct" in refusal(*train_command("clay_pct", "--spike", spike))


def test_a_model_for_another_instrument_takes_its_range():
    table = synthetic_table(30)
    saved(table, "library.csv")
    run(*train_command("clay_pct", "--instrument", saved(table.loc[:1, "1350":], "theirs.csv")))
    assert str(Model.open("m").manifest.grid) == "1360-2220 nm"
    run("doctor", "--emulate", "--describe", "unit.toml", "--data", "data")
    assert "the probe's noise" in run(*train_command("clay_pct", "--instrument", "unit.toml")).stdout


@pytest.mark.parametrize("method", ["variance", "kennard-stone"])
def test_select_chooses_whole_cores_and_refuses_too_many(method):
    table = synthetic_table(100)[::2]
    command = ["select", saved(table, "scans.csv"), *READ, "--method", method]
    chosen = pd.DataFrame(csv_rows(run(*command, "--group", "core_id", "-n", 7).stdout))
    assert chosen.groupby("core_id").id.nunique().tolist() == [5] * 7
    assert "cannot choose 11 of 10 groups" in refusal(*command, "--group", "core_id", "-n", 11)


def test_select_reaches_every_kind_of_soil_and_counts_replicates_once():
    table, random = synthetic_table(80), np.random.default_rng(0)
    kinds = np.repeat([0, 9, 42, 75], [40, 20, 10, 10])
    table[bands_of(table)] = table[bands_of(table)].to_numpy()[kinds] * random.normal(1, 0.002, (80, 1))
    chosen = csv_rows(run("select", saved(pd.concat([table, table]), "scans.csv"), *READ, "-n", 4).stdout)
    assert sorted(kinds[table.id.isin([row["id"] for row in chosen])]) == [0, 9, 42, 75]
    assert len(chosen) == 4

"""What is written on the laptop reaches the probe."""

import shutil
from pathlib import Path

import pytest

import soilprobe
from benchmarks.crashes import SAMPLE
from tests.edge.page.stations import open_field
from tests.edge.probes import copied_rows, results, sample_log, scan_core, sql
from tests.export.lab.seasons import add, filled_in
from tests.support import refusal, run


@pytest.fixture
def data(probes, tmp_path, monkeypatch):
    """A probe with a core, whose copy on the laptop has a batch of lab results."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOILPROBE_DATA", "data")
    scan_core(data := probes.add("pi"), "A")
    shutil.copytree(data, "data")
    add("core,top_cm,bottom_cm,clay_pct\nA,0,20,31\nA,50,60,<5\n")
    return data


def test_results_orders_surveys_and_withdrawals_reach_the_probe_once(probes, data):
    run("select", "data", "-n", 3, "--target", "carbon_pct", "-o", "order.csv")
    bag, _ = filled_in("order.csv", "carbon.csv", rows=slice(2))
    run("lab", "add", "carbon.csv")
    run("surveys", "name", "baseline", "--since", "2020-01-01")
    said = run("push", SAMPLE, "pi", probes.option).stdout
    assert "is active" in said and "lab batches: 2, lab orders: 1, surveys: 1" in said
    assert results(data) == results("data")
    assert results(data, "survey", "clay_pct_lab")[0] == ("baseline", "31")
    with open_field(data) as field:
        words = field.words()
    assert f"Bag {bag}" in words and "31.0 for 0-20 cm" in words and "50-60 cm, from the lab alone" in words

    run("lab", "withdraw", "lab.csv")
    assert run("push", "pi", probes.option).stdout == "pi: new from data are amendments: 1\n"
    assert "clay_pct_lab" not in results(data)[0]
    run("pull", "pi", probes.option)
    assert copied_rows(data) == copied_rows(Path("data"))


def test_plans_reach_a_probe_that_has_never_scanned(probes, tmp_path):
    home, data = sample_log(tmp_path / "home", 2), probes.add("pi")
    assert soilprobe.push(None, "pi", data=home, ssh_config=tmp_path / "ssh_config") is None
    sent, arrived = copied_rows(home), copied_rows(data)
    for table in ("surveys", "sampling_plans", "strata", "points", "bags", "lab_results", "amendments"):
        assert arrived[table] == sent[table] != set()
    assert not arrived["cores"]


def test_a_link_that_drops_adds_nothing(probes, data):
    before = copied_rows(data)
    add("core,top_cm,bottom_cm,ph\n" + "".join(f"A,0,{10 + cm},7\n" for cm in range(600)), name="long.csv")
    assert "were not sent" in refusal("push", probes.dropping(data, "up", 30_000), probes.option)
    assert copied_rows(data) == before


def test_a_probe_on_0_2_0_says_to_upgrade_and_gets_them_afterwards(probes, data, tmp_path):
    """It answers any request of a later version as that release's `soilprobe answer` does."""
    error = "the host speaks link version 2, and the probe up to 1: upgrade soilprobe on the probe"
    (old := tmp_path / "old-soilprobe").write_text(
        f"""#!/bin/sh\ngrep -aq '"version": 2,' && printf 'soilprobe answers\\n{{"error": "{error}"}}\\n'\n"""
    )
    old.chmod(0o755)
    line = refusal("push", "pi", "--command", old, probes.option)
    assert line.endswith(f"were not sent, because {error}")
    run("push", "pi", probes.option)
    assert sql(data, "SELECT count(*) FROM lab_results") == [(2,)]


def test_push_names_the_targets_that_a_new_model_lacks(probes, tmp_path, synthetic_bundle):
    run("models", "install", synthetic_bundle, "--data", probes.add("pi"))
    assert "pi: this model lacks clay_pct, which" in run("push", SAMPLE, "pi", probes.option).stderr
    assert "nothing has been scanned into" in refusal(
        "push", "pi", "--data", tmp_path / "typo", probes.option
    )

"""From a probe with no model to one with its own, by the commands that the manual gives."""

import re
import shlex
import zlib
from pathlib import Path

import numpy as np
import pytest

import soilprobe
from soilprobe_edge.synthetic import synthetic_core
from tests.edge.probes import results, scan_core, sql
from tests.support import csv_rows, run
from tests.test_docs import ROOT


def lab_carbon(core, top_cm):
    return synthetic_core(zlib.crc32(core.encode()), float(top_cm) + 5).properties["carbon_pct"][0]


def test_a_whole_season(probes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = probes.add("probe-1")
    season = (ROOT / "docs/deployment.md").read_text().partition("## A season")[2].partition("\n## ")[0]
    manual = (
        shlex.split(line, comments=True)
        for line in re.findall(r"^soilprobe (.*)", season.replace("\\\n", ""), re.M)
    )

    def next_command(name, *more):
        words = next(manual)
        assert words[0] == name
        return run(*words, *more)

    for number in range(12):
        scan_core(data, f"{number:03}", "0:50:10")
    assert {model for (model,) in results(data, "model")} == {""}

    next_command("pull", probes.option)
    next_command("select")
    order = csv_rows(Path("order.csv").read_text())
    assert len(order) == 40
    layers = [(row["core"], row["top_cm"]) for row in order]
    header, *lines = Path("order.csv").read_text().splitlines()
    filled = (f"{line}{lab_carbon(*layer):.4f}" for line, layer in zip(lines, layers, strict=True))
    Path("lab.csv").write_text("\n".join([header, *filled]))
    assert "40 samples of carbon_pct (%)" in next_command("lab").stderr
    assert "carbon_pct: 40 values" in next_command("train", "--method", "plsr", "--jobs", 1).stderr
    next_command("push", probes.option)

    assert sum(bool(value) for (value,) in results(data, "carbon_pct_lab")) == 40
    scan_core(data, "later", "0:50:10")
    next_command("pull", probes.option)
    assert [bool(carbon) for (carbon,) in results("season", "carbon_pct")] == [False] * 60 + [True] * 5
    assert len(csv_rows(next_command("rescore").stdout)) == 60
    assert sql(Path("season"), "SELECT count(*), count(DISTINCT model) FROM predictions") == [(65, 1)]

    rows = csv_rows(next_command("results").stdout)
    assert all("synthetic_model" in row["flags"] for row in rows)
    sent = set(layers)
    unseen = [row for row in rows if (row["core"], row["top_cm"]) not in sent]
    truth = np.array([lab_carbon(row["core"], row["top_cm"]) for row in unseen])
    errors = [float(row["carbon_pct"]) for row in unseen] - truth
    assert np.sqrt(np.mean(errors**2)) < 0.6 * truth.std()

    # A pulled scan is the same spectrum to the host as it was to the probe.
    again = csv_rows(run("predict", "farm.soilmodel", "season").stdout)
    on_host, logged = (np.array([float(row["carbon_pct"]) for row in table]) for table in (again, rows))
    analysed = np.array([bool(row["carbon_pct_lab"]) for row in rows])
    np.testing.assert_allclose(on_host[~analysed], logged[~analysed], atol=1e-5)
    # The others' errors are those of held-out cores, and not the smaller ones of the fit.
    errors = logged[analysed] - [float(row["carbon_pct_lab"]) for row in rows if row["carbon_pct_lab"]]
    rmse = soilprobe.load("farm.soilmodel").manifest.targets[0].validation.rmse
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(rmse)


def test_a_library_model_is_audited_calibrated_and_sent_back(probes, tmp_path, monkeypatch, synthetic_bundle):
    monkeypatch.chdir(tmp_path)
    data, season = probes.add("probe-1"), ["--data", "season"]
    run("push", synthetic_bundle, "probe-1", probes.option)
    for number in range(10):
        scan_core(data, f"c{number}", "0:40:10")
    run("pull", "probe-1", *season, probes.option)
    run("select", "season", "-n", 8, "--audit", 12, "--target", "carbon_pct", "-o", "order.csv")
    header, *lines = Path("order.csv").read_text().splitlines()
    bags = zip(lines, csv_rows(Path("order.csv").read_text()), strict=True)
    filled = [f"{line}{lab_carbon(bag['core'], bag['top_cm']) + 1:.3f}" for line, bag in bags]
    for name, batch in {"first.csv": filled[:8], "second.csv": filled[8:]}.items():
        Path(name).write_text("\n".join([header, *batch]))
        run("lab", "add", name, *season)

    audit = run("evaluate", synthetic_bundle, "season", "--by", "purpose", "--save", "audited.soilmodel")
    assert [(row["subset"], row["n"]) for row in sorted(csv_rows(audit.stdout), key=lambda row: row["subset"])] == [
        ("all", "20"), ("audit", "12"), ("calibration", "8"),
    ]  # fmt: skip
    assert float(csv_rows(audit.stdout)[0]["bias"]) == pytest.approx(-1, abs=0.15)
    assert "so calibrate it" in audit.stderr

    said = run(
        "calibrate", synthetic_bundle, "season", "-o", "local.soilmodel", "--values", "values.csv"
    ).stderr
    assert "newest predictions of 40 scans" in said
    values = csv_rows(Path("values.csv").read_text())
    assert results("season", "carbon_pct") == [(row["carbon_pct"],) for row in values]
    run("push", "local.soilmodel", "probe-1", *season, probes.option)
    scan_core(data, "later", "0:40:10")
    later = [row for row in results(data) if row["core"] == "later"]
    errors = [float(row["carbon_pct"]) - lab_carbon("later", row["top_cm"]) - 1 for row in later]
    assert np.abs(errors).max() < 0.4
    assert {flag for row in later for flag in row["flags"].split(";") if "unchecked" in flag} == {
        "unchecked:clay_pct"
    }


def test_push_and_pull_from_python(probes, tmp_path, synthetic_bundle):
    data, config = probes.add("pi"), tmp_path / "ssh_config"
    with pytest.warns(UserWarning, match="pi: nothing has been scanned"):
        assert soilprobe.pull("pi", tmp_path / "season", ssh_config=config) == 0
    active = soilprobe.push(synthetic_bundle, "pi", ssh_config=config)
    assert active.sha256 == soilprobe.load(synthetic_bundle).sha256
    scan_core(data, "A", "0:20:10")
    assert soilprobe.pull("pi", tmp_path / "season", ssh_config=config) == 2
    assert soilprobe.results(tmp_path / "season").model.tolist() == [active.sha256] * 2
    with pytest.raises(soilprobe.SoilprobeError, match="no earlier model"):
        soilprobe.push(None, "pi", rollback=True, ssh_config=config)

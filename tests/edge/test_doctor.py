import re
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from soilprobe_bridge.hardware import GpsSettings, Shutter
from soilprobe_edge import doctor
from soilprobe_edge.doctor import Verdict, examine
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.store.models import ModelStore
from tests.edge.probes import rig_of
from tests.support import invoke, refusal, run

FITTED = "[lamp]\npin = 17\n[button]\npin = 23\n[buzzer]\npin = 24\n[gps]\nport = 'gps'\n[standard]\nreflectance = 0.5"


def verdicts(output):
    return {subject: verdict for verdict, subject in re.findall(r"^(\S+) +(\S+)", output, re.MULTILINE)}


def test_a_fully_fitted_probe_passes(tmp_path, synthetic_bundle):
    ModelStore(tmp_path).install(synthetic_bundle)
    (tmp_path / "probe.toml").write_text(FITTED)
    assert verdicts(run("doctor", "--emulate", "--data", tmp_path).stdout)["standard"] == "warning"
    run("scan", "--core", "A", "--depths", "0-1", "--emulate", "--yes", "--data", tmp_path)
    outcome = run("doctor", "--emulate", "--data", tmp_path)
    passed = {subject for subject, verdict in verdicts(outcome.stdout).items() if verdict == "ok"}
    assert passed >= {
        "permissions",
        "visible",
        "NIR",
        "cooler",
        "lamp",
        "controls",
        "GPS",
        "clock",
        "standard",
    }
    assert "passes its self-test" in outcome.stdout
    assert "Emulated" in outcome.stderr


def test_checking_and_dumping_add_nothing_to_the_data_folder_and_overwrite_nothing(tmp_path):
    options = ("--emulate", "--data", tmp_path / "data")
    run("doctor", *options)
    dumped = run("doctor", "--dump", tmp_path / "dump.json", *options).stdout
    assert [path.name for path in tmp_path.iterdir()] == ["dump.json"]
    assert "USB2000, serial EMULATED" in dumped
    assert run("doctor", "--replay", tmp_path / "dump.json").stdout == dumped
    for job in ("--dump", "--describe"):
        assert "is left as it is" in refusal("doctor", job, tmp_path / "dump.json", *options)


AILMENTS = {
    "unplugged": (lambda rig: rig.visible.cable.unplug(), "visible", Verdict.FAILED, "plug it in"),
    "linearity": (lambda rig: rig.visible.slots.insert(6, "0"), "visible", Verdict.WARNING, "nonlinearity"),
    "unpowered": (lambda rig: setattr(rig.nir, "powered", False), "NIR", Verdict.FAILED, "no external power"),
    "warm": (lambda rig: setattr(rig.nir, "cool_at_s", np.inf), "cooler", Verdict.FAILED, "check its fan"),
    "blown": (lambda rig: setattr(rig.bench, "lamp", 0), "lamp", Verdict.FAILED, "check the lamp"),
    "stuck": (
        lambda rig: setattr(rig.bench, "is_lit", lambda: True),
        "lamp",
        Verdict.FAILED,
        "does not go out",
    ),
    "indoors": (lambda rig: setattr(rig.gps, "position", None), "GPS", Verdict.WARNING, "view of the sky"),
}


@pytest.mark.parametrize(("spoil", "subject", "verdict", "fix"), AILMENTS.values(), ids=AILMENTS)
def test_each_ailment_gets_its_fix_and_hides_no_other_check(tmp_path, spoil, subject, verdict, fix):
    rig = rig_of(shutter=Shutter(27), gps=GpsSettings("gps"))
    rig.bench.place_white()
    spoil(rig)
    findings = {finding.subject: finding for finding in examine(tmp_path, rig.hardware, rig.wiring)}
    assert (findings[subject].verdict, len(findings)) == (verdict, 12)
    assert fix in findings[subject].text
    assert {name for name, finding in findings.items() if finding.verdict is Verdict.FAILED} <= {subject}


def test_faults_of_the_computer_fail_the_command(tmp_path, synthetic_bundle, monkeypatch):
    ModelStore(tmp_path).install(synthetic_bundle)
    next(tmp_path.rglob("*.soilmodel")).write_bytes(b"")
    (tmp_path / "log.sqlite").write_text("soil " * 999)
    (tmp_path / "hwmon1").mkdir()
    (tmp_path / "hwmon1/name").write_text("rpi_volt\n")
    (tmp_path / "hwmon1/in0_lcrit_alarm").write_text("1\n")
    monkeypatch.setattr(doctor, "_MONITORS", tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=2_000_000))
    outcome = invoke("doctor", "--emulate", "--data", tmp_path)
    assert outcome.exit_code == 1
    assert "not ready (permissions, supply, card, model)" in outcome.stderr


def test_a_model_beyond_the_units_range_fails(tmp_path, synthetic_bundle):
    ModelStore(tmp_path).install(synthetic_bundle)
    bench = rig_of().bench
    narrow = replace(bench.nir.calibration, wavelength_coefficients=(1060, 3))
    assert "the model needs" in doctor._check_model(tmp_path, [bench.visible.calibration, narrow]).text


def test_a_sound_model_of_real_soil_passes(tmp_path, synthetic_bundle, monkeypatch):
    model = Model.open(synthetic_bundle)
    model.manifest = replace(model.manifest, synthetic=False)
    monkeypatch.setattr(ModelStore, "active", lambda store: model)
    assert doctor._check_model(tmp_path, []).verdict is Verdict.OK

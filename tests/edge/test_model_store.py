import json
import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.crashes import SAMPLE
from benchmarks.harness import command
from soilprobe_bridge.hardware import Nir
from soilprobe_edge.model.bundle import KNOWN_ANSWERS, Bundle
from soilprobe_edge.scanning.steps import Kind
from soilprobe_edge.store.models import ModelStore
from tests.edge.probes import advance_to, results, rig_of, scanning
from tests.support import refusal, run


@pytest.fixture
def data(tmp_path, synthetic_bundle):
    run("models", "install", synthetic_bundle, "--data", tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def newer(tmp_path, synthetic_bundle):
    bundle = Bundle.unpack(synthetic_bundle.read_bytes(), "the fixture")
    path = tmp_path / "newer.soilmodel"
    path.write_bytes(replace(bundle, manifest=replace(bundle.manifest, provenance={"note": "newer"})).pack())
    return path


def active(data):
    return ModelStore(data).active().packed


def listed(data):
    return [line.split()[:2] for line in run("models", "list", "--data", data).stdout.splitlines()[1:]]


def test_install_list_and_roll_back(data, synthetic_bundle, newer):
    for _ in range(2):
        assert "trained on synthetic soil" in run("models", "install", newer, "--data", data).stderr
    assert listed(data) == [["active", "newer"], ["earlier", synthetic_bundle.stem]]
    assert active(data) == newer.read_bytes()

    run("models", "rollback", "--data", data)
    assert "no earlier model" in refusal("models", "rollback", "--data", data)
    assert active(data) == synthetic_bundle.read_bytes()
    assert not any(path.is_symlink() for path in data.rglob("*"))


def test_an_empty_store_says_so_and_is_not_created(tmp_path):
    assert "No model is installed" in run("models", "list", "--data", tmp_path).stderr
    assert "no earlier model" in refusal("models", "rollback", "--data", tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_bundle_changes_nothing(data, synthetic_bundle, newer):
    before = sorted(data.rglob("*"))
    newer.write_bytes(newer.read_bytes()[:-100])
    assert "damaged" in refusal("models", "install", newer, "--data", data)
    assert sorted(data.rglob("*")) == before
    assert active(data) == synthetic_bundle.read_bytes()


def test_a_model_for_lab_spectra_is_neither_installed_nor_run_on_scans(data, synthetic_bundle, newer):
    bundle = Bundle.unpack(newer.read_bytes(), "the fixture")
    newer.write_bytes(replace(bundle, manifest=replace(bundle.manifest, is_for_probe=False)).pack())
    run("scan", "--core", "A", "--depths", "0-10", "--emulate", "--yes", "--data", data)
    for words in (["models", "install"], ["rescore"]):
        assert "not fitted for the probe's noise" in refusal(*words, newer, "--data", data)
    assert active(data) == synthetic_bundle.read_bytes()


def test_a_model_that_fails_its_known_answers_is_not_activated(data, synthetic_bundle, newer):
    bundle = Bundle.unpack(newer.read_bytes(), "newer")
    answers = json.loads(bundle.members[KNOWN_ANSWERS])
    answers["values"][0][0] += 0.001
    newer.write_bytes(
        replace(bundle, members=bundle.members | {KNOWN_ANSWERS: json.dumps(answers).encode()}).pack()
    )
    assert "known answers (values differ)" in refusal("models", "install", newer, "--data", data)
    assert active(data) == synthetic_bundle.read_bytes()


@pytest.mark.parametrize(
    ("on_import", "reason"),
    [
        ("import signal; signal.raise_signal(signal.SIGILL)", "Illegal instruction"),
        ("raise ImportError('libstdc++ is too old')", "libstdc++ is too old"),
    ],
    ids=["dies", "fails"],
)
def test_a_broken_runtime_is_reported_and_raw_scanning_goes_on(data, newer, tmp_path, on_import, reason):
    (tmp_path / "onnxruntime.py").write_text(on_import)
    broken = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}, "cwd": tmp_path, "capture_output": True}
    for words in (
        ["models", "install", newer],
        ["scan", "--core", "A", "--depths", "0-5", "--emulate", "--yes"],
    ):
        ran = subprocess.run(command(*words, "--data", data), text=True, **broken)
        assert ran.returncode == 1
        assert reason in ran.stderr.splitlines()[-1]
    assert len(listed(data)) == 1
    assert results(data, "status", "model") == [("accepted", "")]


def test_the_first_bundle_format_installs_and_predicts_as_it_did(tmp_path):
    wavelengths = np.arange(380.0, 2300, 2)
    predicted = (
        ModelStore(tmp_path).install(SAMPLE).predict(wavelengths, 0.4 * np.tanh((wavelengths - 300) / 500))
    )
    assert predicted.numbers() == [pytest.approx([1.979549, 0.0, 5.502624], abs=1e-5)]


def test_a_damaged_list_of_installs_is_set_aside_by_the_next_install(data, newer):
    (data / "models/installs.sqlite").write_text("soil " * 999)
    assert "install or push a model again" in refusal("models", "list", "--data", data)
    run("models", "install", newer, "--data", data)
    assert active(data) == newer.read_bytes()
    assert (data / "models/damaged-1/installs.sqlite").read_text() == "soil " * 999


def test_coverage_is_judged_by_the_real_units_last_used(data, newer):
    real = rig_of()
    real.hardware = replace(real.hardware, nir=Nir(wavelength_coefficients=(900.0, 3.0)))
    real.wiring = replace(real.wiring, emulated=False)
    with scanning(data, rig=real) as probe:
        advance_to(probe.routine, Kind.SOIL)
    run("scan", "--core", "A", "--depths", "0:1:1", "--emulate", "--yes", "--data", data)
    assert "the model needs" in refusal("models", "install", newer, "--data", data)


def test_a_spoilt_earlier_model_is_not_rolled_back_to_until_installed_again(data, synthetic_bundle, newer):
    (stored,) = data.rglob("*.soilmodel")
    run("models", "install", newer, "--data", data)
    stored.write_bytes(newer.read_bytes())
    assert "missing or changed" in refusal("models", "rollback", "--data", data)
    assert "unusable" in run("models", "list", "--data", data).stdout
    assert active(data) == newer.read_bytes()
    run("models", "install", synthetic_bundle, "--data", data)
    assert active(data) == synthetic_bundle.read_bytes()


def test_the_list_has_dates_and_errors_and_an_install_names_what_is_lost(tmp_path, synthetic_bundle):
    assert "lacks" not in run("models", "install", synthetic_bundle, "--data", tmp_path).stderr
    manifest = ModelStore(tmp_path).active().manifest
    listed = run("models", "list", "--data", tmp_path).stdout
    assert manifest.provenance["trained"][:10] in listed
    for target in manifest.targets:
        assert (
            f"{target.name} (RMSE {target.validation.rmse:#.3g} %, R2 {target.validation.r2:.2f})" in listed
        )
    assert "lacks clay_pct, which" in run("models", "install", SAMPLE, "--data", tmp_path).stderr

"""From light to reflectance and predictions."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from soilprobe_bridge.probe import open_probe
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import References, Status
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.probe_file.curves import Curve
from soilprobe_edge.probe_file.settings import Panel, ProbeSettings
from soilprobe_edge.scanning.emulated import open_emulated_probe
from soilprobe_edge.scanning.exposure import BadReferenceError, set_exposure
from soilprobe_edge.scanning.prediction import logged_spectrum, predict
from soilprobe_edge.scanning.reflectance import Reflectometer
from soilprobe_edge.store.models import ModelStore
from soilprobe_edge.synthetic import synthetic_core
from tests.edge.probes import SOIL, next_result, results, rig_of, scanning, sql

TOP = (0, 10)


@pytest.fixture
def rig():
    return rig_of()


@pytest.fixture
def probe(rig):
    with open_probe(rig.hardware, rig.wiring) as opened:
        yield opened


def take_references(rig, probe, dark=0.0):
    rig.bench.place_white()
    probe.on_both(set_exposure)
    white = probe.read(60)
    rig.bench.place([500], [dark])
    return References(probe.calibrations, white, probe.read(60))


@pytest.mark.parametrize(("lamp", "expected"), [(1, (15, 19)), (0.1, (150, 190)), (2.5, (6, 8))])
def test_exposure_follows_the_lamp(rig, probe, lamp, expected):
    rig.bench.place([500], [lamp])
    assert probe.on_both(set_exposure) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("lamp", "message"), [(0, "too little light"), (10, "even at [35] ms: dim the lamp")]
)
def test_no_exposure_suits_a_dead_or_blinding_lamp(rig, probe, lamp, message):
    rig.bench.place([500], [lamp])
    for unit in (probe.visible, probe.nir):
        with pytest.raises(BadReferenceError, match=message):
            set_exposure(unit)


@pytest.mark.parametrize(("dark", "message"), [(1.0, "hardly brighter"), (0.1, "during the dark")])
def test_a_dark_taken_on_the_panel_or_the_soil_is_refused(rig, probe, dark, message):
    with pytest.raises(BadReferenceError, match=message):
        Reflectometer(take_references(rig, probe, dark))


def test_both_spectrometers_are_read_at_once(probe):
    both_reading = threading.Barrier(2, timeout=60)
    assert sorted(probe.on_both(lambda unit: both_reading.wait())) == [0, 1]


def test_dead_hot_and_listed_pixels_and_a_drifting_baseline_leave_no_mark(rig, probe):
    rig.bench.nir.response[[100, 101, 150, 200, 220]] = 0, 0, 0.3, 50, 0.9
    references = take_references(rig, probe)
    listed = replace(references.calibrations[1], dead_pixels=(220,))
    meter = Reflectometer(replace(references, calibrations=(references.calibrations[0], listed)))
    assert [channel.dead_pixels for channel in meter.channels] == [[], [100, 101, 150, 200, 220]]
    rig.bench.place([500], [0.3])
    visible, nir = probe.read(60)
    reflectance = meter.reflectance([(replace(visible, sums=visible.sums + 20 * visible.frames), nir)])
    assert reflectance[meter.wavelengths > 1050] == pytest.approx(np.full(251, 0.3), abs=0.002)
    assert reflectance[meter.wavelengths < 1050].mean() == pytest.approx(0.3, abs=0.002)


def test_where_the_spectrometers_overlap_the_nir_is_kept(rig, probe):
    visible, nir = probe.calibrations
    shifted = replace(nir, wavelength_coefficients=(896.0, 4.0))
    meter = Reflectometer(replace(take_references(rig, probe), calibrations=(visible, shifted)))
    rig.bench.place([1040, 1050], [0.2, 0.5])
    assert np.all(np.diff(meter.wavelengths) > 0)
    expected = np.where(meter.wavelengths < 900, 0.2, 0.5)
    assert meter.reflectance([probe.read(60)])[-600:] == pytest.approx(expected[-600:], abs=0.02)


@pytest.mark.parametrize("panel", [None, Curve((350, 2300), (0.95, 0.7))], ids=["perfect", "certified"])
def test_reflectance_comes_back_from_the_log_within_the_noise(tmp_path, panel):
    with open_emulated_probe(tmp_path, settings=ProbeSettings(panel=Panel(panel))) as probe:
        (result,) = probe.scan_core("A", [TOP], *SOIL)
    with read_log(tmp_path) as log:
        _, replicates = log.raw_scan(result.scan_id)
        wavelengths, reflectance = logged_spectrum(log, result.scan_id)
    assert [[reading.frames for reading in placement] for placement in replicates] == [[60, 60]] * 3
    errors = reflectance - np.interp(wavelengths, *SOIL)
    assert wavelengths[0] < 390
    assert abs(errors[(wavelengths > 500) & (wavelengths < 800)]).max() < 0.002
    assert abs(errors[wavelengths > 1050]).max() < 0.001
    assert abs(errors.mean()) < 0.001


def test_a_second_unit_is_shifted_and_tilted_against_the_white(tmp_path):
    nm = np.arange(300.0, 2300)
    soil = 0.4 - 0.1 * np.exp(-(((nm - 700) / 30) ** 2)) - 0.1 * np.exp(-(((nm - 1900) / 30) ** 2))
    with open_emulated_probe(tmp_path, shift_nm=3, tilt=0.09) as probe:
        wavelengths, reflectance = probe.spectrum(*probe.scan_core("A", [TOP], nm, soil))
    true_nm = wavelengths + 3
    errors = reflectance - np.interp(true_nm, nm, soil) * (1 + (true_nm - 1300) / 10_000)
    assert abs(errors[(wavelengths > 500) & (wavelengths < 800) | (wavelengths > 1050)]).max() < 0.002


def test_a_prediction_is_near_the_clean_one_and_can_be_made_again(tmp_path, synthetic_bundle):
    model = ModelStore(tmp_path).install(synthetic_bundle)
    soil = synthetic_core(3, np.array([5.0, 55.0]))
    with open_emulated_probe(tmp_path) as probe:
        scanned = probe.scan_core("A", [(0, 10), (50, 60)], soil.wavelengths, soil.reflectance)
    clean = model.predict(soil.wavelengths, soil.reflectance)
    with read_log(tmp_path) as log:
        assert [logged.result for logged in log.depths()] == scanned
        for result, low, high in zip(scanned, clean.low, clean.high, strict=True):
            values = [estimate.value for estimate in result.estimates.values()]
            assert np.all((low < values) & (values < high))
            again = predict(model, logged_spectrum(log, result.scan_id), probe=result.instrument)
            assert again == (result.estimates, result.flags)


def test_a_crash_in_the_model_loses_no_counts_and_resuming_predicts_them(
    tmp_path, synthetic_bundle, monkeypatch
):
    ModelStore(tmp_path).install(synthetic_bundle)
    with monkeypatch.context() as patch, scanning(tmp_path) as probe, pytest.raises(ZeroDivisionError):
        patch.setattr(Model, "predict", lambda *arguments, **setting: 1 / 0)
        next_result(probe.routine)
    assert results(tmp_path, "status", "carbon_pct") == [("accepted", "")]
    with scanning(tmp_path) as probe:
        assert probe.routine.core.pending == ((10, 20), (20, 30))
    assert results(tmp_path)[0]["carbon_pct"]


def test_a_nonlinearity_of_zero_is_skipped_and_recorded(tmp_path, rig):
    rig.visible.slots[6] = "0"
    with scanning(tmp_path, rig=rig) as probe:
        result = next_result(probe.routine).result
        assert result.status is Status.ACCEPTED
        assert np.isfinite(probe.spectrum(result)).all()
    skipped = "SELECT count(*) FROM spectrometers WHERE json_extract(calibration, '$.nonlinearity_skipped')"
    assert sql(tmp_path, skipped) == [(1,)]

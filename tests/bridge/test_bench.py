import subprocess
import sys

import numpy as np
import pytest

from soilprobe_bridge.clock import SimulatedClock
from soilprobe_bridge.detectors import STANDARD_DETECTORS
from soilprobe_bridge.emulators import bench as bench_module
from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.errors import SoilprobeError

VISIBLE, NIR = STANDARD_DETECTORS


def settled_mean(sensor, milliseconds, frames):
    sensor.expose(milliseconds, 1)
    return sensor.expose(milliseconds, frames)[sensor.calibration.active] / frames


def test_wavelengths_are_those_of_the_real_units():
    assert VISIBLE.wavelengths[[0, -1]] == pytest.approx([349.46, 1028.84], abs=0.01)
    assert NIR.wavelengths[[0, -1]] == pytest.approx([1070.43, 2221.92], abs=0.01)


def test_the_ends_of_the_visible_range_are_starved_of_light():
    shares = np.interp([400, 1000], VISIBLE.wavelengths, VISIBLE.white_counts) / VISIBLE.white_counts.max()
    assert shares == pytest.approx([0.027, 0.015], abs=0.001)


@pytest.mark.parametrize(
    ("name", "milliseconds", "dark", "noise", "full_scale"),
    [("visible", 15, 100, 3.5, 4095), ("nir", 19, 3000, 15, 65535)],
)
def test_dark_noise_white_and_clipping(name, milliseconds, dark, noise, full_scale):
    bench = Bench()
    sensor = getattr(bench, name)
    frames = np.array([sensor.expose(milliseconds, 1) for _ in range(50)])
    assert frames.mean() == pytest.approx(dark, abs=0.5)
    assert frames.std() == pytest.approx(noise, rel=0.03)
    assert sensor.expose(milliseconds, 100).std() == pytest.approx(10 * noise, rel=0.15)

    bench.place_white()
    assert settled_mean(sensor, milliseconds, 60).max() == pytest.approx(0.8 * full_scale, rel=0.001)
    assert settled_mean(sensor, 2 * milliseconds, 60).max() == full_scale


def test_a_pixel_sees_the_mean_over_its_own_width():
    centre, width = NIR.wavelengths[100], np.gradient(NIR.wavelengths)[100]
    bench = Bench()
    # A triangle of area 0.5 nm, clear of the pixel's centre. Beyond the points, 0.2 holds.
    bench.place(centre + np.array([1.5, 1.0, 0.5]), [0.2, 1.2, 0.2])
    expected = np.full(256, 0.2)
    expected[100] += 0.5 / width
    assert (settled_mean(bench.nir, 19, 400) - 3000) / NIR.white_counts == pytest.approx(expected, abs=5e-4)


def test_the_first_frame_after_a_change_is_stale():
    bench = Bench()
    bench.place_white()
    assert bench.visible.expose(15, 1).max() < 130
    assert bench.visible.expose(15, 1).max() > 3000


def test_a_seed_fixes_each_sensor_whatever_the_other_does():
    first, second = Bench(7), Bench(7)
    first.visible.expose(15, 3)
    counts = first.nir.expose(19, 1)
    assert np.array_equal(counts, second.nir.expose(19, 1))
    assert not np.array_equal(counts, Bench(8).nir.expose(19, 1))


def test_only_a_paced_bench_waits(monkeypatch):
    monkeypatch.setattr(bench_module, "Clock", SimulatedClock)
    for bench, seconds in ((Bench(), 0), (Bench(paced=True), 0.2)):
        started = bench.clock.now()
        bench.nir.expose(20, 10)
        assert bench.clock.now() - started == pytest.approx(seconds)


def test_a_paced_sensor_keeps_its_beat_and_a_slow_reader_misses_frames(monkeypatch):
    monkeypatch.setattr(bench_module, "Clock", lambda: SimulatedClock(0))
    bench = Bench(paced=True)
    assert not bench.nir.has_frame(20)
    bench.clock.sleep(0.105)
    bench.nir.expose(20, 1)
    assert (bench.clock.now(), bench.nir.has_frame(20)) == (0.105, False)
    bench.nir.expose(20, 1)
    assert bench.clock.now() == pytest.approx(0.12)


@pytest.mark.parametrize("reflectance", [[0.3], [0.3, np.nan], [[0.3, 0.3]]])
def test_a_spectrum_that_cannot_be_shown_is_refused(reflectance):
    with pytest.raises(SoilprobeError, match="one finite value a wavelength"):
        Bench().place([400, 500], reflectance)


def test_the_standard_detectors_need_no_hardware_library():
    code = "import sys; sys.modules.update(serial=None, usb=None); import soilprobe_bridge.detectors"
    subprocess.run([sys.executable, "-c", code], check=True)

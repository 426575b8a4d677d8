"""Opening emulated units through the real drivers."""

import time
from contextlib import closing

import pytest

from soilprobe_bridge.detectors import PLUS_DETECTOR, STANDARD_DETECTORS
from soilprobe_bridge.drivers.unit import Unit
from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.emulators.rig import Rig
from soilprobe_bridge.hardware import Hardware, Visible

VISIBLE, NIR = STANDARD_DETECTORS
KINDS = {
    "USB2000": ("visible", VISIBLE, Visible()),
    "USB2000+": ("visible", PLUS_DETECTOR, Visible()),
    "RS-232": ("visible", VISIBLE, Visible(connection="serial")),
    "compressed": ("visible", VISIBLE, Visible(connection="serial", compression=True)),
    "C9914GB": ("nir", NIR, Visible()),
}


class OneUnit:
    """A unit that looks at the white panel."""

    def __init__(self, kind, detector=None, *, pseudo_terminal=False, **hardware):
        self.section, standard, visible = KINDS[kind]
        self.detector = detector or standard
        self.bench = Bench(visible=VISIBLE if self.section == "nir" else self.detector)
        self.bench.place_white()
        self.rig = Rig(
            self.bench, Hardware(**{"visible": visible} | hardware), pseudo_terminal=pseudo_terminal
        )
        self.emulator, self.sensor = getattr(self.rig, self.section), getattr(self.bench, self.section)

    def open(self, hardware=None):
        return closing(Unit(self.section, hardware or self.rig.hardware, self.rig.wiring))

    def assert_reads_white(self, unit, milliseconds=None):
        detector = self.detector
        milliseconds = milliseconds or detector.standard_integration_ms
        unit.set_integration(milliseconds)
        reading = unit.read(20)
        light = detector.white_counts * milliseconds / detector.standard_integration_ms
        active = reading.mean[unit.calibration.active]
        assert active == pytest.approx(detector.dark_counts + light, abs=1.2 * detector.noise_rms)
        assert (reading.frames, reading.integration_us) == (20, 1000 * milliseconds)
        assert not reading.saturated.any()


def eventually(condition):
    """Wait for another thread. pytest's own time limit ends a wait that is in vain."""
    while not condition():
        time.sleep(0.005)


def spy(target, method):
    """The arguments of each call from now on."""
    calls, original = [], getattr(target, method)
    setattr(target, method, lambda *arguments: (calls.append(arguments), original(*arguments))[1])
    return calls

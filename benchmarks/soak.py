"""Scan many depths on the emulators with a fault in one of ten, then audit the log.

Every acknowledged scan must be in the log, every injected fault must have been noticed, and every accepted
spectrum must be within the noise of what was under the window.
"""

import argparse
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from soilprobe_bridge.detectors import PLUS_DETECTOR, STANDARD_DETECTORS
from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.emulators.cable import Fault
from soilprobe_bridge.emulators.rig import Rig
from soilprobe_bridge.hardware import Visible
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import Status
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.emulated import open_rig
from soilprobe_edge.scanning.reflectance import Reflectometer
from soilprobe_edge.scanning.steps import Kind

PLAN = parse_depths("0:100:10")
VISIBLE_UNITS = (
    (STANDARD_DETECTORS[0], Visible()),
    (STANDARD_DETECTORS[0], Visible(connection="serial")),
    (PLUS_DETECTOR, Visible()),
    (STANDARD_DETECTORS[0], Visible(connection="serial", compression=True)),
)
MISHAPS = ("daylight", "lifted window", "lamp out", "bent fibre", "restart")
FAULTS = (
    *((fault, unit) for fault in Fault for unit in ("visible", "nir")),
    *((name, None) for name in MISHAPS),
)
ENDS_NM = (300, 2300)
MOST_STEPS_A_CORE = 1000
MOST_SIGMAS = 7  # Of 2,000 depths x 2,300 pixels, clean noise passes this once in 100,000 runs.


@dataclass
class Audit:
    injected: Counter = field(default_factory=Counter)
    acknowledged: int = 0
    hangs: int = 0
    lost: int = 0
    unnoticed: int = 0
    wrong: int = 0
    worst_sigmas: float = 0.0

    @property
    def passed(self):
        return not (self.hangs or self.lost or self.unnoticed or self.wrong)


class CoreWithAFault:
    """Ten depths, each a straight-line spectrum of its own, so that a frame from another depth would show."""

    def __init__(self, number, data, fault, random):
        self.name, self.data, self.fault, self.random = f"soak-{number}", data, fault, random
        self.detector, visible = VISIBLE_UNITS[number % len(VISIBLE_UNITS)]
        bench = Bench(random.integers(2**32), visible=self.detector)
        self.rig = Rig(bench, ProbeSettings(visible=visible), pseudo_terminal=False)
        self.soils = {
            depth: random.uniform(0.02, 0.3) * np.array([1, random.uniform(1.5, 2.5)]) for depth in PLAN
        }
        self.strikes_at = list(PLAN)[random.integers(len(PLAN))], random.integers(3)
        self.acknowledged, self.rejections, self.steps, self.contact = {}, 0, 0, 1.0

    def scan(self):
        """Put right whatever the routine complains of, and go on. False if it never ends."""
        while True:
            with open_rig(self.data, self.rig) as probe:
                probe.stage.soil_at = lambda step: (ENDS_NM, self.contact * self.soils[step.depth])
                probe.routine.open_core(self.name, PLAN)
                if self._drive(probe.routine):
                    return self.steps < MOST_STEPS_A_CORE

    def _drive(self, routine):
        bench = self.rig.bench
        while (step := routine.step).kind is not Kind.DONE and self.steps < MOST_STEPS_A_CORE:
            self.steps += 1
            if (step.depth, step.spot) == self.strikes_at:
                self.strikes_at = None
                if self.fault[0] == "restart":
                    return False
                self._inject()
            result = routine.advance().result
            bench.daylight, bench.lamp, bench.nir.response[:], self.contact = 0.0, 1.0, 1.0, 1.0
            if result and result.status is Status.ACCEPTED:
                self.acknowledged[result.scan_id] = result.depth
            self.rejections += bool(result and result.status is Status.REJECTED)
        return True

    def _inject(self):
        bench = self.rig.bench
        match self.fault:
            case "daylight", _:
                bench.daylight = 0.05
            case "lifted window", _:
                self.contact = 0.5
            case "lamp out", _:
                bench.lamp = 0.0
            case "bent fibre", _:
                bench.nir.response[:] = 0.6
            case fault, unit:
                transfers = 4 if unit == "visible" and self.rig.hardware.visible.on_serial else 62
                cable = getattr(self.rig, unit).cable
                cable.faults += [None] * self.random.integers(transfers) + [fault]

    def sigmas_from_the_truth(self, log, scan_id):
        references, replicates = log.raw_scan(scan_id)
        worst = 0.0
        detectors = (self.detector, STANDARD_DETECTORS[1])
        for index, channel in enumerate(Reflectometer(references).channels):
            detector, nm = detectors[index], channel.wavelengths
            truth = np.interp(nm, ENDS_NM, self.soils[self.acknowledged[scan_id]])
            measured = np.mean([channel.reflectance(spot[index]) for spot in replicates], axis=0)
            white = channel.used(channel.white.mean - channel.dark.mean)
            # The soil's three readings, the dark's one, and the white's one.
            sd = detector.noise_rms * np.sqrt((1 / 3 + (1 - truth) ** 2 + truth**2) / 60) / white
            worst = max(worst, np.abs((measured - truth) / sd).max())
        return worst


def logged_faults(data):
    with closing(sqlite3.connect(data / "log.sqlite")) as log:
        return log.execute("SELECT count(*) FROM entries WHERE kind = 'faults'").fetchone()[0]


def soak(data, depths, seed, faults=FAULTS):
    random, audit, cores, known_faults = np.random.default_rng(seed), Audit(), [], 0
    for number in range(depths // len(PLAN)):
        core = CoreWithAFault(number, data, faults[number % len(faults)], random)
        audit.hangs += not core.scan()
        audit.injected[str(core.fault[0])] += 1
        before, known_faults = known_faults, logged_faults(data)
        audit.unnoticed += not (core.fault[0] == "restart" or core.rejections or known_faults > before)
        cores.append(core)

    with read_log(data) as log:
        standing = {
            logged.result.scan_id for logged in log.depths() if logged.result.status is Status.ACCEPTED
        }
        for core in cores:
            audit.acknowledged += len(core.acknowledged)
            audit.lost += len(core.acknowledged.keys() - standing)
            sigmas = [core.sigmas_from_the_truth(log, scan) for scan in core.acknowledged.keys() & standing]
            audit.wrong += len([value for value in sigmas if value > MOST_SIGMAS])
            audit.worst_sigmas = max([audit.worst_sigmas, *sigmas])
    return audit


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--depths", type=int, default=2000)
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as data:
        audit = soak(Path(data), arguments.depths, arguments.seed)
    print(f"{audit.injected.total()} faults:", ", ".join(f"{n} {name}" for name, n in audit.injected.items()))
    print(f"{audit.acknowledged} depths acknowledged, {audit.lost} lost; {audit.hangs} hangs")
    print(f"{audit.unnoticed} faults unnoticed; {audit.wrong} wrong spectra accepted")
    print(f"The worst pixel of any accepted spectrum is {audit.worst_sigmas:.1f} SD of noise from the truth")
    sys.exit(not audit.passed)


if __name__ == "__main__":
    main()

"""The time that a depth takes over USB, against the slower spectrometer's exposure.

The emulators are paced in real time. A depth is timed from its first press until it is checked, predicted and
durable, with no time for moving the probe. The target is 1.15 times the exposure.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import stopwatch
from soilprobe_bridge.detectors import PLUS_DETECTOR, STANDARD_DETECTORS
from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.emulators.rig import Rig
from soilprobe_bridge.hardware import Lamp
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.emulated import open_rig
from soilprobe_edge.scanning.steps import Kind
from soilprobe_edge.store.models import ModelStore
from soilprobe_export.library.synthetic import synthetic_library
from soilprobe_export.training.trainer import train


def time_depths(data, detector, depths):
    """Yield the time and the exposure of each depth."""
    rig = Rig(Bench(paced=True, visible=detector), ProbeSettings(lamp=Lamp(warm_up_s=0)))
    with open_rig(data, rig) as probe:
        routine = probe.routine
        routine.open_core(detector.calibration.model, parse_depths(f"0:{depths}:1"))
        for _ in range(depths):
            while routine.step.kind is not Kind.SOIL:
                assert not routine.advance().trouble
            with stopwatch() as taken:
                while not (result := routine.advance().result):
                    pass
            assert result.estimates
            with read_log(data) as log:
                _, spots = log.raw_scan(result.scan_id)
            exposures = (
                sum(one.frames * one.integration_us for one in unit) for unit in zip(*spots, strict=True)
            )
            yield taken.clock, max(exposures) / 1e6


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--depths", type=int, default=5)
    depths = options.parse_args().depths
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder)
        train(synthetic_library(200), ["carbon_pct", "clay_pct"], method="plsr").save(data / "m.soilmodel")
        ModelStore(data).install(data / "m.soilmodel")
        for detector in (STANDARD_DETECTORS[0], PLUS_DETECTOR):
            times, exposures = zip(*time_depths(data, detector, depths), strict=True)
            median, exposure = statistics.median(times), max(exposures)
            print(
                f"{detector.calibration.model} and C9914GB: {median:.2f} s a depth for {exposure:.2f} s of exposure; "
                f"median {median / exposure:.3f}x, worst {max(times) / exposure:.3f}x"
            )


if __name__ == "__main__":
    main()

"""Scanning any spectra through the real drivers, on the emulated bench."""

import math
import os
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.emulators.rig import Rig
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import DepthResult
from soilprobe_edge.probe_file.curves import PERFECT_WHITE
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.prediction import Spectrum, logged_spectrum
from soilprobe_edge.scanning.routine import Routine, open_routine, run_unattended
from soilprobe_edge.scanning.steps import Kind, Step
from soilprobe_edge.synthetic import synthetic_core

_FIX_WAIT_S = 10
NOT_A_MEASUREMENT = "Emulated spectrometers, synthetic soil: nothing here is a measurement."


def synthetic_soil_at(step: Step) -> Spectrum:
    """The same for the same core name and depth."""
    assert step.core and step.depth
    soil = synthetic_core(zlib.crc32(step.core.encode()), step.depth.middle)
    return soil.wavelengths, soil.reflectance[0]


class BenchStage:
    """Puts under the emulated window whatever each step asks for. The soil is synthetic unless it is given."""

    def __init__(self, bench: Bench, settings: ProbeSettings) -> None:
        self.soil_at: Callable[[Step], tuple[ArrayLike, ArrayLike]] = synthetic_soil_at
        self.synthetic_soil = True
        self._bench = bench
        self._settings = settings
        self._panel = settings.panel.reflectance or PERFECT_WHITE
        bench.fit_internal_white(self._panel.wavelengths, self._panel.reflectance)

    def present(self, step: Step) -> None:
        settings = self._settings
        match step.kind:
            case Kind.WHITE | Kind.CLOSING_WHITE if not settings.automatic_white:
                self._bench.place_white(self._panel.wavelengths, self._panel.reflectance)
            case Kind.DARK if not settings.automatic_dark:
                self._bench.place_dark()
            case Kind.STANDARD if standard := settings.standard.reflectance:
                self._bench.place(standard.wavelengths, standard.reflectance)
            case Kind.SOIL:
                self._bench.place(*self.soil_at(step))


class EmulatedProbe:
    """`routine` can be driven step by step, and `rig` made to misbehave."""

    def __init__(self, routine: Routine, rig: Rig[ProbeSettings], stage: BenchStage, data: Path) -> None:
        self.routine, self.rig, self.stage = routine, rig, stage
        self._data = data

    def scan_core(
        self,
        name: str,
        depths: Sequence[tuple[float, float]],
        wavelengths: ArrayLike,
        reflectance: ArrayLike,
        *,
        field: str | None = None,
        position: tuple[float, float] | None = None,
        synthetic_soil: bool = False,
    ) -> list[DepthResult]:
        """Take a new white and dark, then scan a spectrum at each depth, and give the results in the same order.

        `depths` are (top, bottom) in cm. `wavelengths` is [bands] in nm, and `reflectance` is [depths, bands] from
        0 to 1. `position` is (latitude, longitude), for a probe whose settings have a GPS. With `synthetic_soil`, the
        results are marked as not being measurements.
        """
        plan = [Depth(float(top), float(bottom)) for top, bottom in depths]
        spectra = np.atleast_2d(np.asarray(reflectance, dtype=np.float64))
        if not len(plan) == len(set(plan)) == len(spectra):
            raise InputError(f"{len(spectra)} spectra need as many different depths: give one for each")
        by_depth: dict[Depth | None, ArrayLike] = dict(zip(plan, spectra, strict=True))
        self.stage.soil_at = lambda step: (wavelengths, by_depth[step.depth])
        self.stage.synthetic_soil = synthetic_soil
        if position:
            self._move_to(*map(float, position))
        core = self.routine.open_core(name, dict.fromkeys(plan), field=field, new=True)
        self.routine.new_white()
        for _ in run_unattended(self.routine):
            if core.model_error:
                raise core.model_error
        return [core.results[depth] for depth in plan]

    def _move_to(self, latitude: float, longitude: float) -> None:
        if not (gps := self.routine.probe.gps):
            raise InputError("`position` needs a GPS: open the probe with `settings` that give its port")
        self.rig.gps.position, deadline = (latitude, longitude), time.monotonic() + _FIX_WAIT_S
        while not (
            (fix := gps.position()) and math.dist((fix.latitude, fix.longitude), (latitude, longitude)) < 1e-6
        ):
            if time.monotonic() > deadline:
                raise InputError(
                    f"the GPS cannot report {latitude}, {longitude}: give latitude and longitude in degrees"
                )
            time.sleep(0.01)

    def spectrum(self, result: DepthResult) -> Spectrum:
        """What was measured: [pixels] nm as the EEPROMs give them, and [pixels] mean reflectance from 0 to 1."""
        with read_log(self._data) as log:
            return logged_spectrum(log, result.scan_id)


@contextmanager
def open_emulated_probe(
    data: str | os.PathLike[str],
    seed: int = 0,
    *,
    shift_nm: float = 0.0,
    tilt: float = 0.0,
    settings: ProbeSettings | None = None,
) -> Iterator[EmulatedProbe]:
    """Open a probe whose real drivers run on emulated instruments.

    Args:
        data: The folder that it logs into. It predicts with the model that is active there.
        seed: Of the detectors' noise.
        shift_nm: Makes it another unit, whose pixels see this much more than their calibration says.
        tilt: Makes it another unit, on which soil reads this share too high at 2200 nm and too low at 400 nm.
        settings: Those of a probe file. By default, a bare probe's.

    Example:
        with soilprobe.open_emulated_probe("data") as probe:
            (result,) = probe.scan_core("A", [(0, 10)], [400, 2200], [[0.1, 0.4]])
    """
    rig = Rig(Bench(seed, shift_nm=shift_nm, tilt=tilt), settings or ProbeSettings())
    with open_rig(Path(data), rig) as probe:
        yield probe


@contextmanager
def open_rig(data: Path, rig: Rig[ProbeSettings]) -> Iterator[EmulatedProbe]:
    stage = BenchStage(rig.bench, rig.hardware)
    with open_routine(data, rig.hardware, rig.wiring, stage) as routine:
        yield EmulatedProbe(routine, rig, stage, data)

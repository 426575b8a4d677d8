"""Checks of the instruments and the computer, each with its fix. Nothing is added to the data folder."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from soilprobe_bridge.accessories.controls import Controls, Cue
from soilprobe_bridge.accessories.gps import Gps
from soilprobe_bridge.accessories.light import Light
from soilprobe_bridge.drivers.unit import Section, Unit
from soilprobe_bridge.drivers.wiring import Wiring
from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.emulators.rig import Rig
from soilprobe_bridge.hardware import Hardware
from soilprobe_bridge.probe import open_gps
from soilprobe_bridge.spectrometer import Calibration, join_wavelengths
from soilprobe_edge.errors import SoilprobeError
from soilprobe_edge.log.reader import has_log, read_log
from soilprobe_edge.log.stamps import UNTRUSTED, Stamp
from soilprobe_edge.probe_file.reading import find_settings
from soilprobe_edge.probe_file.settings import ProbeSettings, Standard
from soilprobe_edge.scanning.exposure import BadReferenceError, peak_share, set_exposure
from soilprobe_edge.scanning.standard import is_of_today
from soilprobe_edge.scanning.warm_up import cooler_trouble, is_cool
from soilprobe_edge.sd_card import CardState, card_status, nearest_existing
from soilprobe_edge.store.models import ModelStore

_UNITS: dict[Section, str] = {"visible": "visible", "nir": "NIR"}
_TEST_FRAMES = 5
_GPS_WAIT_S = 3.0
_SIGNAL_S = 1.0
_MOST_LEFT_IN_THE_DARK = 0.25  # Of the lit peak. A detector's own dark level is part of it.
_MONITORS = Path("/sys/class/hwmon")


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "FAILED"
    UNTESTED = "-"


_CARD_VERDICTS = {CardState.OK: Verdict.OK, CardState.LOW: Verdict.WARNING}


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Verdict
    text: str
    """With the fix, unless all is well."""


def connect(probe_file: Path | None, data: Path, *, emulate: bool) -> tuple[ProbeSettings, Wiring]:
    """What `examine` needs for the real instruments, or for emulated ones that rest on their white panel."""
    settings = find_settings(probe_file, data)
    if not emulate:
        return settings, Wiring()
    rig = Rig(Bench(), settings)
    rig.bench.place_white()
    return rig.hardware, rig.wiring


def examine(data: Path, settings: ProbeSettings, wiring: Wiring) -> Iterator[Finding]:
    """A finding for each check in turn. One that fails does not stop the others."""
    with ExitStack() as stack:
        stack.enter_context(wiring.hold_devices())
        gps = open_gps(settings, wiring, stack)
        units: dict[Section, Unit] = {}

        def open_and_check(section: Section) -> Finding:
            unit = stack.enter_context(closing(Unit(section, settings, wiring)))
            finding = _check_unit(_UNITS[section], unit)
            units[section] = unit
            return finding

        yield _check_folder(data)
        for section, subject in _UNITS.items():
            yield _guarded(subject, partial(open_and_check, section))
        both = len(units) == len(_UNITS)
        yield _guarded("cooler", lambda: _check_cooler(units["nir"], settings), "nir" in units)
        yield _guarded("lamp", lambda: _check_lamp(units["visible"], units["nir"], settings, wiring), both)
        yield _guarded("controls", lambda: _check_controls(settings, wiring))
        yield _check_gps(gps)
        now = Stamp.now(gps.time() if gps else None)

    calibrations = [unit.calibration for unit in units.values()] if both else []
    yield _check_clock(now)
    yield _check_supply()
    yield _check_card(data)
    yield _check_model(data, calibrations)
    standard = partial(_check_standard, data, settings.standard, calibrations, now, emulated=wiring.emulated)
    yield _guarded("standard", standard, both)


def identify(settings: ProbeSettings, wiring: Wiring) -> dict[str, dict[str, object]]:
    """What a probe file should say of the units that are connected."""
    known: dict[str, dict[str, object]] = {}
    with wiring.hold_devices():
        for section in _UNITS:
            with closing(Unit(section, settings, wiring)) as unit:
                found = unit.calibration
            known[section] = {
                "serial": found.serial,
                "wavelength_coefficients": found.wavelength_coefficients,
            }
    return known


def _guarded(subject: str, check: Callable[[], Finding], possible: bool = True) -> Finding:
    if not possible:
        return Finding(subject, Verdict.UNTESTED, "put the spectrometers right first")
    try:
        return check()
    except SoilprobeError as error:
        return Finding(subject, Verdict.FAILED, str(error))


def _check_unit(subject: str, unit: Unit) -> Finding:
    unit.read(_TEST_FRAMES)
    calibration, wavelengths = unit.calibration, unit.calibration.wavelengths()
    text = f"{unit.name}, serial {calibration.serial}, {wavelengths[0]:.0f}-{wavelengths[-1]:.0f} nm"
    if retries := unit.take_retries():
        return Finding(
            subject, Verdict.WARNING, f"{text}; {retries[0]}: check its cable, and avoid USB 3 hubs"
        )
    if calibration.nonlinearity_skipped:
        fix = "it scans without one, and its maker can calibrate it"
        return Finding(
            subject, Verdict.WARNING, f"{text}; it stores no usable nonlinearity correction: {fix}"
        )
    return Finding(subject, Verdict.OK, text)


def _check_cooler(nir: Unit, hardware: Hardware) -> Finding:
    cooling = nir.cooling()
    if cooling is None:
        return Finding("cooler", Verdict.UNTESTED, "cooling_status is false in the probe file")
    if is_cool(cooling, hardware.nir):
        return Finding("cooler", Verdict.OK, f"stable, {cooling.temperature_c:.0f} C")
    return Finding("cooler", Verdict.FAILED, f"{cooler_trouble(cooling)}; just after power-up, only wait")


def _check_lamp(visible: Unit, nir: Unit, hardware: Hardware, wiring: Wiring) -> Finding:
    with ExitStack() as stack:
        light = Light(hardware, visible, wiring, stack)
        wiring.clock.sleep(hardware.lamp.settle_s if hardware.automatic_dark else 0)
        with light.on_internal_white():
            try:
                exposures = [f"{set_exposure(unit)} ms" for unit in (visible, nir)]
            except BadReferenceError as error:
                return Finding(
                    "lamp", Verdict.FAILED, f"{error}; for this test, rest the window on the white panel"
                )
            text = f"the white needs {' and '.join(exposures)}"
            if not hardware.automatic_dark:
                return Finding("lamp", Verdict.OK, text)
            lit = peak_share(visible.calibration, visible.read(_TEST_FRAMES))
            with light.blocked():
                dark = peak_share(visible.calibration, visible.read(_TEST_FRAMES))
    if dark > _MOST_LEFT_IN_THE_DARK * lit:
        fix = "check the wiring, `pin` and `settle_s` of the shutter, or else of the lamp"
        return Finding("lamp", Verdict.FAILED, f"the light does not go out for the dark: {fix}")
    return Finding("lamp", Verdict.OK, f"{text}, and the dark is automatic")


def _check_controls(hardware: Hardware, wiring: Wiring) -> Finding:
    fitted = [part for part in ("button", "buzzer", "led") if part in hardware.pins]
    if not fitted:
        return Finding("controls", Verdict.UNTESTED, "no button, buzzer or LED in the probe file")
    with ExitStack() as stack:
        Controls(hardware, wiring, stack).give(Cue.SAVED)
        wiring.clock.sleep(_SIGNAL_S)
    return Finding(
        "controls", Verdict.OK, f"have their pins: {', '.join(fitted)}; a buzzer or LED pulsed twice"
    )


def _check_gps(gps: Gps | None) -> Finding:
    if gps is None:
        return Finding("GPS", Verdict.UNTESTED, "none in the probe file")
    trouble, position = gps.trouble(_GPS_WAIT_S), gps.position()
    if position is None:
        return Finding("GPS", Verdict.WARNING, f"{trouble}; until then, scans have no position")
    return Finding("GPS", Verdict.OK, f"{position.latitude:.5f}, {position.longitude:.5f}")


def _check_folder(data: Path) -> Finding:
    existing = nearest_existing(data)
    places = (existing, *data.glob("log.sqlite*"))
    if blocked := next((place for place in places if not os.access(place, os.R_OK | os.W_OK)), None):
        fix = f"run `sudo chown -R $USER {data}`, check that the SD card is writable, or choose another data folder"
        return Finding("permissions", Verdict.FAILED, f"cannot write to {blocked}: {fix}")
    if not existing.is_dir():
        return Finding("permissions", Verdict.FAILED, f"{existing} is a file: choose another data folder")
    try:
        if has_log(data):
            with read_log(data):
                pass
    except SoilprobeError as error:
        return Finding("permissions", Verdict.FAILED, str(error))
    return Finding("permissions", Verdict.OK, f"{data} can be written")


def _check_card(data: Path) -> Finding:
    card = card_status(data)
    return Finding("card", _CARD_VERDICTS.get(card.state, Verdict.FAILED), card.message)


def _check_supply() -> Finding:
    for alarm in _MONITORS.glob("*/in0_lcrit_alarm"):
        if alarm.with_name("name").read_text().strip() == "rpi_volt":
            if alarm.read_text().strip() == "0":
                return Finding("supply", Verdict.OK, "the Pi reports no under-voltage")
            fix = "charge the battery, and power the lamp and the cooler separately"
            return Finding("supply", Verdict.FAILED, f"the Pi reports under-voltage: {fix}")
    return Finding("supply", Verdict.UNTESTED, "this computer does not report its supply")


def _check_clock(now: Stamp) -> Finding:
    if now.time_source == UNTRUSTED:
        fix = "connect it to a network once, or wait for a GPS fix; scans keep their order regardless"
        return Finding("clock", Verdict.WARNING, f"{now.time} may be wrong: {fix}")
    return Finding("clock", Verdict.OK, f"{now.time}, from the {now.time_source}")


def _check_model(data: Path, calibrations: Sequence[Calibration]) -> Finding:
    try:
        model = ModelStore(data).active()
        if model and calibrations:
            model.require_coverage(
                join_wavelengths(unit.wavelengths()[unit.usable] for unit in calibrations)[0]
            )
    except SoilprobeError as error:
        return Finding("model", Verdict.FAILED, str(error))
    if model is None:
        return Finding(
            "model", Verdict.WARNING, "none, so only spectra are logged: use `soilprobe models install`"
        )
    if model.manifest.synthetic:
        return Finding(
            "model", Verdict.WARNING, "passes its self-test, but knows only synthetic soil: train your own"
        )
    return Finding("model", Verdict.OK, f"{model.sha256[:12]} passes its self-test")


def _check_standard(
    data: Path, standard: Standard, calibrations: Sequence[Calibration], now: Stamp, *, emulated: bool
) -> Finding:
    if standard.reflectance is None:
        return Finding("standard", Verdict.UNTESTED, "none in the probe file")
    last = None
    if has_log(data):
        with read_log(data) as log:
            last = log.last_standard_check(calibrations, emulated=emulated)
    if last and not last[0].passed:
        fix = "clean the window, the panel and the standard; the next scan asks for it again"
        return Finding("standard", Verdict.FAILED, f"its last check was off by {last[0].rmse:.3f}: {fix}")
    if last and is_of_today(last[1], now):
        return Finding("standard", Verdict.OK, f"passed today, off by {last[0].rmse:.3f}")
    return Finding("standard", Verdict.WARNING, "not checked today: have it at hand for the next scan")

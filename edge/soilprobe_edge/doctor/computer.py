"""Checks of the computer: its folder, card, supply, clock and model."""

import os
from collections.abc import Sequence
from pathlib import Path

from soilprobe_bridge.spectrometer import Calibration, join_wavelengths
from soilprobe_edge.doctor.findings import Finding, Verdict
from soilprobe_edge.errors import SoilprobeError
from soilprobe_edge.log.reader import has_log, read_log
from soilprobe_edge.log.stamps import UNTRUSTED, Stamp
from soilprobe_edge.probe_file.settings import Standard
from soilprobe_edge.scanning.standard import is_of_today
from soilprobe_edge.store.card import CardState, card_status, nearest_existing
from soilprobe_edge.store.models import ModelStore

_CARD_VERDICTS = {CardState.OK: Verdict.OK, CardState.LOW: Verdict.WARNING}
_MONITORS = Path("/sys/class/hwmon")


def check_folder(data: Path) -> Finding:
    existing = nearest_existing(data)
    places = (existing, *data.glob("log.sqlite*"))
    if blocked := next((place for place in places if not os.access(place, os.R_OK | os.W_OK)), None):
        fix = f"run `sudo chown -R $USER {data}`, check that the card is not read-only, or choose another --data"
        return Finding("permissions", Verdict.FAILED, f"cannot write to {blocked}: {fix}")
    if not existing.is_dir():
        return Finding("permissions", Verdict.FAILED, f"{existing} is a file: choose another --data")
    try:
        if has_log(data):
            with read_log(data):
                pass
    except SoilprobeError as error:
        return Finding("permissions", Verdict.FAILED, str(error))
    return Finding("permissions", Verdict.OK, f"{data} can be written")


def check_card(data: Path) -> Finding:
    card = card_status(data)
    return Finding("card", _CARD_VERDICTS.get(card.state, Verdict.FAILED), card.message)


def check_supply() -> Finding:
    for alarm in _MONITORS.glob("*/in0_lcrit_alarm"):
        if alarm.with_name("name").read_text().strip() == "rpi_volt":
            if alarm.read_text().strip() == "0":
                return Finding("supply", Verdict.OK, "the Pi reports no under-voltage")
            fix = "charge the battery, and power the lamp and the cooler separately"
            return Finding("supply", Verdict.FAILED, f"the Pi reports under-voltage: {fix}")
    return Finding("supply", Verdict.UNTESTED, "this computer does not report its supply")


def check_clock(now: Stamp) -> Finding:
    if now.time_source == UNTRUSTED:
        fix = "connect it to a network once, or wait for a GPS fix; scans keep their order regardless"
        return Finding("clock", Verdict.WARNING, f"{now.time} may be wrong: {fix}")
    return Finding("clock", Verdict.OK, f"{now.time}, from the {now.time_source}")


def check_model(data: Path, calibrations: Sequence[Calibration]) -> Finding:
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


def check_standard(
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

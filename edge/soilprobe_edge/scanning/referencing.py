"""The white and the dark: taking them, knowing when they are due, and finding out whether they held."""

from contextlib import suppress
from dataclasses import dataclass

from soilprobe_bridge.probe import Probe
from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.flags import REMEDIES
from soilprobe_edge.log.records import Placement, References
from soilprobe_edge.log.writer import LogWriter
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.checks import cooler_is_unsettled
from soilprobe_edge.scanning.exposure import BadReferenceError, set_exposure
from soilprobe_edge.scanning.reflectance import Reflectometer

_PREVIEW_FRAMES = 8
_PREVIEW_LEAD_S = 1.0
_MORE_THAN_DRIFT = 0.2
_SHORTEST_INTERVAL_S = 120.0
_GRACE = 1.5  # A depth that has been begun may finish on a white this much over its time.
_MOST_BASELINE_SHIFT = 0.005  # Of full scale. The baseline follows the sensor's temperature.


class UnsettledError(BadReferenceError):
    def __init__(self) -> None:
        super().__init__(REMEDIES["cooler"])


@dataclass(frozen=True)
class LoggedReferences:
    id: str
    meter: Reflectometer
    taken_s: float


class Referencing:
    def __init__(self, probe: Probe, log: LogWriter, settings: ProbeSettings) -> None:
        self.current: LoggedReferences | None = None
        self._probe = probe
        self._log = log
        self._settings = settings
        self._interval_s = 60 * settings.routine.white_every_min
        self._whites: tuple[Placement, Placement] | None = None
        self._unchecked = False
        """Soil has been scanned since the white was last seen."""
        self._interrupted: tuple[str, Reflectometer] | None = None
        """The id and the meter of a white that was not checked before a restart or an unplugging."""
        self._expired = self._doubted = self._closing_waived = False

    @property
    def awaits_dark(self) -> bool:
        return self._whites is not None

    @property
    def awaits_closing(self) -> bool:
        is_open = self._unchecked or self._interrupted is not None
        return self._settings.routine.closing_white and is_open and not self._closing_waived

    def waive_closing(self) -> None:
        self._closing_waived = True

    def is_due(self, *, mid_depth: bool) -> bool:
        if self.current is None or self._expired:
            return True
        return self._probe.clock.now() - self.current.taken_s > self._interval_s * (
            _GRACE if mid_depth else 1
        )

    def expire(self) -> None:
        self._expired, self._whites = True, None

    def forget(self) -> None:
        self.current = self._whites = self._interrupted = None
        self._unchecked = self._doubted = False

    def interrupt(self) -> None:
        """The white is no use for further scans, but those that were made with it can still be checked."""
        current = self.current
        unchecked = (current.id, current.meter) if current and self._unchecked else self._interrupted
        self.forget()
        self._interrupted = unchecked

    def take_up(self, core: Core) -> None:
        """If the white of a core's last scan was never checked, that can still be done."""
        self._interrupted = None
        with suppress(DamagedError), self._log.reading() as reader:
            if scan := reader.unchecked_scan(core):
                self._closing_waived = False
                if not self._unchecked:
                    references, _ = reader.raw_scan(scan["id"])
                    self.forget()
                    if references.calibrations == self._probe.calibrations:
                        self._interrupted = scan["reference_set"], Reflectometer(references)

    def note_scan(self, placement: Placement) -> None:
        self._unchecked, self._closing_waived = True, False
        if self.current:
            for channel, reading in zip(self.current.meter.channels, placement, strict=True):
                calibration = channel.calibration
                shift = calibration.baseline(reading.mean) - calibration.baseline(channel.dark.mean)
                self._expired |= abs(shift) > _MOST_BASELINE_SHIFT * calibration.full_scale

    def check_white(self) -> float | None:
        """Read the white as it was read before. Returns its drift if that is beyond the tolerance."""
        if self.current is None or not self._unchecked:
            return None
        with self._probe.light.on_internal_white():
            white = self._read()
        drift = self.current.meter.change_from_white(white)
        if abs(drift) > _MORE_THAN_DRIFT and not self._doubted:
            self._doubted = True
            raise BadReferenceError(
                f"this is {abs(drift):.0%} off the last white: make sure that the window is clean and on the panel"
            )
        passed = abs(drift) <= self._settings.routine.drift_tolerance
        self._log.add_white_check(self.current.id, self._probe.calibrations, white, drift, passed=passed)
        self._unchecked = self._doubted = False
        usual_s = 60 * self._settings.routine.white_every_min
        self._interval_s = (
            usual_s if passed else min(max(self._interval_s / 2, _SHORTEST_INTERVAL_S), usual_s)
        )
        self._expired |= not passed
        return None if passed else drift

    def check_interrupted_white(self) -> float | None:
        """As `check_white`. Only a pass is logged: a change may as well have come with the restart as before it."""
        if self._interrupted is None:
            return None
        reference_set, meter = self._interrupted
        if meter.references.calibrations != self._probe.calibrations:
            self.forget()
            return None
        for unit, reading in zip((self._probe.visible, self._probe.nir), meter.references.white, strict=True):
            unit.set_integration(round(reading.integration_us / 1000))
        with self._probe.light.on_internal_white():
            white = self._read()
        drift = meter.change_from_white(white)
        if passed := abs(drift) <= self._settings.routine.drift_tolerance:
            self._log.add_white_check(reference_set, self._probe.calibrations, white, drift, passed=True)
        self.forget()
        return None if passed else drift

    def take_white(self) -> None:
        """The white comes first, because it sets the exposure that the dark must share."""
        self.forget()
        with self._probe.light.on_internal_white():
            self._probe.on_both(set_exposure)
            preview = self._probe.read(_PREVIEW_FRAMES)
            self._probe.clock.sleep(_PREVIEW_LEAD_S)
            self._whites = preview, self._read()

    def take_dark(self) -> LoggedReferences:
        assert self._whites
        (preview, white), self._whites = self._whites, None
        with self._probe.light.blocked():
            dark = self._read()
        references = References(self._probe.calibrations, white, dark, self._settings.panel.reflectance)
        meter = Reflectometer(references)
        if abs(change := meter.change_from_white(preview)) > self._settings.routine.drift_tolerance / 2:
            raise BadReferenceError(
                f"the white changed by {abs(change):.1%} while it was read: hold still, and let the lamp warm up"
            )
        cooling = self._probe.nir.cooling()
        details = {
            "dead_pixels": [channel.dead_pixels for channel in meter.channels],
            "nir_temperature_c": cooling.temperature_c if cooling else None,
            "warm_up_left_s": self._probe.light.warm_up_left_s,
            "closing_white": self._settings.routine.closing_white,
        }
        logged = self._log.add_references(references, details, emulated=self._probe.emulated)
        self.current, self._expired = LoggedReferences(logged, meter, self._probe.clock.now()), False
        return self.current

    def _read(self) -> Placement:
        placement = self._probe.read(self._settings.routine.frames)
        if any(map(cooler_is_unsettled, placement)):
            raise UnsettledError
        return placement

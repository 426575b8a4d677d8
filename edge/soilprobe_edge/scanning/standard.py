"""The daily check: does the probe still read a known standard as it should?"""

import numpy as np

from soilprobe_bridge.probe import Probe
from soilprobe_edge.domain.flags import REMEDIES, STANDARD_FAILED, STANDARD_UNCHECKED
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.records import Placement, StandardCheck
from soilprobe_edge.log.stamps import Stamp
from soilprobe_edge.log.writer import LogWriter
from soilprobe_edge.probe_file.curves import Curve
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.checks import instrument_fault
from soilprobe_edge.scanning.exposure import BadReferenceError
from soilprobe_edge.scanning.referencing import LoggedReferences
from soilprobe_edge.scanning.reflectance import Reflectometer

_WORKING_DAY_S = 12 * 3600
# Bands wide enough that noise plays no part, over the range that every probe and certificate has.
_BAND_EDGES_NM = np.arange(420, 2201, 20)


def is_of_today(checked: Stamp, now: Stamp) -> bool:
    age_s = now.seconds_since(checked)
    return age_s is not None and 0 <= age_s < _WORKING_DAY_S


def rmse_on_standard(meter: Reflectometer, placement: Placement, standard: Curve) -> float:
    """RMS over bands, for the spectrometer that does worse."""
    errors = []
    for channel, reading in zip(meter.channels, placement, strict=True):
        error = channel.reflectance(reading) - standard.at(channel.wavelengths)
        totals, _ = np.histogram(channel.wavelengths, _BAND_EDGES_NM, weights=error)
        pixels, _ = np.histogram(channel.wavelengths, _BAND_EDGES_NM)
        errors.append(float(np.sqrt(np.mean((totals[pixels > 0] / pixels[pixels > 0]) ** 2))))
    return max(errors)


class DailyCheck:
    def __init__(self, probe: Probe, log: LogWriter, settings: ProbeSettings) -> None:
        self._probe = probe
        self._log = log
        self._settings = settings.standard
        self._frames = settings.routine.frames
        self.requested = False
        self._lapsed = False
        self.cautions: tuple[str, ...] = ()
        """Flags for the scans that are made now."""
        self._waived: Stamp | None = None

    @property
    def is_due(self) -> bool:
        return self.requested or self._lapsed

    def request(self) -> None:
        if self._settings.reflectance is None:
            raise InputError(
                "this probe has no standard: give its reflectance under [standard] in the probe file"
            )
        self.requested = True

    def review(self) -> None:
        """Find out from the log where today's check stands."""
        if self._settings.reflectance is None:
            return
        with self._log.reading() as log:
            last = log.last_standard_check(self._probe.calibrations, emulated=self._probe.emulated)
        now = self._log.stamp()
        if last and not last[0].passed:
            self.cautions = (STANDARD_FAILED,)
        else:
            self.cautions = () if last and is_of_today(last[1], now) else (STANDARD_UNCHECKED,)
        self._lapsed = bool(self.cautions) and not (self._waived and is_of_today(self._waived, now))

    def waive(self) -> None:
        self.requested = self._lapsed = False
        self._waived = self._log.stamp()

    def take(self, references: LoggedReferences) -> str:
        """Read the standard, log it, and say how it passed. Raises if it failed."""
        standard, tolerance = self._settings.reflectance, self._settings.tolerance
        assert standard
        placement = self._probe.read(self._frames)
        if fault := instrument_fault(references.meter, placement):
            raise BadReferenceError(REMEDIES[fault])
        rmse = rmse_on_standard(references.meter, placement, standard)
        check = StandardCheck(rmse, rmse <= tolerance)
        self._log.add_standard_check(references.id, self._probe.calibrations, placement, standard, check)
        self.requested = self._lapsed = not check.passed
        self.cautions = () if check.passed else (STANDARD_FAILED,)
        figures = f"it is off by {rmse:.3f}, and {tolerance:g} is allowed"
        if not check.passed:
            raise BadReferenceError(
                f"the standard FAILED, as {figures}: clean the window, the panel and the standard, "
                "then take a new white; if you skip it, scans are flagged"
            )
        return f"The standard passed: {figures}."

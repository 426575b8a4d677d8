"""What makes a scan unusable. Each rule rests on optics or on what all soils share, and allows for noise."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np

from soilprobe_bridge.protocols.c9914gb import COOLER_STABLE
from soilprobe_bridge.spectrometer import Reading
from soilprobe_edge.arrays import Mask
from soilprobe_edge.domain.flags import REMEDIES
from soilprobe_edge.log.records import Placement
from soilprobe_edge.probe_file.settings import RejectionLimits
from soilprobe_edge.scanning.reflectance import Band, Channel, Reflectometer

_LEAST_LAMP_SHAPE = 0.01
_LIKE_THE_WHITE = 0.05
_BRIGHTEST = 1.1
# No soil is blue, and against a halogen lamp daylight is seven times stronger in the first of these windows than
# in the second. Shorter waves would tell more, but there a real spectrometer's own stray light swamps the lamp.
_BLUE, _RED = (420, 470), (600, 700)
_MOST_BLUE_OVER_RED = 1.1
_VISIBLE_END, _NIR_START = (940, 1010), (1070, 1130)


def instrument_fault(
    meter: Reflectometer, placement: Placement, earlier: Sequence[Placement] = ()
) -> str | None:
    """What is wrong with the readings themselves, whatever is under the window."""
    found = {
        _reading_fault(channel, reading, others)
        for channel, reading, *others in zip(meter.channels, placement, *earlier, strict=True)
    }
    return next((fault for fault in REMEDIES if fault in found), None)


def spot_fault(
    meter: Reflectometer, placement: Placement, earlier: Sequence[Placement], limits: RejectionLimits
) -> str | None:
    """What is wrong with one placement on soil. `earlier` are the depth's others."""
    if fault := instrument_fault(meter, placement, earlier):
        return fault
    for channel, reading in zip(meter.channels, placement, strict=True):
        whole = channel.band(reading, (0, np.inf))
        if whole is None or whole.value < limits.least_reflectance:
            return "too_dark"
    if abs(meter.change_from_white(placement)) < _LIKE_THE_WHITE:
        return "white_panel"
    blue, red, visible, nir = (
        meter.band(placement, window) for window in (_BLUE, _RED, _VISIBLE_END, _NIR_START)
    )
    if any(band.low > _BRIGHTEST for band in meter.broad_bands(placement)) or (
        blue and red and blue.low > _MOST_BLUE_OVER_RED * red.high
    ):
        return "stray_light"
    if (
        visible
        and nir
        and (nir.low > limits.most_step * visible.high or nir.high < limits.least_step * visible.low)
    ):
        return "detector_step"
    return None


def depth_fault(meter: Reflectometer, replicates: Sequence[Placement], limits: RejectionLimits) -> str | None:
    """What is wrong between a depth's placements."""
    dim, bright = _outliers([meter.broad_bands(spot) for spot in replicates], limits)
    _, bluish = _outliers(
        [[band] if (band := meter.band(spot, _BLUE)) else [] for spot in replicates], limits
    )
    # A gap under the window loses light at every wavelength alike; other soil has another colour.
    if dim.all(axis=1).any() and not bright.any():
        return "poor_contact"
    if (bluish.any(axis=1) & ~bright[:, 1:].any(axis=1)).any():
        return "stray_light"
    return "replicates_disagree" if (dim | bright).any() else None


def _outliers(bands: Sequence[Sequence[Band]], limits: RejectionLimits) -> tuple[Mask, Mask]:
    """[spots, bands]: which are dimmer than the depth's median, and which brighter."""
    value, low, high = np.array([list(map(astuple, spot)) for spot in bands]).reshape(len(bands), -1, 3).T
    usual, most = np.median(value, axis=1), 1 + limits.replicate_tolerance
    return high.T * most < usual, usual * most < low.T


def cooler_is_unsettled(reading: Reading) -> bool:
    return reading.cooling_flags is not None and not reading.cooling_flags & COOLER_STABLE


def _reading_fault(channel: Channel, reading: Reading, others: Sequence[Reading]) -> str | None:
    if channel.used(reading.saturated).any():
        return "saturated"
    counts = channel.used(reading.mean)
    # Light from the lamp has the lamp's shape. Even darkness has noise.
    if (
        np.ptp(counts) == 0
        or counts.std() < _LEAST_LAMP_SHAPE * (counts - channel.used(channel.dark.mean)).mean()
    ):
        return "flat"
    references = (channel.white, channel.dark)
    # Noise never repeats. One frame summed n times leaves every sum a multiple of n.
    if (
        reading.integration_us != channel.white.integration_us
        or any(np.array_equal(reading.sums, other.sums) for other in (*others, *references))
        or np.gcd.reduce(reading.sums) > min(np.gcd.reduce(reference.sums) for reference in references)
    ):
        return "stale"
    return "cooler" if cooler_is_unsettled(reading) else None

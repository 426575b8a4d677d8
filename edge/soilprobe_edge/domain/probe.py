"""Which probe made a scan."""

from collections.abc import Iterable

_PREFIX = "soilprobe "


def probe_id(serials: Iterable[str]) -> str:
    """From the serial numbers of its spectrometers, which stay the same when the Pi or its SD card does not."""
    return _PREFIX + "/".join(serials)


def is_probe_id(instrument: str) -> bool:
    return instrument.startswith(_PREFIX)

"""Text from Ocean Optics' SpectraSuite, OceanView and OOIBase32."""

import re

from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import to_number
from soilprobe_export.library.formats.instrument_text import read_lines, read_pixels, setting, settings_in
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.source import Source

_MARKER = re.compile(r">{3,} *\w[^<>\n]*<{3,}")
"""`>>>>>Begin Spectral Data<<<<<` and its end, which SpectraSuite writes in the computer's language."""
_SECONDS = {"usec": 1e-6, "msec": 1e-3, "sec": 1.0}


def recognises(source: Source) -> bool:
    return bool(_MARKER.search(source.head_text))


def read(source: Source) -> Measured:
    lines = read_lines(source)
    markers = [row for row, line in enumerate(lines) if ">" in line and _MARKER.search(line)]
    begin, end, *_ = *markers, len(lines), len(lines)
    if len(markers) > 2:
        raise InputError(f"{source} holds several spectra, one after another: save each in a file of its own")
    settings = settings_in(lines[:begin])
    if not (axis := settings.get("xaxis mode", "wavelengths")).startswith("wavelength"):
        raise InputError(f"{source} has {axis} for its axis: export it with wavelengths in nm")
    stated = setting(settings, "number of pixels")
    wavelengths, values = read_pixels(source, lines, range(begin + 1, end), 2, stated)
    times = ((to_number(settings.get(f"integration time ({unit})", "")), s) for unit, s in _SECONDS.items())
    return Measured(
        str(source),
        wavelengths,
        values[None],
        # With a reference the values may be percent, absorbance or still counts, and the header does not say.
        quantity="counts" if settings.get("reference spectrum present") == "no" else None,
        exposure_s=next((round(time * seconds, 9) for time, seconds in times if time), None),
        dark_corrected=setting(settings, "correct for electrical dark|electric dark")
        in ("yes", "true", "enabled"),
    )

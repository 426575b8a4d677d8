"""Binary files of ASD spectrometers (FieldSpec, LabSpec, TerraSpec), versions 1 to 8.

A header of 484 bytes and the spectrum. From version 2, the white reference follows, and the spectrum is stored
as counts whatever the software showed.
"""

import re
import struct

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.library import limits
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.quantities import ratio
from soilprobe_export.library.source import Source

_VERSION = re.compile(rb"ASD|asd|as[2-8]")
_HEADER = struct.Struct("<186x B 4x f f B 4x H 216x B 21x f f 32x")
"""Data type, first wavelength, step, number format, channels, alarms and the two splices."""
_REFERENCE_HEADER = struct.Struct("<H 16x H")
"""Whether a reference was taken, and the length of its description."""
_NUMBER_FORMATS = {0: "<f4", 2: "<f8"}
_RAW, _REFLECTANCE = 0, 1
_SATURATED = 0b111
"""Among the alarms, a bit for each detector."""


def recognises(source: Source) -> bool:
    # A table may start with the same letters, but has no zero bytes.
    return bool(_VERSION.match(source.head)) and b"\0" in source.head[: _HEADER.size]


def read(source: Source) -> Measured:
    data = source.read(limits.INSTRUMENT_BYTES)
    try:
        kind, first_nm, step_nm, number_format, channels, alarms, *splices = _HEADER.unpack_from(data)
        numbers = np.dtype(_NUMBER_FORMATS[number_format])
        values, white = _spectrum_and_white(data, numbers, channels)
    except (struct.error, ValueError, KeyError):
        raise InputError(f"{source} is an ASD file that is damaged or cut short: copy it again") from None

    if alarms & _SATURATED:
        raise InputError(f"{source} is marked as saturated: leave it out, or optimise and scan again")
    if white is not None:
        values, quantity = ratio(values, white), "reflectance"
    elif kind == _REFLECTANCE and data.startswith(b"ASD"):
        quantity = "reflectance"
    elif kind == _RAW:
        quantity = "counts"
    else:
        raise InputError(f"{source} has no white reference: scan again with one, or export it as reflectance")
    with np.errstate(invalid="ignore"):
        wavelengths = first_nm + step_nm * np.arange(channels, dtype=np.float64)
    return Measured(str(source), wavelengths, values[None], quantity, splices=splices, dark_corrected=True)


def _spectrum_and_white(
    data: bytes, numbers: np.dtype[np.floating], channels: int
) -> tuple[Floats, Floats | None]:
    def spectrum_at(offset: int) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.frombuffer(data, numbers, channels, offset).astype(np.float64)

    spectrum, end = spectrum_at(_HEADER.size), _HEADER.size + channels * numbers.itemsize
    if data.startswith(b"ASD"):
        return spectrum, None
    taken, description = _REFERENCE_HEADER.unpack_from(data, end)
    return spectrum, spectrum_at(end + _REFERENCE_HEADER.size + description) if taken else None

"""Spectral Evolution's .sed text files."""

import re

from soilprobe_edge.errors import InputError
from soilprobe_export.library.formats.instrument_text import read_lines, read_pixels, settings_in
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.quantities import ratio
from soilprobe_export.library.source import Source

_HEADER = re.compile(r"[\r\n]\s*channels:.*[\r\n]\s*data:\s*[\r\n]\s*\S", re.IGNORECASE | re.DOTALL)
_QUANTITIES = {"reflect. %": "percent", "reflect. [1.0]": "reflectance", "tgt./ref. %": "percent"}


def recognises(source: Source) -> bool:
    return bool(_HEADER.search(source.head_text))


def read(source: Source) -> Measured:
    lines = read_lines(source)
    data = next(row for row, line in enumerate(lines) if line.casefold() == "data:")
    header = next(row for row in range(data + 1, len(lines)) if lines[row])
    names = [" ".join(name.split()) for name in re.split(r"\t+| {2,}", lines[header].casefold())]
    channels = settings_in(lines[:header]).get("channels", "")
    pixels = read_pixels(source, lines, range(header + 1, len(lines)), len(names), channels)
    columns = dict(zip(names, pixels, strict=True))

    if "wvl" in columns:
        for name, quantity in _QUANTITIES.items():
            if name in columns:
                return Measured(str(source), columns["wvl"], columns[name][None], quantity)
        for name in names:
            if name.endswith("(target)") and (white := name.replace("(target)", "(ref.)")) in columns:
                note = "no reflectance column, so the target was divided by the reference"
                values = ratio(columns[name], columns[white])
                return Measured(str(source), columns["wvl"], values[None], "reflectance", notes=[note])
    raise InputError(
        f"{source} has only the columns {', '.join(map(repr, names))}: export it with reflectance"
    )

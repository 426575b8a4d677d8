"""What instruments' text files share: `Name: value` lines, and then a row of numbers for each pixel."""

import re
from collections.abc import Sequence

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.library import limits
from soilprobe_export.library.source import Source
from soilprobe_export.library.tables.numbers import read_cells, read_with_numpy


def read_lines(source: Source) -> list[str]:
    """Only numbers and English labels are used, so a user's name in any encoding does no harm."""
    text = source.read(limits.INSTRUMENT_BYTES).decode(source.encoding, "replace")
    return list(map(str.strip, text.splitlines()))


def settings_in(lines: Sequence[str]) -> dict[str, str]:
    """In lower case, without the serial number that may follow a value."""
    pairs = (line.casefold().partition(":") for line in lines)
    return {" ".join(name.split()): value.partition("(")[0].strip() for name, _, value in pairs}


def setting(settings: dict[str, str], pattern: str) -> str:
    return next((value for name, value in settings.items() if re.match(pattern, name)), "")


def read_pixels(source: Source, lines: Sequence[str], rows: range, width: int, stated: str) -> list[Floats]:
    """The columns of those lines. `stated` is the header's count of pixels, if it has one."""
    filled = list(filter(None, lines[rows.start : rows.stop]))
    pixels = read_with_numpy(filled)
    if pixels is None or pixels.shape[1] != width:
        pixels = _read_one_by_one(source, {row + 1: lines[row] for row in rows if lines[row]}, width)
    # More rows are no fault: a spectrum spliced from two spectrometers states the pixels of the first.
    if len(filled) < max(int(stated) if stated.isdecimal() else 0, 2):
        raise InputError(
            f"{source} has {len(filled)} rows of data, and should have {stated or 'more'}: "
            "it was cut short or edited; export the spectrum again"
        )
    # Copies, so that the one column that is kept does not hold on to the others.
    return [column.copy() for column in pixels.T]


def _read_one_by_one(source: Source, lines: dict[int, str], width: int) -> Floats:
    def read(number: int, line: str) -> Floats:
        if len(cells := line.split()) != width:
            raise InputError(
                f"{source}: row {number} has {line[:40]!r} where {width} numbers belong: export the spectrum again"
            )
        return read_cells(cells, lambda index: f"{source}: row {number}, column {index + 1}")

    return np.array([read(number, line) for number, line in lines.items()]).reshape(-1, width)

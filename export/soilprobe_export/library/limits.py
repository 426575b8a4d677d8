"""How large a file may be. LUCAS is 19,036 spectra of 4,200 values: 80 million, in under 1 GB of text."""

from dataclasses import dataclass

from soilprobe_edge.errors import InputError

_MARGIN = 1.25
"""The start of a file is not quite like the rest, so an estimate must be this far over a limit."""


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str

    def require(self, amount: int, source: object, share_read: float = 1.0) -> None:
        """`amount` was found in that share of the file: a huge one is refused long before its end."""
        if amount > self.most or amount > _MARGIN * self.most * share_read > 0:
            raise InputError(
                f"{source} is too large: the limit is {self.most:,} {self.unit}; keep only the part that you need"
            )


VALUES = Limit(500_000_000, "values")
ROWS = Limit(1_000_000, "rows")
ROW_LETTERS = Limit(4_000_000, "characters in a row")
FILES = Limit(200_000, "files")
TEXT_BYTES = Limit(8_000_000_000, "bytes of text, unpacked")
R_BYTES = Limit(4_000_000_000, "bytes of R data, unpacked")
WORKBOOK_BYTES = Limit(1_000_000_000, "bytes in a workbook, unpacked (CSV may be larger)")
WORKBOOK_CELLS = Limit(30_000_000, "cells in a worksheet, up to its last used one (CSV may be larger)")
INSTRUMENT_BYTES = Limit(16_000_000, "bytes in an instrument's file")
MODUS_BYTES = Limit(100_000_000, "bytes in a MODUS file")
LAB_CELLS = Limit(30_000_000, "cells in a lab sheet")

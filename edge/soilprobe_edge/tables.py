"""Tables for spreadsheets and for the terminal."""

import csv
import math
from collections.abc import Iterable, Sequence
from typing import TextIO

Cell = str | int | float | None

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def prediction_columns(targets: Iterable[str]) -> list[str]:
    return [target + suffix for target in targets for suffix in ("", "_low", "_high")]


def write_csv(stream: TextIO, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Stream rows as CSV. Open a file for it with `newline=""`."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow([_csv_cell(name) for name in header])
    writer.writerows([_csv_cell(cell) for cell in row] for row in rows)


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.9g}"
    if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS):
        return "'" + cell  # Keeps a spreadsheet from running a name or note as a formula.
    return cell


def format_table(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """Align columns for reading: text to the left, numbers to the right."""
    body = list(rows)
    numeric = [any(isinstance(row[i], int | float) for row in body) for i in range(len(header))]
    lines = [[format_cell(cell) for cell in row] for row in [header, *body]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(line, widths, numeric, strict=True)
        ).rstrip()
        for line in lines
    )


def format_cell(cell: Cell) -> str:
    """Three significant digits without an exponent; text without control characters."""
    if cell is None or (isinstance(cell, float) and not math.isfinite(cell)):
        return ""
    if isinstance(cell, float):
        magnitude = math.floor(math.log10(abs(cell))) if cell else 2
        return f"{cell:.{min(max(2 - magnitude, 0), 6)}f}"
    return "".join(letter if letter.isprintable() else " " for letter in str(cell))

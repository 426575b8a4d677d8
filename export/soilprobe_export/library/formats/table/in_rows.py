"""A row for each spectrum, under a header with wavelengths."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_export.library.cells.lab_values import Origin
from soilprobe_export.library.cells.names import fold, has_column, is_summary, named_columns, tidy_row
from soilprobe_export.library.files import limits
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.formats.table.labels import Bands
from soilprobe_export.library.tables.frame import Frame
from soilprobe_export.library.tables.sheet import Chosen, Row, Sheet
from soilprobe_export.library.wording import count, some

_CORE_SHEET = frozenset({"core", "scan_id", "time_source"})
"""Columns of the CSV that a probe keeps of each core."""


@dataclass(frozen=True)
class _Body:
    row_numbers: list[int]
    values: Floats
    text: list[list[str]]
    """By column."""
    notes: list[str]


@dataclass(frozen=True)
class SpectraInRows:
    sheet: Sheet
    header: Row
    bands: Bands

    def read(self) -> Measured:
        labels, in_bands = self.header.cells, set(self.bands.positions)
        others = [position for position in range(self.header.width) if position not in in_bands]
        kept = [position for position in others if position not in self.bands.unused]
        if isinstance(self.sheet, Frame) and self.header.number == 0:
            body = self._stored_body(self.sheet, kept)
        else:
            body = self._written_body(others)

        names = [labels[position] for position in kept]
        # R and pandas write row names under an empty header. Mere row numbers name nothing.
        if names[:1] == [""] and not has_column("id", names) and not "".join(body.text[0]).isdigit():
            names[0] = "id"
        first_spectra = [row.cells for row in self.sheet.preview if row.number > self.header.number][:2]
        notation = self.sheet.notation(cell for cells in (*body.text, *first_spectra) for cell in cells)
        return Measured(
            str(self.sheet),
            np.array(self.bands.wavelengths),
            body.values,
            columns=named_columns(names, body.text),
            origins=[Origin(f"{self.sheet}, row {number}", notation) for number in body.row_numbers],
            notes=self.bands.notes(labels) + body.notes,
            from_probe=_CORE_SHEET.issubset(names),
        )

    def _written_body(self, other_positions: list[int]) -> _Body:
        sheet, width, other_columns = self.sheet, len(self.bands.positions), len(other_positions)
        kept = [index for index, position in enumerate(other_positions) if position not in self.bands.unused]
        id_column = fold(sheet.source.options.id_column or "id")
        naming = [index for index in kept if fold(self.header.cells[other_positions[index]]) == id_column]
        numbers: list[int] = []
        text: list[list[str]] = [[] for _ in kept]
        left_out: list[str] = []

        def spectra() -> Iterator[Chosen]:
            for row in sheet.split_rows(self.bands.positions):
                if row.number <= self.header.number:
                    continue
                others = [*tidy_row(row.others), *[""] * (other_columns - len(row.others))]
                label = next(filter(None, chain((others[index] for index in naming), others)), "")
                if sheet.is_blank(row.chosen) or is_summary(label):
                    left_out.extend([f"row {row.number} ({label[:30]})"] if label else [])
                    continue
                if row.length < self.header.width or any(others[other_columns:]):
                    raise sheet.misfit(row.number, row.length, self.header.width)
                numbers.append(row.number)
                limits.VALUES.require(len(numbers) * (width + len(kept)), sheet, sheet.source.share_read)
                for column, index in zip(text, kept, strict=True):
                    column.append(others[index])
                yield row.chosen

        values = sheet.numbers(spectra(), width, lambda row, band: self._place(numbers[row], band))
        notes = [f"{count(len(left_out), 'row')} left out as no sample's spectrum: {some(left_out)}"]
        return _Body(numbers, values, text, notes if left_out else [])

    def _stored_body(self, frame: Frame, kept: list[int]) -> _Body:
        rows = len(frame.columns[0])
        limits.VALUES.require(rows * len(frame.columns), frame)
        by_band = np.empty((len(self.bands.positions), rows))
        for band, position in enumerate(self.bands.positions):
            by_band[band] = self._stored_band(frame, band, position)
        text = [tidy_row(list(frame.texts(frame.columns[position]))) for position in kept]
        return _Body(list(range(1, rows + 1)), by_band.T, text, [])

    def _stored_band(self, frame: Frame, band: int, position: int) -> Floats:
        column = frame.columns[position]
        if column.dtype.kind == "f":
            return column
        return frame.floats(column, lambda row: self._place(row + 1, band))

    def _place(self, row_number: int, band: int) -> str:
        return f"{self.sheet}: row {row_number}, column {self.header.cells[self.bands.positions[band]]}"

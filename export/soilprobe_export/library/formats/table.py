"""Tables of spectra: where the header is, and whether the spectra run across or down."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.library import limits
from soilprobe_export.library.cells import (
    as_text,
    fold,
    has_column,
    is_summary,
    named_columns,
    tidy,
    tidy_row,
)
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.samples import Column
from soilprobe_export.library.source import Source, UnrecognisedError
from soilprobe_export.library.tables.opening import find_table
from soilprobe_export.library.tables.sheet import Chosen, Frame, Row, Sheet
from soilprobe_export.library.wavelengths import Bands, Family, find_bands, parse_label
from soilprobe_export.library.wording import count, some

_WAVELENGTH = re.compile(r"\W*(wave ?length|wvl|wl|nm|lambda|\u03bb)s?(?![a-z])", re.IGNORECASE)
_NO_NAME = re.compile(r"(refl|abs|perc|count|intens|value|spectrum$|[ray%](?!\w)|$)", re.IGNORECASE)
"""Over a lone spectrum, these say what its values are, and the file's name says which sample it is."""

_LEADING_COLUMNS = 3
"""Wavelengths that run down are in one of these: an index or a pixel number may come first."""
_FEWEST_DOWN = 3
_SPECTRUM_SPAN_NM = 200


@dataclass(frozen=True)
class _Body:
    row_numbers: list[int]
    values: Floats
    cells: Sequence[Sequence[str | float]]
    """Of the other columns."""
    notes: list[str]


@dataclass(frozen=True)
class SpectraInRows:
    """A row for each spectrum, under a header with wavelengths."""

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
        if (
            names[:1] == [""]
            and not has_column("id", names)
            and not "".join(map(as_text, body.cells[0])).isdigit()
        ):
            names[0] = "id"
        first_spectra = [row.cells for row in self.sheet.preview if row.number > self.header.number][:2]
        written = (cell for cells in (*body.cells, *first_spectra) for cell in cells if isinstance(cell, str))
        notation = self.sheet.notation(written)
        places = [f"{self.sheet}, row {number}" for number in body.row_numbers]
        return Measured(
            str(self.sheet),
            np.array(self.bands.wavelengths),
            body.values,
            columns=named_columns(names, (Column.of(cells, places, notation) for cells in body.cells)),
            places=places,
            notes=self.bands.notes(labels) + body.notes,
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
        cells = [
            column.tolist() if column.dtype == np.float64 else tidy_row(list(frame.texts(column)))
            for column in (frame.columns[position] for position in kept)
        ]
        return _Body(list(range(1, rows + 1)), by_band.T, cells, [])

    def _stored_band(self, frame: Frame, band: int, position: int) -> Floats:
        column = frame.columns[position]
        if column.dtype.kind == "f":
            return column
        return frame.floats(column, lambda row: self._place(row + 1, band))

    def _place(self, row_number: int, band: int) -> str:
        return f"{self.sheet}: row {row_number}, column {self.header.cells[self.bands.positions[band]]}"


@dataclass(frozen=True)
class SpectraInColumns:
    """A column for each spectrum, beside one of wavelengths. Rows with other labels hold ids and lab values."""

    sheet: Sheet
    label_column: int
    first_row: int
    width: int
    family: Family

    @classmethod
    def of(
        cls, sheet: Sheet, label_column: int, rows: list[Row], first: int, family: Family
    ) -> "SpectraInColumns":
        """`rows[first]` has the first wavelength."""
        width = max(row.width for row in rows)
        # Where every row is longer than the header, decimal commas have split the values.
        if first and _WAVELENGTH.match(rows[first - 1].cells[label_column]):
            width = max(row.width for row in rows[:first])
        return cls(sheet, label_column, rows[first].number, width, family)

    @property
    def is_headed_wavelength(self) -> bool:
        above = (row for row in self.sheet.preview if row.number < self.first_row and row.width == self.width)
        return any(_WAVELENGTH.match(row.cells[self.label_column]) for row in above)

    def read(self) -> Measured:
        sheet, columns = self.sheet, range(self.label_column + 1, self.width)
        numbers: list[int] = []
        wavelengths: list[float] = []
        described: list[tuple[str, list[str]]] = []
        among: list[tuple[int, str]] = []

        def bands() -> Iterator[Chosen]:
            for row in sheet.split_rows(columns):
                label = tidy(row.others[self.label_column])
                family, nm = parse_label(label) or (None, 0.0)
                if family == self.family and row.number >= self.first_row:
                    if row.length < self.width or any(map(tidy, row.others[self.label_column + 1 :])):
                        raise sheet.misfit(row.number, row.length, self.width)
                    numbers.append(row.number)
                    wavelengths.append(nm)
                    limits.VALUES.require(len(numbers) * len(columns), sheet, sheet.source.share_read)
                    yield row.chosen
                    continue
                if any(cells := list(map(tidy, sheet.texts(row.chosen)))):
                    described.append((label, cells))
                    among.extend([(row.number, label)] if numbers else [])

        def place(band: int, spectrum: int) -> str:
            return f"{sheet}: row {numbers[band]}, column {columns[spectrum] + 1}"

        values = sheet.numbers(bands(), len(columns), place).T
        if strays := [f"row {number} ({label!r})" for number, label in among if number < numbers[-1]]:
            raise InputError(f"{sheet}: {some(strays)} among the wavelengths has none: correct or remove it")

        named = self._with_ids(described, len(described) - len(among))
        first_bands = [row.cells for row in sheet.preview if row.number >= self.first_row][:2]
        notation = sheet.notation(cell for cells in (*named.values(), *first_bands) for cell in cells)
        places = [f"{sheet}, column {column + 1}" for column in columns]
        typed = {name: Column.of(cells, places, notation) for name, cells in named.items()}
        by_file_name = len(columns) == 1 and not has_column(sheet.source.options.id_column or "id", named)
        return Measured(
            str(sheet), np.array(wavelengths), values, None, typed, () if by_file_name else places
        )

    def _with_ids(self, described: list[tuple[str, list[str]]], above: int) -> dict[str, list[str]]:
        """Unless a row is labelled `id`, the row that heads the columns names their spectra."""
        labels, rows = [label for label, _ in described], [cells for _, cells in described]
        columns = named_columns(labels, rows)
        headers = [i for i in range(above) if not labels[i] or _WAVELENGTH.match(labels[i])]
        if self.width - self.label_column > 2:
            headers += [i for i in range(above) if all(rows[i])]
        if headers and not has_column("id", labels):
            names = rows[headers[0]]
            if len(names) > 1 or not _NO_NAME.match(names[0]):
                columns["id"] = names
        return columns


def find_layout(sheet: Sheet) -> SpectraInRows | SpectraInColumns:
    down = _down(sheet)
    if down and down.is_headed_wavelength:
        return down
    try:
        across = _across(sheet)
    except UnrecognisedError:
        if down:
            return down
        raise
    # Ids such as 1001, 1002 look like wavelengths in either direction, but seldom span a spectrum's range.
    span = max(across.bands.wavelengths) - min(across.bands.wavelengths)
    if down and (span < _SPECTRUM_SPAN_NM or down.first_row <= across.header.number):
        return down
    return across


def _across(sheet: Sheet) -> SpectraInRows:
    """Titles and export details are told from the header by being much shorter than the table is wide."""
    filled = [sum(map(bool, row.cells)) for row in sheet.preview]
    wide = [row for row, cells in zip(sheet.preview, filled, strict=True) if 2 * cells > max(filled)]
    failure = None
    for row in wide[:_LEADING_COLUMNS]:
        try:
            if bands := find_bands(
                row.cells, f"{sheet}, row {row.number}", sheet.source.options.spectra_prefix
            ):
                return SpectraInRows(sheet, row, bands)
        except UnrecognisedError as error:
            failure = failure or (error if row is wide[0] else None)
    start = ",".join(wide[0].cells)[:40] if wide else ""
    raise failure or UnrecognisedError(
        f"{sheet} has no wavelengths in its header, which starts {start!r}, or in its first column: "
        "give them in nm (400, X400, 400nm ...), with commas, semicolons or tabs between cells; "
        "a sheet of lab values is given as `lab=FILE`"
    )


def _down(sheet: Sheet) -> SpectraInColumns | None:
    for column in range(_LEADING_COLUMNS):
        rows = [row for row in sheet.preview if row.width > column + 1]
        with suppress(UnrecognisedError):
            bands = find_bands([row.cells[column] for row in rows], sheet, None)
            if bands and len(bands.positions) >= max(_FEWEST_DOWN, (len(rows) - bands.positions[0]) // 2):
                return SpectraInColumns.of(sheet, column, rows, bands.positions[0], bands.family)
    return None


def read(source: Source) -> Measured:
    return find_table(source, find_layout).read()

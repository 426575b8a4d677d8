"""A column for each spectrum, beside a column of wavelengths. Rows with other labels hold ids and lab values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells.lab_values import Origin
from soilprobe_export.library.cells.names import has_column, named_columns, tidy
from soilprobe_export.library.files import limits
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.formats.table.labels import Family, parse_label
from soilprobe_export.library.tables.sheet import Chosen, Row, Sheet
from soilprobe_export.library.wording import some

_WAVELENGTH = re.compile(r"\W*(wave ?length|wvl|wl|nm|lambda|\u03bb)s?(?![a-z])", re.IGNORECASE)
_NO_NAME = re.compile(r"(refl|abs|perc|count|intens|value|spectrum$|[ray%](?!\w)|$)", re.IGNORECASE)
"""Over a lone spectrum, these say what its values are, and the file's name says which sample it is."""


@dataclass(frozen=True)
class SpectraInColumns:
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
        origins = [Origin(f"{sheet}, column {column + 1}", notation) for column in columns]
        by_file_name = len(columns) == 1 and not has_column(sheet.source.options.id_column or "id", named)
        return Measured(
            str(sheet), np.array(wavelengths), values, None, named, () if by_file_name else origins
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

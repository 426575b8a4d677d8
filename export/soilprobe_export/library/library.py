"""Spectra with their lab values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import CoverageError, InputError
from soilprobe_edge.spectra.grid import Grid
from soilprobe_edge.spectra.resampling import Resampler
from soilprobe_export.library.cells.lab_values import LabValue, Origin, read_column
from soilprobe_export.library.cells.names import find_column, fold
from soilprobe_export.library.spectra.quantities import require_plausible


@dataclass(frozen=True)
class Spectra:
    """Spectra that share their wavelengths, as those of one file do."""

    source: str
    wavelengths: Floats
    reflectance: Floats
    quantity: str = "reflectance"
    """What the file held."""
    from_probe: bool = False
    """Read from a probe's log, so that they hold its noise already."""


@dataclass(frozen=True)
class Library:
    """A row a spectrum. `columns` holds everything that is not a wavelength, as text."""

    ids: list[str]
    columns: dict[str, list[str]]
    parts: tuple[Spectra, ...]
    """Their rows, end to end, are the library's."""
    synthetic: bool = False
    origins: dict[str, list[Origin]] = field(default_factory=dict)
    """Where the cells of `columns` came from, if from files."""
    notes: tuple[str, ...] = ()
    """What reading left out or changed."""
    numbered_in: str | None = None
    """The file whose row numbers stand in for ids, if they do."""

    @classmethod
    def from_arrays(
        cls,
        wavelengths: ArrayLike,
        reflectance: ArrayLike,
        columns: dict[str, ArrayLike] | None = None,
        ids: Sequence[str] | None = None,
        *,
        synthetic: bool = False,
    ) -> "Library":
        """From reflectance (0-1) as [rows, wavelengths], at ascending nm. NaN is a missing lab value."""
        spectra = Spectra("the arrays", np.asarray(wavelengths, float), np.asarray(reflectance, float))
        rows = len(spectra.reflectance)
        names = [str(name) for name in (range(1, rows + 1) if ids is None else ids)]
        text = {name: [str(cell) for cell in np.ravel(cells)] for name, cells in (columns or {}).items()}
        lengths = {len(names), *map(len, text.values())}
        if spectra.reflectance.shape[1:] != spectra.wavelengths.shape or lengths != {rows}:
            raise InputError(
                "give reflectance as [rows, wavelengths], and ids and columns with one value a row"
            )
        remedy = "give reflectance from 0 to 1"
        require_plausible(spectra.reflectance, "reflectance", spectra.source, names, remedy)
        return cls(names, text, (spectra,), synthetic)

    @classmethod
    def join(cls, libraries: Sequence["Library"]) -> "Library":
        """One after another. A column that one of them lacks is missing in its rows."""
        if len(libraries) == 1:
            return libraries[0]
        columns: dict[str, list[str]] = {}
        origins: dict[str, list[Origin]] = {}
        spelling: dict[str, str] = {}
        ids: list[str] = []
        rows = sum(map(len, libraries))
        for library in libraries:
            own_rows = slice(len(ids), len(ids) + len(library))
            for own_name, cells in library.columns.items():
                if (name := spelling.setdefault(fold(own_name), own_name)) not in columns:
                    columns[name], origins[name] = [""] * rows, [Origin()] * rows
                columns[name][own_rows], origins[name][own_rows] = cells, library.origins_of(own_name)
            # Row 1 of one file is no replicate of row 1 of another.
            prefix = f"{library.numbered_in}:" if library.numbered_in else ""
            ids += [prefix + name for name in library.ids]
        parts = tuple(part for library in libraries for part in library.parts)
        notes = tuple(note for library in libraries for note in library.notes)
        return cls(ids, columns, parts, any(library.synthetic for library in libraries), origins, notes)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Library of {len(self):,} rows, with the columns {list(self.columns)}>"

    @property
    def from_probe(self) -> Mask:
        """For each row, whether it was read from a probe's log."""
        sizes = [len(part.reflectance) for part in self.parts]
        return np.repeat([part.from_probe for part in self.parts], sizes).astype(bool)

    def take(self, rows: Integers) -> "Library":
        """These rows, in the library's order."""
        wanted = np.zeros(len(self), bool)
        wanted[rows] = True
        if wanted.all():
            return self
        rows = np.flatnonzero(wanted)
        parts = [
            replace(part, reflectance=part.reflectance[wanted[own]])
            for own, part in self.placed_parts()
            if wanted[own].any()
        ]
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        origins = {name: [cells[row] for row in rows] for name, cells in self.origins.items()}
        ids = [self.ids[row] for row in rows]
        return replace(self, ids=ids, columns=columns, parts=tuple(parts), origins=origins)

    def placed_parts(self) -> Iterator[tuple[slice, Spectra]]:
        """Each part, with its rows in the library."""
        start = 0
        for part in self.parts:
            yield slice(start, start + len(part.reflectance)), part
            start += len(part.reflectance)

    def text(self, column: str) -> list[str]:
        return self.columns[find_column(column, self.columns)]

    def origins_of(self, column: str) -> list[Origin]:
        """`column` need not exist."""
        found = (origins for name, origins in self.origins.items() if fold(name) == fold(column))
        return self.origins.get(column) or next(found, [Origin()] * len(self))

    def lab_values(self, column: str) -> list[LabValue]:
        """A column of lab values, each with the reason if it is not the number that was written."""
        return read_column(column, self.text(column), self.origins_of(column), self.ids)

    def values(self, column: str) -> Floats:
        """A column of lab values, NaN where there is none: `NA`, `n.d.`, `<0.05`, -999 and the like."""
        return np.array([value.number for value in self.lab_values(column)])

    def on_grid(self, grid: Grid) -> Floats:
        """Reflectance as [rows, bands]."""
        resamplers: dict[bytes, Resampler] = {}
        bands = np.empty((len(self), grid.bands))
        for rows, part in self.placed_parts():
            if (key := part.wavelengths.tobytes()) not in resamplers:
                try:
                    resamplers[key] = Resampler(part.wavelengths, grid)
                except CoverageError as error:
                    which = f", from spectrum {self.ids[rows.start]}" if len(self.parts) > 1 else ""
                    raise CoverageError(f"{part.source}{which}: {error}") from None
            with np.errstate(invalid="ignore", over="ignore"):
                bands[rows] = resamplers[key](part.reflectance)
            if not np.isfinite(bands[rows]).all():
                row, band = np.argwhere(~np.isfinite(bands[rows]))[0]
                holes = part.wavelengths[~np.isfinite(part.reflectance[row])]
                nearest = min(holes, key=lambda nm: abs(nm - grid.centres[band]), default=grid.centres[band])
                raise InputError(
                    f"{part.source}: spectrum {self.ids[rows][row]} has no usable value at "
                    f"{nearest:g} nm, which the model needs: fill it in, or remove that spectrum"
                )
        return bands

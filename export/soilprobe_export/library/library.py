"""Spectra with their lab values."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from soilprobe_edge.arrays import Floats, Mask
from soilprobe_edge.errors import CoverageError, InputError
from soilprobe_edge.spectra.grid import Grid
from soilprobe_edge.spectra.resampling import Resampler
from soilprobe_export.library.quantities import require_plausible
from soilprobe_export.library.samples import Column, Samples


@dataclass(frozen=True)
class Spectra:
    """Spectra that share their wavelengths, as those of one file do. `reflectance` is [rows, wavelengths], 0-1."""

    source: str
    wavelengths: Floats
    reflectance: Floats
    quantity: str = "reflectance"
    """What the file held."""
    from_probe: bool = False
    """Their `instrument` is a probe, so they hold its noise already."""


@dataclass(frozen=True, eq=False)
class Library:
    """Spectra, and a table with a row for each. `read_library` makes one from files or DataFrames."""

    samples: Samples
    parts: tuple[Spectra, ...]
    """The spectra as they were read. Their rows, end to end, are the library's."""
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """What reading left out or changed."""
    numbered_in: str | None = None
    """The file whose row numbers stand in for ids, if they do."""

    @classmethod
    def from_arrays(
        cls,
        wavelengths: ArrayLike,
        reflectance: ArrayLike,
        columns: Mapping[str, ArrayLike] | None = None,
        ids: Sequence[str] | None = None,
        *,
        synthetic: bool = False,
    ) -> "Library":
        """Make a library from arrays.

        Args:
            wavelengths: [wavelengths], in nm, ascending.
            reflectance: [rows, wavelengths], from 0 to 1.
            columns: Lab values and other columns, each [rows]. NaN is a missing value.
            ids: [rows]. Rows with one id are replicates. By default the rows are numbered from 1.
            synthetic: Whether the soil is made up. Models of it then say so.

        Example:
            library = Library.from_arrays([400, 404], [[0.1, 0.2], [0.2, 0.3]], {"clay_pct": [12, 30]})
        """
        spectra = Spectra("the arrays", np.asarray(wavelengths, float), np.asarray(reflectance, float))
        rows = len(spectra.reflectance)
        names = [str(name) for name in (range(1, rows + 1) if ids is None else ids)]
        typed = {name: Column.of(np.ravel(cells)) for name, cells in (columns or {}).items()}
        lengths = {len(names), *map(len, typed.values())}
        if spectra.reflectance.shape[1:] != spectra.wavelengths.shape or lengths != {rows}:
            raise InputError(
                "give reflectance as [rows, wavelengths], and ids and columns with one value a row"
            )
        remedy = "give reflectance from 0 to 1"
        require_plausible(spectra.reflectance, "reflectance", spectra.source, names, remedy)
        return cls(Samples(names, typed).with_roles({}), (spectra,), synthetic)

    @classmethod
    def join(cls, libraries: Sequence["Library"]) -> "Library":
        """Put libraries one after another. A column that one of them lacks is empty in its rows."""
        if len(libraries) == 1:
            return libraries[0]
        tables, times = [], Counter[str]()
        for library in libraries:
            samples = library.samples
            # Row 1 of one table is no replicate of row 1 of another.
            if source := library.numbered_in:
                times[source] += 1
                prefix = f"{source} ({times[source]})" if times[source] > 1 else source
                samples = replace(samples, ids=[f"{prefix}:{name}" for name in samples.ids])
            tables.append(samples)
        return cls(
            Samples.join(tables),
            tuple(part for library in libraries for part in library.parts),
            any(library.synthetic for library in libraries),
            tuple(note for library in libraries for note in library.notes),
        )

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"<Library of {len(self):,} rows, with the columns {self.columns}>"

    @property
    def ids(self) -> list[str]:
        return self.samples.ids

    @property
    def columns(self) -> list[str]:
        """The names of the columns that are not wavelengths."""
        return list(self.samples.columns)

    @property
    def from_probe(self) -> Mask:
        """For each row, whether a probe scanned it."""
        sizes = [len(part.reflectance) for part in self.parts]
        return np.repeat([part.from_probe for part in self.parts], sizes).astype(bool)

    def text(self, column: str) -> list[str]:
        """A column's cells as text."""
        return self.samples.column(column).text

    def values(self, column: str) -> Floats:
        """A column of lab values, NaN where there is none: `NA`, `n.d.`, `<0.05`, -999 and the like."""
        return self.samples.values(column)

    def take(self, rows: ArrayLike | slice) -> "Library":
        """These rows in this order, so `take([5, 1, 1])` has three. A mask or a slice will do too."""
        every: Any = np.arange(len(self))
        wanted = np.atleast_1d(every[rows])
        if np.array_equal(wanted, every):
            return self
        parts = []
        starts = np.array([placed.start for placed, _ in self.placed_parts()])
        part_of = np.searchsorted(starts, wanted, side="right") - 1
        for index, run in groupby(zip(part_of, wanted, strict=True), itemgetter(0)) if self.parts else ():
            part = self.parts[index]
            parts.append(replace(part, reflectance=part.reflectance[[row - starts[index] for _, row in run]]))
        return replace(self, samples=self.samples.take(wanted), parts=tuple(parts))

    def placed_parts(self) -> Iterator[tuple[slice, Spectra]]:
        """Each part, with its rows in the library."""
        start = 0
        for part in self.parts:
            yield slice(start, start + len(part.reflectance)), part
            start += len(part.reflectance)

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

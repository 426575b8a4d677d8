"""What a format found in one file, to a `Library` of checked reflectance."""

import shlex
from dataclasses import replace
from functools import lru_cache

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells.lab_values import Origin
from soilprobe_export.library.cells.names import find_column, has_column
from soilprobe_export.library.cells.numbers import to_number
from soilprobe_export.library.files.source import Source
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.library import Library, Spectra
from soilprobe_export.library.options import COUNTS, declared_for
from soilprobe_export.library.spectra.blocks import compact
from soilprobe_export.library.spectra.counts import References
from soilprobe_export.library.spectra.holes import mark_holes, split_by_range
from soilprobe_export.library.spectra.orientation import require_right_way_up
from soilprobe_export.library.spectra.quantities import (
    QUANTITIES,
    convert_to_reflectance,
    require_plausible,
)
from soilprobe_export.library.spectra.splices import correct_steps
from soilprobe_export.library.spectra.wavelengths import ascending_order
from soilprobe_export.library.wording import count, count_spectra, some


def to_library(source: Source, measured: Measured, references: References, file_id: str) -> Library:
    """`file_id` names the spectrum of a file that holds only one."""
    quantity = _quantity(source, measured)
    order = ascending_order(measured.wavelengths, measured.source)
    values = references.reflectance(measured) if quantity == COUNTS else measured.values
    holes = mark_holes(values, codes=quantity != COUNTS)
    rows, columns = np.flatnonzero(holes.filled_rows), order[holes.filled_columns[order]]
    if len(columns) < 2:
        remedy = "check --dark and --white" if quantity == COUNTS else "add a row for each"
        raise InputError(f"{measured.source} has wavelengths but no spectra: {remedy}")

    library = _described(source, measured, file_id)
    notes = list(library.notes)
    if empty := [library.ids[row] for row in np.flatnonzero(~holes.filled_rows)]:
        notes.append(f"{count_spectra(len(empty))} left out for having no values: {some(empty)}")
    if unused := [f"{nm:g}" for nm in np.sort(measured.wavelengths[~holes.filled_columns])]:
        notes.append(f"{count(len(unused), 'wavelength')} left out for having no values: {some(unused)}")
    library = library.take(rows)

    wavelengths, values = _shared(measured.wavelengths[columns].tobytes()), compact(values, rows, columns)
    if quantity == COUNTS:
        require_plausible(values, "reflectance", measured.source, library.ids, "check --dark and --white")
    elif measured.quantity:
        require_plausible(values, quantity, measured.source, library.ids, "check the white reference")
        convert_to_reflectance(values, quantity)
    else:
        require_plausible(values, quantity, measured.source, library.ids)
        convert_to_reflectance(values, quantity)
        require_right_way_up(wavelengths, values, quantity, measured.source)
    # --splice is for the lab's instrument, and would only add noise to the probe's scans beside it.
    splices = () if measured.from_probe else measured.splices or source.options.splices
    if corrected := correct_steps(wavelengths, values, splices):
        notes.append(f"detector steps corrected at {' and '.join(f'{nm:g}' for nm in corrected)} nm")

    spectra = Spectra(measured.source, wavelengths, values, quantity, measured.from_probe)
    parts = split_by_range(spectra, np.flatnonzero(holes.holed_rows[rows]))
    return replace(library, parts=tuple(parts), notes=tuple(notes))


@lru_cache(maxsize=8)
def _shared(wavelengths: bytes) -> Floats:
    """One array for a folder of files, whose wavelengths would otherwise take as much memory as their spectra."""
    return np.frombuffer(wavelengths)


def _quantity(source: Source, measured: Measured) -> str:
    """What a file states comes before --quantity Q, so that one command can read files of several kinds."""
    options = source.options
    own = declared_for(source.path, options.quantity_of)
    if own and measured.quantity not in (None, own):
        raise InputError(
            f"{source} says that it holds {measured.quantity}, not {own}: leave its --quantity out"
        )
    if quantity := measured.quantity or own or options.quantity or (COUNTS if options.white else None):
        return quantity
    raise InputError(f"{source} does not say what its values are: give --quantity {'|'.join(QUANTITIES)}")


def _described(source: Source, measured: Measured, file_id: str) -> Library:
    """The ids and columns, as yet without spectra."""
    columns, notes, id_column = measured.columns, list(measured.notes), source.options.id_column
    numbers = range(1, len(measured.values) + 1)
    numbered_in = None
    if not measured.origins:
        ids = [file_id]
    elif id_column or has_column("id", columns):
        names = columns[find_column(id_column or "id", columns, measured.source)]
        names = ["" if name == "NA" else name for name in names]  # As R writes an empty cell.
        ids = [name or f"{source}:{number}" for name, number in zip(names, numbers, strict=True)]
        if unnamed := [name for name, cell in zip(ids, names, strict=True) if not cell]:
            notes.append(f"{count_spectra(len(unnamed))} without an id, and so numbered: {some(unnamed)}")
    else:
        ids, numbered_in = list(map(str, numbers)), str(source)
        naming = next((name for name, cells in columns.items() if _could_be_ids(cells)), None)
        hint = f"; to name them, give --id {shlex.quote(naming)}" if naming else ""
        notes.append(f"no column id, so the spectra are numbered{hint}")
    places = list(measured.origins or [Origin(measured.source)])
    origins = dict.fromkeys(columns, places)
    return Library(ids, columns, (), measured.synthetic, origins, tuple(notes), numbered_in)


def _could_be_ids(cells: list[str]) -> bool:
    return (
        all(cells)
        and len(set(cells)) == len(cells)
        and not any("." in cell and to_number(cell) for cell in cells)
    )

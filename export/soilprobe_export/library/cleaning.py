"""From what a format found in one file to a `Library` of checked reflectance."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

import numpy as np

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.domain.probe import is_probe_id
from soilprobe_edge.errors import InputError
from soilprobe_export.library.blocks import compact, row_blocks
from soilprobe_export.library.cells import SENTINELS, find_column, has_column, to_number
from soilprobe_export.library.counts import References
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.library import Library, Spectra
from soilprobe_export.library.options import COUNTS
from soilprobe_export.library.quantities import (
    QUANTITIES,
    convert_to_reflectance,
    doubt_about_brightness,
    require_plausible,
    require_right_way_up,
)
from soilprobe_export.library.samples import Samples
from soilprobe_export.library.source import Source
from soilprobe_export.library.wavelengths import ascending_order
from soilprobe_export.library.wording import count, count_spectra, some

_FEWEST_OF_A_RANGE = 5
"""So many spectra with the same empty ends are from another instrument. Fewer are damaged."""

_FITTED_NM = 10
"""On each side: enough to average out noise, and too little for the spectrum to bend."""


@dataclass(frozen=True)
class Holes:
    filled_rows: Mask
    filled_columns: Mask
    holed_rows: Mask


def to_library(source: Source, measured: Measured, references: References, file_id: str) -> Library:
    """`file_id` names the spectrum of a file that holds only one."""
    quantity = _quantity(source, measured)
    order = ascending_order(measured.wavelengths, measured.source)
    values = references.reflectance(measured) if quantity == COUNTS else measured.values
    holes = mark_holes(values, codes=quantity != COUNTS)
    rows, columns = np.flatnonzero(holes.filled_rows), order[holes.filled_columns[order]]
    if len(columns) < 2:
        remedy = "check `dark` and `white`" if quantity == COUNTS else "add a row for each"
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
        require_plausible(values, "reflectance", measured.source, library.ids, "check `dark` and `white`")
    elif measured.quantity:
        require_plausible(values, quantity, measured.source, library.ids, "check the white reference")
        convert_to_reflectance(values, quantity)
    else:
        require_plausible(values, quantity, measured.source, library.ids)
        convert_to_reflectance(values, quantity)
        require_right_way_up(wavelengths, values, quantity, measured.source)
    if doubt := doubt_about_brightness(wavelengths, values, quantity):
        notes.append(doubt)

    instruments = library.samples.with_roles({}).instruments
    from_probe = all(map(is_probe_id, instruments))
    # Declared splices are for the lab's instrument, and would only add noise to the probe's scans beside it.
    splices = () if from_probe else measured.splices or source.options.splices
    if corrected := correct_steps(wavelengths, values, splices):
        notes.append(f"detector steps corrected at {' and '.join(f'{nm:g}' for nm in corrected)} nm")

    spectra = Spectra(measured.source, wavelengths, values, quantity, from_probe)
    parts = split_by_range(spectra, np.flatnonzero(holes.holed_rows[rows]))
    return replace(library, parts=tuple(parts), notes=tuple(notes))


@lru_cache(maxsize=8)
def _shared(wavelengths: bytes) -> Floats:
    """One array for a folder of files, whose wavelengths would otherwise take as much memory as their spectra."""
    return np.frombuffer(wavelengths)


def _quantity(source: Source, measured: Measured) -> str:
    """What a file states comes before the declared quantity, so that one command can read files of several kinds."""
    options = source.options
    own = source.declared_apart("quantity")
    if own and measured.quantity not in (None, own):
        raise InputError(
            f"{source} says that it holds {measured.quantity}, not {own}: leave its `quantity` out"
        )
    if quantity := measured.quantity or own or options.quantity or (COUNTS if options.white else None):
        return quantity
    raise InputError(
        f"{source} does not say what its values are: give `quantity`, one of {', '.join(QUANTITIES)}"
    )


def _described(source: Source, measured: Measured, file_id: str) -> Library:
    """The ids and columns, as yet without spectra."""
    columns, notes, id_column = measured.columns, list(measured.notes), source.options.id_column
    numbers = range(1, len(measured.values) + 1)
    numbered_in = None
    if not measured.places:
        ids = [file_id]
    elif id_column or has_column("id", columns):
        names = columns[find_column(id_column or "id", columns, measured.source)].text
        names = ["" if name == "NA" else name for name in names]  # As R writes an empty cell.
        ids = [name or f"{source}:{number}" for name, number in zip(names, numbers, strict=True)]
        if unnamed := [name for name, cell in zip(ids, names, strict=True) if not cell]:
            notes.append(f"{count_spectra(len(unnamed))} without an id, and so numbered: {some(unnamed)}")
    else:
        ids, numbered_in = list(map(str, numbers)), str(source)
        naming = next((name for name, column in columns.items() if _could_be_ids(column.text)), None)
        hint = f"; to name them, give `id_column={naming!r}`" if naming else ""
        notes.append(f"no column id, so the spectra are numbered{hint}")
    return Library(Samples(ids, columns), (), measured.synthetic, tuple(notes), numbered_in)


def _could_be_ids(cells: list[str]) -> bool:
    return (
        all(cells)
        and len(set(cells)) == len(cells)
        and not any("." in cell and to_number(cell) for cell in cells)
    )


def mark_holes(values: Floats, *, codes: bool) -> Holes:
    """Turns infinities, and with `codes` the likes of -999, into NaN."""
    rows, columns = values.shape
    holes = Holes(np.ones(rows, bool), np.zeros(columns, bool), np.zeros(rows, bool))
    smallest_code = min(map(abs, SENTINELS))
    for block in row_blocks(values):
        part = values[block]
        if -smallest_code < part.min() and part.max() < smallest_code:
            holes.filled_columns[:] = True
            continue
        empty = ~np.isfinite(part)
        if codes:
            large = np.abs(part) >= smallest_code
            empty[large] |= np.isin(part[large].round(2), SENTINELS)
        part[empty] = np.nan
        holes.filled_rows[block], holes.holed_rows[block] = ~empty.all(axis=1), empty.any(axis=1)
        holes.filled_columns[~empty.all(axis=0)] = True
    return holes


def split_by_range(spectra: Spectra, holed_rows: Integers) -> list[Spectra]:
    """Merged libraries pad each instrument's spectra to a common range. This takes the padding off again."""
    whole = (0, len(spectra.wavelengths))
    ranges = [whole] * len(spectra.reflectance)
    for row in holed_rows:
        known = np.flatnonzero(~np.isnan(spectra.reflectance[row]))
        if len(known) > 1:
            ranges[row] = (int(known[0]), int(known[-1]) + 1)
    times, parts, top = Counter(ranges), [], 0
    for (start, stop), rows in groupby(
        span if times[span] >= _FEWEST_OF_A_RANGE else whole for span in ranges
    ):
        bottom = top + len(list(rows))
        values = spectra.reflectance[top:bottom, start:stop]
        parts.append(replace(spectra, wavelengths=spectra.wavelengths[start:stop], reflectance=values))
        top = bottom
    return parts


def correct_steps(wavelengths: Floats, reflectance: Floats, splices: Sequence[float]) -> list[float]:
    """Scale the other detectors, in place, to meet the second, which in an ASD is the steadiest.

    Each splice is a detector's last wavelength. Returns those that have bands on both sides.
    """
    cuts = {int(np.searchsorted(wavelengths, nm, side="right")): nm for nm in sorted(splices)}
    cuts = {cut: nm for cut, nm in cuts.items() if 2 <= cut <= len(wavelengths) - 2}
    for index, cut in enumerate(cuts):
        middle = wavelengths[cut - 1 : cut + 1].mean()
        start, stop = np.searchsorted(wavelengths, [middle - _FITTED_NM, middle + _FITTED_NM])
        sides = slice(min(start, cut - 2), cut), slice(cut, max(stop, cut + 2))
        below, above = (_line_at(middle, wavelengths[side], reflectance[:, side]) for side in sides)
        step = np.divide(above, below, out=np.ones_like(above), where=(above > 0) & (below > 0))[:, None]
        if index == 0:
            reflectance[:, :cut] *= step
        else:
            reflectance[:, cut:] /= step
    return list(cuts.values())


def _line_at(nm: float, wavelengths: Floats, reflectance: Floats) -> Floats:
    """Where the straight line through each row reaches, so that a slope is not taken for a step."""
    mean = wavelengths.sum() / len(wavelengths)
    centred = wavelengths - mean
    return np.asarray(reflectance @ (1 / len(wavelengths) + (nm - mean) * centred / (centred @ centred)))

"""Spectra that deserve a look. They are named, and stay in the library."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from soilprobe_export.library.library import Library, Spectra
from soilprobe_export.library.spectra.blocks import row_blocks, row_quantiles, sampled

_SPIKE = 0.1
"""In reflectance, from both neighbours. No absorption feature of soil is as sharp."""
_FLAT, _DARK, _BRIGHT = 0.002, 0.01, 0.9


def find_suspects(library: Library) -> dict[str, list[str]]:
    """Names, by what is odd about them."""
    suspects: dict[str, list[str]] = defaultdict(list)
    first_with: dict[bytes, str] = {}
    for rows, part in library.placed_parts():
        ids, sample = library.ids[rows], np.ascontiguousarray(sampled(part.reflectance))
        low, median, high = row_quantiles(sample, 0.02, 0.5, 0.98)
        with np.errstate(invalid="ignore"):
            odd = {
                "flat": high - low < _FLAT,
                "almost black": median < _DARK,
                "almost white": median > _BRIGHT,
            }
        for fault, found in odd.items():
            suspects[fault] += [ids[row] for row in np.flatnonzero(found)]
        for fault, row, column in _local_faults(part):
            suspects[fault].append(f"{ids[row]} ({part.wavelengths[column]:g} nm)")
        for name, spectrum in zip(ids, sample, strict=True):
            if (first := first_with.setdefault(spectrum.tobytes(), name)) != name:
                suspects["the same as another sample's"].append(f"{name} (as {first})")
    return {fault: names for fault, names in suspects.items() if names}


def _local_faults(part: Spectra) -> Iterator[tuple[str, int, int]]:
    """Each spectrum's first hole, and the spike nearest its middle, where it matters most."""
    for block in row_blocks(part.reflectance):
        values = part.reflectance[block]
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.diff(values, axis=1)
        for row in np.flatnonzero(~((steps.max(axis=1) <= _SPIKE) & (steps.min(axis=1) >= -_SPIKE))):
            if len(holes := np.flatnonzero(np.isnan(values[row]))):
                yield "with values missing", block.start + row, holes[0]
            jumps = (steps[row] > _SPIKE).astype(int) - (steps[row] < -_SPIKE)
            there_and_back = np.append(-jumps[0], jumps) * np.append(jumps, -jumps[-1]) < 0
            if len(spikes := np.flatnonzero(there_and_back)):
                yield "with a spike", block.start + row, spikes[np.abs(spikes - len(jumps) / 2).argmin()]

"""A few lines on what was read, what was left out and why, and what deserves a look."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from soilprobe_edge.arrays import Floats, Mask
from soilprobe_edge.spectra.grid import DEFAULT_INTERVAL_NM, describe_runs, find_runs
from soilprobe_export.library.blocks import row_blocks, row_quantiles, sampled
from soilprobe_export.library.cells import has_column
from soilprobe_export.library.library import Library, Spectra
from soilprobe_export.library.wording import count, count_spectra, some

_FENCE = 3.0
"""Tukey's "far out": this many interquartile ranges beyond a quartile."""
_FEWEST_TO_JUDGE = 8
_MOST_KINDS = 8

_SPIKE = 0.1
"""In reflectance, from both neighbours. No absorption feature of soil is as sharp."""
_FLAT, _DARK, _BRIGHT = 0.002, 0.01, 0.9


def account(library: Library, targets: Sequence[str] = ()) -> str:
    """Tell what was read, what was left out and why, and which spectra and lab values deserve a look.

    Args:
        library: As `read_library` gave it.
        targets: Columns of lab values to count and check.

    Example:
        print(soilprobe.account(library, ["clay_pct"]))
    """
    details = list(library.notes)
    if repeated := [name for name, scans in Counter(library.ids).items() if scans > 1]:
        details.append(
            f"{count(len(repeated), 'sample')} with several scans, taken as replicates: {some(repeated)}"
        )
    for fault, names in _find_suspects(library).items():
        details.append(f"suspect, but kept: {count_spectra(len(names))} {fault}: {some(names)}")
    if targets and (spoilt := list(compress(library.ids, library.samples.spoilt))):
        details.append(
            f"{count(len(spoilt), 'scan')} left out for a drifted white or a failed standard: {some(spoilt)}"
        )
    for target in targets:
        if has_column(target, library.columns):
            details += _target_lines(library, target)
    lines = [*_spectra_lines(library), *(f"  {line}" for line in details)]
    return "\n".join("".join(letter if letter.isprintable() else " " for letter in line) for line in lines)


def _spectra_lines(library: Library) -> list[str]:
    kinds: dict[tuple[bytes, str], list[Spectra]] = defaultdict(list)
    for part in library.parts:
        kinds[part.wavelengths.tobytes(), part.quantity].append(part)
    lines = []
    for parts in list(kinds.values())[:_MOST_KINDS]:
        wavelengths, files = parts[0].wavelengths, {part.source for part in parts}
        lines.append(
            f"Read {count_spectra(sum(len(part.reflectance) for part in parts))} from "
            f"{parts[0].source if len(files) == 1 else count(len(files), 'file')}: {parts[0].quantity}, "
            f"{describe_runs(find_runs(wavelengths, DEFAULT_INTERVAL_NM))}, {count(len(wavelengths), 'wavelength')}"
        )
    if len(kinds) > _MOST_KINDS:
        lines.append(f"Read {count_spectra(len(library))} in all, with {len(kinds)} sets of wavelengths")
    return lines


def _target_lines(library: Library, target: str) -> Iterator[str]:
    read, cells = library.samples.lab_values(target), library.text(target)
    numbers = np.array([value.number for value in read])
    known = np.flatnonzero(~np.isnan(numbers))
    span = f", {numbers[known].min():.4g} to {numbers[known].max():.4g}" if len(known) else ""
    yield f"{target}: {count(len(known), 'value')}{span}"

    def named(rows: Sequence[int]) -> str:
        return some(f"{library.ids[row]} ({cells[row]})" if cells[row] else library.ids[row] for row in rows)

    remarked: dict[str, list[int]] = defaultdict(list)
    for row, value in enumerate(read):
        if value.remark:
            remarked[value.remark].append(row)
    if len(known) >= _FEWEST_TO_JUDGE and len(outliers := known[_far_out(numbers[known])]):
        remarked["far from the rest, but kept"] = sorted(outliers, key=lambda row: -abs(numbers[row]))
    for remark, rows in remarked.items():
        yield f"  {len(rows):,} {remark}: {named(rows)}"


def _far_out(values: Floats) -> Mask:
    """On a logarithmic scale too, since a long tail of high values is normal in soil."""

    def beyond_fences(numbers: Floats) -> Mask:
        low, high = np.quantile(numbers, [0.25, 0.75])
        return np.asarray((high > low) & (np.abs(numbers - (low + high) / 2) > (_FENCE + 0.5) * (high - low)))

    far, positive = beyond_fences(values), values > 0
    if positive.any():
        far[positive] &= beyond_fences(np.log(values[positive]))
    return far


def _find_suspects(library: Library) -> dict[str, list[str]]:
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

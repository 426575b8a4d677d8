"""Which sample of the lab sheet each scan is of."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells.names import fold
from soilprobe_export.library.cells.numbers import to_number
from soilprobe_export.library.library import Library

_INSTRUMENT_SUFFIX = re.compile(r"\.(asd|sed|txt)$")
"""The lab sheet or the table of spectra may list the names of the files."""
_INTERVAL = re.compile(r"(-?[\d.,]+)(?: *(?:-|\u2013|to) *(-?[\d.,]+))?(?: *cm)?", re.IGNORECASE)


@dataclass(frozen=True)
class Matching:
    lab_rows: dict[str, list[int]]
    """By the sample's name."""
    samples: list[str | None]
    """For each scan."""
    scan_names: list[str]
    """What each scan was looked up by."""


class _Layer(NamedTuple):
    core: str
    top: float
    bottom: float

    def __str__(self) -> str:
        return f"{self.core} {self.top:g}-{self.bottom:g}"

    def holds(self, scan: "_Layer") -> bool:
        return self.top <= scan.top < self.bottom and scan.bottom <= self.bottom


def match_by_id(scans: Library, lab: Library, column: str) -> Matching:
    """Letter case counts only where the lab sheet itself has ids that differ in nothing else."""
    lab_rows: dict[str, list[int]] = defaultdict(list)
    spellings: dict[str, set[str]] = defaultdict(set)
    for row, name in enumerate(lab.text(column)):
        lab_rows[name].append(row)
        for form in (fold(name), _without_suffix(name)):
            spellings[form].add(name)
    alike = {folded: min(names) for folded, names in spellings.items() if len(names) == 1}
    samples = [
        name if name in lab_rows else alike.get(fold(name)) or alike.get(_without_suffix(name))
        for name in scans.ids
    ]
    return Matching(lab_rows, samples, scans.ids)


def _without_suffix(name: str) -> str:
    return _INSTRUMENT_SUFFIX.sub("", fold(name))


def match_by_depth(
    scans: Library, lab: Library, columns: Sequence[str], lab_columns: Sequence[str]
) -> Matching:
    """A scan is of the lab's interval that holds the whole of it."""
    lab_rows: dict[str, list[int]] = defaultdict(list)
    cores: dict[str, dict[_Layer, None]] = defaultdict(dict)
    spelling: dict[str, str] = {}
    for row, layer in enumerate(_layers(lab, lab_columns)):
        if layer is None:
            lab_rows[f"{lab.ids[row]} (no depth)"].append(row)
            continue
        layer = layer._replace(core=spelling.setdefault(fold(layer.core), layer.core))
        lab_rows[str(layer)].append(row)
        cores[fold(layer.core)][layer] = None

    def sample_of(scan: _Layer) -> str | None:
        layers = cores.get(fold(scan.core), {})
        holding = [layer for layer in layers if layer[1:] == scan[1:]] or [
            each for each in layers if each.holds(scan)
        ]
        if len(holding) > 1:
            places = [lab.origins_of(lab_columns[0])[lab_rows[str(layer)][0]].place for layer in holding]
            raise InputError(
                f"{places[0]} ({holding[0]}) and {places[1]} ({holding[1]}) overlap, and both hold the scan at "
                f"{scan}: correct their depths, or remove one"
            )
        return str(holding[0]) if holding else None

    scanned = _layers(scans, columns)
    names = [str(layer or name) for layer, name in zip(scanned, scans.ids, strict=True)]
    return Matching(lab_rows, [sample_of(layer) if layer else None for layer in scanned], names)


def _layers(table: Library, columns: Sequence[str]) -> list[_Layer | None]:
    origins = table.origins_of(columns[1])
    if len(columns) == 3:
        depths = list(zip(table.values(columns[1]).tolist(), table.values(columns[2]).tolist(), strict=True))
    else:
        cells = zip(table.text(columns[1]), origins, strict=True)
        depths = [_interval(cell, f"{origin.place}: column {columns[1]}") for cell, origin in cells]
    layers = []
    for core, (top, bottom), origin in zip(table.text(columns[0]), depths, origins, strict=True):
        if top > bottom:
            raise InputError(
                f"{origin.place}: the top, {top:g}, is below the bottom, {bottom:g}: count depths downwards"
            )
        layers.append(_Layer(core, top, bottom) if core and top <= bottom else None)
    return layers


def _interval(cell: str, place: str) -> tuple[float, float]:
    if not cell:
        return math.nan, math.nan
    if found := _INTERVAL.fullmatch(cell):
        top, bottom = to_number(found[1]), to_number(found[2] or found[1])
        if top is not None and bottom is not None:
            return top, bottom
    raise InputError(f"{place} has {cell[:40]!r}: write a depth as 10-20 or 15, in a cell formatted as text")

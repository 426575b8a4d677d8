"""Which of a table's labels are wavelengths, and what a list of wavelengths must be like.

A spectrum is a family of labels that differ only in their number: `X400`, `X402` and so on. That leaves out
`top_cm` and `water_1500`, and needs no list of the prefixes that people use.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import in_ascii
from soilprobe_export.library.source import UnrecognisedError
from soilprobe_export.library.wording import count, some

_LABEL = re.compile(r"(?:(\D*)|(.*\D[._]x?))(\d+(?:[.,_]\d+)?(?:e[+-]?\d\d?)?)(\D*)", re.ASCII)
_NANOMETRES = re.compile(r"[ ._]*[(\[]?nm[)\]]?$")
_THOUSANDS = re.compile(r"^([12])[., '\u202f](\d{3})(?!\d)")
"""A spreadsheet's 1,450. If it was meant as micrometres, it is the same wavelength."""
_PLAIN = ("", "")
_FEWEST_WITH_A_PREFIX = 5
SURELY_A_SPECTRUM = 30

Family = tuple[str, str]
"""What comes before the number, and after it."""

RANGE_NM = (150.0, 3000.0)
"""Wide enough for any vis-NIR instrument; band numbers, micrometres and wavenumbers all reach beyond it."""


@dataclass(frozen=True)
class Bands:
    family: Family
    positions: list[int]
    wavelengths: list[float]
    unused: frozenset[int]
    """The positions of other spectra in the same table."""

    def notes(self, labels: Sequence[str]) -> list[str]:
        taken = self.unused | set(self.positions)
        among = [
            labels[i] or f"column {i + 1}"
            for i in range(self.positions[0], self.positions[-1])
            if i not in taken
        ]
        notes = [f"not wavelengths, though they stand among them: {some(among)}"] if among else []
        if self.unused:
            notes.append(
                f"{count(len(self.unused), 'column')} of other spectra left out, from {labels[min(self.unused)]}"
            )
        return notes


@lru_cache(maxsize=8192)  # The files of a folder have the same labels.
def parse_label(label: str) -> tuple[Family, float] | None:
    if not (found := _LABEL.fullmatch(_THOUSANDS.sub(r"\1\2", in_ascii(label).casefold()))):
        return None
    family = ((found[1] or found[2] or "").rstrip(" ._-"), _NANOMETRES.sub("", found[4]))
    return family, float(found[3].replace(",", ".").replace("_", "."))


def find_bands(labels: Sequence[str], source: object, prefix: str | None) -> Bands | None:
    """None if there is no family; `UnrecognisedError` if its numbers cannot be nm."""
    parsed = {position: found for position, label in enumerate(labels) if (found := parse_label(label))}
    families: dict[Family, list[int]] = defaultdict(list)
    for position, (family, _) in parsed.items():
        families[family].append(position)

    def numbers(family: Family) -> list[float]:
        return [parsed[position][1] for position in families[family]]

    large = [
        f for f, members in families.items() if len(members) >= (2 if f == _PLAIN else _FEWEST_WITH_A_PREFIX)
    ]
    large.sort(key=lambda family: -len(families[family]))
    if not large:
        return None
    usable = [family for family in large if are_nanometres(numbers(family))]
    rivals = [family for family in usable if len(families[family]) >= SURELY_A_SPECTRUM]
    if not usable or (not rivals and len(families[large[0]]) >= SURELY_A_SPECTRUM):
        raise UnrecognisedError(not_nanometres(source, numbers(large[0])))
    if len(rivals) > 1:
        usable = [
            family
            for family in rivals
            if prefix is not None and family[0] == prefix.casefold().rstrip(" ._-")
        ]
        if len(usable) != 1:
            raise InputError(
                f"{source} has several sets of spectra ({some(labels[families[f][0]] for f in rivals)}): "
                f"choose one by what its headers start with, such as `spectra_prefix={rivals[0][0]!r}`"
            )
    family = usable[0]
    unused = {
        i
        for other in large
        if other != family and len(families[other]) >= SURELY_A_SPECTRUM
        for i in families[other]
    }
    first, last = families[family][0], families[family][-1]
    # A label in another style is a wavelength if it stands among the family, as when one was typed again.
    positions = [
        i
        for i, (f, nm) in parsed.items()
        if f == family or (first < i < last and i not in unused and are_nanometres([nm]))
    ]
    return Bands(family, positions, [parsed[position][1] for position in positions], frozenset(unused))


def are_nanometres(numbers: Sequence[float] | Floats) -> bool:
    return len(numbers) > 0 and bool(RANGE_NM[0] <= np.min(numbers) and np.max(numbers) <= RANGE_NM[1])


def not_nanometres(source: object, numbers: Sequence[float] | Floats) -> str:
    return (
        f"{source} has wavelengths from {np.min(numbers):g} to {np.max(numbers):g}, outside {RANGE_NM[0]:g}-"
        f"{RANGE_NM[1]:g} nm: give them in nm, not as band numbers, micrometres or wavenumbers, "
        "and rename any other column that has a number for its name"
    )


def ascending_order(wavelengths: Floats, source: str) -> Integers:
    """Refuses wavelengths that cannot all belong to one spectrum."""
    if len(wavelengths) < 2 or np.isnan(wavelengths).any():
        raise InputError(f"{source} lacks some or all of its wavelengths: export it again")
    if not are_nanometres(wavelengths):
        raise InputError(not_nanometres(source, wavelengths))
    if (wavelengths[1:] > wavelengths[:-1]).all():
        return np.arange(len(wavelengths))
    order = np.argsort(wavelengths)
    if len(repeated := wavelengths[order][1:][np.diff(wavelengths[order]) == 0]):
        raise InputError(
            f"{source} has the wavelength {repeated[0]:g} {(wavelengths == repeated[0]).sum()} times: "
            "keep one, with a row or a column for each spectrum"
        )

    # Sorting would hide a column named for a year among the bands, or interleave two detectors.
    directions = np.sign(np.diff(wavelengths))
    turns = np.flatnonzero(directions != (1 if directions.sum() >= 0 else -1)) + 1
    start, stop = max(pairwise([0, *turns, len(wavelengths)]), key=lambda run: run[1] - run[0])
    main, rest = wavelengths[start:stop], np.delete(wavelengths, slice(start, stop))
    if len(main) > len(rest) and len(strays := rest[(rest > main.min()) & (rest < main.max())]):
        raise InputError(
            f"{source} has {strays[0]:g} out of order among its wavelengths: rename it if it is not one, "
            "move it if it is, or cut the overlap if two detectors share a range"
        )
    return order

"""The user's own table of classes, which turns maps into rates. No rate is ever worked out or interpolated here."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import fold, in_ascii
from soilprobe_export.library.lab_sheet import read_lab_sheet
from soilprobe_export.library.samples import Column, Samples
from soilprobe_export.library.source import FrameSource, Source, UnrecognisedError
from soilprobe_export.library.tables.opening import find_table
from soilprobe_export.library.tables.sheet import Sheet

_NUMBER = r"(\d+(?:[.,]\d+)?)\s*%?"
_FROM_TO = re.compile(rf"{_NUMBER}\s*(?:[-\u2013\u2014]|to)\s*<?\s*{_NUMBER}")
_BELOW = re.compile(rf"(?:<=?|≤|below|under|up to)\s*{_NUMBER}")
_ABOVE = re.compile(rf"(?:>=?|≥|above|over)\s*{_NUMBER}|{_NUMBER}\s*\+")
_END = re.compile(r"(.+?)[_ ](?:(min|from|low)|max|to|high)", re.IGNORECASE)
_MOST_ROWS = 1000
_EXAMPLE = "give a column of classes for each target, such as <5.5, 5.5-6 and >6, and a column rate"


class Span(NamedTuple):
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class RateTable:
    name: str
    label: str
    """The heading of its rates, which is all that is known of their unit."""
    classes: Mapping[str, Sequence[Span]]
    """By target, the class of each row."""
    rates: Sequence[float]

    def look_up(self, values: Mapping[str, Floats]) -> Floats:
        """The rate of each cell, from its value of each target, or NaN. A shared limit is in the higher class."""
        found = np.full_like(next(iter(values.values())), np.nan)
        for *spans, rate in sorted(zip(*self.classes.values(), self.rates, strict=True)):
            pairs = zip((values[target] for target in self.classes), spans, strict=True)
            found[np.all([(low <= value) & (value <= high) for value, (low, high) in pairs], axis=0)] = rate
        return found


def read_rate_table(source: Source) -> RateTable:
    """From a row for each class, or from a grid with one target's classes down it and another's across it."""
    table, _ = read_lab_sheet(source, [find_table(source, _filled_column)], beside_spectra=False)
    corner, *others = table.columns
    crossed = re.split(r"\s*\\\s*|\s+(?:/|by)\s+", corner)
    if len(crossed) == 2 and all(map(_span, others)):
        label = "rate"
        down = _spans(corner, table.columns[corner])
        classes = {
            crossed[0]: down * len(others),
            crossed[1]: [_span(name) or Span() for name in others for _ in down],
        }
        rates = [rate for name in others for rate in _rates(table, name)]
        places = [f"{place}, under {name}" for name in others for place in table.columns[name].places]
    else:
        classes, label = _classes_and_rates(table, source)
        rates, places = _rates(table, label), list(table.columns[label].places)
    if len(rates) > _MOST_ROWS:
        raise InputError(
            f"{source} has over {_MOST_ROWS:,} classes, so it is not a table of rates: {_EXAMPLE}"
        )
    for first, second in combinations(range(len(rates)), 2):
        pairs = ((spans[first], spans[second]) for spans in classes.values())
        if rates[first] != rates[second] and all(
            one.low < other.high and other.low < one.high for one, other in pairs
        ):
            raise InputError(
                f"the classes of {places[first]} and {places[second]} overlap: let them meet at one value"
            )
    return RateTable(
        "" if isinstance(source, FrameSource) else source.stem,
        label,
        {name: _closed(spans) for name, spans in classes.items()},
        rates,
    )


def _filled_column(sheet: Sheet) -> str:
    """The one by which its header and its rows are found."""
    wide = [row for row in sheet.preview if sum(map(bool, row.cells)) > 1]
    if len(wide) < 2:
        raise UnrecognisedError(f"{sheet} is not a table of rates: {_EXAMPLE}")
    header, *rows = wide
    filled = {
        name: sum(any(row.cells[index : index + 1]) for row in rows)
        for index, name in enumerate(header.cells)
        if name
    }
    return max(filled, key=filled.__getitem__)


def _classes_and_rates(table: Samples, source: Source) -> tuple[dict[str, list[Span]], str]:
    """Classes are written out in one column, or have their ends in two, as `ph_min` and `ph_max`."""
    classes: dict[str, list[Span]] = {}
    ends: dict[str, Floats] = {}
    numeric = []
    for name, column in table.columns.items():
        if end := _END.fullmatch(name):
            limits = ends.setdefault(fold(end[1]), np.tile(Span(), (len(table), 1)))
            limits[:, 0 if end[2] else 1] = np.where(
                np.isnan(values := table.values(name)), Span()[not end[2]], values
            )
        elif any(map(_span, column.labels)):
            classes[name] = _spans(name, column)
        elif not np.isnan(column.numbers).all():
            numeric.append(name)
    classes |= {name: [Span(*pair) for pair in limits.tolist()] for name, limits in ends.items()}
    for name, spans in classes.items():
        if wrong := [span for span in spans if span.low >= span.high]:
            raise InputError(
                f"{source}: {name} has a class from {wrong[0].low:g} to {wrong[0].high:g}: give the lower first"
            )
    if not classes or not numeric:
        raise InputError(f"{source} is not a table of rates: {_EXAMPLE}")
    if len(numeric) > 1:  # One may be a target whose classes are mistyped, and must not be passed over.
        raise InputError(
            f"{source} has plain numbers in both {numeric[0]} and {numeric[1]}: keep one column of rates, "
            "and write classes as <5.5, 5.5-6 and >6"
        )
    return classes, numeric[0]


def _rates(table: Samples, name: str) -> list[float]:
    rates = table.values(name)
    if (wrong := ~(rates >= 0)).any():
        raise InputError(
            f"{table.columns[name].places[wrong.argmax()]} has no rate in {name}: give 0 or more"
        )
    return list(rates.tolist())


def _spans(name: str, column: Column) -> list[Span]:
    spans = []
    for text, place in zip(column.text, column.places, strict=True):
        # An empty cell may be a merged one, which means the class above it.
        if not (span := Span() if fold(text) in ("any", "all") else _span(text)):
            raise InputError(
                f"{place}: {text!r} is not a class of {name}: write it as <5.5, 5.5-6, >6 or any"
            )
        spans.append(span)
    return spans


def _span(text: str) -> Span | None:
    text = fold(in_ascii(text))
    for pattern, sides in ((_FROM_TO, Span._fields), (_BELOW, ["high"]), (_ABOVE, ["low"])):
        if found := pattern.fullmatch(text):
            numbers = (float(number.replace(",", ".")) for number in found.groups() if number)
            return Span(**dict(zip(sides, numbers, strict=True)))
    return None


def _closed(spans: Sequence[Span]) -> list[Span]:
    """Classes such as 5.0-5.4 and 5.5-5.9 are meant for rounded values, so they meet at 5.45."""
    lows, highs, distinct = {}, {}, set(spans) - {Span()}
    for below, above in permutations(distinct, 2):
        gap, middle = round(above.low - below.high, 9), (above.low + below.high) / 2
        is_last_digit = gap in (1, 0.1, 0.01) and round(above.low / gap, 6).is_integer()
        # Between 4-5 and 6-7, a whole class is missing.
        is_narrow = 2 * gap <= round(min(below.high - below.low, above.high - above.low), 9) < math.inf
        if is_last_digit and is_narrow and not any(one.low < middle < one.high for one in distinct):
            lows[above.low] = highs[below.high] = middle
    return [Span(lows.get(low, low), highs.get(high, high)) for low, high in spans]

"""Where a stock's carbon, bulk density and stones come from: a number, a target or a sheet."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from soilprobe_edge.domain import profile as profiles
from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import Depth, require_downward
from soilprobe_edge.domain.profile import Estimate, LabLayer, Layer, Profile
from soilprobe_edge.domain.survey import LONGEST_PAUSE
from soilprobe_edge.domain.units import Quantity, factors_of, plain_unit
from soilprobe_edge.errors import InputError
from soilprobe_edge.results.intervals import EVERY_DEPTH, Layers, lab_layers, weighted_sum

LayerSource = Callable[[Profile], Layers[float]]
"""Gives a core's bulk densities or stones, layer by layer."""
_MOST_BYTES = 20_000_000
_DELIMITERS = ",;\t"


@dataclass(frozen=True)
class StockProperty:
    name: str
    factors: Mapping[str, float]
    """By unit, to the unit that `SoilColumn` takes. Numbers that people give are in the first."""
    lowest: float
    highest: float
    column: str

    def given(self, number: float) -> float:
        unit, factor = next(iter(self.factors.items()))
        if not self.lowest <= number <= self.highest:
            raise InputError(
                f"{self.name} cannot be {number:g}: give {self.lowest:g} to {self.highest:g}, in {unit}"
            )
        return number * factor

    def constant(self, number: float) -> LayerSource:
        layers = [(EVERY_DEPTH, self.given(number))]
        return lambda profile: layers

    def of_target(self, target: str) -> LayerSource:
        """From the lab's values of a core, or if it has none from the probe's."""
        return lambda profile: [
            (layer.depth, self._checked(target, profile, layer))
            for layer in lab_layers(profile, target) or profile.layers
            if target in layer.estimates
        ]

    def _checked(self, target: str, profile: Profile, layer: Layer) -> float:
        """A measurement that no soil has is a slip, or in another unit. A prediction is taken as it comes."""
        value = self.factor(target, layer) * layer.estimates[target].value
        if isinstance(layer, LabLayer):
            try:
                self.given(value / next(iter(self.factors.values())))
            except InputError as error:
                raise InputError(f"core {profile.core.name}: {error}") from None
        return value

    def estimates(
        self, target: str, layers: Sequence[Layer], times: float = 1.0
    ) -> list[tuple[Depth, Estimate]]:
        """In the unit that `SoilColumn` takes."""
        return [
            (layer.depth, weighted_sum([(times * self.factor(target, layer), estimate)]))
            for layer in layers
            if (estimate := layer.estimates.get(target))
        ]

    def factor(self, target: str, layer: Layer) -> float:
        unit = layer.units[target]
        if factor := self.factors.get(plain_unit(unit)):
            return factor
        known = ", ".join(self.factors)
        problem = f"is in {unit}, which is no unit of {self.name}" if unit else "has no declared unit"
        if layer.model is None:
            raise InputError(f"{target} {problem}: declare it with `units`, as one of {known}")
        raise InputError(
            f"{target} {problem} in model {layer.model[:12]}: train with its unit declared ({known}), then rescore"
        )


CARBON = StockProperty("carbon", factors_of(Quantity.MASS_SHARE), 0, 100, "carbon_pct")
# From the lightest peat to solid quartz.
DENSITY = StockProperty("bulk density", factors_of(Quantity.DENSITY), 0.01, 2.65, profiles.BULK_DENSITY)
STONES = StockProperty("stones", factors_of(Quantity.VOLUME_SHARE), 0, 99, profiles.STONES)


class _SheetRow(NamedTuple):
    field: str
    survey: str
    date: str
    layer: tuple[Depth, float] | None


class LayerSheet:
    """A CSV of bulk density or stones. Rows that name no core apply to every core that has no rows of its own.

    Rows that name a field or a survey are for its cores alone. Where dates repeat a depth, the nearest holds.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is over {_MOST_BYTES // 10**6} MB: give a CSV with a row a layer")
        try:
            self._header, self._rows = self._parse(path.read_text("utf-8-sig"))
        except (UnicodeError, csv.Error):
            raise InputError(f"{path} is not CSV in UTF-8: save it as CSV UTF-8") from None

    def mentions(self, words: Sequence[str]) -> bool:
        return any(word in name for word in words for name in self._header)

    def source(self, wanted: StockProperty) -> LayerSource:
        if self._header.count(wanted.column) != 1:
            raise InputError(f"{self._path} needs one column {wanted.column}: the name declares the unit")
        by_core: defaultdict[str, list[_SheetRow]] = defaultdict(list)
        for line, row in self._rows.items():
            try:
                depth = require_downward(Depth(_number(row, "top_cm"), _number(row, "bottom_cm")))
                layer = (depth, wanted.given(_number(row, wanted.column))) if row.get(wanted.column) else None
                place = field_key(row.get("field")), field_key(row.get("survey"))
                by_core[row.get("core", "")].append(_SheetRow(*place, row.get("date", ""), layer))
            except InputError as error:
                raise InputError(f"{self._path}, line {line}: {error}") from None
        spellings = {_loosely(name): name for name in by_core if name}

        def layers_of(profile: Profile) -> list[tuple[Depth, float]]:
            core, name = profile.core, profile.core.name.strip()
            if name not in by_core and (alike := spellings.get(_loosely(name))):
                raise InputError(
                    f"{self._path} has rows for core {alike}, but none for {name}: correct or add them"
                )
            rows = _rows_for(core, by_core.get(name, [])) or _rows_for(core, by_core.get("", []))
            try:
                return _of_nearest_date(core, rows)
            except ValueError:
                raise InputError(
                    f"{self._path} has a depth of core {name} on several dates: write them as 2026-05-31"
                ) from None

        return layers_of

    def _parse(self, text: str) -> tuple[list[str], dict[int, dict[str, str]]]:
        for delimiter in _DELIMITERS:
            reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            lines = ([cell.strip() for cell in row] for row in reader)
            names = ([cell.lower().replace(" ", "_") for cell in row] for row in lines)
            if header := next((row for row in names if {"top_cm", "bottom_cm"} <= set(row)), None):
                break
        else:
            raise InputError(f"{self._path} has no columns top_cm and bottom_cm: name them in its header")
        if "core" not in header:
            raise InputError(f"{self._path} has no column core: add one, left empty in rows for every core")
        rows = {}
        for row in filter(any, lines):
            if any(row[len(header) :]):
                raise InputError(
                    f"{self._path}, line {reader.line_num}: more cells than the header; quote any decimal commas"
                )
            rows[reader.line_num] = dict(zip(header, row, strict=False))
        return header, rows


def _rows_for(core: Core, rows: Sequence[_SheetRow]) -> list[_SheetRow]:
    """Those that name its field or survey come before those that name none."""
    field, survey = field_key(core.field), field_key(core.survey)
    kept = [row for row in rows if row.field == field] or [row for row in rows if not (row.field and field)]
    return [row for row in kept if row.survey == survey] or [
        row for row in kept if not (row.survey and survey)
    ]


def _of_nearest_date(core: Core, rows: Sequence[_SheetRow]) -> list[tuple[Depth, float]]:
    """Dates are read only where they must settle an overlap. Raises `ValueError` unless they are in ISO 8601."""
    dated = [(row.date, row.layer) for row in rows if row.layer]
    rivals = (
        one for one, other in combinations(dated, 2) if one[0] != other[0] and one[1][0].overlap(other[1][0])
    )
    if not (cored := core.day) or not any(rivals):
        return [layer for _, layer in dated]
    away = {text: abs(date.fromisoformat(text[:10]) - cored) for text, _ in dated}
    kept: dict[str, list[tuple[Depth, float]]] = {}
    # One visit's layers may have been dug on several days.
    for text in sorted(away, key=away.__getitem__):
        if away[text] - min(away.values()) <= LONGEST_PAUSE:
            taken = [depth for layers in kept.values() for depth, _ in layers]
            kept[text] = [
                layer for own, layer in dated if own == text and not any(map(layer[0].overlap, taken))
            ]
    return [layer for layers in kept.values() for layer in layers]


def _loosely(name: str) -> tuple[str, ...]:
    """A spreadsheet turns 007 into 7, and people vary case and punctuation."""
    return tuple(part.lstrip("0") for part in re.findall(r"\d+|[^\W\d_]+", name.casefold()))


def _number(row: dict[str, str], column: str) -> float:
    text = row.get(column, "")
    try:
        # No depth, density or percentage reaches a thousand, so a comma is a decimal one.
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"{column} is {text!r}: give a plain number") from None

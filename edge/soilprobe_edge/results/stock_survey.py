"""Carbon stocks of many cores, on one reference mass of soil."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import BegunCore
from soilprobe_edge.results.layer_sheet import LayerSheet
from soilprobe_edge.results.layers import NotCovered
from soilprobe_edge.results.profiles import Profile
from soilprobe_edge.results.properties import CARBON, DENSITY, STONES, Property, Source
from soilprobe_edge.results.stocks import SoilColumn
from soilprobe_edge.results.summaries import IntervalResult, interval_table
from soilprobe_edge.results.table import Table, numbers, texts

FIXED_DEPTH, EQUIVALENT_MASS = "stock_t_ha", "esm_stock_t_ha"
STOCK_DETAILS = [
    *numbers("fine_earth_t_ha", "esm_fine_earth_t_ha", "esm_top_cm", "esm_bottom_cm"),
    *texts("esm_reference", "assumptions"),
]
_MOST_MASS_T_HA = 1e6
_STONY = ("stone", "gravel", "rock", "fragment", "skelet")

Given = float | str | Path
"""One number for all soil, the name of a target, or a `LayerSheet`."""


@dataclass(frozen=True)
class StockOptions:
    intervals: Sequence[Depth]
    carbon: str
    density: Given
    stones: Given | None = None
    """By default, those of the density's sheet, or else none."""
    reference: str | float | None = None
    """A core's name, or a mass of fine earth in t/ha. By default, the lightest core in the chosen cores' fields."""


class _Reference(NamedTuple):
    span: tuple[float, float]
    name: str


_References = dict[tuple[Depth, bool], _Reference]
"""By interval, and by whether emulated: a practice core must not set the mass for real ones."""


class StockSurvey:
    def __init__(
        self, options: StockOptions, targets: Sequence[str], log: LogReader, chosen: Sequence[BegunCore]
    ) -> None:
        """Goes through the chosen cores once, so that any refusal comes before any output."""
        self.options = options
        stones = options.stones
        if stones is None:
            # A column of stones under another name is refused later, not taken for no stones.
            in_sheet = isinstance(options.density, Path) and LayerSheet(options.density).mentions(_STONY)
            stones = options.density if in_sheet else 0.0
        _require_target(options.carbon, targets, "for carbon, name a target")
        self._density = _source(DENSITY, options.density, targets)
        self._stones = _source(STONES, stones, targets)
        self._all_weigh_alike = all(isinstance(given, float | int) for given in (options.density, stones))
        self.assumptions = (
            f"Carbon is {options.carbon}. Bulk density of the fine earth ({_describe(options.density, 'g/cm3')}) "
            f"and stones ({_describe(stones, '% by volume')}) are taken as exact. The range adds up the layers' "
            "90 % intervals, so it takes the errors within a core to move together. It leaves out how the field "
            "varies between cores."
        )
        self._references = self._find_references(log, chosen)

    def table(self) -> Table:
        return interval_table("stocks", (FIXED_DEPTH, EQUIVALENT_MASS), STOCK_DETAILS, self.of)

    def of(self, profile: Profile) -> Iterator[IntervalResult]:
        column = self._column(profile)
        for interval in self.options.intervals:
            result = IntervalResult(profile, interval, details={"assumptions": self.assumptions})
            with result.noting_gaps():
                result.add(FIXED_DEPTH, column.fixed_depth(interval), "t/ha")
                result.details["fine_earth_t_ha"] = column.mass(interval)
            with result.noting_gaps("by equivalent mass, "):
                self._add_equivalent(result, column)
            yield result

    def _add_equivalent(self, result: IntervalResult, column: SoilColumn) -> None:
        reference = self._references.get((result.interval, result.profile.core.emulated))
        if reference is None:
            raise NotCovered("no reference core covers it")
        top, bottom = equivalent = column.equivalent_interval(reference.span)
        result.add(EQUIVALENT_MASS, column.fixed_depth(equivalent), "t/ha")
        result.details |= {
            "esm_fine_earth_t_ha": reference.span[1] - reference.span[0],
            "esm_top_cm": top,
            "esm_bottom_cm": bottom,
            "esm_reference": reference.name,
        }

    def _column(self, profile: Profile) -> SoilColumn:
        carbon = CARBON.estimates(self.options.carbon, profile)
        return SoilColumn(carbon, self._density(profile), self._stones(profile))

    def _find_references(self, log: LogReader, chosen: Sequence[BegunCore]) -> _References:
        wanted, intervals = self.options.reference, self.options.intervals
        lightest: _References = {}
        for core, column in self._candidates(log, chosen):
            for interval in intervals if wanted in (None, core.name) else ():
                with suppress(NotCovered):
                    span, key = column.mass_span(interval), (interval, core.emulated)
                    if key not in lightest or span[1] < lightest[key].span[1]:
                        if wanted is None:
                            column.fixed_depth(interval)  # Only a core that has a stock may set the mass.
                        lightest[key] = _Reference(span, f"core {core.name}")
        if isinstance(wanted, str) and not lightest:
            raise InputError(f"no core named {wanted} has a bulk density there: check --reference")
        if wanted is None or isinstance(wanted, str):
            return lightest
        if len(intervals) > 1 or intervals[0].top_cm or not 1 <= wanted <= _MOST_MASS_T_HA:
            raise InputError(
                "a reference mass is the t/ha of fine earth in one interval from the surface: "
                "give one such interval and a mass such as 3600, or name a reference core"
            )
        return {(intervals[0], emulated): _Reference((0, wanted), "given") for emulated in (False, True)}

    def _candidates(self, log: LogReader, chosen: Sequence[BegunCore]) -> Iterator[tuple[Core, SoilColumn]]:
        """The chosen cores, then any others that may set the mass. Only the chosen can cause a refusal."""
        for begun in chosen:
            yield begun.core, self._column(Profile.read(log, begun))
        seen = {begun.id for begun in chosen}
        for begun in self._peers(log, chosen):
            if begun.id not in seen:
                with suppress(InputError):
                    yield begun.core, self._column(Profile.read(log, begun))

    def _peers(self, log: LogReader, chosen: Sequence[BegunCore]) -> Iterable[BegunCore]:
        """Of any date, so that two surveys of a field are put on the same mass."""
        if isinstance(wanted := self.options.reference, str):
            return log.begun_cores(names=[wanted])
        if wanted is not None or self._all_weigh_alike:
            return ()
        fields = {begun.core.field for begun in chosen}
        return (begun for begun in log.begun_cores() if begun.core.field in fields)


def _source(wanted: Property, given: Given, targets: Sequence[str]) -> Source:
    if isinstance(given, Path):
        return LayerSheet(given).source(wanted)
    if isinstance(given, str):
        _require_target(given, targets, f"for {wanted.name}, give a number, a CSV file or a target")
        return wanted.predicted(given)
    return wanted.constant(given)


def _require_target(name: str, targets: Sequence[str], remedy: str) -> None:
    if name not in targets:
        raise InputError(f"the log has no target {name!r}: {remedy} ({', '.join(targets) or 'it has none'})")


def _describe(given: Given, unit: str) -> str:
    if isinstance(given, Path):
        return f"from {given.name}"
    return f"predicted as {given}" if isinstance(given, str) else f"{given:g} {unit}"

"""Carbon stocks by fixed depth, and by equivalent soil mass with one reference mass for many cores."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import DEPTH_DECIMALS, Depth
from soilprobe_edge.domain.profile import Estimate, Profile
from soilprobe_edge.errors import InputError
from soilprobe_edge.results.intervals import (
    EVERY_DEPTH,
    IntervalEstimate,
    IntervalResult,
    Layers,
    NotCovered,
    covering,
    interval_table,
    parse_intervals,
    weighted_sum,
)
from soilprobe_edge.results.stock_inputs import (
    CARBON,
    DENSITY,
    STONES,
    LayerSheet,
    LayerSource,
    StockProperty,
)
from soilprobe_edge.results.table import ResultTable, numbers, texts

_T_HA_PER_G_CM2 = 100.0
# Without it, binary rounding would ask for a sliver of soil below a core that is exactly deep enough.
_ROUNDING_T_HA = 1e-6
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
class SoilColumn:
    """The three may be layered differently. Masses and stocks are in t/ha."""

    carbon: Layers[Estimate]
    """As a share of the fine earth's mass."""
    density: Layers[float]
    """Of the fine earth, in g/cm³."""
    stones: Layers[float]
    """As a share of the volume."""

    def mass(self, interval: Depth) -> float:
        """Of fine earth."""
        return sum(
            _T_HA_PER_G_CM2 * piece.thickness * density * (1 - stones)
            for _, part, density in covering(self.density, interval, "bulk densities")
            for _, piece, stones in covering(self.stones, part, "figures for stones")
        )

    def mass_span(self, interval: Depth) -> tuple[float, float]:
        """The fine earth above the interval's top, and above its bottom."""
        return self.mass(Depth(0, interval.top_cm)), self.mass(Depth(0, interval.bottom_cm))

    def fixed_depth(self, interval: Depth) -> IntervalEstimate:
        slices = [
            (scanned, self.mass(part), carbon)
            for scanned, part, carbon in covering(self.carbon, interval, "carbon predictions")
        ]
        stock = weighted_sum((mass, carbon) for _, mass, carbon in slices)
        return IntervalEstimate(stock, tuple(scanned for scanned, _, _ in slices))

    def depth_holding(self, mass: float) -> float:
        """The depth above which there is this much fine earth."""
        depth, left = 0.0, mass
        edges = {edge for layers in (self.density, self.stones) for layer, _ in layers for edge in layer}
        for bottom in sorted(edges | {EVERY_DEPTH.bottom_cm}):
            if left <= _ROUNDING_T_HA:
                break
            if bottom > depth:
                layer = Depth(depth, bottom)
                held = self.mass(layer)
                depth, left = bottom if held <= left else depth + layer.thickness * left / held, left - held
        return round(depth, DEPTH_DECIMALS)

    def equivalent_interval(self, span: tuple[float, float]) -> Depth:
        """Where this core holds the same fine earth as a reference's `mass_span`."""
        return Depth(*map(self.depth_holding, span))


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
        self,
        options: StockOptions,
        targets: Sequence[str],
        profiles: Iterable[Profile],
        peers: Iterable[Profile] = (),
    ) -> None:
        """Goes through the profiles once, so that any refusal comes before any output.

        `peers` are other cores that may set the reference mass. They are read only if they could change it.
        """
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
        self._references = self._find_references(profiles, peers)

    def table(self) -> ResultTable[Profile]:
        return interval_table("stocks", (FIXED_DEPTH, EQUIVALENT_MASS), STOCK_DETAILS, self.of)

    def of(self, profile: Profile) -> Iterator[IntervalResult]:
        """A result for each interval, with the stocks by fixed depth and by equivalent mass, in t/ha."""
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

    def _find_references(self, profiles: Iterable[Profile], peers: Iterable[Profile]) -> _References:
        wanted, intervals = self.options.reference, self.options.intervals
        lightest: _References = {}
        for core, column in self._candidates(profiles, peers):
            for interval in intervals if wanted in (None, core.name) else ():
                with suppress(NotCovered):
                    span, key = column.mass_span(interval), (interval, core.emulated)
                    if key not in lightest or span[1] < lightest[key].span[1]:
                        if wanted is None:
                            column.fixed_depth(interval)  # Only a core that has a stock may set the mass.
                        lightest[key] = _Reference(span, f"core {core.name}")
        if isinstance(wanted, str) and not lightest:
            raise InputError(f"no core named {wanted} has a bulk density there: check `reference`")
        if wanted is None or isinstance(wanted, str):
            return lightest
        if len(intervals) > 1 or intervals[0].top_cm or not 1 <= wanted <= _MOST_MASS_T_HA:
            raise InputError(
                "a reference mass is the t/ha of fine earth in one interval from the surface: "
                "give one such interval and a mass such as 3600, or name a reference core"
            )
        return {(intervals[0], emulated): _Reference((0, wanted), "given") for emulated in (False, True)}

    def _candidates(
        self, profiles: Iterable[Profile], peers: Iterable[Profile]
    ) -> Iterator[tuple[Core, SoilColumn]]:
        """A peer that cannot be used is passed over, since nobody asked for its stock."""
        for profile in profiles:
            yield profile.core, self._column(profile)
        wanted = self.options.reference
        if isinstance(wanted, str) or (wanted is None and not self._all_weigh_alike):
            for profile in peers:
                with suppress(InputError):
                    yield profile.core, self._column(profile)


def stock_options(
    stocks: str | None = None,
    carbon: str | None = None,
    bulk_density: Given | None = None,
    stones: Given | None = None,
    reference: str | None = None,
    reference_mass: float | None = None,
) -> StockOptions | None:
    """Check a request for carbon stocks. Gives None if nothing was asked for.

    `stocks` are intervals in cm, as `0-30,0-100`, and `carbon` names a target. `bulk_density` (of the fine earth, in
    g/cm3) and `stones` (% by volume) are each a number, a target or a CSV file. The equivalent mass is that of the
    core named by `reference`, or is `reference_mass` in t/ha, or else is that of the fields' lightest core.
    """
    if all(option is None for option in (stocks, carbon, bulk_density, stones, reference, reference_mass)):
        return None
    if stocks is None or carbon is None or bulk_density is None:
        raise InputError("stocks need all of `stocks`, `carbon` and `bulk_density`")
    if reference is not None and reference_mass is not None:
        raise InputError("`reference` and `reference_mass` both set the equivalent mass: give one")
    density, stones = _interpret(bulk_density), None if stones is None else _interpret(stones)
    return StockOptions(parse_intervals(stocks), carbon, density, stones, reference or reference_mass)


def _interpret(given: Given) -> Given:
    """Text may be a number, the name of a file, or else a target."""
    if not isinstance(given, str):
        return given
    try:
        return float(given)
    except ValueError:
        return Path(given) if Path(given).is_file() else given


def _source(wanted: StockProperty, given: Given, targets: Sequence[str]) -> LayerSource:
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

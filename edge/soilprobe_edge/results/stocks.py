"""Carbon stocks by fixed depth, and by equivalent soil mass with one reference mass for many cores."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.profile import Layer, Profile
from soilprobe_edge.domain.targets import carbon_share
from soilprobe_edge.errors import InputError
from soilprobe_edge.results.intervals import (
    IntervalResult,
    NotCovered,
    interval_table,
    lab_layers,
    parse_intervals,
)
from soilprobe_edge.results.soil_column import FineEarth, SoilColumn, Span
from soilprobe_edge.results.stock_inputs import (
    CARBON,
    DENSITY,
    STONES,
    LayerSheet,
    LayerSource,
    StockProperty,
)
from soilprobe_edge.results.table import ResultTable, numbers, texts

FIXED_DEPTH, EQUIVALENT_MASS = "stock_t_ha", "esm_stock_t_ha"
STOCK_DETAILS = [
    *numbers("fine_earth_t_ha", "esm_fine_earth_t_ha", "esm_top_cm", "esm_bottom_cm"),
    *texts("esm_reference", "assumptions"),
]
ESM_METHODS = ("layers", "spline")
STONY = ("stone", "gravel", "rock", "fragment", "skelet")
"""What the name of a column of stones may hold."""
_MOST_MASS_T_HA = 1e6

Given = float | str | Path
"""One number for all soil, the name of a target, or a `LayerSheet`."""


@dataclass(frozen=True)
class StockOptions:
    intervals: Sequence[Depth]
    carbon: str
    density: Given | None = None
    """By default, the lab's for each core."""
    stones: Given | None = None
    """By default, those of the density's sheet, or the lab's, or else none."""
    reference: str | float | None = None
    """A core's name, or a mass in t/ha. By default, the lightest core in the chosen cores' fields."""
    carbon_factor: float | None = None
    """The share of the target that is carbon. By default, what its name says."""
    esm: str = "layers"

    def given_span(self) -> Span | None:
        """The reference, if it is a mass."""
        if self.reference is None or isinstance(self.reference, str):
            return None
        if len(self.intervals) > 1 or self.intervals[0].top_cm or not 1 <= self.reference <= _MOST_MASS_T_HA:
            raise InputError(
                "a reference mass is the t/ha of soil in one interval from the surface: "
                "give one such interval and a mass such as 3600, or name a reference core"
            )
        return 0, self.reference


class StockRecipe:
    """Where each core's carbon, density and stones come from."""

    def __init__(self, options: StockOptions, targets: Sequence[str]) -> None:
        self.options = options
        density, stones = options.density, options.stones
        # A column of stones under another name is refused later, not taken for no stones.
        if stones is None and isinstance(density, Path) and LayerSheet(density).mentions(STONY):
            stones = density
        _require_target(options.carbon, targets, "for carbon, name a target")
        self.carbon_share = _carbon_share(options)
        self._density, self._stones = _source(DENSITY, density, targets), _source(STONES, stones, targets)
        self._stones_given, self._no_stones = stones, STONES.constant(0)

    def column(self, profile: Profile, layers: Sequence[Layer] | None = None) -> SoilColumn:
        """With the carbon of these layers, or by default of the probe's."""
        carbon = CARBON.estimates(
            self.options.carbon, profile.layers if layers is None else layers, self.carbon_share
        )
        return SoilColumn(carbon, self.earth(profile), spline=self.options.esm == "spline")

    def earth(self, profile: Profile) -> FineEarth:
        stones = self._stones(profile)
        if not stones and self._stones_given is None:
            stones = self._no_stones(profile)
        return FineEarth(self._density(profile), stones)

    def describe(self, profiles_have_stones: bool) -> str:
        """Where the mass comes from."""
        stones = 0.0 if self._stones_given is None and not profiles_have_stones else self._stones_given
        return (
            f"Bulk density of the fine earth ({_describe(self.options.density, 'g/cm3')}) "
            f"and stones ({_describe(stones, '% by volume')}) are taken as exact."
        )


class _Reference(NamedTuple):
    span: Span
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
        self.recipe = StockRecipe(options, targets)
        self._measured: set[str] = set()
        self._references = self._find_references(profiles, peers)
        if options.density is None and DENSITY.column not in self._measured:
            raise InputError(
                "these cores have no bulk density: give `bulk_density`, or add some with `lab add`"
            )
        times = f"{self.recipe.carbon_share:g} times " * (self.recipe.carbon_share != 1)
        self.assumptions = (
            f"Carbon is {times}{options.carbon}. {self.recipe.describe(STONES.column in self._measured)} "
            "The range adds up the layers' "
            "90 % intervals, so it takes the errors within a core to move together. It leaves out how the field "
            "varies between cores."
        ) + " Equivalent mass is of mineral soil, by a spline." * (options.esm == "spline")

    def table(self) -> ResultTable[Profile]:
        names = FIXED_DEPTH, EQUIVALENT_MASS
        measured = names if self.options.carbon in self._measured else ()
        return interval_table("stocks", names, STOCK_DETAILS, self.of, measured)

    def of(self, profile: Profile) -> Iterator[IntervalResult]:
        """A result for each interval, with the stocks by fixed depth and by equivalent mass, in t/ha."""
        column, analysed = self.recipe.column(profile), lab_layers(profile, self.options.carbon)
        for interval in self.options.intervals:
            result = self._result(profile, interval, column)
            if analysed:
                lab = self._result(profile, interval, self.recipe.column(profile, analysed))
                result.lab = {name: stock.value for name, stock in lab.estimates.items() if not lab.filled}
                result.units |= dict.fromkeys(result.lab, "t/ha")
            yield result

    def _result(self, profile: Profile, interval: Depth, column: SoilColumn) -> IntervalResult:
        result = IntervalResult(profile, interval, details={"assumptions": self.assumptions})
        with result.noting_gaps():
            result.add(FIXED_DEPTH, column.fixed_depth(interval), "t/ha")
            result.details["fine_earth_t_ha"] = column.earth.mass(interval)
        with result.noting_gaps("by equivalent mass, "):
            self._add_equivalent(result, column)
        return result

    def _add_equivalent(self, result: IntervalResult, column: SoilColumn) -> None:
        reference = self._references.get((result.interval, result.profile.core.emulated))
        if reference is None:
            raise NotCovered("no reference core covers it")
        (top, bottom), stock = column.equivalent_mass(reference.span)
        result.add(EQUIVALENT_MASS, stock, "t/ha")
        result.details |= {
            "esm_fine_earth_t_ha": reference.span[1] - reference.span[0],
            "esm_top_cm": top,
            "esm_bottom_cm": bottom,
            "esm_reference": reference.name,
        }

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
        if given := self.options.given_span():
            return {(intervals[0], emulated): _Reference(given, "given") for emulated in (False, True)}
        return lightest

    def _candidates(
        self, profiles: Iterable[Profile], peers: Iterable[Profile]
    ) -> Iterator[tuple[Core, SoilColumn]]:
        """A peer that cannot be used is passed over, since nobody asked for its stock."""
        for profile in profiles:
            self._measured.update(target for layer in profile.lab for target in layer.estimates)
            yield profile.core, self.recipe.column(profile)
        options = self.options
        has_stones = (
            STONES.column in self._measured if options.stones is None else not _is_number(options.stones)
        )
        all_weigh_alike = _is_number(options.density) and not has_stones and options.esm == "layers"
        if isinstance(options.reference, str) or (options.reference is None and not all_weigh_alike):
            for profile in peers:
                with suppress(InputError):
                    yield profile.core, self.recipe.column(profile)


def stock_options(
    stocks: str | None = None,
    carbon: str | None = None,
    bulk_density: Given | None = None,
    stones: Given | None = None,
    reference: str | None = None,
    reference_mass: float | None = None,
    carbon_factor: float | None = None,
    esm: str | None = None,
    *,
    usual_esm: str = "layers",
) -> StockOptions | None:
    """Check a request for carbon stocks. Gives None if nothing was asked for.

    `stocks` are intervals in cm, as `0-30,0-100`, and `carbon` names a target, of which `carbon_factor` is carbon.
    `bulk_density` (of the fine earth, in g/cm3) and `stones` (% by volume) are each a number, a target or a CSV file,
    and by default the lab's. The equivalent mass is that of the core named by `reference`, or is `reference_mass` in
    t/ha. `esm` is `layers` or `spline`, as `SoilColumn` explains.
    """
    asked = stocks, carbon, bulk_density, stones, reference, reference_mass, carbon_factor, esm
    if all(option is None for option in asked):
        return None
    if stocks is None or carbon is None:
        raise InputError("stocks need both `stocks` and `carbon`")
    if reference is not None and reference_mass is not None:
        raise InputError("`reference` and `reference_mass` both set the equivalent mass: give one")
    if esm not in (None, *ESM_METHODS):
        raise InputError(f"`esm` cannot be {esm!r}: give {' or '.join(ESM_METHODS)}")
    return StockOptions(
        parse_intervals(stocks),
        carbon,
        _interpret(bulk_density),
        _interpret(stones),
        reference or reference_mass,
        carbon_factor,
        esm or usual_esm,
    )


def _carbon_share(options: StockOptions) -> float:
    share = carbon_share(options.carbon) if options.carbon_factor is None else options.carbon_factor
    if share is None:
        raise InputError(
            f"{options.carbon} is not named as carbon or as organic matter, so it gives no carbon stock. If it is "
            "one of them, give `carbon_factor=1` for carbon, or `carbon_factor=0.58` for organic matter"
        )
    if not 0 < share <= 1:
        raise InputError(
            f"`carbon_factor` is the share that is carbon, such as 0.58, and cannot be {share:g}"
        )
    return share


def _is_number(given: Given | None) -> bool:
    return isinstance(given, float | int)


def _interpret(given: Given | None) -> Given | None:
    """Text may be a number, the name of a file, or else a target."""
    if not isinstance(given, str):
        return given
    try:
        return float(given)
    except ValueError:
        return Path(given) if Path(given).is_file() else given


def _source(wanted: StockProperty, given: Given | None, targets: Sequence[str]) -> LayerSource:
    if given is None or given == wanted.column:
        return wanted.of_target(wanted.column)
    if isinstance(given, Path):
        return LayerSheet(given).source(wanted)
    if isinstance(given, str):
        _require_target(given, targets, f"for {wanted.name}, give a number, a CSV file or a target")
        return wanted.of_target(given)
    return wanted.constant(given)


def _require_target(name: str, targets: Sequence[str], remedy: str) -> None:
    if name not in targets:
        raise InputError(f"there is no target {name!r}: {remedy} ({', '.join(targets) or 'there is none'})")


def _describe(given: Given | None, unit: str) -> str:
    if given is None or given in (DENSITY.column, STONES.column):
        return "the lab's"
    if isinstance(given, Path):
        return f"from {given.name}"
    return f"from {given}" if isinstance(given, str) else f"{given:g} {unit}"

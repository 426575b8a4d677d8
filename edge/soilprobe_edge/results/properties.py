"""Where a stock's carbon, bulk density and stones come from, and the units that they may be in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.domain.units import Quantity, factors_of, plain_unit
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.records import ModelSummary
from soilprobe_edge.results.layers import EVERY_DEPTH, Layers, weighted_sum
from soilprobe_edge.results.profiles import Profile

Source = Callable[[Profile], Layers[float]]


@dataclass(frozen=True)
class Property:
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

    def constant(self, number: float) -> Source:
        layers = [(EVERY_DEPTH, self.given(number))]
        return lambda profile: layers

    def predicted(self, target: str) -> Source:
        return lambda profile: [
            (depth, estimate.value) for depth, estimate in self.estimates(target, profile)
        ]

    def estimates(self, target: str, profile: Profile) -> list[tuple[Depth, Estimate]]:
        return [
            (logged.result.depth, weighted_sum([(self.factor(target, logged.model), estimate)]))
            for logged in profile.depths
            if logged.model and (estimate := logged.result.estimates.get(target))
        ]

    def factor(self, target: str, model: ModelSummary) -> float:
        unit = model.units[target]
        if factor := self.factors.get(plain_unit(unit)):
            return factor
        problem = f"is in {unit}, which is no unit of {self.name}" if unit else "has no declared unit"
        raise InputError(
            f"{target} {problem} in model {model.sha256[:12]}: train with --unit {target}=UNIT "
            f"({', '.join(self.factors)}), then rescore"
        )


CARBON = Property("carbon", factors_of(Quantity.MASS_SHARE), 0, 100, "carbon_pct")
# From the lightest peat to solid quartz.
DENSITY = Property("bulk density", factors_of(Quantity.DENSITY), 0.01, 2.65, "bulk_density_g_cm3")
STONES = Property("stones", factors_of(Quantity.VOLUME_SHARE), 0, 99, "stones_vol_pct")

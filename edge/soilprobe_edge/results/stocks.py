"""Carbon stocks of one core, by fixed depth and by equivalent soil mass."""

from dataclasses import dataclass

from soilprobe_edge.domain.depth import DEPTH_DECIMALS, Depth
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.results.layers import EVERY_DEPTH, Layers, Summary, covering, weighted_sum

_T_HA_A_G_CM2 = 100.0
# Without it, binary rounding would ask for a sliver of soil below a core that is exactly deep enough.
_ROUNDING_T_HA = 1e-6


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
            _T_HA_A_G_CM2 * piece.thickness * density * (1 - stones)
            for _, part, density in covering(self.density, interval, "bulk densities")
            for _, piece, stones in covering(self.stones, part, "figures for stones")
        )

    def mass_span(self, interval: Depth) -> tuple[float, float]:
        """The fine earth above the interval's top, and above its bottom."""
        return self.mass(Depth(0, interval.top_cm)), self.mass(Depth(0, interval.bottom_cm))

    def fixed_depth(self, interval: Depth) -> Summary:
        slices = [
            (scanned, self.mass(part), carbon)
            for scanned, part, carbon in covering(self.carbon, interval, "carbon predictions")
        ]
        stock = weighted_sum((mass, carbon) for _, mass, carbon in slices)
        return Summary(stock, tuple(scanned for scanned, _, _ in slices))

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

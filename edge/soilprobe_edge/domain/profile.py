"""What is known of a core, layer by layer, whether from scans or from a lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from soilprobe_edge.domain.bag import Bag
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position

BULK_DENSITY, STONES = "bulk_density_g_cm3", "stones_vol_pct"
"""Among the lab's values: the density of the fine earth, and the stones' share of the volume."""
NOT_DETECTED = "n.d."


class Estimate(NamedTuple):
    """A value and its 90 % interval, in the lab's unit. For a measurement, all three are the same."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Layer:
    depth: Depth
    estimates: Mapping[str, Estimate]
    """By target."""
    units: Mapping[str, str | None]
    """By target."""
    flags: tuple[str, ...] = ()
    model: str | None = None
    """The hash of the model that made the newest estimates. None if they were measured, or if there are none."""
    earlier_models: Mapping[str, str] = field(default_factory=dict)
    """By target, for the targets that `model` lacks, the hash of the model whose estimate stands."""
    instrument: str = ""
    """What scanned it. For a probe, its `probe_id`."""
    bag: Bag | None = None
    """If it was ordered from the lab."""

    def model_of(self, target: str) -> str | None:
        return self.earlier_models.get(target, self.model)


@dataclass(frozen=True, kw_only=True)
class LabLayer(Layer):
    """What the lab measured at one depth."""

    limits: Mapping[str, str] = field(default_factory=dict)
    """By target, a result that is no number, such as `<0.05` or `n.d.`. It has no estimate."""

    def result(self, target: str) -> float | str:
        return self.limits.get(target) or self.estimates[target].value


@dataclass(frozen=True)
class Profile:
    """A core with its layers from the top down."""

    core: Core
    layers: Sequence[Layer]
    lab: Sequence[LabLayer] = field(default=(), kw_only=True)
    """The lab's own layers, from the top down. Their depths need not be those of the scans, and may overlap."""

    def lab_at(self, depth: Depth) -> dict[str, LabLayer]:
        """By target, the thinnest of the lab's layers that has it and holds the whole of this depth."""
        holding = (layer for layer in self.lab if layer.depth.holds(depth))
        widest_first = sorted(holding, key=lambda layer: -layer.depth.thickness)
        return {target: layer for layer in widest_first for target in layer.units}

    @property
    def position(self) -> Position | None:
        return self.core.position

    @cached_property
    def units(self) -> dict[str, str | None]:
        """By target, for every target that any layer has."""
        return {target: unit for layer in self.layers for target, unit in layer.units.items()}

    @cached_property
    def models(self) -> list[str]:
        every = (model for layer in self.layers for model in (layer.model, *layer.earlier_models.values()))
        return list(dict.fromkeys(filter(None, every)))

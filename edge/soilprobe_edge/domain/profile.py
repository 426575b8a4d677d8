"""What is known of a core, layer by layer, whether from scans or from a lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position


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
    """The hash of the model that made the estimates. None if they were measured, or if there are none."""


@dataclass(frozen=True)
class Profile:
    """A core with its layers from the top down."""

    core: Core
    layers: Sequence[Layer]

    @property
    def position(self) -> Position | None:
        return self.core.position

    @cached_property
    def units(self) -> dict[str, str | None]:
        """By target, for every target that any layer has."""
        return {target: unit for layer in self.layers for target, unit in layer.units.items()}

    @cached_property
    def models(self) -> list[str]:
        return list(dict.fromkeys(layer.model for layer in self.layers if layer.model))

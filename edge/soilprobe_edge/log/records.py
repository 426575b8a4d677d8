"""What the log holds, as values."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from soilprobe_bridge.protocols.nmea import Position

if TYPE_CHECKING:  # They load numpy, which depths and results have no need of.
    from soilprobe_bridge.spectrometer import Calibration, Reading
    from soilprobe_edge.probe_file.curves import Curve

WHITE_DRIFTED = "white_drifted"

Placement = tuple["Reading", ...]
"""One reading from each spectrometer, visible first."""


class Depth(NamedTuple):
    top_cm: float
    bottom_cm: float

    def __str__(self) -> str:
        return f"{self.top_cm:g}-{self.bottom_cm:g} cm"


Plan = Mapping[Depth, str | None]
"""A core's depths from the top down, each with its horizon's name if it has one."""


class Status(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    SKIPPED = "skipped"


class Estimate(NamedTuple):
    """In the lab's unit, with the model's interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class References:
    calibrations: tuple["Calibration", ...]
    white: Placement
    dark: Placement
    panel: "Curve | None" = None


@dataclass(frozen=True, slots=True)
class Core:
    name: str
    plan: Plan
    field: str | None = None
    model_sha256: str | None = None
    emulated: bool = False
    synthetic_soil: bool = False


class BegunCore(NamedTuple):
    id: str
    core: Core
    time: str
    time_source: str


@dataclass(frozen=True)
class Scan:
    """One try at a depth. A skipped depth has no references and no replicates."""

    depth: Depth
    horizon: str | None
    status: Status
    flags: tuple[str, ...] = ()
    reference_set: str | None = None
    calibrations: tuple["Calibration", ...] = ()
    replicates: tuple[Placement, ...] = ()
    position: Position | None = None


@dataclass(frozen=True)
class StandardCheck:
    rmse: float
    passed: bool


@dataclass(frozen=True)
class ModelSummary:
    sha256: str
    units: dict[str, str | None]
    """By target, in the model's order."""
    synthetic: bool


@dataclass(frozen=True)
class DepthResult:
    scan_id: str
    depth: Depth
    status: Status
    estimates: dict[str, Estimate]
    """By target. Empty unless the scan was accepted and a model was at hand."""
    flags: tuple[str, ...]
    """Why the scan was rejected, or what the routine and the model noticed."""
    horizon: str | None = None
    position: Position | None = None
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return depth_label(self.depth, self.horizon)


def depth_label(depth: Depth, horizon: str | None) -> str:
    return f"{horizon} {depth}" if horizon else str(depth)


@dataclass(frozen=True)
class LoggedDepth:
    """A result, and where it came from."""

    core: str
    field: str | None
    core_notes: tuple[str, ...]
    result: DepthResult
    model: ModelSummary | None
    emulated: bool
    synthetic_soil: bool
    probe: str
    time: str
    time_source: str

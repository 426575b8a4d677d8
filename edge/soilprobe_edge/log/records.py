"""What the log holds, as values."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth, depth_label
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import Estimate

if TYPE_CHECKING:  # They load numpy, which depths and results have no need of.
    from soilprobe_bridge.spectrometer import Calibration, Reading
    from soilprobe_edge.probe_file.curves import Curve


Placement = tuple["Reading", ...]
"""One reading from each spectrometer, visible first."""


class Status(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class References:
    calibrations: tuple["Calibration", ...]
    white: Placement
    dark: Placement
    panel: "Curve | None" = None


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

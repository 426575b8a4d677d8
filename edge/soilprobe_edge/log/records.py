"""What the log holds, as values, and how a core's depths are stored."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth, DepthPlan, depth_label
from soilprobe_edge.domain.position import Position, median_position
from soilprobe_edge.domain.profile import Layer, Profile

if TYPE_CHECKING:  # These load numpy, which `results` and `answer` start faster without.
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


@dataclass(frozen=True)
class RawScan:
    """The counts of one try at a depth. A skipped depth has no references and no replicates."""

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


@dataclass(frozen=True, kw_only=True)
class DepthResult(Layer):
    """What came of a scan.

    `estimates` is empty unless the scan was accepted and a model was at hand. `flags` say why it was rejected, or
    else what the routine and the model noticed.
    """

    scan_id: str
    status: Status
    horizon: str | None
    position: Position | None
    """Where the probe was, which for a depth that was scanned again may be far from the hole."""
    notes: tuple[str, ...] = ()
    probe: str
    time: str
    time_source: str

    @property
    def label(self) -> str:
        return depth_label(self.depth, self.horizon)


class Note(NamedTuple):
    id: str
    depth: Depth | None
    """None for a note on the core as a whole."""
    text: str


@dataclass(frozen=True)
class LoggedProfile(Profile):
    """A core, with the scan that stands at each of its depths."""

    layers: Sequence[DepthResult]
    written: Sequence[Note] = ()
    excluded: Sequence[DepthResult] = ()
    """The scans that would stand if their depth, or the whole core, had not been excluded."""

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """All that is said of the core and that no layer shows."""
        shown = {result.depth for result in self.layers}
        return (
            *(
                f"{note.depth}: {note.text}" if note.depth else note.text
                for note in self.written
                if note.depth not in shown
            ),
            *([f"Ended early: {self.core.ended}"] if self.core.ended else ()),
        )

    @property
    def tally(self) -> str:
        """Such as `3 depths`, `2 depths, 1 rejected` or `3 skipped`."""
        counts = Counter(str(result.status) for result in self.layers)
        counts["excluded"], good = len(self.excluded), counts.pop(Status.ACCEPTED, 0)
        others = [f"{count} {what}" for what, count in sorted(counts.items()) if count]
        return ", ".join([f"{good} depth{'s' * (good != 1)}"] * bool(good or not others) + others)

    @cached_property
    def position(self) -> Position | None:
        """Until the core has a position of its own, the median of its scans' stands in."""
        return self.core.position or median_position(result.position for result in self.layers)

    @property
    def unfinished(self) -> tuple[Depth, ...]:
        return pending_depths(self.core, self.layers, self.excluded)


@dataclass(frozen=True)
class LoggedDepth:
    """A result beside what is known of its core, for going through a whole log in one loop."""

    core: str
    """The core's name."""
    core_id: str
    field: str | None
    position: Position | None
    """The core's own position if it has one, or else the scan's."""
    emulated: bool
    synthetic_soil: bool
    probe: str
    result: DepthResult


def pending_depths(
    core: Core, results: Iterable[DepthResult], excluded: Iterable[DepthResult]
) -> tuple[Depth, ...]:
    done = {result.depth for result in results if result.status is not Status.REJECTED}
    done.update(result.depth for result in excluded)
    return () if core.ended else tuple(depth for depth in core.plan if depth not in done)


def pack_plan(plan: DepthPlan) -> str:
    return json.dumps([depth._asdict() | {"horizon": horizon} for depth, horizon in plan.items()])


@lru_cache  # A season's cores share a few plans.
def unpack_plan(text: str) -> DepthPlan:
    return {Depth(layer["top_cm"], layer["bottom_cm"]): layer["horizon"] for layer in json.loads(text)}

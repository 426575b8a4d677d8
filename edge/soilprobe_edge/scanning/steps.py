"""What the routine asks for, in words and by the buzzer and LED, and what comes of it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from soilprobe_bridge.accessories.controls import Cue
from soilprobe_edge.domain.depth import Depth, depth_label
from soilprobe_edge.log.records import DepthResult, Status
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.core import CoreInProgress
from soilprobe_edge.scanning.warm_up import WarmUp


class Kind(StrEnum):
    WARM_UP = "warm_up"
    WHITE = "white"
    DARK = "dark"
    STANDARD = "standard"
    SOIL = "soil"
    CLOSING_WHITE = "closing_white"
    DONE = "done"


@dataclass(frozen=True)
class Step:
    kind: Kind
    request: str
    automatic: bool = False
    """Nobody need do anything first, so advance at once."""
    core: str | None = None
    depth: Depth | None = None
    spot: int = 0
    """From 0."""
    seconds_left: int | None = None
    """Of a wait whose length is known."""


@dataclass(frozen=True)
class StepOutcome:
    """All that it reports is already durable."""

    notices: tuple[str, ...] = ()
    trouble: str | None = None
    """Why the step failed, and the remedy."""
    result: DepthResult | None = None


class Stage(Protocol):
    """Stands in for the hands that move an emulated probe."""

    synthetic_soil: bool

    def present(self, step: Step) -> None: ...


_BY_HAND = {
    Kind.WHITE: "Put the window on the white panel",
    Kind.DARK: "Block all light from the fibre",
    Kind.STANDARD: "Put the window on the standard",
    Kind.CLOSING_WHITE: "Put the window on the white panel once more, to see that it has held",
}
_AUTOMATIC = {
    Kind.WHITE: "Taking the white",
    Kind.DARK: "Taking the dark: keep the window covered",
    Kind.CLOSING_WHITE: "Checking that the white has held",
}


def step_for(kind: Kind, core: CoreInProgress | None, warm_up: WarmUp, settings: ProbeSettings) -> Step:
    name = core.core.name if core else None
    if kind is Kind.DONE:
        return Step(kind, "Begin a core", core=name)
    if kind is Kind.WARM_UP:
        return Step(kind, warm_up.waiting_for, automatic=True, core=name, seconds_left=warm_up.seconds_left)
    if kind is Kind.SOIL and core:
        depth, spot = core.pending[0], len(core.spots)
        place = f"{depth_label(depth, core.plan[depth])}, spot {spot + 1} of {settings.routine.replicates}"
        return Step(kind, f"Put the window on the soil at {place}", core=name, depth=depth, spot=spot)
    fitted = settings.automatic_dark if kind is Kind.DARK else settings.automatic_white
    automatic = fitted and kind in _AUTOMATIC
    return Step(kind, (_AUTOMATIC if automatic else _BY_HAND)[kind], automatic=automatic, core=name)


def cue_for(taken: Step, outcome: StepOutcome, following: Step) -> Cue | None:
    if outcome.trouble:
        return Cue.TROUBLE
    if outcome.result and outcome.result.status is Status.ACCEPTED:
        return Cue.SAVED
    return Cue.NEXT if not following.automatic and following.request != taken.request else None

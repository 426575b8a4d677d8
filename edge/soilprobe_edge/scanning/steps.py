"""What the routine asks for, and what comes of it. The terminal, the button and any page show these."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.log.records import DepthResult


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
class Outcome:
    """All that it reports is already durable."""

    notices: tuple[str, ...] = ()
    trouble: str | None = None
    """Why the step failed, and the remedy."""
    result: DepthResult | None = None


class Stage(Protocol):
    """Stands in for the hands that move an emulated probe."""

    synthetic_soil: bool

    def present(self, step: Step) -> None: ...

"""What every phone is shown of the probe, and how each hears of a change."""

import secrets
import threading
from dataclasses import dataclass, replace
from typing import Any

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.scanning.steps import Step


@dataclass(frozen=True)
class State:
    version: str
    """Changes with anything here."""
    turn: str
    """Changes with what the buttons mean. An action must carry it, so one that comes twice acts once."""
    core_id: str | None = None
    step: Step | None = None
    """None while the instruments are let go."""
    busy: bool = False
    trouble: str | None = None
    notices: tuple[str, ...] = ()
    latest: Depth | None = None

    @property
    def automatic(self) -> bool:
        """Trouble waits for a person."""
        return self.step is not None and self.step.automatic and not self.trouble


class Bulletin:
    def __init__(self) -> None:
        self.state = State(unique(), unique())
        self._changed = threading.Condition()

    def publish(self, **changes: Any) -> None:
        with self._changed:
            self.state = replace(self.state, version=unique(), **changes)
            self._changed.notify_all()

    def await_change(self, seen: str, within_s: float) -> State:
        with self._changed:
            self._changed.wait_for(lambda: self.state.version != seen, within_s)
            return self.state


def unique() -> str:
    """Never a counter, which would repeat after a restart."""
    return secrets.token_hex(8)

"""The probe behind the page. It holds all the state, so a phone can reload, sleep or be swapped at any moment."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from soilprobe_bridge.accessories.controls import Press
from soilprobe_edge.domain.core import require_line
from soilprobe_edge.domain.depth import Depth, DepthPlan
from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.log.reader import LogReader, read_log
from soilprobe_edge.log.records import BegunCore
from soilprobe_edge.page.instruments import Instruments, Opener
from soilprobe_edge.page.notes import Notes
from soilprobe_edge.page.state import Bulletin, State, unique
from soilprobe_edge.scanning.routine import Routine
from soilprobe_edge.scanning.steps import Kind, Outcome, Step

Action = Callable[[], Outcome]


class Station:
    """One thread does all the work on the instruments, in the order asked. Actions return once they are durable.

    A request that makes no sense raises `InputError`. Any other trouble is shown to every phone.
    """

    def __init__(self, data: Path, opener: Opener, *, emulated: bool, idle_s: float) -> None:
        self.data = data
        self.emulated = emulated
        self.bulletin = Bulletin()
        self._instruments = Instruments(opener, self._press)
        self._notes = Notes(data, self._instruments)
        self._worker = ThreadPoolExecutor(1)
        self._idle_s = idle_s
        self._idle_timer: threading.Timer | None = None
        self._tick_is_queued = False

    @property
    def state(self) -> State:
        return self.bulletin.state

    @property
    def routine(self) -> Routine | None:
        return self._instruments.routine

    def begin(self, turn: str, name: str, plan: DepthPlan, field: str | None) -> None:
        require_line(name, "name a core")
        if trouble := self._ask(turn, lambda: self._instruments.open_core(name, plan, field)):
            raise SoilprobeError(trouble)  # So that the phone keeps what was typed.

    def on_core(
        self, turn: str, begun: BegunCore, action: Callable[[Routine], Outcome] | None = None
    ) -> None:
        """Take up this core, and the instruments if need be, then act."""

        def take_up() -> Outcome:
            opened = Outcome() if self._instruments.scanning(begun.id) else self._reopen(begun)
            assert self.routine
            return action(self.routine) if action else opened

        self._ask(turn, take_up)

    def pause(self, turn: str) -> None:
        """The instruments are let go after the closing white."""
        self._ask(turn, self._instruments.stop)

    def note(self, key: str, begun: BegunCore, text: str, depth: Depth | None) -> None:
        """Needs neither the turn nor the instruments."""

        def add() -> None:
            self._notes.add(key, begun, text, depth)
            self._settle()

        self._worker.submit(add).result()

    def can_scan(self, log: LogReader, begun: BegunCore) -> bool:
        """The routine goes on only with the latest core of a name, and never mixes emulated with real."""
        last = log.last_core(begun.core.name, emulated=self.emulated, synthetic_soil=self.emulated)
        return last is not None and last[0] == begun.id

    def close(self) -> None:
        """Finishes the step in hand."""
        self._worker.shutdown(cancel_futures=True)
        self._instruments.let_go()
        self._watch_for_idleness()

    def _ask(self, turn: str, action: Action) -> str | None:
        return self._worker.submit(self._obey, turn, action).result()

    def _press(self, press: Press) -> None:
        if (routine := self.routine) and not self.state.busy:
            action = routine.skip if press is Press.LONG else routine.advance
            self._later(self._obey, self.state.turn, action)

    def _later(self, job: Callable[..., object], *arguments: object) -> None:
        with suppress(RuntimeError):  # The station is closing.
            self._worker.submit(job, *arguments)

    def _obey(self, turn: str, action: Action) -> str | None:
        """Gives the trouble, if any."""
        if turn != self.state.turn:
            return None
        self.bulletin.publish(busy=True)
        try:
            outcome = _contained(action)
        except InputError:
            self._settle()
            raise
        self._report(outcome, notices=outcome.notices, turn=unique())
        return outcome.trouble

    def _tick(self) -> None:
        self._tick_is_queued = False
        if self.routine and self.state.automatic:
            try:
                outcome = _contained(self.routine.advance)
            except InputError as error:  # Nobody asked for this step, so nobody else would hear.
                outcome = Outcome(trouble=str(error))
            self._report(outcome, notices=(*self.state.notices, *outcome.notices))

    def _reopen(self, begun: BegunCore) -> Outcome:
        with read_log(self.data) as log:
            if not self.can_scan(log, begun):
                raise InputError("this core cannot be taken up again here: begin another")
        return self._instruments.open_core(begun.core.name)

    def _rest(self) -> Outcome:
        self._instruments.let_go()
        return Outcome((f"The instruments were let go after {self._idle_s / 60:g} min without a step.",))

    def _report(self, outcome: Outcome, **changes: Any) -> None:
        self._instruments.let_go_if_stopped()
        if outcome.result:
            changes["latest"] = outcome.result.depth
        self._settle(trouble=outcome.trouble, **changes)

    def _settle(self, **changes: Any) -> None:
        step, core = (self.routine.step, self.routine.core) if self.routine else (None, None)
        if core and core.id != self.state.core_id:  # Another core, or this one in a new log.
            changes = {"core_id": core.id, "latest": None} | changes
        turn = self.state.turn if _meaning(step) == _meaning(self.state.step) else unique()
        self.bulletin.publish(**{"step": step, "turn": turn, "busy": False} | changes)
        if self.state.automatic and not self._tick_is_queued:
            self._tick_is_queued = True
            self._later(self._tick)
        self._watch_for_idleness()

    def _watch_for_idleness(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self.routine:
            self._idle_timer = threading.Timer(
                self._idle_s, self._later, (self._obey, self.state.turn, self._rest)
            )
            self._idle_timer.daemon = True
            self._idle_timer.start()


def _contained(action: Action) -> Outcome:
    try:
        return action()
    except InputError:
        raise
    except (SoilprobeError, OSError) as error:
        return Outcome(trouble=str(error))
    except Exception as error:
        # Nobody is at a terminal to restart it, and the page must not be left busy for ever.
        logging.getLogger(__name__).exception("A step failed")
        return Outcome(trouble=f"the step failed with {error!r}: try again; what was saved is safe")


def _meaning(step: Step | None) -> tuple[Kind, Depth | None, int] | None:
    return (step.kind, step.depth, step.spot) if step else None

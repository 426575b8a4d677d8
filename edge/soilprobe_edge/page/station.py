"""The probe behind the page. It holds all the state, so a phone can reload, sleep or be swapped at any moment."""

import logging
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from soilprobe_bridge.accessories.controls import Press
from soilprobe_edge.domain.core import Core, require_line
from soilprobe_edge.domain.depth import Depth, DepthPlan
from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.scanning.routine import Routine
from soilprobe_edge.scanning.steps import Kind, Step, StepOutcome

Opener = Callable[[], AbstractContextManager[Routine]]
Action = Callable[[], StepOutcome]


@dataclass(frozen=True)
class State:
    """What every phone is shown of the probe."""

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
    """Holds the state, and wakes each phone that is waiting for it to change."""

    def __init__(self) -> None:
        self.state = State(_unique(), _unique())
        self._changed = threading.Condition()

    def publish(self, **changes: Any) -> None:
        with self._changed:
            self.state = replace(self.state, version=_unique(), **changes)
            self._changed.notify_all()

    def await_change(self, seen: str, within_s: float) -> State:
        with self._changed:
            self._changed.wait_for(lambda: self.state.version != seen, within_s)
            return self.state


def _unique() -> str:
    """Never a counter, which would repeat after a restart."""
    return secrets.token_hex(8)


class Instruments:
    """They are held only while a core is in hand, so that other programs can have them in between."""

    def __init__(self, opener: Opener, on_press: Callable[[Press], None]) -> None:
        self.routine: Routine | None = None
        self._opener = opener
        self._on_press = on_press
        self._held = ExitStack()

    def scanning(self, core_id: str) -> Routine | None:
        routine = self.routine
        return routine if routine and routine.core and routine.core.id == core_id else None

    def take(self) -> Routine:
        if self.routine is None:
            self.routine = self._held.enter_context(self._opener())
            self.routine.probe.controls.on_press = self._on_press
        return self.routine

    def open_core(self, name: str, plan: DepthPlan | None = None, **details: Any) -> StepOutcome:
        """Takes what `Routine.open_core` does."""
        if (step := self.take().step).kind is not Kind.DONE:
            raise InputError(f"core {step.core} is being scanned: finish it or pause it first")
        core = self.take().open_core(name, plan, **details)
        resumed = [f"Going on with the unfinished core {name}."] if plan and core.resumed else []
        return StepOutcome((*resumed, *core.opening_notices))

    def stop(self) -> StepOutcome:
        return self.routine.stop() if self.routine else StepOutcome()

    def let_go_if_stopped(self) -> None:
        if self.routine and self.routine.stopping and self.routine.step.kind is Kind.DONE:
            self.let_go()

    def let_go(self) -> None:
        self.routine = None
        self._held.close()


class Station:
    """One thread does all the work on the instruments, in the order asked. Actions return once they are durable.

    A request that makes no sense raises `InputError`. Any other trouble is shown to every phone.
    """

    def __init__(self, data: Path, opener: Opener, *, emulated: bool, idle_s: float) -> None:
        self.data = data
        self.emulated = emulated
        self.bulletin = Bulletin()
        self._instruments = Instruments(opener, self._press)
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

    def begin(self, name: str, plan: DepthPlan, **details: Any) -> None:
        """Takes what `Routine.open_core` does. It needs no turn, since the form says all that is meant."""
        require_line(name, "name a core")
        if trouble := self._ask(None, lambda: self._instruments.open_core(name, plan, **details)):
            raise SoilprobeError(trouble)  # So that the phone keeps what was typed.

    def wake(self) -> None:
        """Take the instruments with no core in hand, so that the GPS can lead to the first."""

        def take() -> StepOutcome:
            self._instruments.take()
            return StepOutcome()

        if not self.routine and (trouble := self._ask(None, take)):
            raise SoilprobeError(trouble)

    def on_core(self, turn: str, core: Core, action: Callable[[Routine], StepOutcome] | None = None) -> None:
        """Take up this core, and the instruments if need be, then act."""

        def take_up() -> StepOutcome:
            opened = StepOutcome() if self._instruments.scanning(core.id) else self._reopen(core)
            assert self.routine
            return action(self.routine) if action else opened

        self._ask(turn, take_up)

    def pause(self, turn: str) -> None:
        """The instruments are let go after the closing white."""
        self._ask(turn, self._instruments.stop)

    def amend(self, write: Callable[[], object], core_id: str = "") -> None:
        """Write to the log between two steps. This needs neither the turn nor the instruments."""

        def between_steps() -> None:
            write()
            if routine := self._instruments.scanning(core_id):
                outcome = _contained(routine.refresh)
                self._settle(trouble=outcome.trouble or self.state.trouble)
            else:
                self._settle()

        self._worker.submit(between_steps).result()

    def can_scan(self, core: Core) -> bool:
        """Emulated scans are never mixed with real ones."""
        return core.emulated == self.emulated and not core.excluded

    def close(self) -> None:
        """Finishes the step in hand."""
        self._worker.shutdown(cancel_futures=True)
        self._instruments.let_go()
        self._watch_for_idleness()

    def _ask(self, turn: str | None, action: Action) -> str | None:
        return self._worker.submit(self._obey, turn, action).result()

    def _press(self, press: Press) -> None:
        if (routine := self.routine) and not self.state.busy:
            action = routine.skip if press is Press.LONG else routine.advance
            self._later(self._obey, self.state.turn, action)

    def _later(self, job: Callable[..., object], *arguments: object) -> None:
        with suppress(RuntimeError):  # The station is closing.
            self._worker.submit(job, *arguments)

    def _obey(self, turn: str | None, action: Action) -> str | None:
        """Gives the trouble, if any."""
        if turn not in (None, self.state.turn):
            return None
        self.bulletin.publish(busy=True)
        try:
            outcome = _contained(action)
        except InputError:
            self._settle()
            raise
        self._report(outcome, notices=outcome.notices, turn=_unique())
        return outcome.trouble

    def _tick(self) -> None:
        self._tick_is_queued = False
        if self.routine and self.state.automatic:
            try:
                outcome = _contained(self.routine.advance)
            except InputError as error:  # Nobody asked for this step, so nobody else would hear.
                outcome = StepOutcome(trouble=str(error))
            self._report(outcome, notices=(*self.state.notices, *outcome.notices))

    def _reopen(self, core: Core) -> StepOutcome:
        if not self.can_scan(core):
            raise InputError("this core cannot be taken up again here: begin another")
        return self._instruments.open_core(core.name, core_id=core.id)

    def _rest(self) -> StepOutcome:
        self._instruments.let_go()
        return StepOutcome((f"The instruments were let go after {self._idle_s / 60:g} min without a step.",))

    def _report(self, outcome: StepOutcome, **changes: Any) -> None:
        self._instruments.let_go_if_stopped()
        if outcome.result:
            changes["latest"] = outcome.result.depth
        self._settle(trouble=outcome.trouble, **changes)

    def _settle(self, **changes: Any) -> None:
        step, core = (self.routine.step, self.routine.core) if self.routine else (None, None)
        if core and core.id != self.state.core_id:  # Another core, or this one in a new log.
            changes = {"core_id": core.id, "latest": None} | changes
        turn = self.state.turn if _meaning(step) == _meaning(self.state.step) else _unique()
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


def _contained(action: Action) -> StepOutcome:
    try:
        return action()
    except InputError:
        raise
    except (SoilprobeError, OSError) as error:
        return StepOutcome(trouble=str(error))
    except Exception as error:
        # Nobody is at a terminal to restart it, and the page must not be left busy for ever.
        logging.getLogger(__name__).exception("A step failed")
        return StepOutcome(trouble=f"the step failed with {error!r}: try again; what was saved is safe")


def _meaning(step: Step | None) -> tuple[Kind, Depth | None, int] | None:
    return (step.kind, step.depth, step.spot) if step else None

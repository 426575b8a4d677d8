"""The instruments are held only while a core is in hand, so that other programs can have them in between."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from soilprobe_bridge.accessories.controls import Press
from soilprobe_edge.domain.depth import DepthPlan
from soilprobe_edge.errors import InputError
from soilprobe_edge.scanning.routine import Routine
from soilprobe_edge.scanning.steps import Kind, Outcome

Opener = Callable[[], AbstractContextManager[Routine]]


class Instruments:
    def __init__(self, opener: Opener, on_press: Callable[[Press], None]) -> None:
        self.routine: Routine | None = None
        self._opener = opener
        self._on_press = on_press
        self._held = ExitStack()

    def scanning(self, core_id: str) -> Routine | None:
        routine = self.routine
        return routine if routine and routine.core and routine.core.id == core_id else None

    def open_core(self, name: str, plan: DepthPlan | None = None, field: str | None = None) -> Outcome:
        if self.routine is None:
            self.routine = self._held.enter_context(self._opener())
            self.routine.probe.controls.on_press = self._on_press
        elif (step := self.routine.step).kind is not Kind.DONE:
            raise InputError(f"core {step.core} is being scanned: finish it or pause it first")
        core = self.routine.open_core(name, plan, field=field)
        resumed = [f"Going on with the unfinished core {name}."] if plan and core.resumed else []
        return Outcome((*resumed, *core.opening_notices))

    def stop(self) -> Outcome:
        return self.routine.stop() if self.routine else Outcome()

    def let_go_if_stopped(self) -> None:
        if self.routine and self.routine.stopping and self.routine.step.kind is Kind.DONE:
            self.let_go()

    def let_go(self) -> None:
        self.routine = None
        self._held.close()

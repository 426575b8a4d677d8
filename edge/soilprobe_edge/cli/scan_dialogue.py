"""Asking for each step, and obeying what is typed or pressed."""

from collections.abc import Iterator

from soilprobe_edge.cli.keys import Keys, NoKeysError
from soilprobe_edge.cli.scan_messages import tell
from soilprobe_edge.domain.depth import depth_label
from soilprobe_edge.errors import InputError
from soilprobe_edge.scanning.core import CoreInProgress
from soilprobe_edge.scanning.depths import find_depth
from soilprobe_edge.scanning.routine import Routine
from soilprobe_edge.scanning.steps import Kind, Outcome

_HELP = """\
Enter takes the step. Or type one of these, or its first letter, then Enter:
  redo [DEPTH]   scan the last depth again, or the one with this top or horizon
  skip           leave out this depth, check or wait
  note TEXT      on the depth asked for; note@DEPTH TEXT on another, note@core TEXT on the core
  white          take a new white and dark
  check          check the probe on its standard
  quit           check the white and stop; the core can be resumed"""
_COMMANDS = ("redo", "skip", "note", "white", "check", "quit")


class Dialogue:
    def __init__(self, routine: Routine, core: CoreInProgress) -> None:
        self._routine = routine
        self._core = core
        # Nobody can press an emulated button.
        self._keys = Keys(None if routine.probe.emulated else routine.probe.controls)

    def outcomes(self) -> Iterator[Outcome]:
        if self._routine.step.kind is not Kind.DONE:
            tell("Type ? for redo, skip, note and more.")
        while self._routine.step.kind is not Kind.DONE:
            yield self._obey(self._ask())

    def _ask(self) -> str:
        step = self._routine.step
        if step.automatic:
            return (self._keys.poll() or "") if step.kind is Kind.WARM_UP else ""
        self._keys.forget()
        tell(f"{step.request}, then press Enter{' or the button' * self._keys.has_button}.")
        try:
            return self._keys.wait()
        except NoKeysError:
            if self._routine.stopping:
                return "quit"
            raise

    def _obey(self, line: str) -> Outcome:
        if not line:
            return self._routine.advance()
        word, _, rest = line.partition(" ")
        word, _, place = word.partition("@")
        command = next((name for name in _COMMANDS if word.lower() in (name, name[0])), None)
        try:
            return self._run(command, place, rest.strip())
        except InputError as error:
            return Outcome(trouble=str(error))

    def _run(self, command: str | None, place: str, rest: str) -> Outcome:
        routine, plan = self._routine, self._core.plan
        match command, rest:
            case "redo", _:
                return routine.redo(find_depth(plan, rest or place) if rest or place else None)
            case "note", _:
                depth = None if place == "core" else find_depth(plan, place) if place else routine.step.depth
                routine.note(rest, depth)
                return Outcome((f"Noted on {depth_label(depth, plan[depth]) if depth else 'the core'}.",))
            case "quit", _:
                return routine.stop()
            case "skip", "":
                return routine.skip()
            case "white", "":
                return routine.new_white()
            case "check", "":
                return routine.check_standard()
        return Outcome((_HELP,))

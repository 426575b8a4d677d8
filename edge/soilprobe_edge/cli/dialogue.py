"""What the terminal asks and says while a core is scanned. Only the closing profile goes to stdout."""

import io
import math
import queue
import select
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from soilprobe_bridge.accessories.controls import Controls, Press
from soilprobe_edge.cli.profile import describe_model, describe_result, format_profile
from soilprobe_edge.domain.depth import depth_label
from soilprobe_edge.domain.flags import WHITE_DRIFTED
from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.results.bags import open_chores
from soilprobe_edge.results.wording import sentence, warnings
from soilprobe_edge.scanning.core import CoreInProgress
from soilprobe_edge.scanning.depths import describe_plan, find_depth, parse_depths
from soilprobe_edge.scanning.routine import Routine
from soilprobe_edge.scanning.steps import Kind, Step, StepOutcome

_HELP = """\
Enter takes the step. Or type one of these, or its first letter, then Enter:
  redo [DEPTH]   scan the last depth again, or the one with this top or horizon
  skip           leave out this depth, check or wait
  note TEXT      on the depth asked for; note@DEPTH TEXT on another, note@core TEXT on the core
  end REASON     no more depths will come, because of rock, water or the like
  depths DEPTHS  change the depths still to come
  white          take a new white and dark
  check          check the probe on its standard
  quit           check the white and stop; the core can be resumed"""
_COMMANDS = ("redo", "skip", "note", "end", "depths", "white", "check", "quit")
_POLL_S = 0.05
_AS_TYPED = {Press.SHORT: "", Press.LONG: "skip"}
_PROGRESS_EVERY_S = 30


class Dialogue:
    """Asks for each step, and obeys what is typed or pressed."""

    def __init__(self, routine: Routine, core: CoreInProgress) -> None:
        self._routine = routine
        self._core = core
        # Nobody can press an emulated button.
        self._keys = Keys(None if routine.probe.emulated else routine.probe.controls)

    def outcomes(self) -> Iterator[StepOutcome]:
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

    def _obey(self, line: str) -> StepOutcome:
        if not line:
            return self._routine.advance()
        word, _, rest = line.partition(" ")
        word, _, place = word.partition("@")
        command = next((name for name in _COMMANDS if word.lower() in (name, name[0])), None)
        try:
            return self._run(command, place, rest.strip())
        except InputError as error:
            return StepOutcome(trouble=str(error))

    def _run(self, command: str | None, place: str, rest: str) -> StepOutcome:
        routine, plan = self._routine, self._core.plan
        match command, rest:
            case "redo", _:
                return routine.redo(find_depth(plan, rest or place) if rest or place else None)
            case "note", _:
                depth = None if place == "core" else find_depth(plan, place) if place else routine.step.depth
                routine.note(rest, depth)
                return StepOutcome((f"Noted on {depth_label(depth, plan[depth]) if depth else 'the core'}.",))
            case "end", _:
                return routine.end(rest)
            case "depths", _:
                return routine.set_depths(parse_depths(rest))
            case "quit", _:
                return routine.stop()
            case "skip", "":
                return routine.skip()
            case "white", "":
                return routine.new_white()
            case "check", "":
                return routine.check_standard()
        return StepOutcome((_HELP,))


class NoKeysError(InputError):
    """Piped input has ended."""


class Keys:
    """Waits for the person at the probe, who types a line or presses the trigger button."""

    def __init__(self, controls: Controls | None) -> None:
        self.has_button = controls is not None and controls.has_button
        self._presses: queue.SimpleQueue[Press] = queue.SimpleQueue()
        self._at_terminal = sys.stdin.isatty() and sys.platform != "win32"
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")  # A backspace can leave half a letter in a note.
        if controls:
            controls.on_press = self._presses.put

    def forget(self) -> None:
        """Drop what was pressed early, which would scan before the probe had been moved."""
        while not self._presses.empty():
            self._presses.get()
        if sys.platform != "win32" and self._at_terminal:
            import termios

            with suppress(termios.error):  # The terminal has hung up, and the next read says so.
                termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def wait(self) -> str:
        if not self.has_button:
            return self._read_line()
        while (line := self.poll(_POLL_S)) is None:
            pass
        return line

    def poll(self, wait_s: float = 0) -> str | None:
        if self._at_terminal and select.select([sys.stdin], [], [], 0)[0]:
            return self._read_line()
        try:
            return _AS_TYPED[self._presses.get(timeout=wait_s)]
        except queue.Empty:
            return None

    def _read_line(self) -> str:
        if line := sys.stdin.readline():
            return line.strip()
        if self._at_terminal:
            return "quit"  # Ctrl-D
        raise NoKeysError("no key can be read: scan from a terminal, or use --emulate --yes")


def introduce(core: CoreInProgress) -> None:
    name = core.core.name
    if not core.resumed:
        tell(f"Beginning core {name}: {describe_plan(core.plan)}.")
    elif core.pending:
        tell(f"Going on with core {name}: {len(core.pending)} of its depths to scan (--new begins another).")
    elif core.core.ended:
        tell(f"Core {name} was ended early ({core.core.ended}). `soilprobe amend --go-on` takes that back.")
    else:
        tell(f"Core {name} is finished. Use --redo for one of its depths, or --depths to begin another.")
    for notice in core.opening_notices:
        tell(notice)
    if core.model:
        tell(f"Using {describe_model(core.model)}")
    elif not core.model_error:
        tell("No model is installed: logging spectra only.")


def report(outcome: StepOutcome) -> None:
    for notice in outcome.notices:
        tell(notice)
    if outcome.trouble:
        _warn(sentence(outcome.trouble))
    elif result := outcome.result:
        tell(describe_result(result))
        for warning in warnings(result.flags):
            _warn(warning)


def show_progress(step: Step, shown: object) -> object:
    """Say what the probe is doing by itself: when it begins, and again each half minute of a wait."""
    state = step.request, math.ceil((step.seconds_left or 0) / _PROGRESS_EVERY_S)
    if step.automatic and state != shown:
        tell(step.request + (f", {step.seconds_left} s to go." if step.seconds_left else "."))
    return state


def summarise(core: CoreInProgress, data: Path, *, without: str | None) -> None:
    """`without` is an option that must not be repeated to resume."""
    if core.results:
        title = f"Core {core.core.name}" + " (emulated spectrometers, synthetic soil)" * core.core.emulated
        click.echo(
            f"{title}\n{format_profile([core.results[depth] for depth in sorted(core.results)], core.model)}"
        )
        tell(f"{len(core.results)} of {len(core.plan)} depths are logged in {data}")
    if drifted := [depth for depth, result in core.results.items() if WHITE_DRIFTED in result.flags]:
        tell(f"To scan the drifted depths again, add{''.join(f' --redo {top:g}' for top, _ in drifted)}")
    with suppress(SoilprobeError), read_log(data) as log:  # The log may be why the scanning stopped.
        for _, result, reason, bag, _ in open_chores(log, [core.core]):
            if bag:
                tell(f"Bag {result.label} as {bag.id}: {reason}.")
    if core.pending:
        tell(
            f"To go on with this core, run the same command again{f', without {without}' if without else ''}."
        )


def _warn(message: str) -> None:
    tell(click.style(f"! {message}", bold=True))


def tell(message: str) -> None:
    click.echo(message, err=True)

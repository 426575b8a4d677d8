"""Waiting for the person at the probe: a typed line, or the trigger button."""

import io
import queue
import select
import sys
from contextlib import suppress

from soilprobe_bridge.accessories.controls import Controls, Press
from soilprobe_edge.errors import InputError

_POLL_S = 0.05
_AS_TYPED = {Press.SHORT: "", Press.LONG: "skip"}


class NoKeysError(InputError):
    """Piped input has ended."""


class Keys:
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

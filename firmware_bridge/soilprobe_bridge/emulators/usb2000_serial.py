"""A USB2000 as its RS-232 pins show it. It refuses every command that it does not model."""

from collections.abc import Generator, Sequence
from itertools import pairwise

import numpy as np

from soilprobe_bridge.emulators.cable import Cable
from soilprobe_bridge.emulators.memory import EepromWritten, usb2000_slots
from soilprobe_bridge.emulators.sensor import Sensor
from soilprobe_bridge.protocols import usb2000_serial as wire
from soilprobe_bridge.protocols.usb2000_eeprom import PIXELS

_BANNER = b"\x07Ocean Optics Serial USB2000\r\n"
_VERSION = 2510
_BAUDS = {code: baud for baud, code in wire.BAUD_CODES.items()}
_BAUD_SETTLING_S = 0.05
_POWER_UP = {b"A": 1, b"B": 0, b"G": 0, b"I": 100, b"J": 0, b"K": 2, b"T": 0, b"k": 0, b"y": 0}
_ACCEPTED: dict[bytes, Sequence[int]] = {
    b"A": range(1, 16),
    b"B": range(16),
    b"G": range(65536),
    b"I": range(3, 65536),
    b"J": range(2),
    b"K": range(6),
    b"T": (0, 1, 3),
    b"k": range(65536),
    b"y": range(2),
}
_QUERIED = b"BAIKTJy"
_HARDWARE_TRIGGER = 3
_MOST_LISTED_PIXELS = 10

# Yields for each byte that it needs, and returns its answer.
_Parser = Generator[None, int, bytes]


class Usb2000SerialEmulator:
    def __init__(self, sensor: Sensor) -> None:
        self._sensor = sensor
        self.slots = usb2000_slots(sensor.calibration)
        self.cable = Cable(self.power_up, sensor.clock, usb=False)
        self.power_up()

    def power_up(self) -> None:
        self.settings = dict(_POWER_UP)
        self._ascii = False
        self._pixel_mode: tuple[int, ...] = wire.ALL_PIXELS
        self._pixels: Sequence[int] = range(PIXELS)
        self._proposed_baud_code: int | None = None
        self._proposed_at_s = 0.0
        self._unsent = _BANNER
        self._await_command()

    @property
    def baud(self) -> int:
        return _BAUDS[self.settings[b"K"] if self._proposed_baud_code is None else self._proposed_baud_code]

    @property
    def lamp_line(self) -> bool:
        return bool(self.settings[b"J"])

    def receive(self, data: bytes, baud: int) -> bytes:
        """Take bytes sent at this rate, and give the bytes that come back."""
        answer = b""
        for byte in data:
            if baud != self.baud:
                self._proposed_baud_code = None
                continue
            answer += self._unsent + bytes([byte]) * self._ascii
            self._unsent = b""
            try:
                self._parser.send(byte)
            except StopIteration as finished:
                answer += finished.value
                self._await_command()
        return self.cable.carry(answer)

    def _await_command(self) -> None:
        self._parser = self._command()
        next(self._parser)

    def _command(self) -> _Parser:
        letter = bytes([(yield)])
        if (proposed := self._proposed_baud_code) is not None:
            settled = self._sensor.clock.now() - self._proposed_at_s > _BAUD_SETTLING_S
            confirmed = letter == b"K" and (yield from self._word()) == proposed and settled
            self._proposed_baud_code = None
            if not confirmed:
                return b""  # Its refusal goes out at the old rate, where nobody is listening.
            self.settings[b"K"] = proposed
            return wire.ACK
        match letter:
            case _ if letter in _ACCEPTED:
                return self._set(letter, (yield from self._word()))
            case b"P":
                return (yield from self._choose_pixels())
            case b"a" | b"b":
                return self._choose_mode(letter, bytes([(yield)]))
            case b"x":
                raise EepromWritten("command x")
            case b"?" if not self._ascii:
                return (yield from self._query())
            case b"v" if not self._ascii:
                return wire.ACK + wire.pack_words(_VERSION)
            case b"S" if not self._ascii:
                return b"" if self.settings[b"T"] == _HARDWARE_TRIGGER else self._scan()
        return wire.NAK

    def _word(self) -> Generator[None, int, int]:
        if not self._ascii:
            high = yield
            return high << 8 | (yield)
        digits = b""
        while (byte := bytes([(yield)])).isdigit():
            digits += byte
        return int(digits) if byte == b"\r" and 0 < len(digits) <= 5 else -1

    def _choose_mode(self, letter: bytes, second: bytes) -> bytes:
        if second != letter.upper():
            return wire.NAK
        echoed, self._ascii = self._ascii, letter == b"a"
        return wire.ACK if echoed or self._ascii else wire.BINARY_MODE_REPLY

    def _set(self, letter: bytes, value: int) -> bytes:
        too_fast = letter == b"K" and value == wire.BAUD_CODES[57600] and not self.settings[b"y"]
        if value not in _ACCEPTED[letter] or too_fast:
            return wire.NAK
        if letter == b"K":
            self._proposed_baud_code, self._proposed_at_s = value, self._sensor.clock.now()
            return wire.ACK
        if letter == b"y":
            self.settings |= {reset: _POWER_UP[reset] for reset in (b"K", b"T", b"J")}
        self.settings[letter] = value & 0xFF if letter == b"I" and self.settings[b"y"] else value
        return wire.ACK

    def _choose_pixels(self) -> _Parser:
        mode = [(yield from self._word())]
        for _ in range({1: 1, 3: 3, 4: 1}.get(mode[0], 0)):
            mode.append((yield from self._word()))
        if mode[0] == 4 and mode[1] <= _MOST_LISTED_PIXELS:
            for _ in range(mode[1]):
                mode.append((yield from self._word()))
        pixels = _chosen_pixels(mode)
        if not pixels or min(pixels) < 0 or max(pixels) >= PIXELS:
            return wire.NAK
        self._pixel_mode, self._pixels = tuple(mode), pixels
        self.settings[b"G"] = 0
        return wire.ACK

    def _query(self) -> _Parser:
        letter = bytes([(yield)])
        if letter == b"x":
            slot = yield from self._word()
            return (
                wire.ACK + self.slots[slot].encode() + wire.SLOT_END if slot < len(self.slots) else wire.NAK
            )
        return wire.ACK + wire.pack_words(self.settings[letter]) if letter in _QUERIED else wire.NAK

    def _scan(self) -> bytes:
        settings = self.settings
        counts = self._sensor.expose(settings[b"I"], settings[b"A"])
        if half := settings[b"B"]:
            width = 2 * half + 1
            counts = np.convolve(np.pad(counts, half, "edge"), np.ones(width, np.int64), "valid") // width
        pixels: list[int] = counts[np.asarray(self._pixels)].tolist()
        body, total = compress(pixels) if settings[b"G"] else (wire.pack_words(*pixels), sum(pixels))
        mode = self._pixel_mode[0] + wire.COMPRESSED_MODE * bool(settings[b"G"])
        header = wire.pack_words(wire.FRAME_START, 0, 0, 0, settings[b"I"], 0, mode, *self._pixel_mode[1:])
        checksum = [total & 0xFFFF] if settings[b"k"] else []
        return wire.STX + header + body + wire.pack_words(wire.FRAME_END, *checksum)


def compress(pixels: Sequence[int]) -> tuple[bytes, int]:
    """The bytes, and what they add to the checksum."""
    body, total = bytearray(wire.pack_words(pixels[0])), pixels[0]
    for previous, pixel in pairwise(pixels):
        if abs(pixel - previous) < 128:
            body.append((pixel - previous) & 0xFF)
            total += body[-1]
        else:
            body += bytes([wire.ESCAPE, pixel >> 8, pixel & 0xFF])
            total += wire.ESCAPE + pixel
    return bytes(body), total


def _chosen_pixels(mode: list[int]) -> Sequence[int]:
    match mode:
        case [0]:
            return range(PIXELS)
        case [1, step] if step > 0:
            return range(0, PIXELS, step)
        case [3, first, last, step] if step > 0:
            return range(first, last + 1, step)
        case [4, _, *listed]:
            return listed
    return ()

"""The USB2000, USB2000+ and Flame-S on USB: a command is one byte and a little-endian value."""

import struct
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from soilprobe_bridge.errors import ProtocolError
from soilprobe_bridge.protocols.usb2000_eeprom import FULL_SCALE, PIXELS, PLUS, SLOT_SIZE, USB2000

VENDOR_ID = 0x2457
UNSUPPORTED = {0x1001: "a USB2000 with no firmware in its EEPROM"}

SPECTRUM_ENDPOINT = 0x82
SPECTRUM_SIZE = 2 * PIXELS + 1
SYNC = 0x69
STATUS_SIZE = 16
PIXELS_PER_PACKET = 64
FREE_RUNNING = 0


class Command(IntEnum):
    """All that can be sent. The EEPROM writes are left out so that they cannot be."""

    INITIALISE = 0x01
    INTEGRATION = 0x02
    LAMP = 0x03
    READ_SLOT = 0x05
    REQUEST_SPECTRUM = 0x09
    TRIGGER = 0x0A
    STATUS = 0xFE

    def encode(self, value: int = 0, size: int = 0) -> bytes:
        return bytes([self]) + value.to_bytes(size, "little")


@dataclass(frozen=True)
class Status:
    integration_us: int
    lamp: bool
    trigger: int


@dataclass(frozen=True)
class Model:
    name: str
    product_id: int
    command_endpoint: int
    reply_endpoint: int
    integration_ms: range
    buffered_spectra: int
    """Taken unasked after each request, and handed over later."""

    @property
    def is_plus(self) -> bool:
        return self.name == PLUS

    def encode_integration(self, milliseconds: int) -> bytes:
        if self.is_plus:
            return Command.INTEGRATION.encode(milliseconds * 1000, 4)
        return Command.INTEGRATION.encode(milliseconds, 2)

    def decode_status(self, reply: bytes) -> Status:
        if len(reply) != STATUS_SIZE:
            raise ProtocolError(f"sent {len(reply)} bytes as its status")
        # The USB2000's data sheet and its firmware disagree on the byte order of the pixel count.
        if PIXELS not in (int.from_bytes(reply[:2], "big"), int.from_bytes(reply[:2], "little")):
            raise ProtocolError("sent a garbled status")
        time, lamp, trigger = struct.unpack_from("<IBB" if self.is_plus else ">HBB", reply, 2)
        return Status(time if self.is_plus else time * 1000, bool(lamp), trigger)

    def decode_spectrum(self, transfer: bytes) -> NDArray[np.int64]:
        if len(transfer) != SPECTRUM_SIZE:
            raise ProtocolError(f"sent {len(transfer)} bytes for a spectrum of {SPECTRUM_SIZE}")
        if transfer[-1] != SYNC:
            raise ProtocolError("sent a spectrum without its end marker")
        if self.is_plus:
            return np.frombuffer(transfer, "<u2", PIXELS).astype(np.int64)
        packets = (
            np.frombuffer(transfer, np.uint8, 2 * PIXELS).reshape(-1, 2, PIXELS_PER_PACKET).astype(np.int64)
        )
        # The top four bits of each high byte are not reliably zero.
        return (packets[:, 1] << 8 | packets[:, 0]).ravel() & FULL_SCALE


USB2000_MODEL = Model(USB2000, 0x1002, 0x02, 0x87, range(3, 65536), buffered_spectra=0)
PLUS_MODEL = Model(PLUS, 0x101E, 0x01, 0x81, range(1, 65536), buffered_spectra=2)
MODELS = {model.product_id: model for model in (USB2000_MODEL, PLUS_MODEL)}


def decode_slot(reply: bytes, slot: int) -> bytes:
    if len(reply) != 2 + SLOT_SIZE or reply[:2] != Command.READ_SLOT.encode(slot, 1):
        raise ProtocolError(f"sent a garbled answer for EEPROM slot {slot}")
    return reply[2:]

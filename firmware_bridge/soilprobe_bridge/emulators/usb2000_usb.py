"""A USB2000, USB2000+ or Flame-S as its USB endpoints show it. Like them, it ignores what it cannot obey."""

import struct

import numpy as np

from soilprobe_bridge.emulators.memory import EepromWritten, usb2000_slots
from soilprobe_bridge.emulators.sensor import Sensor
from soilprobe_bridge.emulators.usb_backend import UsbUnit, stall
from soilprobe_bridge.protocols import usb2000_eeprom as eeprom
from soilprobe_bridge.protocols import usb2000_usb as wire

_GARBAGE = b"\xa57\xff9" * 4
_HARDWARE_TRIGGER = 3


class Usb2000UsbEmulator(UsbUnit):
    vendor = wire.VENDOR_ID
    model = wire.USB2000_MODEL
    endpoints: tuple[int, ...] = (0x02, 0x82, 0x07, 0x87)

    def __init__(self, sensor: Sensor) -> None:
        self.product = self.model.product_id
        self.slots = usb2000_slots(sensor.calibration)
        self.has_status = True
        """Firmware before 2.41 has not."""
        self._sensor = sensor
        super().__init__(sensor.clock)

    def power_up(self) -> None:
        super().power_up()
        self.integration_us = 100_000
        self.lamp_line = False
        self.trigger = 0
        self._requested = False

    def bulk_write(self, endpoint: int, data: bytes) -> None:
        if endpoint != self.model.command_endpoint:
            raise stall()
        match list(data):
            case [0x01]:
                self._initialise()
            case [0x02, *_]:
                self._set_integration(data[1:])
            case [0x03, low, _]:
                self.lamp_line = bool(low)
            case [0x05, slot] if slot in eeprom.SLOTS:
                self._reply(data + self._slot(slot))
            case [0x06 | 0x07, *_]:
                raise EepromWritten(data.hex())
            case [0x09] if wire.SPECTRUM_ENDPOINT not in self.unsent:
                self._requested = True
            case [0x0A, mode, _]:
                self.trigger = mode
            case [0xFE] if self.has_status:
                self._reply(self._status().ljust(wire.STATUS_SIZE, b"\0"))

    def bulk_read(self, endpoint: int) -> bytes:
        if endpoint == wire.SPECTRUM_ENDPOINT and self._requested and self.trigger != _HARDWARE_TRIGGER:
            self._requested = False
            return self._spectrum() + bytes([wire.SYNC])
        return super().bulk_read(endpoint)

    def _reply(self, reply: bytes) -> None:
        self.unsent[self.model.reply_endpoint] = reply

    def _initialise(self) -> None:
        # The data sheet has it restore 100 ms. The firmware leaves the time, and the lamp line too.
        self.trigger = 0
        self.unsent[wire.SPECTRUM_ENDPOINT] = self._spectrum() + bytes([wire.SYNC])

    def _set_integration(self, value: bytes) -> None:
        if (milliseconds := int.from_bytes(value[:2], "little")) >= 3:
            self.integration_us = milliseconds * 1000

    def _slot(self, slot: int) -> bytes:
        return (self.slots[slot].encode() + b"\0" + _GARBAGE)[: eeprom.SLOT_SIZE]

    def _status(self) -> bytes:
        ready = wire.SPECTRUM_ENDPOINT in self.unsent
        settings = (self.integration_us // 1000, self.lamp_line, self.trigger)
        return struct.pack(">HHBBBBB", eeprom.PIXELS, *settings, self._requested, 0, ready)

    def _spectrum(self) -> bytes:
        counts = self._sensor.expose(self.integration_us / 1000, 1)
        words = (counts | counts[::-1] % 16 << 12).astype("<u2")  # The top four bits are rubbish.
        return words.view(np.uint8).reshape(-1, wire.PIXELS_PER_PACKET, 2).transpose(0, 2, 1).tobytes()


class PlusEmulator(Usb2000UsbEmulator):
    model = wire.PLUS_MODEL
    endpoints = (0x01, 0x82, 0x86, 0x81)

    def __init__(self, sensor: Sensor, *, flame: bool = False, high_speed: bool = True) -> None:
        self.packet_size = 512 if high_speed else 64
        self._speed = 0x80 if high_speed else 0x00
        self._fpga_version = 0x3000 if flame else 0x1000
        super().__init__(sensor)

    def bulk_write(self, endpoint: int, data: bytes) -> None:
        super().bulk_write(endpoint, data)
        if data == b"\x6b\x04":  # Other software reads this register to tell a Flame-S from a USB2000+.
            self._reply(struct.pack("<BH", 0x04, self._fpga_version))

    def _initialise(self) -> None:
        self.trigger = 0

    def _set_integration(self, value: bytes) -> None:
        if len(value) == 4 and 1000 <= (microseconds := int.from_bytes(value, "little")) <= 65_535_000:
            self.integration_us = microseconds

    def _slot(self, slot: int) -> bytes:
        if slot != eeprom.SATURATION_SLOT:
            return super()._slot(slot)
        return struct.pack("<4xH9x", self._sensor.calibration.full_scale)

    def _status(self) -> bytes:
        return struct.pack(
            "<HIBB6xB", eeprom.PIXELS, self.integration_us, self.lamp_line, self.trigger, self._speed
        )

    def _spectrum(self) -> bytes:
        return self._sensor.expose(self.integration_us / 1000, 1).astype("<u2").tobytes()

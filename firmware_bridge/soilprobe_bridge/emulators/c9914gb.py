"""A C9914GB as its USB requests show it. It stalls every request that it does not model."""

import struct

import numpy as np

from soilprobe_bridge.emulators.memory import EepromWritten
from soilprobe_bridge.emulators.sensor import Sensor
from soilprobe_bridge.emulators.usb_backend import UsbUnit, stall
from soilprobe_bridge.hardware import Nir
from soilprobe_bridge.protocols import c9914gb as wire
from soilprobe_bridge.protocols.c9914gb import Request, Setting

_INTEGRATION_US = range(5_000, 10_000_001)
_STORING_REQUESTS = (0x05, 0x0C, 0x33)
_UNREADY_AFTER_A_CHANGE = 2
_PELTIER_OFF = 0x08
_AMBIENT_C, _COOLED_C = 25, -20


class C9914gbEmulator(UsbUnit):
    vendor, product = wire.VENDOR_ID, wire.PRODUCT_ID
    # The real addresses are unknown, so the driver must read them from the descriptor.
    endpoints: tuple[int, ...] = (0x02, 0x88)

    def __init__(self, sensor: Sensor, layout: Nir | None = None) -> None:
        self._sensor = sensor
        self._layout = layout or Nir()
        self.powered = True
        self.settling_s = 20.0
        self.eeprom = bytearray(b"\xff" * wire.EEPROM_SIZE)
        coefficients = (f"{number:+.9E}" for number in sensor.calibration.wavelength_coefficients)
        for (address, size), text in (
            *zip(wire.COEFFICIENT_FIELDS, coefficients, strict=True),
            (wire.UNIT_ID_FIELD, "D1000000"),
            (wire.SERIAL_FIELD, sensor.calibration.serial),
        ):
            self.eeprom[address : address + size] = text.encode().ljust(size, b"\0")
        super().__init__(sensor.clock)
        self.cool_at_s = 0.0  # It has been on for a while.

    def power_up(self) -> None:
        super().power_up()
        self.integration_us = 100_000
        self.switches: dict[int, int] = {Setting.GAIN: 1, Setting.TRIGGER_MODE: 0}
        self.cool_at_s = self._sensor.clock.now() + self.settling_s
        self._counter = self._unready = 0

    def control(self, request_type: int, request: int, value: int, index: int, data: bytes) -> bytes:
        if request in _STORING_REQUESTS:
            raise EepromWritten(f"request {request:02x}")
        if request_type in (wire.REQUEST_IN, 0xC0):
            return self._answer(request, value, len(data))
        if request_type not in (wire.REQUEST_OUT, 0x40) or request != Request.SET:
            raise stall()
        if value == Setting.INTEGRATION and len(data) == 4:
            high, low = struct.unpack("<HH", data)
            if high << 16 | low in _INTEGRATION_US:
                self.integration_us = high << 16 | low
        elif value in self.switches:
            self.switches[value] = index
        else:
            raise stall()
        self._unready = _UNREADY_AFTER_A_CHANGE
        return b""

    def bulk_read(self, endpoint: int) -> bytes:
        if endpoint in self.unsent:
            return super().bulk_read(endpoint)
        layout, milliseconds = self._layout, self.integration_us / 1000
        words = np.zeros(layout.frame_bytes // 2, ">u2")
        words[wire.PIXEL_COUNT_WORD] = wire.PIXELS
        if not self.powered:
            words[wire.STATUS_WORD] = wire.UNPOWERED
        elif self._unready:
            # Both of the ways in which it says so: by its status, and by a valid frame of zeros.
            self._unready -= 1
            words[wire.STATUS_WORD] = 0 if self._unready else wire.VALID
        elif self._sensor.has_frame(milliseconds) and self.switches.get(Setting.TRIGGER_MODE, 0) == 0:
            self._counter = (self._counter + 1) & 0xFFFF
            words[:2] = wire.VALID, self._counter % 3
            words[layout.counter_word] = self._counter
            words[layout.first_pixel_word :][: wire.PIXELS] = self._sensor.expose(milliseconds, 1)
        return words.tobytes()

    def _answer(self, request: int, value: int, size: int) -> bytes:
        cool = self.powered and self._sensor.clock.now() >= self.cool_at_s
        match request, value:
            case Request.READ_EEPROM, address:
                return bytes(self.eeprom[address : address + size])
            case Request.GET, Setting.INTEGRATION:
                return self.integration_us.to_bytes(4, "big")
            case Request.GET, switch:
                return bytes([self.switches[switch]]) if switch in self.switches else wire.NOT_FITTED
            case Request.TEMPERATURE, 0:
                return struct.pack(">h", 256 * (_COOLED_C if cool else _AMBIENT_C))
            case Request.COOLING, 0:
                return bytes([wire.COOLER_STABLE * cool if self.powered else _PELTIER_OFF]).ljust(size, b"\0")
            case Request.POWER, 0:
                return bytes([wire.VALID if self.powered else wire.UNPOWERED])
        raise stall()

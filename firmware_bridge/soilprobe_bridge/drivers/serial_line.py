"""A serial port that is held exclusively, never waits without limit, and fails in one way."""

import errno
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import serial
from serial.tools.list_ports import comports

from soilprobe_bridge.drivers.link import Link
from soilprobe_bridge.errors import BusyError, InstrumentError, ProtocolError, UnitFault

if sys.platform == "win32":
    _PORT_ERRORS = (OSError,)
else:
    import termios

    # pyserial lets termios.error through after a hang-up, and it is no OSError.
    _PORT_ERRORS = (OSError, termios.error)

BITS_PER_BYTE = 10

_WRITE_TIMEOUT_S = 2.0
_QUIET_S = 0.05
_DRAINED_AT_ONCE = 64
_MOST_DRAINS = 128  # More than the longest frame.


def usb_serial_adapters() -> list[str]:
    return sorted(port.device for port in comports() if port.vid is not None)


@contextmanager
def open_port(path: str) -> Iterator[serial.SerialBase]:
    """The kernel holds the lock, on the port itself, so it ends with the process."""
    try:
        port = serial.Serial(path, exclusive=True, write_timeout=_WRITE_TIMEOUT_S)
    except _PORT_ERRORS as error:
        code = getattr(error, "errno", None)
        if code in (errno.EAGAIN, errno.EBUSY):
            raise BusyError(path) from error
        if code == errno.EACCES:
            raise InstrumentError(
                f"no permission to open {path}: add your user to the dialout group and log in again"
            ) from error
        raise InstrumentError(f"no serial port at {path}: plug it in, or correct the probe file") from error
    with port:
        yield port


class SerialLine(Link):
    def __init__(self, port: serial.SerialBase, unit: str) -> None:
        super().__init__(f"the {unit} on {port.name}")
        self._port = port

    def set_baud(self, baud: int) -> None:
        self._transfer(f"baud {baud}", lambda: setattr(self._port, "baudrate", baud))

    def write(self, data: bytes) -> None:
        self._transfer(f"out {data.hex()}", lambda: self._port.write(data))

    def read(self, size: int, wait_s: float) -> bytes:
        """Waits `wait_s` longer than the bytes need to travel; fewer bytes mean a time-out."""

        def read() -> bytes:
            self._port.timeout = wait_s + size * BITS_PER_BYTE / self._port.baudrate
            return self._port.read(size)

        return self._transfer(f"in {size}", read)

    def read_through(self, ending: bytes, most: int, wait_s: float) -> bytes:
        """Up to `most` bytes that come before `ending`."""

        def read() -> bytes:
            self._port.timeout = wait_s
            return self._port.read_until(ending, most + len(ending))

        heard = self._transfer(f"in through {ending.hex()}", read)
        if not heard.endswith(ending):
            raise ProtocolError("gave a garbled answer" if heard else "did not answer")
        return heard.removesuffix(ending)

    def drain(self) -> None:
        """Discard input until the line falls quiet."""
        for _ in range(_MOST_DRAINS):
            if len(self.read(_DRAINED_AT_ONCE, _QUIET_S)) < _DRAINED_AT_ONCE:
                return
        raise InstrumentError(f"{self.name} never stops sending: check that the port is the right one")

    def _transfer(self, request: str, transfer: Callable[[], object]) -> bytes:
        def explained() -> bytes:
            try:
                answer = transfer()
            except _PORT_ERRORS as error:
                raise UnitFault("was disconnected") from error
            return answer if isinstance(answer, bytes) else b""

        return self._exchange(request, explained)

"""A GPS receiver that is listened to in the background. Whatever goes wrong with it only loses the position."""

import threading
import time
from datetime import datetime, timedelta

from soilprobe_bridge.drivers.serial_line import SerialLine
from soilprobe_bridge.drivers.wiring import Wiring
from soilprobe_bridge.errors import InstrumentError, UnitFault
from soilprobe_bridge.protocols.nmea import Fix, Sentence, SentenceDecoder

_FRESH_S = 5.0
_READ_SIZE = 64
_READ_S = 0.05
_REOPEN_S = 1.0
_PREFERRED = ("GGA", "RMC")  # The first also gives the altitude and the quality.


class Gps:
    def __init__(self, port: str, baud: int, wiring: Wiring) -> None:
        self._port, self._baud, self._wiring = port, baud, wiring
        self._latest: dict[str, tuple[float, Sentence]] = {}
        self._time: tuple[float, datetime] | None = None
        self._port_trouble: str | None = None
        self._heard = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def position(self) -> Fix | None:
        """None without a fix from the last few seconds."""
        return next((sentence.position for sentence in self._fresh()), None)

    def time(self) -> datetime | None:
        """Once known, it is carried forward for as long as this process runs."""
        if self._time is None:
            return None
        heard_s, utc = self._time
        return utc + timedelta(seconds=time.monotonic() - heard_s)

    def trouble(self, wait_s: float = 0) -> str | None:
        """Why there is no position, with the remedy. Waits only until the receiver is first heard."""
        self._heard.wait(wait_s)
        if self._port_trouble or self.position():
            return self._port_trouble
        if self._fresh():
            return "the GPS has no fix: give it a clear view of the sky, and a few minutes"
        return f"no NMEA comes from {self._port} at {self._baud} baud: check `port` and `baud` under [gps]"

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _fresh(self) -> list[Sentence]:
        latest = self._latest
        heard = (latest[kind] for kind in _PREFERRED if kind in latest)
        return [sentence for heard_s, sentence in heard if time.monotonic() - heard_s < _FRESH_S]

    def _listen(self) -> None:
        while not self._closing.is_set():
            try:
                with self._wiring.open_port(self._port) as port:
                    self._follow(SerialLine(port, "GPS"))
            except InstrumentError as error:
                self._latest = {}
                self._port_trouble = str(error.named("the GPS") if isinstance(error, UnitFault) else error)
                self._heard.set()
                self._closing.wait(_REOPEN_S)

    def _follow(self, line: SerialLine) -> None:
        line.set_baud(self._baud)
        self._port_trouble = None
        decoder = SentenceDecoder()
        while not self._closing.is_set():
            for sentence in decoder.feed(line.read(_READ_SIZE, _READ_S)):
                self._latest = self._latest | {sentence.kind: (time.monotonic(), sentence)}
                if sentence.time:
                    self._time = time.monotonic(), sentence.time
                if len(self._latest) == len(_PREFERRED):
                    self._heard.set()

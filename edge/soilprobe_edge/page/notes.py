"""Notes from a phone, on any core."""

from collections import deque
from contextlib import suppress
from pathlib import Path

from soilprobe_edge.domain.core import require_line
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.errors import SoilprobeError
from soilprobe_edge.log.records import BegunCore
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.page.instruments import Instruments
from soilprobe_edge.scanning.sheets import CoreSheet

_REMEMBERED_KEYS = 1000


class Notes:
    def __init__(self, data: Path, instruments: Instruments) -> None:
        self._data = data
        self._instruments = instruments
        self._keys: deque[str] = deque(maxlen=_REMEMBERED_KEYS)

    def add(self, key: str, begun: BegunCore, text: str, depth: Depth | None) -> None:
        """A key that comes again adds nothing."""
        if key in self._keys:
            return
        if routine := self._instruments.scanning(begun.id):
            routine.note(text, depth)
        else:
            require_line(text, "be a note")
            with write_log(self._data) as log:
                log.add_note(begun.id, depth, text)
                # The note is safe in the log, whatever becomes of the core's CSV.
                with suppress(OSError, SoilprobeError), log.reading() as reader:
                    CoreSheet(self._data, begun.id, begun.core).write(reader)
        self._keys.append(key)

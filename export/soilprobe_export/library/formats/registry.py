"""To add a format, write a module with `recognises` and `read`, and list it here."""

from typing import Protocol

from soilprobe_export.library.formats import asd, ocean, probe_log, sed, table
from soilprobe_export.library.formats.measured import Measured
from soilprobe_export.library.source import Source


class Format(Protocol):
    def recognises(self, source: Source) -> bool:
        """From `source.head`. Every file is shown to every format, so slow imports belong in `read`."""

    def read(self, source: Source) -> Measured: ...


FORMATS: tuple[Format, ...] = (probe_log, asd, ocean, sed)


def read_measured(source: Source) -> Measured:
    """A file that no format knows is taken for a table."""
    return next((kind.read for kind in FORMATS if kind.recognises(source)), table.read)(source)

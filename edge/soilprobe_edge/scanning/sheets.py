"""A CSV for each core beside the log, so that any laptop can read the SD card."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.core import Core
from soilprobe_edge.files import make_folder, replacing_in_turn
from soilprobe_edge.log.reader import LogReader, read_log
from soilprobe_edge.log.records import Status
from soilprobe_edge.log.schema import SHEETS
from soilprobe_edge.results.table import depth_table
from soilprobe_edge.scanning.prediction import GRID, logged_bands
from soilprobe_edge.tables import Cell, write_csv

_MOST_LETTERS = 40
_DECIMALS = 5


class CoreSheet:
    """The columns of `results` up to `scan_id`, then the `instrument`, and then the reflectance of each band."""

    def __init__(self, data: Path, core: Core) -> None:
        self.path = _path(data, core)
        self._data = data
        self._bands: dict[str, list[Cell]] = {}

    def write(self, log: LogReader, core: Core) -> None:
        if (renamed := _path(self._data, core)) != self.path and self.path.exists():
            self.path.replace(renamed)
        self.path, profile = renamed, log.profile(core)
        for result in profile.layers:
            if result.status is Status.ACCEPTED and result.scan_id not in self._bands:
                bands = logged_bands(log, result.scan_id).round(_DECIMALS).tolist()
                self._bands[result.scan_id] = [result.instrument, *bands]
        table = depth_table(list(profile.units))
        rows = [
            row.cells + self._bands.get(result.scan_id, [None] * (1 + GRID.bands))
            for row, result in zip(table.rows_of(profile), profile.layers, strict=True)
        ]
        make_folder(self.path.parent)
        # The mark tells Excel that names and notes are UTF-8.
        with (
            replacing_in_turn(self.path) as draft,
            draft.open("w", encoding="utf-8-sig", newline="") as stream,
        ):
            write_csv(stream, [*table.header, "instrument", *(f"{nm:g}" for nm in GRID.centres)], rows)


def renew_sheet(data: Path, log: LogReader, core: Core) -> None:
    """Bring a core's CSV up to date if it has one, under whichever of the core's names it was written."""
    for name in log.names_of(core.id):
        if (sheet := CoreSheet(data, replace(core, name=name))).path.exists():
            # If counts are spoilt, the old sheet holds the only good copy of that spectrum.
            with suppress(DamagedError):
                sheet.write(log, core)


def renew_sheets(data: Path, subjects: Iterable[str]) -> None:
    """After amendments to these cores or notes. They are safe in the log, whatever becomes of a CSV."""
    with suppress(OSError), read_log(data) as log:
        notes = dict(log.connection.execute("SELECT id, core FROM notes").fetchall())
        for core in filter(None, map(log.core, {notes.get(subject, subject) for subject in subjects})):
            renew_sheet(data, log, core)


def _path(data: Path, core: Core) -> Path:
    # Names repeat, and exFAT ignores case and refuses much punctuation.
    name = "_".join(re.findall(r"[\w-]+", core.name)).lstrip("-")[:_MOST_LETTERS] or "core"
    return data / SHEETS / f"{name}-{core.id[:8]}.csv"

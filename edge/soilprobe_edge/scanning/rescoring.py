"""Logged counts through another model. Its predictions are added; the earlier ones stay in the log."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.errors import CoverageError
from soilprobe_edge.log.reader import LogReader, read_log
from soilprobe_edge.log.records import BegunCore, LoggedDepth, Status
from soilprobe_edge.log.writer import LogWriter, write_log
from soilprobe_edge.results.profiles import Selection
from soilprobe_edge.scanning.prediction import logged_spectrum, predict, summarise
from soilprobe_edge.scanning.sheets import CoreSheet

if TYPE_CHECKING:
    from soilprobe_edge.model.predictor import Model


@dataclass(frozen=True)
class Rescored:
    before: LoggedDepth
    estimates: dict[str, Estimate] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    trouble: str | None = None
    """Why there are no new estimates."""


def rescore(
    data: Path, model: "Model", *, core: str | None = None, field: str | None = None
) -> Iterator[Rescored]:
    """Each accepted depth whose standing prediction is not this model's, once its core's new ones are durable."""
    with read_log(data) as reader:
        chosen = Selection((core,) if core else (), (field,) if field else ()).choose(reader)
    return _rescore_cores(data, model, chosen)


def _rescore_cores(data: Path, model: "Model", cores: list[BegunCore]) -> Iterator[Rescored]:
    with write_log(data, renew=False) as log:
        for begun in cores:
            yield from _rescore_core(log, model, begun.id, begun.core)


def _rescore_core(log: LogWriter, model: "Model", core_id: str, core: Core) -> list[Rescored]:
    summary = summarise(model)
    with log.reading() as reader:
        depths = [
            _rescore_depth(reader, model, logged)
            for logged in reader.depths_of(core_id, core)
            if logged.result.status is Status.ACCEPTED and logged.model != summary
        ]
    if made := [(new.before.result.scan_id, new.estimates, new.flags) for new in depths if not new.trouble]:
        log.add_predictions(summary, made)
        if (sheet := CoreSheet(log.folder, core_id, core)).path.exists():
            # If counts are spoilt, the old sheet holds the only good copy of that spectrum.
            with suppress(DamagedError), log.reading() as reader:
                sheet.write(reader)
    return depths


def _rescore_depth(log: LogReader, model: "Model", logged: LoggedDepth) -> Rescored:
    try:
        return Rescored(logged, *predict(model, logged_spectrum(log, logged.result.scan_id)))
    except (CoverageError, DamagedError) as error:
        return Rescored(logged, trouble=str(error))

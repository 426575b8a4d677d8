"""Logged counts through another model. Its predictions are added, and the earlier ones stay in the log."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.flags import CAUTIONS
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.errors import CoverageError, InputError
from soilprobe_edge.log.reader import LogReader, read_log, require_log
from soilprobe_edge.log.records import DepthResult, Status
from soilprobe_edge.log.writer import LogWriter, write_log
from soilprobe_edge.results.export import Selection
from soilprobe_edge.scanning.prediction import logged_spectrum, predict, summarise
from soilprobe_edge.scanning.sheets import CoreSheet
from soilprobe_edge.store.models import ModelStore, open_tested
from soilprobe_edge.tables import Cell

if TYPE_CHECKING:
    from soilprobe_edge.model.predictor import Model

RESCORE_HEADER = (
    "core",
    "top_cm",
    "bottom_cm",
    "target",
    "value",
    "low",
    "high",
    "flags",
    "before",
    "model_before",
)


@dataclass(frozen=True)
class Rescored:
    core: Core
    before: DepthResult
    estimates: dict[str, Estimate] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    trouble: str | None = None
    """Which depth has no new estimates, and why."""

    def rows(self) -> Iterator[list[Cell]]:
        """A row for each target, under `RESCORE_HEADER`. There are none if there was trouble."""
        old = self.before
        flags = ";".join([*(flag for flag in old.flags if flag in CAUTIONS), *self.flags])
        for target, estimate in self.estimates.items():
            before = (was.value, old.model) if (was := old.estimates.get(target)) else (None, None)
            yield [self.core.name, *old.depth, target, *estimate, flags, *before]


def model_to_rescore_with(data: Path, bundle: Path | None) -> "Model":
    """The bundle, once it has passed its self-test, or else the data folder's active model."""
    require_log(data)
    if model := open_tested(bundle) if bundle else ModelStore(data).active():
        return model
    raise InputError(f"no model is installed in {data}: name a .soilmodel file, or install one")


def rescore(
    data: Path, model: "Model", *, core: str | None = None, field: str | None = None
) -> Iterator[Rescored]:
    """Predict again each accepted depth whose standing prediction is not this model's, in all cores or the named.

    The work is done as the results are taken, and each comes once its core's new predictions are durable.
    """
    with read_log(data) as reader:
        chosen = Selection((core,) if core else (), (field,) if field else ()).choose(reader)
    return _rescore_cores(data, model, chosen)


def table_rows(depths: Iterable[Rescored]) -> Iterator[list[Cell]]:
    """The rows of all the depths. If some could not be rescored, it raises once the rest have been."""
    troubles = []
    for new in depths:
        troubles += [new.trouble] if new.trouble else []
        yield from new.rows()
    if troubles:
        raise InputError(f"{len(troubles):,} could not be rescored, such as {troubles[0]}")


def _rescore_cores(data: Path, model: "Model", cores: list[Core]) -> Iterator[Rescored]:
    with write_log(data, renew=False) as log:
        for core in cores:
            yield from _rescore_core(log, model, core)


def _rescore_core(log: LogWriter, model: "Model", core: Core) -> list[Rescored]:
    with log.reading() as reader:
        depths = [
            _rescore_depth(reader, model, core, result)
            for result in reader.profile(core).layers
            if result.status is Status.ACCEPTED and result.model != model.sha256
        ]
    if made := [(new.before.scan_id, new.estimates, new.flags) for new in depths if not new.trouble]:
        log.add_predictions(summarise(model), made)
        if (sheet := CoreSheet(log.folder, core)).path.exists():
            # If counts are spoilt, the old sheet holds the only good copy of that spectrum.
            with suppress(DamagedError), log.reading() as reader:
                sheet.write(reader, core)
    return depths


def _rescore_depth(log: LogReader, model: "Model", core: Core, result: DepthResult) -> Rescored:
    try:
        spectrum, probe = logged_spectrum(log, result.scan_id), log.probe_of(result.scan_id)
        return Rescored(core, result, *predict(model, spectrum, core.field, probe))
    except (CoverageError, DamagedError) as error:
        return Rescored(core, result, trouble=f"{core.name} {result.label}, because {error}")

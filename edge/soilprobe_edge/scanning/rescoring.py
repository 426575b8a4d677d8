"""Logged counts through another model. Its predictions are added, and the earlier ones stay in the log."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.flags import CAUTIONS
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.errors import CoverageError, InputError
from soilprobe_edge.log.reader import LogReader, read_log, require_log
from soilprobe_edge.log.records import DepthResult, ModelSummary, Status
from soilprobe_edge.log.writer import LogWriter, write_log
from soilprobe_edge.results.export import Selection
from soilprobe_edge.scanning.prediction import logged_spectrum, predict, summarise
from soilprobe_edge.scanning.sheets import renew_sheet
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
            before = (was.value, old.model_of(target)) if (was := old.estimates.get(target)) else (None, None)
            yield [self.core.name, *old.depth, target, *estimate, flags, *before]


def model_to_rescore_with(data: Path, bundle: Path | None) -> "Model":
    """The bundle, once it has passed its self-test, or else the data folder's active model."""
    require_log(data)
    if model := open_tested(bundle) if bundle else ModelStore(data).active():
        return model
    raise InputError(f"no model is installed in {data}: name a .soilmodel file, or install one")


def rescore(data: Path, model: "Model", selection: Selection | None = None) -> Iterator[Rescored]:
    """Predict again each accepted depth whose newest prediction is not this model's, in all cores or the chosen.

    The work is done as the results are taken, and each comes once its core's new predictions are durable.
    """
    with read_log(data) as reader:
        chosen = (selection or Selection()).choose(reader)
    return _rescore_cores(data, model, chosen)


def keep_predictions(
    data: Path, model: ModelSummary, by_scan: Mapping[str, tuple[dict[str, Estimate], Sequence[str]]]
) -> int:
    """Add predictions that were made elsewhere as their scans' newest, in one commit, and give their number.

    `by_scan` has the estimates and the model's flags, by scan id. Scans that do not stand in this log are passed
    over, and so are those that have these very predictions already.
    """
    require_log(data)
    with write_log(data, renew=False) as log:
        with log.reading() as reader:
            changed = {
                result.scan_id: core
                for core in reader.cores()
                for result in reader.profile(core).layers
                if (new := by_scan.get(result.scan_id))
                and not (result.model == model.sha256 and new[0].items() <= result.estimates.items())
            }
        log.add_predictions(model, [(scan, *by_scan[scan]) for scan in changed])
        for core in {core.id: core for core in changed.values()}.values():
            _renew_sheet(log, core)
    return len(changed)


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
        _renew_sheet(log, core)
    return depths


def _renew_sheet(log: LogWriter, core: Core) -> None:
    with log.reading() as reader:
        renew_sheet(log.folder, reader, core)


def _rescore_depth(log: LogReader, model: "Model", core: Core, result: DepthResult) -> Rescored:
    try:
        spectrum = logged_spectrum(log, result.scan_id)
        estimates, flags = predict(model, spectrum, core.field, result.instrument)
        # A value that the scan's own lab value went into would make the model's error look too small.
        held_out = {name: Estimate(*one) for name, one in model.own_scans.get(result.scan_id, {}).items()}
        return Rescored(core, result, estimates | held_out, flags)
    except (CoverageError, DamagedError) as error:
        return Rescored(core, result, trouble=f"{core.name} {result.label}, because {error}")

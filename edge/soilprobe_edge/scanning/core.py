"""A core in progress, new or resumed. All but the spots of the present depth are in the log."""

import difflib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from soilprobe_edge.database import StorageError
from soilprobe_edge.domain.core import Core, field_key, require_line
from soilprobe_edge.domain.depth import Depth, DepthPlan
from soilprobe_edge.domain.position import median_position
from soilprobe_edge.errors import BundleError, CoverageError, InputError, SoilprobeError
from soilprobe_edge.log.amendments import Property
from soilprobe_edge.log.plans import point_named
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import DepthResult, Placement, RawScan, Status, pending_depths
from soilprobe_edge.log.writer import LogWriter
from soilprobe_edge.scanning.corrections import Corrections
from soilprobe_edge.scanning.depths import describe_plan, require_plan
from soilprobe_edge.scanning.prediction import Spectrum, logged_spectrum, predict, summarise
from soilprobe_edge.scanning.reflectance import Reflectometer
from soilprobe_edge.scanning.sheets import CoreSheet
from soilprobe_edge.store.models import ModelStore

if TYPE_CHECKING:
    from soilprobe_edge.model.predictor import Model

_RECENT_CORES = 200
_RECENT_TWINS = 5


class CoreInProgress:
    """`results` and `pending` are replaced, never changed, so any thread may read them."""

    def __init__(self, log: LogWriter, models: ModelStore, wanted: Core, *, new: bool, reopen: bool) -> None:
        field = None if wanted.field is None else require_line(wanted.field, "name a field")
        wanted = replace(wanted, name=require_line(wanted.name, "name a core"), field=field)
        self.model: Model | None = None
        self.model_error: SoilprobeError | None = None
        self.spots: list[Placement] = []
        self.results: dict[Depth, DepthResult] = {}
        self.pending: Sequence[Depth] = ()
        self.skipped: Depth | None = None
        """The depth that has just been passed over, to which `redo` is the way back."""
        self._excluded: Sequence[DepthResult] = ()
        self._last_scanned: Depth | None = None
        self._log = log
        self._sheet: CoreSheet | None = None
        self._in_sheet: dict[Depth, DepthResult] = {}
        self._set_aside: dict[Depth, DepthResult] = {}
        with log.reading() as reader:
            resumed = None if new else _core_to_resume(reader, wanted, reopen=reopen)
            self._repeats_a_name = not resumed and _last_of_its_name(reader, wanted) is not None
            if not resumed and not wanted.point:
                wanted = replace(wanted, point=point_named(reader, wanted.name, wanted.field))
        self.resumed = resumed is not None
        if resumed:
            self.core = resumed
            self._resume(models)
        else:
            self._begin(models, wanted)

    @property
    def id(self) -> str:
        return self.core.id

    @property
    def plan(self) -> DepthPlan:
        return self.core.plan

    @property
    def opening_notices(self) -> tuple[str, ...]:
        twice = f"The log already has a core named {self.core.name}. Both will be kept."
        return (twice,) * self._repeats_a_name + self._model_notices

    @property
    def _model_notices(self) -> tuple[str, ...]:
        error = self.model_error
        return (f"Spectra will be logged without predictions, because {error}.",) if error else ()

    def check_coverage(self, meter: Reflectometer) -> tuple[str, ...]:
        """Drop a model that needs pixels which this white did not reach, and say so."""
        try:
            if self.model:
                self.model.require_coverage(meter.wavelengths)
        except CoverageError as error:
            self.model, self.model_error = None, error
            return self._model_notices
        return ()

    def record(self, scan: RawScan, spectrum: Spectrum | None = None) -> DepthResult:
        """The counts are made safe first, so that nothing a model does can lose them."""
        if self.resumed and scan.depth not in self._unfinished and not self.core.position:
            scan = replace(scan, position=None)  # It may be in the shed, and would pass for the hole's.
        notes = tuple(note.text for note in self._notes if note.depth == scan.depth)
        result, self.skipped = replace(self._log.add_scan(self.id, scan), notes=notes), None
        if scan.status is Status.ACCEPTED and any(one.depth == scan.depth for one in self._excluded):
            self._log.amend(self.id, Property.EXCLUDED, False, scan.depth, "scanned again")
            self._excluded = [one for one in self._excluded if one.depth != scan.depth]
        self._keep(result)
        if scan.status is not Status.REJECTED:
            self._move_on()
        result = self._predict(result, spectrum) if spectrum else result
        if not self.pending:
            self._fix_position()
        return result

    def skip(self) -> DepthResult | None:
        """A depth that has been scanned, well or badly, keeps that scan."""
        depth = self.pending[0]
        if depth in self.results:
            result = None
            self._move_on()
            if not self.pending:
                self._fix_position()
        else:
            result = self.record(RawScan(depth, self.plan[depth], Status.SKIPPED))
        self.skipped = depth
        return result

    def redo(self, depth: Depth | None) -> None:
        """By default, the depth that has been begun, or else the last one."""
        begun = self.pending and (self.spots or self.pending[0] in self.results)
        depth = depth or (self.pending[0] if begun else self._last_scanned)
        if depth is None or depth not in self.plan:
            raise InputError("there is no such depth to scan again: name one of this core's")
        self.pending, self.spots = (depth, *(other for other in self.pending if other != depth)), []
        self.skipped = None

    def note(self, text: str, depth: Depth | None, key: str | None = None) -> None:
        Corrections(self._log, self.id).add_note(text, depth, key)
        self.reload()

    def end(self, reason: str) -> None:
        Corrections(self._log, self.id).end(reason)
        self.refresh()

    def set_depths(self, plan: DepthPlan) -> None:
        Corrections(self._log, self.id).set_depths(plan)
        self.refresh()

    def reload(self) -> None:
        with self._log.reading() as reader:
            profile = reader.profile(self.core)
        self._notes, self._excluded = profile.written, profile.excluded
        self.results = self._set_aside | {result.depth: result for result in profile.layers}

    def refresh(self) -> None:
        """Take in the corrections that were made meanwhile. The depth in hand keeps its spots, unless it has gone."""
        before, was_due, in_hand = self.core, self._unfinished, self.pending[:1]
        with self._log.reading() as reader:
            self.core = reader.core(self.id) or before
        self.reload()
        due = self._unfinished
        # What was passed over stays so, and what was to be scanned again still is.
        again = [depth for depth in self.pending if depth not in was_due and depth in self.results]
        again = again if self.core.ended == before.ended else []
        self.pending = (
            *(depth for depth in again if depth in self.plan),
            *(depth for depth in due if depth in self.pending or depth not in was_due),
        )
        if self.pending[:1] != in_hand:
            self.spots = []
        if not self.pending:
            self._fix_position()

    @property
    def _unfinished(self) -> tuple[Depth, ...]:
        return pending_depths(self.core, self.results.values(), self._excluded)

    def update_sheet(self) -> None:
        if (self.results or self._excluded) and self.results is not self._in_sheet:
            self._in_sheet = self.results
            self._sheet = self._sheet or CoreSheet(self._log.folder, self.core)
            with self._log.reading() as reader:
                self._sheet.write(reader, self.core)

    def move_to_new_log(self) -> None:
        """What was scanned stays with the old log and its sheet. The rest is logged as a core of the same name."""
        self._set_aside = self._in_sheet = self.results
        self._sheet = None
        self._log_core(replace(self.core, position=None))

    def _log_core(self, core: Core) -> None:
        self.core = replace(core, id=self._log.add_core(core, summarise(self.model) if self.model else None))

    def _fix_position(self) -> None:
        """When a core is finished or taken up again, its scans so far say where the hole is. Later ones may not."""
        if not self.core.position and (
            hole := median_position(result.position for result in self.results.values())
        ):
            self._log.add_position(self.id, hole)
            self.core, self._in_sheet = replace(self.core, position=hole), {}

    def _find_pending(self) -> None:
        self.reload()
        self.pending = self._unfinished
        self._last_scanned = max(self.results.keys() - set(self.pending), default=None)

    def _begin(self, models: ModelStore, wanted: Core) -> None:
        require_plan(wanted.plan)
        self._load_model(models, None)
        self._log_core(replace(wanted, model_sha256=self.model.sha256 if self.model else None))
        self._find_pending()

    def _resume(self, models: ModelStore) -> None:
        self._find_pending()
        self._fix_position()
        self._load_model(models, self.core.model_sha256)
        # The power may have failed between a scan and its prediction.
        for result in self.results.values():
            if result.status is Status.ACCEPTED and not result.estimates and self.model:
                with self._log.reading() as reader:
                    spectrum = logged_spectrum(reader, result.scan_id)
                with suppress(CoverageError):  # The next white reports it.
                    self._predict(result, spectrum)

    def _load_model(self, models: ModelStore, sha256: str | None) -> None:
        try:
            self.model = models.stored(sha256) if sha256 else models.active()
        except (BundleError, StorageError) as error:
            self.model_error = error

    def _predict(self, result: DepthResult, spectrum: Spectrum) -> DepthResult:
        if self.model:
            estimates, flags = predict(self.model, spectrum, self.core.field, result.instrument)
            model = summarise(self.model)
            self._log.add_predictions(model, [(result.scan_id, estimates, flags)])
            flags = (*result.flags, *flags)
            result = replace(result, estimates=estimates, units=model.units, flags=flags, model=model.sha256)
            self._keep(result)
        return result

    def _keep(self, result: DepthResult) -> None:
        """A try that failed does not displace a good one."""
        standing = self.results.get(result.depth)
        if result.status is Status.ACCEPTED or not standing or standing.status is not Status.ACCEPTED:
            self.results = self.results | {result.depth: result}

    def _move_on(self) -> None:
        self._last_scanned, self.pending, self.spots = self.pending[0], self.pending[1:], []


class OtherCoreError(InputError):
    """The name belongs to a core with other depths, or of another field or survey."""


def _last_of_its_name(log: LogReader, wanted: Core, *, reopen: bool = True) -> Core | None:
    """Of several, the last that is as asked for and unfinished, so that a later one never bars the way to it."""
    named = log.named(wanted.name, emulated=wanted.emulated, synthetic_soil=wanted.synthetic_soil)
    alike = [core for core in named if _difference(wanted, core) is None]
    recent = (core for core in reversed(alike[-_RECENT_TWINS:]) if log.profile(core).unfinished)
    return (None if reopen else next(recent, None)) or next(reversed(alike or named), None)


def _core_to_resume(log: LogReader, wanted: Core, *, reopen: bool) -> Core | None:
    """None if `wanted` is a new core. With no plan, or with `reopen`, it must be an old one, finished or not."""
    if wanted.id:
        core = log.core(wanted.id)
        if not core or (core.emulated, core.synthetic_soil) != (wanted.emulated, wanted.synthetic_soil):
            raise InputError("this core cannot be taken up here, where emulated and real scans would mix")
        if core.excluded:
            raise InputError(f"core {core.name} is excluded: bring it back first")
        return core
    must_be_old = reopen or not wanted.plan
    if (logged := _last_of_its_name(log, wanted, reopen=reopen)) is None:
        if must_be_old:
            raise InputError(f"the log has no such core {wanted.name} to go on with: {_remedy(log, wanted)}")
        return None
    profile = log.profile(logged)
    if (difference := _difference(wanted, logged)) is None:
        return logged if must_be_old or profile.unfinished else None
    # Mistyped depths must not leave a half-scanned core behind.
    if must_be_old or (profile.layers and profile.unfinished):
        raise OtherCoreError(
            f"core {wanted.name} was begun {difference}: go on with it as it is, or use another name"
        )
    return None


def _difference(wanted: Core, logged: Core) -> str | None:
    if wanted.plan and wanted.plan != logged.plan:
        return f"with other depths ({describe_plan(logged.plan)})"
    if wanted.field is not None and field_key(wanted.field) != field_key(logged.field):
        return f"in the field {logged.field}" if logged.field else "with no field"
    if wanted.survey and field_key(wanted.survey) != field_key(logged.survey):
        return f"in the survey {logged.survey}" if logged.survey else "in the survey of its date"
    return None


def _remedy(log: LogReader, wanted: Core) -> str:
    recent = islice(log.recent_cores(), _RECENT_CORES)
    names = {core.name.casefold(): core.name for core in recent if core.emulated == wanted.emulated}
    close = difflib.get_close_matches(wanted.name.casefold(), names, 1)
    return (
        f"did you mean {names[close[0]]}? If not, give its depths" if close else "begin it, with its depths"
    )

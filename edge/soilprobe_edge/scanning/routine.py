"""The one scan routine. A terminal, a button or a page shows `step`, and calls an action when told to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, replace
from pathlib import Path

from soilprobe_bridge.drivers.wiring import Wiring
from soilprobe_bridge.errors import InstrumentError
from soilprobe_bridge.probe import Probe, open_probe
from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth, DepthPlan, depth_label
from soilprobe_edge.domain.flags import REMEDIES, WHITE_DRIFTED
from soilprobe_edge.domain.position import Position
from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.log.records import RawScan, Status
from soilprobe_edge.log.stamps import Stamp
from soilprobe_edge.log.writer import LogWriter, write_log
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.checks import depth_fault, spot_fault
from soilprobe_edge.scanning.core import CoreInProgress
from soilprobe_edge.scanning.exposure import BadReferenceError
from soilprobe_edge.scanning.prediction import spectrum_of
from soilprobe_edge.scanning.referencing import Referencing, UnsettledError
from soilprobe_edge.scanning.standard import DailyCheck
from soilprobe_edge.scanning.steps import Kind, Stage, Step, StepOutcome, cue_for, step_for
from soilprobe_edge.scanning.warm_up import WarmUp
from soilprobe_edge.sd_card import CardState, card_status
from soilprobe_edge.store.models import ModelStore

_MOST_TROUBLES_PER_DEPTH = 3


class Routine:
    """One thread calls the actions. Any other may read `step` and `core` meanwhile.

    A fault of the instruments is an outcome's `trouble`, and `step` then says how to go on. Only a request that
    makes no sense, or a log that cannot be written, raises.
    """

    def __init__(
        self, probe: Probe, log: LogWriter, models: ModelStore, settings: ProbeSettings, stage: Stage | None
    ) -> None:
        self.probe = probe
        self.settings = settings
        self.core: CoreInProgress | None = None
        self.step: Step
        self.stopping = False
        self._log = log
        self._models = models
        self._stage = stage
        self._warm_up = WarmUp(probe, settings.nir)
        self._referencing = Referencing(probe, log, settings)
        self._standard = DailyCheck(probe, log, settings)
        self._upkeep = _Upkeep(log)
        self._notices = [self._upkeep.damage_notice()] if log.set_aside_in else []
        self._plan_step()

    def open_core(
        self,
        name: str,
        plan: DepthPlan | None = None,
        *,
        field: str | None = None,
        survey: str | None = None,
        new: bool = False,
        reopen: bool = False,
        point: tuple[str, str] | None = None,
        core_id: str = "",
    ) -> CoreInProgress:
        """Go on with the last core of this name if it is unfinished, or else begin one.

        `new` always begins one. With `reopen`, or with no plan, it goes on even with a finished one. `core_id` takes
        up that very core. `point` is as in `Core`; by default, it is the plan's point of this name and field.
        """
        synthetic = self._stage is not None and self._stage.synthetic_soil
        wanted = Core(
            name,
            plan or {},
            field,
            emulated=self.probe.emulated,
            synthetic_soil=synthetic,
            survey=survey or None,
            point=point,
            id=core_id,
        )

        def begin() -> CoreInProgress:
            core = CoreInProgress(self._log, self._models, wanted, new=new, reopen=reopen)
            self._standard.review()
            return core

        try:
            core = begin()
        except DamagedError:
            self.core = None
            self._renew_log()
            core = begin()
        self.core, self.stopping = core, False
        self._referencing.take_up(core.core)
        if self._referencing.current:
            core.check_coverage(self._referencing.current.meter)
        self._notices += self._upkeep.tend(core)
        self._plan_step()
        return core

    def advance(self) -> StepOutcome:
        """Take the step that `step` asks for."""
        return self._act(self._take_step)

    def skip(self) -> StepOutcome:
        """Leave out this depth, check or wait. A white or a dark cannot be skipped."""
        return self._act(self._skip_step)

    def redo(self, depth: Depth | None = None) -> StepOutcome:
        """Scan a depth again: by default the one that has been begun, or else the last. Its old scan is kept."""

        def go_back() -> None:
            self._open_core.redo(depth)
            self.stopping = False

        return self._act(go_back)

    def stop(self) -> StepOutcome:
        """Leave the rest of the core for later. The closing white is still asked for, unless this comes again."""

        def wind_up() -> None:
            if self.step.kind is Kind.CLOSING_WHITE or not self._referencing.current:
                self._referencing.waive_closing()
            self.stopping = True
            self._drop_spots()

        return self._act(wind_up)

    def new_white(self) -> StepOutcome:
        """Ask for a new white and dark before the next scan."""
        return self._act(self._referencing.expire)

    def check_standard(self) -> StepOutcome:
        """Ask for the standard before the next scan."""
        return self._act(self._standard.request)

    def note(self, text: str, depth: Depth | None = None, key: str | None = None) -> StepOutcome:
        """On a depth, or on the core as a whole. A `key` that comes again adds nothing."""
        return self._act(lambda: self._open_core.note(text, depth, key))

    def end(self, reason: str) -> StepOutcome:
        """No more depths will come, for a reason such as rock. The closing white is still asked for."""
        return self._act(lambda: self._open_core.end(reason))

    def set_depths(self, plan: DepthPlan) -> StepOutcome:
        """Change the depths that are still to come."""
        return self._act(lambda: self._open_core.set_depths(plan))

    def refresh(self) -> StepOutcome:
        """Take in the corrections that were made to the open core from elsewhere."""
        return self._act(lambda: self._open_core.refresh())

    @property
    def _open_core(self) -> CoreInProgress:
        if self.core is None:
            raise InputError("no core is being scanned: begin one first")
        return self.core

    def _act(self, action: Callable[[], StepOutcome | None]) -> StepOutcome:
        taken, outcome, failures = self.step, StepOutcome(), []
        try:
            outcome = action() or outcome
        except BadReferenceError as error:
            outcome = StepOutcome(trouble=str(error))
            if isinstance(error, UnsettledError):
                self._start_afresh()
        except InstrumentError as error:
            outcome, failures = StepOutcome(trouble=str(error)), [str(error)]
            self._start_afresh()
        except DamagedError:
            outcome = StepOutcome(trouble="the log was damaged, and a new one has been begun: go on as asked")
            self._renew_log()
        finally:
            self._plan_step()
        if self.core and self.step.kind is Kind.DONE and taken.kind is not Kind.DONE:
            with suppress(DamagedError):  # Whatever next writes to the log deals with that.
                self.core.reload()  # Depths that are left unchecked are marked so from here on.
        if outcome.trouble and self.step.automatic:
            # Trouble waits for a person, or an automatic step that keeps failing would never end.
            self.step = replace(self.step, request="See that all is well", automatic=False)
        if faults := self.probe.take_retries() + failures:
            self._log.add_faults(faults, emulated=self.probe.emulated)
        notices, self._notices = (*self._notices, *self._upkeep.tend(self.core)), []
        if cue := cue_for(taken, outcome, self.step):
            self.probe.controls.give(cue)
        return replace(outcome, notices=notices)

    def _plan_step(self) -> None:
        self.step = step_for(self._next_kind(), self.core, self._warm_up, self.settings)

    def _next_kind(self) -> Kind:
        core, referencing = self.core, self._referencing
        if self.stopping or not (self._standard.requested or (core and core.pending)):
            if not referencing.awaits_closing:
                return Kind.DONE
            return Kind.CLOSING_WHITE if self._warm_up.done else Kind.WARM_UP
        if not self._warm_up.done:
            return Kind.WARM_UP
        if referencing.awaits_dark:
            return Kind.DARK
        if referencing.is_due(mid_depth=bool(core and core.spots)):
            return Kind.WHITE
        return Kind.STANDARD if self._standard.is_due else Kind.SOIL

    def _take_step(self) -> StepOutcome | None:
        step = self.step
        if step.kind in (Kind.SOIL, Kind.STANDARD) and self._referencing.is_due(mid_depth=True):
            return StepOutcome(
                trouble="the white has grown too old while the probe waited: take a new one first"
            )
        if self._stage:
            self._stage.present(step)
        match step.kind:
            case Kind.WARM_UP:
                self._warm_up.wait_a_little()
            case Kind.WHITE:
                self._check_white()
                self._drop_spots()
                self._referencing.take_white()
            case Kind.DARK:
                self._take_dark()
            case Kind.STANDARD:
                assert self._referencing.current
                self._notices.append(self._standard.take(self._referencing.current))
            case Kind.SOIL:
                return self._scan_spot()
            case Kind.CLOSING_WHITE:
                self._check_white()
        return None

    def _skip_step(self) -> StepOutcome | None:
        match self.step.kind:
            case Kind.WARM_UP:
                self._warm_up.waive_lamp()
            case Kind.STANDARD:
                self._standard.waive()
            case Kind.SOIL:
                core = self._open_core
                label, result = depth_label(core.pending[0], core.plan[core.pending[0]]), core.skip()
                self._notices.append(f"Skipped {label}{'' if result else ', where the earlier scan stands'}.")
                return StepOutcome(result=result)
            case Kind.CLOSING_WHITE:
                self._referencing.waive_closing()
            case _:
                raise InputError(
                    "this step cannot be skipped: no scan means anything without a white and a dark"
                )
        return None

    def _check_white(self) -> None:
        if (drift := self._referencing.check_interrupted_white()) is not None:
            self._notices.append(
                f"The white is {drift:+.1%} off the one before the break, so the depths scanned with that one "
                "stay unchecked. They are best scanned again."
            )
        drift = self._referencing.check_white()
        if (core := self.core) is None:
            return
        before = {depth for depth, result in core.results.items() if WHITE_DRIFTED in result.flags}
        core.reload()
        if drift is not None:
            flagged = [
                result.label
                for depth, result in core.results.items()
                if WHITE_DRIFTED in result.flags and depth not in before
            ]
            advice = f" Flagged, and best scanned again: {', '.join(flagged)}." if flagged else ""
            self._notices.append(f"The white has drifted by {drift:+.1%}.{advice}")

    def _take_dark(self) -> None:
        references = self._referencing.take_dark()
        self._standard.review()
        if self.core:
            self._notices += self.core.check_coverage(references.meter)

    def _scan_spot(self) -> StepOutcome:
        outcome = _read_spot(
            self.probe, self.settings, self._referencing, self._open_core, self._standard.cautions
        )
        if outcome.result and "cooler" in outcome.result.flags:
            self._start_afresh()
        elif (result := outcome.result) and not outcome.trouble and self.probe.gps and not result.position:
            self._notices.append(f"{result.label} is saved with no GPS position.")
        return outcome

    def _renew_log(self) -> None:
        self._log.renew()
        self._notices.append(self._upkeep.damage_notice())
        self._start_afresh()
        self._referencing.forget()  # The white and the dark were in the old one.
        if self.core:
            self.core.move_to_new_log()

    def _start_afresh(self) -> None:
        """A unit may have been without power, so nothing measured before can be combined with what comes."""
        self._referencing.interrupt()
        self._warm_up.restart()
        self._drop_spots()

    def _drop_spots(self) -> None:
        """All of a depth's spots must share one white and one dark."""
        if self.core:
            self.core.spots = []


@contextmanager
def open_routine(
    data: Path, settings: ProbeSettings, wiring: Wiring, stage: Stage | None = None
) -> Iterator[Routine]:
    """Open the instruments and the data folder's log. The devices are this process's until the block ends."""
    with (
        open_probe(settings, wiring) as probe,
        write_log(data, lambda: Stamp.now(probe.gps.time() if probe.gps else None)) as log,
    ):
        yield Routine(probe, log, ModelStore(data), settings, stage)


def _read_spot(
    probe: Probe,
    settings: ProbeSettings,
    referencing: Referencing,
    core: CoreInProgress,
    cautions: tuple[str, ...],
) -> StepOutcome:
    """Read one spot of soil. A depth's last spot, or a bad one, is logged. `cautions` flag an accepted scan."""
    references = referencing.current
    assert references
    placement = probe.read(settings.routine.frames)
    spots = (*core.spots, placement)
    fault = spot_fault(references.meter, placement, core.spots, settings.checks)
    if not fault:
        referencing.note_scan(placement)
        if len(spots) < settings.routine.replicates:
            core.spots = list(spots)
            return StepOutcome()
        if fault := depth_fault(references.meter, spots, settings.checks):
            core.spots = []

    depth = core.pending[0]
    scan = RawScan(
        depth,
        core.plan[depth],
        Status.REJECTED if fault else Status.ACCEPTED,
        (fault,) if fault else cautions,
        references.id,
        references.meter.references.calibrations,
        spots,
        Position(*astuple(fix)) if probe.gps and (fix := probe.gps.position()) else None,
    )
    result = core.record(scan, None if fault else spectrum_of(references.meter, spots))
    trouble = f"{result.label} rejected, because {REMEDIES[fault]}" if fault else None
    return StepOutcome(trouble=trouble, result=result)


class _Upkeep:
    """Looks after the SD card between steps. What goes wrong here is reported, and never stops the scanning."""

    def __init__(self, log: LogWriter) -> None:
        self._log = log
        self._warned: tuple[CoreInProgress | None, CardState] | None = None

    def tend(self, core: CoreInProgress | None) -> Iterator[str]:
        """Bring the core's CSV up to date, and warn about the SD card: once a core, and when it gets worse."""
        try:
            if core:
                core.update_sheet()
        except (OSError, SoilprobeError) as error:
            yield f"The scans are in the log, but the core's CSV is behind it ({error})."
        card = card_status(self._log.folder)
        if card.state is not CardState.OK and self._warned != (core, card.state):
            yield f"The SD card needs care: {card.message}."
        self._warned = core, card.state

    def damage_notice(self) -> str:
        return (
            f"A damaged log is kept in {self._log.set_aside_in or self._log.folder}, and scanning goes on in a "
            "new one. `soilprobe recover` copies back what can be read."
        )


def run_unattended(routine: Routine) -> Iterator[StepOutcome]:
    """Finish the open core with nobody there to help.

    A depth that is rejected stays so. Other trouble is tried again a few times.
    """
    troubles, rejected = 0, None
    while (step := routine.step).kind is not Kind.DONE:
        # On a real probe, nobody is there to present the standard.
        needs_hands = step.kind is Kind.STANDARD and not routine.probe.emulated
        outcome = (
            routine.skip() if needs_hands or (rejected and step.depth == rejected) else routine.advance()
        )
        if outcome.result:
            troubles, rejected = 0, outcome.result.depth if outcome.trouble else None
        elif outcome.trouble and (troubles := troubles + 1) == _MOST_TROUBLES_PER_DEPTH:
            raise SoilprobeError(outcome.trouble)
        yield outcome

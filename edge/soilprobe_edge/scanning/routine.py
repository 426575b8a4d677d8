"""The one scan routine. A terminal, a button or a page shows `step`, and calls an action when told to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from soilprobe_bridge.drivers.wiring import Wiring
from soilprobe_bridge.errors import InstrumentError
from soilprobe_bridge.probe import Probe, open_probe
from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth, DepthPlan
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.stamps import Stamp
from soilprobe_edge.log.writer import LogWriter, write_log
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.scanning.core import CoreInProgress
from soilprobe_edge.scanning.exposure import BadReferenceError
from soilprobe_edge.scanning.prompts import cue_for, step_for
from soilprobe_edge.scanning.referencing import Referencing, UnsettledError
from soilprobe_edge.scanning.spots import scan_spot
from soilprobe_edge.scanning.standard import DailyCheck
from soilprobe_edge.scanning.steps import Kind, Outcome, Stage, Step
from soilprobe_edge.scanning.upkeep import Upkeep
from soilprobe_edge.scanning.warm_up import WarmUp
from soilprobe_edge.store.models import ModelStore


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
        self._upkeep = Upkeep(log)
        self._notices = [self._upkeep.damage_notice()] if log.set_aside_in else []
        self._plan_step()

    def open_core(
        self,
        name: str,
        plan: DepthPlan | None = None,
        *,
        field: str | None = None,
        new: bool = False,
        reopen: bool = False,
    ) -> CoreInProgress:
        """Go on with the last core of this name if it is unfinished, or else begin one.

        `new` always begins one. With `reopen`, or with no plan, it goes on even with a finished one.
        """
        synthetic = self._stage is not None and self._stage.synthetic_soil
        wanted = Core(name, plan or {}, field, emulated=self.probe.emulated, synthetic_soil=synthetic)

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
        if self._referencing.current:
            core.check_coverage(self._referencing.current.meter)
        self._notices += self._upkeep.tend(core)
        self._plan_step()
        return core

    def advance(self) -> Outcome:
        return self._act(self._take_step)

    def skip(self) -> Outcome:
        return self._act(self._skip_step)

    def redo(self, depth: Depth | None = None) -> Outcome:
        """Scan a depth again: by default the one that has been begun, or else the last. Its old scan is kept."""

        def go_back() -> None:
            self._open_core.redo(depth)
            self.stopping = False

        return self._act(go_back)

    def stop(self) -> Outcome:
        """Leave the rest of the core for later. The closing white is still asked for, unless this comes again."""

        def wind_up() -> None:
            if self.step.kind is Kind.CLOSING_WHITE:
                self._referencing.waive_closing()
            self.stopping = True
            self._drop_spots()

        return self._act(wind_up)

    def new_white(self) -> Outcome:
        return self._act(self._referencing.expire)

    def check_standard(self) -> Outcome:
        return self._act(self._standard.request)

    def note(self, text: str, depth: Depth | None = None) -> Outcome:
        """On a depth, or on the core as a whole."""
        return self._act(lambda: self._open_core.note(text, depth))

    @property
    def _open_core(self) -> CoreInProgress:
        if self.core is None:
            raise InputError("no core is being scanned: begin one first")
        return self.core

    def _act(self, action: Callable[[], Outcome | None]) -> Outcome:
        taken, outcome, failures = self.step, Outcome(), []
        try:
            outcome = action() or outcome
        except BadReferenceError as error:
            outcome = Outcome(trouble=str(error))
            if isinstance(error, UnsettledError):
                self._start_afresh()
        except InstrumentError as error:
            outcome, failures = Outcome(trouble=str(error)), [str(error)]
            self._start_afresh()
        except DamagedError:
            outcome = Outcome(trouble="the log was damaged, and a new one has been begun: go on as asked")
            self._renew_log()
        finally:
            self._plan_step()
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
            return Kind.CLOSING_WHITE if referencing.awaits_closing else Kind.DONE
        if not self._warm_up.done:
            return Kind.WARM_UP
        if referencing.awaits_dark:
            return Kind.DARK
        if referencing.is_due(mid_depth=bool(core and core.spots)):
            return Kind.WHITE
        return Kind.STANDARD if self._standard.is_due else Kind.SOIL

    def _take_step(self) -> Outcome | None:
        step = self.step
        if step.kind in (Kind.SOIL, Kind.STANDARD) and self._referencing.is_due(mid_depth=True):
            return Outcome(trouble="the white has grown too old while the probe waited: take a new one first")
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

    def _skip_step(self) -> Outcome | None:
        match self.step.kind:
            case Kind.WARM_UP:
                self._warm_up.waive_lamp()
            case Kind.STANDARD:
                self._standard.waive()
            case Kind.SOIL:
                return Outcome(result=self._open_core.skip())
            case Kind.CLOSING_WHITE:
                self._referencing.waive_closing()
            case _:
                raise InputError(
                    "this step cannot be skipped: no scan means anything without a white and a dark"
                )
        return None

    def _check_white(self) -> None:
        if (drift := self._referencing.check_white()) is not None:
            core = self._open_core
            before = core.results
            core.reload()
            flagged = [result.label for depth, result in core.results.items() if result != before.get(depth)]
            advice = f" Flagged, and best scanned again: {', '.join(flagged)}." if flagged else ""
            self._notices.append(f"The white has drifted by {drift:+.1%}.{advice}")

    def _take_dark(self) -> None:
        references = self._referencing.take_dark()
        self._standard.review()
        if self.core:
            self._notices += self.core.check_coverage(references.meter)

    def _scan_spot(self) -> Outcome:
        outcome = scan_spot(
            self.probe, self.settings, self._referencing, self._open_core, self._standard.cautions
        )
        if outcome.result and "cooler" in outcome.result.flags:
            self._start_afresh()
        return outcome

    def _renew_log(self) -> None:
        self._log.renew()
        self._notices.append(self._upkeep.damage_notice())
        self._start_afresh()  # The white and the dark were in the old one.
        if self.core:
            self.core.move_to_new_log()

    def _start_afresh(self) -> None:
        """A unit may have been without power, so nothing measured before can be combined with what comes."""
        self._referencing.forget()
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
    """The devices are this process's until the block ends."""
    with (
        open_probe(settings, wiring) as probe,
        write_log(data, lambda: Stamp.now(probe.gps.time() if probe.gps else None)) as log,
    ):
        yield Routine(probe, log, ModelStore(data), settings, stage)

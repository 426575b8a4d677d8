"""What each page shows. Results are read from the log, so the page shows only what is on the card."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.depth import Depth, depth_label
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import BegunCore, DepthResult, Status
from soilprobe_edge.page.state import State
from soilprobe_edge.page.station import Station
from soilprobe_edge.results.profiles import Profile
from soilprobe_edge.results.report.charts import SpectrumChart, spectrum_chart
from soilprobe_edge.scanning.depths import even_step, horizons_text
from soilprobe_edge.scanning.prediction import logged_spectrum
from soilprobe_edge.scanning.steps import Kind

_CORES_A_PAGE = 30
_LABELS = {
    Kind.WARM_UP: "Try again",
    Kind.WHITE: "Take white",
    Kind.DARK: "Take dark",
    Kind.STANDARD: "Scan standard",
    Kind.CLOSING_WHITE: "Check white",
}
_SKIPPABLE = (Kind.WARM_UP, Kind.STANDARD, Kind.SOIL, Kind.CLOSING_WHITE)


@dataclass(frozen=True)
class CoreView:
    profile: Profile
    can_scan: bool
    shown: DepthResult | None
    """The depth whose numbers and spectrum lead."""
    spectrum: SpectrumChart | None

    @classmethod
    def read(cls, station: Station, log: LogReader, begun: BegunCore, shown: Depth | None) -> "CoreView":
        profile = Profile.read(log, begun)
        scanned = (logged.result for logged in profile.depths if logged.result.status is not Status.SKIPPED)
        results = {result.depth: result for result in scanned}
        result = results.get(shown) if shown else None
        result = result or next(reversed(results.values()), None)
        spectrum = None
        if result:
            with suppress(DamagedError):  # Its numbers are still worth showing.
                spectrum = spectrum_chart(logged_spectrum(log, result.scan_id))
        return cls(profile, station.can_scan(log, begun), result, spectrum)


class NextStep(NamedTuple):
    request: str
    label: str
    detail: str = ""
    ready: bool = True
    skippable: bool = False


class NextCore(NamedTuple):
    name: str = ""
    field: str = ""
    top_cm: float = 0
    bottom_cm: float = 100
    step_cm: float = 10
    horizons: str = ""


def present_core(station: Station, log: LogReader, state: State) -> CoreView | None:
    """After a restart, the one that was begun last, unless a page of cores of the other kind has come since."""
    cores = islice(log.begun_cores(state.core_id, newest_first=True), _CORES_A_PAGE)
    begun = next((begun for begun in cores if begun.core.emulated == station.emulated), None)
    return CoreView.read(station, log, begun, state.latest) if begun else None


def next_step(station: Station, state: State, view: CoreView | None) -> NextStep | None:
    """None when no core is being scanned."""
    step, routine = state.step, station.routine
    if not (step and routine and view) or step.kind is Kind.DONE:
        return None
    skippable = step.kind in _SKIPPABLE and not state.busy
    if state.automatic:
        wait = f"{step.seconds_left} s to go" if step.seconds_left else ""
        return NextStep(step.request, "Please wait", wait, ready=False, skippable=skippable)
    if step.depth is None:
        asked = NextStep(step.request, _LABELS[step.kind], skippable=skippable)
    else:
        depth = depth_label(step.depth, view.profile.core.plan.get(step.depth))
        request = (
            f"Move to another spot at {depth}" if step.spot else f"Put the window on the soil at {depth}"
        )
        spot = f"spot {step.spot + 1} of {routine.settings.routine.replicates}"
        asked = NextStep(request, f"Scan {depth}", spot, skippable=skippable)
    return asked._replace(label="Hold still", ready=False) if state.busy else asked


def next_core(view: CoreView | None) -> NextCore:
    """Like the last, with the number in its name counted on, so that gloves need type nothing."""
    if view is None or not (plan := sorted(view.profile.core.plan)):
        return NextCore()
    core = view.profile.core
    stem = re.fullmatch(r"(.*?)([0-9]{1,9})", core.name)
    name = f"{stem[1]}{int(stem[2]) + 1:0{len(stem[2])}}" if stem else f"{core.name}-2"
    like_the_last = NextCore(name, core.field or "", plan[0].top_cm, plan[-1].bottom_cm)
    if step := even_step(core.plan):
        return like_the_last._replace(step_cm=step)
    return like_the_last._replace(horizons=horizons_text(core.plan))


def past_cores(log: LogReader, page: int) -> tuple[list[Profile], bool]:
    """Newest first, and whether there are older ones."""
    first = page * _CORES_A_PAGE
    cores = list(islice(log.begun_cores(newest_first=True), first, first + _CORES_A_PAGE + 1))
    return [Profile.read(log, begun) for begun in cores[:_CORES_A_PAGE]], len(cores) > _CORES_A_PAGE

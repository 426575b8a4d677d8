"""What each page shows. Results are read from the log, so the page shows only what is on the SD card."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth, depth_label
from soilprobe_edge.domain.profile import LabLayer
from soilprobe_edge.errors import SoilprobeError
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import DepthResult, LoggedProfile, Status
from soilprobe_edge.page.station import State, Station
from soilprobe_edge.results.charts import SpectrumChart, spectrum_chart
from soilprobe_edge.scanning.depths import even_step, horizons_text
from soilprobe_edge.scanning.prediction import logged_spectrum
from soilprobe_edge.scanning.routine import Routine
from soilprobe_edge.scanning.steps import Kind
from soilprobe_edge.sd_card import CardState, card_status
from soilprobe_edge.store.models import ModelStore

_CORES_PER_PAGE = 30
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
    profile: LoggedProfile
    can_scan: bool
    shown: DepthResult | None
    """The depth whose numbers and spectrum lead."""
    spectrum: SpectrumChart | None

    @property
    def lab_alone(self) -> list[LabLayer]:
        """The lab's layers that hold no scan, and so are shown beside none."""
        scans = self.profile.layers
        return [
            layer for layer in self.profile.lab if not any(layer.depth.holds(scan.depth) for scan in scans)
        ]

    @classmethod
    def read(cls, station: Station, log: LogReader, core: Core, shown: Depth | None) -> "CoreView":
        profile = log.profile(core)
        scanned = (result for result in profile.layers if result.status is not Status.SKIPPED)
        results = {result.depth: result for result in scanned}
        result = results.get(shown) if shown else None
        result = result or next(reversed(results.values()), None)
        spectrum = None
        if result:
            with suppress(DamagedError):  # Its numbers are still worth showing.
                spectrum = spectrum_chart(logged_spectrum(log, result.scan_id))
        return cls(profile, station.can_scan(log, core), result, spectrum)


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
    cores = [log.core(state.core_id)] if state.core_id else islice(log.recent_cores(), _CORES_PER_PAGE)
    core = next((core for core in cores if core and core.emulated == station.emulated), None)
    return CoreView.read(station, log, core, state.latest) if core else None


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


def past_cores(log: LogReader, page: int) -> tuple[list[LoggedProfile], bool]:
    """Newest first, and whether there are older ones."""
    first = page * _CORES_PER_PAGE
    cores = list(islice(log.recent_cores(), first, first + _CORES_PER_PAGE + 1))
    return [log.profile(core) for core in cores[:_CORES_PER_PAGE]], len(cores) > _CORES_PER_PAGE


class StatusLight(NamedTuple):
    name: str
    well: bool | None
    """None for a part that is off or not fitted."""
    detail: str


def lights(station: Station) -> list[StatusLight]:
    routine, card = station.routine, card_status(station.data)
    return [
        StatusLight("Probe", *_instruments(routine)),
        StatusLight("GPS", *_gps(routine)),
        StatusLight("Card", card.state is CardState.OK, card.message),
        StatusLight("Model", *_model(station, routine)),
    ]


def _instruments(routine: Routine | None) -> tuple[bool | None, str]:
    if routine is None:
        return None, "resting until a core is begun, so other programs may use it"
    units = routine.probe.visible, routine.probe.nir
    if away := [unit.name for unit in units if not unit.connected]:
        return False, f"no answer from {' or '.join(away)}: check its cable and its power"
    return (
        True,
        f"{' and '.join(unit.name for unit in units)} are {'emulated' if routine.probe.emulated else 'on'}",
    )


def _gps(routine: Routine | None) -> tuple[bool | None, str]:
    if routine is None:
        return None, "off until a core is begun"
    if (gps := routine.probe.gps) is None:
        return None, "none in the probe file, so scans have no position"
    if position := gps.position():
        return True, f"at {position.latitude:.5f}, {position.longitude:.5f}"
    return False, gps.trouble() or "finding its position"


def _model(station: Station, routine: Routine | None) -> tuple[bool, str]:
    core = routine.core if routine else None
    if core and core.model_error:
        return False, str(core.model_error)
    try:
        installs = ModelStore(station.data).installs()
    except SoilprobeError as error:
        return False, str(error)
    if core and core.model:
        name = next((one.name for one in installs if one.sha256 == core.model.sha256), "model")
        manifest = core.model.manifest
        soil = f"{manifest.soil_state}{' synthetic' * manifest.synthetic} soil"
        return True, f"using {name} ({core.model.sha256[:12]}), for {soil}"
    if installs and not (core and core.pending):
        return True, f"the next core will use {installs[0].name} ({installs[0].sha256[:12]})"
    return False, "none, so only spectra are logged: push one to the probe"

"""What each page shows. Results are read from the log, so the page shows only what is on the SD card."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import NamedTuple

from soilprobe_edge.database import DamagedError
from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import Depth, DepthPlan, depth_label
from soilprobe_edge.domain.flags import WHITE_UNCHECKED, is_mark
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import LabLayer
from soilprobe_edge.errors import SoilprobeError
from soilprobe_edge.log.reader import LogReader, has_log, read_log
from soilprobe_edge.log.records import DepthResult, LoggedProfile, Status
from soilprobe_edge.page import phone
from soilprobe_edge.page.route import Stop
from soilprobe_edge.page.station import State, Station
from soilprobe_edge.results.bags import Chore, chores, open_chores
from soilprobe_edge.results.charts import SpectrumChart, spectrum_chart
from soilprobe_edge.results.running import RunningMean, running_means
from soilprobe_edge.scanning.depths import even_step, horizons_text
from soilprobe_edge.scanning.prediction import logged_spectrum
from soilprobe_edge.scanning.routine import Routine
from soilprobe_edge.scanning.steps import Kind
from soilprobe_edge.sd_card import CardState, card_status
from soilprobe_edge.store.models import ModelStore

_CORES_PER_PAGE = 30
_MOST_DEPTHS_NAMED = 6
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
        profile, state = log.profile(core), station.state
        if state.core_id == core.id and state.step and state.step.kind is not Kind.DONE:
            # The check is the next thing asked for, and so is no cause for a warning yet.
            layers = [
                replace(one, flags=tuple(flag for flag in one.flags if flag != WHITE_UNCHECKED))
                for one in profile.layers
            ]
            profile = replace(profile, layers=layers)
        scanned = (result for result in profile.layers if result.status is not Status.SKIPPED)
        results = {result.depth: result for result in scanned}
        result = results.get(shown) if shown else None
        result = result or next(reversed(results.values()), None)
        spectrum = None
        if result:
            with suppress(DamagedError):  # Its numbers are still worth showing.
                spectrum = spectrum_chart(logged_spectrum(log, result.scan_id))
        return cls(profile, station.can_scan(core), result, spectrum)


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
    stop: Stop | None = None
    """The point of the plan that it is for."""


class Day(NamedTuple):
    date: date
    profiles: list[LoggedProfile]
    chores: list[Chore]
    means: list[tuple[Core, Sequence[RunningMean]]]
    """For each field, its last core of the day."""


@contextmanager
def open_log(station: Station) -> Iterator[LogReader | None]:
    """None until something has been logged."""
    if not has_log(station.data):
        yield None
        return
    with read_log(station.data) as log:
        yield log


def is_unchecked(target: str, flags: Sequence[str]) -> bool:
    """Whether no lab has confirmed this target's level on this probe."""
    return any(is_mark(flag) and flag.partition(":")[2] in ("", target) for flag in flags)


def describe_depths(plan: DepthPlan) -> str:
    """Enough to show a slip of the finger, however many depths there are."""
    labels = [depth_label(*depth) for depth in plan.items()]
    shown = labels if len(labels) <= _MOST_DEPTHS_NAMED else [*labels[:3], "…", labels[-1]]
    return f"{len(labels)} depth{'s' * (len(labels) > 1)}: {', '.join(shown)}"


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
    return asked._replace(request="Hold still", label="Reading", ready=False) if state.busy else asked


def next_core(log: LogReader | None, view: CoreView | None, stop: Stop | None) -> NextCore:
    """The point's, or else like the last with the next free name, so that gloves need type nothing."""
    offer, plan = NextCore(), view.profile.core.plan if view else None
    if stop:
        point = stop.visit.point
        offer, plan = NextCore(point.name, point.field, stop=stop), point.depths or plan
    elif log and view:
        last = view.profile.core
        offer = NextCore(log.next_name(last.name, last.field), last.field or "")
    if not plan:
        return offer
    offer = offer._replace(top_cm=min(plan).top_cm, bottom_cm=max(plan).bottom_cm)
    step = even_step(plan)
    return offer._replace(step_cm=step) if step else offer._replace(horizons=horizons_text(plan))


def name_warning(station: Station, name: str, field: str, point: tuple[str, str] | None) -> str:
    """Empty if the name is free. A plan may use the names of an earlier one."""
    # Beginning a core sets a damaged log aside, and with it every name.
    with suppress(DamagedError), open_log(station) as log:
        twins = log.namesakes(name, field or None) if log and name else []
        twins = [twin for twin in twins if station.can_scan(twin) and point in (None, twin.point)]
        if log and twins:
            advice = f"the next free name is {log.next_name(name, field or None)}"
            if log.profile(twins[-1]).unfinished:
                return f"{name} is an unfinished core, which you can go on with under Cores: {advice}"
            return f"there is a core named {name} already: {advice}"
    return ""


def chores_now(station: Station, log: LogReader, view: CoreView) -> list[Chore]:
    """All of this core's, and those of the recent cores that have not been dealt with."""
    recent = islice(log.recent_cores(), _CORES_PER_PAGE)
    others = [core for core in recent if core.id != view.profile.core.id and station.can_scan(core)]
    return [*chores(log, view.profile), *open_chores(log, others)]


def search(log: LogReader, text: str = "", field: str | None = None, day: date | None = None) -> list[str]:
    """The ids of the cores, from the newest. The day is the phone's."""
    if day is None:
        return log.search(text, field)
    since, until = (
        datetime.combine(day + timedelta(days), time(), phone.zone()).astimezone() for days in (0, 1)
    )
    return log.search(text, field, since, until)


def past_cores(log: LogReader, ids: Sequence[str], page: int) -> tuple[list[LoggedProfile], bool]:
    """One page of these cores, and whether there are older ones."""
    end = (page + 1) * _CORES_PER_PAGE
    cores = filter(None, map(log.core, ids[end - _CORES_PER_PAGE : end]))
    return list(map(log.profile, cores)), len(ids) > end


def cores_of_day(station: Station, log: LogReader, day: date) -> list[Core]:
    """From the earliest, without those that are excluded, and with practice kept apart from real work."""
    cores = filter(None, map(log.core, reversed(search(log, day=day))))
    return list(filter(station.can_scan, cores))


def day_summary(station: Station, log: LogReader | None, day: date) -> Day:
    if log is None:
        return Day(day, [], [], [])
    profiles = list(map(log.profile, cores_of_day(station, log, day)))
    last_in_field = {field_key(profile.core.field): profile.core for profile in profiles}
    return Day(
        day,
        profiles,
        [chore for profile in profiles for chore in chores(log, profile)],
        [(core, running_means(log, core)) for core in last_in_field.values()],
    )


def probe_position(station: Station) -> Position | None:
    gps = routine.probe.gps if (routine := station.routine) else None
    return Position(fix.latitude, fix.longitude) if gps and (fix := gps.position()) else None


class StatusLight(NamedTuple):
    name: str
    well: bool | None
    """None for a part that is off or not fitted."""
    detail: str


def lights(station: Station) -> list[StatusLight]:
    routine, card = station.routine, card_status(station.data)
    return [
        StatusLight("Probe", *_instruments(routine)),
        gps_light(station),
        StatusLight("Card", card.state is CardState.OK, card.message),
        StatusLight("Model", *_model(station, routine)),
    ]


def gps_light(station: Station) -> StatusLight:
    return StatusLight("GPS", *_gps(station.routine))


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

"""What a phone may ask of the station."""

from collections.abc import Callable, Mapping

from soilprobe_edge.domain.core import require_line
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import BegunCore
from soilprobe_edge.page.station import Station
from soilprobe_edge.scanning.depths import find_depth, parse_depths
from soilprobe_edge.scanning.routine import Routine
from soilprobe_edge.scanning.steps import Outcome

_ON_A_CORE: dict[str, Callable[[Routine], Outcome] | None] = {
    "resume": None,
    "advance": Routine.advance,
    "skip": Routine.skip,
    "white": Routine.new_white,
    "standard": Routine.check_standard,
}


def perform(station: Station, action: str, form: Mapping[str, str]) -> None:
    def text(name: str) -> str:
        return form.get(name, "").strip()

    turn, core_id = text("turn"), text("core_id")
    match action:
        case "begin":
            plan = parse_depths(text("horizons") or f"{text('top')}:{text('bottom')}:{text('step')}")
            station.begin(turn, text("name"), plan, text("field") or None)
        case "pause":
            station.pause(turn)
        case "note":
            require_line(text("key"), "be a note's key")
            begun = _core(station, core_id)
            station.note(text("key"), begun, text("text"), _depth(begun, text("depth")))
        case "redo":
            begun = _core(station, core_id)
            depth = _depth(begun, text("depth"))
            station.on_core(turn, begun, lambda routine: routine.redo(depth))
        case _ if action in _ON_A_CORE:
            station.on_core(turn, _core(station, core_id), _ON_A_CORE[action])
        case _:
            raise InputError(f"the probe knows no action {action!r}: reload the page")


def _core(station: Station, core_id: str) -> BegunCore:
    with read_log(station.data) as log:
        begun = next(log.begun_cores(core_id), None) if core_id else None
    if begun is None:
        raise InputError("the log has no such core: reload the page")
    return begun


def _depth(begun: BegunCore, text: str) -> Depth | None:
    return find_depth(begun.core.plan, text) if text else None

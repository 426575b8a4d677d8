"""What a phone may ask of the station."""

import re
from collections.abc import Callable, Mapping

from werkzeug.exceptions import Conflict

from soilprobe_edge.domain.core import Core, require_line
from soilprobe_edge.domain.depth import Depth, DepthPlan
from soilprobe_edge.domain.position import Position
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.page import views
from soilprobe_edge.page.station import Station
from soilprobe_edge.scanning.corrections import Corrections, correcting, replace_point, restore_point
from soilprobe_edge.scanning.depths import find_depth, parse_depths
from soilprobe_edge.scanning.routine import Routine
from soilprobe_edge.scanning.steps import StepOutcome

_DEGREES = r"([-+]?\d+(?:[.,]\d+)?)"


class Form:
    """What was typed. A box that was not sent is empty."""

    def __init__(self, boxes: Mapping[str, str]) -> None:
        self._boxes = boxes

    def __getitem__(self, box: str) -> str:
        return self._boxes.get(box, "").strip()

    def changed(self, box: str) -> bool:
        """Against what the form showed, so that it undoes nothing that another phone has done since."""
        return self[box] != self[f"old_{box}"]

    def depth(self, core: Core) -> Depth | None:
        return find_depth(core.plan, self["depth"]) if self["depth"] else None

    @property
    def plan(self) -> DepthPlan:
        return parse_depths(self["horizons"] or f"{self['top']}:{self['bottom']}:{self['step']}")

    @property
    def position(self) -> Position | None:
        if not self["position"]:
            return None
        if not (
            found := re.fullmatch(rf"{_DEGREES}(?:\s*[,;]\s+|\s+|;|,(?=.*\.)){_DEGREES}", self["position"])
        ):
            raise InputError("cannot read the position: give latitude and longitude, as 52.1234, -1.5678")
        latitude, longitude = (float(degrees.replace(",", ".")) for degrees in found.groups())
        return Position(latitude, longitude)


def _change_details(fix: Corrections, core: Core, form: Form) -> None:
    for box, change in (("name", fix.rename), ("field", fix.set_field), ("survey", fix.set_survey)):
        if form.changed(box):
            change(form[box])
    if form.changed("position"):
        fix.set_position(form.position)


def _add_note(fix: Corrections, core: Core, form: Form) -> None:
    require_line(form["key"], "be a note's key")
    fix.add_note(form["text"], form.depth(core), form["key"])


def _tick(fix: Corrections, core: Core, form: Form) -> None:
    fix.tick(find_depth(core.plan, form["depth"]), bagged=bool(form["bagged"]))


_CORRECTIONS: dict[str, Callable[[Corrections, Core, Form], object]] = {
    "details": _change_details,
    "note": _add_note,
    "tick": _tick,
    "change-note": lambda fix, core, form: fix.change_note(form["note"], form["text"]),
    "withdraw-note": lambda fix, core, form: fix.withdraw_note(form["note"]),
    "exclude": lambda fix, core, form: fix.exclude(form.depth(core), form["reason"] or None),
    "restore": lambda fix, core, form: fix.restore(form.depth(core)),
    "choose": lambda fix, core, form: fix.choose_scan(form["scan"]),
    "end": lambda fix, core, form: fix.end(form["reason"]),
    "reopen": lambda fix, core, form: fix.go_on(),
    "depths": lambda fix, core, form: fix.set_depths(form.plan),
}
_STEPS: dict[str, Callable[[Routine], StepOutcome] | None] = {
    "resume": None,
    "advance": Routine.advance,
    "skip": Routine.skip,
    "white": Routine.new_white,
    "standard": Routine.check_standard,
}


def perform(station: Station, action: str, form: Form) -> None:
    """Returns once the action is durable. Raises `InputError`, and changes nothing, if it makes no sense."""
    turn, point = form["turn"], (station.data, form["plan"], form["field"], form["point"])
    match action:
        case "begin":
            _begin(station, form)
        case "pause":
            station.pause(turn)
        case "wake":
            station.wake()
        case "replace-point":
            station.amend(lambda: replace_point(*point, form["reason"]))
        case "restore-point":
            station.amend(lambda: restore_point(*point))
        case "redo":
            core = _core(station, form)
            depth = form.depth(core)
            station.on_core(turn, core, lambda routine: routine.redo(depth))
        case _ if action in _STEPS:
            station.on_core(turn, _core(station, form), _STEPS[action])
        case _ if action in _CORRECTIONS:
            core = _core(station, form)

            def correct() -> None:
                with correcting(station.data, core.id) as fix:
                    _CORRECTIONS[action](fix, core, form)

            station.amend(correct, core.id)
        case _:
            raise InputError(f"the probe knows no action {action!r}: reload the page")


def _begin(station: Station, form: Form) -> None:
    plan, point = form.plan, (form["plan"], form["point"]) if form["point"] else None
    if not form["twin"] and (warning := views.name_warning(station, form["name"], form["field"], point)):
        raise Conflict(warning)
    survey = form["survey"] if point else None
    station.begin(form["name"], plan, field=form["field"] or None, survey=survey, point=point, new=True)


def _core(station: Station, form: Form) -> Core:
    with read_log(station.data) as log:
        core = log.core(form["core_id"])
    if core is None:
        raise InputError("the log has no such core: reload the page")
    return core

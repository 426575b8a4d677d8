"""`amend`, `history` and `spare`: corrections as people type them, with cores and points by name."""

import re
from dataclasses import dataclass, fields
from pathlib import Path

from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.position import Position, parse_position
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.history import history
from soilprobe_edge.log.plans import read_plans, visits
from soilprobe_edge.log.reader import LogReader, read_log
from soilprobe_edge.scanning.corrections import Corrections, correcting, replace_point, restore_point
from soilprobe_edge.scanning.depths import find_depth, parse_depths
from soilprobe_edge.tables import Cell

HISTORY_HEADER = ("time", "top_cm", "bottom_cm", "event", "reason", "id")
VISIT_HEADER = ("point", "field", "stratum", "latitude", "longitude", "state", "reason")

_HANDLE = re.compile(r"(.*)#([0-9a-f]{8})")
_MOST_LISTED = 8


@dataclass(frozen=True)
class Changes:
    """The keywords of `soilprobe.amend`, which explains them."""

    name: str | None = None
    field: str | None = None
    survey: str | None = None
    position: str | tuple[float, float] | None = None
    depth: str | None = None
    exclude: bool = False
    restore: bool = False
    scan: str | None = None
    note: str | None = None
    note_id: str | None = None
    end: str | None = None
    go_on: bool = False
    depths: str | None = None
    bagged: bool | None = None
    reason: str | None = None

    def __post_init__(self) -> None:
        given = {one.name for one in fields(self) if getattr(self, one.name) != one.default}
        if given <= {"depth", "note_id", "reason"}:
            raise InputError("say what to change, such as `name`, `field` or `exclude`")
        is_new_note = self.note is not None and not self.note_id
        for is_wrong, message in (
            (self.exclude and self.restore, "`exclude` and `restore` undo each other: give one"),
            (self.end and (self.go_on or self.depths), "a core cannot `end` and go on at once: give one"),
            (
                self.note_id and self.note is None,
                "give the `note` its new text, or empty text to withdraw it",
            ),
            (self.bagged is not None and self.depth is None, "say which `depth` the bag is of"),
            (
                self.depth is not None
                and not (self.exclude or self.restore or is_new_note or self.bagged is not None),
                "`depth` goes with `exclude`, `restore`, `bagged` or a new `note`: leave it out",
            ),
        ):
            if is_wrong:
                raise InputError(message)


def amend(data: Path, core: str, changes: Changes) -> list[list[Cell]]:
    """Make all of the changes or none, and give the core's history under `HISTORY_HEADER`."""
    with read_log(data) as log:
        found = find_core(log, core)
    with correcting(data, found.id, changes.reason) as corrections:
        _change_core(corrections, changes)
        _change_depths(corrections, changes)
    with read_log(data) as log:
        return _history_rows(log, found)


def history_rows(data: Path, core: str) -> list[list[Cell]]:
    """Under `HISTORY_HEADER`, from the earliest."""
    with read_log(data) as log:
        return _history_rows(log, find_core(log, core))


def find_core(log: LogReader, text: str) -> Core:
    """By its name or its `Core.handle`, whether or not it is excluded."""
    cores = log.cores([text.strip()], excluded=True)
    if not cores and (handle := _HANDLE.fullmatch(text.strip())):
        cores = [core for core in log.cores(excluded=True) if core.id.startswith(handle[2])]
    if not cores:
        raise InputError(f"the log has no core {text}: check the spelling")
    if cores[1:]:
        listed = (
            f"{core.handle} ({core.field or 'no field'}, {core.time}{', excluded' * core.excluded})"
            for core in cores[-_MOST_LISTED:]
        )
        raise InputError(f"{len(cores)} cores are named {text}: give one as {' or '.join(listed)}")
    return cores[0]


def spare(data: Path, point: str, field: str | None, reason: str | None, *, undo: bool) -> list[list[Cell]]:
    """In the latest plan that has the point. Gives its row and its spare's, under `VISIT_HEADER`."""
    with read_log(data) as log:
        plans = {
            own.field: plan
            for plan in read_plans(log)
            for own in plan.points
            if own.name == point and (field is None or field_key(own.field) == field_key(field))
        }
        if len(plans) != 1:
            raise InputError(
                f"{' and '.join(plans)} each have a point {point}: name the `field`"
                if plans
                else f"no plan in the log has a point {point}: check its name and its field"
            )
        [(own_field, plan)] = plans.items()
        before = visits(log, plan)
    if undo:
        restore_point(data, plan.digest, own_field, point)
    else:
        replace_point(data, plan.digest, own_field, point, reason or "")
    with read_log(data) as log:
        changed = (now for now, then in zip(visits(log, plan), before, strict=True) if now != then)
        return [
            [own.name, own.field, own.stratum, *own.position[:2], str(state), why]
            for own, state, _, why in changed
        ]


def _history_rows(log: LogReader, core: Core) -> list[list[Cell]]:
    return [
        [event.time, *(event.depth or (None, None)), event.what, event.reason, event.id]
        for event in history(log, core)
    ]


def _change_core(corrections: Corrections, changes: Changes) -> None:
    for text, change in (
        (changes.field, corrections.set_field),
        (changes.name, corrections.rename),
        (changes.survey, corrections.set_survey),
        (changes.end, corrections.end),
        (changes.scan, corrections.choose_scan),
    ):
        if text is not None:
            change(text)
    if isinstance(changes.position, str):
        corrections.set_position(parse_position(changes.position) if changes.position.strip() else None)
    elif changes.position is not None:
        corrections.set_position(Position(float(changes.position[0]), float(changes.position[1])))
    if changes.go_on:
        corrections.go_on()
    if changes.depths is not None:
        corrections.set_depths(parse_depths(changes.depths))


def _change_depths(corrections: Corrections, changes: Changes) -> None:
    profile = corrections.profile
    known = {one.depth: one.horizon for one in (*profile.layers, *profile.excluded)} | dict(profile.core.plan)
    depth = None if changes.depth is None else find_depth(known, changes.depth)
    if changes.exclude:
        corrections.exclude(depth)
    if changes.restore:
        corrections.restore(depth)
    if depth and changes.bagged is not None:
        corrections.tick(depth, changes.bagged)
    if changes.note_id and changes.note:
        corrections.change_note(changes.note_id, changes.note)
    elif changes.note_id:
        corrections.withdraw_note(changes.note_id)
    elif changes.note is not None:
        corrections.add_note(changes.note, depth)

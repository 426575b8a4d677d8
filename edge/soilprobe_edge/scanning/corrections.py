"""Mending what the log says of a core or a plan. Nothing is overwritten: each correction is one more entry."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from soilprobe_edge.domain.bag import CALIBRATION, Bag, bag_id
from soilprobe_edge.domain.core import Core, field_key, require_line
from soilprobe_edge.domain.depth import Depth, DepthPlan
from soilprobe_edge.domain.flags import RIVAL_SCAN
from soilprobe_edge.domain.position import Position, require_position
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.amendments import Property
from soilprobe_edge.log.entries import rows_where
from soilprobe_edge.log.plans import (
    Point,
    Progress,
    SamplingPlan,
    Visit,
    next_spare,
    point_named,
    read_plans,
    visits,
)
from soilprobe_edge.log.reader import LogReader, require_log
from soilprobe_edge.log.records import DepthResult, LoggedProfile, Note, Status, pack_plan
from soilprobe_edge.log.writer import LogWriter, write_log
from soilprobe_edge.results.bags import chores
from soilprobe_edge.scanning.depths import require_plan
from soilprobe_edge.scanning.sheets import renew_sheet


class Corrections:
    """What can be done to one core. A correction that would change nothing adds nothing."""

    def __init__(self, log: LogWriter, core_id: str, reason: str | None = None) -> None:
        self._log, self._id, self._reason = log, core_id, _reason(reason)

    @property
    def core(self) -> Core:
        """As it now stands."""
        with self._log.reading() as reader:
            if (core := reader.core(self._id)) is None:
                raise InputError("the log has no such core: choose one of its own")
        return core

    @property
    def profile(self) -> LoggedProfile:
        core = self.core
        with self._log.reading() as reader:
            return reader.profile(core)

    def rename(self, name: str) -> None:
        """A core that is given the name of a plan's point is taken to be that point's."""
        if (name := require_line(name, "name a core")) != self.core.name:
            self._amend(Property.NAME, name)
            self._find_point(keep=True)

    def set_field(self, field: str | None) -> None:
        """With empty text or None, it is in no field."""
        field = require_line(field, "name a field") if field and field.strip() else ""
        if field != ((before := self.core.field) or ""):
            self._amend(Property.FIELD, field)
            self._find_point(keep=field_key(field) == field_key(before))

    def set_survey(self, survey: str | None) -> None:
        """With empty text or None, its date decides."""
        survey = require_line(survey, "name a survey") if survey and survey.strip() else ""
        if survey != (self.core.survey or ""):
            self._amend(Property.SURVEY, survey)

    def set_position(self, position: Position | None) -> None:
        """None goes back to where the GPS put it."""
        if position != self.core.position:
            names = "latitude", "longitude", "altitude_m"
            self._amend(
                Property.POSITION, position and dict(zip(names, require_position(position), strict=False))
            )

    def exclude(self, depth: Depth | None = None, reason: str | None = None) -> None:
        """Leave a depth, or the whole core, out of results and training."""
        if self._scanned(depth) in self.profile.layers if depth else not self.core.excluded:
            self._amend(Property.EXCLUDED, True, depth, reason)

    def restore(self, depth: Depth | None = None) -> None:
        if depth and self.core.excluded:
            raise InputError(f"the whole of core {self.core.name} is excluded: bring it back first")
        if self._scanned(depth) in self.profile.excluded if depth else self.core.excluded:
            self._amend(Property.EXCLUDED, False, depth)

    def choose_scan(self, scan_id: str) -> None:
        """It stands until another of its depth is chosen or accepted."""
        core = self.core
        with self._log.reading() as reader:
            scan = next((one for one in reader.scans(core) if one.scan_id == scan_id), None)
        if scan is None or scan.status is not Status.ACCEPTED:
            raise InputError(f"{scan_id} is no accepted scan of this core: take an id from its history")
        standing = self._scanned(scan.depth)
        if standing.scan_id != scan_id or RIVAL_SCAN in standing.flags:
            self._amend(Property.SCAN, scan_id, scan.depth)

    def end(self, reason: str | None) -> None:
        """No more depths will come."""
        if not (reason := _reason(reason)):
            raise InputError("say why the core ends, such as rock, water or lost")
        if reason != self.core.ended:
            self._amend(Property.ENDED, True, reason=reason)

    def go_on(self) -> None:
        if self.core.ended:
            self._amend(Property.ENDED, False)

    def set_depths(self, plan: DepthPlan) -> None:
        """These become the depths still to come. Those that have been scanned stay, and may be given again."""
        profile = self.profile
        done = (one for one in (*profile.layers, *profile.excluded) if one.depth not in profile.unfinished)
        kept = {one.depth: one.horizon for one in done if one.status is Status.ACCEPTED or one.depth in plan}
        whole = require_plan(dict(sorted({**plan, **kept}.items())))
        if whole != profile.core.plan:
            self._amend(Property.PLAN, json.loads(pack_plan(whole)))
            self.go_on()

    def add_note(self, text: str, depth: Depth | None = None, key: str | None = None) -> None:
        """A `key` that comes again adds nothing."""
        if depth not in (None, *self.core.plan):
            raise InputError(f"this core has no depth {depth}: name one of its own")
        self._log.add_note(self._id, depth, require_line(text, "be a note"), key)

    def change_note(self, note_id: str, text: str) -> None:
        if (note := self._note(note_id)) is None:
            raise InputError(f"{note_id} is no note that stands on this core: take an id from its history")
        if (text := require_line(text, "be a note")) != note.text:
            self._log.amend(note_id, Property.TEXT, text, reason=self._reason)

    def withdraw_note(self, note_id: str) -> None:
        with self._log.reading() as reader:
            if note_id not in (row["id"] for row in rows_where(reader.connection, "notes", "core", self._id)):
                raise InputError(f"{note_id} is no note on this core: take an id from its history")
        self._log.set_withdrawn(note_id, True, self._reason)

    def tick(self, depth: Depth, bagged: bool = True) -> None:
        """Record that a depth's soil is in its bag, or after all is not. Any scanned depth may be bagged."""
        profile = self.profile
        with self._log.reading() as reader:
            listed = (one for one in chores(reader, profile) if one.result.depth == depth and one.bag)
            chore = next(listed, None)
        if bagged == bool(chore and chore.done):
            return
        bag = (chore and chore.bag) or Bag(bag_id(self._id, self._scanned(depth).depth), CALIBRATION)
        if bagged:
            self._amend(Property.PURPOSE, bag[1:], depth)
        self._amend(Property.BAGGED, bagged and bag.id, depth)

    def _find_point(self, *, keep: bool) -> None:
        core = self.core
        with self._log.reading() as reader:
            point = point_named(reader, core.name, core.field) or (core.point if keep else None)
        if point != core.point:
            self._amend(Property.POINT, point or [])

    def _scanned(self, depth: Depth) -> DepthResult:
        profile = self.profile
        for result in (*profile.layers, *profile.excluded):
            if result.depth == depth:
                return result
        raise InputError(f"core {profile.core.name} has no scan at {depth}: name a depth that was scanned")

    def _note(self, note_id: str) -> Note | None:
        return next((note for note in self.profile.written if note.id == note_id), None)

    def _amend(
        self, name: Property, value: object, depth: Depth | None = None, reason: str | None = None
    ) -> None:
        self._log.amend(self._id, name, value, depth, _reason(reason) or self._reason)


@contextmanager
def correcting(data: Path, core_id: str, reason: str | None = None) -> Iterator[Corrections]:
    """The corrections made in the block share one commit and this `reason`. The core's CSV then follows them."""
    require_log(data)
    with write_log(data, renew=False) as log:
        corrections = Corrections(log, core_id, reason)
        with log.together():
            yield corrections
            core = corrections.core
        # They are safe in the log, whatever becomes of the CSV.
        with suppress(OSError), log.reading() as reader:
            renew_sheet(data, reader, core)


def replace_point(data: Path, digest: str, field: str, name: str, reason: str) -> Point:
    """Call up the next spare of its stratum in place of a point that cannot be cored, and give that spare."""
    if not (why := _reason(reason)):
        raise InputError("say why the point cannot be cored, such as flooded or a track")
    with _at_point(data, digest, field, name) as (log, reader, plan, visit):
        if visit.state is not Progress.TO_DO:
            state = "a spare" if visit.state is Progress.SPARE else visit.state
            raise InputError(f"point {name} is {state}: only one that is still to do can be replaced")
        if (spare := next_spare(reader, plan, visit.point)) is None:
            raise InputError(
                f"no spare is left for {name}: leave it out, and its stratum's cores share its weight"
            )
        log.amend(digest, Property.REPLACED_BY, spare.name, (visit.point.field, name), why)
    return spare


def restore_point(data: Path, digest: str, field: str, name: str) -> None:
    """It is to be cored after all, and its spare waits again."""
    with _at_point(data, digest, field, name) as (log, _, _, visit):
        if visit.reason:
            log.amend(digest, Property.REPLACED_BY, None, (visit.point.field, name))


@contextmanager
def _at_point(
    data: Path, digest: str, field: str, name: str
) -> Iterator[tuple[LogWriter, LogReader, SamplingPlan, Visit]]:
    require_log(data)
    with write_log(data, renew=False) as log, log.together(), log.reading() as reader:
        for plan in (plan for plan in read_plans(reader) if plan.digest == digest):
            for visit in visits(reader, plan):
                if (field_key(visit.point.field), visit.point.name) == (field_key(field), name):
                    yield log, reader, plan, visit
                    return
        raise InputError(f"the plan has no point {name} in that field: check its name")


def _reason(text: str | None) -> str | None:
    return require_line(text, "be a reason") if text and text.strip() else None

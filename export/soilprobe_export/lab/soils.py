"""Finding the core and the depth that each row of a lab's delivery is of."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from soilprobe_edge.domain.bag import bag_id
from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.lab import LabSample
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import LoggedProfile
from soilprobe_export.lab.deliveries import Delivery
from soilprobe_export.library.lab_join import leading_zeros_hint
from soilprobe_export.library.logged import logged_scans, short_id
from soilprobe_export.library.origins import Origin, choose_origin, elsewhere, origins_of_lab
from soilprobe_export.library.wording import count, some

_WHICH = "say which with `field` or `survey`"
_SAME_HOLE_M = 30
_INCH_ROUNDING = 0.02
"""12 inches are 30.48 cm, and are scanned as 30."""


class _Soil(NamedTuple):
    profile: LoggedProfile
    depth: Depth | None


class Joined(NamedTuple):
    samples: dict[int, LabSample]
    """By row, as yet without results."""
    estimates: dict[int, dict[str, float]]
    """By row, the probe's values for its soil."""
    holds_scans: bool
    notes: list[str]


class Soils:
    """A log's cores, by every name that a lab may call them or their depths."""

    def __init__(self, log: LogReader, given: Origin, *, unscanned: bool) -> None:
        """`given` is the field and the survey that the user named. With `unscanned`, unknown cores are kept too."""
        self._log, self._given, self._unscanned = log, given, unscanned
        scans = logged_scans(log)
        real = [scan for scan in scans if not scan.profile.core.emulated]
        self.scans = real or scans
        self._profiles = {scan.profile.core.id: scan.profile for scan in self.scans}
        self._origins = {key: Origin.of(profile.core) for key, profile in self._profiles.items()}
        self._by_core: dict[str, list[_Soil]] = defaultdict(list)
        for profile in self._profiles.values():
            self._by_core[field_key(profile.core.name)].append(_Soil(profile, None))

    @cached_property
    def _unique(self) -> dict[str, _Soil]:
        """By the id of its bag, and by that of its scan."""
        return {
            key: _Soil(profile, result.depth)
            for _, profile, result in self.scans
            for key in (bag_id(profile.core.id, result.depth).casefold(), result.scan_id)
        }

    @cached_property
    def _by_id(self) -> dict[str, list[_Soil]]:
        soils = defaultdict(list)
        for name, profile, result in self.scans:
            for key in {field_key(name), field_key(short_id(profile.core.name, result.depth))}:
                soils[key].append(_Soil(profile, result.depth))
        return soils

    def join(self, delivery: Delivery) -> Joined:
        """Refuses a delivery of which no row can be placed."""
        rows, cores = delivery.rows, delivery.rows.cores
        stated = [self._with_given(one) for one in origins_of_lab(rows, self._origins.values())]
        names = [core or next(iter(labels), "") for core, labels in zip(cores, delivery.labels, strict=True)]
        filled = sorted({result.row for results in delivery.results.values() for result in results})
        soils, misplaced = {}, {}
        for row in filled:
            candidates, is_unique = self._candidates(delivery.labels[row], cores[row], delivery.depths[row])
            what = f"{delivery.place(row)}: {names[row]}"
            if soil := self._choose(candidates, self._given if is_unique else stated[row], what):
                soils[row] = soil
            elif candidates:
                misplaced[row] = [self._origins[one.profile.core.id] for one in candidates]

        joined = Joined({}, defaultdict(dict), False, [])
        scanned, positions, lone = [soil.profile.core for soil in soils.values()], rows.positions, []
        for row in filled:
            depth, label = delivery.depths[row], next(iter(delivery.labels[row]), None)
            if soil := soils.get(row):
                core, depth = soil.profile.core, soil.depth
                assert depth
                joined.samples[row] = LabSample(
                    depth, (), core.id, label, bag_id(core.id, depth), core.name, core.field
                )
                held = [layer for layer in soil.profile.layers if depth.holds(layer.depth)]
                joined.estimates[row] = {
                    name: one.value for layer in held for name, one in layer.estimates.items()
                }
                joined = joined._replace(holds_scans=joined.holds_scans or bool(held))
            elif depth and (self._unscanned or not names[row]):
                sample = self._not_scanned(delivery.place(row), stated[row], scanned, names[row], depth)
                position = None if math.isnan(positions[row].sum()) else Position(*positions[row].tolist())
                joined.samples[row], joined.estimates[row] = (
                    replace(sample, label=label, position=position),
                    {},
                )
            else:
                lone.append(row)

        hint = leading_zeros_hint(self._by_core, (field_key(names[row]) for row in lone))
        listed = some(
            f"{names[row]} ({rows.ids[row]}{f', {stated[row]}' * (row in misplaced)})" for row in lone
        )
        if misplaced and not joined.samples:
            remedy = "choose the right data folder, overrule the sheet with `field` or `survey`, or give `unscanned`"
            found = (origin for origins in misplaced.values() for origin in origins)
            raise elsewhere(delivery.source, (stated[row] for row in misplaced), found, remedy)
        if not joined.samples:
            raise InputError(
                f"no sample of {delivery.source} is in the log: it has {listed}, and the log has "
                f"{some(scan.id for scan in self.scans) or 'no scans'}; "
                f"{hint or 'pull the scans first, or give `unscanned` for cores that only the lab has'}"
            )
        if lone:
            remedy = hint or "`unscanned` keeps cores that only the lab has"
            joined.notes.append(
                f"{count(len(lone), 'row')} left out for naming no scanned core: {listed}; {remedy}"
            )
        moved = [row for row, soil in soils.items() if not _agree(delivery.depths[row], soil.depth)]
        if moved:
            joined.notes.append(
                f"the bag's depth was taken, and not the sheet's, in {some(rows.ids[row] for row in moved)}"
            )
        return joined

    def _with_given(self, stated: Origin) -> Origin:
        return stated._replace(
            field=self._given.field or stated.field, survey=self._given.survey or stated.survey
        )

    def _candidates(self, labels: Sequence[str], core: str, depth: Depth | None) -> tuple[list[_Soil], bool]:
        """The soils of that name, and whether the name is one that no other soil can have."""
        keys = list(map(field_key, labels))
        if soil := next((self._unique[key] for key in keys if key in self._unique), None):
            return [soil], True
        for name in [field_key(core)] if core else keys:
            if depth and (found := self._by_core.get(name)):
                return [_Soil(one.profile, _snapped(depth, one.profile)) for one in found], False
        return next(filter(None, map(self._by_id.get, keys)), []), False

    def _choose(self, candidates: Sequence[_Soil], stated: Origin, what: str) -> _Soil | None:
        """Of twins in one field and survey, as when a core is begun again, the last to be scanned at that depth."""
        origins = [self._origins[soil.profile.core.id] for soil in candidates]
        fitting = choose_origin(stated, origins, what, _WHICH)
        twins = [soil for soil, origin in zip(candidates, origins, strict=True) if origin in fitting]
        scanned = [
            one for one in twins if one.depth and any(one.depth.holds(x.depth) for x in one.profile.layers)
        ]
        holes = [position for soil in scanned[:-1] if (position := soil.profile.position)]
        if holes and (last := scanned[-1].profile.position) and any(_apart(last, hole) for hole in holes):
            raise InputError(
                f"{what} is the name of cores in different places of one field: "
                "give the sheet a column scan_id, from `soilprobe results`, to say which"
            )
        return next(reversed(scanned or twins), None)

    def _not_scanned(
        self, place: str, stated: Origin, scanned: Iterable[Core], name: str, depth: Depth
    ) -> LabSample:
        """Soil of a core that only the lab has, or with no name, of a whole field.

        It is dated rather than put in a survey where it can be, so that it follows when its survey is given a name.
        """
        if not 0 <= depth.top_cm < depth.bottom_cm:
            raise InputError(f"{place}: {depth} does not go down a core: give a top and a deeper bottom")
        # It goes with the scanned cores of its sheet, or else with those of its field.
        peers = {Origin.of(core) for core in scanned}
        peers = self._fitting(stated, peers, place, name) or self._fitting(
            stated, {*self._origins.values()}, place, name
        )
        fields = {peer.field for peer in peers}
        field = stated.field or (fields.pop() if name and len(fields) == 1 else None)
        if peers and (not name or scanned or stated.survey or stated.days or stated.year):
            peer = max(peers, key=lambda peer: (peer.days, peer.field))
            named = (
                peer.survey if field_key(self._log.survey_on(field, peer.days[0])) != peer.key[1] else None
            )
            return LabSample(
                depth, (), core_name=name or None, field=field, survey=named, sampled_on=peer.days[0]
            )
        survey = stated.survey or (str(stated.year) if stated.year else None)
        if not survey and len(stated.days) != 1:
            raise InputError(
                f"{place} does not tell which survey it is of: give `survey`, or a date such as 2026-05-31"
            )
        day = stated.days[0] if len(stated.days) == 1 else None
        return LabSample(depth, (), core_name=name or None, field=field, survey=survey, sampled_on=day)

    def _fitting(self, stated: Origin, origins: set[Origin], place: str, name: str) -> set[Origin]:
        """Those of one survey. A row that names no field may be for several."""
        in_field = {one for one in origins if not stated.field or one.key[0] == stated.key[0]}
        anywhere = {one._replace(field=""): one for one in in_field}
        fitting = choose_origin(stated._replace(field=""), anywhere, f"{place}: {name or 'this row'}", _WHICH)
        return {one for one in in_field if one._replace(field="") in fitting}


def _snapped(depth: Depth, profile: LoggedProfile) -> Depth:
    """A depth that was converted from inches takes the ends that were scanned, if they are near."""
    scanned = {end for layer in profile.layers for end in layer.depth}

    def snap(end: float) -> float:
        nearest = min(scanned, key=lambda other: abs(other - end))
        return nearest if end % 0.5 and abs(nearest - end) <= _INCH_ROUNDING * end else end

    return Depth(*map(snap, depth))


def _agree(stated: Depth | None, taken: Depth | None) -> bool:
    pairs = zip(stated or (), taken or (), strict=False)
    return all(math.isclose(one, other, rel_tol=_INCH_ROUNDING) for one, other in pairs)


def _apart(one: Position, other: Position) -> bool:
    east = (one.longitude - other.longitude) * math.cos(math.radians(one.latitude))
    return math.hypot(one.latitude - other.latitude, east) * 111_000 > _SAME_HOLE_M

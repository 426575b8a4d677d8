"""What is left to do with a scanned core: the depths to scan again, and those to bag for the lab."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from soilprobe_edge.domain.bag import AUDIT, CALIBRATION, Bag, bag_id
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.flags import (
    BEYOND_RANGE,
    CAUTIONS,
    MODEL_FLAGS,
    REMEDIES,
    STANDARD_FAILED,
    WHITE_DRIFTED,
    is_mark,
)
from soilprobe_edge.log.amendments import Property, amendments_of, value_of
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import DepthResult, LoggedProfile, Status
from soilprobe_edge.results.table import targets_of
from soilprobe_edge.tables import Cell

AUDIT_CHANCE = 0.05
CHECK_CHANCE = 0.2
"""A depth's chance of being drawn while its model has not been checked against a lab on this probe."""

_SPOILT = (
    REMEDIES
    | {flag: CAUTIONS[flag] for flag in (WHITE_DRIFTED, STANDARD_FAILED)}
    | {flag: MODEL_FLAGS[flag] for flag in ("floored", "out_of_range")}
)
_TEACHING = {
    "out_of_domain": "unlike the calibration",
    "moist": "wetter than the model can serve",
    BEYOND_RANGE: "at the end of the calibration's range",
}
_ORDER_HEADER = (
    *("bag", "field", "survey", "core", "top_cm", "bottom_cm", "latitude", "longitude"),
    *("purpose", "inclusion_probability"),
)


class Chore(NamedTuple):
    core: Core
    result: DepthResult
    reason: str
    bag: Bag | None = None
    """None if the depth is to be scanned again."""
    done: bool = False


def chores(log: LogReader, profile: LoggedProfile) -> list[Chore]:
    """The depths to scan again, and then those to bag, each from the top down.

    A spoilt scan is bagged only if the lab was promised it, since no model could learn from it.
    """
    core, again, bags = profile.core, [], []
    amendments = amendments_of(log.connection, core.id)
    for result in profile.layers:
        fault = next((_SPOILT[flag] for flag in result.flags if flag in _SPOILT), None)
        if fault:
            again.append(Chore(core, result, fault.partition(":")[0]))
        why, bag = _bag_for(core, result) if result.status is Status.ACCEPTED and not fault else ("", None)
        if result.bag and result.bag != bag:
            why, bag = (
                "drawn for the audit" if result.bag.purpose == AUDIT else "chosen for the lab",
                result.bag,
            )
        ticked = bool(value_of(amendments, Property.BAGGED, result.depth))
        if bag and (ticked or not _is_analysed(profile, result)):
            bags.append(Chore(core, result, why, bag, ticked))
    return again + bags


def open_chores(log: LogReader, cores: Iterable[Core]) -> list[Chore]:
    return [chore for core in cores for chore in chores(log, log.profile(core)) if not chore.done]


def bag_order(log: LogReader, cores: Iterable[Core]) -> tuple[list[str], list[list[Cell]]]:
    """The header and the rows of these cores' ticked bags, with an empty column for the lab to fill for each target."""
    targets = [name for name in targets_of(log.models.values()) if name not in _ORDER_HEADER]
    rows: list[list[Cell]] = []
    for profile in map(log.profile, map(log.with_survey, cores)):
        core, place = profile.core, profile.position[:2] if profile.position else (None, None)
        rows += [
            [
                bag.id,
                core.field,
                core.survey,
                core.name,
                *result.depth,
                *place,
                *bag[1:],
                *[None] * len(targets),
            ]
            for _, result, _, bag, done in chores(log, profile)
            if bag and done
        ]
    return [*_ORDER_HEADER, *targets], rows


def _is_analysed(profile: LoggedProfile, result: DepthResult) -> bool:
    return any(target in profile.lab_at(result.depth) for target in result.estimates)


def _bag_for(core: Core, result: DepthResult) -> tuple[str, Bag | None]:
    """The draw comes first, so that every depth has its stated chance, however odd its spectrum.

    The lot follows from the soil alone: scanning again, or asking on another computer, cannot change it.
    """
    label = bag_id(core.id, result.depth)
    lot = int.from_bytes(hashlib.sha256(f"lot {label}".encode()).digest()[:4]) / 2**32
    unchecked = not result.estimates or any(map(is_mark, result.flags))
    if lot < (chance := CHECK_CHANCE if unchecked else AUDIT_CHANCE):
        need = "needed to check this model" if result.estimates else "needed for a first model"
        return "drawn for the audit" if lot < AUDIT_CHANCE else need, Bag(label, AUDIT, chance)
    for flag, why in _TEACHING.items():
        if any(own.startswith(flag) for own in result.flags):
            return why, Bag(label, CALIBRATION)
    return "", None

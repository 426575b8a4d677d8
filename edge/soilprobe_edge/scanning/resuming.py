"""Whether a name means a core in the log, or a new one."""

import difflib
from collections.abc import Iterable
from itertools import islice

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth, DepthPlan
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import DepthResult, Status
from soilprobe_edge.scanning.depths import describe_plan

_RECENT_CORES = 200


class OtherCoreError(InputError):
    """The name belongs to a core with other depths, or of another field."""


def pending_depths(plan: DepthPlan, results: Iterable[DepthResult]) -> tuple[Depth, ...]:
    done = {result.depth for result in results if result.status is not Status.REJECTED}
    return tuple(depth for depth in plan if depth not in done)


def last_of_its_name(log: LogReader, wanted: Core) -> tuple[str, Core] | None:
    return log.last_core(wanted.name, emulated=wanted.emulated, synthetic_soil=wanted.synthetic_soil)


def core_to_resume(log: LogReader, wanted: Core, *, reopen: bool) -> tuple[str, Core] | None:
    """None if `wanted` is a new core. With no plan, or with `reopen`, it must be an old one, finished or not."""
    must_be_old = reopen or not wanted.plan
    if (last := last_of_its_name(log, wanted)) is None:
        if must_be_old:
            raise InputError(f"the log has no such core {wanted.name} to go on with: {_remedy(log, wanted)}")
        return None
    core_id, logged = last
    results = [depth.result for depth in log.depths_of(core_id, logged)]
    unfinished = bool(pending_depths(logged.plan, results))
    if (difference := _difference(wanted, logged)) is None:
        return last if must_be_old or unfinished else None
    # Only the latest core of a name can be resumed, so a slip in the depths must not bury a half-scanned one.
    if must_be_old or (results and unfinished):
        raise OtherCoreError(
            f"core {wanted.name} was begun {difference}: go on with it as it is, or use another name"
        )
    return None


def _difference(wanted: Core, logged: Core) -> str | None:
    if wanted.plan and wanted.plan != logged.plan:
        return f"with other depths ({describe_plan(logged.plan)})"
    if wanted.field not in (None, logged.field):
        return f"in the field {logged.field}" if logged.field else "with no field"
    return None


def _remedy(log: LogReader, wanted: Core) -> str:
    recent = (begun.core for begun in islice(log.begun_cores(newest_first=True), _RECENT_CORES))
    names = {core.name.casefold(): core.name for core in recent if core.emulated == wanted.emulated}
    close = difflib.get_close_matches(wanted.name.casefold(), names, 1)
    return (
        f"did you mean {names[close[0]]}? If not, give its depths" if close else "begin it, with its depths"
    )

"""Keeping a plan in a data folder, from where `push` sends it to the probe."""

from pathlib import Path

from soilprobe_edge.domain.core import field_key
from soilprobe_edge.files import make_folder
from soilprobe_edge.log.plans import SamplingPlan, add_plan, read_plans
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.writer import write_log
from soilprobe_export.library.wording import count
from soilprobe_export.surveys.places import Place, match


def keep_plan(plan: SamplingPlan, data: Path, *, replace: bool = False) -> str:
    """Gives a line for the user.

    With `replace`, it withdraws the earlier plans that have no other fields, and that no core in the log has
    followed. A plan that was followed stays, since its survey needs its weights.
    """
    make_folder(data)
    with write_log(data, renew=False) as log, log.together() as connection:
        reader = LogReader(connection)
        cores = [core for core in reader.cores() if field_key(core.field) in {"", *_fields(plan)}]
        cored = [Place(core.name, reader.profile(core).position) for core in cores]
        unused = [
            other
            for other in read_plans(reader)
            if other.digest != plan.digest
            and _fields(other) <= _fields(plan)
            and not match([Place(point.name, point.position) for point in other.points], cored)
        ]
        add_plan(log, plan)
        for other in unused if replace else ():
            log.set_withdrawn(other.digest, True, "replaced")
    kept, earlier = (
        f"the plan is kept in {data}, for `soilprobe push`",
        count(len(unused), "unused earlier plan"),
    )
    if not unused:
        return kept
    return (
        f"{kept}, in place of {earlier}"
        if replace
        else f"{kept}, beside {earlier}, which `replace` withdraws"
    )


def _fields(plan: SamplingPlan) -> set[str]:
    return {field_key(stratum.field) for stratum in plan.strata}

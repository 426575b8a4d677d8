"""A field's mean while it is still being cored, and whether more cores would be worth taking."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log.reader import LogReader
from soilprobe_edge.log.records import LoggedProfile
from soilprobe_edge.results.means import Means
from soilprobe_edge.results.wording import is_weak

MARGIN = 0.1
"""Enough cores bring the 90 % margin from sampling within this share of the mean."""
_PH_MARGIN = 0.2
"""In pH units, since a share of a logarithm means nothing."""
_FEWEST_CORES = 5
"""With fewer, the spread between cores is itself too uncertain to stop on."""
_TOPSOIL_CM = 30.0


class RunningMean(NamedTuple):
    target: str
    unit: str | None
    depth: Depth
    cores: int
    mean: float
    low: float | None
    high: float | None
    """The 90 % interval, or None for a single core. It holds the model's error whole, as all the scans may share it."""
    more_cores: int
    advice: str


def running_means(log: LogReader, core: Core) -> list[RunningMean]:
    """For each target that is not weak, the plain mean of the topsoil's scans in this core's field and survey.

    Emulated cores are never mixed with real ones. `soilprobe survey` adds the plan's weights and the lab's correction.
    """
    survey = field_key(log.with_survey(core).survey)
    peers = map(log.with_survey, filter(None, map(log.core, log.search(field=core.field or ""))))
    kind = survey, core.emulated, False
    profiles = [
        log.profile(one) for one in peers if (field_key(one.survey), one.emulated, one.excluded) == kind
    ]
    if (depth := _topsoil(profiles)) is None:
        return []
    values = defaultdict(list)
    for profile in profiles:
        for result in Means([depth]).of(profile):
            for target, estimate in result.estimates.items():
                if not is_weak(target, result.flags):
                    values[target, result.units[target]].append(estimate)
    return [_running_mean(target, unit, depth, found) for (target, unit), found in values.items()]


def _topsoil(profiles: Sequence[LoggedProfile]) -> Depth | None:
    """The part of 0-30 cm that most cores were to cover."""
    plans = (profile.core.plan for profile in profiles if profile.core.plan)
    spans = Counter(
        Depth(min(plan).top_cm, max(plan).bottom_cm).overlap(Depth(0.0, _TOPSOIL_CM)) for plan in plans
    )
    return next((span for span, _ in spans.most_common() if span), None)


def _running_mean(target: str, unit: str | None, depth: Depth, found: Sequence[Estimate]) -> RunningMean:
    values, lows, highs = np.array(found).T
    cores, mean = len(values), float(values.mean())
    needed, low, high = _FEWEST_CORES, None, None
    is_ph = "ph" in target.lower().split("_")
    aim, aim_text = (_PH_MARGIN, f"{_PH_MARGIN:g}") if is_ph else (MARGIN * abs(mean), f"{100 * MARGIN:g} %")
    if cores > 1:
        spread = _t_limit(cores - 1) * float(values.std(ddof=1))
        margin = spread / math.sqrt(cores)
        low = mean - math.hypot(margin, mean - lows.mean())
        high = mean + math.hypot(margin, highs.mean() - mean)
        low = max(low, 0.0) if lows.min() >= 0 else low
        if cores >= _FEWEST_CORES and aim:
            needed = math.ceil((spread / aim) ** 2)
    more = max(needed - cores, 0)
    if cores < _FEWEST_CORES:
        advice = f"Too few cores to judge: take at least {more} more."
    elif more:
        advice = f"About {more} more would bring the sampling error within {aim_text}."
    else:
        advice = f"Enough cores: the sampling error is within {aim_text}. Lab samples would narrow the rest."
    return RunningMean(target, unit, depth, cores, mean, low, high, more, advice)


@lru_cache
def _t_limit(degrees_of_freedom: int) -> float:
    """Student's t for a 90 % interval, without scipy. With t = sqrt(df) tan(a), the density of a is cos(a)^(df-1)."""
    edges = np.linspace(0, math.pi / 2, 4001)
    share = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (degrees_of_freedom - 1))
    return math.sqrt(degrees_of_freedom) * math.tan(np.interp(0.9 * share[-1], share, edges[1:]))

"""Flags, numbers and origins in plain words."""

from collections.abc import Collection, Iterable

from soilprobe_edge.domain.flags import (
    BEYOND_RANGE,
    CAUTIONS,
    GAPS_FILLED,
    MODEL_FLAGS,
    MODEL_MARKS,
    REMEDIES,
    SYNTHETIC_MODEL,
    WEAK_MODEL,
    is_mark,
)
from soilprobe_edge.domain.profile import Estimate, Layer, Profile
from soilprobe_edge.log.records import LoggedProfile
from soilprobe_edge.tables import format_cell

_MEANINGS = REMEDIES | CAUTIONS | MODEL_FLAGS


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}{'' if text.endswith('.') else '.'}"


def warnings(flags: Iterable[str]) -> list[str]:
    """Leaves out the flags that hold for a whole model, which `is_weak`, `origin` and `marks` tell."""
    return [
        sentence(_meaning(flag))
        for flag in flags
        if flag != SYNTHETIC_MODEL and not is_mark(flag) and not flag.startswith(WEAK_MODEL)
    ]


def _meaning(flag: str) -> str:
    if flag == GAPS_FILLED:
        return "a spline fills the gaps between the layers"
    if flag.startswith(BEYOND_RANGE):
        target = flag.removeprefix(BEYOND_RANGE)
        return f"{target} is at the end of the calibration's range, and may lie far beyond: bag this one for the lab"
    return _MEANINGS.get(flag, f"flagged as {flag}")


def marks(layers: Iterable[Layer]) -> list[str]:
    """What is said once for a whole core."""
    targets: dict[str, list[str]] = {}
    for flag in filter(is_mark, dict.fromkeys(flag for layer in layers for flag in layer.flags)):
        mark, _, target = flag.partition(":")
        targets.setdefault(mark, []).extend([target] * bool(target))
    return [
        f"For {', '.join(names)}: {MODEL_MARKS[mark]}." if names else sentence(MODEL_MARKS[mark])
        for mark, names in targets.items()
    ]


def is_weak(target: str, flags: Collection[str]) -> bool:
    return WEAK_MODEL + target in flags


def span(estimate: Estimate) -> str:
    return f"{format_cell(float(estimate.low))} to {format_cell(float(estimate.high))}"


def origin(profile: Profile) -> str:
    """Empty for real soil, on real instruments, with a model of real soil."""
    unreal = {
        "emulated instruments": profile.core.emulated,
        "synthetic soil": profile.core.synthetic_soil,
        "model trained on synthetic soil": any(SYNTHETIC_MODEL in layer.flags for layer in profile.layers),
    }
    labels = ", ".join(label for label, applies in unreal.items() if applies)
    return labels and sentence(f"not a measurement: {labels}")


def flagged_depths(profile: LoggedProfile) -> int:
    return sum(bool(warnings(layer.flags)) for layer in profile.layers)

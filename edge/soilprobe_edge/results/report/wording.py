"""Flags, numbers and origins in plain words."""

from collections.abc import Collection, Iterable

from soilprobe_edge.log.records import Estimate
from soilprobe_edge.results.profiles import Profile
from soilprobe_edge.scanning.checks import CAUTIONS, REMEDIES
from soilprobe_edge.tables import format_cell

MODEL_FLAGS = {
    "out_of_domain": "unlike the calibration: bag this one for the lab",
    "moist": "wetter than the soil that the model was trained on: dry it and scan again, or bag it for the lab",
    "floored": "almost no light came back at some wavelengths: treat the numbers as doubtful",
    "out_of_range": "the spectrum is beyond what the model can take: do not use the numbers",
}
_MEANINGS = REMEDIES | CAUTIONS | MODEL_FLAGS
_WEAK = "weak_model:"
_SYNTHETIC_MODEL = "synthetic_model"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}{'' if text.endswith('.') else '.'}"


def warnings(flags: Iterable[str]) -> list[str]:
    """Leaves out the flags that hold for a whole model, which `is_weak` and `origin` tell."""
    return [
        sentence(_MEANINGS.get(flag, f"flagged as {flag}"))
        for flag in flags
        if flag != _SYNTHETIC_MODEL and not flag.startswith(_WEAK)
    ]


def is_weak(target: str, flags: Collection[str]) -> bool:
    return _WEAK + target in flags


def span(estimate: Estimate) -> str:
    return f"{format_cell(float(estimate.low))} to {format_cell(float(estimate.high))}"


def origin(profile: Profile) -> str:
    """Empty for real soil, on real instruments, with a model of real soil."""
    unreal = {
        "emulated instruments": profile.core.emulated,
        "synthetic soil": profile.core.synthetic_soil,
        "model trained on synthetic soil": any(model.synthetic for model in profile.models.values()),
    }
    labels = ", ".join(label for label, applies in unreal.items() if applies)
    return labels and sentence(f"not a measurement: {labels}")


def flagged_depths(profile: Profile) -> int:
    return sum(bool(warnings(logged.result.flags)) for logged in profile.depths)

"""All that a probe file can say about the hardware and how to scan with it, and a file that explains it all."""

import json
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, get_args, get_type_hints

from soilprobe_bridge.detectors import STANDARD_FRAMES, STANDARD_REPLICATES
from soilprobe_bridge.hardware import About, Hardware
from soilprobe_edge.probe_file.curves import Curve

_REFLECTANCE = "One number, or a text file of nm and reflectance, relative to this one."
_PERCENT = About("true if that is in percent.")
_WIDTH = 100
_TITLE = "A soilprobe probe. A setting behind # shows its default, or an example; remove the # to change it."


@dataclass(frozen=True)
class RoutineSettings:
    """Models are fitted for the noise of 60 frames and 3 replicates. With fewer, their intervals are too narrow."""

    frames: Annotated[int, About("Frames summed in each reading.", 1, 1000)] = STANDARD_FRAMES
    replicates: Annotated[int, About("Spots at each depth.", 1, 20)] = STANDARD_REPLICATES
    white_every_min: Annotated[float, About("How long a white and dark serve.", 1, 600)] = 10.0
    drift_tolerance: Annotated[
        float, About("The share by which the white may change before its scans are flagged.", 0.001, 0.2)
    ] = 0.02
    closing_white: Annotated[bool, About("Check the white again at the end of each core.")] = True


@dataclass(frozen=True)
class Panel:
    """The white reference. Without a reflectance, it counts as 1 everywhere."""

    reflectance: Annotated[Curve | None, About(_REFLECTANCE, example="panel.csv")] = None
    percent: Annotated[bool, _PERCENT] = False


@dataclass(frozen=True)
class Standard:
    """A grey or a sand of known reflectance. With one, the probe is checked on it each day."""

    reflectance: Annotated[Curve | None, About(_REFLECTANCE, example="standard.csv")] = None
    percent: Annotated[bool, _PERCENT] = False
    tolerance: Annotated[float, About("The most RMS error, in reflectance from 0 to 1.", 0.001, 0.3)] = 0.02


@dataclass(frozen=True)
class RejectionLimits:
    """When a scan is rejected."""

    least_reflectance: Annotated[float, About("Anything darker is no soil.", 0, 0.2)] = 0.002
    replicate_tolerance: Annotated[
        float, About("The share by which a spot may differ from the depth's median.", 0.01, 10)
    ] = 0.25
    least_step: Annotated[float, About("Of reflectance at 1100 nm over that at 975 nm.", 0, 1)] = 0.8
    most_step: Annotated[float, About("Of the same ratio.", 1, 100)] = 1.5


@dataclass(frozen=True)
class ProbeSettings(Hardware):
    panel: Panel = Panel()
    standard: Standard = Standard()
    routine: RoutineSettings = RoutineSettings()
    checks: RejectionLimits = RejectionLimits()


def probe_file_text(known: Mapping[str, Mapping[str, object]]) -> str:
    """`known` holds values by section and key. All other settings are written as comments."""
    lines = _comment(_TITLE)
    for section in fields(ProbeSettings):
        kind = type(section.default)
        lines += ["", f"[{section.name}]", *_comment(kind.__doc__ or "")]
        for key, (_, about) in keys_of(kind).items():
            default = getattr(section.default, key)
            lines += ["", *_comment(about.text + (" Not set by default." if default is None else ""))]
            if key in known.get(section.name, {}):
                lines.append(f"{key} = {as_toml(known[section.name][key])}")
            else:
                lines.append(f"#{key} = {as_toml(about.example if default is None else default)}")
    return "\n".join(lines) + "\n"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent="# ", subsequent_indent="# ")


def keys_of(section: type) -> dict[str, tuple[Any, About]]:
    return {key: get_args(hint) for key, hint in get_type_hints(section, include_extras=True).items()}


def as_toml(value: object) -> str:
    """JSON spells text, numbers, truth and lists as TOML does."""
    return json.dumps(value, default=str)

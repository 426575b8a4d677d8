"""What a bundle says about itself."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypeVar

from soilprobe_edge.spectra.grid import Grid, Segment

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")

WEAK_R2 = 0.5
"""Below this validated R², a prediction is closer to a guess than to a measurement."""


@dataclass(frozen=True)
class Validation:
    """Figures from predictions of rows that took no part in fitting or tuning, in the lab's unit."""

    rows: int
    groups: int
    folds: int
    sd: float
    rmse: float
    r2: float
    rpiq: float
    bias: float


@dataclass(frozen=True)
class Target:
    name: str
    unit: str | None
    validation: Validation
    validated_on: str
    """The kind of rows behind `validation`: `library`, or `local` for a spiked model."""
    cases: dict[str, Validation]
    """Figures for other kinds of rows, such as `moist`, and for the model before it was adapted to them."""
    is_weak: bool
    """Its predictions are flagged, and the probe shows only their range."""
    known_fields: tuple[str, ...]
    """The keys of the library's fields, if the model has other intervals for them than for a new field."""
    is_weak_in_known_field: bool
    probes: tuple[str, ...]
    """Those whose scans, with lab values, it was fitted to or checked against."""
    settings: dict[str, Any]
    """What fitting chose, such as a number of components. For people to read."""


@dataclass(frozen=True)
class Manifest:
    """`method`, `instrument`, `soil_state` and `provenance` are for people. The probe decides nothing by them."""

    targets: tuple[Target, ...]
    grid: Grid
    method: str
    instrument: str
    is_for_probe: bool
    """It was fitted, and its intervals were measured, with the probe's noise."""
    soil_state: str
    synthetic: bool
    flags: tuple[str, ...]
    """Names of the columns of the graph's `flags` output."""
    provenance: dict[str, Any]

    @classmethod
    def from_json(cls, stored: dict[str, Any], format_version: int) -> "Manifest":
        if format_version == 1:
            stored = _from_format_1(stored)
        targets = tuple(
            _record(
                Target,
                target,
                validation=_record(Validation, target["validation"]),
                **{name: tuple(target[name]) for name in ("known_fields", "probes")},
                cases={name: _record(Validation, figures) for name, figures in target["cases"].items()},
            )
            for target in stored["targets"]
        )
        segments = tuple(_record(Segment, segment) for segment in stored["grid"]["segments"])
        grid = _record(Grid, stored["grid"], segments=segments)
        return _record(
            cls,
            stored,
            targets=targets,
            grid=grid,
            flags=tuple(stored["flags"]),
        )


def _record(kind: type[Record], stored: dict[str, Any], **parsed: Any) -> Record:
    """Keys that a later release has added are passed over. One that must be understood needs a new format."""
    return kind(**{field.name: stored[field.name] for field in fields(kind)} | parsed)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 left these to be worked out from its phrases and figures."""

    def upgraded(target: dict[str, Any]) -> dict[str, Any]:
        figures, cases = target["validation"], target["cases"]
        is_weak = min(figures["r2"], cases.get("moist", figures)["r2"]) < WEAK_R2
        return target | {
            "validated_on": "local" if "library" in cases else "library",
            "is_weak": is_weak,
            "known_fields": [],
            "probes": [],
            "is_weak_in_known_field": is_weak,
        }

    return stored | {
        "is_for_probe": str(stored["instrument"]).startswith(("probe", "the probe of ")),
        "targets": list(map(upgraded, stored["targets"])),
    }

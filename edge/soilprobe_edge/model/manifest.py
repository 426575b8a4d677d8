"""What a bundle says about itself."""

from dataclasses import dataclass
from typing import Any

from soilprobe_edge.spectra.grid import Grid, Segment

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
    settings: dict[str, Any]
    """What fitting chose, such as a number of components. For people to read."""
    cases: dict[str, Validation]
    """Figures for other kinds of rows, such as `moist`, and for the model before it was adapted to them."""

    @property
    def is_weak(self) -> bool:
        return min(self.validation.r2, self.cases.get("moist", self.validation).r2) < WEAK_R2

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Target":
        nested: dict[str, Any] = {
            "validation": Validation(**fields["validation"]),
            "cases": {name: Validation(**figures) for name, figures in fields["cases"].items()},
        }
        return cls(**fields | nested)


@dataclass(frozen=True)
class Manifest:
    targets: tuple[Target, ...]
    grid: Grid
    method: str
    instrument: str
    soil_state: str
    synthetic: bool
    flags: tuple[str, ...]
    """Names of the columns of the graph's `flags` output."""
    provenance: dict[str, Any]

    @property
    def is_for_probe(self) -> bool:
        """Whether it was fitted, and its intervals were measured, with the probe's noise."""
        return self.instrument.startswith(("probe", "the probe of "))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Manifest":
        grid = fields["grid"]
        nested: dict[str, Any] = {
            "targets": tuple(map(Target.from_json, fields["targets"])),
            "grid": Grid(grid["interval_nm"], tuple(Segment(**segment) for segment in grid["segments"])),
            "flags": tuple(fields["flags"]),
        }
        return cls(**fields | nested)

"""What users declare about their files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

from soilprobe_edge.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

FilePath = str | os.PathLike[str]
Input: TypeAlias = "FilePath | DataFrame"

ROLES = {
    "core": ("core", "core_id", "profile"),
    "field": ("field", "site", "farm"),
    "top_cm": ("top_cm", "depth_top_cm", "upper_cm"),
    "bottom_cm": ("bottom_cm", "depth_bottom_cm", "lower_cm"),
    "depth": (),
    "longitude": ("longitude", "lon"),
    "latitude": ("latitude", "lat"),
    "x": ("x",),
    "y": ("y",),
    "survey": ("survey",),
    "date": ("sampled_on", "sampling_date", "sample_date", "date_sampled", "date", "year"),
    "instrument": ("instrument", "probe"),
    "cautions": ("cautions", "flags"),
}
"""What a column may say of its samples, and the names by which it is known to."""

COUNTS = "counts"
CHOICES = {
    "quantity": ("reflectance", "percent", "absorbance", "ln-absorbance", COUNTS),
    "decimal": ("point", "comma"),
    "replicates": ("keep", "average"),
    "below_limit": ("omit", "half"),
    "above_limit": ("omit", "limit"),
    "not_detected": ("omit", "zero"),
}
_LISTS = ("lab", "dark", "white", "missing", "core_depths", "lab_core_depths", "splices")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keywords of `read_library`, which explains them."""

    quantity: str | None = None
    quantity_of: Mapping[Any, str] = field(default_factory=dict)
    sheet: str | None = None
    sheet_of: Mapping[Any, str] = field(default_factory=dict)
    encoding: str | None = None
    encoding_of: Mapping[Any, str] = field(default_factory=dict)
    decimal: str | None = None
    decimal_of: Mapping[Any, str] = field(default_factory=dict)

    id_column: str | None = None
    id_pattern: str | None = None
    roles: Mapping[str, str | None] = field(default_factory=dict)
    spectra_prefix: str | None = None
    splices: Sequence[float] = ()
    replicates: str = "keep"

    dark: Sequence[Input] = ()
    white: Sequence[Input] = ()
    panel: "Input | None" = None

    lab: Sequence[Input] = ()
    lab_id: str | None = None
    core_depths: Sequence[str] = ()
    """Columns of the spectra: core, top and bottom, or core and depth."""
    lab_core_depths: Sequence[str] = ()
    missing: Sequence[str] = ()
    below_limit: str | None = None
    above_limit: str | None = None
    not_detected: str | None = None

    def __post_init__(self) -> None:
        for name in _LISTS:
            object.__setattr__(self, name, one_or_several(getattr(self, name)))
        for name in ("quantity_of", "sheet_of", "encoding_of", "decimal_of", "roles"):
            object.__setattr__(self, name, getattr(self, name) or {})
        if unknown := self.roles.keys() - ROLES.keys():
            raise InputError(f"`roles` cannot name {min(unknown)!r}: use {', '.join(ROLES)}")
        for name, choices in CHOICES.items():
            for value in (getattr(self, name), *getattr(self, f"{name}_of", {}).values()):
                if value is not None and value not in choices:
                    raise InputError(f"`{name}` cannot be {value!r}: give one of {', '.join(choices)}")
        for columns in filter(None, (self.core_depths, self.lab_core_depths)):
            if len(columns) not in (2, 3):
                raise InputError(
                    f"give `core_depths` as core, top and bottom, or core and depth, not {list(columns)}"
                )
        if not self.white and (self.dark or self.panel is not None):
            raise InputError(
                "`dark` and `panel` are of no use without a white reference: give `white=FILE` too"
            )

    @property
    def side_files(self) -> list[Path]:
        """Inputs that are not spectra of samples."""
        return [Path(file) for file in (*self.dark, *self.white, self.panel, *self.lab) if is_path(file)]

    @property
    def declared_roles(self) -> dict[str, str | None]:
        """The columns that a lab sheet is joined by are a core and its depths too."""
        joined_by = ("core", "depth") if len(self.core_depths) == 2 else ("core", "top_cm", "bottom_cm")
        return {**dict(zip(joined_by, self.core_depths, strict=False)), **self.roles}


def is_path(given: object) -> TypeGuard[FilePath]:
    return isinstance(given, str | os.PathLike)


def names_in(given: Any) -> tuple[str, ...]:
    """One name or several. A survey such as 2026 may be given as a number."""
    return tuple(map(str, one_or_several(given)))


def one_or_several(given: Any) -> list[Any]:
    """Text and DataFrames can be iterated over, but are one thing each. None is no thing."""
    if given is None:
        return []
    is_one = is_path(given) or hasattr(given, "columns") or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def as_day(given: date | str | None) -> date | None:
    try:
        return None if given is None else date.fromisoformat(str(given)[:10])
    except ValueError:
        raise InputError(f"cannot read the day {given!r}: write it as 2026-05-31") from None

"""What users declare about their files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from soilprobe_edge.errors import InputError

FilePath = str | os.PathLike[str]

COUNTS = "counts"
CHOICES = {
    "quantity": ("reflectance", "percent", "absorbance", "ln-absorbance", COUNTS),
    "decimal": ("point", "comma"),
    "replicates": ("keep", "average"),
    "below_limit": ("omit", "half"),
}
_LISTS = ("dark", "white", "missing", "core_depths", "lab_core_depths", "splices")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The commands' reading options. Each `..._of` names the files that differ from the rest."""

    quantity: str | None = None
    quantity_of: Mapping[Path, str] = field(default_factory=dict)
    sheet: str | None = None
    sheet_of: Mapping[Path, str] = field(default_factory=dict)
    encoding: str | None = None
    encoding_of: Mapping[Path, str] = field(default_factory=dict)
    decimal: str | None = None
    decimal_of: Mapping[Path, str] = field(default_factory=dict)

    id_column: str | None = None
    id_pattern: str | None = None
    spectra_prefix: str | None = None
    splices: Sequence[float] = ()
    replicates: str = "keep"

    dark: Sequence[FilePath] = ()
    white: Sequence[FilePath] = ()
    panel: FilePath | None = None

    lab: FilePath | None = None
    lab_id: str | None = None
    core_depths: Sequence[str] = ()
    """Columns of the spectra: core, top and bottom, or core and depth."""
    lab_core_depths: Sequence[str] = ()
    missing: Sequence[str] = ()
    below_limit: str | None = None

    def __post_init__(self) -> None:
        for name in _LISTS:
            if isinstance(lone := getattr(self, name), str | os.PathLike | int | float):
                object.__setattr__(self, name, [lone])
        for name, choices in CHOICES.items():
            for value in (getattr(self, name), *getattr(self, f"{name}_of", {}).values()):
                if value is not None and value not in choices:
                    option = name.replace("_", "-")
                    raise InputError(f"--{option} cannot be {value!r}: give one of {', '.join(choices)}")
        for columns in filter(None, (self.core_depths, self.lab_core_depths)):
            if len(columns) not in (2, 3):
                raise InputError(f"give --core-depths as CORE,TOP,BOTTOM or CORE,DEPTH, not {list(columns)}")
        if not self.lab and (self.lab_id or self.core_depths or self.lab_core_depths):
            raise InputError(
                "--lab-id and --core-depths say how to join a lab sheet: give it with --lab FILE"
            )
        if not self.white and (self.dark or self.panel):
            raise InputError(
                "--dark and --panel are of no use without a white reference: give --white FILE too"
            )

    @property
    def side_files(self) -> list[Path]:
        """Inputs that are not spectra of samples."""
        return [Path(file) for file in (*self.dark, *self.white, self.panel, self.lab) if file]


def declared_for(path: Path, declarations: Mapping[Path, str]) -> str | None:
    """What is declared for this file, or else for the nearest folder that holds it."""
    if not declarations:
        return None
    resolved = {Path(named).resolve(): value for named, value in declarations.items()}
    places = (place.resolve() for place in (path, *path.absolute().parents))
    return next((resolved[place] for place in places if place in resolved), None)

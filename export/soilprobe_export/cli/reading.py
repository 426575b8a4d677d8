"""The options that say how to read spectra, and the reader that they make."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from soilprobe_export.cli.options import FILE, say
from soilprobe_export.library.options import CHOICES, ROLES, ReadOptions

if TYPE_CHECKING:
    from soilprobe_export.adaptation.instruments import Instrument
    from soilprobe_export.library.library import Library


@dataclass(frozen=True)
class Reader:
    options: ReadOptions

    @property
    def inputs(self) -> list[Path]:
        """The files that the options name, which an output must not overwrite."""
        return self.options.side_files

    def read(
        self,
        paths: Sequence[Path],
        targets: Sequence[str] = (),
        *,
        lab: bool = True,
    ) -> "Library":
        """Tells on stderr what was read, and what there is of `targets`. `lab=False` leaves --lab unjoined."""
        from soilprobe_export.library.account import account
        from soilprobe_export.library.reading import read_with

        library = read_with(paths, self.options, lab=lab)
        say(account(library, targets))
        return library

    def instrument(self, named: str | Path) -> "Instrument":
        """What --instrument names, read if it is a file of spectra."""
        holds_spectra = isinstance(named, Path) and named.suffix.lower() != ".toml"
        return self.read([Path(named)], lab=False) if holds_spectra else named


def _columns(context: click.Context, option: click.Parameter, text: str | None) -> list[str]:
    return text.split(",") if text else []


_BY_FILE: dict[str, dict[str, Any]] = {
    "quantity": {
        "metavar": "Q",
        "help": "What the values are: reflectance, percent, absorbance, ln-absorbance or counts. "
        "Here and in the next three, FILE=... is for a file or folder that differs.",
    },
    "sheet": {"metavar": "NAME", "help": "The worksheet or R object, if several could be meant."},
    "encoding": {"metavar": "NAME", "help": "Of text files, such as cp1252.  [default: UTF-8]"},
    "decimal": {"metavar": "point|comma", "help": "Settles lab values such as 1,234."},
}
_FOR_ALL_FILES: dict[str, dict[str, Any]] = {
    "id_column": {
        "flag": "--id",
        "metavar": "COL",
        "help": "The column that names the samples.  [default: id]",
    },
    "id_pattern": {
        "metavar": "REGEX",
        "help": r"The part of an id or file name that is the sample: '(.+)_\d+'.",
    },
    "roles": {
        "flag": "--role",
        "multiple": True,
        "metavar": "ROLE=COL",
        "help": f"A column that its name does not explain, or ROLE= for none. The roles are {', '.join(ROLES)}.",
    },
    "replicates": {
        "type": click.Choice(CHOICES["replicates"], case_sensitive=False),
        "default": "keep",
        "show_default": True,
        "help": "Scans with one id are kept in one fold, or averaged.",
    },
    "spectra_prefix": {
        "flag": "--spectra",
        "metavar": "PREFIX",
        "help": "Which spectra, if a table has several sets.",
    },
    "splices": {
        "flag": "--splice",
        "type": float,
        "multiple": True,
        "metavar": "NM",
        "help": "Correct a detector step after this wavelength. ASD files state their own.",
    },
    "dark": {"type": FILE, "multiple": True, "metavar": "FILE", "help": "Dark spectrum, for raw counts."},
    "white": {"type": FILE, "multiple": True, "metavar": "FILE", "help": "White reference, for raw counts."},
    "panel": {"type": FILE, "metavar": "FILE", "help": "The white panel's own reflectance, 0 to 1."},
    "lab": {
        "type": FILE,
        "multiple": True,
        "metavar": "FILE",
        "help": "A sheet of lab values to join to the spectra. Repeats.",
    },
    "lab_id": {"metavar": "COL", "help": "The lab sheet's column of ids.  [default: as --id]"},
    "core_depths": {
        "metavar": "CORE,TOP,BOTTOM",
        "callback": _columns,
        "help": "Join the lab sheet by these columns, not by id. CORE,DEPTH is for depths such as 10-20.",
    },
    "lab_core_depths": {
        "metavar": "COLS",
        "callback": _columns,
        "help": "Their names in the lab sheet, if others.",
    },
    "missing": {
        "multiple": True,
        "metavar": "TEXT",
        "help": "One more way in which the lab writes no value.",
    },
    "below_limit": {
        "type": click.Choice(CHOICES["below_limit"], case_sensitive=False),
        "help": "Leave out lab values such as <0.05, or take half the limit.  [default: omit, if they are few]",
    },
    "above_limit": {
        "type": click.Choice(CHOICES["above_limit"], case_sensitive=False),
        "help": "Leave out lab values such as >80, or take the limit.  [default: omit, if they are few]",
    },
    "not_detected": {
        "type": click.Choice(CHOICES["not_detected"], case_sensitive=False),
        "help": "Leave out n.d. and trace, or take them as zero.  [default: omit, if they are few]",
    },
}


_FOR_SHEETS: dict[str, dict[str, Any]] = {
    **{name: _BY_FILE[name] for name in ("encoding", "decimal")},
    "sheet": {"metavar": "NAME", "help": "The worksheet, if several could be meant."},
    **{name: _FOR_ALL_FILES[name] for name in ("roles", "missing")},
    "id_column": {
        "flag": "--lab-id --id",
        "metavar": "COL",
        "help": "The column with the bags' ids or the samples', if its name does not tell.",
    },
    "core_depths": _FOR_ALL_FILES["core_depths"]
    | {
        "flag": "--lab-core-depths --core-depths",
        "help": "Or the columns of core and depths. CORE,DEPTH is for 10-20.",
    },
}


def with_reader(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the reading options, and hands them to the command as `reader`."""
    return _with_options(command, _BY_FILE | _FOR_ALL_FILES)


def with_sheet_reader(command: Callable[..., None]) -> Callable[..., None]:
    """As `with_reader`, for a command whose `files` are lab sheets."""
    return _with_options(command, _FOR_SHEETS)


def _with_options(command: Callable[..., None], offered: dict[str, dict[str, Any]]) -> Callable[..., None]:
    @wraps(command)
    def run(**others: Any) -> None:
        settings = {name: others.pop(name) for name in offered}
        settings["roles"] = dict(map(_role, settings["roles"]))
        for name in offered.keys() & _BY_FILE:
            settings[name], settings[f"{name}_of"] = _by_file(name, settings[name])
        command(reader=Reader(ReadOptions(**settings)), **others)

    for name, details in reversed(offered.items()):
        settings = {"flag": f"--{name.replace('_', '-')}", "multiple": name in _BY_FILE, **details}
        click.option(*settings.pop("flag").split(), name, **settings)(run)
    return run


def _role(text: str) -> tuple[str, str | None]:
    role, equals, column = text.partition("=")
    if not equals:
        raise click.UsageError(f"write --role as ROLE=COL, not {text!r}.")
    return role.strip().casefold(), column.strip() or None


def _by_file(name: str, texts: Sequence[str]) -> tuple[str | None, dict[Path, str]]:
    """The value for all files, and those given as FILE=VALUE. Letter case counts in none of them."""
    given = [(file, value.casefold()) for file, _, value in (text.rpartition("=") for text in texts)]
    general = {value for file, value in given if not file}
    if len(general) > 1:
        raise click.UsageError(
            f"give one --{name} for all, and --{name} FILE=... for each file that differs."
        )
    exceptions = {Path(file): value for file, value in given if file}
    if twice := [file for file, value in given if file and exceptions[Path(file)] != value]:
        raise click.UsageError(f"--{name} is given twice for {twice[0]}: give one of them.")
    if strays := [path for path in exceptions if not path.exists()]:
        raise click.UsageError(f"--{name} names {strays[0]}, and there is no such file.")
    return min(general, default=None), exceptions

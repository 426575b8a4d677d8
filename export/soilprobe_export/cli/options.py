"""Options that several host commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from soilprobe_edge.cli.main import with_flags

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(path_type=Path, exists=True)
NEW_FILE = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(path_type=Path, file_okay=False)


files = click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...")
group = click.option(
    "--group",
    metavar="COL",
    help="Rows that share this are held out together.  [default: the field, else the core, else the sample]",
)
seed = click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True, metavar="N")
jobs = click.option(
    "--jobs",
    type=click.IntRange(-1),
    default=-1,
    metavar="N",
    callback=lambda context, option, count: count or -1,
    help="Cores to use.  [default: all]",
)
instrument = click.option(
    "--instrument",
    default="probe",
    show_default=True,
    metavar="probe|library|FILE",
    callback=lambda context, option, text: (
        text if text in ("probe", "library") else FILE(text, option, context)
    ),
    help="Fit for the probe's range and noise, keep the library's own range, "
    "or fit for the probe file or the spectra in FILE.",
)
interval = click.option(
    "--interval",
    "interval_nm",
    type=float,
    metavar="NM",
    help="Band width.  [default: 4]",
)
bundle_output = click.option(
    "-o", "--output", type=NEW_FILE, required=True, metavar="NAME.soilmodel", help="The bundle."
)
held_out = click.option(
    "--held-out", type=NEW_FILE, metavar="FILE", help="Write the held-out predictions here, as CSV."
)
wetting = click.option(
    "--wetting/--no-wetting",
    default=True,
    help="Serve moist soil too, if the model is for the probe.  [default: on]",
)
csv_output = click.option(
    "-o", "--output", type=NEW_FILE, metavar="FILE", help="Write the CSV here, not to stdout."
)


def pairs(flag: str, name: str, metavar: str, text: str) -> Callable[[Command], Command]:
    """An option that repeats, as COL=VALUE, and gives a dictionary."""
    return click.option(
        flag,
        name,
        multiple=True,
        metavar=metavar,
        callback=lambda context, option, texts: dict(_pair(text, option) for text in texts),
        help=text,
    )


units: Callable[[Any], Any] = pairs(
    "--unit",
    "units",
    "COL=UNIT",
    "A target's unit, such as %, g/kg or pH. Predictions stay within its bounds.",
)


def targets(*, required: bool = True) -> Callable[[Command], Command]:
    text = "A column of lab values to predict. Repeat for more."
    return click.option("--target", "targets", multiple=True, required=required, metavar="COL", help=text)


def _pair(text: str, option: click.Parameter) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name or not value:
        raise click.BadParameter(f"write it as {option.metavar}, not {text!r}.", param=option)
    return name.strip(), value.strip()


def given(**settings: Any) -> dict[str, Any]:
    """Without those that were left to their defaults, which the function that takes them knows."""
    return {name: value for name, value in settings.items() if value not in (None, ())}


def say(message: str) -> None:
    click.echo(with_flags(message), err=True)

"""`soilprobe scan`"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from soilprobe_bridge.errors import MissingError
from soilprobe_edge.cli.options import data_option, probe_option
from soilprobe_edge.errors import InputError, SoilprobeError

if TYPE_CHECKING:
    from soilprobe_edge.domain.depth import DepthPlan
    from soilprobe_edge.scanning.core import CoreInProgress
    from soilprobe_edge.scanning.routine import Routine


class _ScanOptions(NamedTuple):
    core: str
    plan: "DepthPlan | None"
    field: str | None
    survey: str | None
    new: bool
    redo: tuple[str, ...]
    emulate: bool
    yes: bool
    probe_file: Path | None
    data: Path


@click.command()
@click.option("--core", required=True, metavar="ID", help="The core's name. An unfinished core is resumed.")
@click.option(
    "--depths",
    metavar="DEPTHS",
    help="In cm: top:bottom:step, as 0:100:10, or horizons, as 'Ap 0-23, Bt 23-61'. Not needed to resume.",
)
@click.option("--field", metavar="NAME", help="The field that the core is from.")
@click.option("--survey", metavar="NAME", help="The survey that it is part of.  [default: by its date]")
@click.option("--new", is_flag=True, help="Begin another core, even if one of this name is unfinished.")
@click.option(
    "--redo", multiple=True, metavar="DEPTH", help="Scan a depth of the core again: its top or horizon."
)
@click.option("--emulate", is_flag=True, help="Scan synthetic soil on emulated instruments.")
@click.option("--yes", is_flag=True, help="Wait for no key. A real probe needs an automatic dark and white.")
@probe_option
@data_option
def scan(core: str, depths: str | None, **given: Any) -> None:
    """Scan a core: white, dark, then three spots at each depth."""
    from soilprobe_edge.domain.core import require_line
    from soilprobe_edge.scanning.depths import parse_depths

    if given["new"] and (given["redo"] or depths is None):
        raise click.UsageError("--new begins a core: give --depths, and no --redo.")
    core = require_line(core, "name a core")  # Before the instruments are opened, or a log is made.
    _scan(_ScanOptions(core, None if depths is None else parse_depths(depths), **given))


def _scan(options: _ScanOptions) -> None:
    from soilprobe_edge.cli.dialogue import Dialogue, introduce, report, show_progress, summarise, tell
    from soilprobe_edge.log.records import Status
    from soilprobe_edge.scanning.routine import run_unattended

    with _open(options) as routine:
        core = _open_core(routine, options)
        introduce(core)
        shown = None
        try:
            for outcome in run_unattended(routine) if options.yes else Dialogue(routine, core).outcomes():
                report(outcome)
                shown = show_progress(routine.step, shown)
        except KeyboardInterrupt:
            tell("")  # The terminal has echoed ^C.
            raise
        finally:
            # However the core ends, show what is safe.
            summarise(
                core, options.data, without="--new" if options.new else "--redo" if options.redo else None
            )

    if core.model_error:
        raise SoilprobeError(f"the spectra are logged but not predicted, because {core.model_error}")
    if rejected := [result.label for result in core.results.values() if result.status is Status.REJECTED]:
        raise SoilprobeError(
            f"no usable spectrum at {', '.join(rejected)}: go on with this core to scan there again"
        )


@contextmanager
def _open(options: _ScanOptions) -> Iterator["Routine"]:
    from soilprobe_bridge.drivers.wiring import Wiring
    from soilprobe_edge.probe_file.reading import find_settings
    from soilprobe_edge.scanning.emulated import NOT_A_MEASUREMENT, open_emulated_probe
    from soilprobe_edge.scanning.routine import open_routine

    settings = find_settings(options.probe_file, options.data)
    if options.emulate:
        click.echo(NOT_A_MEASUREMENT, err=True)
        with open_emulated_probe(options.data, zlib.crc32(options.core.encode()), settings=settings) as probe:
            yield probe.routine
        return
    if options.yes and not (settings.automatic_dark and settings.automatic_white):
        raise InputError(
            "--yes would take the white and the dark before anyone has set them up: leave it out, add --emulate, "
            "or give the probe file a shutter or lamp pin and an internal white"
        )
    try:
        with open_routine(options.data, settings, Wiring()) as routine:
            yield routine
    except MissingError as error:
        raise MissingError(f"{error} (to practise with no hardware, add --emulate)") from error


def _open_core(routine: "Routine", options: _ScanOptions) -> "CoreInProgress":
    from soilprobe_edge.scanning.core import OtherCoreError
    from soilprobe_edge.scanning.depths import find_depth

    try:
        core = routine.open_core(
            options.core,
            options.plan,
            field=options.field,
            survey=options.survey,
            new=options.new,
            reopen=bool(options.redo),
        )
    except OtherCoreError as error:
        raise InputError(f"{error} (--core alone goes on, and --new begins another)") from error
    for depth in sorted((find_depth(core.plan, text) for text in options.redo), reverse=True):
        routine.redo(depth)
    return core

"""Scanning one core from a terminal."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from soilprobe_bridge.drivers.wiring import Wiring
from soilprobe_bridge.errors import MissingError
from soilprobe_edge.cli.scan_dialogue import Dialogue
from soilprobe_edge.cli.scan_messages import introduce, report, show_progress, summarise, tell
from soilprobe_edge.domain.depth import DepthPlan
from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.log.records import Status
from soilprobe_edge.probe_file.reading import find_settings
from soilprobe_edge.scanning.core import CoreInProgress
from soilprobe_edge.scanning.depths import find_depth
from soilprobe_edge.scanning.emulated import NOT_A_MEASUREMENT, open_emulated_probe
from soilprobe_edge.scanning.resuming import OtherCoreError
from soilprobe_edge.scanning.routine import Routine, open_routine
from soilprobe_edge.scanning.unattended import run_unattended


@dataclass(frozen=True)
class ScanOptions:
    core: str
    plan: DepthPlan | None
    field: str | None
    new: bool
    redo: tuple[str, ...]
    emulate: bool
    yes: bool
    probe_file: Path | None
    data: Path


def scan_in_terminal(options: ScanOptions) -> None:
    with _open(options) as routine:
        core = _open_core(routine, options)
        introduce(core)
        shown = None
        try:
            for outcome in run_unattended(routine) if options.yes else Dialogue(routine, core).outcomes():
                report(outcome, has_gps=routine.probe.gps is not None)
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
def _open(options: ScanOptions) -> Iterator[Routine]:
    settings = find_settings(options.probe_file, options.data)
    if options.emulate:
        tell(NOT_A_MEASUREMENT)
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


def _open_core(routine: Routine, options: ScanOptions) -> CoreInProgress:
    try:
        core = routine.open_core(
            options.core, options.plan, field=options.field, new=options.new, reopen=bool(options.redo)
        )
    except OtherCoreError as error:
        raise InputError(f"{error} (--core alone goes on, and --new begins another)") from error
    for depth in sorted((find_depth(core.plan, text) for text in options.redo), reverse=True):
        routine.redo(depth)
    return core

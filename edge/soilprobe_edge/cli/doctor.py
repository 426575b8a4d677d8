"""`soilprobe doctor`"""

from pathlib import Path

import click

from soilprobe_edge.cli.options import data_option, probe_option
from soilprobe_edge.errors import InputError

_FILE = click.Path(path_type=Path)


@click.command()
@click.option("--emulate", is_flag=True, help="Examine emulated instruments.")
@click.option(
    "--describe", type=_FILE, metavar="FILE", help="Only write a commented probe file for this probe."
)
@click.option("--dump", type=_FILE, metavar="FILE", help="Only save descriptors, EEPROMs and raw traffic.")
@click.option(
    "--replay",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Only play a dump back to the drivers.",
)
@probe_option
@data_option
def doctor(
    emulate: bool,
    describe: Path | None,
    dump: Path | None,
    replay: Path | None,
    probe_file: Path | None,
    data: Path,
) -> None:
    """Check the probe, and say how to fix it. Rest the window on the white panel first."""
    if sum(path is not None for path in (describe, dump, replay)) > 1:
        raise click.UsageError("--describe, --dump and --replay are separate jobs: give one.")
    if output := describe or dump:
        _require_new(output)
    from soilprobe_edge.cli import doctor_reports as reports

    if replay:
        reports.replay(replay)
        return
    settings, wiring = reports.connect(probe_file, data, emulate=emulate)
    if describe:
        reports.describe(describe, settings, wiring)
    elif dump:
        reports.dump(dump, settings, wiring)
    else:
        reports.check(data, settings, wiring)


def _require_new(path: Path) -> None:
    from soilprobe_edge.files import require_writable

    require_writable(path)
    if path.is_file():
        raise InputError(f"{path} exists, and is left as it is: give a new name")

"""`soilprobe doctor`"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from soilprobe_bridge.errors import BusyError, InstrumentError
from soilprobe_edge.cli.options import data_option, probe_option
from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.files import require_writable, text_output
from soilprobe_edge.tables import format_cell

if TYPE_CHECKING:
    from soilprobe_bridge.drivers.wiring import Wiring
    from soilprobe_edge.probe_file.settings import ProbeSettings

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
        require_writable(output)
        if output.is_file():
            raise InputError(f"{output} exists, and is left as it is: give a new name")
    if replay:
        _replay(replay)
        return
    from soilprobe_edge.doctor import connect

    settings, wiring = connect(probe_file, data, emulate=emulate)
    if emulate:
        click.echo("Emulated instruments: this says nothing of any real probe.", err=True)
    if describe:
        _describe(describe, settings, wiring)
    elif dump:
        _dump(dump, settings, wiring)
    else:
        _check(data, settings, wiring)


def _check(data: Path, settings: "ProbeSettings", wiring: "Wiring") -> None:
    from soilprobe_edge.doctor import Verdict, examine

    failed = []
    for finding in examine(data, settings, wiring):
        click.echo(f"{finding.verdict:8} {finding.subject:12} {format_cell(finding.text)}")
        if finding.verdict is Verdict.FAILED:
            failed.append(finding.subject)
    if failed:
        hint = " (to practise with no hardware, add --emulate)" * ({"visible", "NIR"} <= set(failed))
        raise SoilprobeError(
            f"the probe is not ready ({', '.join(failed)}): make the fixes above, and check again{hint}"
        )


def _describe(path: Path, settings: "ProbeSettings", wiring: "Wiring") -> None:
    from soilprobe_edge.doctor import identify
    from soilprobe_edge.probe_file.settings import probe_file_text

    try:
        known = identify(settings, wiring)
    except BusyError:
        raise
    except InstrumentError as error:
        # The file is where a port or a serial number goes, so it is most needed when a unit is not found.
        click.echo(f"The file will name no units, because {error}.", err=True)
        known = {}
    with text_output(path) as stream:
        stream.write(probe_file_text(known))
    click.echo(f"Wrote {path}. Edit it to match the probe's wiring.", err=True)


def _dump(path: Path, settings: "ProbeSettings", wiring: "Wiring") -> None:
    from soilprobe_bridge.drivers.dump import record_dump

    recorded = record_dump(settings, wiring)
    with text_output(path) as stream:
        json.dump(recorded, stream, indent=1)
    for section, unit in recorded["units"].items():
        _show(section, unit["findings"])
    click.echo(f"Wrote {path}. Play it back with `soilprobe doctor --replay`.", err=True)


def _replay(path: Path) -> None:
    from soilprobe_bridge.drivers.dump import replay_dump

    for section, findings in replay_dump(path.read_bytes()).items():
        _show(section, findings)
    click.echo("The drivers ask and conclude what they did when the dump was made.", err=True)


def _show(section: str, findings: Mapping[str, Any]) -> None:
    lines = []
    if calibration := findings.get("calibration"):
        coefficients = ", ".join(f"{number:.8g}" for number in calibration["wavelength_coefficients"])
        lines += [f"{calibration['model']}, serial {calibration['serial']}", f"wavelengths {coefficients}"]
    lines += [f"{name} sum to {min(sums)}-{max(sums)}" for name, sums in findings.get("counts", {}).items()]
    lines += [f"retried, as {fault}" for fault in findings.get("retries", [])]
    if "failure" in findings:
        lines.append(f"FAILED: {findings['failure']}")
    for line in lines:
        click.echo(f"{section:8} {format_cell(line)}")

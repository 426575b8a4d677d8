"""The doctor's jobs, in words for the terminal."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from soilprobe_bridge.drivers.dump import record_dump, replay_dump
from soilprobe_bridge.drivers.wiring import Wiring
from soilprobe_bridge.emulators.bench import Bench
from soilprobe_bridge.emulators.rig import Rig
from soilprobe_bridge.errors import BusyError, InstrumentError
from soilprobe_edge.doctor.examination import examine, identify
from soilprobe_edge.doctor.findings import Verdict
from soilprobe_edge.errors import SoilprobeError
from soilprobe_edge.files import text_output
from soilprobe_edge.probe_file.reading import find_settings
from soilprobe_edge.probe_file.settings import ProbeSettings
from soilprobe_edge.probe_file.writing import probe_file_text
from soilprobe_edge.tables import format_cell


def connect(probe_file: Path | None, data: Path, *, emulate: bool) -> tuple[ProbeSettings, Wiring]:
    settings = find_settings(probe_file, data)
    if not emulate:
        return settings, Wiring()
    click.echo("Emulated instruments: this says nothing of any real probe.", err=True)
    rig = Rig(Bench(), settings)
    rig.bench.place_white()
    return rig.hardware, rig.wiring


def check(data: Path, settings: ProbeSettings, wiring: Wiring) -> None:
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


def describe(path: Path, settings: ProbeSettings, wiring: Wiring) -> None:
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


def dump(path: Path, settings: ProbeSettings, wiring: Wiring) -> None:
    recorded = record_dump(settings, wiring)
    with text_output(path) as stream:
        json.dump(recorded, stream, indent=1)
    for section, unit in recorded["units"].items():
        _show(section, unit["findings"])
    click.echo(f"Wrote {path}. Play it back with `soilprobe doctor --replay`.", err=True)


def replay(path: Path) -> None:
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

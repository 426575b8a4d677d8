"""What push and pull share: how probes are reached, and a result for each."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from soilprobe_edge.errors import SoilprobeError
from soilprobe_edge.tables import format_cell

if TYPE_CHECKING:
    from soilprobe_export.remote.ssh import Remote

_OPTIONS = (
    click.option(
        "--ssh-config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        metavar="FILE",
        help="Another config for ssh.  [default: your own]",
    ),
    click.option("--remote-data", metavar="DIR", help="The data folder on the probe, if not its usual one."),
    click.option(
        "--command", default="soilprobe", metavar="PATH", help="soilprobe on the probe, if not on its PATH."
    ),
)


def with_ssh_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def probes_at(
    hosts: Sequence[str], ssh_config: Path | None, remote_data: str | None, command: str
) -> list["Remote"]:
    from soilprobe_export.remote.ssh import Remote

    return [Remote(host, ssh_config, remote_data, command) for host in dict.fromkeys(hosts)]


def on_each(probes: Sequence["Remote"], action: Callable[["Remote"], str]) -> None:
    """One after another, since ssh may ask for a password. A probe that fails does not stop the others."""
    failed = []
    for probe in probes:
        try:
            click.echo(f"{probe.host}: {format_cell(action(probe))}")
        except SoilprobeError as error:
            if len(probes) == 1:
                raise SoilprobeError(f"{probe.host}: {error}") from error
            failed.append(probe.host)
            click.echo(f"{probe.host}: FAILED: {error}")
        for warning in probe.warnings:
            click.echo(f"{probe.host}: {warning}", err=True)
    if failed:
        raise SoilprobeError(
            f"{len(failed)} of {len(probes)} probes failed: see above, and try {', '.join(failed)} again"
        )

"""`soilprobe push` and `soilprobe pull`"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from soilprobe_edge.cli.options import data_option
from soilprobe_edge.errors import SoilprobeError
from soilprobe_edge.tables import format_cell

if TYPE_CHECKING:
    from soilprobe_edge.store.models import Install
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


def _with_ssh_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("words", metavar="MODEL HOST...", nargs=-1, required=True)
@click.option("--rollback", is_flag=True, help="Take no MODEL, and go back to the one before on each HOST.")
@_with_ssh_options
def push(words: tuple[str, ...], rollback: bool, **reach: Any) -> None:
    """Send a model to probes over SSH. Each checks it, then makes it active."""
    bundle, hosts = (None, words) if rollback else (Path(words[0]), words[1:])
    if any(host.endswith(".soilmodel") for host in hosts):
        raise click.UsageError(
            "--rollback takes only hosts." if rollback else "give one model, then the hosts."
        )
    if not hosts:
        raise click.UsageError("give the model, then at least one host.")
    if bundle and not bundle.is_file():
        raise click.UsageError(f"there is no model at {bundle}.")
    probes = _probes_at(hosts, **reach)

    from soilprobe_edge.model.bundle import Bundle, read_packed
    from soilprobe_export.remote import pushing

    if bundle is None:
        _on_each(probes, lambda probe: _describe(pushing.roll_back(probe)))
        return
    Bundle.unpack(read_packed(bundle), str(bundle))  # A bad file is refused once, before any probe is called.
    _on_each(probes, lambda probe: _describe(pushing.push(bundle, probe)))


def _describe(active: "Install") -> str:
    return f"{active.name} ({active.sha256[:12]}) is active"


@click.command()
@click.argument("hosts", metavar="HOST...", nargs=-1, required=True)
@data_option
@_with_ssh_options
def pull(hosts: tuple[str, ...], data: Path, **reach: Any) -> None:
    """Copy probes' new scans over SSH into the data folder here.

    They may go on scanning. The folder is a library for train and select, and results and rescore take it as --data.
    """
    from soilprobe_export.remote import pulling

    def pull_one(probe: "Remote") -> str:
        try:
            scans = pulling.pull(probe, data, lambda done, of: _show(f"{probe.host}: {done / of:.0%}"))
        finally:
            _show("")
        return f"{scans:,} new scan{'s' * (scans != 1)} in {data}"

    _on_each(_probes_at(hosts, **reach), pull_one)


def _show(progress: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{progress}", err=True, nl=False)


def _probes_at(
    hosts: Sequence[str], ssh_config: Path | None, remote_data: str | None, command: str
) -> list["Remote"]:
    from soilprobe_export.remote.ssh import Remote

    return [Remote(host, ssh_config, remote_data, command) for host in dict.fromkeys(hosts)]


def _on_each(probes: Sequence["Remote"], action: Callable[["Remote"], str]) -> None:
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

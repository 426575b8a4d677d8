"""`soilprobe push` and `soilprobe pull`"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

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
@click.argument("words", metavar="[MODEL] HOST...", nargs=-1, required=True)
@click.option("--rollback", is_flag=True, help="Take no MODEL, and go back to the one before on each HOST.")
@data_option
@_with_ssh_options
def push(words: tuple[str, ...], rollback: bool, data: Path, **reach: Any) -> None:
    """Send a model to probes over SSH, with the data folder's lab results, orders, surveys and plans.

    Each probe checks the model, then makes it active. Without MODEL, it keeps the one that it has.
    """
    first = Path(words[0])
    has_model = not rollback and (first.suffix == ".soilmodel" or first.name != words[0] or first.is_file())
    bundle, hosts = (first, words[1:]) if has_model else (None, words)
    if any(host.endswith(".soilmodel") for host in hosts):
        raise click.UsageError(
            "--rollback takes only hosts." if rollback else "give one model, then the hosts."
        )
    if not hosts:
        raise click.UsageError("give the model, then at least one host.")
    if bundle and not bundle.is_file():
        raise click.UsageError(f"there is no model at {bundle}.")
    probes = _probes_at(hosts, **reach)

    from soilprobe_edge.log.reader import require_log
    from soilprobe_edge.model.bundle import Bundle, read_packed
    from soilprobe_export.remote import pushing

    if rollback:
        _on_each(probes, lambda probe: [_describe(pushing.roll_back(probe))])
        return
    if click.get_current_context().get_parameter_source("data") is ParameterSource.COMMANDLINE:
        require_log(data)
    records = pushing.read_records(data)
    if bundle:
        Bundle.unpack(
            read_packed(bundle), str(bundle)
        )  # A bad file is refused once, before any probe is called.
    elif not records:
        raise click.UsageError(
            f"{data} has no lab results, orders, surveys or plans to send: give a model, or --data."
        )

    def push_one(probe: "Remote") -> Iterator[str]:
        if bundle:
            yield _describe(pushing.push(bundle, probe))
        if records:
            added = pushing.push_records(records, probe)
            news = ", ".join(f"{kind.replace('_', ' ')}: {number:,}" for kind, number in added.items())
            yield f"new from {data} are {news}" if added else f"nothing in {data} is new to it"

    _on_each(probes, push_one)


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

    def pull_one(probe: "Remote") -> Iterator[str]:
        try:
            scans = pulling.pull(probe, data, lambda done, of: _show(f"{probe.host}: {done / of:.0%}"))
        finally:
            _show("")
        yield f"{scans:,} new scan{'s' * (scans != 1)} in {data}"

    _on_each(_probes_at(hosts, **reach), pull_one)


def _show(progress: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{progress}", err=True, nl=False)


def _probes_at(
    hosts: Sequence[str], ssh_config: Path | None, remote_data: str | None, command: str
) -> list["Remote"]:
    from soilprobe_export.remote.ssh import Remote

    return [Remote(host, ssh_config, remote_data, command) for host in dict.fromkeys(hosts)]


def _on_each(probes: Sequence["Remote"], action: Callable[["Remote"], Iterable[str]]) -> None:
    """One after another, since ssh may ask for a password. A probe that fails does not stop the others."""
    failed = []
    for probe in probes:
        try:
            for line in action(probe):
                click.echo(f"{probe.host}: {format_cell(line)}")
        except SoilprobeError as error:
            if len(probes) == 1:
                raise SoilprobeError(f"{probe.host}: {error}") from error
            failed.append(probe.host)
            click.echo(f"{probe.host}: FAILED: {error}")
        finally:
            for warning in probe.warnings:
                click.echo(f"{probe.host}: {warning}", err=True)
    if failed:
        raise SoilprobeError(
            f"{len(failed)} of {len(probes)} probes failed: see above, and try {', '.join(failed)} again"
        )

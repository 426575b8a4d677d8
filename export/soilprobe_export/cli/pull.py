"""`soilprobe pull`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from soilprobe_edge.cli.options import data_option
from soilprobe_export.cli.probes import on_each, probes_at, with_ssh_options

if TYPE_CHECKING:
    from soilprobe_export.remote.ssh import Remote


@click.command()
@click.argument("hosts", metavar="HOST...", nargs=-1, required=True)
@data_option
@with_ssh_options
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

    on_each(probes_at(hosts, **reach), pull_one)


def _show(progress: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{progress}", err=True, nl=False)

"""`soilprobe recover`"""

from pathlib import Path

import click

from soilprobe_edge.cli.options import data_option


@click.command()
@data_option
def recover(data: Path) -> None:
    """Check the whole log, and copy back what can be read from damaged ones."""
    from soilprobe_edge.log import recovery

    sources = recovery.recover(data)
    for found in sources:
        click.echo(
            f"{found.source}: scans copied: {found.scans:,}; entries unreadable: {found.unreadable_entries:,}"
            if found.opened
            else f"{found.source} cannot be opened. Its spectra and results are in the cores' CSVs."
        )
    if not sources:
        click.echo("The log is sound, and none has been set aside.")

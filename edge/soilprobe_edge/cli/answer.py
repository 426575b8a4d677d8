"""`soilprobe answer`"""

import sys
from pathlib import Path

import click

from soilprobe_edge.cli.options import data_option


@click.command(hidden=True)
@data_option
def answer(data: Path) -> None:
    """What push and pull run on the probe."""
    from soilprobe_edge import link

    link.answer(sys.stdin.buffer, sys.stdout.buffer, data)

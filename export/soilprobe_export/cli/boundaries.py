"""The options by which `plan` and `map` read a boundary."""

import click

from soilprobe_export.cli.options import Command


def boundary_options(command: Command) -> Command:
    name = click.option("--name-column", metavar="COL", help="The boundary's column that names the fields.")
    layer = click.option("--layer", metavar="NAME", help="The boundary's layer, if it has several.")
    return name(layer(command))

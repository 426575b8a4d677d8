"""The option that every command on the instruments shares."""

from pathlib import Path

import click

probe_option = click.option(
    "--probe",
    "probe_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    envvar="SOILPROBE_PROBE",
    show_default="$SOILPROBE_PROBE, or probe.toml in the data folder",
    help="The TOML file that describes the probe.",
)

"""The options that several commands share."""

from pathlib import Path

import click

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, readable=False, path_type=Path),
    metavar="DIR",
    default=lambda: Path.home() / "soilprobe-data",
    envvar="SOILPROBE_DATA",
    show_default="$SOILPROBE_DATA, or ~/soilprobe-data",
    help="The folder that holds the log and the installed models.",
)

fields_option = click.option(
    "--field", "fields", multiple=True, metavar="NAME", help="Only this field. Repeats."
)
surveys_option = click.option(
    "--survey", "surveys", multiple=True, metavar="NAME", help="Only this survey, such as 2026. Repeats."
)

probe_option = click.option(
    "--probe",
    "probe_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    envvar="SOILPROBE_PROBE",
    show_default="$SOILPROBE_PROBE, or probe.toml in the data folder",
    help="The TOML file that describes the probe.",
)

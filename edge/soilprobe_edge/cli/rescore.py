"""`soilprobe rescore`"""

from pathlib import Path

import click

from soilprobe_edge.cli.options import data_option


@click.command()
@click.argument(
    "bundle", metavar="[MODEL]", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--core", metavar="ID", help="Only the cores of this name.")
@click.option("--field", metavar="NAME", help="Only the cores of this field.")
@data_option
def rescore(bundle: Path | None, core: str | None, field: str | None, data: Path) -> None:
    """Run the logged scans through the active model, or through MODEL.

    New and old values go to stdout side by side, as CSV. `results` then gives the new; the old stay in the log.
    """
    from soilprobe_edge.cli.rescore_table import rescore_to_stdout

    rescore_to_stdout(data, bundle, core=core, field=field)

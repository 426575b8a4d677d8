"""`soilprobe rescore`"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from soilprobe_edge.cli.options import data_option, fields_option, surveys_option
from soilprobe_edge.tables import write_csv


@click.command()
@click.argument(
    "bundle", metavar="[MODEL]", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--core", "cores", multiple=True, metavar="ID", help="Only the cores of this name. Repeats.")
@fields_option
@surveys_option
@data_option
def rescore(
    bundle: Path | None, cores: tuple[str, ...], fields: tuple[str, ...], surveys: tuple[str, ...], data: Path
) -> None:
    """Run the logged scans through the active model, or through MODEL.

    New and old values go to stdout side by side, as CSV. `results` then gives the new; the old stay in the log.
    """
    from soilprobe_edge.cli.profile import describe_model
    from soilprobe_edge.results.export import Selection
    from soilprobe_edge.scanning import rescoring

    model = rescoring.model_to_rescore_with(data, bundle)
    depths = rescoring.rescore(data, model, Selection(cores, fields, surveys=surveys))
    counts = Counter[bool]()

    def counted() -> Iterator[rescoring.Rescored]:
        for new in depths:
            counts[not new.trouble] += 1
            yield new
        reason = "" if counts else ", as every scan has its predictions already"
        click.echo(f"Depths rescored with {describe_model(model)}: {counts[True]:,}{reason}", err=True)

    write_csv(sys.stdout, rescoring.RESCORE_HEADER, rescoring.table_rows(counted()))

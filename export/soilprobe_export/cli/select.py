from pathlib import Path

import click

from soilprobe_edge.files import text_output
from soilprobe_edge.tables import write_csv
from soilprobe_export.cli import options, outputs
from soilprobe_export.cli.reading import Reader, with_reader


@click.command()
@options.files
@click.option(
    "-n", "count", type=click.IntRange(1), required=True, metavar="N", help="How many samples, or groups."
)
@click.option("--group", metavar="COL", help="Choose whole groups, such as cores; N then counts groups.")
@click.option(
    "--method", type=click.Choice(["variance", "kennard-stone"]), default="variance", show_default=True
)
@options.instrument
@options.csv_output
@with_reader
def select(
    files: tuple[Path, ...],
    reader: Reader,
    count: int,
    group: str | None,
    method: str,
    instrument: str | Path,
    output: Path | None,
) -> None:
    """Choose the samples to send to the lab, as CSV with the most useful first."""
    if output:
        outputs.selection(group).require(output, [*files, *reader.inputs])
    library = reader.read(files)

    from soilprobe_export.adaptation import selection
    from soilprobe_export.reports.tables import selection_table

    rows = selection.select(
        library, count, group=group, method=method, instrument=reader.instrument(instrument)
    )
    with text_output(output) as stream:
        write_csv(stream, *selection_table(library, rows, group))

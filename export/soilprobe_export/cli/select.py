"""`soilprobe select`"""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from soilprobe_edge.cli.options import fields_option, surveys_option
from soilprobe_edge.files import text_output
from soilprobe_edge.tables import write_csv
from soilprobe_export.cli import options
from soilprobe_export.cli.outputs import Output
from soilprobe_export.cli.reading import Reader, with_reader

_OURS = {
    *("id", "bag", "field", "survey", "core", "top_cm", "bottom_cm", "latitude", "longitude", "x", "y"),
    *("purpose", "inclusion_probability"),
}


@dataclass(frozen=True)
class _Order(Output):
    group: str | None

    def _is_earlier(self, path: Path) -> bool:
        """Once anything has been written in another column, it has become a lab sheet."""
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            return super()._is_earlier(path) and not any(
                cell
                for row in csv.DictReader(file)
                for name, cell in row.items()
                if name not in {*_OURS, self.group or "id"}
            )


@click.command()
@options.files
@click.option(
    "-n", "count", type=click.IntRange(1), metavar="N", help="How many samples to choose, or groups."
)
@click.option(
    "--audit",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="How many more to draw at random, to test a model.",
)
@fields_option
@surveys_option
@click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="COL",
    help="What the lab is to measure. Samples that have them all are left out.  [default: the models' targets]",
)
@click.option("--group", metavar="COL", help="Choose whole groups, such as cores; N then counts groups.")
@click.option(
    "--method", type=click.Choice(["variance", "kennard-stone"]), default="variance", show_default=True
)
@click.option(
    "--labels",
    type=options.NEW_FILE,
    metavar="FILE",
    help="Write labels with QR codes here, as HTML to print.",
)
@options.seed
@options.instrument
@options.csv_output
@with_reader
def select(
    files: tuple[Path, ...],
    reader: Reader,
    count: int | None,
    fields: tuple[str, ...],
    surveys: tuple[str, ...],
    instrument: str | Path,
    labels: Path | None,
    output: Path | None,
    **choosing: Any,
) -> None:
    """Choose the samples to send to the lab, and write the order as CSV with the most useful first.

    Samples that have lab values are left out. An order from a data folder is also kept in its log.
    """
    if not (count or choosing["audit"]):
        raise click.UsageError("give -n, --audit or both.")
    if output:
        _Order("an empty order", ".csv", rb"id[,\n]", choosing["group"]).require(
            output, [*files, *reader.inputs]
        )

    from soilprobe_edge.results.export import Selection
    from soilprobe_export.lab.orders import make_order
    from soilprobe_export.reports.labels import require_labels_file, write_labels

    if labels:
        require_labels_file(labels)
    library = reader.read(files)
    selection = Selection(fields=fields, surveys=surveys)
    order = make_order(
        library, count or 0, selection=selection, instrument=reader.instrument(instrument), **choosing
    )
    for note in (*order.notes, *order.keep()):
        options.say(f"  {note}")
    with text_output(output) as stream:
        write_csv(stream, order.header, order.rows)
    if labels:
        write_labels(labels, order.header, order.rows)

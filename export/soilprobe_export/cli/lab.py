"""`soilprobe lab`"""

import sys
from pathlib import Path
from typing import Any

import click

from soilprobe_edge.cli.options import data_option
from soilprobe_edge.tables import format_cell, write_csv
from soilprobe_export.cli import options
from soilprobe_export.cli.reading import Reader, with_sheet_reader


@click.group()
def lab() -> None:
    """Keep the lab's results in the log, batch by batch."""


@lab.command()
@options.files
@click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="COL",
    help="Keep only this column. Repeats.  [default: all results]",
)
@options.pairs(
    "--unit", "units", "COL=UNIT", "A column's unit, if the sheet does not say.  [default: the model's]"
)
@options.pairs("--method", "methods", "COL=TEXT", "How a column was measured, such as 'dry combustion'.")
@options.pairs(
    "--rename", "rename", "COL=NAME", "Keep a column as one of the model's targets, bulk_density or stones."
)
@click.option("--convert", is_flag=True, help="Convert results that are in another unit than the log's.")
@click.option("--field", metavar="NAME", help="The field that the samples are from, whatever the sheet says.")
@click.option("--survey", metavar="NAME", help="The survey that they are from, whatever the sheet says.")
@click.option("--unscanned", is_flag=True, help="Also keep cores that the log does not have.")
@click.option(
    "--corrects", metavar="BATCH", help="The batch that this one replaces, by its id or its file's name."
)
@click.option("--laboratory", metavar="NAME", help="Who analysed them.")
@data_option
@with_sheet_reader
def add(
    files: tuple[Path, ...],
    reader: Reader,
    data: Path,
    field: str | None,
    survey: str | None,
    unscanned: bool,
    corrects: str | None,
    laboratory: str | None,
    **declared: Any,
) -> None:
    """Keep results, bulk densities and stones from sheets or MODUS files. Each file is a batch.

    A row names its soil by a bag's id, by the id that `select` gave it, or by core, top_cm and bottom_cm.
    """
    from soilprobe_export.lab.batches import add_batches
    from soilprobe_export.lab.properties import Declared
    from soilprobe_export.library.origins import Origin

    for added in add_batches(
        files,
        data,
        reader.options,
        Declared(**declared),
        origin=Origin(field or "", survey or ""),
        unscanned=unscanned,
        corrects=corrects,
        laboratory=laboratory,
    ):
        options.say("\n  ".join(map(format_cell, [added.summary, *added.notes])))


@lab.command("list")
@click.option("--values", is_flag=True, help="List every result of the batches that stand.")
@data_option
def list_batches(values: bool, data: Path) -> None:
    """List the batches, as CSV."""
    from soilprobe_export.lab.batches import BATCH_HEADER, VALUE_HEADER, batch_rows, value_rows

    write_csv(sys.stdout, *((VALUE_HEADER, value_rows(data)) if values else (BATCH_HEADER, batch_rows(data))))


@lab.command()
@click.argument("batch")
@click.option("--reason", metavar="TEXT", help="Why. It is kept in the log.")
@click.option("--undo", is_flag=True, help="Bring a withdrawn batch back.")
@data_option
def withdraw(batch: str, reason: str | None, undo: bool, data: Path) -> None:
    """Stop using a batch, named by its id or its file's name. It stays in the log."""
    from soilprobe_export.lab.batches import withdraw_batch

    withdraw_batch(data, batch, undo=undo, reason=reason)
    click.echo(f"Batch {format_cell(batch)} {'stands again' if undo else 'is withdrawn'}.", err=True)

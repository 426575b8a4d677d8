"""`soilprobe predict` and `soilprobe inspect`"""

from pathlib import Path

import click

from soilprobe_edge.files import text_output
from soilprobe_edge.tables import write_csv
from soilprobe_export.cli import options, outputs
from soilprobe_export.cli.reading import Reader, with_reader


@click.command()
@click.argument("model_path", type=options.FILE, metavar="MODEL")
@options.files
@with_reader
@options.csv_output
def predict(model_path: Path, files: tuple[Path, ...], reader: Reader, output: Path | None) -> None:
    """Predict from spectra in files, as CSV with 90 % intervals and flags."""
    outputs.require_model_first(model_path, files)
    if output:
        outputs.PREDICTIONS.require(output, [model_path, *files, *reader.inputs])

    from soilprobe_edge.model.predictor import load
    from soilprobe_export.checking.predicting import as_rows, predict_library, prediction_table

    model, library = load(model_path), reader.read(files)
    table = prediction_table(model, library.samples, predict_library(model, library))
    with text_output(output) as stream:
        write_csv(stream, *as_rows(table))


@click.command()
@click.argument("model_path", type=options.FILE, metavar="MODEL")
def inspect(model_path: Path) -> None:
    """Show what a bundle holds."""
    from soilprobe_edge.model.predictor import Model
    from soilprobe_export.reports.summary import describe

    click.echo(describe(Model.open(model_path)))

from pathlib import Path

import click

from soilprobe_export.cli import options, outputs
from soilprobe_export.cli.reading import Reader, with_reader


@click.command()
@click.argument("model_path", type=options.FILE, metavar="MODEL")
@options.files
@with_reader
@options.csv_output
def predict(model_path: Path, files: tuple[Path, ...], reader: Reader, output: Path | None) -> None:
    """Predict from spectra in files, as CSV with 90 % intervals and flags."""
    if model_path.suffix != outputs.BUNDLE.suffix and files[-1].suffix == outputs.BUNDLE.suffix:
        raise click.UsageError(f"the model comes first: put {files[-1]} before the spectra.")
    if output:
        outputs.PREDICTIONS.require(output, [model_path, *files, *reader.inputs])

    from soilprobe_edge.files import text_output
    from soilprobe_edge.model.predictor import Model
    from soilprobe_edge.tables import prediction_columns, write_csv

    model = Model.open(model_path)
    model.self_test()
    library = reader.read(files)
    predictions = model.predict_bands(library.on_grid(model.manifest.grid))

    header = ["id", *prediction_columns(target.name for target in model.manifest.targets), "flags"]
    rows = zip(library.ids, predictions.numbers(), predictions.flags, strict=True)
    with text_output(output) as stream:
        write_csv(stream, header, ([name, *numbers, ";".join(flags)] for name, numbers, flags in rows))

"""`soilprobe evaluate` and `soilprobe calibrate`"""

from pathlib import Path

import click

from soilprobe_edge.files import text_output
from soilprobe_edge.tables import format_cell, write_csv
from soilprobe_export.cli import options, outputs
from soilprobe_export.cli.reading import Reader, with_reader

_model = click.argument("model_path", type=options.FILE, metavar="MODEL")


@click.command()
@_model
@options.files
@click.option(
    "--against", type=options.FILE, metavar="MODEL", help="Another model, to compare on the same rows."
)
@click.option("--by", metavar="COL", help="Also score each depth, each field or each level of a column.")
@click.option("--report", type=options.NEW_FILE, metavar="FILE", help="Write a page with plots, as HTML.")
@click.option(
    "--save",
    type=options.NEW_FILE,
    metavar="NAME.soilmodel",
    help="Write the model again, marked weak or checked as these samples show. They must be a random draw.",
)
@options.units
@options.csv_output
@with_reader
def evaluate(
    model_path: Path,
    files: tuple[Path, ...],
    reader: Reader,
    against: Path | None,
    by: str | None,
    report: Path | None,
    save: Path | None,
    units: dict[str, str],
    output: Path | None,
) -> None:
    """Score a model on lab values that it has not seen, as CSV."""
    outputs.require_model_first(model_path, files)
    paths = [model_path, *filter(None, [against])]
    wanted = [(outputs.SCORES, output), (outputs.PAGE, report), (outputs.BUNDLE, save)]
    outputs.require_all(wanted, [*paths, *files, *reader.inputs])

    from soilprobe_export.checking.evaluation import HEADER, Evaluation, named_models

    models = named_models(paths)
    library = reader.read(files, [target.name for target in next(iter(models.values())).manifest.targets])
    evaluation = Evaluation.of(models, library, units, options.say)
    rows, audited = evaluation.table(by), save and evaluation.audited(options.say)
    with text_output(output) as stream:
        write_csv(stream, HEADER, rows)
    for verdict in evaluation.verdicts():
        options.say(verdict)
    if report:
        from soilprobe_export.reports.evaluation import evaluation_report

        with text_output(report) as stream:
            stream.write(evaluation_report(evaluation, by))
    if save and audited:
        audited.save(save)
        options.say(f"Wrote {save}. Push it, or rescore with it, for its marks to show.")


@click.command()
@_model
@options.files
@options.bundle_output
@click.option(
    "--values",
    type=options.NEW_FILE,
    metavar="FILE",
    help="Predict every scan with the help of its depth, core and position, as CSV. A log keeps these values too.",
)
@options.held_out
@options.units
@options.wetting
@options.seed
@with_reader
def calibrate(
    model_path: Path,
    files: tuple[Path, ...],
    reader: Reader,
    output: Path,
    values: Path | None,
    held_out: Path | None,
    units: dict[str, str],
    wetting: bool,
    seed: int,
) -> None:
    """Fit a model to a farm, from all its scans and a few lab values."""
    outputs.require_model_first(model_path, files)
    wanted = [*outputs.of_a_model(output, held_out), (outputs.VALUES, values)]
    outputs.require_all(wanted, [model_path, *files, *reader.inputs])

    from soilprobe_edge.model.predictor import load
    from soilprobe_export.checking import calibration
    from soilprobe_export.checking.predicting import as_rows
    from soilprobe_export.cli.train import present

    base = load(model_path)
    library = reader.read(files, [target.name for target in base.manifest.targets])
    model = calibration.calibrate(base, library, units=units, wetting=wetting, seed=seed, say=options.say)
    present(model, output, held_out)
    if values:
        predictions, errors = model.farm.predict(model)
        with text_output(values) as stream:
            write_csv(stream, *as_rows(model.farm.table(model, predictions)))
        figures = ", ".join(f"{name} {format_cell(rmse)}" for name, rmse in errors.items())
        options.say(f"Wrote {values}. With depths and positions, the RMSE on held-out cores is: {figures}.")
        for folder, kept in model.farm.keep(model, predictions, files).items():
            options.say(f"These are now the newest predictions of {kept:,} scans in {folder}.")

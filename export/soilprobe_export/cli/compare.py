from pathlib import Path

import click

from soilprobe_export.cli import options, outputs, studies
from soilprobe_export.cli.reading import Reader, with_reader
from soilprobe_export.preprocessing.recipes import PAPER_RECIPES, parse_recipe
from soilprobe_export.training.methods import METHODS, ONTARIO_METHODS
from soilprobe_export.training.options import find_target


@click.command()
@options.files
@with_reader
@options.targets()
@studies.out
@click.option(
    "--preprocess", "recipes", multiple=True, metavar="RECIPE", help="Repeat for more.  [default: the 13]"
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    type=click.Choice(list(METHODS), case_sensitive=False),
    default=ONTARIO_METHODS,
    show_default=True,
)
@click.option("--split", type=click.Choice(["cv", "kennard-stone"]), default="cv", show_default=True)
@click.option(
    "--screen", metavar="COL", help="Try every recipe on this target, and its best three on the rest."
)
@click.option("--quick", is_flag=True, help="Fixed settings: tune nothing but the number of components.")
@options.group
@options.instrument
@options.interval
@options.seed
@options.jobs
@studies.scheduler
def compare(
    files: tuple[Path, ...],
    reader: Reader,
    targets: tuple[str, ...],
    out: Path,
    recipes: tuple[str, ...],
    methods: tuple[str, ...],
    split: str,
    screen: str | None,
    quick: bool,
    group: str | None,
    instrument: str | Path,
    interval_nm: float,
    seed: int,
    jobs: int,
    scheduler: str | None,
) -> None:
    """Compare preprocessing recipes and methods. Run it again to resume."""
    for recipe in recipes:
        parse_recipe(recipe)
    if screen:
        find_target(screen, targets, "--screen")
    studies.require_outputs(out, outputs.COMPARISON, [*files, *reader.inputs])
    library = reader.read(files, targets)

    from soilprobe_edge.tables import Cell, format_table
    from soilprobe_export.reports.compare import report, results_table
    from soilprobe_export.studies import compare as study
    from soilprobe_export.training.calibration_set import CalibrationSet

    runner = studies.runner(out, jobs, scheduler)
    data = CalibrationSet.of(
        library,
        targets,
        group=group,
        instrument=options.read_instrument(instrument, reader),
        interval_nm=interval_nm,
    )
    del library
    comparison = study.compare(
        data,
        recipes=recipes or PAPER_RECIPES,
        methods=methods,
        split=split,
        screen=screen,
        quick=quick,
        seed=seed,
        runner=runner,
    )
    studies.finish(out, runner, results_table(comparison), report(comparison, studies.train_command()))

    rows: list[list[Cell]] = [
        [target, outcome.pipeline.recipe, outcome.pipeline.method, scores.r2_adj, scores.rmse, scores.rpiq]
        for target in data.targets
        for outcome in comparison.ranked(target)[:3]
        if (scores := outcome.scores.get("validation"))
    ]
    click.echo(format_table(["target", "preprocess", "method", "adj. R2", "RMSE", "RPIQ"], rows))

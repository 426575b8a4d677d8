"""`soilprobe compare` and `soilprobe sweep`"""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from soilprobe_export.cli import options, outputs
from soilprobe_export.cli.reading import Reader, with_reader
from soilprobe_export.preprocessing.recipes import PAPER_RECIPES
from soilprobe_export.training.methods import LUCAS_METHODS, METHODS, ONTARIO_METHODS

if TYPE_CHECKING:
    from soilprobe_edge.tables import Cell
    from soilprobe_export.studies.jobs import Runner

RESULTS, REPORT = "results.csv", "report.html"
_NOT_CARRIED_OVER = {"files", "targets", "method", "components", "jobs"}

_out = click.option(
    "--out", type=options.FOLDER, required=True, metavar="DIR", help=f"For {RESULTS} and {REPORT}."
)
_scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster.")


def _require_outputs(folder: Path, results: outputs.Output, inputs: Sequence[Path]) -> None:
    if folder.exists():
        results.require(folder / RESULTS, inputs)
        outputs.PAGE.require(folder / REPORT)


def _runner(folder: Path, jobs: int, address: str | None) -> "Runner":
    from soilprobe_export.studies.jobs import Runner

    return Runner(jobs, address, folder / ".unfinished", progress=True)


def _finish(folder: Path, runner: "Runner", table: tuple[list[str], list[list["Cell"]]], page: str) -> None:
    from soilprobe_edge.files import text_output
    from soilprobe_edge.tables import write_csv

    with text_output(folder / RESULTS) as results, text_output(folder / REPORT) as report:
        write_csv(results, *table)
        report.write(page)
    runner.forget()
    options.say(f"Wrote {folder / RESULTS} and {folder / REPORT}.")


def _train_command(*more: str) -> Callable[[str, Sequence[str]], str]:
    """Makes `train` commands that read and group the library as the running command does."""
    from soilprobe_export.cli.train import train

    context = click.get_current_context()
    shared = {parameter.name for parameter in train.params} - _NOT_CARRIED_OVER
    words = [str(file) for file in context.params["files"]]
    for option in context.command.params:
        given = context.get_parameter_source(option.name or "") is not click.core.ParameterSource.DEFAULT
        if option.name in shared and given:
            value = context.params[option.name]
            for one in value if option.multiple else [value]:
                words += [option.opts[-1], ",".join(one) if isinstance(one, list) else str(one)]
    return lambda target, pipeline: shlex.join(
        ["soilprobe", "train", *words, *more, "--target", target, *pipeline, "-o", "best.soilmodel"]
    )


@click.command()
@options.files
@with_reader
@options.targets()
@_out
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
@_scheduler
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
    interval_nm: float | None,
    seed: int,
    jobs: int,
    scheduler: str | None,
) -> None:
    """Compare preprocessing recipes and methods. Run it again to resume."""
    _require_outputs(out, outputs.COMPARISON, [*files, *reader.inputs])
    library = reader.read(files, targets)

    from soilprobe_edge.tables import Cell, format_table
    from soilprobe_export.reports.compare import report, results_table
    from soilprobe_export.studies import compare as study
    from soilprobe_export.training.calibration_set import CalibrationSet

    runner = _runner(out, jobs, scheduler)
    data = CalibrationSet.of(
        library,
        targets,
        group=group,
        instrument=reader.instrument(instrument),
        **options.given(interval_nm=interval_nm),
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
    _finish(out, runner, results_table(comparison), report(comparison, _train_command()))

    rows: list[list[Cell]] = [
        [target, outcome.pipeline.recipe, outcome.pipeline.method, scores.r2_adj, scores.rmse, scores.rpiq]
        for target in data.targets
        for outcome in comparison.ranked(target)[:3]
        if (scores := outcome.scores.get("validation"))
    ]
    click.echo(format_table(["target", "preprocess", "method", "adj. R2", "RMSE", "RPIQ"], rows))


@click.command()
@options.files
@with_reader
@click.option("--target", required=True, metavar="COL", help="The column of lab values to predict.")
@_out
@click.option(
    "--method",
    "methods",
    multiple=True,
    type=click.Choice(LUCAS_METHODS, case_sensitive=False),
    help="Repeat for more.  [default: all]",
)
@click.option(
    "--interval",
    "intervals_nm",
    multiple=True,
    type=click.IntRange(1, 100),
    metavar="NM",
    help="Repeat for more.  [default: 2, 4, ... 30]",
)
@click.option(
    "--size",
    "sizes",
    multiple=True,
    type=int,
    metavar="ROWS",
    help="Repeat for more.  [default: 1000, 4000 and all; or a quarter, half and all]",
)
@click.option(
    "--input",
    "inputs",
    multiple=True,
    type=click.Choice(["raw", "d1", "d2"]),
    help="Repeat for more.  [default: all]",
)
@click.option(
    "--repeats", type=click.IntRange(1, 1000), metavar="N", help="Of 5-fold validation.  [default: 20]"
)
@click.option(
    "--components", type=click.IntRange(1, 200), metavar="N", help="For PCR and PLSR.  [default: 40]"
)
@options.group
@options.instrument
@options.seed
@options.jobs
@_scheduler
def sweep(
    files: tuple[Path, ...],
    reader: Reader,
    target: str,
    out: Path,
    group: str | None,
    instrument: str | Path,
    jobs: int,
    scheduler: str | None,
    **design: Any,
) -> None:
    """Sweep linear models over wavelength interval, sample size and input. Run it again to resume."""
    _require_outputs(out, outputs.SWEEP, [*files, *reader.inputs])
    library = reader.read(files, [target])

    from soilprobe_edge.tables import format_table
    from soilprobe_export.reports.sweep import leaders_table, report, results_table
    from soilprobe_export.studies import sweep as study
    from soilprobe_export.training.calibration_set import CalibrationSet

    runner = _runner(out, jobs, scheduler)
    base = study.base_interval(design["intervals_nm"])
    data = CalibrationSet.of(
        library,
        [target],
        group=group,
        instrument=reader.instrument(instrument),
        interval_nm=base,
    )
    del library
    result = study.sweep(data, runner=runner, **options.given(**design))
    page = report(result, _train_command("--interval", str(base)))
    _finish(out, runner, results_table(result), page)
    click.echo(format_table(*leaders_table(result)))

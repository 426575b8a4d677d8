"""What `compare` and `sweep` share."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from soilprobe_export.cli import options, outputs

if TYPE_CHECKING:
    from soilprobe_edge.tables import Cell
    from soilprobe_export.studies.jobs import Runner

RESULTS, REPORT = "results.csv", "report.html"
_NOT_CARRIED_OVER = {"files", "targets", "method", "components", "jobs"}

out = click.option(
    "--out", type=options.FOLDER, required=True, metavar="DIR", help=f"For {RESULTS} and {REPORT}."
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster.")


def require_outputs(folder: Path, results: outputs.Output, inputs: Sequence[Path]) -> None:
    if folder.exists():
        results.require(folder / RESULTS, inputs)
        outputs.PAGE.require(folder / REPORT)


def runner(folder: Path, jobs: int, address: str | None) -> "Runner":
    from soilprobe_export.studies.jobs import Runner

    return Runner(jobs, address, folder / ".unfinished", progress=True)


def finish(folder: Path, runner: "Runner", table: tuple[list[str], list[list["Cell"]]], page: str) -> None:
    from soilprobe_edge.files import text_output
    from soilprobe_edge.tables import write_csv

    with text_output(folder / RESULTS) as results, text_output(folder / REPORT) as report:
        write_csv(results, *table)
        report.write(page)
    runner.forget()
    options.say(f"Wrote {folder / RESULTS} and {folder / REPORT}.")


def train_command(*more: str) -> Callable[[str, Sequence[str]], str]:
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

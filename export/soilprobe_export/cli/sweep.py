from pathlib import Path
from typing import Any

import click

from soilprobe_export.cli import options, outputs, studies
from soilprobe_export.cli.reading import Reader, with_reader
from soilprobe_export.training.methods import LUCAS_METHODS


@click.command()
@options.files
@with_reader
@click.option("--target", required=True, metavar="COL", help="The column of lab values to predict.")
@studies.out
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
@studies.scheduler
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
    studies.require_outputs(out, outputs.SWEEP, [*files, *reader.inputs])
    library = reader.read(files, [target])

    from soilprobe_edge.tables import format_table
    from soilprobe_export.reports.sweep import leaders_table, report, results_table
    from soilprobe_export.studies import sweep as study
    from soilprobe_export.training.calibration_set import CalibrationSet

    runner = studies.runner(out, jobs, scheduler)
    base = study.base_interval(design["intervals_nm"])
    data = CalibrationSet.of(
        library,
        [target],
        group=group,
        instrument=options.read_instrument(instrument, reader),
        interval_nm=base,
    )
    del library
    result = study.sweep(data, runner=runner, **{name: value for name, value in design.items() if value})
    page = report(result, studies.train_command("--interval", str(base)))
    studies.finish(out, runner, results_table(result), page)
    click.echo(format_table(*leaders_table(result)))

"""`soilprobe survey`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from soilprobe_edge.cli.results import with_stock_options
from soilprobe_edge.files import text_output
from soilprobe_edge.tables import write_csv
from soilprobe_export.cli import options
from soilprobe_export.cli.cores import with_cores
from soilprobe_export.cli.outputs import Output

if TYPE_CHECKING:
    from soilprobe_export.surveys.reading import CoreSource

_TABLE = Output(
    "an earlier survey's table", ".csv", rb"field,quantity,top_cm,bottom_cm,cores,.*,left_out_why,survey\n"
)


@click.command()
@click.option("--means", metavar="INTERVALS", help="Means over 0-30,30-60 (cm), or `standard`.")
@click.option("--target", "targets", multiple=True, metavar="T", help="For means: what to average. Repeats.")
@with_stock_options("spline", "the baseline's mean, if every core holds it")
@click.option(
    "--baseline",
    multiple=True,
    metavar="SURVEY|FILE|DIR",
    help="Also give the change since this earlier survey. Files repeat.",
)
@click.option(
    "--plan", type=options.FILE, metavar="FILE", help="The plan that was followed.  [default: the log's]"
)
@click.option("--boundary", type=options.FILE, metavar="FILE", help="The fields, for their areas and maps.")
@click.option(
    "--strata", type=options.FILE, metavar="FILE", help="Polygons or a raster of classes within them."
)
@click.option(
    "--report", type=options.NEW_FILE, metavar="FILE", help="Also write the client's report, as HTML."
)
@click.option("--title", metavar="TEXT", help="Of the report.")
@click.option("--client", metavar="TEXT", help="Whom the report is for.")
@click.option("--author", metavar="TEXT", help="Whom it is from.")
@click.option("--appendix", is_flag=True, help="List every core at the end of the report.")
@options.csv_output
@with_cores
def survey(
    source: "CoreSource",
    means: str | None,
    targets: tuple[str, ...],
    baseline: tuple[str, ...],
    plan: Path | None,
    boundary: Path | None,
    strata: Path | None,
    report: Path | None,
    title: str | None,
    client: str | None,
    author: str | None,
    appendix: bool,
    output: Path | None,
    **for_stocks: Any,
) -> None:
    """Each field's mean or carbon stock with its 90 % interval, and its change, from a log or tables of cores."""
    if not report and (title or client or author or appendix):
        raise click.UsageError(
            "--title, --client, --author and --appendix are for the report: give --report FILE."
        )
    if report and output and report.resolve() == output.resolve():
        raise click.UsageError("the table and the report are two files: give each its own name.")
    if output:
        _TABLE.require(output)

    from soilprobe_edge.results.stocks import stock_options
    from soilprobe_export.surveys.survey import HEADER, run_survey

    result = run_survey(
        source,
        means=means,
        targets=targets,
        stocks=stock_options(**for_stocks, usual_esm="spline"),
        baseline=baseline,
        plan=plan,
        boundary=boundary,
        strata=strata,
    )
    for note in result.notes:
        options.say(note)
    if report:
        from soilprobe_export.reports.client import Heading, write_report

        write_report(result, report, Heading(title, client, author), appendix=appendix)
    with text_output(output) as stream:
        write_csv(stream, HEADER, result.rows())

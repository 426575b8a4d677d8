"""`soilprobe surveys`"""

import sys
from datetime import datetime
from pathlib import Path

import click

from soilprobe_edge.cli.options import data_option, fields_option
from soilprobe_edge.tables import write_csv

_DAY = click.DateTime(["%Y-%m-%d"])


@click.group()
def surveys() -> None:
    """List and name the rounds of sampling that cores belong to."""


@surveys.command("list")
@data_option
def list_surveys(data: Path) -> None:
    """List each survey's fields, days and cores, as CSV. Until it is named, a survey is called by its year."""
    from soilprobe_edge.results.surveys import SURVEY_HEADER, survey_rows

    write_csv(sys.stdout, SURVEY_HEADER, survey_rows(data))


@surveys.command("name")
@click.argument("name")
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="Its first day.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Its last day.")
@fields_option
@data_option
@click.pass_context
def name_days(
    context: click.Context,
    name: str,
    since: datetime | None,
    until: datetime | None,
    fields: tuple[str, ...],
    data: Path,
) -> None:
    """Put the cores of these days in the survey NAME, including those still to come. Then list the surveys."""
    from soilprobe_edge.domain.survey import Survey
    from soilprobe_edge.results.surveys import name_survey

    name_survey(data, Survey(name.strip(), fields, since and since.date(), until and until.date()))
    context.invoke(list_surveys, data=data)


@surveys.command()
@click.argument("name")
@data_option
@click.pass_context
def withdraw(context: click.Context, name: str, data: Path) -> None:
    """Take back a name, so that its cores have the survey that they had before. Then list the surveys."""
    from soilprobe_edge.results.surveys import withdraw_survey

    withdraw_survey(data, name)
    context.invoke(list_surveys, data=data)

"""`soilprobe results`"""

import sys
from collections.abc import Callable
from datetime import datetime
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from soilprobe_edge.cli.options import data_option, fields_option, surveys_option

_FORMATS = ("csv", "xlsx", "geojson", "gpkg", "html")
_BINARY = ("xlsx", "gpkg")
_DAY: dict[str, Any] = {"type": click.DateTime(["%Y-%m-%d"]), "metavar": "YYYY-MM-DD"}
_GIVEN = "NUMBER|TARGET|FILE"

Command = TypeVar("Command", bound=Callable[..., Any])


def with_stock_options(usual_esm: str, usual_reference: str) -> Callable[[Command], Command]:
    """The keywords of `stock_options`, which `survey` takes too."""
    options = [
        click.option("--stocks", metavar="INTERVALS", help="Carbon stocks in t/ha over 0-30,0-100 (cm)."),
        click.option(
            "--carbon", metavar="TARGET", help="For stocks: the target that is carbon or organic matter."
        ),
        click.option(
            "--carbon-factor",
            type=float,
            metavar="SHARE",
            help="The share of it that is carbon.  [default: by its name, 1 for carbon and 0.58 for organic matter]",
        ),
        click.option(
            "--bulk-density",
            metavar=_GIVEN,
            help="For stocks: of the fine earth, in g/cm3.  [default: the lab's]",
        ),
        click.option(
            "--stones",
            metavar=_GIVEN,
            help="For stocks: % by volume.  [default: the density's file, the lab's, or 0]",
        ),
        click.option(
            "--esm",
            type=click.Choice(("layers", "spline")),
            help=f"Equivalent mass: fine earth by layers, or mineral soil by a spline.  [default: {usual_esm}]",
        ),
        click.option(
            "--reference", metavar="ID", help=f"The core that sets that mass.  [default: {usual_reference}]"
        ),
        click.option("--reference-mass", type=float, metavar="T_HA", help="Or that mass itself."),
    ]
    return lambda command: reduce(lambda so_far, option: option(so_far), reversed(options), command)


@click.command()
@click.option("--format", "kind", type=click.Choice(_FORMATS), help="[default: from FILE's ending, or csv]")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="Write here, not to stdout."
)
@click.option("--core", "cores", multiple=True, metavar="ID", help="Only this core. Repeats.")
@fields_option
@surveys_option
@click.option("--date", "day", help="Only cores begun on this day.", **_DAY)
@click.option("--since", help="Only cores begun on or after this day.", **_DAY)
@click.option("--until", help="Only cores begun on or before this day.", **_DAY)
@click.option("--means", metavar="INTERVALS", help="Depth means over 0-30,30-60 (cm), or `standard`.")
@with_stock_options("layers", "the fields' lightest")
@data_option
def results(
    kind: str | None,
    output: Path | None,
    cores: tuple[str, ...],
    fields: tuple[str, ...],
    surveys: tuple[str, ...],
    day: datetime | None,
    since: datetime | None,
    until: datetime | None,
    means: str | None,
    data: Path,
    **for_stocks: Any,
) -> None:
    """Write the logged predictions, their depth means or carbon stocks, as a table, a map or a report."""
    kind = kind or _format_of(output)
    if kind in _BINARY and output is None:
        raise click.UsageError(f"{kind} is not text: give -o FILE.")
    if day and (since or until):
        raise click.UsageError("--date is one day: leave out --since and --until.")

    from soilprobe_edge.results.export import Selection, open_export
    from soilprobe_edge.results.formats import load_writer, require_replaceable, save
    from soilprobe_edge.results.stocks import stock_options

    first, last = (time.date() if time else None for time in (day or since, day or until))
    stocks = stock_options(**for_stocks)
    if output:
        require_replaceable(output)
    selection = Selection(cores, fields, first, last, surveys=surveys)
    with open_export(data, selection, means=means, stocks=stocks) as export:
        write = load_writer(kind)
        if output:
            save(export, write, output)
        else:
            write(export, sys.stdout.buffer)
    if export.stocks and (share := export.stocks.recipe.carbon_share) != 1:
        click.echo(f"Carbon is taken as {share:g} times {export.stocks.options.carbon}.", err=True)
    if export.practice_left_out:
        click.echo(f"Emulated cores left out: {export.practice_left_out:,}. --core shows one.", err=True)


def _format_of(output: Path | None) -> str:
    ending = output.suffix[1:].lower() if output else ""
    if ending and ending not in _FORMATS:
        raise click.UsageError(
            f"there is no format .{ending}: end FILE in .{', .'.join(_FORMATS)}, or give --format."
        )
    return ending or "csv"

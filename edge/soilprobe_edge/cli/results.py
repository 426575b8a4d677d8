"""`soilprobe results`"""

import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from soilprobe_edge.cli.options import data_option

_FORMATS = ("csv", "xlsx", "geojson", "gpkg", "html")
_BINARY = ("xlsx", "gpkg")
_DAY: dict[str, Any] = {"type": click.DateTime(["%Y-%m-%d"]), "metavar": "YYYY-MM-DD"}
_GIVEN = "NUMBER|TARGET|FILE"


@click.command()
@click.option("--format", "kind", type=click.Choice(_FORMATS), help="[default: from FILE's ending, or csv]")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), metavar="FILE", help="Write here, not to stdout."
)
@click.option("--core", "cores", multiple=True, metavar="ID", help="Only this core. Repeats.")
@click.option("--field", "fields", multiple=True, metavar="NAME", help="Only this field. Repeats.")
@click.option("--date", "day", help="Only cores begun on this day.", **_DAY)
@click.option("--since", help="Only cores begun on or after this day.", **_DAY)
@click.option("--until", help="Only cores begun on or before this day.", **_DAY)
@click.option("--means", metavar="INTERVALS", help="Depth means over 0-30,30-60 (cm), or `standard`.")
@click.option("--stocks", metavar="INTERVALS", help="Carbon stocks in t/ha over 0-30,0-100 (cm).")
@click.option("--carbon", metavar="TARGET", help="For stocks: the target that is carbon.")
@click.option("--bulk-density", metavar=_GIVEN, help="For stocks: of the fine earth, in g/cm3.")
@click.option(
    "--stones", metavar=_GIVEN, help="For stocks: % by volume.  [default: the density's file, or 0]"
)
@click.option(
    "--reference",
    metavar="ID",
    help="The core that sets the equivalent mass.  [default: the fields' lightest]",
)
@click.option("--reference-mass", type=float, metavar="T_HA", help="Or that mass of fine earth itself.")
@data_option
def results(
    kind: str | None,
    output: Path | None,
    cores: tuple[str, ...],
    fields: tuple[str, ...],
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
    with open_export(data, Selection(cores, fields, first, last), means=means, stocks=stocks) as export:
        write = load_writer(kind)
        if output:
            save(export, write, output)
        else:
            write(export, sys.stdout.buffer)
    if export.practice_left_out:
        click.echo(f"Emulated cores left out: {export.practice_left_out:,}. --core shows one.", err=True)


def _format_of(output: Path | None) -> str:
    ending = output.suffix[1:].lower() if output else ""
    if ending and ending not in _FORMATS:
        raise click.UsageError(
            f"there is no format .{ending}: end FILE in .{', .'.join(_FORMATS)}, or give --format."
        )
    return ending or "csv"

"""`soilprobe results`"""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from soilprobe_edge.cli.options import data_option

if TYPE_CHECKING:
    from soilprobe_edge.results.stock_survey import Given, StockOptions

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
    **stock_options: Any,
) -> None:
    """Write the logged predictions, their depth means or carbon stocks, as a table, a map or a report."""
    kind = kind or _format_of(output)
    if kind in _BINARY and output is None:
        raise click.UsageError(f"{kind} is not text: give -o FILE.")
    if day and (since or until):
        raise click.UsageError("--date is one day: leave out --since and --until.")

    from soilprobe_edge.results.export import open_export
    from soilprobe_edge.results.formats.registry import load_writer
    from soilprobe_edge.results.formats.saving import require_replaceable, save
    from soilprobe_edge.results.layers import parse_intervals
    from soilprobe_edge.results.profiles import Selection

    first, last = (time.date() if time else None for time in (day or since, day or until))
    intervals = () if means is None else parse_intervals(means)
    stocks = _stocks(**stock_options)
    if output:
        require_replaceable(output)
    with open_export(data, Selection(cores, fields, first, last), means=intervals, stocks=stocks) as export:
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


def _stocks(
    stocks: str | None,
    carbon: str | None,
    bulk_density: str | None,
    stones: str | None,
    reference: str | None,
    reference_mass: float | None,
) -> "StockOptions | None":
    from soilprobe_edge.results.layers import parse_intervals
    from soilprobe_edge.results.stock_survey import StockOptions

    if all(option is None for option in (stocks, carbon, bulk_density, stones, reference, reference_mass)):
        return None
    if stocks is None or carbon is None or bulk_density is None:
        raise click.UsageError("stocks need all of --stocks, --carbon and --bulk-density.")
    if reference is not None and reference_mass is not None:
        raise click.UsageError("--reference and --reference-mass both set the equivalent mass: give one.")
    return StockOptions(
        parse_intervals(stocks),
        carbon,
        _given(bulk_density),
        None if stones is None else _given(stones),
        reference or reference_mass,
    )


def _given(text: str) -> "Given":
    try:
        return float(text)
    except ValueError:
        return Path(text) if Path(text).is_file() else text

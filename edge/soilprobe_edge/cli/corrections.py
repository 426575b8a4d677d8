"""`soilprobe amend`, `history`, `spare` and `bags`"""

import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from soilprobe_edge.cli.options import data_option, fields_option
from soilprobe_edge.tables import write_csv

_DAY = click.DateTime(["%Y-%m-%d"])


@click.command()
@click.argument("core")
@click.option("--name", metavar="NAME", help="Rename it.")
@click.option("--field", metavar="NAME", help="Put it in this field, or with '' in none.")
@click.option("--survey", metavar="NAME", help="Put it in this survey, or with '' in that of its date.")
@click.option(
    "--position", metavar="LAT,LON", help="Move its hole, or with '' go back to the GPS's position."
)
@click.option("--exclude", is_flag=True, help="Leave it, or --depth, out of results and training.")
@click.option("--restore", is_flag=True, help="Bring it, or --depth, back.")
@click.option("--depth", metavar="DEPTH", help="One depth, by its top or its horizon.")
@click.option(
    "--scan", metavar="ID", help="Let this scan of a depth stand. `soilprobe history` gives its id."
)
@click.option("--note", metavar="TEXT", help="Add a note to it, or to --depth.")
@click.option(
    "--note-id", metavar="ID", help="Change this note to --note instead, or with --note '' withdraw it."
)
@click.option("--end", metavar="REASON", help="No more depths will come, because of rock, water or the like.")
@click.option("--go-on", is_flag=True, help="Take back --end.")
@click.option("--depths", metavar="DEPTHS", help="The depths still to come, as for `soilprobe scan`.")
@click.option("--bagged/--not-bagged", default=None, help="Tick off the bag of --depth, or take that back.")
@click.option("--reason", metavar="TEXT", help="Why, for the core's history.")
@data_option
def amend(core: str, data: Path, **changes: Any) -> None:
    """Correct what the log says of CORE, then list its history. Nothing is overwritten."""
    from soilprobe_edge.scanning import amending

    write_csv(sys.stdout, amending.HISTORY_HEADER, amending.amend(data, core, amending.Changes(**changes)))


@click.command()
@click.argument("core")
@data_option
def history(core: str, data: Path) -> None:
    """List every scan, note and correction of CORE, as CSV."""
    from soilprobe_edge.scanning.amending import HISTORY_HEADER, history_rows

    write_csv(sys.stdout, HISTORY_HEADER, history_rows(data, core))


@click.command()
@click.argument("point")
@click.option("--reason", metavar="TEXT", help="Why it cannot be cored.")
@click.option("--field", metavar="NAME", help="Its field, if several have such a point.")
@click.option("--undo", is_flag=True, help="Core the point after all.")
@data_option
def spare(point: str, reason: str | None, field: str | None, undo: bool, data: Path) -> None:
    """Replace a POINT of the plan that cannot be reached by its stratum's next spare, and list both."""
    from soilprobe_edge.scanning import amending

    write_csv(sys.stdout, amending.VISIT_HEADER, amending.spare(data, point, field, reason, undo=undo))


@click.command()
@fields_option
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="Only cores begun from this day.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Only cores begun up to this day.")
@data_option
def bags(fields: tuple[str, ...], since: datetime | None, until: datetime | None, data: Path) -> None:
    """List the bags that were ticked off, as an order for the lab to fill in."""
    from soilprobe_edge.log.reader import read_log
    from soilprobe_edge.results.bags import bag_order
    from soilprobe_edge.results.export import Selection

    selection = Selection(fields=fields, since=since and since.date(), until=until and until.date())
    with read_log(data) as log:
        write_csv(sys.stdout, *bag_order(log, selection.choose(log)))

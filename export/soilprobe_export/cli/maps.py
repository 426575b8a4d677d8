import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from soilprobe_edge.domain.depth import parse_depth, require_downward
from soilprobe_edge.tables import write_csv
from soilprobe_export.cli import options
from soilprobe_export.cli.boundaries import boundary_options
from soilprobe_export.cli.cores import with_cores

if TYPE_CHECKING:
    from soilprobe_export.surveys.reading import CoreSource


@click.command("map")
@click.option("--target", "targets", multiple=True, metavar="COL", help="What to map. Repeats.")
@click.option("--depth", default="0-30", show_default=True, metavar="TOP-BOTTOM", help="In cm.")
@click.option("--out", type=options.FOLDER, required=True, metavar="DIR", help="The folder for the maps.")
@click.option(
    "--boundary",
    type=options.FILE,
    metavar="FILE",
    help="The fields' outlines.  [default: the plan's, or around the cores]",
)
@boundary_options
@click.option("--rates", type=options.FILE, metavar="FILE", help="Your table of classes and their rates.")
@click.option("--zones", type=int, default=3, show_default=True, metavar="N", help="How many zones.")
@click.option(
    "--cell", "cell_m", type=float, metavar="M", help="In metres.  [default: up to 250 cells along a field]"
)
@click.option(
    "--variogram",
    metavar="MODEL,PSILL,RANGE,NUGGET",
    help="Use this one, as exponential,150,120,40.  [default: fitted]",
)
@with_cores
def map_command(source: "CoreSource", depth: str, out: Path, variogram: str | None, **settings: Any) -> None:
    """Krige each field, and write surfaces, zones and rates.

    FILE is a table of cores or a log. A row for each map, with its cross-validation, goes to stdout.
    """
    from soilprobe_export.maps.files import write_maps
    from soilprobe_export.maps.mapping import COLUMNS, MapOptions, make_maps
    from soilprobe_export.maps.variogram import Variogram

    settings |= {
        "depth": require_downward(parse_depth(depth)),
        "variogram": variogram and Variogram.parse(variogram),
    }
    result = make_maps(source, MapOptions(**settings))
    written = write_maps(result, out)
    for note in (*result.notes, f"wrote {len(written)} files to {out}"):
        options.say(note)
    write_csv(sys.stdout, COLUMNS, (one.row for one in result.maps))

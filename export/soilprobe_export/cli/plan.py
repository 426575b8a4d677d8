import sys
from typing import Any

import click

from soilprobe_edge.cli.options import fields_option
from soilprobe_edge.domain.depth import parse_depth, require_downward
from soilprobe_edge.tables import write_csv
from soilprobe_export.cli import options
from soilprobe_export.cli.boundaries import boundary_options
from soilprobe_export.cli.cores import crs_option, with_table_reader
from soilprobe_export.cli.options import FILE
from soilprobe_export.cli.reading import Reader


@click.command()
@click.argument("boundary", type=FILE, required=False)
@click.option("-n", "count", type=int, metavar="N", help="How many cores, shared among the fields by area.")
@click.option("--per-field", is_flag=True, help="N cores in each field.")
@fields_option
@click.option("--candidates", type=FILE, metavar="FILE", help="Choose among this table's cores.")
@click.option(
    "--revisit", type=FILE, metavar="FILE", help="The points of a plan, table or data folder again."
)
@click.option(
    "--earlier-survey", metavar="NAME", help="Which of its surveys.  [default: each field's latest]"
)
@click.option("--strata", type=FILE, metavar="FILE", help="Polygons, or a raster of classes.")
@click.option("--stratum-column", metavar="COL", help="The column that names those polygons.")
@click.option(
    "--covariate",
    "covariates",
    type=FILE,
    multiple=True,
    metavar="FILE",
    help="A raster to spread the cores over too. Repeats.",
)
@click.option("--spares", type=int, default=0, metavar="N", help="Spare points for each stratum, or field.")
@click.option(
    "--margin", "margin_m", type=float, default=0, metavar="M", help="Metres to keep from every edge."
)
@options.seed
@click.option(
    "--precision", type=float, metavar="X", help="In place of -n: know each field's mean to ±X (90 %)."
)
@click.option(
    "--change", type=float, metavar="X", help="In place of -n: see a change of X four times in five."
)
@click.option("--sd", type=float, metavar="X", help="The standard deviation between a field's cores.")
@click.option("--pilot", type=FILE, metavar="FILE", help="Take the SD from these cores' --target at --depth.")
@click.option("--target", metavar="COL", help="The pilot's column.")
@click.option(
    "--depth", default="0-30", show_default=True, metavar="TOP-BOTTOM", help="The pilot's depth in cm."
)
@click.option(
    "--correlation", type=float, default=0, metavar="R", help="Between two visits to a point.  [default: 0]"
)
@click.option(
    "-o",
    "--output",
    "outputs",
    type=options.NEW_FILE,
    multiple=True,
    metavar="FILE",
    help="Write a .csv, .gpkg or .gpx, not CSV to stdout. Repeats.",
)
@click.option(
    "--data", type=options.FOLDER, metavar="DIR", help="Keep the plan in this data folder, for push."
)
@click.option("--replace", is_flag=True, help="Withdraw that folder's unused plans of the same fields.")
@click.option("--survey", metavar="NAME", help="The survey that the plan is for.")
@click.option("--depths", metavar="SPEC", help="The depths to scan, as for scan.")
@boundary_options
@crs_option
@with_table_reader
def plan(depth: str, depths: str | None, reader: Reader, **settings: Any) -> None:
    """Choose where to core, as a random sample that is well spread.

    BOUNDARY is a GeoJSON, GeoPackage, Shapefile, zipped Shapefile, KML or KMZ of one field or several.
    """
    from soilprobe_edge.scanning.depths import parse_depths
    from soilprobe_export.sampling.plan_files import plan_table
    from soilprobe_export.surveys.planning import PlanOptions, make_plan

    settings |= {"depth": require_downward(parse_depth(depth)), "depths": depths and parse_depths(depths)}
    drawn, notes = make_plan(PlanOptions(reading=reader.options, **settings))
    for note in notes:
        options.say(note)
    if not settings["outputs"]:
        write_csv(sys.stdout, *plan_table(drawn))

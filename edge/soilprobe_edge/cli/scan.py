"""`soilprobe scan`"""

from typing import Any

import click

from soilprobe_edge.cli.options import data_option, probe_option


@click.command()
@click.option("--core", required=True, metavar="ID", help="The core's name. An unfinished core is resumed.")
@click.option(
    "--depths",
    metavar="DEPTHS",
    help="In cm: top:bottom:step, as 0:100:10, or horizons, as Ap=0-23,Bt=23-61. Not needed to resume.",
)
@click.option("--field", metavar="NAME", help="The field that the core is from.")
@click.option("--new", is_flag=True, help="Begin another core, even if one of this name is unfinished.")
@click.option(
    "--redo", multiple=True, metavar="DEPTH", help="Scan a depth of the core again: its top or horizon."
)
@click.option("--emulate", is_flag=True, help="Scan synthetic soil on emulated instruments.")
@click.option("--yes", is_flag=True, help="Wait for no key. A real probe needs an automatic dark and white.")
@probe_option
@data_option
def scan(core: str, depths: str | None, **options: Any) -> None:
    """Scan a core: white, dark, then three spots at each depth."""
    if options["new"] and (options["redo"] or depths is None):
        raise click.UsageError("--new begins a core: give --depths, and no --redo.")
    from soilprobe_edge.domain.core import require_line
    from soilprobe_edge.scanning.depths import parse_depths

    require_line(core, "name a core")
    plan = None if depths is None else parse_depths(depths)
    from soilprobe_edge.cli.scan_run import ScanOptions, scan_in_terminal

    scan_in_terminal(ScanOptions(core.strip(), plan, **options))

"""`soilprobe serve`"""

from typing import Any

import click

from soilprobe_edge.cli.options import data_option, probe_option


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Listen here; 0.0.0.0 is every network. Beyond loopback, phones must be paired.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8080, show_default=True, help="0 takes any free one."
)
@click.option("--emulate", is_flag=True, help="Scan synthetic soil on emulated instruments.")
@click.option("--pair", is_flag=True, help="Only show the link and QR code that pair a phone.")
@click.option(
    "--address",
    metavar="NAME",
    help="The probe's address in that link.  [default: --host, or HOSTNAME.local]",
)
@click.option("--new-token", is_flag=True, help="Unpair every phone first.")
@click.option("--require-token", is_flag=True, help="Ask for pairing on loopback too.")
@click.option(
    "--idle",
    "idle_min",
    type=click.FloatRange(0, 1440, min_open=True),
    default=15,
    show_default=True,
    metavar="MINUTES",
    help="Let go of the instruments after this long without a step.",
)
@probe_option
@data_option
def serve(**options: Any) -> None:
    """Serve the field page, to scan from a phone."""
    from soilprobe_edge.page.pairing import is_loopback

    if options["pair"] and not options["address"] and is_loopback(options["host"]):
        raise click.UsageError("--pair needs the address that the phone will use: give --address.")
    from soilprobe_edge.cli.serving import ServeOptions, serve_page

    serve_page(ServeOptions(**options))

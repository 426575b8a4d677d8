"""`soilprobe serve`"""

import platform
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from soilprobe_edge.cli.options import data_option, probe_option

if TYPE_CHECKING:
    from soilprobe_edge.page.access import Token
    from soilprobe_edge.scanning.routine import Routine

_EVERY_ADDRESS = ("0.0.0.0", "::", "")
_HOW_TO_PAIR = "To pair a phone, run `soilprobe serve --pair --address ADDRESS`."


class _ServeOptions(NamedTuple):
    host: str
    port: int
    emulate: bool
    pair: bool
    address: str | None
    new_token: bool
    require_token: bool
    idle_min: float
    probe_file: Path | None
    data: Path

    def url(self, port: int) -> str:
        name = self.address or (f"{platform.node()}.local" if self.host in _EVERY_ADDRESS else self.host)
        return f"http://{f'[{name}]' if ':' in name else name}:{port}/"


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
def serve(**given: Any) -> None:
    """Serve the field page, to scan from a phone."""
    from soilprobe_edge.page.access import Token, is_loopback
    from soilprobe_edge.page.app import create_app
    from soilprobe_edge.page.server import serving, share_one_heap
    from soilprobe_edge.page.station import Station
    from soilprobe_edge.probe_file.reading import find_settings

    options = _ServeOptions(**given)
    has_address = options.address or not is_loopback(options.host)
    if options.pair and not (has_address or options.new_token):
        raise click.UsageError("--pair needs the address that the phone will use: give --address.")
    token = Token(options.data)
    if options.new_token:
        token.renew()
        click.echo("Every phone has been unpaired.", err=True)
    if options.pair:
        if has_address:
            _show_pairing(token.link(options.url(options.port)))
        else:
            click.echo(_HOW_TO_PAIR, err=True)
        return
    if options.probe_file:
        find_settings(options.probe_file, options.data)  # A mistyped option is refused now, not in the field.
    share_one_heap()
    station = Station(
        options.data, lambda: _open(options), emulated=options.emulate, idle_s=60 * options.idle_min
    )
    required = token if options.require_token or not is_loopback(options.host) else None
    app = create_app(station, required)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that a stopped service puts the lamp out.
    with suppress(KeyboardInterrupt), closing(station), serving(app, options.host, options.port) as port:
        _announce(options, options.url(port), required)
        while True:
            time.sleep(3600)


@contextmanager
def _open(options: _ServeOptions) -> Iterator["Routine"]:
    """The probe file is read each time, so a change to it needs no restart."""
    from dataclasses import replace

    from soilprobe_bridge.drivers.wiring import Wiring
    from soilprobe_edge.probe_file.reading import find_settings
    from soilprobe_edge.scanning.emulated import open_emulated_probe
    from soilprobe_edge.scanning.routine import open_routine

    settings = find_settings(options.probe_file, options.data)
    if options.emulate:
        with_gps = replace(settings, gps=replace(settings.gps, port=settings.gps.port or "emulated"))
        with open_emulated_probe(options.data, settings=with_gps) as probe:
            yield probe.routine
    else:
        with open_routine(options.data, settings, Wiring()) as routine:
            yield routine


def _announce(options: _ServeOptions, url: str, token: "Token | None") -> None:
    from soilprobe_edge.scanning.emulated import NOT_A_MEASUREMENT

    if options.emulate:
        click.echo(NOT_A_MEASUREMENT, err=True)
    link = token.link(url) if token else None
    click.echo(f"The field page is at {url}")
    if link and sys.stdout.isatty():
        _show_pairing(link)
    elif link:  # The token is kept out of the system's journal.
        click.echo(_HOW_TO_PAIR, err=True)


def _show_pairing(link: str) -> None:
    from soilprobe_edge.page.access import qr_code

    qr_code(link).terminal(compact=True)
    click.echo(f"Whoever has this code or link can use the probe:\n{link}")

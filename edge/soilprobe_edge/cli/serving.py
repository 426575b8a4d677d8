"""Running the field page from a terminal or at boot."""

import platform
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import click

from soilprobe_bridge.drivers.wiring import Wiring
from soilprobe_edge.page.app import create_app
from soilprobe_edge.page.memory import share_one_heap
from soilprobe_edge.page.pairing import Token, is_loopback, qr_code
from soilprobe_edge.page.server import serving
from soilprobe_edge.page.station import Station
from soilprobe_edge.probe_file.reading import find_settings
from soilprobe_edge.scanning.emulated import NOT_A_MEASUREMENT, open_emulated_probe
from soilprobe_edge.scanning.routine import Routine, open_routine

_EVERY_ADDRESS = ("0.0.0.0", "::", "")


@dataclass(frozen=True)
class ServeOptions:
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

    @property
    def needs_token(self) -> bool:
        return self.require_token or not is_loopback(self.host)

    def url(self, port: int) -> str:
        name = self.address or (f"{platform.node()}.local" if self.host in _EVERY_ADDRESS else self.host)
        return f"http://{f'[{name}]' if ':' in name else name}:{port}/"


def serve_page(options: ServeOptions) -> None:
    token = Token(options.data)
    if options.new_token:
        token.renew()
    if options.pair:
        _show_pairing(token.link(options.url(options.port)))
        return
    if options.probe_file:
        find_settings(options.probe_file, options.data)  # A mistyped option is refused now, not in the field.
    share_one_heap()
    station = Station(
        options.data, lambda: _open(options), emulated=options.emulate, idle_s=60 * options.idle_min
    )
    app = create_app(station, token if options.needs_token else None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that a stopped service puts the lamp out.
    with suppress(KeyboardInterrupt), closing(station), serving(app, options.host, options.port) as port:
        _announce(options, options.url(port), token)
        while True:
            time.sleep(3600)


@contextmanager
def _open(options: ServeOptions) -> Iterator[Routine]:
    """The probe file is read each time, so a change to it needs no restart."""
    settings = find_settings(options.probe_file, options.data)
    if options.emulate:
        with_gps = replace(settings, gps=replace(settings.gps, port=settings.gps.port or "emulated"))
        with open_emulated_probe(options.data, settings=with_gps) as probe:
            yield probe.routine
    else:
        with open_routine(options.data, settings, Wiring()) as routine:
            yield routine


def _announce(options: ServeOptions, url: str, token: Token) -> None:
    if options.emulate:
        click.echo(NOT_A_MEASUREMENT, err=True)
    link = token.link(url) if options.needs_token else None
    click.echo(f"The field page is at {url}")
    if link and sys.stdout.isatty():
        _show_pairing(link)
    elif link:  # The token is kept out of the system's journal.
        click.echo("To pair a phone, run `soilprobe serve --pair --address ADDRESS`.", err=True)


def _show_pairing(link: str) -> None:
    qr_code(link).terminal(compact=True)
    click.echo(f"Whoever has this code or link can use the probe:\n{link}")

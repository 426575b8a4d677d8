"""Finding each spectrometer, by itself or by its serial number."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from soilprobe_bridge.drivers.c9914gb import C9914gb
from soilprobe_bridge.drivers.driver import Driver
from soilprobe_bridge.drivers.serial_line import SerialLine
from soilprobe_bridge.drivers.usb2000_serial import Usb2000Serial
from soilprobe_bridge.drivers.usb2000_usb import Usb2000Usb
from soilprobe_bridge.drivers.usb_link import UsbLink, usb_devices
from soilprobe_bridge.drivers.wiring import Wiring
from soilprobe_bridge.errors import InstrumentError, MissingError, UnitFault
from soilprobe_bridge.hardware import Hardware
from soilprobe_bridge.protocols import c9914gb, usb2000_usb
from soilprobe_bridge.protocols.usb2000_eeprom import USB2000

_PLUG_IN = "plug it in and give it five seconds"


@contextmanager
def find_visible(hardware: Hardware, wiring: Wiring) -> Iterator[Driver]:
    settings = hardware.visible
    devices = [] if settings.on_serial else usb_devices(usb2000_usb.VENDOR_ID, wiring.usb_backend)
    with ExitStack() as stack:
        drivers: list[Driver] = []
        for device in devices:
            if model := usb2000_usb.MODELS.get(device.idProduct):
                link = stack.enter_context(closing(UsbLink(device, model.name)))
                drivers.append(Usb2000Usb(link, model, settings, wiring.clock))
        if not drivers:
            _refuse_unsupported(devices, usb2000_usb.UNSUPPORTED, "USB2000, USB2000+ or Flame-S")
            port = stack.enter_context(wiring.open_port(_serial_port(hardware, wiring)))
            drivers.append(Usb2000Serial(SerialLine(port, USB2000), settings, wiring.clock))
        yield _choose(drivers, settings.serial, "visible")


@contextmanager
def find_nir(hardware: Hardware, wiring: Wiring) -> Iterator[Driver]:
    devices = usb_devices(c9914gb.VENDOR_ID, wiring.usb_backend)
    with ExitStack() as stack:
        drivers = [
            C9914gb(stack.enter_context(closing(UsbLink(device, "C9914GB"))), hardware.nir, wiring.clock)
            for device in devices
            if device.idProduct == c9914gb.PRODUCT_ID
        ]
        if not drivers:
            _refuse_unsupported(devices, c9914gb.UNSUPPORTED, "C9914GB")
            raise MissingError(f"no C9914GB is on USB: {_PLUG_IN}")
        yield _choose(drivers, hardware.nir.serial, "nir")


def _serial_port(hardware: Hardware, wiring: Wiring) -> str:
    """Ports are not tried in turn, as that would disturb other devices."""
    settings = hardware.visible
    if settings.connection == "usb":
        raise MissingError(f"no USB2000 is on USB: {_PLUG_IN}")
    if settings.port:
        return settings.port
    gps = Path(hardware.gps.port).resolve() if hardware.gps.port else None
    adapters = [adapter for adapter in wiring.serial_adapters() if Path(adapter).resolve() != gps]
    if not adapters:
        raise MissingError(f"no USB2000 is on USB or on an RS-232 adapter: {_PLUG_IN}")
    if len(adapters) > 1:
        raise InstrumentError(
            f"the USB2000 is not on USB, and could be on {' or '.join(adapters)}: "
            "plug it in, or give its `port` under [visible] in the probe file"
        )
    return adapters[0]


def _refuse_unsupported(devices: Sequence[Any], names: Mapping[int, str], wanted: str) -> None:
    for device in devices:
        if device.idProduct in names:
            raise InstrumentError(
                f"{names[device.idProduct]} is on USB, and is not supported: connect a {wanted}"
            )


def _choose(drivers: Sequence[Driver], serial: str | None, section: str) -> Driver:
    """A lone unit is not disturbed here; its number is checked once it has started."""
    if len(drivers) == 1:
        return drivers[0]
    found = []
    for driver in drivers:
        try:
            driver.hail()
            found.append(driver.serial_number())
        except InstrumentError as error:
            found.append(f"one that {error}" if isinstance(error, UnitFault) else "one that cannot be opened")
        if found[-1] == serial:
            return driver
    raise wrong_unit(found, serial, section)


def wrong_unit(found: Sequence[str], serial: str | None, section: str) -> InstrumentError:
    wanted = f"unit {serial} is not connected" if serial else "several units are connected"
    return InstrumentError(
        f"{wanted} (found {' and '.join(found)}): give the right `serial` under [{section}] in the probe file"
    )

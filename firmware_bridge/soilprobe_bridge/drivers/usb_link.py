"""A USB device whose failures are put into words."""

import errno
from collections.abc import Callable
from typing import Any

import usb.core
import usb.util

from soilprobe_bridge.drivers.link import Link
from soilprobe_bridge.errors import BusyError, InstrumentError, MissingError, ProtocolError, UnitFault

_TIMEOUT_MS = 1000
_DEVICE_FIELDS = ("idVendor", "idProduct", "bcdUSB", "bcdDevice", "bDeviceClass", "bMaxPacketSize0", "speed")
_INTERFACE_FIELDS = ("bInterfaceNumber", "bAlternateSetting", "bInterfaceClass")
_ENDPOINT_FIELDS = ("bEndpointAddress", "bmAttributes", "wMaxPacketSize", "bInterval")


class UsbLink(Link):
    def __init__(self, device: Any, unit: str) -> None:
        super().__init__(f"the {unit} on USB")
        self._device = device

    def claim(self) -> None:
        """The kernel lets one process at a time claim an interface."""
        self._transfer("claim", self._claim)

    def close(self) -> None:
        usb.util.dispose_resources(self._device)

    def first_bulk_in(self) -> int:
        addresses = self._transfer("list bulk in", self._bulk_in_addresses)
        if not addresses:
            raise UnitFault("has no bulk endpoint to read")
        return addresses[0]

    def ask(self, request_type: int, request: int, value: int, size: int) -> bytes:
        answer = self._transfer(
            f"control {request_type:02x} {request:02x} {value:04x} 0000 in {size}",
            lambda: self._device.ctrl_transfer(request_type, request, value, 0, size, _TIMEOUT_MS),
        )
        if len(answer) != size:
            raise ProtocolError(f"answered with {len(answer)} bytes instead of {size}")
        return answer

    def tell(self, request_type: int, request: int, value: int, index: int, data: bytes) -> None:
        self._send(
            f"control {request_type:02x} {request:02x} {value:04x} {index:04x}",
            data,
            lambda: self._device.ctrl_transfer(request_type, request, value, index, data, _TIMEOUT_MS),
        )

    def write(self, endpoint: int, data: bytes) -> None:
        self._send(f"bulk {endpoint:02x}", data, lambda: self._device.write(endpoint, data, _TIMEOUT_MS))

    def read(self, endpoint: int, size: int, wait_s: float) -> bytes:
        def read() -> Any:
            try:
                return self._device.read(endpoint, size, round(wait_s * 1000))
            except usb.core.USBError as error:
                if error.errno == errno.EPIPE:
                    self._device.clear_halt(endpoint)  # Until then, a stalled endpoint stays stalled.
                raise

        return self._transfer(f"bulk {endpoint:02x} in {size}", read)

    def _send(self, target: str, data: bytes, send: Callable[[], int]) -> None:
        def send_all() -> bytes:
            if send() != len(data):
                raise ProtocolError("took only part of a command")
            return b""

        self._transfer(f"{target} out {data.hex()}", send_all)

    def _claim(self) -> bytes:
        try:
            self._device.get_active_configuration()
        except usb.core.USBError as error:
            if error.errno is not None:
                raise
            # Only when unset: on Linux, setting it again can lose the first packet.
            self._device.set_configuration()
        usb.util.claim_interface(self._device, 0)
        return b""

    def _bulk_in_addresses(self) -> list[int]:
        return [
            endpoint.bEndpointAddress
            for endpoint in self._device.get_active_configuration()[0, 0]
            if usb.util.endpoint_direction(endpoint.bEndpointAddress) == usb.util.ENDPOINT_IN
            and usb.util.endpoint_type(endpoint.bmAttributes) == usb.util.ENDPOINT_TYPE_BULK
        ]

    def _transfer(self, request: str, transfer: Callable[[], Any]) -> bytes:
        def explained() -> bytes:
            try:
                return bytes(transfer())
            except usb.core.USBError as error:
                raise self._explain(error) from error

        return self._exchange(request, explained)

    def _explain(self, error: Any) -> InstrumentError:
        match error.errno:
            case errno.EBUSY:
                return BusyError(self.name)
            case errno.EACCES:
                return InstrumentError(
                    f"no permission to open {self.name}: install the udev rules in docs/deployment.md and replug it"
                )
            case errno.ENODEV | errno.ENOENT:
                return UnitFault("was disconnected")
            case errno.ETIMEDOUT:
                return ProtocolError("did not answer in time")
        return ProtocolError(f"failed a USB transfer ({error.strerror})")


def usb_devices(vendor: int, backend: Any) -> list[Any]:
    """A `backend` takes the place of libusb."""
    try:
        return list(usb.core.find(find_all=True, idVendor=vendor, backend=backend))
    except usb.core.NoBackendError as error:
        raise MissingError("libusb is missing: run `sudo apt install libusb-1.0-0`") from error


def descriptors(device: Any) -> dict[str, Any]:
    """Reading these needs no permission, and sends nothing to the device."""

    def fields(descriptor: Any, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: getattr(descriptor, name) for name in names}

    interfaces = [
        fields(interface, _INTERFACE_FIELDS)
        | {"endpoints": [fields(end, _ENDPOINT_FIELDS) for end in interface]}
        for configuration in device
        for interface in configuration
    ]
    return fields(device, _DEVICE_FIELDS) | {"interfaces": interfaces}

"""The token that a phone must show, and the link that gives it to one."""

import ipaddress
import secrets
from pathlib import Path
from typing import TYPE_CHECKING

from soilprobe_edge.files import make_folder, replacing

if TYPE_CHECKING:
    from segno import QRCode

_TOKEN_NAME = "page-token"
_TOKEN_BYTES = 16


class Token:
    """Kept in the data folder and read at each use, so a new one takes effect in a running server."""

    def __init__(self, data: Path) -> None:
        self._path = data / _TOKEN_NAME

    @property
    def value(self) -> str:
        kept = self._path.read_text("ascii", "ignore").strip() if self._path.exists() else ""
        return kept if len(kept) >= _TOKEN_BYTES else self.renew()

    def renew(self) -> str:
        value = secrets.token_urlsafe(_TOKEN_BYTES)
        make_folder(self._path.parent)
        with replacing(self._path) as draft:
            draft.touch(0o600)
            draft.write_text(value)
        return value

    def matches(self, shown: str) -> bool:
        return secrets.compare_digest(shown.encode(), self.value.encode())

    def link(self, page_url: str) -> str:
        return f"{page_url}pair?token={self.value}"


def qr_code(link: str) -> "QRCode":
    import segno  # Seldom needed, and a server would carry it all day.

    return segno.make_qr(link)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

"""Who may use the page: a phone that has been paired, or this computer itself, and never another site's page."""

import hashlib
import ipaddress
import secrets
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from flask import Flask, Response, abort, redirect, request
from werkzeug.wrappers import Response as Reply

from soilprobe_edge.files import make_folder, replacing

if TYPE_CHECKING:
    from segno import QRCode

_TOKEN_NAME = "page-token"
_TOKEN_BYTES = 16
MOST_BODY_BYTES = 16_384

_COOKIE_LIFE_S = 400 * 24 * 3600  # The most that browsers allow.
_OPEN_TO_LINKS = ("/", "/pair")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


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


def guard(app: Flask, token: Token | None) -> None:
    app.config["MAX_CONTENT_LENGTH"] = MOST_BODY_BYTES

    @app.before_request
    def admit() -> Reply | None:
        if _is_cross_site():
            abort(403, "this request came from another site: open the probe's own page")
        if token:
            return _require_pairing(token)
        # A site could otherwise point its own name at this computer, and so count as the same site.
        if not is_loopback(urlsplit(request.host_url).hostname or ""):
            abort(
                403,
                "this page answers only to localhost: for other names, run `soilprobe serve --require-token`",
            )
        return None

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _is_cross_site() -> bool:
    """Over plain HTTP on a network, browsers send no Sec-Fetch headers. Actions also take only JSON."""
    if request.origin not in (None, request.host_url.rstrip("/")):
        return True
    follows_a_link = request.method == "GET" and request.headers.get("Sec-Fetch-Mode") == "navigate"
    if follows_a_link and request.path in _OPEN_TO_LINKS:
        return False
    return request.headers.get("Sec-Fetch-Site") not in (None, "none", "same-origin")


def _require_pairing(token: Token) -> Reply | None:
    # Every probe's hotspot has the same address, so a phone needs a cookie for each.
    cookie = f"soilprobe-{hashlib.sha256(token.value.encode()).hexdigest()[:8]}"
    if request.path == "/pair" and token.matches(request.args.get("token", "")):
        home = redirect("/", 303)
        home.set_cookie(cookie, token.value, max_age=_COOKIE_LIFE_S, httponly=True, samesite="Lax")
        return home
    if request.endpoint != "static" and not token.matches(request.cookies.get(cookie, "")):
        abort(401, "this phone is not paired: scan the probe's QR code, which `soilprobe serve --pair` shows")
    return None

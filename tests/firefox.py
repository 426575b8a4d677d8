"""Debian's Firefox as a German phone with large text.

Playwright drives only its own build of Firefox, so this speaks Marionette, the protocol that every Firefox has.
"""

import itertools
import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

FIREFOX = shutil.which("firefox-esr")
_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "intl.accept_languages": "de-DE",
    "intl.regional_prefs.use_os_locales": True,
    "font.size.variable.x-western": 24,  # Half as large again as the usual 16.
    "ui.useOverlayScrollbars": 1,
    "dom.ipc.processPrelaunch.enabled": False,
}
_ZOOM = 1.5  # A window cannot be as narrow as a phone, so a wider one is zoomed.


def eventually(find, explain=str, within_s=60):
    deadline = time.monotonic() + within_s
    while not (found := find()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.05)
    return found


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.command("WebDriver:NewSession")

    def _receive(self):
        length = b"".join(itertools.takewhile(bytes.isdigit, iter(lambda: self._stream.read(1), b"")))
        return json.loads(self._stream.read(int(length)))

    def command(self, name, **parameters):
        message = json.dumps([0, 1, name, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value") if isinstance(result, dict) else result

    def evaluate(self, expression, *arguments):
        return self.command("WebDriver:ExecuteScript", script=f"return {expression}", args=arguments)

    def goto(self, url):
        self.command("WebDriver:Navigate", url=url)
        self.fit()

    def fit(self):
        """Firefox forgets the zoom at each new page."""
        self.command("Marionette:SetContext", value="chrome")
        self.evaluate(f"gBrowser.selectedBrowser.fullZoom = {_ZOOM}")
        toolbars = self.evaluate("outerHeight - gBrowser.selectedBrowser.clientHeight")
        self.command("Marionette:SetContext", value="content")
        self.command("WebDriver:SetWindowRect", width=int(360 * _ZOOM), height=int(640 * _ZOOM) + toolbars)
        eventually(lambda: self.evaluate("[innerWidth, innerHeight]") == [360, 640])

    def element(self, selector, text):
        """The id of the first such element that shows and has this text, once there is one."""
        find = """[...(document.querySelector("dialog[open]") ?? document).querySelectorAll(arguments[0])].find(
            (one) => one.checkVisibility() && (one.closest("label") ?? one).textContent.includes(arguments[1]))"""
        (element,) = eventually(lambda: self.evaluate(find, selector, text)).values()
        return element


@contextmanager
def open_firefox(profile):
    (profile / "user.js").write_text(
        "".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items()
        )
    )
    words = [FIREFOX, "--headless", "--marionette", "--remote-allow-system-access", "--profile", profile]
    environment = os.environ | {"HOME": str(profile), "LC_ALL": "de_DE.UTF-8", "TZ": "Europe/Berlin"}
    with subprocess.Popen(
        words, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            told = profile / "MarionetteActivePort"
            port = int(eventually(lambda: told.exists() and told.read_text()))
            with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()

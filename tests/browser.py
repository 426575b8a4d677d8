"""Headless Chromium as a phone. The page's benchmark uses it too."""

import os
import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = (
    os.environ.get("SOILPROBE_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
)
PHONE = {
    "viewport": {"width": 360, "height": 640},
    "is_mobile": True,
    "has_touch": True,
    "device_scale_factor": 2,
}


@contextmanager
def open_chromium():
    with sync_playwright() as playwright:
        # It may look up no name but loopback's.
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=[offline, "--disable-gpu", "--disable-quic"]
        )


def printed_pages(page):
    """How many sheets of A4 it takes."""
    return len(re.findall(rb"/Type /Page\b", page.pdf(format="A4", prefer_css_page_size=True)))

"""Chromium as a phone. Each state's screenshot is left in the test's folder."""

import pytest
from playwright.sync_api import expect

from tests.browser import CHROMIUM, PHONE, open_chromium
from tests.support import require

expect.set_options(timeout=30_000)


class Phone:
    def __init__(self, page, folder):
        self.page, self.folder, self.taps = page, folder, 0

    def tap(self, label):
        self.page.wait_for_selector("body:not(.waiting)")
        self.page.get_by_role("button", name=label).first.tap()
        self.taps += 1

    def follow(self, label):
        self.page.get_by_role("link", name=label).first.tap()

    def fill(self, label, text):
        self.page.locator("dialog[open], main:not(:has(dialog[open]))").get_by_label(label).first.fill(text)

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def scan(self, depth, spots=(1, 2, 3)):
        for spot in spots:
            # Each spot has its own label to wait for, so the guard against double taps need not run out.
            self.page.evaluate("document.body.classList.remove('waiting')")
            self.tap(f"Scan {depth} spot {spot} of")

    def look(self, name, text, whole=False):
        """Nothing may be wider than the phone, and nothing to tap smaller than a gloved finger."""
        self.sees(text)
        self.page.wait_for_selector("body:not(.waiting)")
        self.page.screenshot(path=self.folder / f"{name}.png", full_page=whole)
        assert self.page.evaluate("document.documentElement.scrollWidth") == 360
        heights = self.page.locator("button, .button, nav a, input, select").evaluate_all(
            "parts => parts.map(part => part.offsetHeight).filter(Boolean)"
        )
        assert min(heights) >= 48

    def download(self, role, label):
        with self.page.expect_download() as started:
            self.page.get_by_role(role, name=label).tap()
        return started.value.suggested_filename, started.value.path().read_text()


@pytest.fixture(scope="module")
def chromium():
    require(CHROMIUM, "chromium is not installed")
    with open_chromium() as browser:
        yield browser


@pytest.fixture
def phones(chromium, tmp_path):
    contexts, faults = [], []

    def phone(url, **settings):
        contexts.append(context := chromium.new_context(**PHONE, **settings))
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on(
            "request", lambda asked: asked.url.startswith("http://127.0.0.1:") or faults.append(asked.url)
        )
        page.goto(url)
        return Phone(page, tmp_path)

    yield phone
    for context in contexts:
        context.close()
    assert faults == []

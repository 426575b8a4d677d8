"""The page in a second engine, with a decimal comma and large text. Screenshots are left in the test's folder."""

import base64
import time
from functools import partial

import pytest

from soilprobe_bridge.hardware import Lamp
from soilprobe_edge.probe_file.curves import Curve
from soilprobe_edge.probe_file.settings import Standard
from soilprobe_edge.store.models import ModelStore
from tests.edge.page.stations import served
from tests.edge.probes import results, sql
from tests.firefox import FIREFOX, eventually, open_firefox
from tests.support import require


class Phone:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    def tap(self, label):
        button = self.browser.element("body:not(.waiting) :is(button:enabled, a, summary)", label)
        self.browser.command("WebDriver:ElementClick", id=button)

    def type(self, label, text):
        box = self.browser.element("input", label)
        self.browser.command("WebDriver:ElementClear", id=box)
        self.browser.command("WebDriver:ElementSendKeys", id=box, text=text)

    def look(self, name, text):
        words = partial(self.browser.evaluate, "document.body.innerText")
        eventually(lambda: text in words(), words)
        self.browser.fit()
        picture = self.browser.command("WebDriver:TakeScreenshot", full=False)
        (self.folder / f"{name}.png").write_bytes(base64.b64decode(picture))
        widest = "[document.documentElement, ...document.querySelectorAll('dialog[open]')]"
        assert self.browser.evaluate(f"{widest}.every((one) => one.scrollWidth <= one.clientWidth)")
        assert self.browser.evaluate("document.querySelector('#dock')?.offsetHeight ?? 0") < 640 / 3


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    require(FIREFOX, "firefox-esr is not installed")
    with open_firefox(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def phone(firefox, tmp_path):
    yield Phone(firefox, tmp_path)
    firefox.command("WebDriver:Navigate", url="about:blank")


def test_a_core_with_decimal_commas_the_warm_up_and_the_standard(
    tmp_path, phone, synthetic_bundle, monkeypatch
):
    data, grey = tmp_path / "data", Standard(Curve((400, 2200), (0.45, 0.5)))
    ModelStore(data).install(synthetic_bundle)
    with served(data, lamp=Lamp(warm_up_s=10**6), standard=grey) as (field, url):
        phone.browser.goto(url)
        assert phone.browser.evaluate("(2.5).toLocaleString()") == "2,5"
        assert phone.browser.evaluate("getComputedStyle(document.body).fontSize") == "27px"
        phone.tap("New core")
        for label, text in (("Core", "Süd-1"), ("To, cm", "5"), ("Step, cm", "2,5")):
            phone.type(label, text)
        phone.look("01-begin", "2 depths: 0-2.5 cm, 2.5-5 cm")
        with monkeypatch.context() as patch:
            patch.setattr(field.rig.bench.clock, "sleep", lambda seconds: time.sleep(0.2))
            phone.tap("Begin")
            phone.look("02-warming", "Warming the lamp")
            phone.tap("Skip")
            phone.tap("Take white")
        phone.tap("Take dark")
        phone.look("03-standard", "Put the window on the standard")
        phone.tap("Scan standard")
        phone.look("04-soil", "Scan 0-2.5 cm")
        field.do("advance", 6)
        phone.tap("Check white")
        phone.look("05-finished", "Core finished")
        assert results(data, "core", "bottom_cm") == [("Süd-1", "2.5"), ("Süd-1", "5")]
        assert sql(data, "SELECT passed FROM standard_checks") == [(1,)]

        for tab, text in (("Day", "1 core done"), ("Cores", "Past cores"), ("Süd-1", "History")):
            phone.tap(tab)
            phone.look(f"06-{tab}", text)
        phone.tap("Download")
        phone.tap("Carbon stocks")
        phone.type("Bulk density", "13,5")
        phone.tap("CSV")
        phone.look("07-refused", "Bulk density cannot be 13.5")


def test_a_full_sd_card_is_told_and_the_depth_is_saved_once_there_is_room(tmp_path, phone):
    data = tmp_path / "data"
    with served(data) as (field, url):

        def allow(pages):
            def limit():
                with field.probe.routine._log.together() as connection:
                    connection.execute(f"PRAGMA max_page_count = {pages}")

            field.station.amend(limit)

        field.begin()
        field.do("advance", 2)
        allow(1)
        phone.browser.goto(url)
        phone.tap("spot 3 of 3")
        phone.look("08-full", "disk is full")
        assert sql(data, "SELECT count(*) FROM scans") == [(0,)]
        allow(10**6)
        phone.tap("Scan 0-10 cm")
        phone.look("09-room-again", "0-10 cm saved")


def test_a_damaged_log_is_told_and_set_aside_by_the_next_core(tmp_path, phone):
    (tmp_path / "log.sqlite").write_text("soil " * 999)
    with served(tmp_path) as (_, url):
        phone.browser.goto(url)
        phone.look("10-damaged", "is damaged")
        phone.tap("New core")
        phone.type("Core", "A")
        phone.tap("Begin")
        phone.look("11-new-log", "scanning goes on in a new one")
        phone.tap("Take white")
        phone.look("12-going-on", "Take dark")
    assert (tmp_path / "damaged-1/log.sqlite").read_text() == "soil " * 999

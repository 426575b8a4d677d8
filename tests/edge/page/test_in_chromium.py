"""The page in a real browser, at a phone's size."""

import json
import threading
import time
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from playwright.sync_api import expect

from soilprobe_bridge.hardware import GpsSettings, Lamp
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.page.access import Token
from soilprobe_edge.probe_file.settings import RoutineSettings
from soilprobe_edge.scanning.emulated import synthetic_soil_at
from soilprobe_edge.store.models import ModelStore
from tests.edge.page.stations import served
from tests.edge.probes import results, sql
from tests.support import csv_rows

NAME = "<img src=x onerror=alert(1)>"


def test_a_whole_core_with_a_rejection_an_unplugging_and_a_reload(tmp_path, phones, synthetic_bundle):
    data = tmp_path / "data"
    ModelStore(data).install(synthetic_bundle)
    with served(data, gps=GpsSettings("emulated"), routine=RoutineSettings()) as (field, url):
        phone = phones(url)
        page = phone.page
        phone.look("01-empty", "Begin a core")
        phone.tap("New core")
        page.get_by_label("Core", exact=True).fill("north-07")
        page.get_by_label("Field").fill("Long Acre")
        page.get_by_label("To, cm").fill("0")
        phone.tap("Begin")
        phone.look("02-begin-refused", "do not go down a core")
        page.get_by_label("To, cm").fill("40")
        phone.tap("Begin")
        phone.look("03-white", "Put the window on the white panel")
        phone.tap("Take white")
        phone.tap("Take dark")
        phone.scan("0-10 cm")
        phone.look("04-first-depth", "0-10 cm saved")

        field.rig.bench.daylight = 30
        phone.scan("10-20 cm", [1])
        phone.look("05-rejected", "10-20 cm rejected, because the detector is saturated")
        field.rig.bench.daylight = 0
        phone.scan("10-20 cm", [1])
        phone.sees("spot 2 of 3")
        page.reload()
        phone.scan("10-20 cm", [2, 3])
        phone.sees("10-20 cm saved")

        field.rig.nir.cable.unplug()
        phone.scan("20-30 cm", [1])
        phone.look("06-unplugged", "✕ Probe")
        expect(page.locator("#step .alert")).to_contain_text("C9914GB")
        field.rig.nir.cable.plug_in()
        for label in ("Try again", "Take white", "Take dark"):
            phone.tap(label)
        phone.scan("20-30 cm")
        phone.look("07-third-depth", "20-30 cm saved")
        phone.tap("Note")
        page.get_by_label("Note").fill("=mottles")
        page.get_by_role("combobox").select_option("20-30 cm")
        phone.look("08-note", "Save note")
        page.reload()
        phone.tap("Note")
        phone.tap("Save note")
        phone.sees("Note: =mottles")
        phone.tap("Skip")
        phone.look("09-closing-white", "once more")
        phone.tap("Check white")
        phone.look("10-finished", "Core finished", whole=True)
        assert page.locator("svg .value").count() == page.locator("svg .interval").count() == 2 * 3
        assert page.locator("svg .spectrum").get_attribute("d").count("M") == 2

        name, text = phone.download("link", "CSV")
        assert name == f"soilprobe_depths_north-07_{date.today()}.csv"
        assert csv_rows(text) == results(data)
        assert results(data, "top_cm", "status", "notes") == [
            ("0", "accepted", ""),
            ("10", "accepted", ""),
            ("20", "accepted", "'=mottles"),
            ("30", "skipped", ""),
        ]
        assert sql(data, "SELECT count(*) FROM scans") == [(5,)]

        page.get_by_role("link", name="Cores").tap()
        phone.look("11-cores", "Past cores")
        page.get_by_role("link", name="north-07").tap()
        phone.look("12-past-core", "-48.87670, -123.39330")
        page.get_by_role("link", name="Download").tap()
        page.get_by_text("Carbon stocks").tap()
        page.get_by_label("Carbon is").select_option("carbon_pct")
        page.get_by_label("Bulk density").fill("1.2")
        phone.look("13-downloads", "Download results", whole=True)
        [feature] = json.loads(phone.download("button", "GeoJSON")[1])["features"]
        carbon = sum(float(value) for (value,) in results(data, "carbon_pct") if value)
        assert feature["properties"]["stock_t_ha"] == pytest.approx(12 * carbon)


def test_double_taps_a_second_phone_and_a_lost_link_repeat_nothing(tmp_path, phones):
    data = tmp_path / "data"
    with served(data) as (field, url):
        field.begin(NAME, "0-10,10-20,20-30")
        first, second = phones(url), phones(url)
        # The worst case: the second tap lands just as the page has moved on to the next spot.
        first.page.clock.install()
        first.page.clock.pause_at("2100-01-01")
        first.scan("0-10 cm", [1])
        first.sees("spot 2 of 3")
        first.page.locator("#next").tap()
        first.page.clock.resume()

        second.sees("spot 2 of 3")
        second.page.route("**/?seen=*", lambda request: request.abort())
        second.page.reload()
        first.scan("0-10 cm", [2])
        second.look("14-no-link", "No link to the probe")
        first.scan("0-10 cm", [3])
        first.look("15-no-model", "Spectrum only")
        with second.page.expect_response("**/act/advance"):
            second.page.locator("#next").tap()
        assert (field.station.state.step.depth, field.station.state.step.spot) == ((10, 20), 0)
        second.page.unroute("**/?seen=*")
        second.sees("Scan 10-20 cm")
        expect(second.page.locator("#offline")).to_be_hidden()
        expect(second.page.locator(".progress b")).to_have_text(NAME)

        first.tap("Pause core")
        first.tap("Check white")
        second.look("16-paused", "This core is paused")
        second.tap("Go on")
        first.sees("Take white")
        assert sql(data, "SELECT count(*) FROM scans") == [(1,)]


def test_depths_that_are_typed_take_the_place_of_the_last_cores_horizons(tmp_path, phones):
    with served(tmp_path / "data") as (field, url):
        field.begin(horizons="Ap=0-23,Bt=23-61")
        field.do("pause")
        phone = phones(url)
        phone.tap("New core")
        expect(phone.page.get_by_label("Or horizons")).to_have_value("Ap=0-23, Bt=23-61")
        phone.page.get_by_label("To, cm").fill("40")
        phone.tap("Begin")
        phone.sees("0 of 4 depths")


def test_waits_flags_and_weak_targets_are_plain(tmp_path, phones, synthetic_bundle, monkeypatch):
    data, predict = tmp_path / "data", Model.predict
    ModelStore(data).install(synthetic_bundle)

    def with_weak_clay(*arguments, **setting):
        made = predict(*arguments, **setting)
        return replace(made, flags=((*made.flags[0], "weak_model:clay_pct"),))

    def strange_soil(step):
        nm, soil = synthetic_soil_at(step)
        return nm, soil * (1 + 0.04 * np.sin(nm / 30))

    monkeypatch.setattr(Model, "predict", with_weak_clay)
    with served(data, routine=RoutineSettings(), lamp=Lamp(warm_up_s=3720)) as (field, url):
        phone, may_go_on = phones(url), threading.Event()
        with monkeypatch.context() as patch:
            patch.setattr(field.rig.bench.clock, "sleep", lambda seconds: time.sleep(0.02))
            field.post("begin", name="A", horizons="Ap=0-23,Bt=23-61")
            phone.look("21-warming", "Warming the lamp")
            phone.tap("Skip")
            phone.sees("Take white")
        field.do("advance", 2 + 5)

        def slow_soil(step):
            may_go_on.wait(60)
            return strange_soil(step)

        field.probe.stage.soil_at = slow_soil
        phone.scan("Bt 23-61 cm", [3])
        phone.look("17-scanning", "Hold still")
        expect(phone.page.get_by_text("Move to another spot")).to_have_count(0)
        may_go_on.set()
        phone.sees("Check white")
        phone.look("18-flagged", "Unlike the calibration: bag this one for the lab", whole=True)
        low, high = results(data, "clay_pct_low", "clay_pct_high")[1]
        clay = phone.page.locator(".card dd").last
        expect(clay).to_have_text(f"{float(low):#.3g} to {float(high):#.3g} range only")
        assert phone.page.get_by_label("clay_pct by depth").locator(".value").count() == 0
        assert phone.page.get_by_label("carbon_pct by depth").locator(".value").count() == 2


def test_a_phone_is_paired_by_the_link_and_other_sites_get_nothing(tmp_path, phones):
    token = Token(tmp_path / "data")
    with served(tmp_path / "data", token) as (field, url), served(tmp_path / "other") as (_, other_site):
        phone = phones(url)
        phone.look("19-unpaired", "This phone is not paired")
        phone.page.goto(token.link(url))
        assert phone.page.url == url
        phone.page.get_by_role("link", name="Pair a phone").tap()
        phone.look("20-pair", "point its camera here")

        # Another port is another site, though the browser sends it the same cookie.
        phone.page.route(other_site, lambda asked: asked.fulfill(body="<body>", content_type="text/html"))
        phone.page.goto(other_site)
        phone.page.set_content(f'<form method="post" action="{url}act/begin"><button>go</button></form>')
        phone.tap("go")
        phone.sees("This request came from another site")
        assert field.station.state.step is None

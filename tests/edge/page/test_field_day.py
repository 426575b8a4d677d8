"""A day in the field in Chromium: the plan, corrections, bags and the summary, and the slips that people make."""

import math
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from soilprobe_bridge.hardware import GpsSettings
from soilprobe_edge.domain.bag import bag_id
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.log.plans import Point, SamplingPlan, Stratum, add_plan
from soilprobe_edge.log.stamps import Stamp
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.scanning import core as scanning
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.store.models import ModelStore
from tests.edge.page.stations import open_field, served
from tests.edge.probes import results, scan_core, sql
from tests.edge.test_merging import merge
from tests.firefox import eventually
from tests.support import csv_rows


def place(east_m, north_m):
    return Position(52 + north_m / 111_195, -1 + east_m / 111_195 / math.cos(math.radians(52)))


def north_field():
    corners = [(-40, -30), (230, -45), (260, 150), (120, 190), (-25, 140), (-40, -30)]
    boundary = {"type": "Polygon", "coordinates": [[place(*corner)[1::-1] for corner in corners]]}
    points = [
        Point(f"North-0{number}", "North", "", place(*metres), 1.0, number == 6, parse_depths("0:50:10"))
        for number, metres in enumerate([(0, 0), (90, 10), (200, 0), (180, 120), (40, 110), (110, 150)], 1)
    ]
    return SamplingPlan("plan", "spring", {}, [Stratum("North", "", 5.0, boundary)], points)


@pytest.fixture
def data(tmp_path, synthetic_bundle):
    ModelStore(tmp_path / "data").install(synthetic_bundle)
    return tmp_path / "data"


def flag_predictions(monkeypatch, *flags):
    predict = Model.predict
    monkeypatch.setattr(
        Model, "predict", lambda *given, **named: replace(predict(*given, **named), flags=(flags,))
    )


def test_the_plan_leads_from_point_to_point_and_a_core_of_five_depths_takes_18_taps(data, phones):
    with write_log(data) as log:
        add_plan(log, north_field())
    with served(data, gps=GpsSettings("emulated")) as (field, url):
        field.rig.gps.position = place(-30, -30)[:2]
        phone = phones(f"{url}plan")
        page = phone.page
        phone.look("01-gps-off", "5 to do")
        phone.tap("Start the GPS")
        phone.look("02-walking", "North-01: 42 m north-east")
        before = page.locator("#map .probe").get_attribute("d")
        field.rig.gps.position = place(3, 4)[:2]
        phone.look("03-arrived", "You are at North-01")
        assert page.locator("#map .probe").get_attribute("d") != before
        phone.tap("New core")
        phone.look("04-filled-in", "5 depths: 0-10 cm")
        phone.tap("Begin")
        phone.sees("Take white")
        field.finish()
        phone.sees("Next: North-02")

        field.rig.gps.position = place(90, 12)[:2]
        phone.look("05-at-the-next", "You are at North-02")
        phone.taps = 0
        phone.tap("New core")
        phone.tap("Begin")
        for top in range(0, 50, 10):
            phone.scan(f"{top}-{top + 10} cm")
        phone.tap("Check white")
        phone.sees("Core finished")
        assert phone.taps == 18
        assert set(results(data, "core", "field", "survey")) == {
            (f"North-0{n}", "North", "spring") for n in "12"
        }
        phone.follow("Correct core")
        phone.sees("2 m from the plan's point North-02")

        phone.follow("Plan")
        phone.follow("North-04")
        phone.sees("North-04: 141 m north-east")
        phone.tap("Unreachable")
        phone.fill("Why", "flooded")
        phone.look("06-unreachable", "will take the place of North-04")
        phone.tap("Take the spare")
        phone.look("07-replaced", "replaced: flooded", whole=True)
        drawn = [
            page.locator(f"#map .{kind}").get_attribute("d").count("M")
            for kind in ("done", "to-do", "replaced")
        ]
        assert drawn == [2, 3, 1]
        expect(page.get_by_role("link", name="North-06")).to_be_visible()
        phone.tap("Bring back")
        phone.sees("North-04: 141 m")


def test_corrections_reach_the_results_and_the_history(data, phones):
    with served(data) as (field, url):
        core_id = field.begin("nrth-1", "0:40:10", field="Nort").core_id
        field.do("advance", 6)
        field.do("redo", depth="0-10 cm")
        field.do("advance", 3)
        first_scan = sql(data, "SELECT id FROM entries WHERE kind = 'scans' ORDER BY counter")[0]
        phone = phones(url)
        phone.tap("Note")
        phone.fill("Note", "mottles\N{NO-BREAK SPACE}here")
        phone.tap("Save note")
        phone.sees("20-30 cm: mottles")

        phone.follow("Correct core")
        phone.tap("Name and place")
        for label, text in (
            ("Name", "north-1"),
            ("Field", "North"),
            ("Survey", "spring"),
            ("Latitude", "52"),
        ):
            phone.fill(label, text)
        phone.tap("Save")
        phone.look("11-details", "Cannot read the position")
        phone.fill("Latitude", "52,5 -1,25")
        phone.tap("Save")
        phone.sees("52.50000, -1.25000")
        phone.tap("Change")
        phone.fill("New text", "gleyed")
        phone.tap("Save change")
        phone.sees("20-30 cm: gleyed")
        phone.tap("Withdraw")
        phone.tap("Depths to come")
        phone.fill("Depths still", "Bt: 20\N{EN DASH}35; C: 35\N{EN DASH}60")
        phone.look("12-depths", "2 depths: Bt 20-35 cm, C 35-60 cm")
        phone.tap("Save depths")
        field.until(lambda state: state.step.depth == (20, 35))
        phone.tap("End early")
        phone.fill("Why", "rock")
        phone.tap("End it here")
        phone.sees("Ended early: rock")
        field.finish()

        phone.follow("10-20 cm")
        phone.tap("Exclude depth")
        phone.tap("Exclude it")
        phone.sees("Bring back")
        phone.page.goto(f"{url}cores/{core_id}?depth=0-10 cm")
        expect(phone.page.locator("svg .spectrum")).to_be_in_viewport(ratio=1)
        phone.tap("Use scan 1")
        phone.look("13-depth", "Stands", whole=True)
        expect(phone.page.get_by_label("Use scan 2")).to_be_visible()
        assert results(data, "core", "field", "survey", "latitude", "notes", "scan_id") == [
            ("north-1", "North", "spring", "52.5", "", *first_scan)
        ]
        phone.tap("Bring back 10-20")
        phone.page.goto(f"{url}cores/{core_id}")
        phone.tap("Exclude core")
        phone.fill("Reason", "dropped it")
        phone.tap("Exclude it")
        phone.look("14-excluded", "This core is excluded", whole=True)
        for words in ("north-1", "gleyed", "rock", "dropped it"):
            expect(phone.page.locator("#history")).to_contain_text(words)
        assert results(data) == []
        phone.tap("Bring back core")
        phone.sees("Exclude core")
        assert results(data, "top_cm") == [("0",), ("10",)]


def test_bags_stay_at_the_top_until_ticked_and_become_the_days_order(data, phones, monkeypatch):
    with served(data) as (field, url):
        for name in "AB":
            field.begin(name, "0:30:10", field="North")
            field.finish()
        flag_predictions(monkeypatch, "out_of_domain", "unchecked:clay_pct")
        bags = []
        for name in "CD":
            bags.append(bag_id(field.begin(name, "0-10", field="North").core_id, Depth(0, 10)))
            field.finish()
        phone = phones(url)
        phone.look("21-bags", f"Bag {bags[0]}")
        expect(phone.page.get_by_text(f"Bag {bags[1]}")).to_be_in_viewport()
        carbon, clay = phone.page.locator(".card dd b").all()
        expect(carbon).to_have_css("font-style", "normal")
        expect(clay).to_have_css("font-style", "italic")
        expect(phone.page.locator(".card dt")).to_have_text(["Carbon, %", "Clay, %"])
        for bag in bags:
            phone.tap(f"Bagged {bag}")
        expect(phone.page.get_by_label(f"Bagged {bags[1]}")).to_have_attribute("aria-pressed", "true")
        expect(phone.page.get_by_text(f"Bag {bags[0]}")).to_have_count(0)

        phone.follow("Day")
        phone.look("22-day", "4 cores done", whole=True)
        phone.sees("Field North: mean so far")
        name, text = phone.download("link", "Lab order: 2 bags")
        assert name.startswith("soilprobe_lab-order_20")
        assert [next(iter(row.values())) for row in csv_rows(text)] == bags


def test_five_targets_fit_above_the_buttons(data, phones, monkeypatch):
    five = "oc_pct", "clay_pct", "ph_h2o", "cec", "total_n"
    predict = scanning.predict

    def predict_five(*given):
        estimates, _ = predict(*given)
        return dict.fromkeys(five, estimates["clay_pct"]), ("unchecked",)

    monkeypatch.setattr(scanning, "predict", predict_five)
    with served(data) as (field, url):
        field.begin()
        field.do("advance", 3)
        phone = phones(url)
        phone.look("31-five-targets", "Total nitrogen")
        card, dock = (phone.page.locator(part).bounding_box() for part in (".card", "#dock"))
        assert card["y"] + card["height"] <= dock["y"]


def test_two_taps_on_skip_skip_one_depth_and_there_is_a_way_back(data, phones):
    with served(data) as (field, url):
        field.begin("A", "0:30:10")
        phone = phones(url)
        phone.page.clock.install()
        phone.page.clock.pause_at("2100-01-01")
        phone.tap("Skip")
        phone.sees("Scan 10-20 cm")
        phone.page.clock.run_for(550)
        phone.page.get_by_role("button", name="Skip").tap()
        phone.page.clock.resume()
        phone.look("41-skipped", "Go back to 0-10 cm")
        assert results(data, "top_cm") == [("0",)]
        phone.tap("Go back to 0-10 cm")
        phone.sees("Scan 0-10 cm")
        field.do("skip", 3)
        phone.follow("Cores")
        phone.sees("3 skipped")


def test_a_page_that_is_out_of_date_begins_or_says_why_not_and_a_used_name_is_asked_about(data, phones):
    with served(data) as (field, url):
        phone = phones(url)
        phone.page.route("**/?seen=*", lambda request: request.abort())
        phone.page.reload()
        phone.tap("New core")
        phone.fill("Core", "B-1")
        phone.fill("Field", "north")
        field.begin("A-1", "0-10", field="North")
        phone.tap("Begin")
        phone.sees("Core A-1 is being scanned")
        field.finish()
        phone.fill("Core", "A-1")
        phone.look("51-name-taken", "the next free name is A-2")
        with phone.page.expect_response("**/act/begin") as reply:
            phone.tap("Begin")
        assert reply.value.status == 409
        phone.page.get_by_label("Use the name twice").check()
        phone.tap("Begin")
        expect(phone.page.locator("#begin")).to_be_hidden()
        field.do("depths", horizons="0-10")
        field.finish()
        assert results(data, "core", "field") == [("A-1", "North")] * 2
        assert '<option value="North">' in field.client.get("/").text


def test_cores_are_found_by_name_field_and_the_phones_day(data, phones):
    evening = datetime(2026, 5, 1, 22, 30, tzinfo=UTC)
    for days, (name, field) in enumerate([("a-1", "North"), ("a-2", "South"), ("b-1", "North")]):
        with write_log(data, lambda days=days: Stamp.now(evening + timedelta(days))) as log:
            log.add_core(Core(name, parse_depths("0-10"), field), None)
    with served(data) as (_, url):
        phone = phones(url, timezone_id="Pacific/Auckland")
        page, names = phone.page, phone.page.locator(".past b")
        phone.follow("Cores")
        phone.look("61-cores", "2026-05-02 10:30")
        phone.fill("Name", "A-")
        phone.tap("Search")
        expect(names).to_have_text(["a-2", "a-1"])
        page.get_by_label("Field").select_option("North")
        phone.tap("Search")
        expect(names).to_have_text(["a-1"])
        page.goto(f"{url}cores?day=2026-05-03")
        expect(names).to_have_text(["a-2"])
        name, _ = (
            phone.page.request.get(f"{url}download?since=2026-05-03&until=2026-05-03")
            .headers["content-disposition"]
            .rsplit(".", 1)
        )
        assert name.endswith("all-fields_2026-05-03")


def test_a_download_is_what_is_on_view_and_a_refusal_is_beside_its_box(data, phones):
    with served(data) as (field, url):
        field.begin("A", "0:30:10", field="Łąka 北")
        field.finish()
        phone = phones(f"{url}downloads")
        page = phone.page
        page.get_by_label("Field").select_option("Łąka 北")
        page.get_by_text("Depth means").tap()
        name, text = phone.download("button", "CSV")
        assert (name.startswith("soilprobe_means_Łąka-北_20"), len(csv_rows(text))) == (True, 1)
        page.get_by_text("Depth means").tap()
        name, text = phone.download("button", "CSV")
        assert (name.startswith("soilprobe_depths_Łąka-北_20"), len(csv_rows(text))) == (True, 3)

        page.get_by_text("Carbon stocks").tap()
        phone.tap("CSV")
        phone.look("71-refused", "The lab has given no bulk density")
        expect(page.locator("label:has([name=density]) + .alert")).to_be_in_viewport()
        phone.fill("Bulk density", "1,2")
        assert phone.download("button", "CSV")[0].startswith("soilprobe_stocks_Łąka-北_20")


def test_a_redo_in_the_shed_that_fails_moves_nothing_and_loses_nothing(data, phones):
    def go_to(position):
        field.rig.gps.position = position[:2]
        eventually(
            lambda: (
                (fix := field.probe.routine.probe.gps.position()) and abs(fix.latitude - position[0]) < 1e-6
            )
        )

    with served(data, gps=GpsSettings("emulated")) as (field, url):
        core_id = field.begin(horizons="0-10").core_id
        go_to(place(0, 0))
        field.finish()
        before, phone = results(data, "carbon_pct", "latitude"), phones(url)
        go_to(place(0, 3500))
        field.do("redo", core_id=core_id, depth="0-10 cm")
        field.rig.bench.daylight = 30
        phone.scan("0-10 cm", [1])
        phone.look("61-redo-rejected", "rejected")
        field.rig.bench.daylight = 0
        phone.tap("Skip")
        field.until(lambda state: state.step.depth is None)
        field.finish()
        assert results(data, "carbon_pct", "latitude") == before

        field.do("redo", core_id=core_id, depth="0-10 cm")
        field.finish()
        phone.follow("Correct core")
        phone.look("62-still-at-the-hole", "52.00000, -1.00000")


def test_a_missed_closing_white_and_a_depth_to_scan_again_wait_at_the_top(data, phones):
    with open_field(data) as field:
        field.begin(horizons="0-10")
        field.rig.bench.daylight = 30
        field.do("advance")
        field.rig.bench.daylight = 0
        field.do("skip")
        field.finish()
        field.begin("B", "0-10")
        field.do("advance", 3)
    with served(data) as (field, url):
        phone = phones(url)
        phone.look("63-white-missed", "white was not checked", whole=True)
        phone.tap("Take the closing white")
        field.until(lambda state: state.step)
        field.finish()
        phone.look("64-scan-again", "Scan again")
        assert "white_unchecked" not in results(data, "flags")[1][0]


def test_a_depth_that_two_cloned_cards_scanned_is_shown_until_one_is_chosen(data, phones, tmp_path):
    scan_core(data, "A", "0-10")
    clone = shutil.copytree(data, tmp_path / "clone")
    for card in (data, clone):
        with open_field(card) as field:
            core_id = sql(card, "SELECT id FROM cores")[0][0]
            field.do("redo", core_id=core_id, depth="0-10 cm")
            field.finish()
    with served(merge(clone, data)) as (_, url):
        phone = phones(f"{url}cores/{core_id}?depth=0-10 cm")
        phone.look("65-rivals", "Another copy of the log", whole=True)
        phone.tap("Use scan 3")
        expect(phone.page.get_by_text("Another copy of the log")).to_have_count(0)


def test_the_plan_says_when_there_is_none_and_when_it_is_done(data, phones):
    with served(data) as (field, url):
        phone = phones(f"{url}plan")
        phone.look("66-no-plan", "No sampling plan")
        with write_log(data) as log:
            add_plan(log, replace(north_field(), points=north_field().points[:1]))
        field.begin("North-01", "0-10", field="North")
        field.finish()
        phone.look("67-plan-done", "Every point is done")

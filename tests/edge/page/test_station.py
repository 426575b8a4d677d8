"""The page's requests, without a browser."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from soilprobe_bridge.accessories.controls import Press
from soilprobe_edge.database import StorageError
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.writer import LogWriter
from soilprobe_edge.page.actions import Form
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.steps import Kind
from soilprobe_edge.store.models import ModelStore
from tests.edge.page.stations import open_field
from tests.edge.probes import results, sql


@pytest.fixture
def field(tmp_path):
    with open_field(tmp_path) as field:
        yield field


def test_the_same_tap_from_many_phones_acts_once(field):
    turn = field.begin().turn
    with ThreadPoolExecutor(6) as phones:
        list(phones.map(lambda action: field.post(action, turn=turn), ["skip"] * 6))
    assert results(field.data, "top_cm", "status") == [("0", "skipped")]


def test_after_a_restart_the_core_goes_on_and_old_taps_do_nothing(tmp_path):
    with open_field(tmp_path) as field:
        first_turn = field.station.state.turn
        field.begin()
        core_id = field.do("advance", 3).core_id
    with open_field(tmp_path) as field:
        assert "Go on at 10-20 cm" in field.words()
        assert field.do("resume", core_id=core_id, turn=first_turn).step is None
        assert field.do("resume", core_id=core_id).step.kind is Kind.WHITE
        assert field.do("advance", 2).step.depth == (10, 20)


def test_the_probes_button_drives_the_same_core(field):
    turn = field.begin().turn
    field.probe.routine.probe.controls.on_press(Press.SHORT)
    field.until(lambda state: state.turn != turn)
    assert "Scan 0-10 cm spot 2 of 3" in field.words()
    field.probe.routine.probe.controls.on_press(Press.LONG)
    field.until(lambda state: state.step.depth == (10, 20))
    assert results(field.data, "status") == [("skipped",)]


def test_an_idle_station_lets_go_and_a_redo_takes_the_instruments_again(tmp_path):
    with open_field(tmp_path) as field:
        field.begin()
        core_id = field.do("advance", 3).core_id
        assert field.do("pause").step.kind is Kind.CLOSING_WHITE
        field.do("advance")
        assert field.probe is None
        field.do("redo", depth="0-10 cm")
        assert field.do("advance", 2).step.depth == (0, 10)
    with open_field(tmp_path, idle_s=0.05) as field:
        field.post("resume", core_id=core_id)
        field.until(lambda state: state.notices)
        assert field.probe is None
        assert "The instruments were let go" in field.words()


@pytest.mark.parametrize("paused", [False, True])
def test_a_note_needs_no_turn_and_is_saved_once(field, paused):
    field.begin()
    field.do("advance", 3)
    if paused:
        field.do("pause", 2)
    field.do("note", 2, key="k", text="<b>roots", depth="0-10 cm", turn="old")
    assert results(field.data, "notes") == [("<b>roots",)]
    assert "<b>roots" in next((field.data / "cores").glob("*.csv")).read_text()
    assert "&lt;b&gt;roots" in field.client.get("/").text
    assert (field.probe is None) == paused


def test_a_unit_that_is_missing_at_the_start_is_named_and_nothing_is_begun(field):
    field.rig.visible.cable.unplug()
    refusal = field.post("begin", name="A", horizons="0-10")
    assert (refusal.status_code, "USB2000" in refusal.text) == (503, True)
    assert "USB2000" in field.words()
    assert "--emulate" not in field.words()
    field.rig.visible.cable.plug_in()
    assert field.begin().trouble is None


@pytest.mark.parametrize("error", [StorageError("the card is full: make room"), KeyError("card")])
def test_a_step_that_fails_is_shown_and_can_be_taken_again(field, monkeypatch, error):
    def fail(*arguments):
        raise error

    field.begin()
    with monkeypatch.context() as patch:
        patch.setattr(LogWriter, "add_scan", fail)
        assert "card" in field.do("advance", 3).trouble
    assert "0-10 cm saved" not in field.words()
    field.do("advance")
    assert "0-10 cm saved" in field.words()


def test_a_damaged_log_leaves_a_way_to_go_on(field):
    (field.data / "log.sqlite").write_text("soil " * 999)
    assert "is damaged" in field.words()
    assert "New core" in field.words()
    assert field.begin().step.depth == (0, 10)


@pytest.mark.parametrize(
    ("action", "fields", "words"),
    [
        ("begin", {"name": " ", "horizons": "0-10"}, "cannot name a core"),
        ("begin", {"name": "B", "horizons": "0-10,8-20"}, "0-10 cm and 8-20 cm overlap"),
        ("begin", {"name": "B", "horizons": "0-10"}, "Core A is being scanned"),
        ("redo", {"depth": "50-60 cm"}, "is not one depth"),
        ("note", {"key": "k", "text": ""}, "cannot be a note"),
        ("advance", {"core_id": "' OR 1 --"}, "no such core"),
        ("advance", {"turn": 5}, "JSON object of texts"),
        ("standard", {}, "has no standard"),
        ("dance", {}, "knows no action"),
    ],
)
def test_a_senseless_request_is_refused_and_changes_nothing(field, action, fields, words):
    before, entries = field.begin(), sql(field.data, "SELECT * FROM entries")
    refusal = field.post(action, **fields)
    assert (refusal.status_code, words in refusal.text) == (400, True), refusal.text
    assert (field.settled().turn, sql(field.data, "SELECT * FROM entries")) == (before.turn, entries)


def test_either_of_two_cores_with_one_name_can_be_taken_up_again(field):
    older = field.begin().core_id
    field.do("pause")
    assert "A is an unfinished core" in field.post("begin", name="A", horizons="0-5").text
    field.begin(horizons="0-5", twin="on")
    field.do("pause")
    assert "Go on at 0-10 cm" in field.words(f"/cores/{older}")
    assert field.do("resume", core_id=older).core_id == older


def test_a_closing_white_that_was_missed_is_offered_after_a_restart(tmp_path):
    with open_field(tmp_path) as field:
        field.begin(horizons="0-10")
        core_id = field.do("advance", 3).core_id
        assert "white was not checked" not in field.words()
    with open_field(tmp_path) as field:
        assert "white was not checked" in field.words()
        assert "Take the closing white" in field.words()
        field.do("resume", core_id=core_id)
        field.finish()
        assert "white was not checked" not in field.words()


def test_a_depth_to_scan_again_stays_listed_while_other_cores_are_scanned(field):
    first = field.begin(horizons="0-10").core_id
    field.rig.bench.daylight = 30
    field.do("advance")
    field.rig.bench.daylight = 0
    field.do("skip")
    field.finish()
    field.begin("B", "0-10")
    field.finish()
    assert "Scan again A, 0-10 cm" in field.words()
    field.do("redo", core_id=first, depth="0-10 cm")
    field.finish()
    assert "Scan again" not in field.words()


def test_excluding_the_core_in_hand_makes_way_for_another(field):
    field.begin()
    field.do("advance", 3)
    field.do("exclude", reason="dropped")
    field.finish()
    assert "Core excluded" in field.words()
    assert field.begin("B").step.core == "B"


@pytest.mark.parametrize("typed", ["52.5, -1.25", "52.5,-1.25", "52,5 -1,25", "52,5; -1,25", "52,5, -1,25"])
def test_a_position_is_read_with_either_decimal_mark(typed):
    assert Form({"position": typed}).position[:2] == (52.5, -1.25)


@pytest.mark.parametrize("typed", ["52,5", "52.5", "52,5,1,25", "52,1.5,3", "52 N 1 W", "nan nan"])
def test_a_position_that_could_be_misread_is_refused(typed):
    with pytest.raises(InputError, match="cannot read the position"):
        _ = Form({"position": typed}).position


def test_the_next_core_is_offered_with_its_number_counted_on(field):
    field.begin("north-09", "0-10", field="Long Acre")
    field.do("pause")
    page = field.client.get("/").text
    assert 'value="north-10"' in page
    assert 'value="Long Acre"' in page


def test_uneven_depths_are_offered_again_as_they_were(field):
    field.begin(horizons="0-5,5-15,Bt=15-30")
    field.do("pause")
    offered = re.search('name="horizons" value="([^"]*)"', field.client.get("/").text)[1]
    assert parse_depths(offered) == {(0, 5): None, (5, 15): None, (15, 30): "Bt"}


def test_pages_open_before_anything_is_scanned(field):
    replies = [
        field.client.get(address)
        for address in (
            "/",
            "/plan",
            "/day",
            "/cores",
            "/downloads",
            "/cores/x",
            "/download",
            "/order",
            "/day?day=0001-01-01",
        )
    ]
    assert [reply.status_code for reply in replies] == [200] * 5 + [404] + [400] * 3
    assert list(field.data.iterdir()) == []


def test_downloads_have_safe_names_and_never_read_the_probes_files(field, synthetic_bundle):
    ModelStore(field.data).install(synthetic_bundle)
    core_id = field.begin('../"a"; b').core_id
    field.do("advance", 3)
    with field.client.get(f"/download?format=xlsx&core_id={core_id}") as reply:
        assert (
            reply.headers["Content-Disposition"]
            == f"attachment; filename=soilprobe_depths_a-b_{date.today()}.xlsx"
        )
        assert reply.data.startswith(b"PK")
    (sheet := field.data / "density.csv").write_text("core,top_cm,bottom_cm,bulk_density_g_cm3\n,0,10,1\n")
    assert "give a number" in field.words(f"/download?stocks=0-10&carbon=carbon_pct&density={sheet}")

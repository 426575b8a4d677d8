"""Corrections reach every result, show in the history, and do not depend on the order of merging."""

import shutil
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import soilprobe
from soilprobe import corrections
from soilprobe_edge import link
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position, bearing_deg, distance_m, parse_position
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.history import history
from soilprobe_edge.log.plans import Point, SamplingPlan, Stratum, add_plan, visits
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import RawScan, Status
from soilprobe_edge.log.schema import LOG_FORMAT
from soilprobe_edge.log.stamps import Stamp
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.model.bundle import sha256
from soilprobe_edge.scanning.corrections import Corrections, correcting
from soilprobe_export.remote.pushing import read_records
from tests.edge.probes import copied_rows, results, scan_core
from tests.edge.results.logs import add_core, table
from tests.edge.test_merging import merge
from tests.support import csv_rows, refusal, run

TOP, NEXT = Depth(0, 10), Depth(10, 20)
LAYERS = {TOP: 2, NEXT: 1}


def amend(data, *words):
    return csv_rows(run("amend", *words, "--data", data).stdout)


def sheets(data):
    return {
        path.name.split("-")[0]: csv_rows(path.read_text("utf-8-sig")) for path in (data / "cores").iterdir()
    }


@pytest.fixture(scope="module")
def two_cores(tmp_path_factory):
    data = tmp_path_factory.mktemp("scanned")
    for name in "AB":
        scan_core(data, name, "0:20:10")
    return data


@pytest.fixture
def scanned(two_cores, tmp_path):
    return shutil.copytree(two_cores, tmp_path / "data")


def test_corrections_reach_the_results_the_cores_csv_and_the_library(scanned):
    events = amend(
        scanned, "A", "--name", "C", "--field", "North", "--survey", "base", "--position", "52.5,-1.25"
    )
    assert [row["event"] for row in events[3:]] == [
        "Put in the field North", "Renamed C", "Put in the survey base", "Moved to 52.500000, -1.250000",
    ]  # fmt: skip
    amend(scanned, "C", "--depth", "10", "--exclude", "--reason", "mud")
    amend(scanned, "B", "--exclude")
    columns = "core", "field", "survey", "latitude", "top_cm"
    assert results(scanned, *columns) == [("C", "North", "base", "52.5", "0")]
    assert {name: [row["field"] for row in rows] for name, rows in sheets(scanned).items()} == {
        "C": ["North"],
        "B": [],
    }
    assert list(soilprobe.read_library(scanned).text("id")) == ["C 0-10"]
    assert "is excluded" in refusal("results", "--core", "B", "--data", scanned)
    assert "no core" in refusal("results", "--core", "A", "--data", scanned)
    assert corrections.history("C", scanned).iloc[-1][["top_cm", "event", "reason"]].tolist() == [
        10,
        "Excluded",
        "mud",
    ]

    corrections.amend("B", scanned, restore=True)
    corrections.amend("C", scanned, depth=10, restore=True, position="")
    assert results(scanned, "core", "latitude") == [("C", "")] * 2 + [("B", "")] * 2


def test_lab_results_follow_a_renamed_core_and_wait_for_an_excluded_one(scanned):
    amend(scanned, "A", "--name", "C")
    amend(scanned, "B", "--exclude")
    sheet = pd.DataFrame({"core": ["C", "B"], "top_cm": 0, "bottom_cm": 10, "carbon_pct": [1.5, 2.5]})
    soilprobe.lab_add(sheet, scanned)
    assert results(scanned, "carbon_pct_lab") == [("1.5",), ("",)]
    amend(scanned, "B", "--restore")
    assert results(scanned, "carbon_pct_lab") == [("1.5",), ("",), ("2.5",), ("",)]


def test_a_pushed_correction_reaches_the_probes_results_and_its_csv(scanned, tmp_path):
    amend(laptop := merge(scanned, tmp_path / "laptop"), "A", "--name", "C")
    records = read_records(laptop)
    request = {
        "format": LOG_FORMAT.version,
        "entries": records,
        "sha256": sha256(b"".join(r for _, r in records)),
    }
    assert list(link._add(scanned, request)) == [{"added": {"amendments": 1}}]
    assert results(scanned) == results(laptop)
    assert sheets(scanned).keys() == {"B", "C"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "say what to change, such as --name"),
        ("--name B --position 100.0,5.0", "is nowhere"),
        ("--name B --position 52,1,4", "cannot read the position"),
        ("--name B --depth 40 --exclude", "not one depth"),
        ("--name B --depth 0", "--depth goes with"),
        ("--exclude --restore", "undo each other"),
        ("--scan 0123", "no accepted scan"),
        ("--note x --note-id 0123", "no note"),
        ("--depths 15-30", "overlap"),
    ],
)
def test_a_refused_correction_changes_nothing(tmp_path, words, message):
    add_core(tmp_path, "A", LAYERS)
    before = copied_rows(tmp_path)
    assert message in refusal("amend", "A", *words.split(), "--data", tmp_path)
    assert copied_rows(tmp_path) == before


def test_a_repeated_correction_adds_nothing(tmp_path):
    add_core(tmp_path, "A", LAYERS)
    words = "A", "--field", "x", "--end", "rock", "--position", "1.5,2.5", "--exclude", "--depth", "0"
    assert amend(tmp_path, *words) == amend(tmp_path, *words)


def test_notes_show_at_once_are_kept_once_and_can_be_changed(tmp_path):
    add_core(tmp_path, "A", {TOP: 2})
    core = amend(tmp_path, "A", "--depths", "10-20")[0]["id"]
    for _ in range(2):
        with correcting(tmp_path, core) as fix:
            fix.add_note("wet\N{NO-BREAK SPACE}sand", NEXT, key="k")
    assert results(tmp_path, "core_notes") == [("10-20 cm: wet sand",)]
    note = corrections.history("A", tmp_path).id.iloc[-1]
    amend(tmp_path, "A", "--note-id", note, "--note", "clay", "--end", "rock")
    assert results(tmp_path, "core_notes") == [("10-20 cm: clay; Ended early: rock",)]
    assert amend(tmp_path, "A", "--note-id", note, "--note", "", "--go-on")[-1]["event"] == "Note withdrawn"
    assert results(tmp_path, "core_notes") == [("",)]


def test_twins_are_told_apart_and_fields_have_one_spelling(tmp_path):
    for day, (name, field) in enumerate(
        [("A1", "north"), ("A1", "North"), ("A2", "NORTH"), ("A3", "south")], 1
    ):
        add_core(tmp_path, name, {TOP: day}, field=field, day=f"2026-05-0{day}")
    rows = table(tmp_path, "--means 0-10", "field", "twin")
    assert [field for field, _ in rows] == ["north"] * 3 + ["south"]
    assert [twin[:3] for _, twin in rows] == ["A1#", "A1#", "", ""]
    assert f"Core {rows[1][1]}" in run("results", "--format", "html", "--data", tmp_path).stdout
    assert rows[1][1] in refusal("amend", "A1", "--exclude", "--data", tmp_path)
    amend(tmp_path, rows[1][1], "--name", "A3", "--note", "By the Gate")
    assert "twin" not in results(tmp_path)[0]
    with read_log(tmp_path) as log:
        assert (log.fields(), log.next_name("A1", "North"), log.next_name("A", None)) == (
            ["north", "south"], "A4", "A-2",
        )  # fmt: skip
        assert log.search("gate a3") == [core.id for core in log.namesakes("A3", "NORTH")]
        assert len(log.search(field="North", since=datetime(2026, 5, 2, tzinfo=UTC))) == 2


def scan_again(data, minute, status=Status.ACCEPTED):
    with write_log(data, at(minute)) as log, log.together(), log.reading() as reader:
        return log.add_scan(reader.cores(excluded=True)[0].id, RawScan(TOP, None, status)).scan_id


def at(minute):
    time = (datetime(2027, 5, 1, tzinfo=UTC) + timedelta(minutes=minute)).isoformat()
    return lambda: Stamp(time, "gps", None, 0)


def test_a_chosen_scan_stands_until_another_is_accepted_whatever_the_clocks_say(tmp_path):
    add_core(tmp_path, "A", {TOP: 2})
    [(first,)], _ = results(tmp_path, "scan_id"), scan_again(tmp_path, 10**7)
    amend(tmp_path, "A", "--scan", first)
    scan_again(tmp_path, 0, Status.REJECTED)
    assert results(tmp_path, "scan_id", "flags") == [(first, "")]
    last = scan_again(tmp_path, 0)
    assert results(tmp_path, "scan_id", "flags") == [(last, "")]


def test_a_depth_that_was_scanned_on_two_cloned_cards_is_flagged_until_one_scan_is_chosen(tmp_path):
    add_core(card := tmp_path / "card", "A", {TOP: None})
    clone = shutil.copytree(card, tmp_path / "clone")
    scan_again(card, 1)
    later = scan_again(clone, 2)
    assert results(merge(clone, card), "scan_id", "flags") == [(later, "rival_scan")]
    amend(card, "A", "--scan", later)
    assert results(card, "flags") == [("",)]


def test_a_point_is_replaced_by_its_stratums_next_spare_and_a_core_knows_its_distance(tmp_path):
    points = [
        Point(name, "North", stratum, Position(52, 1), 1.0 - spare, spare)
        for name, stratum, spare in [
            ("P1", "a", False),
            ("P2", "a", False),
            ("S1", "b", True),
            ("S2", "a", True),
        ]
    ]
    plan = SamplingPlan("plan", None, {}, [Stratum("North", "a"), Stratum("North", "b")], points)
    with write_log(tmp_path) as log:
        add_plan(log, plan)

    def states():
        with read_log(tmp_path) as log:
            return [visit.state for visit in visits(log, plan)]

    assert "say why" in refusal("spare", "P1", "--data", tmp_path)
    assert corrections.spare("P1", tmp_path, reason="flooded").point.tolist() == ["P1", "S2"]
    assert states() == ["replaced", "to do", "spare", "to do"]
    assert "no spare is left" in refusal("spare", "P2", "--reason", "track", "--data", tmp_path)
    run("spare", "P1", "--undo", "--data", tmp_path)
    run(
        "scan",
        "--core",
        "P1",
        "--field",
        "north",
        "--depths",
        "0-5",
        "--emulate",
        "--yes",
        "--data",
        tmp_path,
    )
    assert states() == ["done", "to do", "spare", "spare"]
    amend(tmp_path, "P1", "--name", "P2", "--position", "52.0001,1.0")
    assert results(tmp_path, "point", "point_distance_m") == [("P2", "11.1")]
    assert states()[:2] == ["to do", "done"]
    amend(tmp_path, "P2", "--exclude")
    assert states()[:2] == ["to do", "to do"]


@pytest.mark.parametrize("text", ["52.5,-1.25", "52.5, -1.25", "52,5; \u22121,25", "52,5 -1,25"])
def test_a_position_is_read_as_typed(text):
    assert parse_position(text) == Position(52.5, -1.25)


@pytest.mark.parametrize("end", [(52.001, 179.9995), (51.99, -179.99), (52, 179.9)])
def test_distances_and_bearings_agree_with_proj(end):
    from pyproj import Geod

    bearing, _, metres = Geod(ellps="WGS84").inv(179.999, 52, end[1], end[0])
    assert distance_m(Position(52, 179.999), Position(*end)) == pytest.approx(metres, rel=0.006)
    assert bearing_deg(Position(52, 179.999), Position(*end)) == pytest.approx(bearing % 360, abs=0.2)


CHANGES = {
    "rename": lambda fix, mark: fix.rename(f"N{mark}"),
    "field": lambda fix, mark: fix.set_field(f"F{mark}" * (mark % 3)),
    "survey": lambda fix, mark: fix.set_survey(f"S{mark}"),
    "position": lambda fix, mark: fix.set_position(Position(mark, 0) if mark % 3 else None),
    "exclude": lambda fix, mark: fix.exclude(TOP if mark % 2 else None),
    "restore": lambda fix, mark: fix.restore(TOP if mark % 2 else None),
    "end": lambda fix, mark: fix.end(f"{mark}"),
    "depths": lambda fix, mark: fix.set_depths({Depth(10, 20 + mark): None}),
    "note": lambda fix, mark: fix.add_note(f"{mark}"),
    "change note": lambda fix, mark: [fix.change_note(note.id, f"{mark}") for note in fix.profile.written],
    "withdraw note": lambda fix, mark: [fix.withdraw_note(note.id) for note in fix.profile.written[-1:]],
    "bag": lambda fix, mark: fix.tick(TOP, bool(mark % 2)),
}
STEPS = st.tuples(
    st.integers(0, 2), st.sampled_from([*CHANGES, "scan", "choose", "merge"]), st.integers(0, 3)
)


@settings(max_examples=10, deadline=None)
@given(st.lists(STEPS, min_size=10, max_size=20))
def test_logs_with_corrections_give_the_same_results_in_any_order_of_merging(steps):
    """Three copies are corrected apart, with clocks that tie and run backwards, and now and then exchange entries."""
    with tempfile.TemporaryDirectory() as folder:
        logs = [Path(folder, name) for name in "abc"]
        with write_log(logs[0], at(0)) as log:
            core = log.add_core(Core("A", {TOP: None}), None)
            first = log.add_scan(core, RawScan(TOP, None, Status.ACCEPTED)).scan_id
            log.add_note(core, None, "first")
        merge(logs[0], logs[1])
        shutil.copytree(logs[0], logs[2])
        changes = CHANGES | {"choose": lambda fix, mark: fix.choose_scan(first)}
        for mark, (where, action, minute) in enumerate(steps):
            if action == "merge":
                merge(logs[where - 1], logs[where])
            elif action == "scan":
                scan_again(logs[where], minute)
            else:
                with write_log(logs[where], at(minute)) as log, suppress(InputError):
                    changes[action](Corrections(log, core), mark)
        outcomes = []
        for number, order in enumerate([logs, logs[::-1], [logs[1], logs[2], logs[0]]]):
            for source in order:
                merged = merge(source, Path(folder, f"{number}"))
            with read_log(merged) as log:
                [amended] = log.cores(excluded=True)
                outcomes.append((log.profile(amended), history(log, amended), log.fields()))
        assert outcomes == outcomes[:1] * 3

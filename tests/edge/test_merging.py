"""Logs that hold the same entries give the same results, in whatever order the entries came."""

import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from soilprobe_edge.database import Database, snapshot
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log.copying import add_rows, counters_after, entry_rows, shared_rows
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import ModelSummary, RawScan, Status
from soilprobe_edge.log.schema import LOG_FORMAT
from soilprobe_edge.log.stamps import Stamp
from soilprobe_edge.log.writer import write_log
from tests.edge.probes import sql

DEPTH = Depth(0, 10)
ACTIONS = ("core", "scan", "prediction", "note", "position")


def merge(source, into):
    with (
        snapshot(source / "log.sqlite", LOG_FORMAT) as theirs,
        closing(Database(into / "log.sqlite", LOG_FORMAT)) as database,
        database.transaction(write=True) as ours,
    ):
        add_rows(ours, shared_rows(theirs))
        for counter in counters_after(theirs, ()):
            add_rows(ours, entry_rows(theirs, counter))
    return into


def profiles(data):
    with read_log(data) as log:
        return [log.profile(core) for core in log.cores()]


def write(data, action, minute, mark=0):
    """Adds to the first core, with the clock at this minute. Whatever has a value gets `mark`."""
    time = (datetime(2027, 5, 1, tzinfo=UTC) + timedelta(minutes=minute)).isoformat()
    with write_log(data, lambda: Stamp(time, "gps", None, 0)) as log:
        if action == "core":
            log.add_core(Core(f"{mark}", {DEPTH: None}), None)
            return
        first = next(profile for profile in profiles(data) if profile.core.name == "0")
        match action:
            case "scan":
                log.add_scan(first.core.id, RawScan(DEPTH, f"{mark}", Status.ACCEPTED))
            case "prediction":
                made = first.layers[0].scan_id, {"clay": Estimate(mark, mark, mark)}, ()
                log.add_predictions(ModelSummary(f"{mark}", {"clay": "%"}, False), [made])
            case "note":
                log.add_note(first.core.id, None, f"{mark}")
            case "position":
                log.add_position(first.core.id, Position(mark, 0))


def as_format_1_wrote_it(data):
    sql(data, "UPDATE entries SET rank = NULL")


def standing(data, action):
    [profile] = profiles(data)
    return {"scan": profile.layers[0].horizon, "prediction": profile.layers[0].model}[action]


def begin(data):
    for action in ("core", "scan"):
        write(data, action, 0)
    return data


@pytest.mark.parametrize("old_probe", [False, True])
@pytest.mark.parametrize("action", ["scan", "prediction"])
@pytest.mark.parametrize(("probe_minute", "stands"), [(10, "2"), (30, "1")])
def test_of_two_made_apart_the_later_stands_whichever_arrives_last(
    tmp_path, old_probe, action, probe_minute, stands
):
    probe = begin(tmp_path / "probe")
    if old_probe:
        as_format_1_wrote_it(probe)
    laptop = merge(probe, tmp_path / "laptop")
    write(probe, action, probe_minute, mark=1)
    if old_probe:
        as_format_1_wrote_it(probe)
    write(laptop, action, 20, mark=2)
    assert standing(merge(probe, laptop), action) == standing(merge(laptop, probe), action) == stands


@pytest.mark.parametrize("action", ["scan", "prediction"])
def test_a_clock_that_runs_backwards_never_brings_an_earlier_one_back(tmp_path, action):
    probe = begin(tmp_path / "probe")
    for mark, minute in ((1, 50), (2, 40)):
        write(probe, action, minute, mark)
        assert standing(probe, action) == f"{mark}"
    as_format_1_wrote_it(probe)
    laptop = merge(probe, tmp_path / "laptop")
    assert standing(laptop, action) == "2"
    write(laptop, action, 30, mark=3)
    assert standing(laptop, action) == "3"


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from((*ACTIONS, 0, 1, 2)), st.integers(0, 3)),
        min_size=4,
        max_size=14,
    ),
    st.booleans(),
)
@example([(place, action, 1) for action in ACTIONS for place in range(3)], False)
@example([(place, action, 1) for action in ACTIONS for place in range(3)], True)
def test_merged_logs_give_the_same_results_in_any_order_of_arrival(steps, first_is_old):
    """At each step one of three logs is written to, with any time on its clock, or takes another's entries.

    The first is either of format 1, or else has a clone that shares its id.
    """
    with tempfile.TemporaryDirectory() as temporary:
        places = [Path(temporary, name) for name in "abc"]
        begin(places[0])
        if first_is_old:
            as_format_1_wrote_it(places[0])
        for other in places[1:]:
            merge(places[0], other)
        if not first_is_old:
            [(log,)] = sql(places[0], "SELECT log FROM identity")
            sql(places[1], f"UPDATE identity SET log = '{log}'")
        for mark, (place, action, minute) in enumerate(steps, 1):
            is_old = first_is_old and place == 0
            if action in ACTIONS:
                write(places[place], action, minute, mark)
                if is_old:
                    as_format_1_wrote_it(places[0])
            elif action != place and not is_old:
                merge(places[action], places[place])
        outcomes = []
        for number, order in enumerate(permutations(places)):
            for source in order:
                home = merge(source, Path(temporary, f"home-{number}"))
            outcomes.append(profiles(home))
    assert outcomes == [outcomes[0]] * 6

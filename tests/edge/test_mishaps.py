"""The routine, when a core does not go as planned."""

import pytest

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import RawScan, Status
from soilprobe_edge.scanning.corrections import correcting
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.emulated import open_rig
from soilprobe_edge.scanning.steps import Kind
from tests.edge.probes import advance_to, next_result, results, rig_of, scanning
from tests.support import run

TOP = Depth(0, 10)


def test_good_values_stand_until_a_redo_is_accepted(tmp_path):
    with scanning(tmp_path, "0:20:10") as probe:
        routine = probe.routine
        good = next_result(routine).result
        routine.redo()
        probe.stage.soil_at = lambda step: ([500], [0])
        assert routine.advance().result.status is Status.REJECTED
        assert routine.skip().notices == ("Skipped 0-10 cm, where the earlier scan stands.",)
        assert routine.core.results[TOP].scan_id == good.scan_id
    assert results(tmp_path, "scan_id") == [(good.scan_id,)]
    assert good.scan_id in next((tmp_path / "cores").iterdir()).read_text()


@pytest.mark.parametrize(("lamp", "flags"), [(1, ""), (0.9, "white_unchecked")])
def test_the_closing_white_can_be_taken_after_a_restart(tmp_path, lamp, flags):
    with scanning(tmp_path, "0-10") as probe:
        advance_to(probe.routine, Kind.CLOSING_WHITE)
    assert results(tmp_path, "flags") == [("white_unchecked",)]
    with open_rig(tmp_path, rig_of()) as probe:
        probe.rig.bench.lamp *= lamp
        probe.routine.open_core("A")
        assert set(advance_to(probe.routine, Kind.DONE)) == {Kind.WARM_UP, Kind.CLOSING_WHITE}
    assert results(tmp_path, "flags") == [(flags,)]
    assert ("white_unchecked" in next((tmp_path / "cores").iterdir()).read_text()) == bool(flags)


def test_the_closing_white_is_asked_for_again_after_an_unplugging(tmp_path):
    with scanning(tmp_path, "0-10") as probe:
        advance_to(probe.routine, Kind.CLOSING_WHITE)
        probe.rig.nir.cable.unplug()
        assert probe.routine.advance().trouble
        probe.rig.nir.cable.plug_in()
        assert advance_to(probe.routine, Kind.DONE)[-1] is Kind.CLOSING_WHITE
    assert results(tmp_path, "flags") == [("",)]


def test_a_skip_is_told_and_can_be_taken_back(tmp_path):
    with scanning(tmp_path) as probe:
        routine = probe.routine
        advance_to(routine, Kind.SOIL)
        assert routine.skip().notices == ("Skipped 0-10 cm.",)
        routine.redo(routine.core.skipped)
        assert (routine.step.depth, routine.core.skipped) == (TOP, None)
        for _ in range(3):
            routine.skip()
    with read_log(tmp_path) as log:
        assert log.profile(log.cores()[0]).tally == "3 skipped"


def test_the_core_in_hand_follows_its_corrections(tmp_path):
    with scanning(tmp_path) as probe:
        routine = probe.routine
        next_result(routine)
        routine.advance()
        with correcting(tmp_path, routine.core.id) as fix:
            fix.rename("B")
            fix.exclude(TOP)
        routine.refresh()
        assert (routine.step.core, routine.step.depth, routine.step.spot) == ("B", (10, 20), 1)
        routine.set_depths(parse_depths("Bt 10-25, C 25-40"))
        assert (routine.step.depth, routine.step.spot) == ((10, 25), 0)
        next_result(routine)
        routine.end("rock")
        assert advance_to(routine, Kind.DONE) == [Kind.CLOSING_WHITE]
        assert results(tmp_path, "horizon", "core_notes") == [("Bt", "Ended early: rock")]
        routine.redo(TOP)
        next_result(routine)
    assert results(tmp_path, "top_cm") == [("0",), ("10",)]
    assert [path.name[:2] for path in (tmp_path / "cores").iterdir()] == ["B-"]


def test_a_later_core_of_its_name_does_not_bar_the_way_to_an_unfinished_one(tmp_path):
    with scanning(tmp_path) as probe:
        routine, first = probe.routine, probe.routine.core.id
        routine.open_core("A", parse_depths("0-5"), new=True)
        assert routine.open_core("A", core_id=first).id == first
        assert routine.open_core("A", parse_depths("0:30:10")).id == first


@pytest.mark.parametrize(("hole", "latitude"), [(Position(52, 1), "52"), (None, "")])
def test_a_redo_in_the_shed_does_not_move_the_core(tmp_path, hole, latitude):
    with scanning(tmp_path, "0-10") as probe:
        probe.routine.core.record(RawScan(TOP, None, Status.ACCEPTED, position=hole))
        core = probe.routine.open_core("A")
        core.redo(TOP)
        core.record(RawScan(TOP, None, Status.ACCEPTED, position=Position(52.03, 1)))
    assert results(tmp_path, "latitude") == [(latitude,)]


def test_the_terminal_changes_the_depths_and_ends_a_core(tmp_path):
    keys = "\n\ndepths O -4-0, A 0-7,5\n\n\n\nend water\n\n"
    run("scan", "--core", "A", "--depths", "0:30:10", "--emulate", "--data", tmp_path, input=keys)
    assert results(tmp_path, "top_cm", "core_notes", "flags") == [("-4", "Ended early: water", "")]

"""The routine, driven step by step as a page or a button would drive it."""

import json
from dataclasses import replace

import numpy as np
import pytest

from soilprobe_bridge.accessories.controls import Cue
from soilprobe_bridge.emulators.cable import Fault
from soilprobe_bridge.hardware import GpsSettings, InternalWhite, Lamp, Nir, Shutter
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.log.records import Status
from soilprobe_edge.log.stamps import Stamp
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.probe_file.curves import Curve
from soilprobe_edge.probe_file.settings import Standard
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.routine import run_unattended
from soilprobe_edge.scanning.steps import Kind
from soilprobe_edge.store.models import ModelStore
from tests.bridge.units import eventually, spy
from tests.edge.probes import SOIL, advance_to, next_result, results, rig_of, scanning, sql
from tests.edge.results.logs import table
from tests.support import run

REFERENCES = [Kind.WARM_UP, Kind.WHITE, Kind.DARK]
GREY = Standard(Curve((400, 2200), (0.45, 0.5)))


def assert_is_the_soil(probe, result):
    wavelengths, reflectance = probe.spectrum(result)
    assert np.median(abs(reflectance / np.interp(wavelengths, *SOIL) - 1)[wavelengths > 1050]) < 0.002


def logged_faults(data):
    return [
        json.loads(text)["faults"]
        for (text,) in sql(data, "SELECT details FROM entries WHERE kind = 'faults'")
    ]


def test_a_core_and_the_next_share_their_references(tmp_path):
    with scanning(tmp_path, "Ap=0-23") as probe:
        routine = probe.routine
        cues = spy(routine.probe.controls, "give")
        assert advance_to(routine, Kind.SOIL) == REFERENCES
        assert routine.step.request == "Put the window on the soil at Ap 0-23 cm, spot 1 of 3"
        assert advance_to(routine, Kind.DONE) == [*[Kind.SOIL] * 3, Kind.CLOSING_WHITE]
        assert cues == [(Cue.NEXT,)] * 5 + [(Cue.SAVED,), (Cue.NEXT,)]
        routine.open_core("B", parse_depths("0-5"), field="north")
        next_result(routine)
    assert results(tmp_path, "core", "horizon", "field") == [("A", "Ap", ""), ("B", "", "north")]
    assert sql(tmp_path, "SELECT count(*) FROM reference_sets") == [(1,)]


@pytest.mark.parametrize(("then", "flags"), [("advance", "white_drifted"), ("stop", "")])
def test_stopping_asks_for_the_closing_white_once(tmp_path, then, flags):
    with scanning(tmp_path) as probe:
        routine = probe.routine
        next_result(routine)
        routine.advance()
        probe.rig.bench.lamp = 0.95
        routine.stop()
        assert routine.step.kind is Kind.CLOSING_WHITE
        getattr(routine, then)()
        assert routine.step.kind is Kind.DONE
        routine.open_core("A")
        advance_to(routine, Kind.SOIL)
        assert (routine.step.depth, routine.step.spot) == ((10, 20), 0)
    assert results(tmp_path, "flags") == [(flags,)]


def test_a_switched_lamp_warms_up_unless_that_is_skipped(tmp_path):
    with scanning(tmp_path, lamp=Lamp(17, warm_up_s=90)) as probe:
        probe.routine.advance()
        step = probe.routine.step
        assert (step.request, step.seconds_left, step.automatic) == ("Warming the lamp", 90, True)
        started = probe.rig.bench.clock.now()
        advance_to(probe.routine, Kind.WHITE)
        assert probe.rig.bench.clock.now() - started == pytest.approx(89, abs=1.5)
    with scanning(tmp_path, lamp=Lamp(17)) as probe:
        probe.routine.skip()
        assert advance_to(probe.routine, Kind.WHITE) == [Kind.WARM_UP]
        with pytest.raises(InputError, match="cannot be skipped"):
            probe.routine.skip()


@pytest.mark.parametrize(
    ("nir", "cool_in_s"), [(Nir(settling_s=30), 40), (Nir(settling_s=30, warmest_c=-25), 0)]
)
def test_a_cooler_that_does_not_settle_is_reported_and_cannot_be_skipped(tmp_path, nir, cool_in_s):
    with scanning(tmp_path, nir=nir) as probe:
        probe.rig.nir.cool_at_s = probe.rig.bench.clock.now() + cool_in_s
        probe.routine.skip()
        while not (trouble := probe.routine.advance().trouble):
            assert "Waiting for the NIR cooler" in probe.routine.step.request
        assert "has not settled" in trouble
        assert (probe.routine.step.kind, probe.routine.step.automatic) == (Kind.WARM_UP, False)


@pytest.mark.parametrize("dark", [{"shutter": Shutter(27)}, {"lamp": Lamp("spectrometer", warm_up_s=5)}])
def test_automatic_references_need_no_hands(tmp_path, dark):
    with scanning(tmp_path, internal_white=InternalWhite(22), **dark) as probe:
        probe.rig.bench.place(*SOIL)
        while probe.routine.step.automatic:
            assert probe.routine.advance().trouble is None
        assert probe.routine.step.kind is Kind.SOIL
        assert_is_the_soil(probe, next_result(probe.routine).result)


def test_a_lamp_that_is_still_changing_fails_the_white(tmp_path):
    with scanning(tmp_path) as probe:
        bench, routine = probe.rig.bench, probe.routine
        advance_to(routine, Kind.WHITE)
        started = bench.clock.now()
        bench.is_lit = lambda: 1 + 0.02 * (bench.clock.now() - started)
        routine.advance()
        assert "the white changed by" in routine.advance().trouble
        assert routine.step.kind is Kind.WHITE


def test_a_white_falls_due_between_depths_and_an_overdue_one_is_never_used(tmp_path):
    with scanning(tmp_path) as probe:
        routine, clock = probe.routine, probe.rig.bench.clock
        advance_to(routine, Kind.SOIL)
        clock.sleep(11 * 60)
        assert advance_to(routine, Kind.SOIL, 10) == [*[Kind.SOIL] * 3, Kind.WHITE, Kind.DARK]
        routine.advance()
        clock.sleep(16 * 60)
        assert "too old" in routine.advance().trouble
        assert advance_to(routine, Kind.SOIL, 20) == [Kind.WHITE, Kind.DARK, *[Kind.SOIL] * 3]


def test_a_baseline_that_shifts_with_temperature_brings_a_new_white(tmp_path):
    with scanning(tmp_path) as probe:
        advance_to(probe.routine, Kind.SOIL)
        expose = probe.rig.bench.visible.expose
        probe.rig.bench.visible.expose = lambda *exposure: expose(*exposure) + 30
        probe.routine.advance()
        assert probe.routine.step.kind is Kind.WHITE


def test_drift_flags_just_the_depths_since_the_last_good_white_and_shortens_the_interval(tmp_path):
    with scanning(tmp_path, "0:40:10") as probe:
        routine, bench = probe.routine, probe.rig.bench
        next_result(routine)
        routine.new_white()
        next_result(routine)
        bench.lamp = 0.7
        routine.new_white()
        assert "30% off the last white" in routine.advance().trouble
        assert routine.advance().notices == (
            "The white has drifted by -30.0%. Flagged, and best scanned again: 10-20 cm.",
        )
        advance_to(routine, Kind.SOIL)
        bench.clock.sleep(6 * 60)
        assert_is_the_soil(probe, next_result(routine).result)  # The exposure is new, and so is the dark.
        assert routine.step.kind is Kind.WHITE
        advance_to(routine, Kind.CLOSING_WHITE)
        bench.lamp *= 1.03
        assert "30-40 cm" in routine.advance().notices[0]
    assert results(tmp_path, "flags") == [("",), ("white_drifted",), ("",), ("white_drifted",)]


def test_the_standard_is_checked_once_a_day(tmp_path, monkeypatch):
    def first_request():
        with scanning(tmp_path, "0:9:1", standard=GREY) as probe:
            kind = advance_to(probe.routine, Kind.SOIL)[-1]
            assert next_result(probe.routine).result.flags == ()
        return kind

    assert [first_request(), first_request()] == [Kind.STANDARD, Kind.DARK]
    sql(
        tmp_path,
        "UPDATE entries SET monotonic_s = monotonic_s - 13 * 3600, time = '2001-01-01T00:00:00+00:00'",
    )
    assert first_request() is Kind.STANDARD
    assert sql(tmp_path, "SELECT passed, rmse < 0.01 FROM standard_checks") == [(1, 1)] * 2


def test_after_a_restart_only_a_trusted_clock_tells_how_old_a_check_is():
    earlier = Stamp("2027-01-01T08:00:00+00:00", "gps", "first boot", 500)
    later = Stamp("2027-01-01T08:05:00+00:00", "network", "second boot", 20)
    assert later.seconds_since(earlier) == 300
    assert replace(later, time_source="untrusted").seconds_since(earlier) is None


def test_scans_are_flagged_while_the_standard_is_unchecked_or_has_failed(tmp_path):
    with scanning(tmp_path, standard=GREY) as probe:
        routine = probe.routine
        advance_to(routine, Kind.STANDARD)
        routine.skip()
        next_result(routine)
        routine.check_standard()
        probe.rig.bench.nir.response[:] = 0.9
        assert "FAILED, as it is off by 0.048" in routine.advance().trouble
        routine.skip()
        next_result(routine)
        probe.rig.bench.nir.response[:] = 1
        routine.check_standard()
        assert "passed" in routine.advance().notices[0]
        next_result(routine)
        advance_to(routine, Kind.DONE)
    assert results(tmp_path, "flags") == [("standard_unchecked",), ("standard_failed",), ("",)]


def test_redo_skip_and_note(tmp_path):
    with scanning(tmp_path) as probe:
        routine = probe.routine
        first = next_result(routine).result
        routine.note("=roots", Depth(0, 10))
        routine.redo()
        again = next_result(routine).result
        assert (again.depth, again.notes) == ((0, 10), ("=roots",))
        routine.note("stone", routine.step.depth)
        assert routine.skip().result.status is Status.SKIPPED
        routine.redo(Depth(0, 10))
        routine.skip()  # A change of mind leaves the scan that there was.
        routine.note("by the gate")
        assert routine.step.depth == (20, 30)
    assert results(tmp_path, "status", "notes", "core_notes") == [
        ("accepted", "'=roots", "by the gate"),
        ("skipped", "stone", "by the gate"),
    ]
    assert results(tmp_path)[0]["scan_id"] == again.scan_id
    assert sql(tmp_path, f"SELECT count(*) FROM readings WHERE entry = '{first.scan_id}'") == [(6,)]


def test_only_the_bad_spot_is_taken_again(tmp_path):
    with scanning(tmp_path) as probe:
        advance_to(probe.routine, Kind.SOIL)
        probe.routine.advance()
        probe.rig.bench.lamp = 0
        assert probe.routine.advance().trouble
        probe.rig.bench.lamp = 1
        assert probe.routine.step.spot == 1
        assert_is_the_soil(probe, next_result(probe.routine).result)


def test_a_core_resumes_on_the_model_that_it_began_with(tmp_path, synthetic_bundle):
    first = ModelStore(tmp_path).install(synthetic_bundle)
    with scanning(tmp_path) as probe:
        next_result(probe.routine)
        probe.routine.advance()
    Model(first.packed + b"\0").save(tmp_path / "second.soilmodel")
    assert ModelStore(tmp_path).install(tmp_path / "second.soilmodel").sha256 != first.sha256
    with scanning(tmp_path) as probe:
        assert advance_to(probe.routine, Kind.DONE) == [*REFERENCES, *[Kind.SOIL] * 6, Kind.CLOSING_WHITE]
    assert results(tmp_path, "top_cm", "model") == [(top, first.sha256) for top in ("0", "10", "20")]
    assert sql(tmp_path, "SELECT count(*) FROM cores") == [(1,)]


def test_a_real_core_never_resumes_an_emulated_one(tmp_path):
    with scanning(tmp_path) as probe:
        next_result(probe.routine)
    real = rig_of()
    real.wiring = replace(real.wiring, emulated=False)
    with scanning(tmp_path, rig=real) as probe:
        assert next_result(probe.routine).result.depth == (0, 10)
    assert sql(tmp_path, "SELECT emulated FROM cores ORDER BY emulated") == [(0,), (1,)]


def test_an_overflow_and_a_short_frame_give_one_good_scan_and_logged_retries(tmp_path):
    with scanning(tmp_path) as probe:
        advance_to(probe.routine, Kind.SOIL)
        probe.rig.visible.cable.faults += [None, None, None, Fault.OVERFLOW, None, Fault.SHORT]
        assert_is_the_soil(probe, next_result(probe.routine).result)
    assert sql(tmp_path, "SELECT status FROM scans") == [("accepted",)]
    ((overflow, short),) = logged_faults(tmp_path)
    assert "USB2000 on USB sent 4608 bytes" in overflow and "for a spectrum of 4097" in short


@pytest.mark.parametrize("unit", ["visible", "nir"])
def test_after_an_unplugging_nothing_from_before_is_combined_with_what_follows(tmp_path, unit):
    with scanning(tmp_path) as probe:
        routine, cable = probe.routine, getattr(probe.rig, unit).cable
        next_result(routine)
        routine.advance()
        cable.unplug()
        assert "was disconnected" in routine.advance().trouble
        assert "is still away" in routine.advance().trouble
        cable.plug_in()
        probe.rig.bench.lamp = 0.5
        assert advance_to(routine, Kind.SOIL)[-3:] == REFERENCES
        assert (routine.step.depth, routine.step.spot) == ((10, 20), 0)
        assert_is_the_soil(probe, next_result(routine).result)
    assert len(logged_faults(tmp_path)) == 2


def test_unattended_a_rejected_depth_is_left_and_lasting_trouble_ends_the_run(tmp_path):
    with scanning(tmp_path) as probe, pytest.raises(SoilprobeError, match="no C9914GB is on USB"):
        probe.stage.soil_at = lambda step: SOIL if step.depth.top_cm else ([500], [0])
        for outcome in run_unattended(probe.routine):
            if outcome.result and outcome.result.depth == (10, 20):
                probe.rig.nir.cable.unplug()
    assert results(tmp_path, "status") == [("rejected",), ("accepted",)]


def test_a_scan_has_the_gps_position_or_none_and_is_kept_either_way(tmp_path):
    rig = rig_of(gps=GpsSettings("gps"))
    rig.gps.position = (52.5, -1.25)
    with scanning(tmp_path, rig=rig) as probe:
        gps = probe.routine.probe.gps
        eventually(lambda: gps.time() and gps.position().latitude == 52.5)
        next_result(probe.routine)

        def closed(size):
            raise OSError("the port has gone")

        rig.gps.read = closed
        eventually(gps.trouble)
        next_result(probe.routine)
    assert results(tmp_path, "status", "latitude", "longitude", "time_source") == [
        ("accepted", "52.5", "-1.25", "gps"),
        ("accepted", "", "", "gps"),
    ]


@pytest.mark.parametrize(("depths", "sittings"), [("0:20:10", 1), ("0:20:10", 2), ("0:30:10", 2)])
def test_a_core_stays_at_its_hole_when_its_depths_are_scanned_again_elsewhere(tmp_path, depths, sittings):
    rig = rig_of(gps=GpsSettings("gps"))

    def go_to(routine, latitude):
        rig.gps.position = (latitude, -1.25)
        eventually(lambda: (fix := routine.probe.gps.position()) and fix.latitude == latitude)

    with scanning(tmp_path, depths, rig) as probe:
        routine = probe.routine
        go_to(routine, 52.5)
        done = [next_result(routine).result.depth for _ in range(2)]
        if sittings == 2:
            routine.open_core("A")
        go_to(routine, 52.75)
        for depth in done:
            routine.redo(depth)
            next_result(routine)
    assert results(tmp_path, "latitude") == [("52.5",)] * 2
    assert table(tmp_path, "--means 0-20", "latitude") == [("52.5",)]
    features = json.loads(run("results", "--format", "geojson", "--data", tmp_path).stdout)["features"]
    assert [feature["geometry"]["coordinates"] for feature in features] == [[-1.25, 52.5]] * 2


def test_a_core_goes_on_under_another_spelling_of_its_field(tmp_path):
    with scanning(tmp_path) as probe:
        begun = probe.routine.open_core("B", {Depth(0, 10): None}, field="North")
        assert probe.routine.open_core("B", field="north ").id == begun.id
        with pytest.raises(InputError, match="in the field North"):
            probe.routine.open_core("B", field="north 2")

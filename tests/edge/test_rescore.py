import pytest

from benchmarks.crashes import SAMPLE
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import ModelSummary
from soilprobe_edge.scanning.prediction import logged_spectrum
from soilprobe_edge.scanning.reflectance import Reflectometer
from soilprobe_edge.scanning.rescoring import keep_predictions
from soilprobe_edge.store.models import ModelStore
from tests.edge.probes import next_result, results, scan_core, scanning, sql
from tests.edge.results.logs import add_core
from tests.support import csv_rows, invoke, refusal, run


@pytest.fixture
def data(tmp_path):
    ModelStore(tmp_path).install(SAMPLE)
    for name in "AB":
        scan_core(tmp_path, name, "0:20:10")
    return tmp_path


def test_new_predictions_stand_and_the_old_are_kept(data, synthetic_bundle):
    before = results(data, "carbon_pct", "model")
    changes = csv_rows(run("rescore", synthetic_bundle, "--data", data).stdout)
    carbon = [row for row in changes if row["target"] == "carbon_pct"]
    assert [(row["before"], row["model_before"]) for row in carbon] == before
    assert [(row["value"],) for row in carbon] == results(data, "carbon_pct")
    assert all("clay_pct" in path.read_text("utf-8") for path in data.glob("cores/*"))

    assert csv_rows(run("rescore", synthetic_bundle, "--data", data).stdout) == []
    assert sql(data, "SELECT count(*) FROM predictions") == [(8,)]
    run("rescore", "--core", "A", "--data", data)
    assert [now == then for now, then in zip(results(data, "carbon_pct", "model"), before, strict=True)] == [
        *(True, True, False, False)
    ]


def test_doubts_about_a_scan_stay_with_its_new_values(data, synthetic_bundle):
    sql(data, "UPDATE white_checks SET passed = 0")
    changes = csv_rows(run("rescore", synthetic_bundle, "--data", data).stdout)
    assert {row["flags"].split(";")[0] for row in changes} == {"white_drifted"}


def test_scans_in_a_row_are_each_read_against_their_own_white(tmp_path):
    with scanning(tmp_path) as probe:
        scans = []
        for lamp in (1, 0.99, 0.98):  # The exposures stay the same, and only the counts differ.
            probe.rig.bench.lamp = lamp
            probe.routine.new_white()
            scans.append(next_result(probe.routine).result.scan_id)
    with read_log(tmp_path) as log:
        for scan_id in scans:
            references, spots = log.raw_scan(scan_id)
            assert references == log.raw_scan(scan_id)[0]
            assert (logged_spectrum(log, scan_id)[1] == Reflectometer(references).reflectance(spots)).all()


def test_a_depth_with_spoilt_counts_is_named_and_the_rest_are_done(data, synthetic_bundle):
    sql(data, f"UPDATE readings SET sums = x'00' WHERE entry = '{results(data)[1]['scan_id']}'")
    result = invoke("rescore", synthetic_bundle, "--data", data)
    assert result.exit_code == 1
    assert "A 10-20 cm, because its counts fail their checksum" in result.stderr
    assert [bool(clay) for (clay,) in results(data, "clay_pct")] == [True, False, True, True]


def test_it_needs_scans_and_a_model(tmp_path):
    assert "nothing has been scanned" in refusal("rescore", SAMPLE, "--data", tmp_path)
    scan_core(tmp_path, "A", "0-5")
    assert "no model is installed" in refusal("rescore", "--data", tmp_path)
    assert "no core with name Z" in refusal("rescore", SAMPLE, "--core", "Z", "--data", tmp_path)


def test_each_target_keeps_its_newest_value_and_its_own_flags(tmp_path):
    add_core(
        tmp_path,
        "A",
        {(0, 10): (2, 30)},
        units={"carbon": "%", "clay": "%"},
        flags=["weak_model:clay", "moist"],
    )
    ((scan,),) = results(tmp_path, "scan_id")
    clay_only, carbon_only = (ModelSummary(name, {name: "%"}, False) for name in ("clay", "carbon"))
    made = {scan: ({"clay": Estimate(35, 33, 37)}, []), "of another log": ({}, [])}
    assert [keep_predictions(tmp_path, clay_only, made) for _ in range(2)] == [1, 0]
    assert results(tmp_path, "carbon", "clay", "flags", "model") == [("2", "35", "moist", "clay")]
    keep_predictions(tmp_path, carbon_only, {scan: ({"carbon": Estimate(3, 2, 4)}, [])})
    assert results(tmp_path, "carbon", "clay", "flags", "units") == [("3", "35", "", "carbon=%;clay=%")]

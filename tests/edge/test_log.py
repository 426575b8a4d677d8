import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soilprobe_bridge.spectrometer import Reading
from soilprobe_edge.database import Database, StorageError
from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log import stamps, writer
from soilprobe_edge.log.counts import pack_reading, unpack_reading
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import ModelSummary, RawScan, Status
from soilprobe_edge.log.schema import LOG_FORMAT
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.scanning.emulated import open_emulated_probe
from soilprobe_edge.scanning.reflectance import Reflectometer
from tests.edge.probes import results, sample_log, sql
from tests.support import csv_rows, refusal, run


@pytest.fixture
def data(tmp_path):
    return sample_log(tmp_path, 1)


def scan(data, name, depths=1):
    with open_emulated_probe(data) as probe:
        return probe.scan_core(name, [(top, top + 1) for top in range(depths)], [500], [[0.3]] * depths)


@given(st.lists(st.tuples(st.integers(0, 2**32 - 1), st.booleans()), min_size=1))
def test_counts_are_stored_exactly(pixels):
    sums, saturated = map(np.array, zip(*pixels, strict=True))
    reading = unpack_reading(**pack_reading(Reading(sums, saturated, 60, 15000)))
    assert list(zip(reading.sums.tolist(), reading.saturated.tolist(), strict=True)) == pixels


def test_the_first_format_opens_and_can_be_added_to(data):
    scan(data, "new")
    header, accepted, rejected, added = run("results", "--data", data).stdout.splitlines()
    assert header.startswith(
        "core,top_cm,bottom_cm,carbon,carbon_low,carbon_high,flags,status,horizon,field,"
    )
    assert accepted.startswith("007,0,10,2.5,2,3.25,synthetic_model,accepted,Ap,north,52.5,-1.25,")
    assert f",roots,,carbon=%,{'ab' * 32},yes,yes," in accepted
    assert rejected.startswith("007,10,25,,,,saturated,rejected,Bt,north,52.5,-1.25,0,,,,,yes,yes,probe-1,")
    assert added.startswith("new,0,1,,,,,accepted,,,,,,,,,,yes,no,")
    with read_log(data) as log:
        references, replicates = log.raw_scan(results(data)[0]["scan_id"])
    assert np.median(Reflectometer(references).reflectance(replicates)) == pytest.approx(0.3, abs=1e-3)


def test_a_commit_is_synced(tmp_path):
    with closing(Database(tmp_path / "log.sqlite", LOG_FORMAT)) as database, database.transaction() as inside:
        modes = inside.execute("SELECT * FROM pragma_journal_mode, pragma_synchronous").fetchone()
    assert tuple(modes) == ("wal", 2)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda data: sql(data, "PRAGMA user_version = 3"),
            "log format 3, and this soilprobe reads up to format 2",
        ),
        (lambda data: sql(data, "PRAGMA application_id = 5"), "is not a soilprobe log"),
    ],
    ids=["newer", "foreign"],
)
def test_a_log_that_cannot_be_used_is_refused_and_left_alone(data, spoil, message):
    spoil(data)
    before = (data / "log.sqlite").read_bytes()
    assert message in refusal("results", "--data", data)
    assert message in refusal(
        "scan", "--core", "A", "--depths", "0:1:1", "--emulate", "--yes", "--data", data
    )
    assert (data / "log.sqlite").read_bytes() == before


def test_the_last_scan_and_prediction_stand_and_the_earlier_are_kept(data):
    [(core,)], [(reference_set,)] = (
        sql(data, "SELECT id FROM cores"),
        sql(data, "SELECT id FROM reference_sets"),
    )
    top = results(data)[0]["scan_id"]
    with read_log(data) as log:
        references, replicates = log.raw_scan(top)
    with write_log(data) as log:
        redo = log.add_scan(
            core,
            RawScan(
                Depth(10, 25), None, Status.ACCEPTED, (), reference_set, references.calibrations, replicates
            ),
        )
        log.add_predictions(
            ModelSummary("cd", {"clay": None}, False), [(top, {"clay": Estimate(9, 8, 10)}, [])]
        )
    assert [(row["scan_id"], row["carbon"], row["clay"], row["model"]) for row in results(data)] == [
        (top, "2.5", "9", "cd"),
        (redo.scan_id, "", "", ""),
    ]
    assert sql(data, "SELECT (SELECT count(*) FROM scans), count(*) FROM predictions") == [(3, 2)]


def test_order_survives_a_clock_that_was_ahead_and_time_carries_its_source(data, monkeypatch):
    sql(data, "UPDATE entries SET time = '2999-01-01T00:00:00+00:00'")
    monkeypatch.setattr(stamps, "_CLOCK_WAS_SET", data / "synchronized")
    scan(data, "B")
    (data / "synchronized").touch()
    scan(data, "A")
    assert [(row["core"], row["time_source"]) for row in results(data)[2:]] == [
        ("B", "untrusted"),
        ("A", "network"),
    ]


def test_ids_follow_the_clock_but_cores_of_one_name_keep_their_own_csvs(tmp_path):
    for _ in range(2):
        scan(tmp_path, "A", depths=3)
    ids = sql(tmp_path, "SELECT id FROM entries WHERE kind = 'scans' ORDER BY counter")
    assert ids == sorted(ids)
    assert len(list(tmp_path.glob("cores/A-*.csv"))) == 2


def test_a_full_card_leaves_no_half_depth(data):
    with read_log(data) as log:
        references, _ = log.raw_scan(results(data)[0]["scan_id"])
    with closing(Database(data / "log.sqlite", LOG_FORMAT)) as database:
        before = sql(data, "SELECT * FROM entries")
        with database.transaction() as connection:
            connection.execute("PRAGMA max_page_count = 1")
        with pytest.raises(StorageError, match=r"disk is full.*free space"):
            writer.LogWriter(database).add_references(references, {}, emulated=True)
    assert sql(data, "SELECT * FROM entries") == before


def test_a_killed_scan_keeps_every_depth_that_it_acknowledged(tmp_path):
    main = "from soilprobe_edge.cli.main import main; main()"
    options = ["--core", "A", "--depths", "0:1000:1", "--emulate", "--yes", "--data", tmp_path]
    with subprocess.Popen([sys.executable, "-c", main, "scan", *options], stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if line.startswith(b"2-3 cm saved"))
        process.kill()
        acknowledged = 3 + process.stderr.read().count(b"saved")
    assert acknowledged <= len(results(tmp_path)) < 1000
    assert sql(tmp_path, "PRAGMA integrity_check") == [("ok",)]


def test_writers_that_start_together_share_one_new_log(tmp_path):
    def add_core(name):
        with write_log(tmp_path / "new") as log:
            log.add_core(Core(name, {}, emulated=True), None)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_core, "ABCDEFGH"))
    assert sql(tmp_path / "new", "SELECT count(*), count(DISTINCT log) FROM entries") == [(8, 1)]


def test_a_depth_takes_under_30_kb_with_its_share_of_the_references(data):
    before = (data / "log.sqlite").stat().st_size
    scan(data, "A", depths=10)
    assert (data / "log.sqlite").stat().st_size - before < 10 * 30_000


def test_results_go_to_a_file_but_never_over_the_log(data):
    assert run("results", "--format", "csv", "-o", data / "out.csv", "--data", data).stdout == ""
    assert csv_rows((data / "out.csv").read_text()) == results(data)
    assert "could destroy a log" in refusal(
        "results", "--format=csv", "-o", data / "log.sqlite-wal", "--data", data
    )


def test_a_mistyped_folder_is_refused_and_nothing_is_made(tmp_path):
    assert "nothing has been scanned" in refusal(
        "results", "--data", tmp_path / "x", "-o", tmp_path / "y.csv"
    )
    assert list(tmp_path.iterdir()) == []

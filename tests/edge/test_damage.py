import shutil

import pytest

from soilprobe_edge.scanning.routine import run_unattended
from soilprobe_edge.scanning.steps import Kind
from tests.edge.probes import advance_to, next_result, results, scan_core, scanning, sql
from tests.support import refusal, run

PAGE = 4096


def spoil_page(data, number):
    with (data / "log.sqlite").open("r+b") as file:
        file.seek((number - 1) * PAGE)
        file.write(b"\xff" * PAGE)


def root_page(data, name):
    return sql(data, f"SELECT rootpage FROM sqlite_schema WHERE name = '{name}'")[0][0]


def test_a_log_that_will_not_open_is_set_aside_each_time_and_never_overwritten(tmp_path):
    for number in (1, 2):
        (tmp_path / "log.sqlite").write_text(f"soil {number} " * 999)
        assert "is damaged: run `soilprobe recover`" in refusal("results", "--data", tmp_path)
        assert f"damaged-{number}" in scan_core(tmp_path, "A", "0-5")[0]
        assert results(tmp_path, "status") == [("accepted",)]
    assert run("recover", "--data", tmp_path).stdout.count("cannot be opened") == 2
    for number in (1, 2):
        assert (tmp_path / f"damaged-{number}/log.sqlite").read_text() == f"soil {number} " * 999


@pytest.mark.parametrize("content", [b"", b"\xff" * PAGE], ids=["emptied", "overwritten"])
def test_the_wal_is_set_aside_with_its_log(tmp_path, content):
    scan_core(tmp_path / "live", "first", "0-5")
    with scanning(tmp_path / "live") as probe:
        next_result(probe.routine)
        data = shutil.copytree(tmp_path / "live", tmp_path / "data")
    wal = (data / "log.sqlite-wal").read_bytes()
    (data / "log.sqlite").write_bytes(content)
    scan_core(data, "B", "0-5")
    run("recover", "--data", data)
    assert (data / "damaged-1/log.sqlite-wal").read_bytes() == wal
    assert (data / "damaged-1/log.sqlite").read_bytes() == content


@pytest.mark.parametrize("index", ["cores_by_name", "sqlite_autoindex_readings_1"])
def test_damage_that_shows_later_stops_no_core(tmp_path, index):
    scan_core(tmp_path, "old")
    spoil_page(tmp_path, root_page(tmp_path, index))
    assert "scanning goes on" in scan_core(tmp_path, "new")[0]
    assert results(tmp_path, "core", "status") == [("new", "accepted")] * 3
    assert (tmp_path / "damaged-1/log.sqlite").exists()


def test_recover_sets_aside_a_log_under_a_core_in_progress_and_brings_every_scan_back(tmp_path):
    scan_core(tmp_path, "old")
    before = results(tmp_path)
    spoil_page(tmp_path, root_page(tmp_path, "standard_checks"))
    with scanning(tmp_path) as probe:
        advance_to(probe.routine, Kind.SOIL, top=10)
        assert "scans copied: 4; entries unreadable: 0" in run("recover", "--data", tmp_path).stdout
        list(run_unattended(probe.routine))
        assert len(probe.routine.core.results) == 3
    assert "scans copied: 0" in run("recover", "--data", tmp_path).stdout
    assert results(tmp_path)[:3] == [row | {"twin": ""} for row in before]  # A has a part in each log.
    assert results(tmp_path, "core", "top_cm")[3:] == [("A", "0"), ("A", "10"), ("A", "20")]
    assert [path.name for path in tmp_path.glob("damaged-*")] == ["damaged-1"]


def test_recover_saves_most_of_a_log_that_was_cut_short(tmp_path):
    scan_core(tmp_path, "A", "0:80:10")
    before = results(tmp_path)
    assert "is sound" in run("recover", "--data", tmp_path).stdout
    cut = (tmp_path / "log.sqlite").read_bytes()[: -8 * PAGE]
    (tmp_path / "log.sqlite").write_bytes(cut)
    assert "entries unreadable: 0" not in run("recover", "--data", tmp_path).stdout
    after = results(tmp_path)
    assert 4 <= len(after) < 8
    assert after == before[: len(after)]
    assert (tmp_path / "damaged-1/log.sqlite").read_bytes() == cut
    assert [len(path.read_bytes().splitlines()) for path in tmp_path.glob("damaged-1/cores/*")] == [1 + 8]

import gzip
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from benchmarks.crashes import SAMPLE
from soilprobe_edge.scanning.steps import Kind
from soilprobe_export.remote.pulling import pull
from soilprobe_export.remote.ssh import Remote
from tests.edge.probes import (
    SAMPLES,
    advance_to,
    copied_rows,
    next_result,
    results,
    sample_log,
    scan_core,
    scanning,
    sql,
)
from tests.support import refusal, run


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def entries_sent(probes, host, home):
    sent = [0]
    pull(Remote(host, probes.folder / "ssh_config"), home, lambda done, of: sent.append(done))
    return sent[-1]


def test_only_what_is_new_comes_and_nothing_comes_twice(probes, home):
    scan_core(data := probes.add("pi"), "A")
    assert run("pull", "pi", "--data", home, probes.option).stdout == f"pi: 3 new scans in {home}\n"
    probes.add("same-pi", data=data)
    assert entries_sent(probes, "same-pi", home) == 0
    before = len(sql(data, "SELECT id FROM entries"))
    scan_core(data, "B")
    assert entries_sent(probes, "pi", home) == len(sql(data, "SELECT id FROM entries")) - before
    assert copied_rows(home) == copied_rows(data)
    assert results(home) == results(data)


def test_several_probes_share_a_folder_even_if_one_card_is_a_clone(probes, home):
    scan_core(first := probes.add("first"), "A")
    shutil.copytree(first, clone := probes.add("clone"))
    probes.add("unused")
    scan_core(first, "B")
    scan_core(clone, "C")
    said = run("pull", "first", "clone", "unused", "--data", home, probes.option)
    assert [line.split()[1] for line in said.stdout.splitlines()] == ["6", "3", "0"]
    assert said.stderr.startswith("unused: nothing has been scanned into its")
    assert [core for (core,) in results(home, "core")] == list("AAABBBCCC")


def test_a_dropped_link_keeps_whole_scans_and_the_next_pull_brings_the_rest(probes, home):
    scan_core(data := probes.add("pi"), "A", "0:200:10")
    so_far = [0]
    for after in (90_000, 130_000):
        assert "pull again" in refusal(
            "pull", probes.dropping(data, "down", after), "--data", home, probes.option
        )
        so_far.append(len(results(home)))
        assert sql(home, "SELECT DISTINCT count(*) FROM readings WHERE role = 'sample' GROUP BY entry") == [
            (6,)
        ]
    assert so_far[0] < so_far[1] < so_far[2] < 20
    run("pull", "pi", "--data", home, probes.option)
    assert copied_rows(home) == copied_rows(data)


def test_a_pull_during_scanning_gives_the_log_as_it_once_stood(probes, home):
    data, pulled = probes.add("pi"), Event()
    order = "SELECT id FROM entries ORDER BY counter"
    with scanning(data, "0:1000:1") as probe, ThreadPoolExecutor(1) as pool:

        def keep_scanning():
            while not pulled.is_set():
                next_result(probe.routine)
            next_result(probe.routine)

        advance_to(probe.routine, Kind.SOIL, top=1)
        scanner = pool.submit(keep_scanning)
        try:
            run("pull", "pi", "--data", home, probes.option)
        finally:
            pulled.set()
        scanner.result()
    copied = sql(home, order)
    assert len(results(home)) > 1
    assert copied == sql(data, order)[: len(copied)]
    assert sql(home, "PRAGMA foreign_key_check") == []


def test_the_host_hears_of_a_log_that_was_set_aside(probes, home):
    (data := probes.add("pi")).mkdir()
    (data / "log.sqlite").write_text("soil " * 999)
    assert "soilprobe recover" in refusal("pull", "pi", "--data", home, probes.option)
    scan_core(data, "A")
    assert "set a damaged log aside" in run("pull", "pi", "--data", home, probes.option).stderr


def test_rows_of_every_table_come(probes, home):
    data = sample_log(probes.add("pi"), 2)
    run("pull", "pi", "--data", home, probes.option)
    assert all(copied_rows(data).values())
    assert copied_rows(home) == copied_rows(data)


def test_a_probe_that_still_runs_0_2_0_gives_all_its_scans_and_none_twice_once_upgraded(
    probes, home, tmp_path
):
    """The answer was recorded from that release's `soilprobe answer`, on the sample log of format 1."""
    (answer := tmp_path / "answer").write_bytes(
        gzip.decompress((SAMPLES / "answer-of-0.2.0.gz").read_bytes())
    )
    (old := tmp_path / "old-soilprobe").write_text(f"#!/bin/sh\ngrep -q '\"version\": 1,' && cat {answer}\n")
    old.chmod(0o755)
    data = sample_log(probes.add("pi"), 1)
    assert "2 new scans" in run("pull", "pi", "--command", old, "--data", home, probes.option).stdout
    assert results(home) == results(data)
    scan_core(data, "A")
    assert "3 new scans" in run("pull", "pi", "--data", home, probes.option).stdout
    assert copied_rows(home) == copied_rows(data)


def test_a_pull_does_not_undo_a_later_rescore_on_the_laptop(probes, home, synthetic_bundle):
    scan_core(data := probes.add("pi"), "A")
    run("pull", "pi", "--data", home, probes.option)
    run("rescore", SAMPLE, "--data", data)
    run("rescore", synthetic_bundle, "--data", home)
    later = results(home, "model", "carbon_pct")
    run("pull", "pi", "--data", home, probes.option)
    assert sql(home, "SELECT count(*) FROM predictions") == [(6,)]
    assert results(home, "model", "carbon_pct") == later != results(data, "model", "carbon_pct")

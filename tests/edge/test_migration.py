"""Older logs are read as they are and migrated only by writers. Newer ones are named as newer."""

import io
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.crashes import SAMPLE, inject_into_migrations, kill_migrations
from soilprobe_edge import link
from soilprobe_edge.database import StorageError
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.schema import LOG_FORMAT
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.store.models import ModelStore
from tests.edge.page.stations import open_field
from tests.edge.probes import copied_rows, results, sample_log, scan_core, sql
from tests.support import refusal, require, run

SCHEMA = "SELECT sql, user_version FROM sqlite_schema, pragma_user_version ORDER BY name"


def migrate(data):
    with write_log(data):
        return data


def ask_for_entries(data):
    request, answers = io.BytesIO(), io.BytesIO()
    link.send(request, {"version": 1, "action": "entries", "data": None, "bookmarks": []})
    link.answer(io.BytesIO(request.getvalue()), answers, data)
    answers.seek(1 + len(link.GREETING))
    return link.receive(answers)


def make_newer(path, *, cut_short=False):
    """With a table in SQL that no SQLite can parse."""
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript("""
        CREATE TABLE future (x);
        PRAGMA user_version = 99;
        PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = 'CREATE TABLE future (x) WITH SOIL' WHERE name = 'future'
    """)
    connection.close()
    path.write_bytes(path.read_bytes()[: -4096 if cut_short else None])
    return path.read_bytes()


def test_a_new_log_and_a_migrated_one_have_the_schema_of_the_sample(tmp_path):
    released = sql(sample_log(tmp_path / "sample", LOG_FORMAT.version), SCHEMA)
    assert sql(migrate(tmp_path / "new"), SCHEMA) == released
    assert sql(migrate(sample_log(tmp_path / "old", 1)), SCHEMA) == released


def test_no_reader_changes_an_older_log(tmp_path):
    before = (sample_log(tmp_path, 1) / "log.sqlite").read_bytes()
    assert results(tmp_path, "core", "carbon", "notes") == [("007", "2.5", "roots"), ("007", "", "")]
    assert "Core 007" in run("results", "--format", "html", "--means", "0-10", "--data", tmp_path).stdout
    assert "is sound" in run("recover", "--data", tmp_path).stdout
    run("doctor", "--emulate", "--data", tmp_path)
    run("models", "install", SAMPLE, "--data", tmp_path)
    assert "007 0-10" in run("predict", SAMPLE, tmp_path).stdout
    with open_field(tmp_path) as field:
        assert all("007" in field.words(address) for address in ("/", "/cores", "/download"))
    assert ask_for_entries(tmp_path)["count"] == len(sql(tmp_path, "SELECT id FROM entries"))
    assert (tmp_path / "log.sqlite").read_bytes() == before


def test_an_older_host_is_told_of_format_2_even_by_a_probe_that_has_not_migrated(tmp_path):
    assert ask_for_entries(sample_log(tmp_path, 1))["format"] == 2


def test_a_log_whose_making_was_cut_off_reads_as_empty(tmp_path):
    (tmp_path / "log.sqlite").touch()
    assert results(tmp_path) == []
    assert "done" in ask_for_entries(tmp_path)
    assert (tmp_path / "log.sqlite").read_bytes() == b""


def test_writers_that_start_together_migrate_once_under_a_reader(tmp_path):
    before = results(sample_log(tmp_path, 1))
    with read_log(tmp_path) as log, ThreadPoolExecutor(6) as pool:
        list(pool.map(migrate, [tmp_path] * 6))
        assert [logged.result.scan_id for logged in log.depths()] == [row["scan_id"] for row in before]
    assert sql(tmp_path, "PRAGMA user_version") == [(2,)]
    assert results(tmp_path) == before


def test_a_longer_log_takes_no_more_work_to_migrate(tmp_path, monkeypatch):
    short, long = sample_log(tmp_path / "short", 1), sample_log(tmp_path / "long", 1)
    columns = "kind, log, probe, software, time, time_source, monotonic_s"
    for _ in range(10):
        sql(long, f"INSERT INTO entries (id, {columns}) SELECT hex(randomblob(16)), {columns} FROM entries")
    connect, steps = sqlite3.connect, {short: [], long: []}

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps[data].append(1), 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    for data in steps:
        migrate(data)
    assert 0 < len(steps[long]) == len(steps[short])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_migration_that_is_killed_at_any_moment_is_whole_or_not_begun(tmp_path):
    assert kill_migrations(tmp_path, 40)["format 1"] > 0


@pytest.mark.parametrize("fault", ["signal=KILL", "error=EIO"])
def test_so_is_one_that_meets_a_fault_at_a_write_or_a_sync(tmp_path, fault):
    require(shutil.which("strace"), "strace is not installed")
    assert inject_into_migrations(tmp_path, fault, writes_apart=12).keys() == {"format 1", "format 2"}


@pytest.mark.parametrize("version", [1, 2])
def test_a_log_of_either_format_that_was_set_aside_is_recovered_whole(tmp_path, version):
    aside = sample_log(tmp_path / "data/damaged-1", version)
    before = (aside / "log.sqlite").read_bytes()
    migrate(tmp_path / "data")
    assert "scans copied: 2; entries unreadable: 0" in run("recover", "--data", tmp_path / "data").stdout
    expected = copied_rows(migrate(sample_log(tmp_path / "expected", version)))
    assert copied_rows(tmp_path / "data") == expected
    assert version == 1 or all(expected.values())
    assert (aside / "log.sqlite").read_bytes() == before


@pytest.mark.parametrize("cut_short", [False, True])
def test_a_newer_log_is_named_as_newer_and_never_set_aside(tmp_path, cut_short):
    before = make_newer(sample_log(tmp_path, 2) / "log.sqlite", cut_short=cut_short)
    for words in ("results", "recover", "scan --core A --depths 0-5 --emulate --yes"):
        assert "is in log format 99" in refusal(*words.split(), "--data", tmp_path)
    assert "is in log format 99" in ask_for_entries(tmp_path)["error"]
    assert (tmp_path / "log.sqlite").read_bytes() == before
    assert not list(tmp_path.glob("damaged-*"))


def test_a_log_that_a_newer_release_migrates_while_it_is_open_is_not_written_to(tmp_path):
    with write_log(tmp_path) as log:
        sql(tmp_path, "PRAGMA user_version = 99")
        with pytest.raises(StorageError, match="is in log format 99"):
            log.add_faults(["late"], emulated=True)
    assert sql(tmp_path, "SELECT * FROM entries") == []


def test_a_newer_log_that_was_set_aside_is_named_as_newer(tmp_path):
    make_newer(sample_log(tmp_path / "damaged-1", 2) / "log.sqlite")
    scan_core(tmp_path, "A", "0-5")
    assert "damaged-1/log.sqlite is in log format 99" in refusal("recover", "--data", tmp_path)


def test_a_newer_list_of_models_is_named_as_newer_and_never_set_aside(tmp_path):
    ModelStore(tmp_path).install(SAMPLE)
    before = make_newer(index := tmp_path / "models/installs.sqlite")
    for words in (["list"], ["rollback"], ["install", SAMPLE]):
        assert "is in model store format 99" in refusal("models", *words, "--data", tmp_path)
    assert index.read_bytes() == before
    assert not list(tmp_path.glob("models/damaged-*"))

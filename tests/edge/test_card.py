"""Real file systems, made and mounted here, that fill up, turn read-only and lose power."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

import pytest

from benchmarks.crashes import SAMPLE, Audit, begin, saved_depths, variant
from soilprobe_edge.log import stamps
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_edge.scanning.emulated import open_rig
from soilprobe_edge.sd_card import CardState, card_status
from soilprobe_edge.store.models import ModelStore
from tests.edge.probes import next_result, results, rig_of, sample_log, scan_core, scanning
from tests.support import invoke, refusal, require, run


def system(*words):
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


@contextmanager
def mounted(place, *how):
    require(os.getuid() == 0, "mounting needs root")
    place.mkdir()
    mount = subprocess.run(["mount", *how, place], capture_output=True, text=True)
    require(mount.returncode == 0, f"this machine cannot mount it: {mount.stderr}")
    try:
        yield place
    finally:
        system("umount", place)


def image(path, mkfs):
    require(shutil.which(mkfs), f"{mkfs} is not installed")
    with path.open("wb") as file:
        file.truncate(16 * 2**20)
    system(mkfs, path)
    return path


@pytest.fixture
def card(tmp_path):
    with mounted(tmp_path / "card", "-t", "tmpfs", "-o", "size=1500k", "tmpfs") as place:
        yield place


def scan(data, core, depths):
    return "scan", "--core", core, "--depths", depths, "--emulate", "--yes", "--data", data


def test_a_card_that_fills_warns_first_then_stops_clearly_and_spoils_nothing(card, tmp_path):
    audit = begin(card)
    (card / "photos").write_bytes(bytes(500_000))
    result = invoke(*scan(audit.data, "A", "0:1000:10"))
    assert result.stderr.index("The SD card needs care: only 1 MB free") < result.stderr.index("saved")
    assert result.exit_code == 1
    assert "disk is full" in result.stderr.splitlines()[-1]
    saved = saved_depths("A", result.stderr)
    assert 0 < len(saved) <= len(results(audit.data)) < 100

    with suppress(OSError), (card / "more photos").open("wb") as file:
        file.write(bytes(2_000_000))
    assert shutil.disk_usage(card).free == 0
    assert "free space" in refusal("models", "install", variant(tmp_path, "new"), "--data", audit.data)
    audit.check_scans(saved)
    audit.check_everything()
    assert (audit.lost, audit.bad_models) == (set(), 0)

    system("mount", "-o", "remount,size=20m", card)
    with scanning(audit.data, "0:1000:10") as probe:
        assert probe.routine.core.resumed
        assert next_result(probe.routine).result.estimates


def test_recovery_does_not_take_the_last_room_on_a_card(card):
    scan_core(card, "A", "0-5")
    (card / "damaged-1").mkdir()
    (card / "log.sqlite").rename(card / "damaged-1/log.sqlite")
    scan_core(card, "B", "0-5")
    assert "no room to scan" in refusal("recover", "--data", card)
    assert results(card, "core") == [("B",)]
    system("mount", "-o", "remount,size=20m", card)
    assert "scans copied: 1;" in run("recover", "--data", card).stdout


@pytest.mark.parametrize("mid_core", [False, True], ids=["closed", "with its WAL"])
def test_a_read_only_card_refuses_clearly_and_can_still_be_read(card, tmp_path, mid_core):
    ModelStore(tmp_path / "data").install(SAMPLE)
    with scanning(tmp_path / "data") as probe:
        next_result(probe.routine)
        if mid_core:
            shutil.copytree(tmp_path / "data", card, dirs_exist_ok=True)
    if not mid_core:
        shutil.copytree(tmp_path / "data", card, dirs_exist_ok=True)
    system("mount", "-o", "remount,ro", card)
    assert card_status(card).state is CardState.READ_ONLY
    assert "read-only" in refusal(*scan(card, "B", "0-5"))
    assert "read-only" in refusal("models", "install", variant(tmp_path, "new"), "--data", card)
    assert results(card) == results(tmp_path / "data")
    assert ModelStore(card).active().packed == SAMPLE.read_bytes()


@pytest.mark.parametrize("trouble", ["read-only", "free space"])
def test_an_older_log_is_read_whole_from_a_card_that_cannot_take_its_migration(card, tmp_path, trouble):
    before = (sample_log(card, 1) / "log.sqlite").read_bytes()
    if trouble == "read-only":
        system("mount", "-o", "remount,ro", card)
    else:
        with suppress(OSError), (card / "photos").open("wb") as file:
            file.write(bytes(2_000_000))
        assert shutil.disk_usage(card).free == 0
    assert trouble in refusal(*scan(card, "B", "0-5"))
    assert results(card) == results(sample_log(tmp_path / "data", 1))
    assert (card / "log.sqlite").read_bytes() == before


def test_a_power_cut_loses_nothing_though_the_clock_comes_back_earlier(tmp_path, monkeypatch):
    """A copy of a mounted image holds only what has been synced to it."""

    class SixMinutesBehind(datetime):
        @classmethod
        def now(cls, tz):
            return datetime.now(tz) - timedelta(minutes=6)

    disk, cuts, saved = image(tmp_path / "card.img", "mkfs.ext4"), [], set()

    def cut_power(active):
        cuts.append((shutil.copy(disk, tmp_path / f"cut-{len(cuts)}.img"), active.sha256, set(saved)))

    monkeypatch.setattr(stamps, "_CLOCK_WAS_SET", tmp_path / "synchronized")
    (tmp_path / "synchronized").touch()
    with mounted(tmp_path / "card", "-o", "loop,commit=600", disk) as card:
        store = ModelStore(card / "data")
        cut_power(model := store.install(SAMPLE))
        with open_rig(card / "data", rig_of()) as probe:
            probe.routine.open_core("A", parse_depths("0:50:10"))
            for _ in range(3):
                saved.add(("A", next_result(probe.routine).result.label))
                cut_power(model)
            cut_power(store.install(variant(tmp_path, "new")))
            cut_power(store.rollback())

    (tmp_path / "synchronized").unlink()
    monkeypatch.setattr(stamps, "datetime", SixMinutesBehind)
    for copy, active, acknowledged in cuts:
        with mounted(copy.with_suffix(""), "-o", "loop", copy) as card:
            audit = Audit(card / "data", active)
            audit.check_scans(acknowledged)
            audit.check_model()
            assert (audit.lost, audit.bad_models) == (set(), 0)
            scan_core(audit.data, "0-after", "0-5")
            *before, after = results(audit.data, "core", "top_cm", "time_source", "time")
            assert [row[:3] for row in before] == [
                ("A", f"{10 * n}", "network") for n in range(len(acknowledged))
            ]
            assert after[:3] == ("0-after", "0", "untrusted")
            assert all(after[3] < row[3] for row in before)


def test_an_exfat_stick_holds_a_whole_data_folder(tmp_path):
    disk = image(tmp_path / "stick.img", "mkfs.exfat")
    with mounted(tmp_path / "stick", "-t", "exfat-fuse", "-o", "loop", disk) as stick:
        run("models", "install", SAMPLE, "--data", stick)
        names = ["north", "NORTH", 'a/b: "c"?*']
        for name in names:
            scan_core(stick, name, "0-5")
        assert [core for core, carbon in results(stick, "core", "carbon_pct") if carbon] == names
        assert len(list(stick.glob("cores/*.csv"))) == 3

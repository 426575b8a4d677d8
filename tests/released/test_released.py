"""What a release's manual shows still runs, and what the release stored still gives the same results.

A table may gain columns after the released ones, and a message may gain words.
"""

import json
import re
import time

import pytest

from soilprobe_edge.domain.flags import MODEL_MARKS
from tests.released.replay import HERE, PAGES, follow, open_stored
from tests.sshd import SSHD, Probes, running_sshd
from tests.support import csv_rows, require

RELEASES = sorted(path.parent.name for path in HERE.glob("*/results.json"))
_WORD = re.compile(r"(?P<number>(?<![\w.])-?\d+(?:\.\d+)?(?:e-?\d+)?(?![\w.]))|\w+")
_OF_THIS_RUN = re.compile(
    r"""\b[0-9a-f]{12,64}\b | \d{4}-\d\d-\d\dT[\d:+]+   # hashes, ids and times
    | ^software.*
    | DepthResult\(.*                                  # Python's own text for a whole result
    """,
    re.MULTILINE | re.VERBOSE,
)
_OF_THIS_COMPUTER = {"probe", "time_source"}
_GAINED = {
    "10: results --data data": {"clay_pct", "clay_pct_low", "clay_pct_high", "flags", "units", "model"}
}
"""After a rescore with a model that lacks a target, 0.2.0 dropped that target's values, which are now kept."""
_TABLE = re.compile(r"^(id|core|target|rows)(,\S+)*\n(.*\n)+", re.MULTILINE)

# What was stored gives the same numbers anywhere. On another make of processor, 0.2.0's own emulated scans move by 1 %.
STORED, SCANNED = 1e-6, 0.02


def recorded(release, name):
    return json.loads((HERE / release / "results.json").read_text())[name]


def words(text):
    return [float(one[0]) if one["number"] else one[0] for one in _WORD.finditer(_OF_THIS_RUN.sub("", text))]


def near(word, tolerance):
    return word if isinstance(word, str) else pytest.approx(word, rel=tolerance)


def paired_rows(now, then, step):
    tables = [csv_rows(_TABLE.search(text)[0]) for text in (now, then)]
    assert list(tables[0][0])[: len(tables[1][0])] == list(tables[1][0]), step
    return zip(*tables, strict=True)


def assert_same(now, then, step, tolerance):
    if not _TABLE.match(then):
        remaining = iter(words(now))
        for word in words(then):
            assert near(word, tolerance) in remaining, (step, word, now)
        return
    for new, old in paired_rows(now, then, step):
        for column in old.keys() - _OF_THIS_COMPUTER - _GAINED.get(step, set()):
            cell = [word for word in words(new[column]) if word not in MODEL_MARKS]
            assert cell == [near(word, tolerance) for word in words(old[column])], (step, column)


def assert_alike(now, then, step):
    """A model that is fitted anew is another model. Its tables have the same rows, and the intervals overlap."""
    assert bool(now) >= bool(then), step
    for new, old in paired_rows(now, then, step) if _TABLE.search(then) else ():
        for target in (column.removesuffix("_low") for column in old if column.endswith("_low")):
            assert all(new[key] == old[key] for key in old.keys() & {"id", "core", "top_cm"}), step
            lows, highs = ([float(row[target + end]) for row in (new, old)] for end in ("_low", "_high"))
            assert max(lows) <= min(highs), (step, new, old)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOILPROBE_DATA", "data")
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "UTC")  # Cores are dated in the computer's time zone.
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("release", RELEASES)
def test_its_bundles_log_and_probe_file_give_the_same_results(release):
    results = open_stored(release)
    for step, text in recorded(release, "stored").items():
        assert_same(results[step], text, step, SCANNED if step.startswith("scan") else STORED)


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize("release", RELEASES)
def test_its_manual_still_runs(release, name, tmp_path, tmp_path_factory):
    if name == "deployment":
        require(SSHD, "OpenSSH is not installed, or this account has no login shell")
        with running_sshd(keys := tmp_path_factory.mktemp("keys")) as port:
            results = follow(release, name, Probes(tmp_path, keys, port))
    else:
        results = follow(release, name)
    for step, text in recorded(release, name).items():
        if name == "field":  # These pages use the release's own bundle.
            assert_same(results[step], text, step, SCANNED)
        else:
            assert_alike(results[step], text, step)

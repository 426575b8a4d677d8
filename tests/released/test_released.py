"""What a release's manual shows still runs, and what the release stored still opens, with the same results."""

import json
import re
import time

import pytest

from tests.released.replay import HERE, PAGES, follow, open_stored
from tests.sshd import SSHD, Probes, running_sshd
from tests.support import require

RELEASES = sorted(path.parent.name for path in HERE.glob("*/results.json"))
_NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e-?\d+)?)(?![\w.])")
_OF_THIS_RUN = re.compile(
    r"""\b[0-9a-f]{12,64}\b                          # hashes and ids
    | [^,\s]*,?\d{4}-\d\d-\d\dT[\d:+]+(,\w+)?        # the computer's name, the time and its source
    | ^software.* | \#+                              # versions, and the bars that draw values
    | DepthResult\(.*                               # Python's own text for a whole result
    """,
    re.MULTILINE | re.VERBOSE,
)


_SAID_SINCE = re.compile(r"columns that describe the samples: .*")
_BIAS = re.compile(r"^(\w+ +% +\d+(?: +[\d.]+){4}) +-?[\d.e-]+$", re.MULTILINE)
_CHOICE = re.compile(r"(?<=moved to the probe by )[\w ]+")

# What was stored gives the same numbers anywhere. New scans and new fits do not, even in 0.2.0 itself: on another
# make of processor its emulated scans move by 1 %, its single-precision ELM by 0.03 %, and it picks another of two
# equally good transfers. A change in the spectra's tenth digit moves its default model's RMSE by 2 %, and its bias
# by 20 %.
STORED, SCANNED, FITTED = {"rel": 1e-6}, {"rel": 0.02}, {"rel": 0.1, "abs": 0.02}
TOLERANCES = {"studies": {"rel": 1e-3, "abs": 1e-8}, "field": SCANNED}


def assert_same(results, release, name, tolerance, masked):
    """The words must be the same, and the numbers close."""
    recorded = json.loads((HERE / release / "results.json").read_text())[name]
    assert list(results) == list(recorded)
    for step, text in recorded.items():
        now, then = (_NUMBER.split(" ".join(masked(one).split())) for one in (results[step], text))
        assert now[::2] == then[::2], step
        close = SCANNED if step.startswith("scan") else tolerance
        assert list(map(float, now[1::2])) == pytest.approx(list(map(float, then[1::2])), **close), step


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
    assert_same(open_stored(release), release, "stored", STORED, masked=str)


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize("release", RELEASES)
def test_its_manual_gives_the_same_results(release, name, tmp_path, tmp_path_factory):
    if name == "deployment":
        require(SSHD, "OpenSSH's server and client are not installed")
        with running_sshd(keys := tmp_path_factory.mktemp("keys")) as port:
            results = follow(release, name, Probes(tmp_path, keys, port))
    else:
        results = follow(release, name)

    def masked(text):
        return _BIAS.sub(r"\1", _CHOICE.sub("", _SAID_SINCE.sub("", _OF_THIS_RUN.sub("", text))))

    assert_same(results, release, name, TOLERANCES.get(name, FITTED), masked)

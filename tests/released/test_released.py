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
_TRAIN_THE_DEFAULT_MODEL = ("README", "training", "python-api", "deployment")
_BIAS = re.compile(r"^(\w+ +% +\d+(?: +[\d.]+){4}) +-?[\d.]+$", re.MULTILINE)


def assert_same(results, release, name, tolerance, masked):
    """The words must be the same, and the numbers close."""
    recorded = json.loads((HERE / release / "results.json").read_text())[name]
    assert list(results) == list(recorded)
    for step, text in recorded.items():
        now, then = (_NUMBER.split(" ".join(masked(one).split())) for one in (results[step], text))
        assert now[::2] == then[::2], step
        assert list(map(float, now[1::2])) == pytest.approx(list(map(float, then[1::2])), **tolerance), step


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
    assert_same(open_stored(release), release, "stored", {"rel": 1e-6}, masked=str)


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize("release", RELEASES)
def test_its_manual_gives_the_same_results(release, name, tmp_path, tmp_path_factory):
    if name == "deployment":
        require(SSHD, "OpenSSH's server and client are not installed")
        with running_sshd(keys := tmp_path_factory.mktemp("keys")) as port:
            results = follow(release, name, Probes(tmp_path, keys, port))
    else:
        results = follow(release, name)
    # The default model's search is in single precision. In 0.2.0 itself, a change in the spectra's tenth digit
    # moved its RMSE on these small libraries by 2 %, and its bias by 20 %. Other methods are exact.
    tolerance = {"rel": 0.1, "abs": 0.02} if name in _TRAIN_THE_DEFAULT_MODEL else {"rel": 1e-5, "abs": 1e-8}

    def masked(text):
        text = _SAID_SINCE.sub("", _OF_THIS_RUN.sub("", text))
        return _BIAS.sub(r"\1", text) if name in _TRAIN_THE_DEFAULT_MODEL else text

    assert_same(results, release, name, tolerance, masked)

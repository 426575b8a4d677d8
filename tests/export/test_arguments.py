"""Help and mistakes in arguments are answered before any numerical library is loaded."""

import subprocess
import sys

import pytest

_WITHOUT_NUMPY = "import sys; sys.modules['numpy'] = None; from soilprobe_edge.cli.main import main; main()"
_TRAIN = "train here.csv --target c -o m"


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("--help", "Commands:"),
        ("train gone.csv --target c -o m", "'gone.csv' does not exist"),
        (f"{_TRAIN} --preprocess sg(w=4)", "w must be odd"),
        (f"{_TRAIN} --interval nan", "--interval must be 0.5 to 100"),
        (f"{_TRAIN} --unit d=%", "d, which is not a target"),
        (f"{_TRAIN} --components 3", "not for auto"),
        (f"{_TRAIN} --instrument prob", "'prob' does not exist"),
        (f"{_TRAIN} --instrument there.csv -o there.csv", "also an input"),
        ("predict here.csv there.csv -o here.csv", "also an input"),
        ("compare here.csv --target c --out o --preprocess svn", "'svn' is not a step"),
        ("compare here.csv --target c --out o --screen d", "d, which is not a target"),
        ("doctor --describe", "doctor --help`"),
        ("demo --library here.csv", "needs at least one --target"),
    ],
)
def test_the_answer_needs_no_numpy(tmp_path, command, answer):
    for name in ("here.csv", "there.csv"):
        (tmp_path / name).touch()
    process = [sys.executable, "-c", _WITHOUT_NUMPY, *command.split()]
    result = subprocess.run(process, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert answer in result.stdout + result.stderr

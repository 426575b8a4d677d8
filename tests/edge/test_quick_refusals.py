"""Mistakes in the arguments of the commands on a data folder are told before numpy is loaded."""

import os
import subprocess

import pytest

from benchmarks.crashes import SAMPLE
from benchmarks.harness import command


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("results --means deep", "cannot read the intervals"),
        ("results --stocks 0-30 --carbon c --bulk-density 1 -o map.gpkg", "nothing has been scanned"),
        ("recover", "nothing has been scanned"),
        ("models install missing.soilmodel", "does not exist"),
        ("push missing.soilmodel pi", "there is no model"),
        ("push MODEL pi,2", "is not a host"),
        ("pull pi,2", "is not a host"),
    ],
)
def test_a_mistake_is_told_without_numpy(tmp_path, words, reason):
    (tmp_path / "numpy.py").write_text("raise SystemExit('numpy was loaded')")
    ran = subprocess.run(
        command(*(SAMPLE if word == "MODEL" else word for word in words.split())),
        env=os.environ | {"PYTHONPATH": str(tmp_path), "SOILPROBE_DATA": str(tmp_path)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert reason in ran.stderr

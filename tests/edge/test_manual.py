"""The field pages' examples are run as they are written."""

import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from soilprobe_edge.cli import serve
from soilprobe_edge.domain.flags import CAUTIONS, REMEDIES
from soilprobe_edge.page import server
from tests.support import run
from tests.test_docs import ROOT, examples


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("field-guide", "north-01"),
        ("field-page", "http://10.42.0.1:8080/pair"),
        ("hardware", "serial EMULATED"),
    ],
)
def test_the_commands_run_on_emulated_instruments(tmp_path, monkeypatch, synthetic_bundle, page, expected):
    def ctrl_c(seconds):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOILPROBE_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(serve, "time", SimpleNamespace(sleep=ctrl_c))
    monkeypatch.setattr(server, "share_one_heap", lambda: None)
    monkeypatch.setattr(serve.signal, "signal", lambda *arguments: None)
    shutil.copy(synthetic_bundle, "farm.soilmodel")
    without_hardware = {"doctor": ["--emulate"], "scan": ["--emulate", "--yes"], "serve": ["--port", "0"]}
    said = ""
    for line in examples(f"docs/{page}.md", "sh").splitlines():
        if line.startswith("soilprobe "):
            words = shlex.split(line, comments=True)[1:]
            said += run(*words, *([] if "--pair" in words else without_hardware.get(words[0], []))).stdout
    assert expected in said


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(examples("docs/field-guide.md", "python") + examples("docs/log-format.md", "python"), {})
    assert "B 0-23 cm" in capsys.readouterr().out


def test_the_example_probe_file_scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("probe.toml").write_text(examples("docs/hardware.md", "toml"))
    Path("panel.csv").write_text("350,0.99\n2500,0.94\n")
    said = run("scan", "--core", "A", "--depths", "0-5", "--emulate", "--yes", "--data", tmp_path).stderr
    assert "The standard passed" in said


def test_every_flag_is_explained():
    guide = (ROOT / "docs/field-guide.md").read_text()
    assert [flag for flag in (*REMEDIES, *CAUTIONS) if f"| `{flag}` |" not in guide] == []

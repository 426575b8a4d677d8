"""The manual's examples are run as they are written."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from tests.export.libraries import saved, synthetic_table
from tests.support import run

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


@pytest.fixture(autouse=True)
def users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOILPROBE_DATA", str(tmp_path / "data"))
    write_users_files()


def write_users_files():
    library = synthetic_table(60)
    saved(library.assign(carbon=library.carbon_pct), "library.csv")
    saved(synthetic_table(5, seed=1), "new.csv")
    others = synthetic_table(60, seed=2)[::7].assign(id=list("abcdefghi"))
    for name, brightness in {
        "dry": 1,
        "moist": 0.7,
        "on_lab": 1,
        "on_probe": 0.95,
        "farm": 1,
        "local": 1,
    }.items():
        saved(pd.concat([others.iloc[:, :4], others.loc[:, "380":] * brightness], axis=1), f"{name}.csv")


@pytest.mark.parametrize(
    ("page", "result"),
    [
        ("README.md", "cores.csv"),
        ("docs/training.md", "predictions.csv"),
        ("docs/studies.md", "swept/results.csv"),
        ("docs/adapting.md", "local.card.html"),
    ],
)
def test_commands(page, result):
    for line in examples(page, "sh").replace("\\\n", "").splitlines():
        if line.startswith("soilprobe "):
            run(*shlex.split(line, comments=True)[1:])
    assert "carbon" in Path(result).read_text()


def test_calibrating(capsys):
    run(
        "train",
        "library.csv",
        "--quantity",
        "reflectance",
        "--target",
        "carbon_pct",
        "--method",
        "plsr",
        "--interval",
        20,
        "-o",
        "library.soilmodel",
    )
    for name, seed in {"farm": 3, "audit": 4}.items():
        table = synthetic_table(100, seed)[::7]
        saved(table.assign(carbon_pct=table.carbon_pct + 1), f"{name}.csv")
    for line in examples("docs/calibrating.md", "sh").splitlines():
        said = run(*shlex.split(line)[1:]).stderr
    assert said.endswith("farm is better.\n")
    exec(examples("docs/calibrating.md", "python"), {})
    assert "is better" in capsys.readouterr().out


def test_python_api(capsys):
    exec(examples("docs/python-api.md", "python"), {})
    assert "10-20 cm" in capsys.readouterr().out


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"

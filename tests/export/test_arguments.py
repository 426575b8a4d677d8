"""Help is quick, and a mistake is told in the words of whoever made it: flags, or Python's keywords."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import soilprobe
from soilprobe_edge.cli.main import main
from tests.export.libraries import saved, synthetic_table
from tests.support import refusal, run
from tests.test_docs import ROOT

_WITHOUT_NUMPY = "import sys; sys.modules['numpy'] = None; from soilprobe_edge.cli.main import main; main()"
_TRAIN = "train here.csv --quantity reflectance --target clay_pct -o m"
_COMPARE = "compare here.csv --quantity reflectance --target clay_pct --out o"


def test_help_loads_no_numerical_library():
    result = subprocess.run(
        [sys.executable, "-c", _WITHOUT_NUMPY, "--help"], capture_output=True, text=True, check=True
    )
    assert "train" in result.stdout


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("there.csv").touch()
    return saved(synthetic_table(20), "here.csv")


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("train gone.csv --target c -o m", "'gone.csv' does not exist"),
        (f"{_TRAIN} --preprocess sg(w=4)", "w must be odd"),
        (f"{_TRAIN} --interval nan", "--interval must be 0.5 to 100"),
        (f"{_TRAIN} --unit d=%", "--unit names d, which is not a target"),
        (f"{_TRAIN} --components 3", "--components and --scale are not for auto"),
        (f"{_TRAIN} --instrument prob", "'prob' does not exist"),
        (f"{_TRAIN.removesuffix(' -o m')} --instrument there.csv -o there.csv", "also an input"),
        (f"{_TRAIN} --role depth", "write --role as ROLE=COL"),
        (f"{_TRAIN} --role hole=core_id", "--role cannot name 'hole'"),
        (f"{_TRAIN} --role core=hole", "there is no column 'hole'"),
        (
            "train here.csv --quantity absorbance --target c -o m",
            "--quantity reflectance, or --quantity FILE=reflectance",
        ),
        ("predict here.csv there.csv -o here.csv", "also an input"),
        (f"{_COMPARE} --preprocess svn", "'svn' is not a step"),
        (f"{_COMPARE} --screen d", "--screen names d, which is not a target"),
        ("doctor --describe", "doctor --help`"),
        ("demo --library here.csv", "needs at least one --target"),
    ],
)
def test_a_command_names_its_flags(here, command, answer):
    assert answer in refusal(*command.split())
    assert sorted(path.name for path in Path().iterdir()) == ["here.csv", "there.csv"]


def test_python_names_its_keywords(here):
    with pytest.raises(soilprobe.SoilprobeError, match="give `quantity='reflectance'`"):
        soilprobe.train(here, "clay_pct", quantity="absorbance")


def test_the_account_names_flags_too(here):
    saved(synthetic_table(20).rename(columns={"id": "lab no"}), here)
    assert "give --id 'lab no'" in run("select", here, "--quantity", "reflectance", "-n", 1).stderr
    assert "give `id_column='lab no'`" in soilprobe.account(soilprobe.read_library(here, "reflectance"))


def messages():
    """Every piece of text in the code below the commands, but for docstrings."""
    for path in [*ROOT.glob("*/soilprobe*/**/*.py")]:
        if "cli" not in path.parts:
            nodes = list(ast.walk(ast.parse(path.read_text())))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            for node in nodes:
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                    yield path, node.value


def test_no_message_below_the_commands_names_a_flag():
    # A line that the user is to type into a shell is no keyword.
    whole_commands = re.compile(r"`(soilprobe|ssh|sudo) [^`]*|^--[a-z]+$| soilprobe --version")
    flagged = [
        (path.name, text)
        for path, text in messages()
        if re.search(r"(?<![\w-])--[a-z]", whole_commands.sub("", text))
    ]
    assert flagged == []


def test_every_keyword_that_the_hosts_messages_name_exists_in_python_and_as_a_flag():
    functions = [getattr(soilprobe, name) for name in dir(soilprobe)]
    keywords = {
        name for one in functions if inspect.isfunction(one) for name in inspect.signature(one).parameters
    }
    commands = [main.get_command(None, name) for name in main.list_commands(None)]
    commands += [inner for command in commands for inner in getattr(command, "commands", {}).values()]
    flags = {option.name for command in commands for option in command.params}
    named = {
        name
        for path, text in messages()
        if "export" in path.parts
        for name in re.findall(r"`([a-z_]+)[`=]", text)
    }
    assert len(named) > 15
    assert named - keywords <= set(dir(soilprobe))
    assert {name.removesuffix("_of") for name in named} - flags <= {"rows", "train"}

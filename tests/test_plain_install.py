"""The install that a Pi gets, in an environment of its own, with every system call watched."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import csv_rows, require

CHANGES_A_FILE = re.compile(
    r"O_WRONLY|O_RDWR|O_CREAT|\b(mkdir|rename|unlink|link|symlink|creat|truncate|mknod|chmod|rmdir)(at2?)?\("
)
DRAW_THE_PAGE = """
from pathlib import Path
from soilprobe_edge.page.app import Station, create_app
client = create_app(Station(Path("soilprobe-data"), None, emulated=True, idle_s=1), None).test_client()
print(client.get("/").text, client.get("/static/page.js").text)
"""


@pytest.fixture(scope="module")
def plain():
    folder = os.environ.get("SOILPROBE_PLAIN")
    require(folder, "SOILPROBE_PLAIN does not name an environment made by `make plain-install`")
    return Path(folder) / "bin"


def run_in(home, *command):
    # An empty environment: turning telemetry off is the product's job.
    environment = {"HOME": str(home), "PATH": os.defpath, "TMPDIR": str(home)}
    return subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True, check=False)


def test_it_holds_none_of_the_hosts_libraries(plain, tmp_path):
    for library in ("sklearn", "scipy", "pandas", "onnx", "pyarrow"):
        assert "ModuleNotFoundError" in run_in(tmp_path, plain / "python", "-c", f"import {library}").stderr


def test_a_host_command_says_how_to_get_it(plain, tmp_path):
    result = run_in(tmp_path, plain / "soilprobe", "demo")
    assert result.returncode == 1
    assert re.fullmatch(r"Error: .*pip install '\.\[host\]'.*\n", result.stderr)


def test_it_scans_and_predicts_with_no_network_and_no_stray_files(plain, tmp_path, synthetic_bundle):
    strace = shutil.which("strace")
    require(strace, "strace is not installed")
    home, data, trace = tmp_path / "home", tmp_path / "data", tmp_path / "trace"
    home.mkdir()
    watched = [strace, "-f", "-A", "-o", trace, "-e", "trace=%network,%file", plain / "soilprobe"]
    for command in (
        ["models", "install", synthetic_bundle],
        ["scan", "--core", "A", "--depths", "0:30:10", "--emulate", "--yes"],
        ["results"],
    ):
        result = run_in(home, *watched, *command, "--data", data)
        assert result.returncode == 0, result.stderr

    carbon = [float(row["carbon_pct"]) for row in csv_rows(result.stdout)]
    assert len(carbon) == 3
    assert all(0 < value < 10 for value in carbon)

    calls = trace.read_text().splitlines()
    assert not [call for call in calls if re.search(r"\b(socket|connect|sendto)\(", call)]
    changed = {
        path for call in calls if CHANGES_A_FILE.search(call) for path in re.findall(r'"([^"]+)"', call)
    }
    assert any(path.startswith(str(data)) for path in changed)
    assert {path for path in changed if not path.startswith((str(data), "/dev/ptmx", "/dev/pts/"))} == set()
    assert not list(home.iterdir())


def test_it_draws_the_page_and_the_report_and_says_how_to_get_a_workbook(plain, tmp_path):
    scan = ["scan", "--core", "A", "--depths", "0-10", "--emulate", "--yes"]
    assert run_in(tmp_path, plain / "soilprobe", *scan).returncode == 0
    assert ">A</th>" in run_in(tmp_path, plain / "soilprobe", "results", "--format", "html").stdout
    assert "pip install '.[host]'" in run_in(tmp_path, plain / "soilprobe", "results", "-o", "a.xlsx").stderr
    drawn = run_in(tmp_path, plain / "python", "-c", DRAW_THE_PAGE).stdout
    assert ("GeoJSON" in drawn, "Excel" in drawn, "showModal" in drawn) == (True, False, True)


def test_its_front_door_predicts_and_says_how_to_get_the_rest(plain, tmp_path, synthetic_bundle):
    code = "import soilprobe, sys; print(soilprobe.load(sys.argv[1]).manifest.method); soilprobe.train"
    result = run_in(tmp_path, plain / "python", "-c", code, synthetic_bundle)
    assert result.stdout == "plsr\n"
    assert "soilprobe.train needs the host extra" in result.stderr

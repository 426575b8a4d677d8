"""The set-up script, as a dry run into a scratch folder."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from soilprobe_edge.cli.serve import serve
from tests.support import require

SCRIPT = Path(__file__).parents[1] / "pi/setup.sh"


def dry_run(root, *options):
    words = [SCRIPT, "--dry-run", root, "--user", "nobody", *options]
    return subprocess.run(words, capture_output=True, text=True)


@pytest.fixture
def root(tmp_path):
    # Running it again, with no options, is how a probe is upgraded.
    for options in (["--data", "/mnt/stick", "--host", "0.0.0.0"], []):
        ran = dry_run(tmp_path, *options)
        assert ran.returncode == 0, ran.stderr
    assert "usermod --append --groups soilprobe,dialout,gpio nobody" in ran.stdout
    return tmp_path


def test_the_spectrometers_belong_to_a_group(root):
    rules = (root / "etc/udev/rules.d/60-soilprobe.rules").read_text()
    assert re.findall(r'=="(\w{4})", GROUP="soilprobe", MODE="0660"', rules) == ["2457", "0661"]


def test_the_service_is_unprivileged_and_systemd_accepts_it(root):
    unit = root / "etc/systemd/system/soilprobe.service"
    settings = dict(line.split("=", 1) for line in unit.read_text().splitlines() if "=" in line)
    assert (settings["User"], settings["NoNewPrivileges"]) == ("nobody", "yes")
    assert "/mnt/stick" in settings["ReadWritePaths"].split()
    _, name, *options = settings["ExecStart"].split()
    assert (name, serve.make_context(name, options).params["host"]) == ("serve", "0.0.0.0")

    require(shutil.which("systemd-analyze"), "systemd is not installed")
    unit.write_text(unit.read_text().replace("=/usr/local", f"={root}/usr/local").replace("=nobody", "=pi"))
    checked = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert checked.returncode == 0
    assert "soilprobe" not in checked.stderr


def test_the_command_knows_the_data_folder_with_no_profile(root):
    launcher = root / "usr/local/bin/soilprobe"
    launcher.write_text(launcher.read_text().replace("/opt/soilprobe/bin", str(Path(sys.executable).parent)))
    ran = subprocess.run(
        [launcher, "models", "list"], env={"PATH": os.defpath}, capture_output=True, text=True
    )
    assert "No model is installed in /mnt/stick" in ran.stderr


def test_a_later_run_changes_only_what_it_is_given(root):
    assert dry_run(root, "--host", "127.0.0.1").returncode == 0
    unit = (root / "etc/systemd/system/soilprobe.service").read_text()
    assert "serve --host 127.0.0.1\n" in unit
    assert "RequiresMountsFor=/mnt/stick\n" in unit


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--user", "root"], "must not run as root"),
        (["--user", "no-such-user"], "there is no user"),
        (["--data", "/media/my stick"], "--data must be"),
        (["--host", "my pi"], "--host must be"),
        (["--data"], "needs a value"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_done(tmp_path, options, reason):
    ran = dry_run(tmp_path, *options)
    assert (ran.returncode, ran.stdout, list(tmp_path.iterdir())) == (1, "", [])
    assert reason in ran.stderr

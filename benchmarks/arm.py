"""The plain install on an emulated Cortex-A53, with bundles trained here: `make arm-check`.

Needs Debian or Ubuntu on x86-64. It takes packages from wherever this machine's apt and pip do, unpacks them
under --folder, and installs nothing. Predicting from one log on both machines must give the same features, to the bit.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from soilprobe import calibrate, train
from soilprobe_edge.model.known_answers import TOLERANCE_SD
from soilprobe_export.library.synthetic import synthetic_library

ROOT = Path(__file__).parents[1]
MODELS = {"auto": None, "cubist": "d1+gap", "plsr": "sg+snv+detrend", "rf": "d2+gap", "elm": "sg+d1"}
CALIBRATED = "calibrated"
DEPTHS = 10

# onnxruntime crashes on import if it reads the x86 machine's.
_CPUINFO = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd03
CPU revision\t: 4

"""


def run(*words: object, **options) -> str:
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False, **options)
    if result.returncode:
        sys.exit(f"{words[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def unpack_debian(folder: Path, architecture: str, *packages: str) -> Path:
    for part in ("lists/partial", "archives/partial", "root"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    (folder / "status").touch()
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "Dir::State::Lists": folder / "lists",
        "Dir::State::status": folder / "status",
        "Dir::Cache": folder,
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt, "update")
    run(*apt, "--yes", "--download-only", "--no-install-recommends", "install", *packages)
    for package in folder.glob("archives/*.deb"):
        run("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root"


def arm_python(folder: Path) -> Path:
    """A script that is ARM's Python, with this checkout installed as on a Pi."""
    script, root, site = folder / "python", folder / "arm64/root", folder / "site"
    if not script.exists():
        unpack_debian(folder / "arm64", "arm64", "python3", "libstdc++6")
        qemu = unpack_debian(folder / "amd64", "amd64", "qemu-user-static") / "usr/bin/qemu-aarch64-static"
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")
        (root / "proc").mkdir(exist_ok=True)
        (root / "proc/cpuinfo").write_text("".join(map(_CPUINFO.format, range(os.cpu_count() or 1))))
        start = [
            "env",
            f"PYTHONHOME={root}/usr",
            f"PYTHONPATH={site}",
            qemu,
            "-cpu",
            "cortex-a53",
            "-L",
            root,
        ]
        # With -0, sys.executable is the script, so that child processes are emulated too.
        python = ["-0", script, root / "usr/bin/python3", "-s"]
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, start + python))} "$@"\n')
        script.chmod(0o755)
    version = (root / "usr/bin/python3").resolve().name.removeprefix("python")
    shutil.rmtree(site, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    with tempfile.TemporaryDirectory() as wheels:
        run(*pip, "wheel", "--no-deps", "--wheel-dir", wheels, ROOT)
        for_arm = ["--platform=manylinux_2_28_aarch64", f"--python-version={version}", "--only-binary=:all:"]
        pinned = ["--constraint", ROOT / "constraints.txt"]
        run(*pip, "install", "--target", site, *for_arm, *pinned, *Path(wheels).glob("*.whl"))
    return script


def compare(python: Path, method: str, work: Path) -> bool:
    bundle, data = work / f"{method}.soilmodel", work / method
    fitted = "auto" if method == CALIBRATED else method
    model = train(
        synthetic_library(100), ["carbon_pct", "clay_pct"], method=fitted, preprocess=MODELS[fitted]
    )
    if method == CALIBRATED:
        model = calibrate(model, synthetic_library(60, seed=1))
    model.save(bundle)
    soilprobe = [python, python.with_name("site") / "bin/soilprobe"]
    run(*soilprobe, "models", "install", bundle, "--data", data)
    run(
        *soilprobe, "scan", "--core", "A", "--depths", f"0:{DEPTHS}0:10", "--emulate", "--yes", "--data", data
    )
    replay = ROOT / "benchmarks/replay.py"
    there, here = (json.loads(run(one, replay, bundle, data)) for one in (python, sys.executable))

    differing = int(np.sum(np.not_equal(there["features"], here["features"])))
    sd = np.array([target.validation.sd for target in model.manifest.targets])
    worst = float(np.max(np.abs(np.subtract(there["logged"], here["predicted"])) / sd[:, None]))
    print(
        f"{method}, {there['machine']} against {here['machine']}: "
        f"{len(there['features'])} depths, {differing} of {np.size(here['features']):,} features differ, "
        f"values and intervals differ by at most {worst:.1e} SD"
    )
    ran = there["machine"] == "aarch64" and len(there["features"]) == DEPTHS
    return ran and not differing and worst <= TOLERANCE_SD


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--folder", type=Path, default=ROOT / ".venv/arm", help="kept for the next run")
    python = arm_python(options.parse_args().folder.absolute())
    with tempfile.TemporaryDirectory() as work:
        agreed = [compare(python, method, Path(work)) for method in [*MODELS, CALIBRATED]]
    sys.exit(0 if all(agreed) else "ARM and x86 disagree")


if __name__ == "__main__":
    main()

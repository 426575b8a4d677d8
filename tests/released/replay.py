"""Follows a release's manual, and opens what that release stored. Gives all that came out, as text.

To record a release, run `python -m tests.released.replay SOURCE` with that release installed and TZ=UTC.
SOURCE is the folder of the release's source, whose manual is read.
"""

import contextlib
import hashlib
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import numpy as np

from tests.export.libraries import saved, synthetic_table
from tests.export.library.test_manual import write_downloads
from tests.sshd import Probes, running_sshd
from tests.support import csv_rows, run
from tests.test_docs import write_users_files

HERE = Path(__file__).parent
PAGES = {
    "README": ["README"],
    "training": ["training"],
    "adapting": ["adapting"],
    "studies": ["studies"],
    "libraries": ["libraries"],
    "python-api": ["python-api"],
    "field": ["field-guide", "log-format", "results", "hardware", "field-page"],
    "deployment": ["deployment"],
}
"""The pages of one entry are followed in turn, in one folder."""

_WITHOUT_HARDWARE = {"doctor": ["--emulate"], "scan": ["--emulate", "--yes"]}
_RUN_ALONE = "from soilprobe_edge.cli.main import main; main()"


def follow(release, name, probes=None):
    """What each command and example gave, by its text. Works in the current folder."""
    blocks = json.loads((HERE / release / "manual.json").read_text())
    _prepare(release, name, blocks, probes)
    results, names = {}, {}
    for language, text in (block for page in PAGES[name] for block in blocks[page]):
        if language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(text, names)
            results[text] = printed.getvalue()
        for line in re.findall(r"^soilprobe (.*)", text.replace("\\\n", ""), re.M) * (language == "sh"):
            results[f"{len(results)}: {line}"] = _obey(shlex.split(line, comments=True), name, probes)
    return results


def open_stored(release):
    """What the commands make of the release's data folder, which has a bundle, a log and a probe file."""
    _unpack(release)
    saved(synthetic_table(5, seed=1), "new.csv")
    Path("density.csv").write_text("core,top_cm,bottom_cm,bulk_density_g_cm3\nloose,0,40,1.2\n,0,40,1.44\n")
    lines = [
        "inspect farm.soilmodel",
        "predict farm.soilmodel new.csv --quantity reflectance",
        "predict farm.soilmodel data",
        "predict farm.soilmodel data/cores --quantity reflectance",
        "models list --data data",
        "results --data data",
        "results --data data --means 0-15,15-30",
        "results --data data --stocks 0-20 --carbon carbon_pct --bulk-density density.csv",
        "recover --data data",
        "rescore plsr.soilmodel --data data",
        "results --data data",
    ]
    results = {f"{number}: {line}": run(*line.split()).stdout for number, line in enumerate(lines)}
    scan = run("scan", "--core", "later", "--depths", "0-5", "--emulate", "--yes", "--data", "data")
    return results | {"scan with the probe file": scan.stdout}


def _prepare(release, name, blocks, probes):
    if name == "libraries":
        write_downloads()
    elif name == "field":
        _unpack(release)
        Path("density.csv").write_text(dict(blocks["results"])["csv"] + ",0,100,1.3,0\n")
    elif name == "deployment":
        data = probes.add("probe-1")
        for core in range(9):
            run("scan", "--core", f"c{core}", "--depths", "0:50:10", "--emulate", "--yes", "--data", data)
    else:
        write_users_files()


def _obey(words, name, probes):
    more = [] if "--emulate" in words else _WITHOUT_HARDWARE.get(words[0], [])
    if words[0] in ("push", "pull"):
        more = [probes.option]
    elif words[0] == "train" and name in ("libraries", "adapting"):
        more = ["--method", "plsr", "--interval", 20, "--jobs", 1]
    elif words[0] == "train" and name == "deployment":
        _play_the_lab()
    elif words[0] == "serve" and "--pair" not in words:
        command = [sys.executable, "-uc", _RUN_ALONE, *words, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            first_line = server.stdout.readline()
            server.terminate()
        return re.sub(r":\d+/", "/", first_line)
    said = run(*words, *more).stdout
    if words[0] == "doctor":  # The rest is about this computer.
        return "".join(re.findall(r".*(?:visible|NIR|model).*\n", said))
    if words[0] == "serve":
        return said.splitlines()[-1].partition("=")[0]
    written = [Path(word) for word in words[1:] if words[words.index(word) - 1] in ("-o", "--out")]
    tables = [path / "results.csv" if path.is_dir() else path for path in written]
    return said + "".join(path.read_text() for path in tables if path.suffix == ".csv")


def _play_the_lab():
    """Gives each chosen scan a value that its spectrum shows."""
    brightness = {
        f"{row['core']} {row['top_cm']}-{row['bottom_cm']}": float(row["600"])
        for sheet in Path("probe-1/cores").iterdir()
        for row in csv_rows(sheet.read_text("utf-8-sig"))
    }
    chosen = [row["id"] for row in csv_rows(Path("for-the-lab.csv").read_text())]
    rows = [f"{re.sub('[ -]', ',', name)},{-3 * np.log10(brightness[name]):.2f}\n" for name in chosen]
    Path("lab.csv").write_text("core,top_cm,bottom_cm,carbon\n" + "".join(rows))


def _unpack(release):
    with zipfile.ZipFile(HERE / release / "stored.zip") as archive:
        archive.extractall()
    for name in ("farm", "plsr"):
        listed = csv_rows(Path("bundles.csv").read_text())[0][name]
        shutil.copy(f"data/models/{listed}.soilmodel", f"{name}.soilmodel")


def _store(folder, blocks):
    """A data folder as a user would have it, with two installed models and the manual's probe file."""
    saved(synthetic_table(30), "library.csv")
    common = "library.csv --quantity reflectance --target carbon_pct --unit carbon_pct=% --interval 40"
    hashes = []
    for name, more in {"plsr": "--method plsr", "farm": "--target clay_pct --preprocess bin(size=3)"}.items():
        run("train", *common.split(), *more.split(), "-o", f"{name}.soilmodel")
        run("models", "install", f"{name}.soilmodel")
        hashes.append(hashlib.sha256(Path(f"{name}.soilmodel").read_bytes()).hexdigest())
    Path("bundles.csv").write_text(f"plsr,farm\n{','.join(hashes)}\n")
    Path("data/probe.toml").write_text(dict(blocks["hardware"])["toml"] + "\n[routine]\nreplicates = 1\n")
    Path("data/panel.csv").write_text("350,0.99\n2500,0.94\n")
    for core, depths in {"loose": "0:30:10", "pressed": "Ap=0-25,Bt=25-40"}.items():
        run("scan", "--core", core, "--depths", depths, "--field", "north", "--emulate", "--yes")
    with zipfile.ZipFile(folder / "stored.zip", "w", zipfile.ZIP_LZMA) as archive:
        for path in [Path("bundles.csv"), *sorted(Path("data").rglob("*"))]:
            archive.write(path)


def _record(manual):
    release = version("soilprobe")
    folder = (HERE / release).absolute()
    folder.mkdir(exist_ok=True)
    blocks = {
        page.stem: re.findall(r"```(sh|python|toml|csv)\n(.*?)```", page.read_text(), re.DOTALL)
        for page in [manual / "README.md", *sorted(manual.glob("docs/*.md"))]
    }
    (folder / "manual.json").write_text(json.dumps({k: v for k, v in blocks.items() if v}, indent=1) + "\n")
    os.environ["SOILPROBE_DATA"] = "data"

    @contextlib.contextmanager
    def new_folder():
        with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
            yield Path(name)

    with new_folder():
        _store(folder, blocks)
    with new_folder():
        results = {"stored": open_stored(release)}
    with new_folder() as keys, running_sshd(keys) as port:
        for name in PAGES:
            with new_folder() as here:
                results[name] = follow(release, name, Probes(here, keys, port))
    (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    with mock.patch("platform.node", return_value="probe-1"):
        _record(Path(sys.argv[1]))

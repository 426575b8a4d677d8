"""The time and memory of the host's commands and Python API, on synthetic libraries of three sizes.

The whole run takes about half an hour; --rows picks one size.
"""

import subprocess
import sys
import tempfile
from contextlib import chdir

import numpy as np

from benchmarks import plain_plsr
from benchmarks.harness import command, parser, peak_gigabytes, stopwatch
from benchmarks.libraries import lucas_like, write_csv
from soilprobe import Model, read_library, train

STEP_NM = {50: 2, 1000: 2, 19_036: 0.5}
READ = "library.csv --quantity reflectance"
MISTAKES = [
    "trian",
    "train gone.csv --target c -o m",
    "train library.csv --target c -o m --quantity brightness",
    "train library.csv --target c -o m --preprocess sg(w=4)",
    "train library.csv --target c -o m --unit d=%",
    "predict gone library.csv",
    "compare library.csv --target c --out o --preprocess svn",
    "sweep library.csv --target c --out o --interval 0",
    "select library.csv -n 0",
    "push gone probe",
    "scan --core A --depths 0:x",
    "results --format doc",
]
COMMANDS = "compare demo doctor inspect models predict pull push recover rescore results scan select serve sweep train"


def answers():
    """Each is the best of three."""

    def seconds(words):
        with stopwatch() as taken:
            subprocess.run(command(*words.split()), capture_output=True, check=False)
        return taken.clock

    for title, lines in {
        "--help": ["--help", *(f"{name} --help" for name in COMMANDS.split())],
        "mistakes in arguments": MISTAKES,
    }.items():
        slowest = max((min(seconds(line) for _ in range(3)), line) for line in lines)
        print(f"{title}, at worst: {slowest[0]:.2f} s, for {slowest[1]}")


def timed(title, words, *paths):
    with stopwatch() as taken:
        gigabytes = peak_gigabytes(*words.split(), *paths)
    print(f"  {title}: {taken}, {gigabytes:.2f} GB", flush=True)
    return taken.clock


def with_targets(targets):
    wanted = " ".join(f"--target {name}" for name in targets)
    timed("train", f"train {READ} {wanted} -o m")
    timed("predict", f"predict m {READ}")
    timed("inspect", "inspect m")
    ours = timed("train --method plsr", f"train {READ} {wanted} --method plsr -o plsr")

    library, model = read_library("library.csv", "reflectance"), Model.open("m")
    print(f"  the default bundle: {len(model.packed) / 1e6:.1f} MB")
    with stopwatch() as taken:
        train(library, targets, method="plsr")
    print(f"  API, train plsr: {taken}")
    with stopwatch() as taken:
        model.predict(library.parts[0].wavelengths, library.parts[0].reflectance)
    print(f"  API, predict: {taken}")
    return ours


def at_size(rows):
    library = lucas_like(rows, 10, np.arange(400, 2500, STEP_NM[rows]))
    write_csv(library, "library.csv")
    first, *others = library.columns
    del library
    print(f"{rows} rows, one target")
    ours = with_targets([first])
    peer = [sys.executable, plain_plsr.__file__, "library.csv", "peer", first]
    with stopwatch() as taken:
        subprocess.run(peer, check=True, stdout=subprocess.DEVNULL)
    print(f"  the same PLSR in scikit-learn: {taken}, {taken.clock / ours:.1f}x ours")
    for method in ("elm", "rf", "cubist"):
        timed(f"train --method {method}", f"train {READ} --target {first} --method {method} -o other")
    timed("select -n 30", f"select {READ} -n 30")
    timed("compare --method plsr", f"compare {READ} --target {first} --method plsr --out compared")
    timed("sweep --repeats 2", f"sweep {READ} --target {first} --repeats 2 --out swept")
    print(f"{rows} rows, ten targets")
    with_targets([first, *others])


def main():
    options = parser(__doc__)
    options.add_argument("--rows", type=int, choices=STEP_NM, action="append")
    given = options.parse_args()
    nirsoil = given.data.resolve() / "libraries/nirsoil.csv.gz"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_csv(lucas_like(50), "library.csv")
        answers()
        timed("demo", "demo")
        timed("train, NIRsoil carbon", "train --quantity absorbance --target c_pct -o m", nirsoil)
        for rows in given.rows or STEP_NM:
            at_size(rows)


if __name__ == "__main__":
    main()

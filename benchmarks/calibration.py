"""`calibrate` on real farms: against PLSR and a base that fits, with depths and positions, and its speed."""

import io
import os
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy import covered, geometric_mean, read, rmse
from benchmarks.farms import FARMS, TARGETS, farm_table, train_world
from benchmarks.harness import parser, peak_gigabytes, soilprobe, stopwatch

DRAWS = 5
PATIENCE = 15
"""--spike is stopped after this many times as long as `calibrate` took."""


def calibrate(base, table, sent, quantity, targets, *, values=False):
    """Gives the local bundle's predictions of every row, and those of `--values`."""
    with tempfile.TemporaryDirectory() as name:
        scans, local, best = (Path(name, file) for file in ("scans.parquet", "l.soilmodel", "values.csv"))
        table.assign(**{target: table[target].where(sent) for target in targets}).to_parquet(
            scans, index=False
        )
        soilprobe("calibrate", base, scans, "--quantity", quantity, "-o", local, *["--values", best] * values)
        alone = pd.read_csv(io.StringIO(soilprobe("predict", local, scans, "--quantity", quantity)))
        return alone.set_axis(table.index), pd.read_csv(best).set_axis(table.index) if values else None


def drawn(labels, count, seed):
    distinct = labels.unique()
    return labels.isin(distinct[np.random.default_rng(seed).permutation(len(distinct))[:count]])


def farm_test(data, world, pool):
    rows = []
    for name, (quantity, columns) in FARMS.items():
        table = farm_table(data, name)

        def one_draw(count, seed, table=table, quantity=quantity, columns=columns, name=name):
            sent = drawn(table.index.to_series(), count, seed)
            predicted, test = calibrate(world, table, sent, quantity, columns)[0][~sent], table[~sent]
            return [
                (name, one, count, rmse(predicted[one], test[one]), covered(predicted, test[one], one).mean())
                for one in columns
            ]

        jobs = [pool.submit(one_draw, count, seed) for count in (15, 30) for seed in range(DRAWS)]
        rows += [row for job in jobs for row in job.result()]
    keys = ["set", "target", "lab_samples"]
    found = pd.DataFrame(rows, columns=[*keys, "rmse", "coverage"]).groupby(keys).mean().reset_index()
    found = pd.read_csv(data / "farms.csv").merge(found).eval("over_plsr = rmse / local_plsr")
    print(found[[*keys, "rmse", "over_plsr", "coverage"]].round(3).to_string(index=False))
    for count, own in found.groupby("lab_samples"):
        print(
            f"{count} lab samples: {geometric_mean(own.over_plsr):.3f} of PLSR, covered {own.coverage.mean():.1%}"
        )


def with_a_base_that_fits(data, folder, pool):
    """Four cores of each country of the new-regions test that has eight or more."""
    table = read(data, "icraf_isric")
    base = train_world(table[table.fold == 0], folder / "regions.soilmodel")
    test = table[table.fold == 1].dropna(subset=TARGETS)
    test.to_parquet(folder / "test.parquet", index=False)
    before = soilprobe("predict", base, folder / "test.parquet", "--quantity", "reflectance")
    before = pd.read_csv(io.StringIO(before)).set_axis(test.index)

    def one_draw(country, seed):
        sent = drawn(country.core_id, 4, seed)
        return calibrate(base, country, sent, "reflectance", TARGETS)[0][~sent]

    countries = [country for _, country in test.groupby("site") if country.core_id.nunique() >= 8]
    jobs = [pool.submit(one_draw, country, seed) for country in countries for seed in range(DRAWS)]
    rounds = [job.result() for job in jobs]

    def ratio(after, target):
        lab = test[target][after.index].to_numpy()
        return rmse(after[target].to_numpy(), lab) / rmse(before[target][after.index].to_numpy(), lab)

    pooled = [ratio(pd.concat(rounds), target) for target in TARGETS]
    each = geometric_mean([ratio(one, target) for one in rounds for target in TARGETS])
    print(
        f"a base that fits, {len(countries)} countries: pooled {np.round(pooled, 3)}, {geometric_mean(pooled):.3f}"
    )
    print(f"  the geometric mean over countries, draws and targets is {each:.3f} of the base's RMSE")


def with_depths_and_positions(data, folder, pool):
    table, targets = read(data, "saopaulo_two_depths"), ["clay_pct", "sand_pct"]
    base = folder / "texture.soilmodel"
    wanted = [word for target in targets for word in ("--target", target)]
    geeves = read(data, "geeves")
    geeves.drop(columns=[str(nm) for nm in range(350, 510)]).to_parquet(folder / "geeves.parquet")
    soilprobe("train", folder / "geeves.parquet", "--quantity", "reflectance", *wanted, "-o", base)

    def one_draw(seed):
        sent = drawn(table.core_id, 120, seed)
        both = calibrate(base, table, sent, "ln-absorbance", targets, values=True)
        errors = [[rmse(one[target][~sent], table[target][~sent]) for target in targets] for one in both]
        return [*errors, [covered(both[1][~sent], table[target][~sent], target).mean() for target in targets]]

    alone, helped, inside = np.mean(list(pool.map(one_draw, range(DRAWS))), axis=0)
    print(f"Sao Paulo, 120 cores, {targets}: the bundle {alone.round(2)}, --values {helped.round(2)}")
    print(f"  a ratio of {(helped / alone).round(3)}, covered {inside.round(2)}")


def speed(data, world, folder, released):
    """The scans are mixtures of a farm's own, so that there may be any number of them."""
    farm, random = farm_table(data, "limesoda_ssp460").drop(columns=["id", "site"]), np.random.default_rng(0)
    seconds = {}
    for count in (1000, 20_000):
        first, second = (farm.to_numpy()[random.integers(len(farm), size=count)] for _ in range(2))
        table = pd.DataFrame(0.8 * first + 0.2 * second, columns=farm.columns)
        table.loc[40:, TARGETS] = np.nan
        table.to_csv(scans := folder / f"{count}.csv", index=False, float_format="%.4f")
        command = ["calibrate", world, scans, "--quantity", "percent", "-o", folder / "speed.soilmodel"]
        for more in ([], ["--values", folder / "speed.csv"]):
            with stopwatch() as taken:
                gigabytes = peak_gigabytes(*command, *more)
            seconds.setdefault(count, taken.clock)
            print(
                f"calibrate of {count:,} scans{', with --values' * bool(more)}: {taken}, {gigabytes:.2f} GB"
            )
    if released:
        pd.read_csv(folder / "1000.csv").head(40).to_csv(spike := folder / "spike.csv", index=False)
        wanted = [word for target in TARGETS for word in ("--target", target)]
        library = [
            data / "libraries/icraf_isric.csv.gz",
            "--quantity",
            "reflectance",
            "--quantity",
            f"{spike}=percent",
        ]
        command = [released, "train", *library, *wanted, "--spike", spike, "-o", folder / "spiked.soilmodel"]
        with stopwatch() as taken, subprocess.Popen(command, start_new_session=True) as training:
            try:
                training.wait(PATIENCE * seconds[1000])
            except subprocess.TimeoutExpired:
                os.killpg(training.pid, signal.SIGKILL)
        state = "was stopped unfinished" if training.returncode < 0 else f"ended with {training.returncode}"
        print(f"0.2.0's train --spike {state} after {taken.clock:.0f} s: {taken.clock / seconds[1000]:.0f}x")


def main():
    options = parser(__doc__)
    options.add_argument("--only", choices=["farms", "fits", "values", "speed"])
    options.add_argument("--world", type=Path, help="the base model, if it has been trained already")
    options.add_argument("--released", type=Path, help="the program soilprobe of 0.2.0, to time its --spike")
    given = options.parse_args()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        folder, data = Path(name), given.data
        if given.only in (None, "farms", "speed") and not given.world:
            given.world = train_world(read(data, "icraf_isric"), folder / "world.soilmodel", 510, 2090)
        parts = {
            "farms": lambda: farm_test(data, given.world, pool),
            "fits": lambda: with_a_base_that_fits(data, folder, pool),
            "values": lambda: with_depths_and_positions(data, folder, pool),
            "speed": lambda: speed(data, given.world, folder, given.released),
        }
        for part in [given.only] if given.only else parts:
            parts[part]()


if __name__ == "__main__":
    main()

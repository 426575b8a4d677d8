"""Surveys of real farms: what the scans add to 20 lab values, whether the intervals hold, and false changes.

A farm is a whole library, and its mean is the truth. The scans' values come from `calibrate --values`, on a model
of the world library. With `--scans plsr` they come from a small PLSR of the lab's rows, which is quick and less exact.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import soilprobe
from benchmarks.accuracy import geometric_mean, read, rmse
from benchmarks.farms import FARMS, farm_table, spectra_of, train_world
from benchmarks.harness import parser

LAB_ROWS, SURVEY_ROWS = 20, 60
PLSR_COMPONENTS = 4


class Farm:
    """Its rows are taken without their places and depths, as so many cores of one field."""

    def __init__(self, data, name):
        table, (self.quantity, _) = farm_table(data, name), FARMS[name]
        self.lab, self.spectra = table.filter(["oc_pct", "clay_pct"]), spectra_of(table, 480, 2120)

    def through_second_unit(self):
        """Shifted by 3 nm, and 6 % darker at one end."""
        nm = self.spectra.columns.astype(float)
        shifted = np.array([np.interp(nm + 3, nm, row) for row in self.spectra.to_numpy()])
        gain = np.linspace(0.94, 1, len(nm))
        changed = shifted - np.log(gain) if self.quantity == "ln-absorbance" else shifted * gain
        return pd.DataFrame(changed, columns=self.spectra.columns)


def calibrated(model):
    def values(spectra, lab, quantity):
        scans = pd.concat([lab, spectra], axis=1).rename_axis("id")
        # Wetting changes only the bundle, and takes most of the time.
        local = soilprobe.calibrate(model, scans, quantity=quantity, wetting=False)
        return local.values().drop(columns="id").set_axis(lab.index)

    return values


def by_plsr(spectra, lab, _):
    x, sent = (
        np.diff(spectra.to_numpy()[:, :: max(spectra.shape[1] // 80, 1)]),
        np.flatnonzero(lab.notna().all(axis=1)),
    )
    columns = {}
    for target, y in zip(lab, lab.to_numpy().T, strict=True):
        fit = lambda rows, y=y: soilprobe.PLSR(PLSR_COMPONENTS).fit(x[rows], y[rows])  # noqa: E731
        value = fit(sent).predict(x)
        value[sent] = [fit(sent[sent != row]).predict(x[[row]])[0] for row in sent]
        half = 1.645 * rmse(value, y)
        columns |= {
            target: value,
            f"{target}_low": value - half,
            f"{target}_high": value + half,
            f"{target}_lab": y,
        }
    return pd.DataFrame(columns, index=lab.index)


def surveyed(farm, spectra, rows, values_of):
    """The first rows go to the lab. A row that is drawn again is another core, with the same spectrum."""
    distinct = np.unique(rows)
    lab = farm.lab.loc[distinct].mask(
        ~np.isin(distinct, rows[:LAB_ROWS])[:, None].repeat(farm.lab.shape[1], 1)
    )
    table = values_of(spectra.loc[distinct], lab, farm.quantity).loc[rows].reset_index(drop=True)
    table.loc[LAB_ROWS:, [f"{target}_lab" for target in farm.lab]] = np.nan
    return table.drop(columns="core", errors="ignore").rename_axis("id")


def measure(farm, values_of, draws):
    random, size, second_unit = np.random.default_rng(0), len(farm.lab), farm.through_second_unit()
    truth, means = farm.lab.mean().to_numpy(), {"means": "0-30", "targets": list(farm.lab)}
    found = {name: [] for name in ("survey", "lab", "held", "claimed")}
    for _ in range(draws):
        rows = random.permutation(size)
        whole = soilprobe.survey(surveyed(farm, farm.spectra, rows, values_of), **means)
        found["survey"].append(whole["mean"] - truth)
        found["lab"].append(farm.lab.loc[rows[:LAB_ROWS]].mean().to_numpy() - truth)
        before, now = (
            surveyed(farm, spectra, random.integers(size, size=SURVEY_ROWS), values_of).rename(
                f"{name}{{}}".format
            )
            for name, spectra in (("a", farm.spectra), ("b", second_unit))
        )
        earlier, later = soilprobe.survey(before, **means), soilprobe.survey(now, baseline=before, **means)
        for answer in (earlier, later[later.baseline_mean.isna()]):
            found["held"].append((answer.low <= truth) & (truth <= answer.high))
        change = later.dropna(subset="baseline_mean")
        found["claimed"].append((change.low > 0) | (change.high < 0))
    squares = {name: np.mean(np.square(np.array(values, float)), axis=0) for name, values in found.items()}
    return pd.DataFrame(
        {
            "error over the lab's": np.sqrt(squares["survey"] / squares["lab"]),
            "% inside": 100 * squares["held"],
            "% false changes": 100 * squares["claimed"],
        },
        index=farm.lab.columns,
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--draws", type=int, default=100, help="of each farm; each is three calibrations")
    options.add_argument("--scans", choices=("calibrate", "plsr"), default="calibrate")
    options.add_argument("--model", type=Path, help="the world model, to save training it")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as name:
        values_of = by_plsr
        if arguments.scans == "calibrate":
            new = Path(name, "world.soilmodel")
            model = arguments.model or train_world(read(arguments.data, "icraf_isric"), new, 510, 2090)
            values_of = calibrated(soilprobe.load(model))
        table = pd.concat(
            {name: measure(Farm(arguments.data, name), values_of, arguments.draws) for name in FARMS}
        )
    print(table.round(2).to_string())
    ratio, inside, claimed = (table[name] for name in table)
    print(f"\nError over the lab's: {geometric_mean(ratio):.2f}")
    print(f"Inside: {inside.mean():.1f} %. False changes: {claimed.mean():.1f} %.")

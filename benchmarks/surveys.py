"""How often `survey`'s intervals hold, how often it claims a change that is not there, and how long it takes.

`midwest` draws surveys from real cores, and gives them simulated scans. `speed` times the command.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import soilprobe as api
from benchmarks.harness import parser, soilprobe, stopwatch
from benchmarks.season import multiply
from tests.edge.results.logs import add_core

STOCKS = {"stocks": "0-30", "carbon": "oc_pct"}
HALF_WIDTH = 0.45
"""What the simulated model states, in % of carbon. It knows of its noise, and nothing of its bias."""


class MidwestField:
    """Its cores that reach 30 cm with no gap. Their mean stock is the truth."""

    def __init__(self, layers):
        layers = layers[layers.top_cm < 60]
        top = layers[layers.bottom_cm <= 30]
        thickness = (top.bottom_cm - top.top_cm).groupby(top.core).sum()
        self.cores = [rows for name, rows in layers.groupby("core") if thickness.get(name) == 30]
        stocks = (top.oc_pct * top.bulk_density_g_cm3 * (top.bottom_cm - top.top_cm)).groupby(top.core).sum()
        self.truth = stocks[thickness == 30].mean()

    def draw(self, cores, random):
        """With replacement, as from a field that has any number of places. Positions would pair the repeats."""
        chosen = [self.cores[index] for index in random.integers(len(self.cores), size=cores)]
        names = np.repeat([f"c{random.integers(10**9)}" for _ in chosen], list(map(len, chosen)))
        return pd.concat(chosen, ignore_index=True).drop(columns=["longitude", "latitude"]).assign(core=names)


def scanned(cores, random, *, lab_cores=0, bags=0, gain=1.0, offset=0.0):
    """A model that shrinks towards the mean, with an error for each core and for each scan."""
    names, index = np.unique(cores.core, return_inverse=True)
    noise = random.normal(0, 0.15, len(names))[index] + random.normal(0, 0.15, len(cores))
    value = gain * (0.8 * cores.oc_pct + 0.3 + noise) + offset
    sent = np.isin(index, random.permutation(len(names))[:lab_cores])
    sent[random.permutation(np.flatnonzero(cores.bottom_cm <= 30))[:bags]] = True
    return cores.assign(
        oc_pct=value,
        oc_pct_low=value - HALF_WIDTH,
        oc_pct_high=value + HALF_WIDTH,
        oc_pct_lab=cores.oc_pct[sent],
    )


def revisited(cores, random):
    """The next hole is never quite the same, but the field's mean is."""
    return cores.assign(oc_pct=cores.oc_pct * random.lognormal(-0.005, 0.1, len(cores)))


def with_few_densities(cores):
    return cores.assign(
        bulk_density_g_cm3=cores.bulk_density_g_cm3[cores.core.isin(cores.core.unique()[:10])]
    )


def surveys_of(field, random):
    draw = lambda cores: field.draw(cores, random)  # noqa: E731
    yield "15 cores, lab only", draw(15)
    yield "50 scanned, 20 to the lab", scanned(draw(50), random, lab_cores=20)
    yield "50 scanned, 5 to the lab", scanned(draw(50), random, lab_cores=5)
    yield "50 scanned, 20 single depths to the lab", scanned(draw(50), random, bags=20)
    yield "the same by a model 1 % C too high", scanned(draw(50), random, bags=20, offset=1)
    yield (
        "50 scanned, 20 to the lab, 10 densities",
        with_few_densities(scanned(draw(50), random, lab_cores=20)),
    )


def changes_of(field, random):
    first, other = field.draw(40, random), field.draw(40, random)
    second_unit = {"gain": 1.18, "offset": 0.1}
    checked = scanned(first, random, lab_cores=15)
    yield "paired, lab only", first, revisited(first, random)
    yield (
        "paired, second unit",
        checked,
        scanned(revisited(first, random), random, lab_cores=15, **second_unit),
    )
    yield "new places, second unit", checked, scanned(other, random, lab_cores=15, **second_unit)
    yield (
        "lab baseline, model 2 % C too high",
        first,
        scanned(revisited(first, random), random, lab_cores=15, offset=2),
    )
    yield "second unit with no lab value", checked, scanned(revisited(first, random), random, **second_unit)


def midwest(data, draws):
    layers = pd.read_csv(data / "cores/midwest_cores.csv")
    random, held, claimed = np.random.default_rng(0), [], []
    for field in (MidwestField(rows) for _, rows in layers.groupby("field")):
        for _ in range(draws):
            for name, cores in surveys_of(field, random):
                stock = api.survey(cores, **STOCKS).iloc[0]
                held.append((name, stock.low <= field.truth <= stock.high))
            for name, before, now in changes_of(field, random):
                rows = api.survey(now, baseline=before, **STOCKS).dropna(subset="baseline_mean")
                claimed += [(name, row.quantity, not row.low <= 0 <= row.high) for row in rows.itertuples()]
    print(f"0-30 cm stocks inside their 90 % interval, in % of {5 * draws:,} surveys of five fields")
    print(_percent(pd.DataFrame(held).groupby(0, sort=False)[1]))
    print("\nChanges claimed where there is none, in %")
    print(_percent(pd.DataFrame(claimed).groupby([0, 1], sort=False)[2]))


def _percent(groups):
    return (100 * groups.mean()).round(1).to_string(header=False)


def speed(data, _):
    layers = pd.read_csv(data / "cores/midwest_cores.csv")
    field, random = MidwestField(layers[layers.field == "IL-DG"]), np.random.default_rng(0)
    stocks = ["--stocks", "0-30", "--carbon", "oc_pct"]
    with tempfile.TemporaryDirectory() as name:
        now, before, report = (Path(name, file) for file in ("now.csv", "before.csv", "report.html"))
        for count in (50, 10_000):
            cores = field.draw(count, random)
            index = np.unique(cores.core, return_inverse=True)[1]
            longitude, latitude = (random.uniform((-88.3, 40), (-88.29, 40.01), (count, 2))[index]).T
            cores = cores.assign(longitude=longitude, latitude=latitude)
            cores.to_csv(before, index=False)
            scanned(revisited(cores, random), random, lab_cores=count // 5).to_csv(now, index=False)
            for job, options in {
                "means": ["--means", "0-30", "--target", "oc_pct"],
                "stocks": stocks,
                "stocks and their change": [*stocks, "--baseline", before],
                "stocks and the report": [*stocks, "--report", report],
            }.items():
                with stopwatch() as taken:
                    soilprobe("survey", now, *options)
                print(f"{count:,} cores of four depths, {job}: {taken}")
        log = Path(name, "data")
        add_core(log, "A", {(top, top + 15): 2 - top / 40 for top in range(0, 60, 15)}, units={"oc_pct": "%"})
        multiply(log, 10_000)
        with stopwatch() as taken:
            soilprobe("survey", "--data", log, *stocks, "--bulk-density", 1.2)
        print(f"10,000 cores of four depths in a log, stocks: {taken}")


if __name__ == "__main__":
    parts = {"midwest": midwest, "speed": speed}
    options = parser(__doc__)
    options.add_argument("part", choices=parts)
    options.add_argument("--draws", type=int, default=200, help="surveys of each field")
    arguments = options.parse_args()
    parts[arguments.part](arguments.data, arguments.draws)

"""Accuracy of the default model against R's peers, through `train` and `predict`, on real libraries."""

import io
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import soilprobe as soilprobe_api
from benchmarks.harness import parser, soilprobe
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.scanning.emulated import open_emulated_probe

PEERS = ["plsr", "cubist", "forest", "mbl_wapls", "mbl_gpr"]
MOIST_STATES = ["air_dry", "wet", "wet_then_dried_1d"]


def train_and_predict(training, test, quantity, targets, *options, files=None, jobs=1):
    """`files` are tables that the options name."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, table in {"training.csv": training, "test.csv": test, **(files or {})}.items():
            table.to_csv(folder / file, index=False)
        wanted = [word for target in targets for word in ("--target", target)]
        options = [str(word).replace("@", f"{folder}/") for word in options]
        bundle = folder / "m.soilmodel"
        soilprobe(
            "train",
            folder / "training.csv",
            "--quantity",
            quantity,
            *wanted,
            *options,
            "--jobs",
            jobs,
            "-o",
            bundle,
        )
        predicted = soilprobe("predict", bundle, folder / "test.csv", "--quantity", quantity)
        return Model.open(bundle).manifest, pd.read_csv(
            io.StringIO(predicted), keep_default_na=False
        ).set_axis(test.index)


def read(data, name):
    return pd.read_csv(data / f"libraries/{name}.csv.gz")


def rmse(predicted, measured):
    return float(np.sqrt(np.nanmean((predicted - measured) ** 2)))


def geometric_mean(ratios):
    return float(np.exp(np.log(ratios).mean()))


def one_library(data, name, quantity, targets, pool):
    table = read(data, name)
    folds = sorted(set(table.fold) - {0})
    rounds = list(
        pool.map(
            lambda k: train_and_predict(table[table.fold != k], table[table.fold == k], quantity, targets),
            folds,
        )
    )
    predicted = pd.concat([one for _, one in rounds])
    for column, target in enumerate(targets):
        measured = table[target][predicted.index].dropna()
        value, low, high = (predicted[target + end][measured.index] for end in ("", "_low", "_high"))
        yield {
            "set": name,
            "target": target,
            "rmse": rmse(value, measured),
            "reported": np.mean([manifest.targets[column].validation.rmse for manifest, _ in rounds]),
            "covered": int(((low <= measured) & (measured <= high)).sum()),
            "flagged": predicted["flags"].str.contains("out_of_domain|moist").mean(),
        }


def suite(data, pool, separately):
    peers, rows = pd.read_csv(data / "peers.csv"), []
    for (name, quantity), targets in peers.groupby(["set", "quantity"]).target:
        for together in [[target] for target in targets] if separately else [list(targets)]:
            rows += one_library(data, name, quantity, together, pool)
    table = peers.merge(pd.DataFrame(rows))
    table = table.assign(over_plsr=table.rmse / table.plsr, over_best=table.rmse / table[PEERS].min(axis=1))
    table["coverage"] = table.covered / table.n_test
    shown = ["set", "target", "rmse", "reported", "over_plsr", "over_best", "coverage", "flagged"]
    print(table[shown].round(3).to_string(index=False))
    print(
        f"RMSE over plsr {geometric_mean(table.over_plsr):.3f}, best peer {geometric_mean(table.over_best):.3f}"
    )
    print(f"worst row {table.over_best.max():.3f} of its best peer")
    print(f"90 % intervals cover {100 * table.covered.sum() / table.n_test.sum():.1f} %")
    print(f"reported RMSE over held-out RMSE {geometric_mean(table.reported / table.rmse):.3f}")
    print(f"held-out rows flagged: {100 * np.average(table.flagged, weights=table.n_test):.1f} %")


def shuffled(data):
    table, targets = read(data, "geeves"), ["total_c_pct", "clay_pct"]
    table[targets] = table[targets].sample(frac=1, random_state=0).to_numpy()
    manifest, predicted = train_and_predict(table, table.head(1), "reflectance", targets)
    print(
        f"shuffled lab values: R2 {[round(one.validation.r2, 3) for one in manifest.targets]}, {predicted['flags'][0]}"
    )


def covered(predicted, measured, target):
    known = measured.notna()
    return ((predicted[f"{target}_low"] <= measured) & (measured <= predicted[f"{target}_high"]))[known]


def doubted(predicted):
    return predicted["flags"].str.contains("out_of_domain|moist")


def moisture(data, pool):
    geeves, scans = read(data, "geeves"), read(data, "geeves_moisture")
    library = geeves[~geeves.id.isin(scans.geeves_id_inferred)]
    spectra = pd.concat([scans.soil_id.rename("id"), 10 ** -scans.loc[:, "350":]], axis=1)
    lab = {
        "total_c_pct": scans.total_c_pct,
        "clay_pct": scans.geeves_id_inferred.map(geeves.set_index("id").clay_pct),
    }

    def paired(half):
        known, dry = scans.soil_id.isin(scans.soil_id.unique()[half::2]), scans.state == "air_dry"
        files = {"dry.csv": spectra[known & dry], "moist.csv": spectra[known & ~dry]}
        options = ["--moist-pairs", "@dry.csv", "@moist.csv"]
        return train_and_predict(
            library, spectra[~known], "reflectance", ["total_c_pct"], *options, files=files
        )

    def alone(target, *options, test=spectra):
        return pool.submit(lambda: train_and_predict(library, test, "reflectance", [target], *options)[1])

    cases = {("by default", target): alone(target) for target in lab}
    cases["with --no-wetting", "total_c_pct"] = alone("total_c_pct", "--no-wetting")
    not_soil = alone("total_c_pct", test=read(data, "not_soil"))
    rounds = list(pool.map(paired, (0, 1)))
    cases = {case: job.result() for case, job in cases.items()}
    cases["with pairs", "total_c_pct"] = pd.concat([one for _, one in rounds]).sort_index()
    print("moisture: the pairs chose", [manifest.provenance["moisture"] for manifest, _ in rounds])
    for (name, target), predicted in cases.items():
        for state in MOIST_STATES:
            rows, measured = predicted[scans.state == state], lab[target][scans.state == state]
            print(
                f"  {name}, {target}, {state}: RMSE {rmse(rows[target], measured):.3f}, "
                f"covered {covered(rows, measured, target).mean():.0%}, flagged {doubted(rows).mean():.0%}"
            )
    print(f"  not soil: flagged {doubted(not_soil.result()).mean():.1%}")


def new_regions(data):
    table, peers = read(data, "icraf_isric"), pd.read_csv(data / "peers_new_regions.csv")
    test = table[table.fold == 1]
    manifest, predicted = train_and_predict(table[table.fold == 0], test, "reflectance", peers.target, jobs=2)
    inside = [covered(predicted, test[target], target) for target in peers.target]
    peers["rmse"] = [rmse(predicted[target], test[target]) for target in peers.target]
    peers["printed"] = [target.validation.rmse for target in manifest.targets]
    peers["known_field"] = [target.cases["known field"].rmse for target in manifest.targets]
    peers["coverage"], peers["over_best"] = (
        [one.mean() for one in inside],
        peers.rmse / peers[PEERS].min(axis=1),
    )
    print(
        peers[["target", "rmse", "printed", "known_field", "over_best", "coverage"]]
        .round(3)
        .to_string(index=False)
    )
    print(
        f"new regions: RMSE over plsr {geometric_mean(peers.rmse / peers.plsr):.3f}, best peer "
        f"{geometric_mean(peers.over_best):.3f}; printed over true {geometric_mean(peers.printed / peers.rmse):.3f}; "
        f"covered {pd.concat(inside).mean():.1%}; flagged {doubted(predicted).mean():.1%}"
    )


def scanned(table, **unit):
    """The rows' spectra as an emulated probe measures them, with a new white and dark for every ten."""
    spectra, rows = table.loc[:, "350":], []
    with (
        tempfile.TemporaryDirectory() as folder,
        open_emulated_probe(Path(folder), int(table.index[0]), **unit) as probe,
    ):
        for start in range(0, len(table), 10):
            core = spectra[start : start + 10]
            depths = [(10 * layer, 10 * layer + 10) for layer in range(len(core))]
            for result in probe.scan_core(str(start), depths, core.columns.to_numpy(float), core.to_numpy()):
                wavelengths, reflectance = probe.spectrum(result)
                rows.append(pd.Series(reflectance, wavelengths.round(4)))
    return pd.concat([table.id, pd.DataFrame(rows, index=table.index).dropna(axis=1)], axis=1)


def through_the_probe(data, pool):
    geeves, targets = read(data, "geeves"), ["total_c_pct", "clay_pct", "silt_pct", "sand_pct"]
    other, dust = {"shift_nm": 3, "tilt": 0.05}, geeves.loc[:, "350":].median()

    def one_round(fold):
        training, test = geeves[geeves.fold != fold], geeves[geeves.fold == fold]
        pairs = training.sample(20, random_state=fold)
        files = {"lab.csv": pairs.drop(columns=targets), "probe.csv": scanned(pairs, **other)}
        second = scanned(test, **other)
        # The panel is a fifth covered with the library's typical soil, or is a fifth darker throughout.
        spectra = test.loc[:, "350":]
        dusty = (pd.concat([test.id, spectra / white], axis=1) for white in (0.8 + 0.2 * dust, 0.8))
        cases = {"file": test, "standard probe": scanned(test), "second unit": second}
        cases |= dict(zip(["dusty panel", "darker panel"], map(scanned, dusty), strict=True))
        options = ["--transfer-pairs", "@lab.csv", "@probe.csv"]
        model = soilprobe_api.train(training, targets, quantity="reflectance", jobs=1)
        results = {
            name: soilprobe_api.predict(model, rows, quantity="reflectance").set_axis(rows.index)
            for name, rows in cases.items()
        }
        return results | {
            "second unit, 20 pairs": train_and_predict(
                training, second, "reflectance", targets, *options, files=files
            )[1]
        }

    rounds = list(pool.map(one_round, range(1, 6)))
    errors = {
        name: np.array(
            [rmse(pd.concat([one[name] for one in rounds])[target], geeves[target]) for target in targets]
        )
        for name in rounds[0]
    }
    print("RMSE over that from the file, for", targets)
    for name in list(errors)[1:]:
        print(f"  {name}: {(errors[name] / errors['file']).round(3)}")


def main():
    options = parser(__doc__)
    options.add_argument("--only", choices=["suite", "shuffled", "moisture", "regions", "probe"])
    options.add_argument("--separately", action="store_true", help="train each target by itself")
    given = options.parse_args()
    with ThreadPoolExecutor(2) as pool:
        parts = {
            "suite": lambda: suite(given.data, pool, given.separately),
            "shuffled": lambda: shuffled(given.data),
            "moisture": lambda: moisture(given.data, pool),
            "regions": lambda: new_regions(given.data),
            "probe": lambda: through_the_probe(given.data, pool),
        }
        for name in [given.only] if given.only else parts:
            parts[name]()


if __name__ == "__main__":
    main()

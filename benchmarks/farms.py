"""The farm test: whole libraries as farms, and a model of the world library as their base."""

import pandas as pd

from benchmarks.accuracy import read
from benchmarks.harness import soilprobe

TARGETS = ["oc_pct", "clay_pct", "ph_h2o"]
_CLAY, _PH = {"clay_pct": ("clay_pct", 1)}, {"ph_h2o": ("ph_h2o", 1)}
FARMS = {
    "geeves": ("reflectance", {"oc_pct": ("total_c_pct", 1), **_CLAY}),
    "limesoda_ssp460": ("percent", {"oc_pct": ("soc_pct", 1), **_CLAY, **_PH}),
    "limesoda_ul120": ("percent", {"oc_pct": ("som_pct", 0.58), **_CLAY, **_PH}),
    "limesoda_veris": (
        "percent",
        {"oc_pct": ("soc_gdm3", 0.1), "clay_pct": ("clay_gdm3", 0.1), "ph_h2o": ("ph_cacl2", 1)},
    ),
    "saopaulo_two_depths": ("ln-absorbance", _CLAY),
}
"""By library, what its spectra are, and for each target its own column and factor."""


def spectra_of(table, low=0, high=float("inf")):
    return table[[name for name in table.filter(regex=r"^[\d.]+$") if low <= float(name) <= high]]


def farm_table(data, name):
    """With the base's names and units, and without the rows that lack a value."""
    table = read(data, name)
    lab = pd.DataFrame({target: table[own] * by for target, (own, by) in FARMS[name][1].items()}).dropna()
    places = table.filter(["id", "site", "core_id", "depth_top_cm", "depth_bottom_cm", "x", "y"])
    return pd.concat([places, lab, spectra_of(table)], axis=1, join="inner").reset_index(drop=True)


def train_world(table, path, low=0, high=float("inf")):
    library = path.with_suffix(".parquet")
    pd.concat([table[["id", "core_id", "site", *TARGETS]], spectra_of(table, low, high)], axis=1).to_parquet(
        library
    )
    wanted = [word for target in TARGETS for word in ("--target", target)]
    units = ["--unit", "oc_pct=%", "--unit", "clay_pct=%", "--unit", "ph_h2o=pH"]
    soilprobe("train", library, "--quantity", "reflectance", *wanted, *units, "-o", path)
    return path

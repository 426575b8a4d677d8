"""Small libraries as files."""

import numpy as np
import pandas as pd

from soilprobe_export.library.synthetic import synthetic_library

COARSE = np.arange(380.0, 2241, 10)


def synthetic_table(rows=60, seed=0, wavelengths=COARSE):
    library = synthetic_library(rows, seed, wavelengths)
    lab = {name: library.values(name) for name in ("carbon_pct", "clay_pct", "silt_pct", "sand_pct")}
    spectra = pd.DataFrame(library.parts[0].reflectance.round(6), columns=[f"{nm:g}" for nm in wavelengths])
    return pd.concat(
        [pd.DataFrame({"id": library.ids, "core_id": library.text("core_id"), **lab}), spectra], axis=1
    )


def bands_of(table):
    return [name for name in table if name[0].isdigit()]


def saved(table, path, **options):
    table.to_csv(path, index=False, **options)
    return path


def nirsoil_reference(shared):
    """The split that R's reference models used: absorbance and carbon to fit, and absorbance to predict."""
    table = pd.read_csv(shared / "reference/nirsoil_4nm.csv.gz")
    training, test = table[(table.train == 1) & table.Ciso.notna()], table[table.train == 0]
    return training.loc[:, "1100":].to_numpy(), training.Ciso.to_numpy(), test.loc[:, "1100":].to_numpy()


def real_table(shared, name):
    """With every fifth nm of the finest libraries, which is quicker and changes little."""
    table = pd.read_csv(shared / f"data/libraries/{name}.csv.gz")
    bands = bands_of(table)
    return pd.concat([table.drop(columns=bands), table[bands[:: max(len(bands) // 400, 1)]]], axis=1)


def rmse_of(predicted, table, target):
    return np.sqrt(np.nanmean((predicted[target].to_numpy() - table[target].to_numpy()) ** 2))


def coverage_of(predicted, table, target):
    lab = table[target].to_numpy()
    inside = (predicted[f"{target}_low"] <= lab) & (lab <= predicted[f"{target}_high"])
    return inside[~np.isnan(lab)].mean()


def share_flagged(predicted, flag):
    return predicted["flags"].str.contains(flag).mean()

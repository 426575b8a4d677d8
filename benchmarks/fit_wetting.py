"""Fits the constants of the wetting model to soils that were scanned dry and at several water contents."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from benchmarks.harness import parser
from soilprobe_export.adaptation import wetting
from soilprobe_export.adaptation.wetting import Wetting, relief, surface_reflectance, under_film

WAVELENGTHS = np.arange(396.0, 2221, 8)
CREDIT = (
    "Fitted to the MARMIT databases (Bablet et al. 2018, Dupiau et al. 2022): the soils of Liu 2002, Lobell 2002, "
    "Marcq 2012, Philpot 2014 and Humper 2015. Water's absorption is from Segelstein 1981."
)
CLASSES, SHAPES = 6, 10
NOISY_BELOW_NM = 450
MOST_SCANS = 10
"""Of one soil. A few were scanned a hundred times as they dried."""


def pairs_of(data):
    """Each moist scan's study and soil, and the absorbance of it and of its dry twin, at every 2 nm."""
    table = pd.read_csv(data / "libraries/wetting_series.csv.gz")
    spectra = table.loc[:, "380":].interpolate(axis=1, limit_direction="both")
    nm, absorbance = spectra.columns.to_numpy(float), -np.log10(spectra.clip(lower=0.003).to_numpy())
    dry_row = table.index.to_series()[table.water_grav_pct == 0].groupby(table.soil_id).first()
    moist = table[(table.water_grav_pct > 0) & (table.specular != 1) & table.soil_id.isin(dry_row.index)]
    dry, wet = absorbance[dry_row[moist.soil_id]], absorbance[moist.index]
    # One study's lamp gave too little blue. Its spectra go on straight from where they can be trusted.
    noisy, edge = (moist.study == "Humper_2015").to_numpy(), np.searchsorted(nm, NOISY_BELOW_NM)
    for one in (dry, wet):
        one[noisy, :edge] = one[noisy, edge : edge + 5].mean(axis=1, keepdims=True) + 0.004 * (
            nm[edge + 2] - nm[:edge]
        )
    return moist[["study", "soil_id", "water_grav_pct"]].reset_index(drop=True), nm, dry, wet


def fit(data, scans, nm, dry, wet):
    index = pd.read_csv(data / "water_index.csv")
    absorption = np.exp(
        np.interp(WAVELENGTHS, index.nm, np.log(4e7 * np.pi * index.imaginary_index / index.nm))
    )
    by_soil = scans.reset_index(drop=True).groupby("soil_id").soil_id
    used = (by_soil.cumcount() % -(-by_soil.transform("size") // MOST_SCANS) == 0).to_numpy()
    dry, wet = (
        gaussian_filter1d(one[used], 2, axis=1)[:, np.searchsorted(nm, WAVELENGTHS)] for one in (dry, wet)
    )
    films, left = map(
        np.array, zip(*(fit_film(*pair, absorption) for pair in zip(dry, wet, strict=True)), strict=True)
    )
    basis = np.linalg.svd(left, full_matrices=False)[2][:SHAPES]
    by_wetness = np.argsort((wet - dry)[:, np.searchsorted(WAVELENGTHS, 1930)])
    classes = np.array_split(np.hstack([films, left @ basis.T])[by_wetness], CLASSES)
    means, roots = (
        [one.mean(axis=0) for one in classes],
        [np.linalg.cholesky(np.cov(one.T)).T for one in classes],
    )
    return Wetting(WAVELENGTHS, absorption, basis, np.array(means), np.array(roots))


def fit_film(dry, wet, absorption):
    """The best film on a grid, with the offset and contrast by ridge regression; and what they leave over."""
    covered, thickness = (
        one.reshape(-1, 1) for one in np.meshgrid(np.linspace(-4, 3, 22), np.linspace(-7.5, -2, 28))
    )
    surface = surface_reflectance(dry)
    dry_body, wet_body = (-np.log10(np.maximum(10**-one - surface, 10**-one / 5)) for one in (dry, wet))
    left = wet_body - under_film(dry_body, absorption, expit(covered), np.exp(thickness))
    terms = np.column_stack([np.ones(len(dry)), relief(dry)])
    # Weak priors settle what a barely moist scan leaves open.
    amounts = np.linalg.solve(terms.T @ terms + 0.5 * np.eye(2), terms.T @ left.T).T
    left -= amounts @ terms.T
    costs = (left**2).sum(axis=1) + 0.5 * (amounts**2).sum(axis=1) + 1e-3 * (thickness[:, 0] + 5) ** 2
    best = costs.argmin()
    return [covered[best, 0], thickness[best, 0], *amounts[best]], left[best]


def main():
    data = parser(__doc__).parse_args().data
    model = fit(data, *pairs_of(data))
    rounded = np.vectorize(lambda number: float(f"{number:.4g}"))
    lines = [f'"{name}": {json.dumps(rounded(array).tolist())}' for name, array in asdict(model).items()]
    path = Path(wetting.__file__).with_suffix(".json")
    path.write_text(f'{{"credit": "{CREDIT}",\n' + ",\n".join(lines) + "}\n")
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()

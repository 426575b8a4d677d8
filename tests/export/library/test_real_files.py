"""Published libraries and real instruments' exports, against plain independent readings of them."""

import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.clean_soils import QUANTITIES
from soilprobe import read_library
from soilprobe_edge.errors import InputError
from soilprobe_export.library.formats.registry import read_measured
from soilprobe_export.library.options import ReadOptions
from soilprobe_export.library.source import Source
from tests.export.libraries import bands_of

TO_REFLECTANCE = {
    "reflectance": lambda values: values,
    "percent": lambda values: values / 100,
    "absorbance": lambda values: 10**-values,
    "ln-absorbance": lambda values: np.exp(-values),
}


def assert_same_spectra(library, table, quantity):
    bands, (spectra,) = sorted(bands_of(table), key=float), library.parts
    np.testing.assert_array_equal(spectra.wavelengths, list(map(float, bands)))
    np.testing.assert_allclose(
        spectra.reflectance, TO_REFLECTANCE[quantity](table[bands].to_numpy()), rtol=1e-12
    )


@pytest.mark.parametrize(("name", "quantity"), QUANTITIES.items())
def test_libraries(shared, name, quantity):
    path = shared / f"data/libraries/{name}.csv.gz"
    library, table = read_library(path, quantity), pd.read_csv(path, dtype={"id": str})
    assert library.ids == list(table.id)
    assert_same_spectra(library, table, quantity)
    with pytest.raises(InputError, match=r"upside down|cannot be"):
        read_library(path, "reflectance" if quantity.endswith("absorbance") else "absorbance")
    for column in table.drop(columns=bands_of(table)).select_dtypes("number"):
        np.testing.assert_allclose(library.values(column), table[column], rtol=1e-12)


@pytest.mark.parametrize(
    ("file", "twin", "columns"),
    [
        ("NIRsoil.RData", "nirsoil", {"Ciso": "c_pct", "Nt": "n_gkg", "CEC": "cec_meq100g"}),
        ("SoilNIRSaoPaulo.rds", "saopaulo_two_depths", {"Clay": "clay_pct", "Ca": "ca_mmolckg"}),
        ("datsoilspc.rda", "geeves", {"TotalCarbon": "total_c_pct", "sand": "sand_pct"}),
    ],
)
def test_r_files_equal_their_csv_twins_to_six_digits(shared, file, twin, columns):
    ours = read_library(shared / "data/r_files" / file, QUANTITIES[twin])
    theirs = read_library(shared / f"data/libraries/{twin}.csv.gz", QUANTITIES[twin])
    np.testing.assert_array_equal(ours.parts[0].wavelengths, theirs.parts[0].wavelengths)
    np.testing.assert_allclose(ours.parts[0].reflectance, theirs.parts[0].reflectance, rtol=2e-5)
    for name, twin_name in columns.items():
        np.testing.assert_allclose(ours.values(name), theirs.values(twin_name), rtol=5e-6)


def test_every_instrument_text_file(shared):
    folder = shared / "data/instrument_files"
    paths = [path for path in folder.glob("*/*") if path.suffix not in (".asd", ".csv")]
    assert len(paths) == 19
    for path in paths:
        lines = re.findall(r"^ *\d[-+.,\dE \t]*$", path.read_text(), re.MULTILINE)
        columns = np.loadtxt([line.replace(",", ".") for line in lines]).T
        measured = read_measured(Source(path, ReadOptions()))
        np.testing.assert_array_equal(measured.wavelengths, columns[0])
        # Three columns are a wavelength, a reference and a target.
        np.testing.assert_array_equal(
            measured.values, [columns[2] / columns[1] if len(columns) == 3 else columns[-1]]
        )


@pytest.mark.parametrize(
    ("name", "quantity"),
    [
        ("neospectra_ossl_50samples_slice", "reflectance"),
        ("sample_neospectra_data", "percent"),
        ("sample_visnir_data", "reflectance"),
    ],
)
def test_ossl_tables(shared, name, quantity):
    path = shared / f"data/instrument_files/ossl_csv/{name}.csv"
    table = pd.read_csv(path)
    assert_same_spectra(read_library(path, quantity), table.dropna(subset=bands_of(table)), quantity)


@pytest.mark.parametrize("name", ["soil", "101453MD01"])
def test_asd_files(shared, name):
    path = shared / f"data/instrument_files/asd/{name}.asd"
    sample, white = (np.fromfile(path, "<f8", 2151, offset=offset) for offset in (484, 17712))
    (spectra,) = read_library(path).parts
    np.testing.assert_array_equal(spectra.wavelengths, np.arange(350, 2501))
    ours, stored = spectra.reflectance[0], sample / white
    np.testing.assert_array_equal(ours[651:1481], stored[651:1481])
    np.testing.assert_allclose(ours, stored, rtol=0.01)
    assert np.abs(np.diff(ours)[[650, 1480]]).max() < 0.0005 < np.abs(np.diff(stored)[[650, 1480]]).min()


def test_raw_counts_of_grass_show_the_red_edge(shared):
    folder = shared / "data/instrument_files/spectrasuite_usb2000"
    options = {"white": [folder / "ft_ref3.txt"], "panel": next(folder.glob("*.ReflCal"))}
    (grass,) = read_library(folder / "ft_grass_1.txt", **options).parts
    red, infrared = (grass.reflectance[0, abs(grass.wavelengths - nm) < 10].mean() for nm in (670, 780))
    assert 0 < 2 * red < infrared < 1

"""However a library and its lab sheet are saved, the commands give what they give for the clean files."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from soilprobe import read_library
from tests.export.libraries import bands_of, synthetic_table
from tests.export.library.saving import ANY_TABLE, r_file, rows_of, text_of, written
from tests.support import csv_rows, refusal, run

TABLE = synthetic_table(20).assign(id=["007", "Müller 2", *(f"S{number}" for number in range(3, 21))])
BANDS = bands_of(TABLE)
SPECTRA, LAB = TABLE[["id", *BANDS]], TABLE[["id", "core_id", "carbon_pct"]]
NEW = SPECTRA.head(4)
TRAIN = [
    "--quantity",
    "reflectance",
    "--target",
    "carbon_pct",
    "--method",
    "plsr",
    "--interval",
    20,
    "--jobs",
    1,
]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    run("train", written(folder / "library.csv", text_of(rows_of(TABLE))), *TRAIN, "-o", folder / "m")
    return folder / "m"


@pytest.fixture(scope="module")
def predict(bundle):
    return lambda *files, model=bundle: run("predict", model, *files, "--quantity", "reflectance").stdout


@pytest.fixture(scope="module")
def clean(bundle, predict):
    output = predict(written(bundle.with_name("new.csv"), text_of(rows_of(NEW))))
    assert [row["id"] for row in csv_rows(output)] == ["007", "Müller 2", "S3", "S4"]
    assert len({row["carbon_pct"] for row in csv_rows(output)}) == 4
    return output


def in_columns(table):
    return [["Wavelength (nm)", *table.id], *([int(band), *table[band].tolist()] for band in BANDS)]


@pytest.mark.parametrize("way", ANY_TABLE)
@pytest.mark.parametrize("layout", [rows_of, in_columns])
def test_spectra_predict_alike(predict, clean, tmp_path, layout, way):
    if layout is in_columns and way == "capitals":
        clean = clean.replace("Müller", "MÜLLER")
    assert predict(written(tmp_path / "new", ANY_TABLE[way](layout(NEW)))) == clean


@pytest.mark.parametrize(
    "style", ["X{}", "spc.{}", "wl_{}", "{}nm", "{} NM", "{}.0", "{},0", "R{} (nm)", "scan_visnir.{}_ref"]
)
def test_header_styles_predict_alike(predict, clean, tmp_path, style):
    table = NEW.rename(columns={band: style.format(band) for band in BANDS})
    table = table.assign(water_1500=0.3, P2O5=0.1, clay_0_10=0.2)
    assert predict(written(tmp_path / "new.csv", text_of(rows_of(table)))) == clean


@pytest.mark.parametrize("layout", [rows_of, in_columns])
def test_descending_wavelengths_with_decimal_commas_predict_alike(predict, clean, tmp_path, layout):
    rows = (
        rows_of(NEW[["id", *BANDS[::-1]]])
        if layout is rows_of
        else [in_columns(NEW)[0], *in_columns(NEW)[:0:-1]]
    )
    assert predict(written(tmp_path / "new.csv", text_of(rows, ";", ","))) == clean


@pytest.mark.parametrize("suffix", ["rds", "rda"])
def test_r_files_predict_alike(predict, clean, tmp_path, suffix):
    assert predict(r_file(tmp_path / f"matrix.{suffix}", soil={"id": NEW.id, "spc": NEW[BANDS]})) == clean
    assert predict(r_file(tmp_path / f"plain.{suffix}", soil=dict(NEW.items()))) == clean


def test_a_folder_predicts_like_one_file(predict, clean, tmp_path):
    written(tmp_path / "a.csv", text_of(rows_of(NEW[:2])))
    written(tmp_path / "later/b.xlsx", ANY_TABLE["xlsx"](rows_of(NEW[2:])))
    written(tmp_path / "notes.txt", "Scanned in May, by the window.")
    written(tmp_path / "later/~$b.xlsx", b"PK\x03\x04")
    assert predict(tmp_path) == predict(tmp_path / "a.csv", tmp_path) == clean


@pytest.mark.parametrize("way", [*ANY_TABLE, "rds"])
def test_lab_sheets_join_alike(tmp_path, way):
    shuffled = LAB.sample(frac=1, random_state=0)
    if way == "rds":
        lab = r_file(tmp_path / "lab.rds", lab=dict(shuffled.items()))
    else:
        lab = written(tmp_path / "lab", ANY_TABLE[way](rows_of(shuffled)))
    library = read_library(written(tmp_path / "s.csv", text_of(rows_of(SPECTRA))), "reflectance", lab=lab)
    assert library.ids == list(TABLE.id)
    assert library.text("core_id") == list(TABLE.core_id)
    np.testing.assert_array_equal(library.values("carbon_pct"), TABLE.carbon_pct)


def test_a_model_from_a_separate_lab_sheet_predicts_alike(bundle, predict, clean, tmp_path):
    spectra = written(tmp_path / "s.csv", ANY_TABLE["decimal commas"](in_columns(SPECTRA)))
    lab = written(
        tmp_path / "lab.xlsx", ANY_TABLE["xlsx"](rows_of(LAB[::-1].rename(columns={"id": "Sample"})))
    )
    command = ["train", spectra, *TRAIN, "--lab", lab, "--lab-id", "sample"]
    assert "20 rows, joined to 20 spectra" in run(*command, "-o", tmp_path / "m").stderr
    assert predict(bundle.with_name("new.csv"), model=tmp_path / "m") == clean
    assert "also an input" in refusal(*command, "-o", lab)


def test_one_spectrum_in_three_quantities_predicts_alike_and_counts_are_refused(bundle, tmp_path):
    def command(value, quantity):
        path = written(tmp_path / "flat.csv", text_of([["id", *BANDS], ["a", *[value] * len(BANDS)]]))
        return "predict", bundle, path, "--quantity", quantity

    forms = [(0.25, "reflectance"), (25, "Percent"), (0.60206, "absorbance")]
    carbon = [float(csv_rows(run(*command(*form)).stdout)[0]["carbon_pct"]) for form in forms]
    assert carbon == pytest.approx([carbon[0]] * 3, abs=1e-4)
    assert "around 18000, which cannot be reflectance" in refusal(*command(18000, "reflectance"))


@pytest.mark.parametrize("bands", [BANDS, BANDS[:60], BANDS[100:]], ids=["all", "visible", "infrared"])
def test_absorbance_and_reflectance_are_not_taken_for_each_other(read, refused, bands):
    reflectance, absorbance = (text_of(rows_of(table)) for table in (TABLE[bands], -np.log10(TABLE[bands])))
    assert len(read(reflectance, "reflectance")) == len(read(absorbance, "absorbance")) == 20
    assert "if they are reflectance, give" in refused(reflectance, "absorbance")
    assert "if they are absorbance, give" in refused(absorbance, "reflectance")


def test_faults_outside_the_models_range_are_named_and_do_no_harm(bundle, clean, tmp_path):
    table = pd.concat([NEW, pd.DataFrame({"2250": [55.0, "inf", -999, "#DIV/0!"], "2260": 0.4})], axis=1)
    result = run(
        "predict", bundle, written(tmp_path / "s.csv", text_of(rows_of(table))), "--quantity", "reflectance"
    )
    assert result.stdout == clean
    assert "1 spectrum with a spike: 007 (2250 nm)" in result.stderr
    assert "3 spectra with values missing: Müller 2 (2250 nm)" in result.stderr


@pytest.mark.parametrize("asking_for_help", [False, True])
def test_a_small_prediction_imports_little(bundle, clean, asking_for_help):
    words = (
        ["--help"] if asking_for_help else [bundle, bundle.with_name("new.csv"), "--quantity", "reflectance"]
    )
    script = "import sys; from soilprobe_edge.cli.main import main; main(standalone_mode=False); print(*sys.modules)"
    output = subprocess.run(
        [sys.executable, "-c", script, "predict", *words], capture_output=True, check=True
    )
    modules = set(output.stdout.decode().split())
    assert modules.isdisjoint({"pandas", "pyarrow", "scipy", "sklearn", "rdata", "python_calamine"})
    assert "soilprobe_bridge.drivers" not in modules
    assert ("numpy" in modules) != asking_for_help

"""The commands of docs/libraries.md, on small files in the layouts that it speaks of."""

import gzip
import shlex
from pathlib import Path

import numpy as np

from tests.export.libraries import bands_of, synthetic_table
from tests.export.library.saving import asd_bytes, ocean_text, r_file, rows_of, text_of, workbook, written
from tests.support import csv_rows, run
from tests.test_docs import examples

PAGE = "docs/libraries.md"
QUICKLY = ["--method", "plsr", "--interval", 40, "--jobs", 1]


def write_downloads():
    table = synthetic_table(30)
    ids, carbon, spectra = table.id, table.carbon_pct, table[bands_of(table)]
    nm, absorbance = spectra.columns.astype(float), -np.log10(spectra)

    def save(name, columns, values=spectra[[]], pack=bytes):
        written(Path(name), pack(text_of(rows_of(values.assign(**columns)[[*columns, *values]])).encode()))

    r_file(Path("datsoilspc.rda"), datsoilspc={"TotalCarbon": carbon, "spc": spectra})
    written(Path("my-scans/a.asd"), asd_bytes(spectra.loc[0], np.ones(len(nm)), first=380, step=10))

    ossl = spectra.rename(columns="scan_visnir.{}_ref".format)
    ossl.iloc[:10, :2] = np.nan
    save("ossl_visnir_L0_v1.2.csv.gz", {"id.layer_uuid_txt": ids}, ossl, gzip.compress)
    save(
        "ossl_soillab_L1_v1.2.csv.gz",
        {"id.layer_uuid_txt": ids, "oc_usda.c729_w.pct": carbon},
        pack=gzip.compress,
    )

    r_file(Path("lucas.rda"), LUCAS={"ID": ids, "spc": absorbance, "OC": carbon}).rename(
        "LUCAS.SOIL_corr.Rdata"
    )
    points = 26_000_000 + table.index
    for scan, country in enumerate(["AT", "BE"]):
        columns = {"source": country, "PointID": points, "SampleN": scan}
        save(f"LUCAS2015_Soil_Spectra_EU28/spectra_ {country} .csv", columns, absorbance)
    save("LUCAS_Topsoil_2015_20200323.csv", {"Point_ID": points, "OC": carbon})

    for name, reflectance in {"dark": 0 * nm, "white": 0 * nm + 1, "counts/b": spectra.loc[0]}.items():
        written(Path(f"{name}.txt"), ocean_text(nm, 90 + (1000 + nm) * reflectance))
    layers = {"core": table.core_id, "top_cm": table.index % 10 * 10, "bottom_cm": table.index % 10 * 10 + 10}
    save("cores.csv", layers, 100 * spectra)
    written(Path("lab.xlsx"), workbook(Lab=rows_of(spectra[[]].assign(**layers, carbon=carbon))))
    return carbon


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    carbon = write_downloads()
    lines = examples(PAGE, "sh").replace("\\\n", "").splitlines()
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("soilprobe ")]
    assert len(commands) == 7
    for words in commands:
        if words[0] == "train":
            assert ": 30 values" in run(*words, *QUICKLY).stderr
        else:
            (row,) = csv_rows(run(*words).stdout or Path("predictions.csv").read_text())
            assert abs(float(row["TotalCarbon"]) - carbon[0]) < carbon.std()
    exec(examples(PAGE, "python"), {})
    assert "30 rows, joined to 30 spectra" in capsys.readouterr().out

import io

import numpy as np
import pandas as pd

from soilprobe import Model
from tests.export.libraries import saved
from tests.support import run


def test_without_a_library_the_soil_is_said_to_be_synthetic(tmp_path):
    demo = run("demo", "--out", tmp_path)
    assert "SYNTHETIC" in demo.stdout
    assert f"serve --emulate --data {tmp_path / 'probe'}\n" in demo.stderr
    assert demo.stderr.endswith(f"{tmp_path / 'farm-1/report.html'}\n")
    assert "synthetic" in (tmp_path / "farm-1/report.html").read_text().lower()
    stock = pd.read_csv(tmp_path / "farm-1/answer.csv").iloc[0]
    assert (stock.cores, stock.quantity) == (36, "stock_t_ha")
    assert "sent at random" in stock.basis and "not known" not in stock.basis
    results = pd.read_csv(tmp_path / "results.csv")
    assert results["flags"].str.contains("synthetic_model").all()
    assert 0.84 <= results.eval("carbon_pct_low <= carbon_pct_lab <= carbon_pct_high").mean() <= 0.96
    assert results.carbon_pct.corr(results.carbon_pct_lab) > 0.9
    assert "SYNTHETIC" in run("inspect", tmp_path / "model.soilmodel").stdout


def test_real_soil_through_the_probe_is_as_accurate_as_from_the_file(shared, tmp_path):
    geeves, quantity = shared / "data/libraries/geeves.csv.gz", ["--quantity", "reflectance"]
    run(
        "demo",
        "--library",
        geeves,
        *quantity,
        "--target",
        "total_c_pct",
        "--target",
        "clay_pct",
        "--out",
        tmp_path,
    )
    probe, library = pd.read_csv(tmp_path / "results.csv"), pd.read_csv(geeves)
    lab = library.set_axis(library.id).loc[probe.source_id].reset_index(drop=True)
    predicted = run("predict", tmp_path / "model.soilmodel", saved(lab, tmp_path / "held_out.csv"), *quantity)
    from_file = pd.read_csv(io.StringIO(predicted.stdout))

    assert probe.source_id.nunique() >= 60
    for target in Model.open(tmp_path / "model.soilmodel").manifest.targets:
        assert target.validation.rows == len(library) - len(probe)
        probe_rmse, file_rmse = (
            np.sqrt(np.mean((t[target.name] - lab[target.name]) ** 2)) for t in (probe, from_file)
        )
        assert probe_rmse != file_rmse
        assert probe_rmse <= 1.05 * file_rmse

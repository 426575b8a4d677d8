import numpy as np
import pytest

from benchmarks.crashes import SAMPLE
from soilprobe_edge.store.models import ModelStore
from tests.edge.probes import SOIL, next_result, results, scan_core, scanning
from tests.support import csv_rows


def sheet(data):
    (path,) = (data / "cores").iterdir()
    return csv_rows(path.read_text("utf-8-sig"))


def test_a_core_has_a_csv_of_its_results_and_spectra_from_its_first_depth(tmp_path):
    ModelStore(tmp_path).install(SAMPLE)
    with scanning(tmp_path) as probe:
        next_result(probe.routine)
        assert len(sheet(tmp_path)) == 1
        probe.routine.skip()
        probe.routine.note("=Löss")
    scanned, skipped = sheet(tmp_path)
    for row, logged in zip((scanned, skipped), results(tmp_path), strict=True):
        assert logged.pop("survey") and "survey" not in row  # It may be named later.
        assert row.items() > logged.items()
    assert (scanned["core_notes"], skipped["1000"]) == ("'=Löss", "")
    for nm in (600, 1600):
        assert float(scanned[str(nm)]) == pytest.approx(np.interp(nm, *SOIL), abs=0.01)


@pytest.mark.parametrize(("name", "stem"), [("../../x", "x"), ("?", "core"), ("é" * 300, "é" * 40)])
def test_any_name_makes_a_plain_file_name(tmp_path, name, stem):
    scan_core(tmp_path, name, "0-5")
    assert [path.name.rpartition("-")[0] for path in tmp_path.glob("cores/*")] == [stem]
    assert sheet(tmp_path)[0]["core"] == name


def test_a_csv_that_cannot_be_written_stops_no_scan(tmp_path):
    (tmp_path / "cores").touch()
    assert "the core's CSV is behind" in scan_core(tmp_path, "A")[0]
    assert len(results(tmp_path)) == 3

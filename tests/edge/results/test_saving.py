import sqlite3
import stat
from contextlib import closing

import openpyxl
import pytest

from tests.edge.results.logs import add_core
from tests.support import refusal, run


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOILPROBE_DATA", str(tmp_path))
    add_core(tmp_path, "A", {(0, 30): 2})


def assert_kept(path):
    before = path.read_bytes()
    assert "holds more than earlier results" in refusal("results", "-o", path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("kind", ["csv", "xlsx", "geojson", "gpkg", "html"])
def test_earlier_results_are_replaced_and_stay_private(tmp_path, kind):
    (path := tmp_path / f"out.{kind}").touch(0o600)
    versions = set()
    for options in ([], ["--means", "0-30"], ["--means", "0-20"]):
        run("results", "-o", path, *options)
        versions.add(path.read_bytes())
    assert len(versions) == 3
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_lab_sheet_is_kept(tmp_path):
    (path := tmp_path / "lab.csv").write_text("core,top_cm,bottom_cm,carbon\nA,0,30,2\n")
    assert_kept(path)


def test_a_workbook_that_someone_has_edited_is_kept(tmp_path):
    run("results", "-o", path := tmp_path / "farm.xlsx")
    book = openpyxl.load_workbook(path)
    book.properties.lastModifiedBy = "Ann"
    book.save(path)
    assert_kept(path)


def test_a_geopackage_with_another_layer_is_kept(tmp_path):
    run("results", "-o", path := tmp_path / "farm.gpkg")
    with closing(sqlite3.connect(path)) as package, package:
        package.execute("INSERT INTO gpkg_contents (table_name, data_type) VALUES ('hedges', 'features')")
    assert_kept(path)


def test_an_unknown_ending_is_not_filled_with_csv(tmp_path):
    assert "there is no format .pdf" in refusal("results", "-o", "report.pdf")
    run("results", "--format", "csv", "-o", "table.txt")
    assert (tmp_path / "table.txt").read_text().startswith("core,")


def test_results_with_a_column_that_someone_added_are_kept(tmp_path):
    run("results", "-o", table := tmp_path / "out.csv")
    table.write_text(table.read_text().replace(",status,", ",lab_carbon,status,"))
    assert_kept(table)
    run("results", "-o", package := tmp_path / "out.gpkg")
    with closing(sqlite3.connect(package)) as connection:
        connection.execute("ALTER TABLE depths ADD lab_carbon")
    assert_kept(package)


@pytest.mark.parametrize("kind", ["csv", "gpkg"])
def test_means_and_stocks_are_replaced_too(kind):
    for words in ("--means 0-30", "--stocks 0-30 --carbon carbon --bulk-density 1.2", ""):
        run("results", *words.split(), "-o", f"out.{kind}")

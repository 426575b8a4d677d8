import re
import shutil
import subprocess
import sys

import openpyxl
import pytest

from soilprobe_edge.domain.position import Position
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.results import wording
from soilprobe_edge.results.charts import map_chart
from soilprobe_export.writers import geopackage
from tests.edge.probes import sql
from tests.edge.results.logs import add_core, table
from tests.support import refusal, require, run

SUMMARIES = "--means 0-30 --stocks 0-30 --carbon carbon --bulk-density 1.2"
FORMULA, NOTE = "=1+1", "{=A1}<script>é"


@pytest.fixture
def data(tmp_path):
    add_core(tmp_path, "007", {(0, 10): 3, (10, 30): 1.5}, field="north", at=(52.5, -1.25), flags=["moist"])
    add_core(tmp_path, FORMULA, {(0, 30): 2}, field="south", at=(-33.9, 151.2), day="2026-05-03", note=NOTE)
    add_core(tmp_path, "lost", {(0, 30): None}, field="south", day="2026-05-05")
    return tmp_path


def written(data, name, options=""):
    run("results", "-o", data / name, *options.split(), "--data", data)
    return data / name


def ogrinfo(*arguments):
    require(shutil.which("ogrinfo"), "ogrinfo, of gdal-bin, is not installed")
    result = subprocess.run(["ogrinfo", "-ro", *arguments], capture_output=True, text=True, check=True)
    assert result.stderr == ""
    head, *features = result.stdout.split("OGRFeature")
    return head, [{line.strip() for line in feature.splitlines()} for feature in features]


@pytest.mark.parametrize("name", ["map.geojson", "map.gpkg"])
def test_gdal_reads_the_positions_and_fields(data, name, monkeypatch):
    monkeypatch.setattr(geopackage, "_BATCH_SIZE", 3)
    head, (top, _, formula, lost) = ogrinfo(written(data, name), "depths")
    assert 'ID["EPSG",4326]' in head
    assert "Geometry: Point" in head
    assert top >= {
        "POINT (-1.25 52.5)",
        "core (String) = 007",
        "bottom_cm (Real) = 10",
        "carbon (Real) = 3",
        "carbon_low (Real) = 2.5",
        "carbon_high (Real) = 3.5",
        "flags (String) = moist",
        "units (String) = carbon=%",
    }
    assert formula >= {"POINT (151.2 -33.9)", f"core (String) = {FORMULA}", f"core_notes (String) = {NOTE}"}
    assert lost >= {"carbon (Real) = (null)", "status (String) = rejected", "emulated (String) = no"}
    assert not any("POINT" in line for line in lost)


def test_a_geopackage_has_a_layer_a_table(data):
    package = written(data, "map.gpkg", SUMMARIES)
    assert ogrinfo(package, "means")[1][0] >= {"carbon (Real) = 2", "POINT (-1.25 52.5)"}
    assert "stock_t_ha (Real) = 72" in ogrinfo(package, "stocks")[1][1]


@pytest.mark.parametrize("name", ["map.geojson", "map.gpkg"])
def test_a_target_named_like_a_column_keeps_its_values(tmp_path, name):
    add_core(tmp_path, "A", {(0, 10): (1.5, 2.5)}, units={"Field": None, "fid": None}, field="north")
    [feature] = ogrinfo(written(tmp_path, name), "depths")[1]
    assert feature >= {"Field (Real) = 1.5", "fid_ (Real) = 2.5", "field_ (String) = north"}


def test_a_workbook_has_numbers_as_numbers_and_text_as_text(data):
    book = openpyxl.load_workbook(written(data, "farm.xlsx", SUMMARIES))
    assert book.sheetnames == ["depths", "means", "stocks"]
    header, top, _, formula, _ = book["depths"].values
    assert top[:7] == ("007", 0, 10, 3, 2.5, 3.5, "moist")
    assert (formula[0], formula[header.index("core_notes")]) == (FORMULA, NOTE)
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    assert book["stocks"]["D3"].value == pytest.approx(72)


@pytest.mark.parametrize(("kind", "library"), [("xlsx", "xlsxwriter"), ("gpkg", "pyogrio.raw")])
def test_without_the_extra_a_heavy_format_says_how_to_get_it(data, monkeypatch, kind, library):
    monkeypatch.setitem(sys.modules, library, None)
    for writer in ("writers.workbook", "writers.geopackage", "geography.layers"):
        monkeypatch.delitem(sys.modules, f"soilprobe_export.{writer}", raising=False)
    assert "pip install '.[host]'" in refusal("results", "-o", data / f"out.{kind}", "--data", data)


@pytest.mark.parametrize(
    ("options", "cores"),
    [
        ("--core 007 --core lost", {"007", "lost"}),
        ("--field south", {f"'{FORMULA}", "lost"}),
        ("--date 2026-05-03", {f"'{FORMULA}"}),
        ("--field south --since 2026-05-04", {"lost"}),
        ("--until 2026-05-02", {"007"}),
    ],
)
def test_filters(data, options, cores):
    assert {name for (name,) in table(data, options, "core")} == cores


def test_practice_is_left_out_beside_real_cores_unless_it_is_named(data):
    add_core(data, "practice", {(0, 30): 9}, day="2026-06-01", emulated=True)
    everything = run("results", "--data", data)
    assert "practice" not in everything.stdout
    assert "Emulated cores left out: 1." in everything.stderr
    assert table(data, "--core practice --core lost", "emulated") == [("no",), ("yes",)]
    assert table(data, "--date 2026-06-01", "core") == [("practice",)]


def test_one_column_never_holds_two_units(data):
    add_core(data, "later", {(0, 30): 20}, units={"carbon": "g/kg"})
    assert "carbon is in both % and g/kg" in refusal("results", "--data", data)
    assert table(data, "--core later", "carbon", "units") == [("20", "carbon=g/kg")]


def test_a_core_begun_before_the_gps_was_heard_is_dated_by_its_scans(data):
    sql(
        data,
        "UPDATE entries SET time = '2020-01-01T12:00:00+00:00', time_source = 'untrusted' WHERE kind = 'cores'",
    )
    assert table(data, "--date 2026-05-05", "core") == [("lost",)]


def test_a_filter_that_matches_nothing_is_refused(data):
    assert "no core with field west" in refusal("results", "--field", "west", "--data", data)
    assert "no core with date from 2030-01-01" in refusal("results", "--since", "2030-01-01", "--data", data)


def test_one_misspelt_name_among_several_is_refused(data):
    assert "with name 07:" in refusal("results", "--core", "lost", "--core", "07", "--data", data)
    assert "with field soth:" in refusal("results", "--field", "north", "--field", "soth", "--data", data)


def test_the_report_is_whole_and_honest(data):
    add_core(data, "weak", {(0, 30): 4.25}, flags=["weak_model:carbon"])
    add_core(data, "practice", {(0, 30): None}, emulated=True)
    cores = " ".join(f"--core {name}" for name in ("007", FORMULA, "weak", "practice"))
    page = written(data, "report.html", f"{SUMMARIES} {cores}").read_text()
    words = " ".join(re.sub("<[^>]*>", " ", page).split())
    assert not re.search(r"<script|src=|href=", page)
    assert "{=A1}&lt;script&gt;é" in page
    assert page.count("Plan of core positions") == 2
    assert page.count("carbon by depth") == 3
    for wanted in (
        "0-30 cm 72.0 (54.0 to 90.0) 72.0 (54.0 to 90.0)",
        "Wetter than the model can serve",
        "Not a measurement: emulated instruments",
        "3.75 to 4.75 range only",
        "135 to 171 range only",
    ):
        assert wanted in words
    assert words.count("1 of the cores had no GPS position") == 2
    assert "4.25" not in words


def test_many_targets_are_split_into_tables_that_fit_a_page(tmp_path):
    add_core(tmp_path, "A", {(0, 10): (*range(11, 21),)}, units={f"t{n}": None for n in range(10)})
    tables = re.findall("<table>.*?</table>", written(tmp_path, "report.html").read_text(), re.DOTALL)
    assert [len(re.findall(r"<b>\d\d\.0</b>", one)) for one in tables] == [4, 4, 2]


def test_a_plan_has_north_up_and_one_scale_even_across_the_date_line():
    # At 60 degrees, a degree of longitude is half one of latitude.
    places = {"corner": (60, 179.999), "east": (60, -179.999), "north": (60.001, 179.999)}
    plan = map_chart([(name, Position(*place)) for name, place in places.items()])
    assert plan.points == [(45, 285, "corner"), (285, 285, "east"), (45, 45, "north")]
    assert (plan.bar_label, plan.bar_length) == ("20 m", pytest.approx(240 * 20 / 111.2, abs=0.1))


def test_every_flag_of_a_model_has_plain_words(synthetic_bundle):
    flags = Model.open(synthetic_bundle).manifest.flags
    assert len(flags) > 3
    assert [said for said in wording.warnings(flags) if said.startswith("Flagged as")] == []

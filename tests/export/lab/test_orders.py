"""`select` as a lab order, and the log as a library with the lab's values."""

import io
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import soilprobe
from soilprobe_edge.log.reader import read_log
from soilprobe_export.adaptation.selection import Candidates
from tests.browser import CHROMIUM, open_chromium
from tests.edge.probes import sql
from tests.export.lab.seasons import add, filled_in, sheet
from tests.export.libraries import bands_of, saved, synthetic_table
from tests.support import csv_rows, refusal, require, run

READ = ["--quantity", "reflectance"]
BY_DEPTH = ["core", "top_cm", "bottom_cm"]


def order(*options, source="data"):
    return csv_rows(run("select", source, *options).stdout)


def by_bag(library, column="carbon_pct"):
    return {bag: cell for bag, cell in zip(library.text("bag"), library.text(column), strict=True) if cell}


def test_an_order_comes_back_as_it_stands_in_two_batches_and_trains_with_no_option(farm):
    for _ in range(2):
        run("select", "data", "-n", 12, "--audit", 4, "-o", "order.csv")
    assert Path("order.csv").read_text().partition("\n")[0] == (
        "id,bag,field,survey,core,top_cm,bottom_cm,latitude,longitude,purpose,inclusion_probability,"
        "carbon_pct,clay_pct,ph"
    )
    assert sql(farm, "SELECT count(*) FROM lab_orders") == [(1,)]
    values = filled_in("order.csv", "1.csv", rows=slice(9)) | filled_in(
        "order.csv", "2.csv", rows=slice(9, None)
    )
    assert by_bag(soilprobe.read_library("data", lab=["1.csv", "2.csv"])) == values
    assert "1.csv is not an empty order" in refusal("select", "data", "-n", 1, "-o", "1.csv")

    run("surveys", "name", "repeat", "--since", "2026-01-01")  # The sheets still say 2026.
    run("lab", "add", "1.csv", "2.csv")
    library = soilprobe.read_library("data")
    assert (by_bag(library), library.samples.unit("carbon_pct")) == (values, "%")
    assert Counter(library.samples.surveys) == {"2025": 8, "repeat": 16}
    assert Counter(library.text("purpose")) == {"calibration": 12, "audit": 4, "": 8}
    with read_log(farm) as log:
        bags = [layer.bag for core in log.cores() for layer in log.profile(core).layers if layer.bag]
    assert [bag.inclusion_probability for bag in bags if bag.purpose == "audit"] == [4 / 24] * 4
    trained = run(
        "train",
        "data",
        "--target",
        "carbon_pct",
        "--method",
        "plsr",
        "--interval",
        40,
        "--jobs",
        1,
        "-o",
        "m",
    )
    assert "carbon_pct: 16 values" in trained.stderr

    assert values.keys().isdisjoint(row["bag"] for row in order("-n", 5, "--audit", 3))
    assert "cannot choose 9 of 8 samples" in refusal("select", "data", "-n", 9)
    assert len(order("-n", 9, "--target", "clay_pct")) == 9


def test_a_sheet_of_analysed_samples_is_left_out_too(farm):
    run("select", "data", "-n", 12, "-o", "order.csv")
    done = filled_in("order.csv", "done.csv", rows=slice(10))
    assert done.keys().isdisjoint(row["bag"] for row in order("-n", 14, "--lab", "done.csv"))


def test_it_chooses_by_field_and_survey_and_tells_cores_of_one_name_apart(farm):
    rows = order("-n", 8, "--field", "NORTH", "--survey", "2026")
    assert {(row["field"], row["survey"]) for row in rows} == {("north", "2026")}
    assert "no core with survey 2024: use 2025 or 2026" in refusal(
        "select", "data", "-n", 1, "--survey", 2024
    )
    cores = Counter(
        (row["field"], row["survey"], row["core"]) for row in order("-n", 2, "--audit", 3, "--group", "core")
    )
    assert list(cores.values()) == [2] * 5


@pytest.mark.parametrize("by", [{"core_depths": BY_DEPTH}, {}], ids=["depth", "id"])
def test_a_sheet_joins_only_the_scans_of_its_field_and_survey(farm, by):
    def joined(columns, cells):
        lab = sheet(f"id,core,top_cm,bottom_cm,c{columns}\nc1 0-10,c1,0,10,2{cells}\n")
        library = soilprobe.read_library("data", lab=lab, **by)
        assert len(set(library.ids)) == 24
        return [name for name, cell in zip(library.ids, library.text("c"), strict=True) if cell]

    assert joined(",field", ",South") == ["south 2026 c1 0-10"]
    assert joined(",field,date", ",north,2025-06-20") == joined(",survey", ",2025") == ["north 2025 c1 0-10"]
    for columns, cells, message in [
        ("", "", "could be that of"),
        (",field", ",north", r"\(field north, survey 2025\) or \(field north, survey 2026\)"),
        (",field", ",west", "is from another field or survey"),
        (",year", ",2019", "is from another field or survey"),
    ]:
        with pytest.raises(soilprobe.SoilprobeError, match=message):
            joined(columns, cells)


def test_a_table_with_the_same_cores_in_two_fields_is_joined_by_field():
    scans = sheet(
        "field,core,top_cm,bottom_cm,400,404\nnorth,c1,0,10,0.1,0.2\nsouth,c1,0,10,0.2,0.3\n", "s.csv"
    )
    lab = sheet("field,core,top_cm,bottom_cm,c\nsouth,c1,0,10,2\nnorth,c1,0,10,1\n")
    library = soilprobe.read_library(scans, "reflectance", lab=lab, core_depths=BY_DEPTH)
    assert (library.ids, library.text("c")) == (["north c1 0-10", "south c1 0-10"], ["1", "2"])


def test_one_sheet_that_joins_nothing_is_refused_among_several(farm):
    good, stray = sheet("id,c\nnorth 2025 c1 0-10,1\n"), sheet("id,c\nx,1\n", "stray.csv")
    assert "no row of stray.csv matches" in refusal("select", "data", "-n", 1, "--lab", good, "--lab", stray)


def test_a_limit_in_the_log_is_settled_by_the_options_of_training(farm):
    add("id,P\nnorth 2025 c1 0-10,<3\n")
    assert np.isnan(soilprobe.read_library("data").values("P")[0])
    assert soilprobe.read_library("data", below_limit="half").values("P")[0] == 1.5


@pytest.mark.parametrize("method", ["variance", "kennard-stone"])
def test_choosing_given_some_goes_on_where_choosing_them_stopped(method):
    candidates = Candidates(soilprobe.read_library(synthetic_table(60), "reflectance"))
    every = np.ones(60, bool)
    whole = candidates.choose(10, method, among=every, given=~every)
    given = np.isin(np.arange(60), whole[:6])
    rest = candidates.choose(4, method, among=~given, given=given)
    ignoring = candidates.choose(4, method, among=~given, given=~every)
    assert len({*rest} & {*whole[6:]}) >= 3 > len({*ignoring} & {*whole[6:]})


def test_a_sample_is_no_likelier_to_be_chosen_for_being_scanned_twice():
    table = synthetic_table(60)
    again = table[::3].copy()
    again[bands_of(table)] *= 1.0001
    once, twice = (
        soilprobe.select(one, 8, quantity="reflectance") for one in (table, pd.concat([table, again]))
    )
    assert once.id.tolist() == twice.id.tolist()


def test_the_audit_gives_every_sample_its_stated_chance_and_is_spread():
    table = synthetic_table(20).drop(columns="core_id").assign(field=["a"] * 10 + ["b"] * 10)
    library = soilprobe.read_library(table, "reflectance")
    draws = [soilprobe.select(library, audit=6, seed=seed) for seed in range(80)]
    assert {*pd.concat(draws).inclusion_probability} == {0.3}
    shares = pd.concat(draws).id.value_counts() / len(draws)
    assert len(shares) == 20 and (shares - 0.3).abs().max() < 3.5 * np.sqrt(0.3 * 0.7 / len(draws))
    in_one_field = [(draw.field == "a").sum() for draw in draws]
    assert np.var(in_one_field) < 0.5 * (6 * 0.25 * 14 / 19)  # That of a simple random sample.


def test_a_plain_table_still_gives_just_its_ids():
    scans = saved(synthetic_table(12).drop(columns="core_id"), "scans.csv")
    assert list(order("-n", 2, *READ, source=scans)[0]) == ["id"]
    assert "give -n, --audit or both" in refusal("select", scans, *READ)


def test_printed_labels_scan_as_their_bags(farm):
    zxing = pytest.importorskip("zxingcpp")
    require(CHROMIUM, "Chromium is not installed")
    sql(farm, "UPDATE cores SET field = '<b>Łąka</b> ' || field")
    for _ in range(2):
        rows = order("-n", 22, "--labels", "labels.html")
    with open_chromium() as browser:
        page = browser.new_page(viewport={"width": 794, "height": 1123}, device_scale_factor=2)
        page.set_content(Path("labels.html").read_text("utf-8"))
        assert page.get_by_text("<b>Łąka</b>").count() == 22
        codes = zxing.read_barcodes(Image.open(io.BytesIO(page.screenshot(full_page=True))))
        assert b"/Count 2" in page.pdf(prefer_css_page_size=True)
    assert sorted(code.text for code in codes) == sorted(row["bag"] for row in rows)
    add(f"Client ref,carbon_pct\n{codes[0].text.lower()},2\n")
    assert by_bag(soilprobe.read_library("data")) == {codes[0].text: "2"}
    assert "is not earlier labels" in refusal(
        "select", "data", "-n", 1, "--labels", sheet("<p>mine", "mine.html")
    )

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import soilprobe
from soilprobe_export.reports.client_words import rounded
from tests.browser import CHROMIUM, open_chromium, printed_pages
from tests.export.places.farm import cores, geojson
from tests.export.surveys.tables import MEANS, measured, saved, scanned
from tests.support import refusal, require, run


def words_of(path):
    page = re.sub("<style>.*</style>", "", Path(path).read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(re.sub("<[^>]*>", " ", page).replace("\N{WORD JOINER}", "").split())


def test_fifty_cores_take_four_pages_with_the_answer_on_the_first():
    require(CHROMIUM, "Chromium is not installed")
    places = cores(50).drop(columns=["top_cm", "bottom_cm"]).assign(bulk_density_g_cm3=1.2)
    layers = [
        places.assign(top_cm=top, bottom_cm=top + 15, oc_pct=places.ph / (2 + top / 15))
        for top in (0, 15, 30)
    ]
    probe = [
        one.assign(oc_pct_low=0.0, oc_pct_high=9.0, oc_pct_lab=one.oc_pct[:12] + one.noise[:12] / 20)
        for one in layers
    ]
    table = soilprobe.survey(
        pd.concat(probe),
        stocks="0-30",
        carbon="oc_pct",
        baseline=pd.concat(layers),
        boundary=geojson(Path("farm.geojson")),
        report="report.html",
        client="<b>Łąka & Sons</b>",
    )
    stock = table.iloc[0]
    with open_chromium() as browser:
        page = browser.new_page(viewport={"width": 658, "height": 994})  # A4, less its margins.
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(Path("report.html").absolute().as_uri())
        page.emulate_media(media="print")
        assert printed_pages(page) <= 4
        assert page.locator("h2:text('What it rests on') + ul").bounding_box()["y"] < 900
        assert page.evaluate("document.documentElement.scrollWidth") <= 658
        pictures = page.eval_on_selector_all(
            "img", "all => all.filter(one => one.naturalWidth).map(one => one.alt)"
        )
        text = " ".join(page.inner_text("body").split())
    assert len(asked) == 1
    assert [title.split(",")[0] for title in pictures] == [
        "Carbon stock",
        "The mean profile",
        "The lab against the probe",
    ]
    for wanted in (
        "For <b>Łąka & Sons</b>",
        f"{stock['mean']:.0f} t/ha 90 % interval: {stock.low:.0f} to {stock.high:.0f}",
        "A gain, on equivalent mass",
        "samples from 12 cores",
    ):
        assert wanted in text
    assert not re.search(r"oc_pct|_t_ha|\bc49\b", text)


def test_each_core_is_listed_only_on_request_and_unchecked_scans_are_called_so():
    table = saved(scanned([1, 2, np.nan, 3], synthetic_soil="yes").assign(oc_pct_lab=np.nan))
    run("survey", table, *MEANS, "--report", "report.html")
    words = words_of("report.html")
    assert "c2" not in words
    for wanted in (
        "Not checked by a lab",
        "Not a measurement: synthetic soil",
        "Left out (no values at 0-30 cm): c3",
    ):
        assert wanted in words
    run("survey", table, *MEANS, "--report", "report.html", "--appendix", "--title", "Mill farm")
    assert re.search("^Mill farm .* c1 1.00 c2 2.00 c3 . c4 3.00$", words_of("report.html"))


def test_a_farms_report_says_which_fields_its_total_leaves_out():
    fields = {"a": [1, 2], "b": [2, 4], "lone": [3], "new": [1, 2]}
    now = pd.concat(measured(values, field=name, area_ha=5) for name, values in fields.items())
    stocks = {"stocks": "0-30", "carbon": "oc_pct", "bulk_density": 1}
    soilprobe.survey(now, baseline=now[now.field != "new"], report="report.html", **stocks)
    words = words_of("report.html")
    for wanted in (
        "900 t of carbon on 15.0 ha",
        "Leaves out lone (whole farm)",
        "Leaves out lone, new (whole farm)",
    ):
        assert wanted in words


def test_a_report_replaces_no_page_of_the_users():
    Path("mine.html").write_text("<!doctype html><title>Mine</title>")
    assert "not an earlier report" in refusal(
        "survey", saved(measured([1, 2])), *MEANS, "--report", "mine.html"
    )
    assert "Mine" in Path("mine.html").read_text()


@pytest.mark.parametrize(
    ("number", "error", "written"),
    [
        (69.097, 2.5, "69.1"),
        (1.6724, 0.057, "1.67"),
        (1863.4, 104, "1,860"),
        (6.4312, 0.004, "6.431"),
        (-0.001, 3, "0.0"),
    ],
)
def test_a_figure_has_the_digits_that_its_error_allows(number, error, written):
    assert rounded(number, error) == written

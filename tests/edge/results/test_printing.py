"""A field of fifty cores on paper."""

import re
from itertools import combinations

import numpy as np
import pytest

from tests.browser import CHROMIUM, open_chromium, printed_pages
from tests.edge.results.logs import add_core
from tests.support import require, run


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("fifty"), np.random.default_rng(0)
    for number in range(1, 51):
        layers = {
            (top, top + 20): (number / (top + 10), 20 + number) for top in range(0, 60 + number % 3 * 20, 20)
        }
        add_core(
            folder,
            f"The long meadow by the mill {number}",
            layers | {(0, 20): None} if number == 7 else layers,
            units={"oc_pct": "%", "clay_pct": "%"},
            field="north",
            at=tuple(random.uniform((52, -1), (52.004, -0.994))),
            flags=["unchecked", *["out_of_domain"] * (number % 9 == 0)],
        )
    return folder


def report(data, *options):
    return run("results", "--format", "html", "--data", data, *options).stdout


def test_it_takes_a_few_sheets_and_no_name_on_the_plan_covers_another(data):
    require(CHROMIUM, "Chromium is not installed")
    with open_chromium() as browser:
        page = browser.new_page()
        page.set_content(report(data, "--stocks", "0-30", "--carbon", "oc_pct", "--bulk-density", 1.2))
        labels = page.eval_on_selector_all(
            "text.core", "all => all.map(one => [one.textContent, one.getBoundingClientRect().toJSON()])"
        )
        assert printed_pages(page) <= 7
    assert len(labels) >= 45
    assert {name for name, _ in labels} <= set(map(str, range(1, 51)))
    for (_, one), (_, other) in combinations(labels, 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
        assert across <= 0 or down < one["height"] / 5  # A line's box is taller than its digits.


def test_it_opens_with_a_summary_and_gives_the_operator_no_orders(data):
    page = report(data, "--means", "0-40")
    words = " ".join(re.sub("<[^>]*>", " ", page).split())
    assert "Clay, % 0-40 cm 49 45.9 21.0 to 70.0" in words[: words.index("Scans")]
    for finding in ("Unlike the calibration.", "The detector is saturated.", "Not checked against a lab"):
        assert words.count(finding) == 1
    assert not re.search("bag this|keep sunlight|To lift this|oc_pct", words)
    blocks = re.findall("<tbody>.*?</tbody>", page, re.DOTALL)
    assert [block.count("by the mill") for block in blocks] == [1] * 50


def test_a_few_cores_are_each_drawn_on_the_same_axes(data):
    page = report(data, *(f"--core=The long meadow by the mill {number}" for number in (1, 3, 50)))
    charts = re.findall(r'aria-label="oc_pct by depth.*?</g>', page, re.DOTALL)
    assert len(charts) == 4
    assert len(set(charts)) == 1

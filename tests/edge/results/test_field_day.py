"""What to bag, and the field's running mean."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import soilprobe
from soilprobe import corrections
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.results.bags import chores, open_chores
from soilprobe_edge.results.running import running_means
from tests.edge.results.logs import add_core, table
from tests.support import csv_rows, run


def listed(data):
    with read_log(data) as log:
        return open_chores(log, log.cores())


def test_spoilt_depths_are_to_scan_again_and_odd_ones_to_bag_until_ticked(tmp_path):
    add_core(tmp_path, "A", {(0, 10): 2, (10, 20): None}, flags=("out_of_domain",), field="north", at=(52, 1))
    add_core(tmp_path, "B", {(0, 10): 2}, flags=("white_drifted", "out_of_domain"))
    again, bag, drifted = listed(tmp_path)
    assert (again.result.depth, again.bag, again.reason) == ((10, 20), None, "the detector is saturated")
    assert (bag.result.depth, drifted.bag) == ((0, 10), None)
    assert corrections.bags(tmp_path).empty

    run("amend", "A", "--depth", "0", "--bagged", "--data", tmp_path)
    assert [chore.bag for chore in listed(tmp_path)] == [None, None]
    [row] = csv_rows(run("bags", "--data", tmp_path).stdout)
    assert (row["bag"], row["purpose"], row["carbon"]) == (bag.bag.id, bag.bag.purpose, "")
    soilprobe.lab_add(corrections.bags(tmp_path).assign(carbon=2.25), tmp_path)
    assert table(tmp_path, "", "carbon_lab") == [("2.25",), ("",), ("",)]
    run("amend", "A", "--depth", "0", "--not-bagged", "--data", tmp_path)
    assert corrections.bags(tmp_path).empty


@pytest.mark.parametrize(("flags", "chance"), [((), 0.05), (("unchecked",), 0.2)])
def test_the_draw_takes_its_stated_share(tmp_path, flags, chance):
    add_core(tmp_path, "A", {(0, 10): 2}, flags=flags)
    with read_log(tmp_path) as log:
        profile = log.profile(log.cores()[0])
        others = (replace(profile, core=replace(profile.core, id=f"{number}")) for number in range(4000))
        drawn = [chore.bag for other in others for chore in chores(log, other)]
    assert {bag[1:] for bag in drawn} == {("audit", chance)}
    assert len(drawn) / 4000 == pytest.approx(chance, rel=0.15)


def test_the_running_mean_is_of_one_field_and_survey_and_says_when_to_stop(tmp_path):
    def now():
        with read_log(tmp_path) as log:
            [mean] = running_means(log, log.cores(["0"])[0])
        return mean

    for name, other in {"a": {"field": "south"}, "b": {"day": "2025-05-01"}, "c": {"emulated": True}}.items():
        add_core(tmp_path, name, {(0, 30): 9}, **{"field": "north"} | other)
    add_core(tmp_path, "0", {(0, 10): 4, (10, 40): 1}, field="north")
    assert now()[2:8] == ((0, 30), 1, 2, None, None, 4)
    values = [2, 2.1, 1.9, 2.2, 1.8, 5]
    for name, value in enumerate(values[1:], 1):
        add_core(tmp_path, f"{name}", {(0, 30): value}, field="North")
    margin, mean = stats.t.ppf(0.95, 5) * stats.sem(values), now()
    assert (mean.mean, mean.high) == pytest.approx((2.5, 2.5 + np.hypot(margin, 0.5)), rel=1e-4)
    assert mean.more_cores == np.ceil(6 * (margin / 0.25) ** 2) - 6
    corrections.amend("5", tmp_path, exclude=True)
    assert (now().cores, now().more_cores) == (5, 0)


@pytest.mark.parametrize("missing", [(0, 10), (10, 20)])
def test_litter_fills_no_gap_in_the_soil_below(tmp_path, missing):
    soil = {(0, 10): 2, (10, 20): 1.5, (20, 30): 1} | {missing: None}
    add_core(tmp_path, "bare", soil)
    add_core(tmp_path, "wood", {(-4, 0): 30} | soil)
    bare, wood = table(tmp_path, "--means 0-30", "carbon", "missing")
    assert bare == wood

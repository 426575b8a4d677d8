from pathlib import Path

import numpy as np
import pytest

from soilprobe_edge.errors import InputError
from soilprobe_export.library.options import ReadOptions
from soilprobe_export.library.source import open_source
from soilprobe_export.maps.rates import read_rate_table


def table(text):
    Path("lime.csv").write_text(text.replace("|", "\n"), encoding="utf-8")
    return read_rate_table(open_source("lime.csv", ReadOptions()))


@pytest.mark.parametrize(
    "text",
    [
        "ph,clay,rate|<5.5,<25,3|<5.5,>=25,5|5.5-6.2,<25,1.5|5.5-6.2,>25,2|>6.2,any,0",
        "Lime||ph;clay;Lime (t/ha);note|>6,2;all;0;|"
        "<5,5;0-25 %;3;sand|below 5,5;25+;5;|5,5 to 6,2;≤25;1,5;|5,5\u20136,2;≥25;2;",
        "ph_min,ph_max,clay_from,clay_to,rate|,5.5,,25,3|,5.5,25,,5|5.5,6.2,0,25,1.5|5.5,6.2,25,100,2|6.2,,,,0",
        "ph \\ clay,<25,>25|<5.5,3,5|5.5-6.2,1.5,2|>6.2,0,0",
    ],
)
def test_every_way_of_writing_a_table_gives_its_rates(text):
    values = {"ph": np.array([5, 5, 5.5, 6.1, 6.2, np.nan]), "clay": np.array([24.9, 25, 10, 60, 10, 10])}
    np.testing.assert_array_equal(table(text).look_up(values), [3, 5, 1.5, 2, 0, np.nan])


def test_classes_for_rounded_values_meet_but_a_missing_class_stays_missing():
    rounded = table("ph,rate|<4.9,4|5.0-5.4,3|5.5-5.9,2|>=6.0,0")
    assert list(rounded.look_up({"ph": np.array([4.94, 5.44, 5.46, 5.96])})) == [4, 3, 2, 0]
    for text in ("ph,rate|4-5,3|6-7,1", "ph,rate|<5,3|>6,1"):
        assert np.isnan(table(text).look_up({"ph": np.array([5.4])}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ph,rate|<5.5,3|5-6,2", "row 2 and lime.csv, row 3 overlap"),
        ("ph,rate|<5.5,3|6-5.5,2", "give the lower first"),
        ("ph,rate|<5.5,3|05-Jun,2", "'05-Jun' is not a class of ph"),
        ("ph,clay,rate|<5.5,<25,3|,>25,2", "'' is not a class of ph"),
        ("ph,clay,rate|<5.5,10,3|>5.5,30,2", "plain numbers in both clay and rate"),
        ("ph,rate|<5.5,3|>5.5,", "row 3 has no rate"),
        ("ph,rate|<5.5,-3", "row 2 has no rate"),
        ("ph,rate", "not a table of rates"),
    ],
)
def test_a_table_that_is_not_clear_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        table(text)

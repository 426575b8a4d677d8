from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soilprobe_edge.domain.depth import Depth, parse_depth
from soilprobe_edge.errors import InputError
from soilprobe_edge.scanning.depths import even_step, find_depth, horizons_text, parse_depths


def test_depths_end_at_the_bottom():
    assert list(parse_depths("5:30:10")) == [(5, 15), (15, 25), (25, 30)]
    assert list(parse_depths("0:0.3:0.1")) == [(0, 0.1), (0.1, 0.2), (0.2, 0.3)]


@given(st.integers(0, 999), st.lists(st.integers(1, 999), min_size=2, max_size=2).map(sorted))
def test_depths_tile_the_core(top_mm, sizes_mm):
    step_mm, length_mm = sizes_mm
    depths = list(parse_depths(f"{top_mm / 10}:{(top_mm + length_mm) / 10}:{step_mm / 10}"))
    assert len(depths) == -(-length_mm // step_mm)
    assert (depths[0].top_cm, depths[-1].bottom_cm) == (top_mm / 10, (top_mm + length_mm) / 10)
    assert all(upper.bottom_cm == lower.top_cm for upper, lower in pairwise(depths))


def test_horizons_have_any_thickness_and_may_leave_gaps():
    plan = parse_depths("2Bt/C = 23.5 - 61 cm, Ap=0-23.5,70\u201390, R:90-91")
    assert list(plan.items()) == [((0, 23.5), "Ap"), ((23.5, 61), "2Bt/C"), ((70, 90), None), ((90, 91), "R")]
    assert {find_depth(plan, text) for text in ("2Bt/C", "23.5", "23.5-61 cm")} == {(23.5, 61)}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "0:100",
        "a:b:c",
        "10:0:5",
        "-5:10:5",
        "0:10:0",
        "0:10:100",
        "0:10-20",
        "0:inf:1",
        "nan:1:1",
        "0:1e308:0.1",
        "A=10-5",
        "0-7;5",
        "\0=0-1",
    ],
)
def test_senseless_depths_are_refused(text):
    with pytest.raises(InputError):
        parse_depths(text)


@pytest.mark.parametrize(
    ("text", "step"),
    [("5:30:10", 10), ("0.1:0.7:0.2", 0.2), ("0-5,5-15", None), ("0-5,10-15", None), ("A=0-5", None)],
)
def test_a_plan_can_be_given_again(text, step):
    plan = parse_depths(text)
    assert (even_step(plan), parse_depths(horizons_text(plan))) == (step, plan)


def test_an_overlap_and_an_ambiguous_name_are_named():
    with pytest.raises(InputError, match="A 0-10 cm and B 8-20 cm overlap"):
        parse_depths("A=0-10,B=8-20")
    with pytest.raises(InputError, match="'B' is not one depth"):
        find_depth(parse_depths("B=0-10,B=10-20"), "B")


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("10-20", (10, 20)),
        (" 10 to 20 CM", (10, 20)),
        ("10cm - 20cm", (10, 20)),
        ("10\u201320", (10, 20)),
        ("2,5-7.5", (2.5, 7.5)),
        ("-4-0", (-4, 0)),
        ("\u22124--2", (-4, -2)),
        ("15", (15, 15)),
        ("20-10", (20, 10)),
    ],
)
def test_a_written_depth_is_read_as_it_stands(text, ends):
    assert parse_depth(text) == ends


@pytest.mark.parametrize("text", ["", "10-", "1-2-3", "1,2,3", "10 20", "10-20 mm", "nan", "1e3", "Ap=0-5"])
def test_any_other_text_is_no_depth(text):
    with pytest.raises(InputError, match="cannot read the depth"):
        parse_depth(text)


def test_depths_that_only_touch_do_not_overlap():
    depth = Depth(10, 30)
    assert (depth.thickness, depth.middle) == (20, 20)
    assert [depth.overlap(Depth(0, bottom)) for bottom in (10, 15, 40)] == [None, (10, 15), (10, 30)]

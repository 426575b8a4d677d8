import re
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import example, given, settings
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


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Ap: 0\u201323; Bt: 23\u201361; C: 61\u201390", "Ap=0-23, Bt=23-61, C=61-90"),
        ("Ap:0-23 Bt:23-61", "Ap=0-23, Bt=23-61"),
        ("Ap=0-22,5 Bt=23-61", "Ap=0-22.5, Bt=23-61"),
        ("Ap=0-22,2Bt=22-61", "Ap=0-22, 2Bt=22-61"),
        ("Ap 0-23,\u00a0Bt 23-61,", "Ap=0-23, Bt=23-61"),
        ("Ap - 0 to 23 cm\nLayer 2: 23-61", "Ap=0-23, Layer 2=23-61"),
        ("0-5 5-15 15-30", "0-5, 5-15, 15-30"),
        ("0:5:2,5", "0-2.5, 2.5-5"),
        ("L -6--4, O -4-0, A 0-7,5", "L=-6--4, O=-4-0, A=0-7.5"),
    ],
)
def test_depths_are_read_as_people_type_them(text, meant):
    assert horizons_text(parse_depths(text)) == meant


@pytest.mark.parametrize(
    "text",
    [
        "0-10 Ap, 10-20 Bt",
        "0-10-20",
        "1-2,8,5-23",
        "0-4 in 4-8",
        "0-100 mm",
        "0-10 15 20-30",
        "0-5, 0-5",
        "-4-10",
        "A 0-5, B",
    ],
)
def test_depths_that_are_not_wholly_understood_are_refused(text):
    with pytest.raises(InputError):
        parse_depths(text)


@st.composite
def typed_plans(draw):
    """Each layer is typed in a style of its own, but with one decimal mark throughout."""
    halves = sorted(draw(st.sets(st.integers(0, 240), min_size=2, max_size=6)))
    ends = (
        [-4.0, 0.0, *(half / 2 for half in halves if half)]
        if draw(st.booleans())
        else [n / 2 for n in halves]
    )
    mark, plan, text = draw(st.sampled_from(".,")), {}, ""
    for depth in pairwise(ends):
        name = plan[depth] = draw(
            st.sampled_from([None, None, "Ap", "Bt1", "2Bt", "B/C", "top soil", "\u0410\u043f"])
        )
        top, bottom = (f"{end:g}".replace(".", mark) for end in depth)
        text += name + draw(st.sampled_from([" ", "=", ":", ": ", " = "])) if name else ""
        text += top + draw(st.sampled_from(["-", " - ", "\u2013", " to "])) + bottom
        text += draw(st.sampled_from(["", "", "cm", " cm"]))
        text += draw(st.sampled_from([",", ", ", ";", "; ", " ", "\n", "\u00a0"]))
    return plan, text


@settings(max_examples=300)
@given(typed_plans())
@example(({(0, 1): None, (1, 2): None, (2, 2.5): "Ap"}, "0-1,1 - 2 Ap=2-2,5"))
def test_typed_depths_are_read_as_meant_or_refused(typed):
    plan, text = typed
    try:
        read = parse_depths(text)
    except InputError:
        # Only a comma that parts two layers without a space can be in doubt.
        assert re.search(r"\d,\d", text)
    else:
        assert read == plan


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"0125-,.;:= ", "10", "0-5", "5-15", "Ap", "cm", "to"])).map("".join))
def test_any_text_is_refused_or_gives_depths_that_go_down(text):
    with suppress(InputError):
        plan = parse_depths(text)
        assert all(upper.bottom_cm <= lower.top_cm for upper, lower in pairwise(plan))
        assert all(depth.thickness > 0 for depth in plan)

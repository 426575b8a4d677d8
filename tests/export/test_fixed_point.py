import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from soilprobe import Preprocess
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.absorbance import LARGEST_INPUT, to_absorbance, to_fixed_point
from soilprobe_edge.spectra.grid import Grid, Segment
from soilprobe_edge.spectra.resampling import Resampler
from soilprobe_export.preprocessing import stages
from soilprobe_export.preprocessing.integer_graph import Features
from soilprobe_export.preprocessing.recipes import PAPER_RECIPES, parse_recipe
from soilprobe_export.preprocessing.spec import Spec
from tests.export import integer_reference

RECIPES = [*PAPER_RECIPES, "raw", "bin(size=8)", "snv+sg(w=31,p=4,m=2)+bin(size=3)", "d2+detrend+snv"]
PROBE = Grid.of_probe()


@cache
def features_of(recipe, grid=PROBE):
    return Features(Spec.design(grid, [recipe]))


def assert_bit_identical(features, spectra):
    spec = json.loads(features.spec.to_json())
    expected = [integer_reference.features(spec, spectrum) for spectrum in spectra]
    assert features.integers(np.array(spectra)).tolist() == expected


@st.composite
def awkward_spectra(draw, bands=PROBE.bands):
    values = st.integers(-LARGEST_INPUT, LARGEST_INPUT) | st.sampled_from([LARGEST_INPUT, -LARGEST_INPUT])
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    contrast = draw(st.sampled_from([0, 1, 1000, LARGEST_INPUT, 2**50]))  # flat to full scale on every band
    spectrum = draw(values) + random.integers(-contrast, contrast + 1, bands)
    for band, value in draw(st.lists(st.tuples(st.integers(0, bands - 1), values), max_size=2)):
        spectrum[band] = value
    return spectrum.clip(-LARGEST_INPUT, LARGEST_INPUT)


@pytest.mark.parametrize("recipe", RECIPES)
@given(spectrum=awkward_spectra())
def test_flat_spiked_and_full_scale_spectra_are_bit_identical(recipe, spectrum):
    assert_bit_identical(features_of(recipe), [spectrum])


@pytest.mark.parametrize("recipe", RECIPES)
def test_real_spectra_are_bit_identical(recipe, shared):
    table = pd.read_csv(shared / "data/libraries/geeves.csv.gz", nrows=25).loc[:, "350":]
    absorbance, _ = to_absorbance(Resampler(table.columns.to_numpy(float), PROBE)(table.to_numpy()))
    assert_bit_identical(features_of(recipe), to_fixed_point(absorbance)[0])


STEPS = st.sampled_from(
    [
        "d1",
        "d2(lag=3)",
        "gapder(m=2,w=3,s=3)",
        "sg(w=7,p=5,m=3)",
        "movav(w=3)",
        "bin(size=2)",
        "thin(every=2)",
        "snv",
        "detrend",
    ]
)


@given(steps=st.lists(STEPS, min_size=1, max_size=4), short=st.integers(1, 30), data=st.data())
@settings(max_examples=150)
def test_any_chain_on_any_segments_is_bit_identical(steps, short, data):
    grid = Grid(4.0, (Segment(400.0, short), Segment(1100.0, 90)))
    features = Features(Spec.design(grid, ["+".join(steps), "raw"]))
    assert_bit_identical(features, [data.draw(awkward_spectra(grid.bands))])


@pytest.mark.parametrize("recipe", ["sg", "d2", "d2+gap", "sg(w=31,p=4,m=2)"])
def test_the_worst_input_reaches_the_bound_without_overflow(recipe):
    features = features_of(recipe)
    stage = features.spec.chains[0].stages[0]
    spectrum = np.resize(np.sign(stage.taps), PROBE.bands) * LARGEST_INPUT
    assert_bit_identical(features, [spectrum, -spectrum])
    assert features.integers(spectrum[None]).max() >= stage.output.bound - 1


def test_the_longest_segment_is_bit_identical():
    grid = Grid(0.25, (Segment(400.0, stages.MAX_SEGMENT_BANDS),))
    alternating = np.resize([LARGEST_INPUT, -LARGEST_INPUT], grid.bands)
    one_count = np.eye(1, grid.bands, dtype=np.int64)[0]
    assert_bit_identical(
        features_of("d1+snv+detrend", grid), [alternating, one_count, alternating * one_count]
    )


def documented_error_bound(recipe, grid, spectrum):
    error, bits, before = 2.0**-25, 24, spectrum
    spec = Spec.design(grid, [recipe])
    chain = spec.chains[0]
    for count, (step, stage) in enumerate(zip(parse_recipe(recipe), chain.stages, strict=True), start=1):
        so_far = type(chain)(recipe, chain.first_bands, chain.input, chain.stages[:count], ())
        after = Features(Spec(grid, (so_far,)))(spectrum[None])[0]
        u, largest, n = 2.0**-stage.output.fraction_bits, abs(before).max(), len(before)
        match stage:
            case stages.Filter():
                tap_bits = stage.shift + stage.output.fraction_bits - bits
                error = float(sum(map(abs, step.taps))) * error + len(step.taps) * largest / 2**tap_bits + u
            case stages.Average():
                error += u
            case stages.Snv():
                error = (1 + abs(after).max()) * (2 * error / before.std(ddof=1) + n / 2**28) + u
            case stages.Detrend():
                error = 4 * error + 8 * largest * n**0.5 / 2**stage.shift + 4 * u
        bits, before = stage.output.fraction_bits, after
    return error


PROSPECTR = {
    "diff1": "d1",
    "diff2": "d2",
    "diff1_lag5": "gap(lag=5)",
    "gapder_m1_w1_s1": "gapder(m=1,w=1,s=1)",
    "gapder_m1_w11_s5": "d1+gap",
    "gapder_m1_w5_s3_dw4": "d1+gap(w=5,s=3)",
    "gapder_m2_w1_s1": "gapder(m=2,w=1,s=1)",
    "gapder_m2_w11_s5": "d2+gap",
    "gapder_m2_w5_s3_dw4": "gapder(m=2,w=5,s=3)",
    "sg_m0_p3_w11": "sg",
    "sg_m0_p2_w21": "sg(p=2,w=21)",
    "sg_m1_p1_w3": "sg(m=1,p=1,w=3)",
    "sg_m1_p2_w11": "sg(m=1,p=2)",
    "sg_m1_p2_w11_dw4": "sg(m=1,p=2)",
    "sg_m2_p2_w3": "sg(m=2,p=2,w=3)",
    "sg_m2_p3_w15": "sg(m=2,w=15)",
    "sg_m2_p3_w15_dw4": "sg(m=2,w=15)",
    "snv": "snv",
    "detrend_p2": "snv+detrend",
    "movav_w11": "movav",
    "binning_size8": "bin(size=8)",
    "chain_diff1_gap": "d1+gapder(m=1)",
    "chain_sg_snv_detrend": "sg+snv+detrend",
}


def read_reference(shared, name):
    table = pd.read_csv(shared / f"reference/preprocess/{name}.csv")
    return table.drop(columns="row")


@pytest.mark.parametrize(("name", "recipe"), PROSPECTR.items())
def test_features_match_prospectr_within_the_documented_bound(shared, name, recipe):
    given_spectra, reference = read_reference(shared, "input"), read_reference(shared, name)
    grid = Grid.spanning(given_spectra.columns.to_numpy(float))
    per_band = 4 ** int(re.search(r"_m(\d)", name)[1]) if name.endswith("dw4") else 1
    features = features_of(recipe, grid)

    for spectrum, expected in zip(given_spectra.to_numpy(), reference.to_numpy() * per_band, strict=True):
        bound = documented_error_bound(recipe, grid, spectrum)
        assert abs(features(spectrum[None])[0] - expected).max() <= bound
        assert bound < (2e-4 if "snv" in recipe else 2e-7)
    # prospectr names a bin after one of its bands; we give its centre.
    positions = features.spec.chains[0].positions[0]
    np.testing.assert_allclose(positions, reference.columns.to_numpy(float), atol=2 * ("bin" in recipe))


@pytest.mark.parametrize("recipe", ["d1", "d1+gap", "sg+d1", "sg(m=1)", "d2", "snv"])
def test_a_step_between_the_detectors_leaves_no_trace_in_derivatives(recipe):
    wavelengths = np.r_[np.linspace(397, 1023, 1800), np.linspace(1070, 2212, 250)]
    reflectance = np.where(wavelengths < 1050, 0.30, 0.35)
    absorbance, _ = to_absorbance(Resampler(wavelengths, PROBE)(reflectance[None]))
    assert not features_of(recipe)(absorbance).any()


def test_the_example_in_the_document_is_what_the_code_writes():
    document = (Path(__file__).parents[2] / "docs/fixed-point.md").read_text()
    example = re.search(r"```json\n(.*?)```", document, re.DOTALL)[1]
    assert json.loads(example) == json.loads(features_of("d1").spec.to_json())


def test_the_papers_two_part_names_are_single_steps():
    assert parse_recipe("d1+gap") == parse_recipe("gapder(m=1,w=11,s=5)")
    assert parse_recipe(" SG + d2+gap ") == parse_recipe("sg(w=11,p=3,m=0)+gapder(m=2)")
    assert parse_recipe("sg+gap") == parse_recipe("sg+d1(lag=10)")


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("msc", "'msc' is not a step"),
        ("sg+", "'' is not a step"),
        ("sg(w=10)", "w must be odd"),
        ("sg(w=3,p=3)", "m <= p < w"),
        ("sg(window=5)", "no setting window; it takes w, p, m"),
        ("gap(lag=999999999)", "at most 501"),
        ("sg(w=301)", "needs more bands"),
    ],
)
def test_a_bad_recipe_names_the_rule(recipe, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Spec.design(PROBE, [recipe])


def test_the_transformer_gives_the_graphs_features_and_refuses_what_would_be_clipped():
    absorbance = np.random.default_rng(0).uniform(0, 1, (3, PROBE.bands))
    transformer = clone(Preprocess(PROBE, "d1"))
    np.testing.assert_array_equal(transformer.fit_transform(absorbance), features_of("d1")(absorbance))
    with pytest.raises(InputError, match="beyond"):
        transformer.transform(absorbance * 100)

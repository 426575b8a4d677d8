import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soilprobe_bridge.detectors import STANDARD_DETECTORS
from soilprobe_edge.errors import CoverageError
from soilprobe_edge.spectra.absorbance import LARGEST_INPUT, to_absorbance, to_fixed_point
from soilprobe_edge.spectra.grid import Grid, Segment
from soilprobe_edge.spectra.resampling import Resampler

PROBE = Grid.of_probe()
PIXELS = np.concatenate([detector.wavelengths for detector in STANDARD_DETECTORS])


def test_the_default_grid():
    assert str(PROBE) == "400-1008, 1076-2208 nm"
    assert PROBE.bands == 437


@pytest.mark.parametrize("interval", [0.5, 2, 7, 30, 100])
def test_the_probe_covers_every_band_at_any_interval(interval):
    grid = Grid.of_probe(interval)
    assert grid.cut_to(PIXELS, whole_bands=True) == grid


def test_a_grid_is_cut_to_what_a_library_covers():
    nir = np.arange(1100.0, 2500, 2)
    assert str(PROBE.cut_to(nir, whole_bands=False)) == "1100-2208 nm"
    assert str(PROBE.cut_to(nir, whole_bands=True)) == "1104-2208 nm"


def test_nothing_is_invented_in_a_gap():
    wavelengths = np.r_[350:1350, 1400, 1451:2500].astype(float)
    assert str(PROBE.cut_to(wavelengths, whole_bands=False)) == "400-1008, 1076-1348, 1452-2208 nm"
    with pytest.raises(CoverageError, match="cover 350-1349, 1451-2499 nm, but the model needs 400-1008"):
        Resampler(wavelengths, PROBE)


@pytest.mark.parametrize("wavelengths", [np.r_[400:1000, 1000:2500:10], np.r_[400:900:0.5, 903:2500:0.5]])
def test_a_change_of_step_or_a_hole_under_a_band_wide_is_no_gap(wavelengths):
    assert len(Grid.spanning(wavelengths.astype(float)).segments) == 1


def test_a_band_is_the_mean_of_the_cells_inside_it():
    values = np.random.default_rng(0).random((3, 400))
    bands = Resampler(398.5 + np.arange(400), Grid(4.0, (Segment(400.0, 100),)))(values)
    np.testing.assert_allclose(bands, values.reshape(3, 100, 4).mean(axis=2), atol=1e-14)


def test_a_spectrum_on_the_grid_is_unchanged():
    values = np.random.default_rng(0).random((2, PROBE.bands))
    np.testing.assert_array_equal(Resampler(PROBE.centres, PROBE)(values), values)


@given(step=st.floats(0.3, 20), seed=st.integers(0, 1000))
def test_a_slope_stays_straight_from_any_uneven_sampling(step, seed):
    wavelengths = 330 + np.cumsum(np.random.default_rng(seed).uniform(step, 1.5 * step, int(2000 / step)))
    bands = Resampler(wavelengths, PROBE)(wavelengths[None] / 5000)
    np.testing.assert_allclose(bands[0], PROBE.centres / 5000, atol=1e-12)


def test_negative_pixels_are_averaged_before_the_logarithm():
    pixels = np.resize([0.03, -0.01], 400)[None]
    absorbance, floored = to_absorbance(
        Resampler(398.5 + np.arange(400), Grid(4.0, (Segment(400.0, 99),)))(pixels)
    )
    np.testing.assert_allclose(absorbance, 2.0)
    assert not floored.any()


def test_a_band_at_or_below_zero_takes_the_floor():
    absorbance, floored = to_absorbance(np.array([[0.1, 0.0], [0.1, -1.0], [0.1, 0.01]]))
    np.testing.assert_allclose(absorbance, [[1, 4], [1, 4], [1, 2]])
    assert floored.tolist() == [True, True, False]


def test_input_beyond_the_format_is_held_and_flagged():
    fixed, beyond = to_fixed_point(np.array([[1.5 / 2**24], [-1.5 / 2**24], [8.0], [-1e300], [np.inf]]))
    assert fixed.ravel().tolist() == [2, -1, LARGEST_INPUT, -LARGEST_INPUT, LARGEST_INPUT]
    assert beyond.tolist() == [False, False, True, True, True]

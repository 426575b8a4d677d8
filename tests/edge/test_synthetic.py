import numpy as np

from soilprobe_edge.synthetic import synthetic_cores

SOILS = synthetic_cores(0, 100, [5, 55])


def absorbance_at(nm):
    return -np.log10(SOILS.reflectance[:, np.searchsorted(SOILS.wavelengths, nm)])


def test_profiles_have_dark_carbon_rich_tops_and_a_clay_bulge():
    carbon, clay = SOILS.properties["carbon_pct"], SOILS.properties["clay_pct"]
    assert (carbon[::2] > carbon[1::2]).all()
    assert clay[1::2].mean() > 1.2 * clay[::2].mean()
    assert np.corrcoef(carbon, absorbance_at(700))[0, 1] > 0.7


def test_clay_deepens_the_2200_nm_band():
    depth = absorbance_at(2206) - absorbance_at(2260)
    assert np.corrcoef(SOILS.properties["clay_pct"], depth)[0, 1] > 0.7


def test_values_are_those_of_soil():
    assert 0.01 < SOILS.reflectance.min() < SOILS.reflectance.max() < 0.8
    np.testing.assert_allclose(sum(SOILS.properties[f"{part}_pct"] for part in ("sand", "silt", "clay")), 100)

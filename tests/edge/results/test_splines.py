import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.results.equal_area import EqualAreaSpline
from soilprobe_edge.results.hyman import hyman_spline
from soilprobe_edge.results.intervals import EVERY_DEPTH, fill_gaps
from tests.edge.results.logs import add_core, table


def reference(shared, name):
    return pd.read_csv(shared / f"reference/survey/{name}.csv")


def test_the_equal_area_spline_is_that_of_mpspline2(shared):
    expected = reference(shared, "spline_1cm").set_index("core_id")
    for name, core in reference(shared, "spline_input").groupby("core_id"):
        spline = EqualAreaSpline.fit(list(map(Depth, core.top_cm, core.bottom_cm)), core.oc_pct)
        # mpspline2 gives each centimetre the value at its top.
        np.testing.assert_allclose(spline(expected.top_cm[name])[:, 0], expected.oc_pct[name], rtol=1e-9)
        assert np.isnan(spline([core.top_cm.min() - 0.1, core.bottom_cm.max() + 0.1])).all()


def test_equivalent_mass_is_that_of_von_hadens_script(shared, tmp_path):
    given, expected = reference(shared, "esm_input"), reference(shared, "esm_output").set_index("ID")
    for name, core in given.groupby("ID"):
        layers = {(row.Upper_cm, row.Lower_cm): (row.SOC_pct, row.BD_g_cm3) for row in core.itertuples()}
        add_core(tmp_path, name, layers, units={"soc": "%", "bd": "g/cm3"})
    for name, wanted in expected.groupby("ID"):
        options = f"--core {name} --reference {wanted.Ref_ID.iloc[0]} --esm spline"
        options += " --stocks 0-10,0-30,0-50,0-100 --carbon soc --bulk-density bd"
        found = np.array(table(tmp_path, options, "esm_fine_earth_t_ha", "esm_stock_t_ha"), dtype=float)
        np.testing.assert_allclose(found / 100, wanted[["Cum_Min_Soil_g_cm2", "Cum_SOC_g_cm2"]], rtol=1e-7)


@given(st.lists(st.tuples(st.floats(1, 100), st.floats(0, 50)), min_size=1, max_size=8))
def test_hymans_spline_passes_through_its_points_and_never_falls(steps):
    x, y = np.cumsum([(0, 0), *steps], axis=0).T.tolist()
    assert hyman_spline(x, y, x) == pytest.approx(y, abs=1e-9)
    assert np.diff(hyman_spline(x, y, np.linspace(0, x[-1], 200))).min() > -1e-9


def test_a_gap_between_amounts_is_not_filled_with_less_than_none():
    layers = [(Depth(0, 10), [9.0, 8.0]), (Depth(10, 20), [0.0, -1.0]), (Depth(40, 50), [0.0, -1.0])]
    [(gap, (amount, signed))] = fill_gaps(layers, EVERY_DEPTH)
    assert (gap, amount) == (Depth(20, 40), 0)
    assert signed < -1

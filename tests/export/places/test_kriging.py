import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.spatial.distance import cdist

from soilprobe_export.geography.fields import Field
from soilprobe_export.maps import kriging
from soilprobe_export.maps.kriging import Kriging
from soilprobe_export.maps.picture import field_figure
from soilprobe_export.maps.surface import Surface, grid_for
from soilprobe_export.maps.variogram import CORRELATIONS, Variogram, fit_variogram
from tests.export.places.farm import NORTH, cores, degrees

FIELD = Field("North", shapely.transform(NORTH, degrees))


def simulated(count, seed=0):
    """With a partial sill of 3, a range of 60 m and a nugget of 1."""
    random = np.random.default_rng(seed)
    xy = random.random((count, 2)) * 600
    return xy, 50 + np.linalg.cholesky(3 * np.exp(-cdist(xy, xy) / 60) + np.eye(count)) @ random.normal(
        size=count
    )


def test_it_matches_gstat(shared):
    given, wanted = (
        pd.read_csv(shared / f"reference/survey/kriging_{part}.csv") for part in ("input", "output")
    )
    model = Kriging(
        given[["x", "y"]].to_numpy(), given.stock_t_ha.to_numpy(), Variogram("exponential", 150, 120, 40)
    )
    np.testing.assert_allclose(
        model.predict(wanted[["x", "y"]].to_numpy()), wanted[["stock_t_ha", "variance"]].T, 1e-6
    )


@pytest.mark.parametrize("model", CORRELATIONS)
def test_cross_validation_is_kriging_without_each_core(model):
    (xy, values), variogram = simulated(20), Variogram(model, 3, 150, 1)
    others = ~np.eye(20, dtype=bool)
    slow = np.hstack([Kriging(xy[rows], values[rows], variogram).predict(xy[~rows]) for rows in others])
    np.testing.assert_allclose(
        Kriging(xy, values, variogram).cross_validate(), [values - slow[0], slow[1]], 1e-8
    )


@pytest.mark.parametrize("nugget", [0, 0.011, 1])
@pytest.mark.parametrize("range_m", [3, 600])
def test_single_precision_keeps_five_digits(nugget, range_m):
    (xy, values), points = simulated(200), simulated(100, seed=1)[0]
    variogram = Variogram("matern", 1, range_m, nugget)
    rough, exact = (Kriging(xy, values, variogram, rough=rough).predict(points) for rough in (True, False))
    np.testing.assert_allclose([rough[0], np.sqrt(rough[1])], [exact[0], np.sqrt(exact[1])], 5e-5)


def test_many_cores_are_kriged_in_blocks_to_nearly_the_same_map(monkeypatch):
    (xy, values), points = simulated(700), simulated(200, seed=1)[0]
    in_blocks = Kriging(xy, values, Variogram("exponential", 3, 60, 1))
    monkeypatch.setattr(kriging, "_MOST_AT_ONCE", 700)
    whole = Kriging(xy, values, Variogram("exponential", 3, 60, 1))
    for ours, exact in (
        (in_blocks.predict(points), whole.predict(points)),
        (in_blocks.cross_validate(), whole.cross_validate()),
    ):
        assert np.mean(np.abs(ours[0] - exact[0]) / np.sqrt(exact[1])) < 0.01
        np.testing.assert_allclose(ours[1], exact[1], 0.01)


def test_the_fit_finds_a_known_variogram():
    lags = np.array([10.0, 30, 60, 120])
    fitted = np.mean(
        [fit_variogram(*simulated(400, seed))[0].semivariances(lags) for seed in range(4)], axis=0
    )
    np.testing.assert_allclose(fitted, 4 - 3 * np.exp(-lags / 60), 0.15)


def test_noise_seldom_has_skill_even_with_every_core_taken_twice():
    skilled = 0
    for seed in range(60):
        table = pd.concat([cores(15, seed)] * 2)
        skilled += Surface.fit(
            grid_for(FIELD), table[["longitude", "latitude"]].to_numpy(), table.noise.to_numpy()
        ).has_skill
    assert skilled <= 6


@pytest.mark.parametrize(
    ("target", "images", "words"), [("ph", 1, "Kriged from 50"), ("noise", 0, "no pattern")]
)
def test_a_figure_is_coloured_only_with_skill_and_no_labels_overprint(target, images, words):
    table = cores(50)
    names = [f"A long farm's name-{number}" for number in range(50)]
    figure, caption = field_figure(
        names, table[["longitude", "latitude"]].to_numpy(), table[target].to_numpy(), "$_", FIELD
    )
    figure.draw_without_rendering()
    axes = figure.axes[0]
    assert (len(axes.images), words in caption) == (images, True)
    texts = {text.get_text().strip() for text in axes.texts}
    assert "200 m" in texts
    assert len(texts & set(map(str, range(50)))) >= 48
    boxes = [text.get_window_extent() for text in axes.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)

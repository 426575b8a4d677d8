import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from soilprobe_export.sampling.pivotal import inclusion_probabilities, pivotal_sample
from soilprobe_export.sampling.spreading import spread_sample


def test_each_unit_is_drawn_as_often_as_its_probability_says():
    random = np.random.default_rng(0)
    places, chances = random.random((12, 3)), inclusion_probabilities(np.arange(1.0, 13) ** 2, 5)
    drawn = np.concatenate([pivotal_sample(places, chances, random) for _ in range(1000)])
    error = np.bincount(drawn, minlength=12) / 1000 - chances
    assert (np.abs(error) <= 3.5 * np.sqrt(chances * (1 - chances) / 1000)).all()


def test_spreading_keeps_the_chances_equal_and_steadies_the_mean():
    random = np.random.default_rng(0)
    places = random.random((26, 2)) ** 2
    spread = np.array([spread_sample(places, 4, random) for _ in range(600)])
    pivotal = np.array([pivotal_sample(places, np.full(26, 4 / 26), random) for _ in range(200)])
    assert np.abs(np.bincount(spread.ravel()) / 600 - 4 / 26).max() < 3.5 * np.sqrt(4 * 22 / 26**2 / 600)
    assert (
        places[spread].mean(axis=1).var(axis=0).sum() < 0.7 * places[pivotal].mean(axis=1).var(axis=0).sum()
    )


def test_every_cluster_gets_its_one_unit():
    random = np.random.default_rng(0)
    places = np.repeat(np.arange(8.0), 10)[:, None] + random.random((80, 2)) / 100
    assert list(pivotal_sample(places, np.full(80, 0.1), random) // 10) == list(range(8))


@given(st.lists(st.floats(0.01, 100), min_size=1, max_size=40), st.integers(1, 50), st.booleans())
def test_the_size_is_exact_even_where_units_coincide(sizes, count, coincide):
    random = np.random.default_rng(1)
    places = random.random((len(sizes), 2)) * (not coincide)
    chances = inclusion_probabilities(np.array(sizes), count)
    assert chances.max() <= 1
    assert len(pivotal_sample(places, chances, random)) == min(count, len(sizes))

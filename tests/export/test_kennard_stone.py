import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from soilprobe_export.adaptation.kennard_stone import kennard_stone


def mahalanobis_scores(spectra, components=None):
    return np.linalg.svd(spectra - spectra.mean(axis=0), full_matrices=False)[0][:, :components]


SPACES = {
    "euclid": lambda A: A,
    "euclid_snv": lambda A: (A - A.mean(axis=1, keepdims=True)) / A.std(axis=1, keepdims=True),
    "mahal_pc10": lambda A: mahalanobis_scores(A, 10),
    "mahal_pc099": lambda A: mahalanobis_scores(A, 2),
    "mahal_full": mahalanobis_scores,
}


@pytest.mark.parametrize("name", SPACES)
def test_the_selection_matches_prospectr(shared, name):
    absorbance = pd.read_csv(shared / "reference/nirsoil_4nm.csv.gz").loc[:, "1100":].to_numpy()
    expected = pd.read_csv(shared / "reference/split/kenstone.csv")[name]
    # With every component the covariance is so ill-conditioned that R's own order is rounding.
    compared = set if name == "mahal_full" else list
    assert compared(kennard_stone(SPACES[name](absorbance), 578) + 1) == compared(expected)


def test_cores_are_chosen_whole_and_counted_as_cores():
    points, cores = np.random.default_rng(0).normal(size=(50, 8)), np.arange(10).repeat(5)
    chosen = kennard_stone(points, 7, cores)
    assert len(set(chosen)) == len(chosen) == 35
    assert not set(cores[chosen]) & set(np.delete(cores, chosen))
    assert len(kennard_stone(points, 11, cores)) == 50


@pytest.mark.parametrize("rows_a_group", [1, 3])
def test_many_rows_are_chosen_as_one_at_a_time_would_choose_them(rows_a_group):
    points, groups = np.random.default_rng(0).normal(size=(1500, 4)), np.arange(1500) // rows_a_group
    chosen = kennard_stone(points, 400, groups)
    distances = cdist(points, points)
    assert set(groups[chosen[: 2 * rows_a_group]]) == set(groups[distances.max(axis=0) == distances.max()])
    nearest = np.minimum.accumulate(distances[chosen])
    for done in range(2 * rows_a_group, len(chosen), rows_a_group):
        assert groups[chosen[done]] == groups[nearest[done - 1].argmax()]


def test_identical_rows_are_each_chosen_once():
    assert sorted(kennard_stone(np.ones((4, 3)), 4)) == [0, 1, 2, 3]

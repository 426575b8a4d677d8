"""Training on scans that a probe made."""

from dataclasses import replace

import numpy as np
import pytest

from soilprobe import Library, read_library, train
from soilprobe_edge.errors import InputError
from soilprobe_export.adaptation.selection import select
from soilprobe_export.library.synthetic import synthetic_library
from soilprobe_export.training.options import Options
from soilprobe_export.training.problem import prepare
from tests.export.libraries import COARSE, synthetic_table

QUICK = {"method": "plsr", "interval_nm": 20}


def scans(rows, seed=1, gain=1, ids=None, **more):
    """As the reader of logs gives them."""
    library = synthetic_library(rows, seed, COARSE)
    columns = {
        "core": [f"field {core}" for core in library.text("core_id")],
        "clay_pct": library.values("clay_pct"),
    }
    ids = ids or [f"field {name}" for name in library.ids]
    library = Library.from_arrays(
        COARSE, library.parts[0].reflectance * gain, columns | {"id": ids} | more, ids
    )
    return replace(library, parts=(replace(library.parts[0], from_probe=True),))


@pytest.fixture
def mixed():
    return Library.join([read_library(synthetic_table(40), "reflectance"), scans(30)])


def test_only_the_labs_spectra_are_given_noise(mixed):
    noise = prepare(mixed, ["clay_pct"], Options(**QUICK))[1].rows.noise
    # Units differ smoothly, and noise is rough. A probe's scans are given only the first.
    roughness = np.diff(noise[..., :20], 6).std(axis=(1, 2))
    assert roughness[:40].min() > 0 and np.median(roughness[40:]) < np.median(roughness[:40]) / 2


def test_only_the_labs_spectra_are_moved_to_the_probe(mixed):
    lab = synthetic_library(1, 2, COARSE)
    pairs = lab, scans(1, 2, gain=0.8, ids=lab.ids)
    data = prepare(mixed, ["clay_pct"], Options(**QUICK, transfer_pairs=pairs))[0]
    gains = (10**-data.absorbance / mixed.on_grid(data.grid)).mean(axis=1)
    np.testing.assert_allclose(gains, [0.8] * 40 + [1] * 30)
    with pytest.raises(InputError, match="would move nothing"):
        train(scans(30), ["clay_pct"], **QUICK, transfer_pairs=pairs)


def test_one_probes_scans_are_moved_to_another(mixed):
    pairs = scans(1, 2), scans(1, 2, gain=0.8)
    data = prepare(mixed, ["clay_pct"], Options(**QUICK, transfer_pairs=pairs))[0]
    gains = (10**-data.absorbance / mixed.on_grid(data.grid)).mean(axis=1)
    np.testing.assert_allclose(gains, [1] * 40 + [0.8] * 30)


def test_a_probes_scans_are_not_said_to_be_dry(mixed):
    states = [
        train(one, ["clay_pct"], wetting=False, **QUICK).manifest.soil_state for one in (scans(30), mixed)
    ]
    assert states == ["as-scanned", "dry"]


@pytest.mark.parametrize(("group", "groups"), [(None, 4 + 3), ("core_id", 4 + 3), ("id", 70)])
def test_the_depths_of_a_logged_core_stay_in_one_fold(mixed, group, groups):
    assert train(mixed, ["clay_pct"], group=group, **QUICK).manifest.targets[0].validation.groups == groups


def test_select_still_chooses_single_depths():
    assert len(select(scans(30), 4)) == 4


def test_a_log_as_the_instrument_is_the_probe():
    library = synthetic_library(30, 0, COARSE)
    for instrument, is_for_probe in ((scans(2), True), (library, False), ("library", False), ("probe", True)):
        assert (
            train(library, ["clay_pct"], instrument=instrument, **QUICK).manifest.is_for_probe == is_for_probe
        )
    assert train(scans(30), ["clay_pct"], instrument="library", **QUICK).manifest.is_for_probe


def test_a_group_given_for_only_the_top_of_each_core_does_not_split_it():
    library = scans(60, plot=[f"plot {row // 20}" * (row % 10 == 0) for row in range(60)])
    groups = prepare(library, ["clay_pct"], Options(**QUICK, group="plot"))[0].groups
    assert groups.tolist() == np.arange(3).repeat(20).tolist()

"""Bad scans are caught at the hole, and good soils are not."""

import numpy as np
import pytest

from benchmarks.clean_soils import QUANTITIES, rejections, soils_of
from soilprobe_edge.domain.flags import REMEDIES
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.log.records import Status
from soilprobe_edge.probe_file.settings import RoutineSettings
from soilprobe_edge.scanning.steps import Kind
from soilprobe_edge.store.models import ModelStore
from soilprobe_edge.synthetic import synthetic_core
from tests.edge.probes import SOIL, advance_to, next_result, results, scanning


def tamper(sensor, change):
    expose = sensor.expose
    sensor.expose = lambda *exposure: change(expose(*exposure))


def freeze(sensor):
    frozen = []
    tamper(sensor, lambda counts: (frozen.append(counts), frozen[0])[1])


def show(probe, *spots):
    probe.stage.soil_at = lambda step: spots[step.spot % len(spots)]


def scaled(*factors):
    return SOIL[0], np.multiply(SOIL[1], factors)


def sunlit(probe, *daylight):
    def soil_at(step):
        probe.rig.bench.daylight = daylight[step.spot]
        return soil.wavelengths, soil.reflectance[0]

    soil, probe.stage.soil_at = synthetic_core(1, 5.0), soil_at


FAULTS = {
    "50 pixels at 4095": (
        "saturated",
        lambda probe: tamper(
            probe.rig.bench.visible, lambda counts: np.r_[counts[:900], [4095] * 50, counts[950:]]
        ),
    ),
    "NIR saturated": ("saturated", lambda probe: show(probe, ([1040, 1050], [0.3, 1.5]))),
    "every pixel 2409": (
        "flat",
        lambda probe: tamper(probe.rig.bench.visible, lambda counts: 0 * counts + 2409),
    ),
    "NIR level but noisy": (
        "flat",
        lambda probe: tamper(probe.rig.bench.nir, lambda counts: 20000 + counts % 30),
    ),
    "visible frozen": ("stale", lambda probe: freeze(probe.rig.bench.visible)),
    "NIR frozen, counter running": ("stale", lambda probe: freeze(probe.rig.bench.nir)),
    "another exposure than the white's": (
        "stale",
        lambda probe: probe.routine.probe.visible.set_integration(20),
    ),
    "cooler lost": ("cooler", lambda probe: setattr(probe.rig.nir, "cool_at_s", np.inf)),
    "lamp out": ("too_dark", lambda probe: setattr(probe.rig.bench, "lamp", 0)),
    "NIR fibre off": ("too_dark", lambda probe: probe.rig.bench.nir.response.fill(0)),
    "still on the panel": ("white_panel", lambda probe: show(probe, ([500], [1.0]))),
    "daylight": ("stray_light", lambda probe: sunlit(probe, 0.1, 0.1, 0.1)),
    "a little daylight at one spot": ("stray_light", lambda probe: sunlit(probe, 0, 0.01, 0)),
    "brighter than white": ("stray_light", lambda probe: show(probe, ([500], [1.15]))),
    "NIR fibre bent": ("detector_step", lambda probe: probe.rig.bench.nir.response.fill(0.6)),
    "visible fibre bent": ("detector_step", lambda probe: probe.rig.bench.visible.response.fill(0.6)),
    "a gap at one spot": ("poor_contact", lambda probe: show(probe, SOIL, scaled(0.7), SOIL)),
    "a pale stone at one spot": ("replicates_disagree", lambda probe: show(probe, SOIL, SOIL, scaled(3, 1))),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_scan_keeps_its_counts_gives_no_number_and_says_what_to_do(tmp_path, synthetic_bundle, name):
    flag, spoil = FAULTS[name]
    ModelStore(tmp_path).install(synthetic_bundle)
    with scanning(tmp_path, routine=RoutineSettings(frames=30)) as probe:
        advance_to(probe.routine, Kind.SOIL)
        spoil(probe)
        outcome = next_result(probe.routine)
    assert (outcome.result.status, outcome.result.flags, outcome.result.estimates) == (
        Status.REJECTED,
        (flag,),
        {},
    )
    assert outcome.trouble == f"0-10 cm rejected, because {REMEDIES[flag]}"
    assert results(tmp_path, "carbon_pct", "flags") == [("", flag)]
    with read_log(tmp_path) as log:
        _, replicates = log.raw_scan(outcome.result.scan_id)
    assert len(replicates) == (3 if "one spot" in name else 1)


@pytest.mark.parametrize(
    "spots",
    [[scaled(0.85), SOIL, scaled(1.15)], [([400, 2200], [0.003, 0.006])], [([400, 900], [0.7, 0.95])]],
    ids=["uneven", "near black", "white sand"],
)
def test_extreme_but_possible_soil_is_accepted_even_through_noise(tmp_path, spots):
    with scanning(tmp_path, "0:5:1") as probe:
        show(probe, *spots)
        assert {next_result(probe.routine).result.status for _ in range(5)} == {Status.ACCEPTED}


def test_under_one_percent_of_the_darkest_and_oddest_real_soils_are_rejected(tmp_path, shared):
    """The benchmark scans every soil. These are the ones that lie nearest to a limit."""
    scanned = rejected = 0
    for name in QUANTITIES:
        wavelengths, reflectance = soils_of(shared / "data", name)
        blue, red, end, start = np.array(
            [np.interp([445, 650, 975, 1100], wavelengths, row) for row in reflectance]
        ).T
        measures = (reflectance.mean(axis=1), blue / red, start / end)
        extremes = np.unique([np.argsort(measure)[[0, 1, -2, -1]] for measure in measures])
        scanned += len(extremes)
        rejected += rejections(tmp_path, wavelengths, reflectance[extremes]).total()
    assert scanned > 80
    assert rejected / scanned < 0.01

from dataclasses import replace

import numpy as np
import pytest

from soilprobe import read_library
from soilprobe_edge.errors import InputError
from tests.edge.probes import SOIL, next_result, rig_of, scan_core, scanning


def test_a_data_folder_gives_each_real_accepted_depth_once(tmp_path):
    scan_core(tmp_path, "practice", "0-5")
    assert read_library(tmp_path).synthetic

    real = rig_of()
    real.wiring = replace(real.wiring, emulated=False)
    with scanning(tmp_path, rig=real) as probe:
        probe.stage.synthetic_soil = False
        probe.routine.open_core("007", dict.fromkeys(probe.routine.core.plan))
        next_result(probe.routine)
        probe.routine.redo()
        next_result(probe.routine)
        probe.routine.skip()
        library = read_library(tmp_path)  # While the newest scans are only in the WAL.
    assert (library.ids, library.text("core"), library.synthetic) == (["007 0-10"], ["007"], False)
    assert [note.partition("left out as ")[2] for note in library.notes if "left out" in note] == [
        "emulated, beside real scans: practice 0-5",
        "skipped: 007 10-20",
    ]
    (part,) = library.parts
    assert np.median(abs(part.reflectance - np.interp(part.wavelengths, *SOIL))) < 0.003


def test_a_lab_interval_joins_the_scans_that_it_holds(tmp_path):
    scan_core(tmp_path / "data", "007")
    (tmp_path / "lab.csv").write_text("core,top_cm,bottom_cm,carbon\n007,0,20,2.5\n")
    library = read_library(
        tmp_path / "data", lab=tmp_path / "lab.csv", core_depths=["core", "top_cm", "bottom_cm"]
    )
    np.testing.assert_equal(library.values("carbon"), [2.5, 2.5, np.nan])


def test_rows_from_a_log_are_known_as_such_after_joining_and_taking(tmp_path):
    scan_core(tmp_path / "data", "007")
    (tmp_path / "lab.csv").write_text("id,400,404\na,0.1,0.2\nb,0.2,0.3\n")
    library = read_library([tmp_path / "lab.csv", tmp_path / "data"], "reflectance")
    assert library.from_probe.tolist() == [False, False, True, True, True]
    assert library.take(np.array([1, 4])).from_probe.tolist() == [False, True]


def test_the_splices_of_a_lab_instrument_leave_the_probes_scans_alone(tmp_path):
    scan_core(tmp_path, "007", "0-5")
    plain, spliced = (read_library(tmp_path, splices=nm).parts[0].reflectance for nm in ([], [1000, 1830]))
    np.testing.assert_array_equal(spliced, plain)


def test_a_log_without_spectra_is_refused(tmp_path):
    with scanning(tmp_path), pytest.raises(InputError, match="no accepted scan"):
        read_library(tmp_path)


def test_a_cores_csv_is_known_as_the_probes(tmp_path):
    scan_core(tmp_path, "007")
    assert read_library(tmp_path / "cores", "reflectance").from_probe.tolist() == [True] * 3


def test_the_logs_numbers_arrive_as_they_were_stored_with_their_roles(tmp_path):
    scan_core(tmp_path, "007", "1.125-1.3333333333")
    samples = read_library(tmp_path, decimal="comma").samples
    assert samples.depths.tolist() == [[1.125, 1.3333333333]]
    assert (samples.cores, samples.instruments, samples.cautions) == (
        ["007"],
        ["soilprobe EMULATED/EMULATED"],
        [()],
    )

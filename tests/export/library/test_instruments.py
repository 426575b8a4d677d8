import gzip

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from soilprobe import account, read_library
from soilprobe_edge.errors import InputError
from tests.export.library.saving import asd_bytes, ocean_text, sed_text, text_of, written

with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
NM = np.arange(400.0, 440, 4)
SOIL = np.linspace(0.2, 0.38, 10)
ASD_NM = np.arange(350.0, 2501)
ASD_SOIL = 0.1 + ASD_NM / 5000
ASD_WHITE = 9000 + 5000 * np.sin(ASD_NM / 300)


def spectrum(library):
    return library.parts[0].reflectance[0]


def counts(reflectance, ms=10, **settings):
    return ocean_text(NM, 100 + 2 * ms + reflectance * ms * (NM - 100), ms=ms, **settings)


@pytest.fixture
def references(tmp_path):
    return {
        "dark": [written(tmp_path / f"dark{ms}.txt", counts(0, ms)) for ms in (10, 40)],
        "white": [written(tmp_path / "white.txt", counts(1))],
    }


@with_files
@given(
    st.lists(st.integers(2000, 100_000), min_size=2, max_size=20),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.booleans(),
)
def test_instrument_text_is_read_back_in_any_locale(read, thousandths, mark, line_end, encoding, ocean):
    percent, wavelengths = np.array(thousandths) / 1000, 400 + 0.25 * np.arange(len(thousandths))
    if ocean:
        text = ocean_text(wavelengths, percent, reference="Yes").replace("someone", "Müller")
    else:
        text = sed_text(wavelengths, {"Norm. DN (Target)": 2 * percent, "Reflect. %": percent})
    text = text.replace(".", mark).replace(f"{mark} ", ". ").replace("\n", line_end)
    library = read(text.encode(encoding), "percent")
    assert library.ids == ["s"]
    np.testing.assert_array_equal(library.parts[0].wavelengths, wavelengths)
    np.testing.assert_allclose(spectrum(library), percent / 100)


@pytest.mark.parametrize("ms", [10, 40])
def test_counts_take_the_dark_of_their_own_integration_time(read, references, ms):
    np.testing.assert_allclose(spectrum(read(counts(SOIL, ms), None, **references)), SOIL)


def test_a_grey_panel_is_allowed_for(read, references, tmp_path):
    panel = written(tmp_path / "panel.txt", "Units: 1\n\n300\t0.4\n400\t0.5\n500\t0.6\n")
    library = read(counts(SOIL), None, panel=panel, **references)
    np.testing.assert_allclose(spectrum(library), SOIL * (0.1 + NM / 1000))


def test_a_folder_of_scans_joins_by_file_name_and_leaves_out_its_references(references, tmp_path):
    for name in ("p1", "p2"):
        written(tmp_path / f"{name}.txt", counts(SOIL))
    lab = written(tmp_path / "lab.csv", "id,c\nP2.txt,2\nP1,1\n")
    assert read_library(tmp_path, lab=lab, **references).values("c").tolist() == [1, 2]


def test_files_of_one_name_in_two_folders_are_two_samples(tmp_path):
    files = [written(tmp_path / day / "00001.sed", sed_text(NM, {"Reflect. [1.0]": SOIL})) for day in "ab"]
    assert read_library(tmp_path).ids == list(map(str, files))


def test_counts_without_the_right_references_are_refused(refused, references, tmp_path):
    assert "holds raw counts" in refused(counts(SOIL), "percent")
    assert "holds counts, not percent" in refused(counts(SOIL), quantity_of={tmp_path / "s.csv": "percent"})
    assert "needs a dark spectrum taken at its 20 ms" in refused(counts(SOIL, 20), **references)
    assert "white.txt needs a dark" in refused(counts(SOIL), white=references["white"])
    assert "other wavelengths" in refused(ocean_text(NM + 1, SOIL), **references)
    assert "check `dark` and `white`" in refused(
        counts(SOIL), dark=references["white"], white=written(tmp_path / "dim.txt", counts(0.01))
    )


def test_saturated_counts_are_refused_in_the_sample_and_in_the_white(refused, references, tmp_path):
    clipped = ocean_text(NM, np.minimum(800 + 10 * (NM - 100), 4080))
    assert "s.csv is saturated from 428 to 436 nm" in refused(clipped, **references)
    white = written(tmp_path / "bright.txt", clipped)
    assert "bright.txt is saturated" in refused(counts(SOIL), dark=references["dark"], white=white)
    table = text_of([["id", *NM], ["a", *9 * NM], ["b", *9.75 * np.minimum(NM, 420)]])
    assert "s.csv, row 3 is saturated from 420" in refused(table, None, **references)


def test_a_flat_top_well_under_full_scale_is_only_rounding(read, references):
    assert len(read(ocean_text(NM, np.minimum(NM + 500, 920)), None, **references)) == 1


@pytest.mark.parametrize("alarm", [1, 2, 4])
def test_an_asd_file_that_is_marked_as_saturated_is_refused(read, refused, alarm):
    content = bytearray(asd_bytes(ASD_SOIL * ASD_WHITE, ASD_WHITE))
    content[421] = content[423] = alarm
    assert len(read(content, None)) == 1
    content[422] = alarm
    assert "marked as saturated" in refused(content, None)


def test_electrical_dark_correction_stands_in_for_a_dark_file(read, tmp_path):
    white = written(tmp_path / "white.txt", ocean_text(NM, 10 * NM, electric_dark="Yes"))
    library = read(ocean_text(NM, 10 * NM * SOIL, electric_dark="Yes"), white=[white])
    np.testing.assert_allclose(spectrum(library), SOIL)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (counts(SOIL).partition("432.00")[0], "has 8 rows of data, and should have 10"),
        (counts(SOIL).replace("404.00\t", "404.00\tx"), "row 10, column 2 has 'x"),
        (counts(SOIL).replace("404.00\t", ""), "row 10 has"),
        (counts(SOIL) * 2, "several spectra"),
        (counts(SOIL).replace("User", "XAxis mode: Pixels\nUser"), "pixels for its axis"),
        (sed_text(NM, {"Rad. (Target)": SOIL}), "export it with reflectance"),
        (asd_bytes(ASD_SOIL, ASD_WHITE)[:-1], "damaged or cut short"),
        (asd_bytes(ASD_SOIL, None, kind=2), "no white reference"),
        (asd_bytes(ASD_SOIL, None), "holds raw counts"),
    ],
    ids=lambda value: value if len(value) < 50 else "file",
)
def test_a_faulty_instrument_file_is_refused(refused, content, message):
    assert message in refused(content)


def test_sed_without_reflectance_is_target_over_reference(read):
    library = read(sed_text(NM, {"Norm. DN (Ref.)": NM, "Norm. DN (Target)": NM * SOIL}), None)
    np.testing.assert_allclose(spectrum(library), SOIL)


@with_files
@given(
    st.floats(0.8, 1.2),
    st.floats(0.8, 1.2),
    st.sampled_from([(1000, 1830), (990, 1800)]),
    st.binary(max_size=9),
)
def test_asd_steps_go_and_the_slope_stays(read, visible, infrared, splices, note):
    stepped = ASD_SOIL * np.select([splices[0] >= ASD_NM, splices[1] < ASD_NM], [visible, infrared], 1)
    library = read(asd_bytes(stepped * ASD_WHITE, ASD_WHITE, splices=splices, note=note), None)
    np.testing.assert_array_equal(library.parts[0].wavelengths, ASD_NM)
    np.testing.assert_allclose(spectrum(library), ASD_SOIL)
    assert f"detector steps corrected at {splices[0]} and {splices[1]} nm" in account(library)


def test_a_first_version_asd_with_one_detector_holds_reflectance(read):
    library = read(asd_bytes(SOIL, None, first=400, step=4, splices=(0, 0), version=b"ASD", kind=1), None)
    np.testing.assert_array_equal(library.parts[0].wavelengths, NM)
    np.testing.assert_allclose(spectrum(library), SOIL, rtol=1e-6)


def test_steps_in_a_table_are_corrected_only_if_declared(read):
    stepped = SOIL * np.where(NM <= 416, 1.1, 1)
    text = text_of([["asd id", *NM], ["a", *stepped]])
    np.testing.assert_allclose(spectrum(read(text)), stepped)
    np.testing.assert_allclose(spectrum(read(text, splices=[416])), SOIL)


@settings(with_files, max_examples=300)
@given(
    st.data(),
    st.sampled_from(
        [
            ocean_text(NM, SOIL, reference="Yes").encode(),
            sed_text(NM, {"Reflect. [1.0]": SOIL}).encode(),
            asd_bytes(SOIL, np.ones(10), first=400, step=4, splices=(412, 424)),
        ]
    ),
)
def test_a_damaged_instrument_file_never_gives_a_traceback(read, data, content):
    at = data.draw(st.integers(0, len(content)) | st.integers(186, 206))
    patch = data.draw(st.binary(max_size=4))
    try:
        library = read(
            content[:at] + patch + content[at + data.draw(st.sampled_from([len(patch), 9, 999])) :]
        )
    except InputError:
        return
    assert (np.diff(library.parts[0].wavelengths) > 0).all()
    assert account(library).startswith("Read 1 spectrum")


def test_an_archive_beside_its_unpacked_file_is_not_read_twice(tmp_path):
    text = sed_text(NM, {"Reflect. [1.0]": SOIL})
    written(tmp_path / "a.sed", text)
    for name in ("a.sed.gz", "b.sed.gz"):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()))
    assert read_library(tmp_path).ids == ["a", "b"]

import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soilprobe import account, read_library
from soilprobe_edge.errors import InputError
from soilprobe_export.library.lab_values import Notation, read_lab_value
from soilprobe_export.library.options import ReadOptions
from soilprobe_export.library.reading import read_with
from soilprobe_export.training.calibration_set import CalibrationSet
from tests.export.libraries import bands_of, synthetic_table
from tests.export.library.saving import rows_of, text_of, workbook, written

NAN = np.nan
DEPTHS = ["core", "top", "bottom"]


def scans(*rows, header="id"):
    return f"{header},400,404\n" + "".join(f"{row},0.{i + 1}1,0.{i + 1}2\n" for i, row in enumerate(rows))


def assert_values(library, expected, column="c"):
    np.testing.assert_array_equal(library.values(column), expected)


@pytest.mark.parametrize(
    ("cell", "remark"),
    [
        ("", "empty: b"),
        ("NA", "marked missing: b (NA)"),
        ("#DIV/0!", "marked missing"),
        ("n.d.", "not detected or determined: b (n.d.)"),
        ("<0.05", "below a limit: b (<0.05)"),
        ("< LOD", "below a limit"),
        (">80", "above a limit"),
        ("-999", "a code for no value: b (-999)"),
        ("-9999.0", "a code for no value"),
        ("-3.4e38", "a code for no value"),
    ],
)
def test_what_is_no_measurement_is_left_out_and_named(read, cell, remark):
    library = read(scans("a", "b", "c"), lab=f"id,c\na,1.5\nb,{cell}\nc,-1\n")
    assert_values(library, [1.5, NAN, -1])
    assert f"1 left out as {remark}" in account(library, ["c"])


def test_many_values_below_a_limit_are_not_left_out_unless_that_is_asked_for(read):
    spectra = scans(*(f"s{row},{'<1' if row < 5 else row}" for row in range(20)), header="id,c")
    with pytest.raises(InputError, match=r"5 of the 20 values of c are below a limit.*`below_limit='half'`"):
        read(spectra).values("c")
    assert_values(read(spectra, below_limit="omit"), [NAN] * 5 + [*range(5, 20)])
    assert_values(read(spectra, below_limit="half"), [0.5] * 5 + [*range(5, 20)])


def test_one_missing_code_is_not_read_letter_by_letter(read):
    assert_values(read(scans("a", "b"), lab="id,c\na,-1\nb,1\n", missing="-1"), [NAN, 1])


def test_ids_that_are_file_names_join_a_sheet_without_the_suffix(read):
    assert_values(read(scans("P1.asd", "p2.ASD"), lab="id,c\nP2,2\nP1,1\n"), [1, 2])


def test_a_file_of_only_spectra_points_to_the_lab_option(read):
    with pytest.raises(InputError, match=r"no column 'c'.*give `lab`"):
        read(scans("a")).values("c")


def test_other_codes_and_half_limits_are_declared(read):
    lab = "id;c\na;-1,0\nb;Too Little\nc;<0,05\n"
    with pytest.raises(
        InputError, match=r"lab.csv, row 3: column c has 'Too Little' for sample b: .* `missing`"
    ):
        read(scans("a", "b", "c"), lab=lab).values("c")
    library = read(scans("a", "b", "c"), lab=lab, missing=["-1", "too little"], below_limit="half")
    assert_values(library, [NAN, NAN, 0.025])
    assert "1 taken as half the limit: c (<0,05)" in account(library, ["c"])


@pytest.mark.parametrize(
    ("lab", "decimal", "expected"),
    [
        ("id;c\na;1,234\nb;2,5\n", None, [1.234, 2.5]),
        ("id;c;n\na;1,234;0,1\nb;2;3\n", None, [1.234, 2]),
        ("id;c\na;1.234\nb;2\n", None, [1.234, 2]),
        ("id;c\na;1.234,5\nb;1 234\n", None, [1234.5, 1234]),
        ("id;c\na;1,234\nb;980\n", "point", [1234, 980]),
        ("id;c\na;1,234\nb;980\n", "comma", [1.234, 980]),
        ("id;c\na;1.234\nb;2,5\n", "comma", [1234, 2.5]),
        ("id;c\na;1,234\nb;980\n", None, "could be 1234 or 1.234"),
        ("id;c\na;1.234\nb;2,5\n", None, "could be 1234 or 1.234"),
        ('id,c\na,"1,234"\nb,2.5\n', None, "could be 1234 or 1.234"),
        (workbook(Lab=[["id", "c"], ["a", 1.234], ["b", "2,5"]]), None, [1.234, 2.5]),
        (workbook(Lab=[["id", "c"], ["a", 1.234], ["b", "1.235"]]), "comma", [1.234, 1235]),
        (workbook(Lab=[["id", "c"], ["a", "1.234"], ["b", "1.313,5"]]), None, "could be 1234 or 1.234"),
    ],
    ids=lambda value: "xlsx" if isinstance(value, bytes) else None,
)
def test_a_mark_before_three_digits_is_never_guessed(read, lab, decimal, expected):
    library = read(scans("a", "b"), lab=lab, decimal=decimal)
    if isinstance(expected, list):
        assert_values(library, expected)
    else:
        with pytest.raises(InputError, match=f"row 2: column c .*{expected}"):
            library.values("c")


@given(
    st.integers(-900_000, 10**9),
    st.integers(0, 4),
    st.sampled_from([".,", ",.", ". ", ", ", ".'"]),
    st.booleans(),
)
def test_numbers_in_a_declared_notation_are_read_back(hundredths, digits, marks, grouped):
    plain = f"{hundredths / 100 + 0.3:.{digits}f}"
    written = f"{float(plain):{',' * grouped}.{digits}f}".translate(str.maketrans(".,", marks))
    value = read_lab_value(written, Notation(*marks))
    assert value.number == float(plain) or (value.remark and set(plain) <= set("-.09"))


@given(st.text("0123456789.,<>e-+ nd%", max_size=7))
def test_a_lab_cell_is_a_number_or_has_a_reason(cell):
    value = read_lab_value(cell, Notation())
    assert np.isfinite(value.number) != bool(value.remark)
    assert value.remark or not set(cell) & set("<>nd%")


def test_unmatched_and_duplicate_rows_are_counted_and_named(read):
    lab = "id,c,n\nA,1,5\nb,2,6\nb,2.0,7\n7,3,8\nd,4,\nd,,9\n,1,1\nTotal,13,36\n"
    library = read(scans("a", "b", "007", "d"), lab=lab)
    assert_values(library, [1, 2, NAN, 4])
    assert_values(library, [5, NAN, NAN, 9], "n")
    for line in (
        "lab.csv: 2 rows left out for naming no sample: row 8, row 9",
        "6 rows, joined to 3 spectra",
        "1 spectrum without a lab row: 007",
        "1 sample without a spectrum: 7 (row 5)",
        "2 samples in duplicate rows: b (row 3, row 4), d (row 6, row 7)",
        "n left out where a sample's rows disagree: b",
        "007 is not 7",
    ):
        assert line in account(library)


def test_ids_that_differ_only_in_case_stay_apart_if_the_lab_keeps_them_apart(read):
    assert_values(read(scans("1a", "1A"), lab="id,c\n1A,2\n1a,1\n"), [1, 2])


def test_the_lab_sheet_fills_and_replaces_columns_beside_the_spectra(read):
    library = read(scans("a,1", "b,", "c,3", "d,4", header="id,C"), lab="id,c\na,9\nb,2\nc,NA\n")
    assert_values(library, [9, 2, 3, 4])
    assert "c differs from that beside the spectra, and replaces it, for a" in account(library)


@pytest.mark.parametrize(
    ("spectra", "lab", "options", "message"),
    [
        (scans("a"), "name,c\na,1\n", {}, "no column 'id' beside its results, only name, c"),
        (
            scans("a"),
            "id,c\nx,1\n",
            {},
            "no row of lab.csv matches a spectrum: it has x, and the spectra are a",
        ),
        (scans("a"), "id,c\na,1,5\n", {}, "row 2 has 3 cells where the table has 2"),
        (scans("a"), "id,c\n", {}, "no rows with anything in id"),
        (scans("1", header="name"), "id,c\n1,1\n", {}, "s.csv has no column id to join lab.csv by"),
        (
            scans("A,8,10", header="core,top,bottom"),
            "core,top,bottom,c\nA,0,10,1\nA,8,20,2\n",
            {"core_depths": DEPTHS},
            "row 2 (A 0-10) and lab.csv, row 3 (A 8-20) overlap",
        ),
        (
            scans("A,0-10", header="core,cm"),
            "core,cm,c\nA,10-Oct,1\n",
            {"core_depths": ["core", "cm"]},
            "'10-Oct'",
        ),
        (
            scans("A,0-10", header="core,cm"),
            "core,cm,c\nA,10-0,1\n",
            {"core_depths": ["core", "cm"]},
            "is below",
        ),
    ],
)
def test_a_doubtful_join_is_refused(refused, spectra, lab, options, message):
    assert message in refused(spectra, lab=lab, **options)


def test_a_column_that_the_sheet_has_twice_is_refused_only_when_used(read):
    library = read(scans("a"), lab="id,c,unit,n,unit\na,1,%,2,g/kg\n")
    assert_values(library, [1])
    with pytest.raises(InputError, match="several columns are named 'unit'"):
        library.text("unit")


def test_scans_join_the_interval_that_holds_them(read):
    spectra = scans("A,0,10", "a,10,20", "A,20,20", "A,25,35", "B,0,10", header="core,top,bottom")
    lab = "Profile;Depth;c\nA;0-20;1\nA;20 - 30 cm;2\nA;30-60;3\n"
    library = read(spectra, lab=lab, core_depths=DEPTHS, lab_core_depths=["profile", "depth"])
    assert_values(library, [1, 1, 2, NAN, NAN])
    assert library.ids == ["A 0-20", "A 0-20", "A 20-30", "4", "5"]
    assert "2 spectra without a lab row: A 25-35, B 0-10" in account(library)


def test_one_workbook_may_hold_spectra_and_lab_with_merged_cores(tmp_path):
    spectra = [[*DEPTHS, *range(400, 440)], ["A", 0, 10, *[0.2] * 40], ["A", 10, 20, *[0.3] * 40]]
    lab = [[*DEPTHS, "c"], ["A", 0, 10, 1], [None, 10, 20, 2]]
    book, path = openpyxl.load_workbook(io.BytesIO(workbook(Scans=spectra, Lab=lab))), tmp_path / "all.xlsx"
    book["Lab"].merge_cells("A2:A3")
    book.save(path)
    assert_values(read_library(path, "reflectance", lab=path, core_depths=DEPTHS), [1, 2])


def test_scans_of_one_lab_row_share_a_fold(read):
    table = synthetic_table(40).assign(top=np.tile(np.arange(0, 100, 10), 4))
    spectra = table.assign(bottom=table.top + 10).rename(columns={"core_id": "core"})
    lab = spectra[::2].assign(bottom=spectra.top + 20)[[*DEPTHS, "carbon_pct"]]
    spectra = text_of(rows_of(spectra[["id", *DEPTHS, *bands_of(table)]]))
    library = read(spectra, lab=text_of(rows_of(lab)), core_depths=DEPTHS)
    assert CalibrationSet.of(library, ["carbon_pct"]).groups.tolist() == np.arange(20).repeat(2).tolist()


def test_replicates_are_found_by_pattern_and_averaged_as_reflectance(read, refused):
    text = "id,c,day,400,404\na_1,1,mon,1,1\nb_1,2,mon,1,1\na_2,,tue,2,1\n"
    assert read(text, "absorbance", id_pattern=r"(.+)_\d").ids == ["a", "b", "a"]
    library = read(text, "absorbance", id_pattern=r"(.+)_\d", replicates="average")
    assert (library.ids, library.text("c"), library.text("day")) == (["a", "b"], ["1", "2"], ["", "mon"])
    np.testing.assert_allclose(library.parts[0].reflectance, [[0.055, 0.1], [0.1, 0.1]])
    assert "finds no sample in b_1" in refused(text, "absorbance", id_pattern="a")


def test_paired_scans_are_read_without_the_lab_sheet_and_need_no_declared_roles(tmp_path):
    lab, pairs = written(tmp_path / "lab.csv", "id,c\nx,1\n"), written(tmp_path / "pairs.csv", scans("a"))
    options = ReadOptions(quantity="reflectance", lab=lab, roles={"core": "pit"})
    assert read_with([pairs], options, lab=False).columns == ["id"]


def test_the_account_names_suspects_and_outliers_and_keeps_them(read):
    table = synthetic_table(30).assign(id=[f"s{row}" for row in range(30)])
    bands = bands_of(table)
    table.loc[1, bands], table.loc[2, bands] = 0.98, table.loc[0, bands]
    table.loc[3, "700"], table.loc[4, "clay_pct"] = 0.9, 3100
    library = read(text_of(rows_of(table)))
    assert len(library) == 30
    assert account(library, ["clay_pct"]).splitlines() == [
        "Read 30 spectra from s.csv: reflectance, 380-2240 nm, 187 wavelengths",
        "  columns that describe the samples: core_id as core",
        "  suspect, but kept: 1 spectrum flat: s1",
        "  suspect, but kept: 1 spectrum almost white: s1",
        "  suspect, but kept: 1 spectrum with a spike: s3 (700 nm)",
        "  suspect, but kept: 1 spectrum the same as another sample's: s2 (as s0)",
        f"  clay_pct: 30 values, {table.clay_pct.min():.4g} to 3100",
        "    1 far from the rest, but kept: s4 (3100.0)",
    ]

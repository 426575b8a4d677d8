"""The table of samples: its order, its roles, and DataFrames as its source."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from soilprobe import Library, SoilprobeError, account, read_library
from soilprobe_export.library import samples
from tests.export.libraries import bands_of, saved, synthetic_table

NAN = np.nan


def numbered(first, rows, wavelengths):
    numbers = np.arange(first, first + rows)
    columns = {"n": numbers * 1.0, "core": [f"c{n}" for n in numbers]}
    return Library.from_arrays(wavelengths, np.outer(numbers + 1, [0.01, 0.01]), columns, numbers)


@given(st.lists(st.integers(-7, 6), min_size=1))
def test_take_gives_those_rows_in_that_order(rows):
    taken = Library.join([numbered(0, 3, [400, 404]), numbered(3, 4, [500, 504])]).take(rows)
    expected = [row % 7 for row in rows]
    assert taken.ids == list(map(str, expected))
    assert taken.values("n").tolist() == expected
    assert taken.samples.cores == [f"c{n}" for n in expected]
    spectra = [
        (part.wavelengths[0], round(100 * row[0]) - 1) for part in taken.parts for row in part.reflectance
    ]
    assert spectra == [(400 if n < 3 else 500, n) for n in expected]


def test_take_knows_masks_and_slices():
    library = numbered(0, 4, [400, 404])
    assert library.take([False, True, False, True]).ids == library.take(slice(1, None, 2)).ids == ["1", "3"]


def test_a_cell_is_parsed_once_and_means_the_same_in_any_subset(read, monkeypatch):
    library, parsed = read("id;c;n;400;404\na;1,234;0.5;0.1;0.2\nb;2,5;1;0.1;0.2\n"), []
    assert library.take([0]).values("c").tolist() == [1.234]
    read_lab_value = samples.read_lab_value
    monkeypatch.setattr(samples, "read_lab_value", lambda *cell: parsed.append(cell) or read_lab_value(*cell))
    account(library, ["c"])
    assert library.values("c").tolist() == library.take([1, 0]).values("c").tolist()[::-1] == [1.234, 2.5]
    assert len(parsed) == 2


def test_columns_have_roles_by_their_names_in_any_letter_case(read):
    library = read(
        "id,Profile,SITE,Top_cm,bottom_cm,Latitude,longitude,x,y,survey,probe,flags,400,404\n"
        "a,P1,North,0,7.5,52.1,5.2,10,20,2026,pi-1,moist;white_drifted,0.1,0.2\n"
        "b,NA,,litter,,52°N,,,,,,,0.1,0.2\n"
    )
    table = library.samples
    assert (table.cores, table.fields) == (["P1", ""], ["North", ""])
    assert (table.surveys, table.instruments) == (["2026", ""], ["pi-1", ""])
    assert table.cautions == [("white_drifted",), ()]
    np.testing.assert_equal(
        [table.depths, table.positions, table.xy],
        [[known, [NAN, NAN]] for known in ([0, 7.5], [52.1, 5.2], [10, 20])],
    )
    assert "describe the samples: Profile as core, SITE as field, Top_cm as top_cm, bottom_cm," in account(
        library
    )


def test_headers_in_words_and_depths_with_their_unit_are_understood(read):
    table = read("Core ID,Top (cm),Bottom cm,400,404\nA,10 cm,20cm,0.1,0.2\nB,-999,5,0.1,0.2\n").samples
    assert table.cores == ["A", "B"]
    np.testing.assert_equal(table.depths, [[10, 20], [NAN, 5]])


def test_an_option_gives_a_role_another_column_or_none(read):
    text = "id,site,pit,cm,x,400,404\na,P1,7,10 to 20 cm,3,0.1,0.2\n"
    table = read(text, roles={"core": "SITE", "depth": "cm", "x": None}).samples
    assert (table.cores, table.fields, table.depths.tolist()) == (["P1"], [""], [[10, 20]])
    assert np.isnan(table.xy).all()


def test_roles_come_from_every_file_and_from_the_lab_sheet():
    first = pd.DataFrame({"id": ["a"], "core": ["A"], 400: [0.1], 404: [0.2]})
    second = pd.DataFrame({"id": ["b"], "core_id": ["B"], 400: [0.1], 404: [0.2]})
    lab = pd.DataFrame({"id": ["b", "a"], "farm": ["South", "North"], "c": [1.234, 2.0]})
    library = read_library([first, second], "reflectance", lab=lab)
    assert (library.samples.cores, library.samples.fields) == (["A", "B"], ["North", "South"])
    assert library.values("c").tolist() == [2, 1.234]


def test_the_columns_that_a_lab_sheet_is_joined_by_have_their_roles(read):
    table = read(
        "hole,cm,400,404\nA,5-10,0.1,0.2\n", lab="hole,cm,c\nA,0-10,1\n", core_depths=["hole", "cm"]
    ).samples
    assert (table.cores, table.depths.tolist()) == (["A"], [[5, 10]])


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table,
        lambda table: table.set_index("id"),
        lambda table: table.set_index("id").rename_axis(None),
        lambda table: table.set_index(["core_id", "id"]),
        lambda table: table.set_axis(range(70, 60, -1)),
        lambda table: table.rename(columns=lambda name: float(name) if name.isdigit() else name),
        lambda table: table.convert_dtypes(),
        lambda table: table.astype(object),
        lambda table: table.astype({"core_id": "category", "clay_pct": "float32"}),
        lambda table: table.set_index("id").T.rename_axis("wavelength"),
    ],
)
def test_a_dataframe_is_read_as_its_csv_is_and_is_left_as_it_was(tmp_path, change):
    table = synthetic_table(10)
    table[bands_of(table)] *= 100
    table.loc[1, "clay_pct"], table.loc[2, "clay_pct"] = NAN, -999.9
    frame = change(table)
    before = frame.copy()
    ours, expected = read_library(frame, "percent"), read_library(saved(table, tmp_path / "t.csv"), "percent")
    assert (ours.ids, ours.samples.cores) == (expected.ids, expected.samples.cores)
    np.testing.assert_allclose(ours.values("clay_pct"), expected.values("clay_pct"))
    np.testing.assert_allclose(ours.parts[0].reflectance, expected.parts[0].reflectance)
    pd.testing.assert_frame_equal(frame, before)


def test_the_rows_of_two_dataframes_without_ids_are_not_replicates():
    frames = [synthetic_table(2, seed).drop(columns="id") for seed in (0, 1)]
    assert len(set(read_library(frames, "reflectance").ids)) == 4


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.ones((3, 4)), "cannot read a ndarray: give a path or a DataFrame, or use Library.from_arrays"),
        (pd.DataFrame(), "the DataFrame is empty"),
        (pd.DataFrame({"id": ["a"], "clay": [1]}), "the DataFrame has no wavelengths"),
        (pd.DataFrame({400: [0.1], 404: ["oops"]}), "the DataFrame: row 1, column 404 has 'oops'"),
        ([], "there are no spectra"),
    ],
)
def test_what_is_no_table_of_spectra_is_refused(given, message):
    with pytest.raises(SoilprobeError, match=message):
        read_library(given, "reflectance")

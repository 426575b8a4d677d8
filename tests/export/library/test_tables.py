import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from soilprobe import Library, account, read_library
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.grid import Grid
from soilprobe_export.library.tables import delimited, numbers
from soilprobe_export.library.wavelengths import find_bands
from tests.export.library.saving import ANY_TABLE, parquet, r_file, text_of, workbook, written
from tests.support import refusal

with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
HEADER = "id,400,404,408\n"
ROWS = [["id", 400, 404, 408], ["a", 0.1, 0.2, 0.3], ["b", 0.2, 0.3, 0.5]]


def cells_of(library):
    return {name: library.text(name) for name in library.columns}


def test_only_wavelengths_are_features_and_007_stays_007(read):
    library = read("core_id,top_cm,lat,400,404,408\n007,0,43.5,0.2,0.3,0.4\n", id_column="core_id")
    assert library.ids == ["007"]
    assert cells_of(library) == {"core_id": ["007"], "top_cm": ["0"], "lat": ["43.5"]}
    assert library.parts[0].wavelengths.tolist() == [400, 404, 408]
    assert library.parts[0].reflectance.tolist() == [[0.2, 0.3, 0.4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "s.csv is empty"),
        (HEADER, "s.csv has wavelengths but no spectra"),
        ("id,carbon\na,1\n", "no wavelengths in its header, which starts 'id,carbon'"),
        (HEADER + "\na,0.1,0.2,0.3\nb,0.1,O.2,0.3\n", "s.csv: row 4, column 404 has 'O.2'"),
        (HEADER + "a,0,1,0,2,0,3\n", "row 2 has 7 cells where the table has 4 columns"),
        (HEADER + "a,0.1,0.2,0.3\nb,0.1,0.", "row 3 has 3 cells where the table has 4 columns"),
        (HEADER + 'a,0.1,0.2,0.3\n"b,0.1,0.2,0.3\nc,0.1,0.2,0.3\n', "row 3 has a stray quotation mark"),
        ("id,400,404,404.0\na,0.1,0.2,0.3\n", "the wavelength 404 2 times"),
        ("id,2019,1990,2000,2010,2020\na,0.5,0.1,0.2,0.3,0.4\n", "2019 out of order"),
        ("id,0.4,0.5,0.6\na,0.1,0.2,0.3\n", "from 0.4 to 0.6, outside 150-3000 nm"),
        ("id,4000,2000,600\na,0.1,0.2,0.3\n", "wavenumbers"),
        ("id,V1,V2,V3,V4,V5\na,0.1,0.2,0.3,0.3,0.3\n", "band numbers"),
        ("id,ID,400,404\na,b,0.1,0.2\n", "several columns are named 'id'"),
        ("nm,a,b\n400,0.1,0.2\n404,0.1,x\n408,0.1,0.2\n", "row 3, column 3 has 'x'"),
        (
            "nm,a,b\n400,0.1,0.2\n4O4,0.1,0.2\n408,0.1,0.2\n412,0.1,0.2\n",
            "row 3 ('4O4') among the wavelengths",
        ),
        ("nm,a,b\n400,0.1,0.2\n404,0.1\n408,0.1,0.2\n", "row 3 has 2 cells where the table has 3"),
        ("nm,a\n400,0,1\n404,0,2\n408,0,3\n", "row 2 has 3 cells where the table has 2"),
        ((HEADER + "Müller,0.1,0.2,0.3\n").encode("cp1252"), "row 2, column 1 is not in the encoding utf-8"),
        (ANY_TABLE["gzip"](ROWS)[:-10], "damaged or cut short"),
        (workbook(A=ROWS)[:-100], "cannot be read as a workbook"),
        (ANY_TABLE["zip"](ROWS)[:-30], "cannot be read as a workbook"),
        (parquet(ROWS)[:-20], "cannot be read as Parquet"),
        (b"RDX3\nX\n\0\0\0\3\0", "cannot be read as R data"),
        (
            workbook(Dry=ROWS, Moist=ROWS),
            "several tables that could be meant (Dry, Moist): give `sheet=NAME`",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_doubtful_table_is_refused_with_place_and_cause(refused, monkeypatch, content, message):
    assert message in refused(content)
    monkeypatch.setattr(delimited, "_LONG_RUN", 1)  # As rows of a real spectrum's length are read.
    assert message in refused(content)


def test_declarations_settle_what_a_file_leaves_open(read, refused, tmp_path):
    assert read((HEADER + "Müller,0.1,0.2,0.3\n").encode("cp1252"), encoding="cp1252").ids == ["Müller"]
    assert "not an encoding" in refused(HEADER, encoding="excel")
    book = workbook(Dry=ROWS, Moist=[ROWS[0], ROWS[2]])
    assert read(book, sheet="moist").ids == read(book, sheet_of={tmp_path: "Moist"}).ids == ["b"]
    assert "no sheet or object 'wet', only Dry, Moist" in refused(book, sheet="wet")


def test_options_reach_the_reader(tmp_path):
    path = written(tmp_path / "s.xlsx", workbook(Dry=ROWS, Moist=ROWS))
    command = ["train", path, "--target", "c", "-o", tmp_path / "m", "--quantity", "reflectance"]
    assert "no sheet or object 'wet'" in refusal(*command, "--sheet", "Dry", "--sheet", f"{path}=wet")
    assert "give one --sheet for all" in refusal(*command, "--sheet", "Dry", "--sheet", "Moist")
    assert "no such file" in refusal(*command, "--sheet", "other.xlsx=Dry")
    assert "give it with --lab" in refusal(*command, "--core-depths", "core,top,bottom")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantity": "reflectence"}, "`quantity` cannot be 'reflectence': give one of reflectance, percent"),
        ({"decimal_of": {"s.csv": ","}}, "`decimal` cannot be ','"),
        ({"replicates": "mean"}, "`replicates` cannot be 'mean': give one of keep, average"),
        ({"lab": "id,c", "core_depths": "core"}, "as core, top and bottom, or core and depth"),
        ({"dark": "dark.txt"}, "give `white=FILE` too"),
    ],
)
def test_a_mistaken_option_is_refused(refused, options, message):
    assert message in refused(text_of(ROWS), **options)


def test_the_column_that_could_name_numbered_spectra_is_pointed_out(read):
    library = read("c,site,Sample ID,400,404\n1.5,x,a,0.1,0.2\n2.5,x,b,0.2,0.3\n")
    assert library.ids == ["1", "2"]
    assert "to name them, give `id_column='Sample ID'`" in account(library)


def test_arrays_in_percent_are_refused():
    with pytest.raises(InputError, match="cannot be reflectance"):
        Library.from_arrays([400, 404], [[20, 30]])


def test_r_objects_and_sets_of_spectra_are_chosen_by_name(tmp_path):
    matrix = pd.DataFrame(np.full((2, 40), 0.2), columns=[str(nm) for nm in range(400, 440)])
    path = r_file(tmp_path / "soil.rda", a={"spc": matrix, "spcA": 2 * matrix}, b={"spc": 3 * matrix})
    with pytest.raises(InputError, match=r"several sets of spectra \(spc.400, spcA.400\)"):
        read_library(path, "reflectance", sheet="a")
    chosen = read_library(path, "reflectance", sheet="a", spectra_prefix="spcA")
    assert (chosen.parts[0].reflectance == 0.4).all()
    assert chosen.columns == []
    assert read_library(path, "reflectance", sheet="b").parts[0].reflectance == pytest.approx(0.6)


def test_what_is_not_a_sample_is_left_out_and_named(read):
    library = read(
        "id,400,404,4O6,408,412\n,,,,,\n"
        + "a,0.1,0.2,0.2,0.3,\nb,NA,NA,,NA,NA\nNA,0.3,0.3,0.3,0.4,\nMean,0.2,0.25,0.25,0.35,\nExported in May\n"
    )
    assert library.ids == ["a", "s.csv:3"]
    assert library.parts[0].reflectance.tolist() == [[0.1, 0.2, 0.3], [0.3, 0.3, 0.4]]
    for line in (
        "not wavelengths, though they stand among them: 4O6",
        "2 rows left out as no sample's spectrum: row 6 (Mean), row 7 (Exported in May)",
        "1 spectrum left out for having no values: b",
        "1 wavelength left out for having no values: 412",
        "1 spectrum without an id",
    ):
        assert line in account(library)


def test_a_summary_row_is_known_by_its_id_alone(read):
    assert read("method,id,400,404\nmean,a,0.1,0.2\n,Mean,0.1,0.2\n").ids == ["a"]


@pytest.mark.parametrize("label", ["1,000", "1.000", "1 000", "1.000,0", "\uff11\uff10\uff10\uff10"])
def test_a_wavelength_may_be_formatted_by_a_spreadsheet(read, label):
    assert read(f"id;996;998;{label}\na;0.1;0.2;0.3\n").parts[0].wavelengths.tolist() == [996, 998, 1000]


@pytest.mark.parametrize("corner", ["id", "wavelength", ""])
def test_ids_that_look_like_wavelengths_are_ids(read, corner):
    ids, wavelengths = [1001, 1002, 1003], [400, 700, 1000]
    values = np.arange(1, 10).reshape(3, 3) / 10
    down = read(
        text_of([[corner, *ids], *([nm, *row] for nm, row in zip(wavelengths, values.T, strict=True))])
    )
    across = read(
        text_of([["id", *wavelengths], *([name, *row] for name, row in zip(ids, values, strict=True))])
    )
    for library in (down, across):
        assert library.ids == ["1001", "1002", "1003"]
        np.testing.assert_array_equal(library.parts[0].reflectance, values)


def test_spectra_in_columns_have_their_lab_values_in_rows(read):
    library = read("sample;a;b\ncarbon;1,5;<0,1\n400;0,1;0,2\n404;0,1;0,2\n408;0,1;0,2\nclay;20;30\n")
    assert library.ids == ["a", "b"]
    np.testing.assert_array_equal(
        [library.values("carbon"), library.values("clay")], [[1.5, np.nan], [20, 30]]
    )


@pytest.mark.parametrize(
    ("header", "name"), [("", "s"), ("Wavelength,Reflectance\n", "s"), ("nm,P7\n", "P7")]
)
def test_a_lone_spectrum_is_named_by_its_header_or_else_its_file(read, header, name):
    library = read(header + "400,0.1\n404,0.2\n408,0.3\n")
    assert (library.ids, library.parts[0].reflectance.tolist()) == ([name], [[0.1, 0.2, 0.3]])


def test_row_numbers_of_different_files_never_collide(tmp_path):
    files = [written(tmp_path / day / "s.csv", "400,404\n0.1,0.2\n") for day in ("monday", "tuesday")]
    apart = [read_library(file, "reflectance") for file in files]
    assert apart[0].ids == ["1"]
    assert (
        read_library(files, "reflectance").ids == Library.join(apart).ids == [f"{file}:1" for file in files]
    )


def test_a_merged_library_keeps_each_instruments_own_range(read):
    """As in OSSL, which also has mid-infrared columns, and rows with only those."""
    wavelengths, infrared = range(350, 500, 2), range(600, 4001, 100)
    header = [
        "id",
        *(f"scan_mir.{k}_abs" for k in infrared),
        *(f"scan_visnir.{nm}_ref" for nm in wavelengths),
    ]
    starts = [350] * 3 + [400] * 5 + [999] + [350]
    rows = [
        [f"s{row}", *[1.5] * len(infrared), *(nm / 1000 if nm >= start else "NA" for nm in wavelengths)]
        for row, start in enumerate(starts)
    ]
    library = read(text_of([header, *rows]))
    assert [(len(part.reflectance), part.wavelengths[0]) for part in library.parts] == [
        (3, 350),
        (5, 400),
        (1, 350),
    ]
    assert list(library.columns) == ["id"]
    grid = Grid.spanning(np.arange(420.0, 480))
    np.testing.assert_allclose(library.on_grid(grid), np.tile(grid.centres / 1000, (9, 1)))


def test_a_large_table_is_read_in_bulk_and_its_faults_are_still_placed(read, refused, monkeypatch):
    monkeypatch.setattr(numbers, "_BATCH_LETTERS", 3000)
    monkeypatch.setattr(numbers, "_WORTH_ARROW", 5000)
    values = np.random.default_rng(0).uniform(0.1, 0.9, (300, 50)).round(5)
    rows = [["id", *range(400, 450)], *([f"s{i}", *row] for i, row in enumerate(values.tolist()))]
    rows[101][8], values[100, 7] = " NA", np.nan
    np.testing.assert_array_equal(read(text_of(rows, ";", ",")).parts[0].reflectance, values)
    rows[250][3] = "0.2 0.3"
    assert "row 251, column 402 has '0.2 0.3'" in refused(text_of(rows))


NUMBER_LIKE = st.one_of(
    st.floats().map(repr), st.sampled_from(["", "NA", " 1,5 ", "#N/A", "+.5", "1.", "0x10", "1_0", "1e0001", "+nan"]),
    st.text("0123456789.,eE+- dfinax", max_size=6),
)  # fmt: skip


@settings(max_examples=300)
@given(st.lists(NUMBER_LIKE, min_size=1, max_size=4))
def test_bulk_reading_accepts_nothing_that_careful_reading_reads_otherwise(cells):
    text = ";".join(cells)
    for bulk in (numbers.read_with_arrow(text, ";"), numbers.read_with_numpy([text], ";")):
        if bulk is not None:
            both = bulk.ravel(), numbers.read_cells(cells, str)
            np.testing.assert_array_equal(*(np.where(np.isfinite(row), row, np.nan) for row in both))


TEXT = st.text('ab1 ,;\t"\né', max_size=6).map(lambda text: f"x{text}y")


@with_files
@given(
    st.data(),
    st.sampled_from([(",", "."), (",", ","), (";", "."), (";", ","), ("\t", ".")]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.lists(st.integers(1500, 30000), min_size=2, max_size=8, unique=True),
)
def test_any_table_that_csv_writes_is_read_back(read, monkeypatch, data, marks, quoting, tenths):
    monkeypatch.setattr(delimited, "_LONG_RUN", data.draw(st.sampled_from([1, 30])))
    wavelengths = sorted((tenth / 10 for tenth in tenths), reverse=data.draw(st.booleans()))
    rows = data.draw(st.integers(1, 4))
    of_rows = {"min_size": rows, "max_size": rows}
    spectra = {nm: data.draw(st.lists(st.floats(0.01, 1), **of_rows)) for nm in wavelengths}
    text = {name: data.draw(st.lists(TEXT, **of_rows)) for name in ("id", "site", "note")}
    columns = [[nm, *cells] for nm, cells in spectra.items()]
    for name, cells in text.items():
        columns.insert(data.draw(st.sampled_from([0, len(columns), 1])), [name, *cells])
    library = read(text_of(zip(*columns, strict=True), *marks, quoting=quoting))
    assert cells_of(library) == text
    assert library.parts[0].wavelengths.tolist() == sorted(wavelengths)
    assert library.parts[0].reflectance.T.tolist() == [spectra[nm] for nm in sorted(wavelengths)]


@given(
    st.from_regex(r"[A-Za-z]{0,6}[._ ]?", fullmatch=True),
    st.sampled_from(["", "nm", " nm", "_ref", " (nm)"]),
    st.lists(st.integers(300, 6000), min_size=5, max_size=20, unique=True),
)
def test_any_family_of_labels_is_found_among_other_columns(prefix, suffix, halves):
    labels = [f"{prefix}{half / 2:g}{suffix}" for half in halves]
    bands = find_bands(["id", "water_1500kPa", *labels, "P2O5", "oc_usda.c729_w.pct"], "", None)
    assert bands.wavelengths == [half / 2 for half in halves]


@settings(with_files, max_examples=300)
@given(st.data(), st.sampled_from(["commas", "decimal commas", "UTF-16", "gzip", "zip"]), st.booleans())
def test_a_damaged_table_never_gives_a_traceback(read, monkeypatch, data, way, down):
    monkeypatch.setattr(delimited, "_LONG_RUN", data.draw(st.sampled_from([1, 30])))
    content = ANY_TABLE[way](list(zip(*ROWS, strict=True)) if down else ROWS)
    content = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    for _ in range(data.draw(st.integers(1, 3))):
        content.seek(data.draw(st.integers(0, len(content.getvalue()))))
        content.write(data.draw(st.binary(max_size=2) | st.sampled_from([b'"', b"\n", b",", b";", b"e99"])))
    try:
        library = read(content.getvalue())
    except InputError:
        return
    assert account(library).startswith("Read ")
    assert len(library) == sum(len(part.reflectance) for part in library.parts)

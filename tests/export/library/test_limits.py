"""A file beyond a limit is refused from its size or its start, not after it has been unpacked."""

import gzip
import io

import openpyxl
import pytest

from soilprobe import read_library
from soilprobe_export.library import limits
from soilprobe_export.library.limits import Limit
from tests.export.library.saving import parquet, text_of, zipped

HEADER = ("id," + ",".join(f"{400 + step / 2}" for step in range(4000)) + "\n").encode()
ROW = b"a" + b",1" * 4000 + b"\n"


@pytest.mark.parametrize(
    ("start", "filler", "megabytes", "limit"),
    [
        (HEADER, ROW, 2000, "500,000,000 values"),
        (HEADER, ROW.replace(b"1", b"0.100000000000000000000000"), 12_000, "8,000,000,000 bytes of text"),
        (HEADER, b"1", 100, "4,000,000 characters in a row"),
        (b"RDX3\nX\n", b"\0", 6000, "4,000,000,000 bytes of R data"),
    ],
    ids=["values", "text", "row", "R"],
)
def test_a_compressed_file_is_judged_by_its_start(refused, start, filler, megabytes, limit):
    member = gzip.compress(filler * (10_000_000 // len(filler)))
    # A reader that got past 200 MB would find the rest broken, and say so instead.
    content = gzip.compress(start) + member * 20 + b"x" * len(member) * (megabytes // 10 - 20)
    assert f"s.csv is too large: the limit is {limit}" in refused(content)


def test_a_plain_file_is_judged_by_its_size(tmp_path):
    with (tmp_path / "s.csv").open("wb") as file:
        file.truncate(limits.TEXT_BYTES.most + 1)
    with pytest.raises(ValueError, match="too large"):
        read_library(file.name, "reflectance")


def test_a_stray_cell_at_the_far_corner_of_a_worksheet_is_refused(refused):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["XFD1000000"] = "id", 1
    book.save(stream)
    assert "cells in a worksheet" in refused(stream.getvalue())


@pytest.mark.parametrize("save", [text_of, parquet])
@pytest.mark.parametrize("limit", ["ROWS", "VALUES"])
def test_rows_and_values_are_counted(refused, monkeypatch, limit, save):
    monkeypatch.setattr(limits, limit, Limit(10, limit))
    assert f"the limit is 10 {limit}" in refused(save([[400, 404], *[[0.1, 0.2]] * 11]))


def test_a_zip_archive_of_several_tables_is_not_taken_for_a_workbook(refused):
    assert "unpack it and give the folder" in refused(zipped(dict.fromkeys(["a.csv", "b.csv"], HEADER + ROW)))


def test_a_zipped_table_is_held_to_the_limit_once_unpacked(refused, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_BYTES", Limit(100_000, "bytes"))
    assert "too large" in refused(zipped({"a.csv": HEADER + ROW * 20}))

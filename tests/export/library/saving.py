"""A small library and its lab sheet, saved in the ways that people save them, and files as instruments write them."""

import csv
import gzip
import io
import re
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
from rdata.conversion import convert_python_to_r_data
from rdata.conversion.to_r import build_r_list, build_r_object
from rdata.parser import RObjectType
from rdata.unparser import unparse_file


def rows_of(table):
    return [list(table), *table.astype(object).values.tolist()]


def text_of(rows, separator=",", decimal=".", **dialect):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n", **dialect)
    for row in rows:
        writer.writerow(str(cell).replace(".", decimal) if isinstance(cell, float) else cell for cell in row)
    return stream.getvalue()


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def r_file(path, **frames):
    """An .rds of one frame, or an .rda of several. Each is {name: column}, and a DataFrame stands for a matrix."""
    kind = path.suffix[1:]

    def plain(value):
        return convert_python_to_r_data(value).object

    def tagged(values):
        tags = (build_r_object(RObjectType.SYM, value=plain(name).value[0]) for name in values)
        return build_r_list(list(zip(tags, values.values(), strict=True)))

    def with_attributes(kind, value, attributes):
        pairs = tagged(attributes)
        return build_r_object(kind, value=value, attributes=pairs, is_object="class" in attributes)

    def column(cells):
        if not isinstance(cells, pd.DataFrame):
            return plain(np.array(list(cells)))
        shape, names = np.array(cells.shape, np.int32), [None, np.array(list(cells))]
        attributes = {"dim": plain(shape), "dimnames": plain(names)}
        return with_attributes(RObjectType.REAL, cells.to_numpy().ravel("F"), attributes)

    def frame(columns):
        rows = np.ma.array([0, -len(next(iter(columns.values())))], np.int32, mask=[True, False])
        attributes = {"names": np.array(list(columns)), "class": "data.frame", "row.names": rows}
        attributes = {name: plain(value) for name, value in attributes.items()}
        return with_attributes(RObjectType.VEC, list(map(column, columns.values())), attributes)

    data = convert_python_to_r_data(dict.fromkeys(frames) if kind == "rda" else None, file_type=kind)
    if kind == "rda":
        data.object = tagged({name: frame(columns) for name, columns in frames.items()})
    else:
        (data.object,) = map(frame, frames.values())
    unparse_file(path, data, file_type=kind)
    return path


def parquet(rows):
    return pd.DataFrame(rows[1:], columns=list(map(str, rows[0]))).to_parquet()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def with_titles(rows):
    return [["Spring campaign; north field"], ["Years", 2019, 2020], [], *rows]


def with_empty_rows(rows):
    return [line for row in rows for line in (row, [], [""] * len(row))]


ANY_TABLE = {
    "commas": text_of,
    "semicolons": lambda rows: text_of(rows, ";"),
    "tabs": lambda rows: text_of(rows, "\t"),
    "decimal commas": lambda rows: text_of(rows, ";", ","),
    "decimal commas and tabs": lambda rows: text_of(rows, "\t", ","),
    "decimal commas in quotes": lambda rows: text_of(rows, ",", ","),
    "all in quotes": lambda rows: text_of(rows, quoting=csv.QUOTE_ALL),
    "text in quotes": lambda rows: re.sub(r'"(\d+\.\d+)"', r"\1", text_of(rows, quoting=csv.QUOTE_ALL)),
    "byte-order mark": lambda rows: text_of(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: text_of(rows, "\t").encode("utf-16"),
    "Windows line ends": lambda rows: text_of(rows).replace("\n", "\r\n"),
    "old Mac line ends": lambda rows: text_of(rows).replace("\n", "\r"),
    "title rows": lambda rows: text_of(with_titles(rows)),
    "Excel's sep line": lambda rows: "sep=;\n" + text_of(rows, ";"),
    "empty rows": lambda rows: text_of(with_empty_rows(rows)),
    "stray spaces": lambda rows: text_of(rows).replace(",", " , ").replace("\n", "\xa0\n"),
    "separator at the end": lambda rows: text_of(rows).replace("\n", ",\n"),
    "capitals": lambda rows: text_of([[str(name).upper() for name in rows[0]], *rows[1:]]),
    "gzip": lambda rows: gzip.compress(text_of(rows).encode()),
    "zip": lambda rows: zipped({"a/": "", "a/s.csv": text_of(rows), "__MACOSX/a/._s.csv": "\0"}),
    "xlsx": lambda rows: workbook(Data=rows),
    "xlsx with notes": lambda rows: workbook(
        Notes=[["Dried at", 40]], Empty=[], Data=[["", *row] for row in with_titles(with_empty_rows(rows))]
    ),
    "Parquet": parquet,
}


def ocean_text(wavelengths, values, *, ms=10, reference="No", electric_dark="No"):
    pixels = "".join(f"{nm:.2f}\t{value:.3f}\n" for nm, value in zip(wavelengths, values, strict=True))
    return (
        f"SpectraSuite Data File\n++++++++\nUser: someone\nReference Spectrum Present: {reference}\n"
        f"Integration Time (usec): {1000 * ms} (USB2G1)\nCorrect for Electrical Dark: {electric_dark} (USB2G1)\n"
        f"Number of Pixels in Processed Spectrum: {len(values)}\n"
        f">>>>>Begin Processed Spectral Data<<<<<\n{pixels}>>>>>End Processed Spectral Data<<<<<\n"
    )


def sed_text(wavelengths, columns):
    rows = text_of([["Wvl", *columns], *zip(wavelengths, *columns.values(), strict=True)], "\t")
    return (
        f"Comment: \nVersion: 2.2\nChannels: {len(wavelengths)}\nColumns [{len(columns) + 1}]:\nData:\n{rows}"
    )


def asd_bytes(
    counts, white, *, first=350.0, step=1.0, splices=(1000.0, 1830.0), version=b"as7", kind=0, note=b""
):
    numbers = "<f4" if version == b"ASD" else "<f8"
    header = bytearray(version.ljust(484, b"\0"))
    header[186], header[199] = kind, 0 if numbers == "<f4" else 2
    struct.pack_into("<ff", header, 191, first, step)
    struct.pack_into("<H", header, 204, len(counts))
    struct.pack_into("<ff", header, 444, *splices)
    data = bytes(header) + np.asarray(counts, numbers).tobytes()
    if version == b"ASD":
        return data
    data += struct.pack("<hddH", -(white is not None), 0, 0, len(note)) + note
    return data + np.asarray(np.zeros(len(counts)) if white is None else white, numbers).tobytes()

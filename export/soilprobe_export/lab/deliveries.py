"""A file of results, as a lab sends it: which soil each row names, and what was measured in it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.results.table import LAB_SUFFIX
from soilprobe_export.lab import modus
from soilprobe_export.library.cells import plain_name
from soilprobe_export.library.lab_sheet import read_depths, read_rows
from soilprobe_export.library.lab_values import LabValue
from soilprobe_export.library.logged import LOG_COLUMNS
from soilprobe_export.library.options import ROLES, ReadOptions
from soilprobe_export.library.samples import Column, Samples
from soilprobe_export.library.source import Source, UnrecognisedError
from soilprobe_export.library.tables.opening import find_table
from soilprobe_export.library.tables.sheet import Row, Sheet
from soilprobe_export.library.units import split_unit
from soilprobe_export.library.wording import some

_PLACING = {
    "core": "core(_id|_name|_no)?|profile",
    "top_cm": "(depth_)?(top|upper|from)(_depth)?(_cm)?",
    "bottom_cm": "(depth_)?(bottom|lower|to)(_depth)?(_cm)?",
    "depth": "depth(_cm)?",
}
"""By role, the plain names by which a column of a lab's sheet is known to have it."""
_LABEL = re.compile(
    r"(.*_)?(id|bag|label|barcode|ref|reference)|sample(_(name|no|nr|number|code|description))?"
)
_BOOKKEEPING = re.compile(
    r"(.*_)?(lab|sample|job|report|order|batch|rep|replicate|no|nr|number|code|date|time|altitude_m|lat|lon|long)"
)
_LONG_FORM = {
    "property": "property|analyte|parameter|determinand|element|test|analysis",
    "value": "value|result",
    "unit": "units?",
    "method": "method",
}
"""The columns of a sheet that has a row for each result."""
_LOOKS_MEASURED = re.compile(r"[<>\u2264\u2265]?=? ?[-+]?[\d., ]+%?")


class Result(NamedTuple):
    row: int
    value: LabValue
    text: str
    """As it was written."""
    unit: str | None
    method: str | None


@dataclass(frozen=True)
class Delivery:
    source: str
    rows: Samples
    """With the roles that place each row."""
    labels: list[list[str]]
    """For each row, the cells that may be a bag's id or a scan's."""
    depths: list[Depth | None]
    results: dict[str, list[Result]]
    """By the lab's name for what was measured. Cells that say that there is no value are not among them."""
    notes: list[str]
    lab: str | None = None
    analysed_on: date | None = None

    def place(self, row: int) -> str:
        return str(next(iter(self.rows.columns.values())).places[row])


def read_delivery(source: Source, named: Collection[str]) -> Delivery:
    """Read a sheet or a MODUS file. Columns that are `named`, such as a model's targets, are surely results."""
    options = source.options
    if modus.recognises(source):
        rows, lab, analysed_on = modus.read(source)
        notes: list[str] = []
    else:
        sheet, header = find_table(source, lambda sheet: (sheet, _find_header(sheet)))
        labels, placing = _keys(header.cells, options)
        naming = [*labels, *(placing[role] for role in ("core", "top_cm", "depth") if role in placing)]
        (rows, notes), lab, analysed_on = read_rows(sheet, header, naming), None, None

    labels, placing = _keys(list(rows.columns), options)
    declared = placing | rows.roles_it_has(options.roles)
    rows = rows.with_roles(declared)
    depth_columns = [placing[role] for role in ("top_cm", "bottom_cm", "depth") if role in placing]
    depths: list[Depth | None] = read_depths(rows, depth_columns) if depth_columns else [None] * len(rows)
    describing = {*labels, *(name for names in rows.columns_by_role(declared).values() for name in names)}
    others = {name: column for name, column in rows.columns.items() if name not in describing}
    results = _long_results(others) or _wide_results(others, {split_unit(name)[0] for name in named})
    cells = [rows.columns[name].labels for name in labels]
    by_row = [[column[row] for column in cells if column[row]] for row in range(len(rows))]
    return Delivery(str(source), rows, by_row, depths, results, notes, lab, analysed_on)


def _find_header(sheet: Sheet) -> Row:
    """The widest row that names samples, since the lines above it may have a `Client ID` of their own."""
    options = sheet.source.options
    rows = [row for row in sheet.preview if row.width > 1 and any(_keys(row.cells, options))]
    if rows:
        return max(rows, key=lambda row: sum(map(bool, row.cells)))
    names = max(sheet.preview, key=lambda row: sum(map(bool, row.cells))).cells
    declared = options.core_depths or options.id_column
    raise UnrecognisedError(
        f"{sheet} has no column {declared or 'bag or id, nor core, top_cm and bottom_cm'}, only "
        f"{some(filter(None, names))}: say what names the samples with `id_column` or `core_depths`"
    )


def _keys(names: Sequence[str], options: ReadOptions) -> tuple[list[str], dict[str, str]]:
    """The columns that may hold ids, and by role those that give a core and a depth. Both may be empty."""
    plain = {plain_name(name): name for name in reversed(names) if name}
    if options.id_column:
        return [plain[key]] if (key := plain_name(options.id_column)) in plain else [], {}
    if options.core_depths:
        declared = {
            role: plain_name(name)
            for role, name in options.declared_roles.items()
            if name and role in _PLACING
        }
        return [], {role: plain[key] for role, key in declared.items()} if plain.keys() >= {
            *declared.values()
        } else {}
    placing = {
        role: name
        for role, usual in _PLACING.items()
        for key, name in plain.items()
        if re.fullmatch(usual, key)
    }
    placing |= {
        role: plain[key] for role in _PLACING if (key := plain_name(options.roles.get(role) or "")) in plain
    }
    labels = [
        name
        for key, name in reversed(plain.items())
        if _LABEL.fullmatch(key) and name not in placing.values()
    ]
    ends = ("top_cm", "bottom_cm") if {"top_cm", "bottom_cm"} <= placing.keys() else ("depth",)
    if ends[0] not in placing:
        return labels, {}
    return labels, {role: placing[role] for role in ("core", *ends) if role in placing}


def _long_results(columns: Mapping[str, Column]) -> dict[str, list[Result]]:
    found = {
        part: column
        for part, usual in _LONG_FORM.items()
        for name, column in reversed(list(columns.items()))
        if re.fullmatch(usual, plain_name(name))
    }
    results: dict[str, list[Result]] = {}
    if "property" in found and "value" in found:
        names = found["property"].labels
        for result in _results(found["value"], found.get("unit"), found.get("method")):
            results.setdefault(names[result.row], []).append(result)
    return {name: found for name, found in results.items() if name and _are_numbers(found)}


def _wide_results(columns: Mapping[str, Column], named: Collection[str]) -> dict[str, list[Result]]:
    """The probe's own estimates, which a sheet made from `results` has beside the lab's, are no results."""
    plain = {plain_name(name): column for name, column in columns.items()}
    estimates = {key[:-4] + end for key in plain if key.endswith("_low") for end in ("", "_low", "_high")}
    results = {}
    for name, column in columns.items():
        key, own = plain_name(name), name.removesuffix(LAB_SUFFIX)
        found = list(_results(column, plain.get(f"{key}_unit"), plain.get(f"{key}_method")))
        describes = key in LOG_COLUMNS or key in ROLES or _BOOKKEEPING.fullmatch(plain_name(own))
        if (
            found
            and key not in estimates
            and (split_unit(own)[0] in named or (_are_numbers(found) and not describes))
        ):
            results[name if own in results else own] = found
    return results


def _results(values: Column, units: Column | None, methods: Column | None) -> Iterator[Result]:
    unit_cells, method_cells = ((column or Column.blank(len(values))).labels for column in (units, methods))
    for row, (value, text) in enumerate(zip(values.lab_values, values.text, strict=True)):
        if value.is_result or value.remedy:
            yield Result(
                row, value, text, unit_cells[row] or values.notations[row].unit, method_cells[row] or None
            )


def _are_numbers(results: Sequence[Result]) -> bool:
    """Rather than remarks or classes, among which a number may also be found."""
    return 2 * sum(
        one.value.is_result or bool(_LOOKS_MEASURED.fullmatch(one.text)) for one in results
    ) >= len(results)

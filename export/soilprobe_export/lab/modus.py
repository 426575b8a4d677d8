"""MODUS result files, as XML by AgGateway's schema 1.0 or as its JSON form, to a table with a row for each result."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import fromstring

from soilprobe_edge.errors import InputError
from soilprobe_export.library import limits
from soilprobe_export.library.cells import as_text, tidy, to_number
from soilprobe_export.library.samples import Column, Samples
from soilprobe_export.library.source import Source, failing_as

_CM_PER_UNIT = {"cm": 1.0, "ce": 1.0, "mm": 0.1, "m": 100.0, "in": 2.54, '"': 2.54, "ft": 30.48, "fe": 30.48}
"""By a unit's first two letters."""
_POINT = re.compile(r"POINT\s*\(\s*(\S+)\s+([^\s)]+)", re.IGNORECASE)
_TEXTURE = {"PercentClay": "Clay", "PercentSilt": "Silt", "PercentSand": "Sand"}
_TEXT = "#text"

_Cells = dict[str, str | float]


def recognises(source: Source) -> bool:
    return bool(re.match(r'\s*(<[?!\w]|\{\s*"|\[\s*\{)', source.head_text)) if source.head else False


def read(source: Source) -> tuple[Samples, str | None, date | None]:
    """The results of the soil samples, the lab's name, and the day on which it processed them."""
    packed = source.read(limits.MODUS_BYTES)
    with failing_as(source, "MODUS"):
        is_xml = source.head_text.lstrip().startswith("<")
        document = _as_json(fromstring(packed)) if is_xml else json.loads(packed)
        events = _all(document, "Event") or _all(document, "ModusResult", "Event")
        rows = [row for event in events for row in _rows(event, source)]
    if not rows:
        raise InputError(
            f"{source} holds no MODUS results of soil samples: give a ModusResult file, or a table"
        )
    places = [f"{source}, sample {row['sample']}" for row in rows]
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: Column.of([row.get(name, "") for row in rows], places) for name in names}
    processed = None
    with suppress(ValueError):
        processed = date.fromisoformat(_text(events[0], "LabMetaData", "ProcessedDate")[:10])
    ids = [f"sample {row['sample']}" for row in rows]
    return Samples(ids, columns), _text(events[0], "LabMetaData", "LabName") or None, processed


def _rows(event: Any, source: Source) -> Iterator[_Cells]:
    soil = _all(event, "EventSamples", "Soil")
    references = {_text(one, "DepthID"): one for one in _all(soil, "DepthRef")}
    fields = _all(event, "FMISMetaData", "FMISProfile", "Field")
    for sample in _all(soil, "SoilSample"):
        about = _all(sample, "SampleMetaData")
        where: _Cells = {
            "bag": _text(about, "SampleContainerID"),
            "id": _text(about, "FMISSampleID"),
            "sample": _text(about, "SampleNumber"),
            "site": _text(fields) or _text(fields, "ID"),
            "date": _text(event, "EventMetaData", "EventDate"),
        }
        point = _POINT.match(_text(about, "Geometry") or _text(about, "Geometry", "wkt"))
        if point and _text(about, "Geometry", "epsg") in ("", "4326"):
            where |= {"longitude": float(point[1]), "latitude": float(point[2])}
        for depth in _all(sample, "Depth"):
            ends = _depth(references.get(_text(depth, "DepthID")), source)
            yield from (where | ends | result for result in _results(depth))


def _depth(reference: Any, source: Source) -> _Cells:
    top, bottom, thickness = (
        to_number(_text(reference, end)) for end in ("StartingDepth", "EndingDepth", "ColumnDepth")
    )
    if bottom is None or (top is None and thickness is None):
        return {"top_cm": "", "bottom_cm": ""}
    unit = _text(reference, "DepthUnit")
    if not (factor := _CM_PER_UNIT.get(unit.casefold()[:2])):
        raise InputError(
            f"{source} gives its depths in {unit or 'no unit'}: ask the lab for a DepthUnit of cm or in"
        )
    top = bottom - (thickness or 0) if top is None else top
    return {"top_cm": round(top * factor, 2), "bottom_cm": round(bottom * factor, 2)}


def _results(depth: Any) -> Iterator[_Cells]:
    def result(name: str, value: str, unit: str, method: str = "") -> _Cells:
        number = to_number(value)  # The schema has no thousands mark.
        return {
            "property": name,
            "value": value if number is None else number,
            "unit": unit,
            "method": method,
        }

    for one in _all(depth, "NutrientResult"):
        yield result(*(_text(one, part) for part in ("Element", "Value", "ValueUnit", "ModusTestID")))
    for texture in _all(depth, "TextureResult"):
        yield from (result(name, _text(texture, part), "%") for part, name in _TEXTURE.items())
        yield result("Bulk density", _text(texture, "Density", "Value"), _text(texture, "Density", "Unit"))


def _as_json(element: Element) -> dict[str, Any]:
    node: dict[str, Any] = {_TEXT: element.text or "", **element.attrib}
    for child in element:
        name = child.tag.rpartition("}")[2]
        node[name] = [*_listed(node.get(name)), _as_json(child)]
    return node


def _all(nodes: Any, *path: str) -> list[Any]:
    """What lies along a path. A list of `Depth` may be called `Depths`, or be wrapped in an element of that name."""
    found = _listed(nodes)
    for name in path:
        parents, found = [node for node in found if isinstance(node, dict)], []
        for node in parents:
            found += _listed(node.get(name))
            found += [
                one for plural in _listed(node.get(f"{name}s")) for one in _all(plural, name) or [plural]
            ]
    return found


def _text(nodes: Any, *path: str) -> str:
    first = next(iter(_all(nodes, *path)), "")
    return tidy(as_text(first.get(_TEXT) if isinstance(first, dict) else first))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]

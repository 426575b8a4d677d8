"""Adding a lab's results to a log, batch by batch, listing them, and withdrawing them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import pstdev
from typing import NamedTuple

from soilprobe_edge.domain.core import day_of
from soilprobe_edge.domain.profile import BULK_DENSITY, STONES
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.lab import LabBatch, LabBook, LabResult, LabSample, limit_text
from soilprobe_edge.log.reader import LogReader, read_log
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.results.table import units_cell
from soilprobe_edge.tables import Cell
from soilprobe_export.lab.deliveries import read_delivery
from soilprobe_export.lab.properties import Declared, Properties
from soilprobe_export.lab.soils import Soils
from soilprobe_export.library.logged import short_id
from soilprobe_export.library.options import Input, ReadOptions, is_path
from soilprobe_export.library.origins import Origin
from soilprobe_export.library.source import open_source
from soilprobe_export.library.wording import count, some

BATCH_HEADER = (
    "batch",
    "name",
    "added",
    "state",
    "samples",
    "properties",
    "units",
    "methods",
    "lab",
    "analysed_on",
)
VALUE_HEADER = (
    *("batch", "field", "survey", "core", "top_cm", "bottom_cm", "bag"),
    *("property", "value", "qualifier", "unit", "method"),
)
_ID_DIGITS = 8
_FOR_STOCKS = {BULK_DENSITY, STONES}
_REPLICATE_SHARE, _REPLICATE_SDS = 0.1, 0.5
"""Replicates further apart than both this share of their mean and so many of the batch's SDs are not of one soil."""


class Added(NamedTuple):
    digest: str
    summary: str
    notes: list[str]


def add_batches(
    files: Sequence[Input],
    data: Path,
    options: ReadOptions,
    declared: Declared,
    *,
    origin: Origin,
    unscanned: bool = False,
    corrects: str | None = None,
    laboratory: str | None = None,
) -> list[Added]:
    """Keep each file as a batch. If one is refused, none is kept. The keywords of `lab_add` explain the rest."""
    if corrects and len(files) != 1:
        raise InputError("`corrects` replaces one batch: give one file")
    with read_log(data) as log:
        replaced = find_batch(log.lab, corrects) if corrects else None
        soils = Soils(log, origin, unscanned=unscanned)
        properties = Properties(_known_units(log, soils, replaced), declared)
        read = [_read_batch(file, options, soils, properties, keeps_unscanned=unscanned) for file in files]
        properties.require_all_used(" or ".join(batch.name for batch, _ in read))
        for batch, notes in read:
            notes += _overruled(batch, soils) if batch.digest not in log.lab.batches and not replaced else []

    added = []
    with write_log(data, renew=False) as writer, writer.together() as connection:
        for batch, notes in read:
            book = LogReader(connection).lab
            kept = f"{count(len(batch.samples), 'sample')} of {_described(batch)}"
            if batch.digest not in book.batches:
                writer.add_batch(replace(batch, lab=laboratory or batch.lab), replaced)
                summary = f"added: {kept}"
            elif replaced and replaced != batch.digest:
                writer.set_withdrawn(batch.digest, False)
                writer.set_withdrawn(replaced, True)
                summary = f"stands again: {kept}"
            elif batch.digest in book.withdrawn:
                raise InputError(
                    f"{batch.name} is batch {batch.digest[:_ID_DIGITS]}, which was withdrawn: "
                    f"bring it back with `soilprobe lab withdraw --undo {batch.digest[:_ID_DIGITS]}`"
                )
            else:
                summary = "is in the log already, so nothing was added"
            if replaced and replaced != batch.digest:
                summary += f"; it replaces batch {replaced[:_ID_DIGITS]}"
            added.append(
                Added(batch.digest, f"{batch.name}: batch {batch.digest[:_ID_DIGITS]} {summary}", notes)
            )
    return added


def withdraw_batch(data: Path, batch: str, *, undo: bool = False, reason: str | None = None) -> str:
    """Gives its digest. It stays in the log, and counts for nothing until it is brought back."""
    with read_log(data) as log:
        digest = find_batch(log.lab, batch)
    with write_log(data, renew=False) as writer:
        writer.set_withdrawn(digest, not undo, reason)
    return digest


def find_batch(book: LabBook, wanted: str) -> str:
    """The digest of the batch with this id, or with this name. Of several with the name, the one that stands."""
    named = [digest for digest, row in book.batches.items() if row["name"] == Path(wanted).name]
    found = [digest for digest in named if digest not in book.withdrawn] or named
    found = found or [
        digest for digest in book.batches if len(wanted) >= 4 and digest.startswith(wanted.casefold())
    ]
    if len(found) != 1:
        problem = f"several batches are called {wanted}" if found else f"there is no batch {wanted}"
        raise InputError(f"{problem}: give an id from `soilprobe lab list`")
    return found[0]


def batch_rows(data: Path, digests: Iterable[str] | None = None) -> list[list[Cell]]:
    """Under `BATCH_HEADER`: every batch from the earliest, or these."""
    rows: list[list[Cell]] = []
    with read_log(data) as log:
        book = log.lab
        correctors = {
            row["corrects"]: digest for digest, row in book.batches.items() if digest not in book.withdrawn
        }
        for digest in book.batches if digests is None else digests:
            batch, results = book.batches[digest], book.results_of(digest).fetchall()
            state = "stands" if digest not in book.withdrawn else "withdrawn"
            if digest in book.withdrawn and digest in correctors:
                state = f"corrected by {correctors[digest][:_ID_DIGITS]}"
            units, methods = ({row["property"]: row[part] for row in results} for part in ("unit", "method"))
            rows.append(
                [
                    *(digest[:_ID_DIGITS], batch["name"], str(day_of(batch["time"])), state),
                    *(
                        len({row["sample"] for row in results}),
                        ";".join(units),
                        units_cell(units),
                        units_cell(methods),
                    ),
                    *(batch["lab"], batch["analysed_on"]),
                ]
            )
    return rows


def value_rows(data: Path) -> list[list[Cell]]:
    """Under `VALUE_HEADER`: every result of the batches that stand, from the earliest."""
    with read_log(data) as log:
        book, cores = log.lab, {core.id: core for core in log.cores()}
        return [
            [
                digest[:_ID_DIGITS],
                *(
                    (core.field, core.survey, core.name)
                    if (core := cores.get(row["core"]))
                    else (row["field"], book.survey_of(row), row["core_name"])
                ),
                *(row[name] for name in VALUE_HEADER[4:]),
            ]
            for digest in book.batches
            if digest not in book.withdrawn
            for row in book.results_of(digest)
        ]


def _known_units(log: LogReader, soils: Soils, replaced: str | None) -> dict[str, str | None]:
    """The estimates that stand come first. A batch that is being corrected may have had the wrong unit."""
    declared = [
        *(model.units for model in log.models.values()),
        log.lab.units_without(replaced),
        *(scan.result.units for scan in soils.scans),
    ]
    units: dict[str, str | None] = {}
    for name, unit in (pair for some_units in declared for pair in some_units.items()):
        units[name] = unit or units.get(name)
    return units


def _read_batch(
    file: Input, options: ReadOptions, soils: Soils, properties: Properties, *, keeps_unscanned: bool
) -> tuple[LabBatch, list[str]]:
    delivery = read_delivery(open_source(file, options), properties.named)
    if not delivery.results:
        raise InputError(
            f"{delivery.source} holds no lab results: fill in a column of numbers for each property"
        )
    joined = soils.join(delivery)
    notes = [*delivery.notes, *joined.notes]

    by_soil: dict[LabSample, dict[str, list[LabResult]]] = defaultdict(lambda: defaultdict(list))
    labels: dict[LabSample, str | None] = {}
    for row, result in properties.results(delivery, joined.estimates, notes):
        sample = joined.samples[row]
        if not sample.core_name and result.property not in _FOR_STOCKS:
            raise InputError(
                f"{delivery.place(row)} names no core: only bulk density and stones can be a whole field's"
            )
        labels.setdefault(soil := replace(sample, label=None), sample.label)
        by_soil[soil][result.property].append(result)
    measured = {name for results in by_soil.values() for name in results}
    if measured - _FOR_STOCKS and not joined.holds_scans and not keeps_unscanned:
        raise InputError(
            f"no sample of {delivery.source} holds a scanned depth: it has {some(soil.depth for soil in by_soil)}, "
            f"and the log has {some(scan.result.depth for scan in soils.scans)}; "
            "correct the depths, or give `unscanned`"
        )
    notes += _drop_disputed(by_soil)
    samples = [
        replace(soil, label=labels[soil], results=tuple(one for found in results.values() for one in found))
        for soil, results in by_soil.items()
        if results
    ]
    if not samples:
        raise InputError(
            f"{delivery.source} has no results to keep: {notes[-1] if notes else 'check `targets`'}"
        )
    limits = [one for sample in samples for one in sample.results if one.qualifier]
    if limits:
        written = some(f"{one.property} {limit_text(str(one.qualifier), one.value)}" for one in limits)
        notes.append(f"{count(len(limits), 'result')} kept as a limit, not as a number: {written}")
    name = Path(file).name if is_path(file) else delivery.source
    return LabBatch(name, samples, delivery.lab, delivery.analysed_on), notes


def _drop_disputed(by_soil: Mapping[LabSample, dict[str, list[LabResult]]]) -> list[str]:
    """A sample in several rows is averaged, unless they differ as two soils would. Gives notes on both."""
    numbers: dict[str, dict[LabSample, list[float]]] = defaultdict(dict)
    for soil, results in by_soil.items():
        for name, found in results.items():
            numbers[name][soil] = [one.value for one in found if not one.qualifier]
    averaged, disputed = [], []
    for name, of_soils in numbers.items():
        repeated = {soil: values for soil, values in of_soils.items() if len(values) > 1}
        spread = pstdev(value for values in of_soils.values() for value in values) if repeated else 0
        for soil, values in repeated.items():
            allowed = max(_REPLICATE_SHARE * abs(sum(values)) / len(values), _REPLICATE_SDS * spread)
            if max(values) - min(values) > allowed or len({one.method for one in by_soil[soil][name]}) > 1:
                disputed.append(f"{name} of {_named(soil)}")
                del by_soil[soil][name]
            else:
                averaged.append(_named(soil))
    remarks = {"averaged over a sample's rows": averaged, "left out where a sample's rows disagree": disputed}
    return [f"{remark}: {some(names)}" for remark, names in remarks.items() if names]


def _overruled(batch: LabBatch, soils: Soils) -> list[str]:
    """A note on the earlier values that this batch stands over."""
    profiles = {scan.profile.core.id: scan.profile for scan in soils.scans}
    changed = [
        f"{result.property} of {_named(sample)}"
        for sample in batch.samples
        for layer in (profiles[sample.core].lab if sample.core else ())
        for result in sample.results
        if layer.depth == sample.depth
        and layer.estimates.get(result.property, [result.value])[0] != result.value
    ]
    return [f"in place of an earlier batch's values: {some(changed)}"] if changed else []


def _named(sample: LabSample) -> str:
    return short_id(sample.core_name or sample.field or "all cores", sample.depth)


def _described(batch: LabBatch) -> str:
    units = {result.property: result.unit for sample in batch.samples for result in sample.results}
    return ", ".join(
        f"{name} ({unit})" if unit and unit not in name else name for name, unit in units.items()
    )

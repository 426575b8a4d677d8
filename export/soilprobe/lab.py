"""`select` and the commands of `lab`, giving DataFrames."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pandas import DataFrame

from soilprobe_edge.results.export import Selection
from soilprobe_export.adaptation.instruments import Instrument
from soilprobe_export.lab import batches
from soilprobe_export.lab.orders import make_order
from soilprobe_export.lab.properties import Declared
from soilprobe_export.library.options import FilePath, Input, ReadOptions, names_in, one_or_several
from soilprobe_export.library.origins import Origin
from soilprobe_export.library.reading import LibraryInput, as_library
from soilprobe_export.reports.labels import require_labels_file, write_labels


def select(
    library: LibraryInput,
    count: int = 0,
    *,
    audit: int = 0,
    fields: str | Sequence[str] = (),
    surveys: str | Sequence[str] = (),
    targets: str | Sequence[str] = (),
    quantity: str | None = None,
    group: str | None = None,
    method: str = "variance",
    instrument: Instrument = "probe",
    labels: FilePath | None = None,
    seed: int = 0,
) -> DataFrame:
    """Choose the samples to send to the lab. An order from a data folder is also kept in its log.

    Args:
        library: A `Library`, or a data folder, files or a DataFrame for `read_library`. Samples that have lab
            values, from the log or from a lab sheet, are left out, and the others are chosen given those.
        count: How many samples to choose, or how many groups.
        audit: How many more to draw at random, to test a model on.
        fields, surveys: Only from these.
        targets: What the lab is to measure. Only samples that have them all then count as analysed. By default,
            the targets of the log's models.
        quantity: What the spectra of those files or that DataFrame are, such as `reflectance`.
        group: A column whose rows are chosen together, such as a core.
        method: `variance` takes what would teach a model most; `kennard-stone` spreads over the extremes.
        instrument: As for `train`.
        labels: An HTML file to write labels with QR codes to.
        seed: Of the audit's draw.

    Returns:
        A row for each sample, the most useful first and the audit last: `id`, the group's column, and as far as they
        are known `bag`, `field`, `survey`, `core`, `top_cm`, `bottom_cm`, `latitude`, `longitude`, `purpose` and
        `inclusion_probability`; then an empty column for each target. Filled in, it is a sheet for `lab_add`.

    Example:
        soilprobe.select("season", 20, audit=10).to_csv("order.csv", index=False)
    """
    if labels is not None:
        require_labels_file(Path(labels))
    order = make_order(
        as_library(library, quantity),
        count,
        audit=audit,
        selection=Selection(fields=names_in(fields), surveys=names_in(surveys)),
        targets=names_in(targets),
        group=group,
        method=method,
        instrument=instrument,
        seed=seed,
    )
    _warn(order.keep())
    if labels is not None:
        write_labels(Path(labels), order.header, order.rows)
    frame = DataFrame(order.rows, columns=order.header)
    return frame.astype({name: float for name in frame if frame[name].isna().all()})


def lab_add(
    files: "Input | Sequence[Input]",
    data: FilePath,
    *,
    targets: str | Sequence[str] = (),
    units: Mapping[str, str] | None = None,
    methods: Mapping[str, str] | None = None,
    rename: Mapping[str, str] | None = None,
    convert: bool = False,
    field: str | None = None,
    survey: str | None = None,
    unscanned: bool = False,
    corrects: str | None = None,
    laboratory: str | None = None,
    id_column: str | None = None,
    core_depths: Sequence[str] = (),
    roles: Mapping[str, str | None] | None = None,
    missing: str | Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> DataFrame:
    """Keep a lab's results, bulk densities and stones in a log. What was left out or changed is told as warnings.

    Args:
        files: Sheets, DataFrames or MODUS files. Each is a batch, and if one is refused, none is kept.
        data: A data folder.
        targets: Only these columns. By default, every column of results.
        units: By column, as `{"TOC": "g/kg"}`, where the sheet does not say. By default, the model's.
        methods: By column, how it was measured.
        rename: By column, the name to keep it under: a model's target, `bulk_density` or `stones`.
        convert: Convert results that are in another unit than the log's, instead of refusing them.
        field, survey: Where the samples are from, whatever the sheet says.
        unscanned: Also keep cores that the log does not have.
        corrects: The batch that this one replaces, by its id or its file's name.
        laboratory: Who analysed them.
        id_column: The column with the bags' ids or the samples', if its name does not tell.
        core_depths: Or the columns of core, top and bottom in cm, or of core and depth.
        roles, missing, sheet, encoding, decimal: As for `read_library`.

    Returns:
        The rows of `lab_list` for these batches.

    Example:
        soilprobe.lab_add("results.xlsx", "season", methods={"carbon_pct": "dry combustion"})
    """
    options = ReadOptions(
        id_column=id_column,
        core_depths=core_depths,
        roles=roles or {},
        missing=one_or_several(missing),
        sheet=sheet,
        encoding=encoding,
        decimal=decimal,
    )
    added = batches.add_batches(
        one_or_several(files),
        Path(data),
        options,
        Declared(
            targets=names_in(targets),
            units=units or {},
            methods=methods or {},
            rename=rename or {},
            convert=convert,
        ),
        origin=Origin(field or "", str(survey or "")),
        unscanned=unscanned,
        corrects=corrects,
        laboratory=laboratory,
    )
    _warn(note for one in added for note in one.notes)
    return DataFrame(
        batches.batch_rows(Path(data), [one.digest for one in added]), columns=batches.BATCH_HEADER
    )


def lab_list(data: FilePath, *, values: bool = False) -> DataFrame:
    """List the batches of lab results in a data folder.

    Args:
        data: A data folder.
        values: List every result of the batches that stand instead.

    Returns:
        A row for each batch: its id `batch`, `name`, the day `added`, its `state`, the number of `samples`, and its
        `properties`, `units`, `methods`, `lab` and `analysed_on`. With `values`, a row for each result: `batch`,
        `field`, `survey`, `core`, `top_cm`, `bottom_cm`, `bag`, `property`, `value`, `qualifier`, `unit` and `method`.

    Example:
        soilprobe.lab_list("season")
    """
    if values:
        return DataFrame(batches.value_rows(Path(data)), columns=batches.VALUE_HEADER)
    return DataFrame(batches.batch_rows(Path(data)), columns=batches.BATCH_HEADER)


def lab_withdraw(batch: str, data: FilePath, *, reason: str | None = None, undo: bool = False) -> DataFrame:
    """Stop using a batch of lab results. It stays in the log.

    Args:
        batch: Its id, or the name of its file.
        data: A data folder.
        reason: Why.
        undo: Bring it back instead.

    Returns:
        Its row of `lab_list`.

    Example:
        soilprobe.lab_withdraw("results.xlsx", "season", reason="the furnace was faulty")
    """
    digest = batches.withdraw_batch(Path(data), batch, undo=undo, reason=reason)
    return DataFrame(batches.batch_rows(Path(data), [digest]), columns=batches.BATCH_HEADER)


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)

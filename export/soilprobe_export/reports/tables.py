"""The tables of `predict` and `select`, as a header and rows, for CSV and DataFrames alike."""

from soilprobe_edge.arrays import Integers
from soilprobe_edge.domain.probe import is_probe_id
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.tables import Cell, prediction_columns
from soilprobe_export.library.library import Library


def prediction_table(model: Model, library: Library) -> tuple[list[str], list[list[Cell]]]:
    """A scan keeps the probe's doubts about it, before the model's own."""
    samples = library.samples
    probes = [name if is_probe_id(name) else "" for name in samples.instruments]
    predictions = model.predict_bands(
        library.on_grid(model.manifest.grid), fields=samples.fields, probes=probes
    )
    header = ["id", *prediction_columns(target.name for target in model.manifest.targets), "flags"]
    rows = zip(library.ids, predictions.numbers(), samples.cautions, predictions.flags, strict=True)
    return header, [
        [name, *numbers, ";".join((*cautions, *flags))] for name, numbers, cautions, flags in rows
    ]


def selection_table(
    library: Library, rows: Integers, group: str | None
) -> tuple[list[str], list[list[Cell]]]:
    """Replicate scans are one sample."""
    columns = {"id": library.ids} | ({group: library.text(group)} if group else {})
    samples = dict.fromkeys(tuple(cells[row] for cells in columns.values()) for row in rows)
    return list(columns), list(map(list, samples))

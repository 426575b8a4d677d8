"""A library's predictions, and their table, for CSV and DataFrames alike."""

import numpy as np

from soilprobe_edge.domain.probe import is_probe_id
from soilprobe_edge.model.predictor import Model, Predictions
from soilprobe_edge.tables import Cell, prediction_columns
from soilprobe_export.library.library import Library
from soilprobe_export.library.samples import Samples

Columns = dict[str, list[Cell]]


def predict_library(model: Model, library: Library) -> Predictions:
    """With the intervals that suit each row's field, and the marks for the probe that scanned it."""
    probes = [name if is_probe_id(name) else "" for name in library.samples.instruments]
    return model.predict_bands(
        library.on_grid(model.manifest.grid), fields=library.samples.fields, probes=probes
    )


def prediction_table(model: Model, samples: Samples, predictions: Predictions) -> Columns:
    """A scan keeps the probe's doubts about it, before the model's own. What is known of its place comes last."""
    names = prediction_columns(target.name for target in model.manifest.targets)
    flags = zip(samples.cautions, predictions.flags, strict=True)
    columns: Columns = {
        "id": list(samples.ids),
        **dict(zip(names, np.transpose(predictions.numbers()).tolist(), strict=True)),
        "flags": [";".join((*cautions, *own)) for cautions, own in flags],
    }
    return columns | {name: cells for name, cells in _places(samples).items() if name not in columns}


def as_rows(columns: Columns) -> tuple[list[str], list[tuple[Cell, ...]]]:
    return list(columns), list(zip(*columns.values(), strict=True))


def _places(samples: Samples) -> Columns:
    labels = {"core": samples.cores, "field": samples.fields, "survey": samples.surveys}
    numbers = np.hstack([samples.depths, samples.positions[:, ::-1], samples.xy]).T
    named = zip(("top_cm", "bottom_cm", "longitude", "latitude", "x", "y"), numbers, strict=True)
    columns: Columns = {name: list(cells) for name, cells in labels.items() if any(cells)}
    return columns | {name: cells.tolist() for name, cells in named if not np.isnan(cells).all()}

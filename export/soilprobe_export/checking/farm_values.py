"""The best values for a farm's own scans. A bundle sees one spectrum, and these also use where it was taken."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.profile import Estimate
from soilprobe_edge.log.schema import LOG_NAME
from soilprobe_edge.model.predictor import Model, Predictions
from soilprobe_edge.results.table import units_cell
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_export.checking.correction import Correction, spectral_points, spectral_terms, surroundings
from soilprobe_export.checking.local_model import LocalModel
from soilprobe_export.checking.predicting import Columns, predict_library, prediction_table
from soilprobe_export.library.cells import has_column
from soilprobe_export.library.library import Library
from soilprobe_export.models.points import points_of
from soilprobe_export.preprocessing.integer_graph import Features

_BATCH_SIZE = 2000
_OF_THE_DESIGN = ("inclusion_probability", "stratum", "weight")


class FarmValues(NamedTuple):
    predictions: Predictions
    rmse: dict[str, float]
    """By calibrated target, on held-out cores."""


@dataclass(frozen=True)
class Farm:
    model: LocalModel
    library: Library
    lab: Floats
    """[rows, the model's targets], NaN where there is none."""
    fitted: Floats
    """Those of them that the model was fitted to."""
    seed: int

    def predict(self, bundle: Model) -> FarmValues:
        """A scan whose lab value went into the model is predicted without its core."""
        inputs, columns = self.model.inputs, self.model.columns
        absorbance, extract = to_absorbance(self.library.on_grid(inputs.spec.grid))[0], Features(inputs.spec)
        batches = []
        for start in range(0, len(absorbance), _BATCH_SIZE):
            features = extract(absorbance[start : start + _BATCH_SIZE])
            batches.append([*inputs.ask_base(features).values(), *inputs.scores(inputs.dried(features)[0])])
        base, low, high, *scores = map(np.vstack, zip(*batches, strict=True))

        more_terms, points = surroundings(scores, points_of(self.library.samples))
        points, lab = {**points, **spectral_points(scores)}, self.fitted[:, columns]
        said = [one[:, columns] for one in (base, low, high)]
        with threadpool_limits(1):
            correction = Correction.fit(spectral_terms(scores) + more_terms, points, lab, said, self.seed)
        in_sample = [
            correction.predict({name: one[rows] for name, one in points.items()}, said[0][rows])
            for rows in np.array_split(np.arange(len(lab)), len(batches))
        ]
        values = self.model.finished(np.where(np.isnan(lab), np.vstack(in_sample), correction.held_out), base)
        rmse = np.sqrt(np.nanmean((values[:, columns] - lab) ** 2, axis=0)).tolist()

        # The bundle's intervals know a scan's distance and wetness. They shrink as the held-out errors did.
        alone, targets = predict_library(bundle, self.library), bundle.manifest.targets
        half_widths = np.maximum(alone.high - alone.values, alone.values - alone.low)
        fields = list(map(field_key, self.library.samples.fields))
        for column, error in zip(columns, rmse, strict=True):
            target = targets[column]
            known = np.isin(fields, target.known_fields) | (not target.known_fields)
            half_widths[known, column] *= error / (target.validation.rmse or 1)
        low, high = (self.model.limits.clip(values + sign * half_widths) for sign in (-1, 1))
        names = [targets[column].name for column in columns]
        return FarmValues(
            replace(alone, values=values, low=low, high=high), dict(zip(names, rmse, strict=True))
        )

    def table(self, bundle: Model, predictions: Predictions) -> Columns:
        """`predict`'s columns, each `T_lab`, and what `survey` needs to know of the model and the design."""
        samples, targets = self.library.samples, bundle.manifest.targets
        columns = prediction_table(bundle, samples, predictions)
        columns |= {
            f"{target.name}_lab": lab.tolist() for target, lab in zip(targets, self.lab.T, strict=True)
        }
        columns["model"] = [bundle.sha256] * len(samples)
        if any(samples.instruments):
            columns["instrument"] = list(samples.instruments)
        for name in _OF_THE_DESIGN:
            if has_column(name, samples.columns) and any(labels := samples.column(name).labels):
                columns[name] = list(labels)
        units = units_cell({target.name: target.unit for target in targets})
        return columns | {"units": [units] * len(samples)}

    def keep(self, bundle: Model, predictions: Predictions, sources: Iterable[Path]) -> dict[Path, int]:
        """Make these the newest predictions in each source that is a log. Gives how many were new, by data folder."""
        from soilprobe_edge.scanning.prediction import summarise
        from soilprobe_edge.scanning.rescoring import keep_predictions

        logs = (source / LOG_NAME if source.is_dir() else source for source in sources)
        if not (folders := [log.parent for log in logs if log.name == LOG_NAME and log.exists()]):
            return {}
        model, numbers = summarise(bundle), np.dstack([predictions.values, predictions.low, predictions.high])
        rows = zip(self.library.text("scan_id"), numbers.tolist(), predictions.flags, strict=True)
        by_scan = {
            scan: ({name: Estimate(*one) for name, one in zip(model.units, estimates, strict=True)}, flags)
            for scan, estimates, flags in rows
        }
        return {folder: keep_predictions(folder, model, by_scan) for folder in folders}

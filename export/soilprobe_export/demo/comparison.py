"""What the emulated probe said, beside what the lab said."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from soilprobe_edge.files import text_output
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.tables import Cell, format_table, prediction_columns, write_csv
from soilprobe_export.demo.loop import ScannedSoil
from soilprobe_export.library.library import Library
from soilprobe_export.training.indicators import Indicators


class Comparison:
    def __init__(self, model: Model, soils: Library, scanned: Sequence[ScannedSoil]) -> None:
        self._scanned = scanned
        self._targets = [target.name for target in model.manifest.targets]
        self._lab = np.column_stack([soils.values(name) for name in self._targets])
        self._from_file = model.predict_bands(soils.on_grid(model.manifest.grid)).values
        # [soils, targets, (value, low, high)]; a rejected scan has none.
        self._probe = np.array(
            [[soil.result.estimates.get(name, [np.nan] * 3) for name in self._targets] for soil in scanned]
        )

    def write(self, path: Path) -> None:
        header = ["core", "top_cm", "bottom_cm", "source_id", *prediction_columns(self._targets), "flags"]
        rows: Iterable[list[Cell]] = (
            [
                soil.core,
                *soil.result.depth,
                soil.source_id,
                *numbers.ravel(),
                ";".join(soil.result.flags),
                *lab,
            ]
            for soil, numbers, lab in zip(self._scanned, self._probe, self._lab, strict=True)
        )
        with text_output(path) as stream:
            write_csv(stream, header + [f"{name}_lab" for name in self._targets], rows)

    def first_core(self) -> str:
        header = ["depth", "soil", *(text for name in self._targets for text in (name, "low", "high", "lab"))]
        numbers = np.dstack([self._probe, self._lab])
        rows = [
            [str(soil.result.depth), soil.source_id, *row.ravel(), " ".join(soil.result.flags)]
            for soil, row in zip(self._scanned, numbers, strict=True)
            if soil.core == self._scanned[0].core
        ]
        return format_table([*header, "flags"], rows)

    def scores(self) -> str:
        rows: list[list[Cell]] = []
        for column, name in enumerate(self._targets):
            value, low, high = self._probe[:, column].T
            lab = np.where(np.isnan(value), np.nan, self._lab[:, column])
            if np.isnan(lab).all():
                continue
            probe, file = Indicators.of(lab, value), Indicators.of(lab, self._from_file[:, column])
            inside = int(((low <= lab) & (lab <= high)).sum())
            rows.append([name, probe.n, probe.rmse, file.rmse, probe.r2, round(100 * inside / probe.n)])
        return format_table(["target", "soils", "RMSE probe", "RMSE file", "R2 probe", "% in interval"], rows)

"""The whole loop on emulated instruments: hold some soils back, train on the rest, and scan those held back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from soilprobe_edge.files import text_output
from soilprobe_edge.log.records import DepthResult
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.scanning.emulated import open_emulated_probe
from soilprobe_edge.tables import Cell, format_table, prediction_columns, write_csv
from soilprobe_export.library.library import Library
from soilprobe_export.training.calibration_set import CalibrationSet
from soilprobe_export.training.indicators import Indicators

MOST_HELD_OUT = 150
DEPTHS_PER_CORE = 10
LAYER_CM = 10


@dataclass(frozen=True)
class ScannedSoil:
    core: str
    source_id: str
    result: DepthResult


def split(library: Library, targets: Sequence[str], group: str | None, seed: int) -> tuple[Library, Library]:
    """The rows to train on, and whole groups of others: a quarter of the library, or about 150 rows."""
    data = CalibrationSet.of(library, targets, group=group)
    held_out = data.draw_groups(min(MOST_HELD_OUT, len(data) // 4), seed)
    return library.take(data.library_rows[~held_out]), library.take(data.library_rows[held_out])


def scan_as_cores(soils: Library, data: Path, seed: int) -> list[ScannedSoil]:
    """Stack the soils ten to a core, and scan them with the model that is installed in `data`."""
    scanned: list[ScannedSoil] = []
    with open_emulated_probe(data, seed) as probe:
        for part in soils.parts:
            measured = np.isfinite(part.reflectance).all(axis=0)
            for start in range(0, len(part.reflectance), DEPTHS_PER_CORE):
                spectra = part.reflectance[start : start + DEPTHS_PER_CORE, measured]
                core = f"demo-{len({soil.core for soil in scanned}) + 1}"
                depths = [(LAYER_CM * layer, LAYER_CM * (layer + 1)) for layer in range(len(spectra))]
                results = probe.scan_core(
                    core, depths, part.wavelengths[measured], spectra, synthetic_soil=soils.synthetic
                )
                ids = soils.ids[len(scanned) :]
                scanned += [ScannedSoil(core, *pair) for pair in zip(ids, results, strict=False)]
    return scanned


class ProbeAgainstLab:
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

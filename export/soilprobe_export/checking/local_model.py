"""The way from a spectrum to a local model's values: the base model, drying, components and the correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.model.bundle import GRAPH
from soilprobe_edge.model.predictor import Model
from soilprobe_edge.spectra.absorbance import to_fixed_point
from soilprobe_edge.spectra.grid import Grid
from soilprobe_export.adaptation.drying import Drying
from soilprobe_export.checking.correction import Correction, spectral_points
from soilprobe_export.graphs.builder import Tensor, Value
from soilprobe_export.models.auto.views import Components, View
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.training.limits import TargetLimits

_BASE_THREADS = 2


def bands_among(grid: Grid, other: Grid) -> Mask:
    return np.isin(grid.centres.round(6), other.centres.round(6))


@dataclass(frozen=True)
class Inputs:
    """What a correction is given. Each method takes the features of `spec`, as [rows, features]."""

    base: Model
    spec: Spec
    views: Sequence[View]
    components: list[Components]
    drying: Drying | None

    def ask_base(self, features: Tensor) -> dict[str, Tensor]:
        """The base's outputs by name. In a graph, the whole of the base's graph is included."""
        bands = np.flatnonzero(bands_among(self.spec.grid, self.base.manifest.grid))
        if isinstance(features, Value):
            graph, inner = features.graph, self.base.member(GRAPH)
            assert inner
            graph.limit_batch_size(self.base.session.batch_size)
            return graph.include(onnx.load_from_string(inner), graph.input[:, bands])
        absorbance, names = features[:, self.spec.columns["raw"]][:, bands], ("values", "low", "high")
        outputs = self.base.session.run(to_fixed_point(absorbance)[0], names, _BASE_THREADS)
        return dict(zip(names, outputs, strict=True))

    def dried(self, features: Tensor) -> tuple[Tensor, Tensor | None]:
        """The features of the soil as the farm's usually is, and how much wetter than that it is."""
        return self.drying(features) if self.drying else (features, None)

    def scores(self, dried: Tensor) -> list[Tensor]:
        views = zip(self.views, self.components, strict=True)
        return [components.scores(dried[:, self.spec.columns[view.recipe]]) for view, components in views]


@dataclass(frozen=True)
class LocalModel:
    inputs: Inputs
    columns: Integers
    """Which of the base's targets are corrected."""
    correction: Correction
    limits: TargetLimits

    def predict(self, features: Tensor) -> Tensor:
        """[rows, all the base's targets]."""
        return self.corrected(self.inputs.dried(features)[0], self.inputs.ask_base(features)["values"])

    def corrected(self, dried: Tensor, base: Tensor) -> Tensor:
        points = spectral_points(self.inputs.scores(dried))
        return self.finished(self.correction.predict(points, base[:, self.columns]), base)

    def finished(self, local: Tensor, base: Tensor) -> Tensor:
        return self.limits.apply(self.merged(local, base))

    def merged(self, local: Tensor, base: Tensor) -> Tensor:
        """[rows, all the base's targets], with the base's own figures for those that are not corrected."""
        chosen: Floats = np.eye(len(self.limits.units))[self.columns]
        return local @ chosen + base * (1 - chosen.sum(axis=0))

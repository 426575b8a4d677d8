"""What a reviewer asks of a model: whether it beats simple rivals, where it fails, and what it looks at."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import gaussian_filter1d

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.tables import Cell
from soilprobe_export.library.subsets import depth_subsets, label_subsets
from soilprobe_export.models.linear import PLSR
from soilprobe_export.preprocessing.integer_graph import Features
from soilprobe_export.preprocessing.spec import Spec
from soilprobe_export.training.trainer import TrainedModel

_MOST_FOLDS = 10
_FEWEST_TO_FIT = 3
_PLSR_WINDOW_NM, _PLSR_STEP_NM = 44, 12
_WINDOW_NM = 60
_SPECTRA_PROBED = 24
_NUDGE = 0.1


class Rivals:
    """PLSR and the mean of the depth, each fitted without the same folds as the model."""

    def __init__(self, model: TrainedModel) -> None:
        self._model, data = model, model.data
        self._by_depth = depth_subsets(data.samples)
        self._features = None
        if model.manifest.method != "plsr":
            interval, longest = data.grid.interval_nm, max(segment.bands for segment in data.grid.segments)
            window = max(min(int(_PLSR_WINDOW_NM / interval), longest // 2) // 2 * 2 + 1, 3)
            recipe = f"sg(w={window},p=2,m=1)+thin(every={max(round(_PLSR_STEP_NM / interval), 1)})"
            self._features = Features(Spec.design(data.grid, [recipe if longest >= window else "raw"]))(
                data.absorbance
            )

    def table(self, column: int, kind: str) -> tuple[list[str], list[list[Cell]]]:
        """The RMSE of each, over all the held-out rows of this kind, by depth and by field."""
        data, held_out = self._model.data, self._model.held_out
        rows = held_out.rows_of(column, kind)
        sources, lab = held_out.sources[rows], data.values[:, column]
        fold_of = np.full(len(data), -1)
        fold_of[sources] = np.unique(held_out.folds[rows], return_inverse=True)[1] % _MOST_FOLDS
        ours = np.full(len(data), np.nan)
        ours[sources] = held_out.predicted[rows, column]
        errors = {"This model": ours - lab} | {
            name: one - lab for name, one in self._predict(lab, fold_of).items()
        }

        by_field = label_subsets(data.samples.fields)
        subsets = [("All", sources)]
        subsets += self._by_depth.items() if len(self._by_depth) > 1 else []
        subsets += ((f"Field {name}", own) for name, own in by_field.items() if len(by_field) > 1)
        table: list[list[Cell]] = []
        for name, members in subsets:
            if len(own := members[fold_of[members] >= 0]):
                figures = [float(np.sqrt(np.mean(one[own] ** 2))) for one in errors.values()]
                table.append([name, len(own), float(errors["This model"][own].mean()), *figures])
        return ["Rows", "n", "Bias", *(f"RMSE: {name}" for name in errors)], table

    def _predict(self, lab: Floats, fold_of: Integers) -> Mapping[str, Floats]:
        plsr, mean = np.full((2, len(lab)), np.nan)
        for fold in range(fold_of.max() + 1):
            kept, tested = ~np.isnan(lab) & (fold_of != fold), fold_of == fold
            mean[tested] = lab[kept].mean()
            for rows in self._by_depth.values():
                if kept[rows].any():
                    mean[rows[tested[rows]]] = lab[rows[kept[rows]]].mean()
            if self._features is not None and kept.sum() >= _FEWEST_TO_FIT:
                fitted = PLSR().fit(self._features[kept], lab[kept], groups=self._model.data.groups[kept])
                plsr[tested] = fitted.predict(self._features[tested])
        rivals = {} if self._features is None else {"PLSR": plsr}
        return rivals | {"the depth's mean" if len(self._by_depth) > 1 else "the mean": mean}


def sensitivities(model: TrainedModel) -> tuple[Floats, Floats]:
    """[windows] nm, and [windows, targets]: how far each prediction follows the shape of the spectra in each window.

    The shape of a window is nudged toward the library's mean. The figure is the root mean square change in the
    prediction, were it moved all the way at that rate.
    """
    grid, absorbance = model.data.grid, model.data.absorbance
    width = max(_WINDOW_NM, 2 * grid.interval_nm)
    centres = np.concatenate(
        [np.linspace(one[0], one[-1], int(np.ptp(one) // width) + 1) for one in grid.segment_centres]
    )
    spectra = absorbance[:: -(-len(absorbance) // _SPECTRA_PROBED)]
    windows = np.vstack([np.zeros(grid.bands), np.exp(-(((grid.centres - centres[:, None]) / width) ** 2))])
    # Taking the brightness out of one window alone would make a band that no soil has.
    differences = grid.split(spectra - absorbance.mean(axis=0))
    shapes = np.hstack(
        [one - gaussian_filter1d(one, width / grid.interval_nm, mode="nearest") for one in differences]
    )
    nudged = spectra - _NUDGE * windows[:, None] * shapes
    values = model.predict_bands(10 ** -nudged.reshape(-1, grid.bands)).values.reshape(
        len(windows), len(spectra), -1
    )
    return centres, np.sqrt(np.mean((values[1:] - values[0]) ** 2, axis=1)) / _NUDGE

"""A base model's predictions, corrected by a farm's lab values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.spectra.grid import Grid
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models.auto.blend import Warp
from soilprobe_export.models.auto.views import View, default_views
from soilprobe_export.models.kernels import Linear, Matern, Points, Same
from soilprobe_export.models.local import Base, LocalProcess, Term
from soilprobe_export.training.intervals import COVERAGE

_COMPONENTS = 30
_WHITENING = (0.4, 0.4, 0.4, 0.2)
_VIEWS_OF_NEIGHBOURS, _NEIGHBOURS = 2, 12
_DEPTH_SCALE_CM = 30
_RANGES = (0.7, 0.2, 0.07)
"""Over which soil is alike, as shares of the farm's radius."""


def local_views(grid: Grid) -> list[View]:
    """The default model's, with less weight on faint components, which a few lab values cannot make use of."""
    views = zip(default_views(grid), _WHITENING, strict=True)
    return [View(view.recipe, whitening, _COMPONENTS) for view, whitening in views]


def spectral_points(scores: Sequence[Tensor]) -> dict[str, Tensor]:
    return {f"view {number}": one for number, one in enumerate(scores)}


def spectral_terms(scores: Sequence[Floats]) -> list[Term]:
    inputs = spectral_points(scores).items()
    return [Term(kind(name, np.eye(one.shape[1])), -1.0) for kind in (Matern, Linear) for name, one in inputs]


def surroundings(scores: Sequence[Floats], where: Points) -> tuple[list[Term], Points]:
    """More terms, and their inputs: each scan's depth and position, and the spectra of its core and its neighbours.

    `where` is as `points_of` gives it, for all of a farm's scans.
    """
    cores, place, depth = where["core"], where["place"], where["depth"]
    has_place, has_depth = (~np.isnan(one).any(axis=1) for one in (place, depth))
    points = {**where, "has place": has_place[:, None] * 1.0, "has depth": has_depth[:, None] * 1.0}
    points["depth"] = np.nan_to_num(depth) / _DEPTH_SCALE_CM
    points["place"] = np.zeros_like(place)
    by_depth = Matern("depth", np.eye(1)) * Linear("has depth", np.eye(1))
    terms = [Term(by_depth, -1.5)] if len(np.unique(depth[has_depth])) > 1 else []
    terms += [Term(Same("field"), -2.0)] if 0 < where["field"].max() < cores.max() else []
    means = {}
    if cores.max() + 1 < len(cores):
        means["core"] = [_means_by(cores, one) for one in scores[:_VIEWS_OF_NEIGHBOURS]]
    if len(np.unique(place[has_place], axis=0)) > _NEIGHBOURS:
        centred = place[has_place] - place[has_place].mean(axis=0)
        points["place"][has_place] = centred / np.sqrt((centred**2).sum(axis=1).mean())
        by_place = [Matern("place", np.eye(3) / one) * Linear("has place", np.eye(1)) for one in _RANGES]
        terms += [*(Term(kernel, -1.5) for kernel in by_place), Term(by_place[1] * by_depth, -2.0)]
        nearest = np.arange(len(cores))[:, None].repeat(_NEIGHBOURS, axis=1)
        nearest[has_place] = np.flatnonzero(has_place)[KDTree(centred).query(centred, _NEIGHBOURS)[1]]
        means["neighbours"] = [one[nearest].mean(axis=1) for one in scores[:_VIEWS_OF_NEIGHBOURS]]
    for kind, by_view in means.items():
        for name, one in spectral_points(by_view).items():
            points[f"{name} of {kind}"] = one
            terms.append(Term(Matern(f"{name} of {kind}", np.eye(one.shape[1])), -1.5))
    return terms, points


def _means_by(groups: Integers, values: Floats) -> Floats:
    sums = np.zeros((groups.max() + 1, values.shape[1]))
    np.add.at(sums, groups, values)
    return np.asarray((sums / np.bincount(groups)[:, None])[groups])


@dataclass(frozen=True)
class Correction:
    """Of several targets. Amounts are corrected as square roots, as the default model fits them."""

    terms: Sequence[Term]
    centres: Points
    warp: Warp
    processes: list[LocalProcess]
    weights: Floats
    """[terms + 1, centres, targets]."""
    variances: Floats
    held_out: Floats
    """[rows, targets]: each lab value's prediction without its core, and NaN elsewhere."""

    @classmethod
    def fit(
        cls, terms: Sequence[Term], points: Points, lab: Floats, base: Sequence[Floats], seed: int
    ) -> "Correction":
        """`lab` is [rows, targets], mostly NaN. `base` is the base's values and its lows and highs, each alike."""
        warp = Warp(Warp.of(np.vstack([lab, *base])).rooted, np.zeros(1), np.ones(1))
        y, (values, low, high) = warp(lab), map(warp, base)
        labelled = np.flatnonzero(~np.isnan(lab).all(axis=1))
        weights, held_out = (
            np.zeros((len(terms) + 1, len(labelled), lab.shape[1])),
            np.full(lab.shape, np.nan),
        )
        processes = []
        for column, known in enumerate(~np.isnan(lab.T)):
            error_sd = np.mean(high[:, column] - low[:, column]) / 2 / ndtri((1 + COVERAGE) / 2) + 1e-12
            own = Base(values[known, column], error_sd, values[:, column].std() + 1e-3 * error_sd)
            processes.append(
                process := LocalProcess.fit(terms, _take(points, known), y[known, column], own, seed)
            )
            weights[:, known[labelled], column], held_out[known, column] = process.weights, process.held_out
        # A base's values are already the means of squares.
        variances = np.nanmean((held_out - y) ** 2, axis=0) * [1 - process.trust for process in processes]
        return cls(
            terms,
            _take(points, labelled),
            warp,
            processes,
            weights,
            variances,
            warp.undo(held_out, variances),
        )

    def predict(self, points: Points, base: Tensor) -> Tensor:
        """[rows, targets], from the base's values. With each row's `core`, a core's lab values help its other scans."""
        slopes, levels = np.array([(process.slope, process.level) for process in self.processes]).T
        warped = self.warp(base) * slopes + levels
        kernels = [term.kernel for term in self.terms] + [Same("core")] * ("core" in points)
        for kernel, weights in zip(kernels, self.weights, strict=False):
            warped = warped + kernel.between(points, self.centres) @ weights
        return self.warp.undo(warped, self.variances)


def _take(points: Points, rows: Tensor) -> Points:
    return {name: one[rows] for name, one in points.items()}

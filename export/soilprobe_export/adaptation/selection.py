"""Which samples to send to the lab."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_edge.spectra.grid import DEFAULT_INTERVAL_NM
from soilprobe_export.adaptation.instruments import Instrument, choose_grid
from soilprobe_export.adaptation.kennard_stone import kennard_stone
from soilprobe_export.library.cells import fold
from soilprobe_export.library.library import Library
from soilprobe_export.library.origins import distinct_names, origins_of_scans
from soilprobe_export.models.auto.views import Components, default_views, noise_by_view
from soilprobe_export.models.groups import group_labels, link_rows
from soilprobe_export.models.kernels import SPECTRUM, spectral_kernel
from soilprobe_export.preprocessing.integer_graph import Features
from soilprobe_export.preprocessing.spec import Spec

_COMPONENTS = 15
_REPRESENTATIVES = 1000
_LAB_ERROR = 0.05


class Candidates:
    """A library's samples. Each counts once, with the mean of its scans, however often it was scanned."""

    def __init__(self, library: Library, group: str | None = None, instrument: Instrument = "probe") -> None:
        self._group, self._grid = group, choose_grid([library], instrument, DEFAULT_INTERVAL_NM)
        reflectance = library.on_grid(self._grid)
        self.sample_of = link_rows(library.ids, [spectrum.tobytes() for spectrum in reflectance])
        """[rows]."""
        scans = np.bincount(self.sample_of)
        self.last_rows = np.argsort(self.sample_of, kind="stable")[scans.cumsum() - 1]
        """[samples]: the last row of each."""
        self.groups = link_rows(self.sample_of, *_labels(library, group))[self.last_rows]
        """[samples]."""
        self._absorbance = to_absorbance(reflectance)[0]
        if len(scans) < len(library):
            means = csr_array((1 / scans[self.sample_of], (self.sample_of, np.arange(len(library)))))
            self._absorbance = means @ self._absorbance

    @cached_property
    def scores(self) -> Floats:
        """[samples, components], on the default model's first two views of a spectrum."""
        views = default_views(self._grid)[:2]
        spec = Spec.design(self._grid, [view.recipe for view in views])
        features, scores = Features(spec)(self._absorbance), []
        for view, band_noise in zip(views, noise_by_view(views, spec, self._absorbance), strict=True):
            own = features[:, spec.columns[view.recipe]]
            scores.append(Components.of(view, own, band_noise).scores(own)[:, :_COMPONENTS])
        return np.hstack(scores)

    def samples_with(self, rows: Mask) -> Mask:
        """[samples]: those that have any of these rows."""
        return np.asarray(np.bincount(self.sample_of, rows) > 0)

    def require(self, count: int, among: Mask) -> None:
        if not 1 <= count <= (available := len(np.unique(self.groups[among]))):
            kind = f"groups in {self._group}" if self._group else "samples"
            raise InputError(f"cannot choose {count} of {available} {kind}: ask for 1 to {available}")

    def choose(self, count: int, method: str, *, among: Mask, given: Mask) -> Integers:
        """`count` samples or whole groups, the most useful first. `given` are those whose lab values are known."""
        self.require(count, among)
        free, known = np.flatnonzero(among), np.flatnonzero(given)
        groups = np.unique(self.groups[free], return_inverse=True)[1]
        if method == "kennard-stone":
            return free[kennard_stone(self._absorbance[free], count, groups, self._absorbance[known])]
        if method != "variance":
            raise InputError(f"there is no method {method!r}: use variance or kennard-stone")
        return free[_most_informative(self.scores[free], count, groups, self.scores[_thinned(known)])]


def select(
    library: Library,
    count: int,
    *,
    group: str | None = None,
    method: str = "variance",
    instrument: Instrument = "probe",
) -> Integers:
    """A row for each of `count` samples, or for each sample of `count` whole groups, the most useful first."""
    candidates = Candidates(library, group, instrument)
    every = np.ones(len(candidates.groups), bool)
    return np.take(candidates.last_rows, candidates.choose(count, method, among=every, given=~every))


def _labels(library: Library, group: str | None) -> Sequence[Sequence[Hashable]]:
    if not group:
        return ()
    (labels, unplaced), samples = group_labels(library, group), library.samples
    cores = distinct_names(samples.cores, origins_of_scans(samples))  # Every field may have its own core 1.
    if library.text(group) == samples.cores:
        return [list(map(fold, cores))]
    return labels, [name and core for name, core in zip(unplaced, cores, strict=True)]


def _thinned(samples: Integers) -> Integers:
    return samples[:: max(-(-len(samples) // _REPRESENTATIVES), 1)]


def _most_informative(scores: Floats, count: int, groups: Integers, known: Floats) -> Integers:
    """Greedily, the group whose lab values would most cut a Gaussian process's variance over all the soils."""
    kernel, points = spectral_kernel(0.7 * np.eye(scores.shape[1]), linear=0.2), {SPECTRUM: scores}
    soils = _thinned(np.arange(len(scores)))
    prior, variance = kernel.between(points, {SPECTRUM: scores[soils]}), kernel.diagonal(points)
    explained = np.empty((0, len(scores)))
    if len(known):
        analysed = {SPECTRUM: known}
        root = np.linalg.cholesky(kernel.between(analysed, analysed) + _LAB_ERROR * np.eye(len(known)))
        explained = solve_triangular(root, kernel.between(analysed, points), lower=True)
        prior, variance = (
            prior - explained.T @ explained[:, soils],
            variance - np.einsum("ij,ij->j", explained, explained),
        )
    # The covariances that remain are `prior` less the products of `factor`. Only their squares' sums are kept.
    squares = np.einsum("ij,ij->i", prior, prior)
    factor = np.empty((np.sort(np.bincount(groups))[-count:].sum(), len(scores)))

    chosen: list[int] = []
    for _ in range(count):
        gains = np.bincount(groups, squares / (variance + _LAB_ERROR))
        gains[groups[chosen]] = -np.inf
        for row in np.flatnonzero(groups == gains.argmax()):
            done = factor[: len(chosen)]
            column = kernel.between(points, {SPECTRUM: scores[[row]]})[:, 0]
            column -= explained[:, row] @ explained + done[:, row] @ done
            factor[len(chosen)] = column = column / np.sqrt(variance[row] + _LAB_ERROR)
            learned = column[soils]
            overlap = prior @ learned - (done[:, soils] @ learned) @ done
            squares += column * (column * (learned @ learned) - 2 * overlap)
            variance -= column**2
            chosen.append(int(row))
    return np.array(chosen)

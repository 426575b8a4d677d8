"""Which samples to send to the lab."""

import numpy as np

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.errors import InputError
from soilprobe_edge.spectra.absorbance import to_absorbance
from soilprobe_edge.spectra.grid import DEFAULT_INTERVAL_NM
from soilprobe_export.adaptation.instruments import Instrument, choose_grid
from soilprobe_export.adaptation.kennard_stone import kennard_stone
from soilprobe_export.library.library import Library
from soilprobe_export.models.auto.views import Components, default_views, noise_by_view
from soilprobe_export.models.groups import group_labels, link_rows
from soilprobe_export.models.kernels import SPECTRUM, spectral_kernel
from soilprobe_export.preprocessing.integer_graph import Features
from soilprobe_export.preprocessing.spec import Spec

_COMPONENTS = 15
_REPRESENTATIVES = 1000
_LAB_ERROR = 0.05


def select(
    library: Library,
    count: int,
    *,
    group: str | None = None,
    method: str = "variance",
    instrument: Instrument = "probe",
) -> Integers:
    """Rows of `count` samples, or of `count` whole groups, the most useful first."""
    grid = choose_grid([library], instrument, DEFAULT_INTERVAL_NM)
    reflectance = library.on_grid(grid)
    labels = group_labels(library, group) if group else ()
    absorbance, groups = (
        to_absorbance(reflectance)[0],
        link_rows(library.ids, [spectrum.tobytes() for spectrum in reflectance], *labels),
    )
    if not 1 <= count <= (available := groups.max() + 1):
        kind = f"groups in {group}" if group else "samples"
        raise InputError(f"cannot choose {count} of {available} {kind}: ask for 1 to {available}")
    if method == "kennard-stone":
        return kennard_stone(absorbance, count, groups)
    if method != "variance":
        raise InputError(f"there is no method {method!r}: use variance or kennard-stone")

    views = default_views(grid)[:2]
    spec = Spec.design(grid, [view.recipe for view in views])
    features, scores = Features(spec)(absorbance), []
    for view, band_noise in zip(views, noise_by_view(views, spec, absorbance), strict=True):
        own = features[:, spec.columns[view.recipe]]
        scores.append(Components.of(view, own, band_noise).scores(own)[:, :_COMPONENTS])
    return _most_informative(np.hstack(scores), count, groups)


def _most_informative(scores: Floats, count: int, groups: Integers) -> Integers:
    """Greedily, the group whose lab values would most cut a Gaussian process's variance over all the soils."""
    kernel, points = spectral_kernel(0.7 * np.eye(scores.shape[1]), linear=0.2), {SPECTRUM: scores}
    soils = np.arange(0, len(scores), -(-len(scores) // _REPRESENTATIVES))
    prior = kernel.between(points, {SPECTRUM: scores[soils]})
    # The covariances that remain are `prior` less the products of `factor`. Only their squares' sums are kept.
    squares = np.einsum("ij,ij->i", prior, prior)
    variance = kernel.diagonal(points)
    factor = np.empty((np.sort(np.bincount(groups))[-count:].sum(), len(scores)))

    chosen: list[int] = []
    for _ in range(count):
        gains = np.bincount(groups, squares / (variance + _LAB_ERROR))
        gains[groups[chosen]] = -np.inf
        for row in np.flatnonzero(groups == gains.argmax()):
            done = factor[: len(chosen)]
            column = kernel.between(points, {SPECTRUM: scores[[row]]})[:, 0] - done[:, row] @ done
            factor[len(chosen)] = column = column / np.sqrt(variance[row] + _LAB_ERROR)
            learned = column[soils]
            overlap = prior @ learned - (done[:, soils] @ learned) @ done
            squares += column * (column * (learned @ learned) - 2 * overlap)
            variance -= column**2
            chosen.append(int(row))
    return np.array(chosen)

"""Views of a spectrum: a recipe's features, as partly whitened principal components."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.ndimage import median_filter, uniform_filter1d

from soilprobe_edge.arrays import Floats
from soilprobe_edge.spectra.grid import Grid
from soilprobe_export.graphs.builder import Tensor
from soilprobe_export.models.rows import Rows
from soilprobe_export.preprocessing.spec import Spec

_FEATURE_NM = 8
_ROUGHNESS_BANDS = 9
_NOISE_AVERSION = 9
_NOISE_SEARCHED = 0.25


@dataclass(frozen=True)
class View:
    recipe: str
    whitening: float
    """0 keeps the components' own variances; 1 makes them equal."""
    components: int = 60
    band_freedom: float = 0.5
    """The prior SD of the log weight that a target may give a stretch of wavelengths."""


def default_views(grid: Grid, recipe: str | None = None) -> tuple[View, ...]:
    """Windows are the same in nm at any interval. With `recipe`, every view is of that one."""

    def derivative(order: int, window_nm: int) -> str:
        bands = min(int(window_nm / grid.interval_nm), max(segment.bands for segment in grid.segments) // 2)
        return f"sg(w={max(bands // 2 * 2 + 1, 3)},p=2,m={order})+thin(every={step})"

    step = max(round(_FEATURE_NM / grid.interval_nm), 1)
    return (
        View(recipe or derivative(1, 44), whitening=0.6, components=50),
        View(recipe or f"bin(size={step})", whitening=0.6, components=40),
        View(recipe or f"bin(size={step})+snv", whitening=0.7),
        View(recipe or derivative(2, 60), whitening=0.3, band_freedom=0.7),
    )


def _roughness(absorbance: Floats) -> Floats:
    """How noisy each band is, from fourth differences, floored at the typical band's."""
    if absorbance.shape[1] < _ROUGHNESS_BANDS:
        return np.ones(absorbance.shape[1])
    differences = np.diff(absorbance, 4, axis=1)
    variance = np.pad(np.median(abs(differences - np.median(differences, axis=0)), axis=0) ** 2, 2, "edge")
    # The median passes over the step at a gap between segments.
    variance = abs(uniform_filter1d(median_filter(variance, _ROUGHNESS_BANDS), _ROUGHNESS_BANDS))
    return np.asarray(np.sqrt(variance + np.median(variance) + 1e-18))


def noise_by_view(views: Sequence[View], spec: Spec, absorbance: Floats) -> list[Floats]:
    """For each view, how noisy the library is at the wavelength of each feature."""
    by_band = _roughness(absorbance)
    return [np.interp(spec.wavelengths(view.recipe), spec.grid.centres, by_band) for view in views]


@dataclass(frozen=True)
class Components:
    mean: Floats
    projection: Floats
    """[features, components]."""
    axes: Floats
    """The same directions, orthonormal in the scaled features."""
    sd: Floats

    @classmethod
    def of(
        cls, view: View, features: Floats, band_noise: Floats, noise: Floats | None = None
    ) -> "Components":
        """`noise` is draws of what the instrument adds to the features, as [draws, features]."""
        mean = features.mean(axis=0)
        x = (features - mean) / band_noise
        width = x.shape[1]
        count = min(view.components, max(len(x) * 2 // 3, 1), width)
        variances, axes = eigh(
            x.T @ x / len(x), subset_by_index=(width - count, width - 1), check_finite=False
        )
        variances, axes = np.maximum(variances[::-1], 1e-12 * variances[-1] + 1e-30), axes[:, ::-1]
        sd = variances ** ((1 - view.whitening) / 2)
        sd /= np.linalg.norm(sd)
        if noise is None or not len(noise):
            return cls(mean, axes * (sd / np.sqrt(variances)) / band_noise[:, None], axes, sd)
        added = noise @ (axes / band_noise[:, None])
        # Whitening a component that is fainter than the noise would blow the noise up with it.
        scale = sd / np.sqrt(np.maximum(variances, (added**2).mean(axis=0)))
        # A shift or a tilt moves many components at once. Those directions shrink as far as the noise fills them.
        noisiness, directions = np.linalg.eigh((added * scale).T @ (added * scale) / len(added))
        spread = (variances * scale**2) @ directions**2
        shrinking = (directions / np.sqrt(1 + _NOISE_AVERSION * abs(noisiness) / spread)) @ directions.T
        return cls(mean, (axes * scale / band_noise[:, None]) @ shrinking, axes, sd)

    def scores(self, features: Tensor) -> Tensor:
        """Their variances add up to 1, or less if some are lost in the noise."""
        return (features - self.mean) @ self.projection


def with_some_noise(rows: Floats, noise: Floats) -> Floats:
    """A part of one draw: enough to show which directions are noisy, without drowning faint ones that are not."""
    return np.asarray(rows + noise[:, :1].sum(axis=1) * _NOISE_SEARCHED)


def components_by_view(views: Sequence[View], spec: Spec, rows: Rows) -> list[Components]:
    X, noise, raw = rows.features, rows.draws, spec.columns["raw"]
    band_noises = noise_by_view(views, spec, with_some_noise(X[:, raw], noise[..., raw]))
    columns = [spec.columns[view.recipe] for view in views]
    return [
        Components.of(view, X[:, own], band_noise, noise[..., own].reshape(-1, len(band_noise)))
        for view, own, band_noise in zip(views, columns, band_noises, strict=True)
    ]

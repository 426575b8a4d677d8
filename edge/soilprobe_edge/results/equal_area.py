"""The equal-area spline, which turns the means of a core's layers into a smooth curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.depth import Depth

SMOOTHING = 0.1
"""The lambda that soil surveys use for the equal-area spline, with depths in cm."""


@dataclass(frozen=True)
class EqualAreaSpline:
    """The spline of Bishop, McBratney and Laslett (1999): quadratic within each layer, and straight across a gap."""

    tops: Floats
    bottoms: Floats
    at_tops: Floats
    """[layers, series]"""
    slopes: Floats
    """[layers + 1, series]: above the first layer, between each two, and below the last."""

    @classmethod
    def fit(cls, depths: Sequence[Depth], means: ArrayLike) -> "EqualAreaSpline":
        """`depths` run downward and do not overlap. `means` is [layers] or [layers, series]."""
        tops, bottoms = np.array(depths, dtype=float).T
        values = np.asarray(means, dtype=float).reshape(len(tops), -1)
        thickness, gaps = bottoms - tops, tops[1:] - bottoms[:-1]
        bending = np.diag(2 * (thickness[:-1] + thickness[1:]) + 6 * gaps)
        bending += np.diag(thickness[1:-1], 1) + np.diag(thickness[1:-1], -1)
        steps = np.diff(np.eye(len(tops)), axis=0)
        to_slopes = 6 * np.linalg.solve(bending, steps)
        smoothed = np.linalg.solve(np.eye(len(tops)) + len(tops) * SMOOTHING * steps.T @ to_slopes, values)
        slopes = np.zeros((len(tops) + 1, values.shape[1]))
        slopes[1:-1] = to_slopes @ smoothed
        return cls(tops, bottoms, smoothed - thickness[:, None] * (2 * slopes[:-1] + slopes[1:]) / 6, slopes)

    def __call__(self, depths_cm: ArrayLike) -> Floats:
        """[depths, series]. NaN above the first layer and below the last."""
        cm = np.asarray(depths_cm, dtype=float)
        layer = np.maximum(np.searchsorted(self.tops, cm, side="right") - 1, 0)
        thickness, down = (self.bottoms - self.tops)[layer, None], (cm - self.tops[layer])[:, None]
        upper, lower, inside = self.slopes[layer], self.slopes[layer + 1], np.minimum(down, thickness)
        values = self.at_tops[layer] + upper * inside + (lower - upper) * inside**2 / (2 * thickness)
        values += lower * (down - inside)
        values[(cm < self.tops[0]) | (cm > self.bottoms[-1])] = np.nan
        return np.asarray(values)

"""The two splines of soil science: the equal-area spline down a core, and Hyman's for equivalent soil mass."""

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


def hyman_spline(x: ArrayLike, y: ArrayLike, at: ArrayLike) -> Floats:
    """A cubic spline through a rising curve that never falls between its points, as R's `method = "hyman"`.

    `x` is [points] and rises strictly, and `y` is [points]. `at` lies within `x`, and the result has its shape.
    """
    x, y, at = (np.asarray(numbers, dtype=float) for numbers in (x, y, at))
    widths = np.diff(x)
    secants = np.diff(y) / widths
    around = np.concatenate([secants[:1], secants, secants[-1:]])
    slopes = np.clip(_cubic_slopes(widths, secants), 0, 3 * np.minimum(abs(around[:-1]), abs(around[1:])))
    piece = np.clip(np.searchsorted(x, at, side="right") - 1, 0, len(widths) - 1)
    width, secant, left, right = widths[piece], secants[piece], slopes[piece], slopes[piece + 1]
    along = (at - x[piece]) / width
    bend = 3 * secant - 2 * left - right + along * (left + right - 2 * secant)
    return np.asarray(y[piece] + width * along * (left + along * bend))


def _cubic_slopes(widths: Floats, secants: Floats) -> Floats:
    """At each point. Each end has the third derivative of the cubic through its four nearest points."""
    if len(widths) == 1:
        return np.repeat(secants, 2)
    matrix = np.diag(np.concatenate([-widths[:1], 2 * (widths[:-1] + widths[1:]), -widths[-1:]]))
    matrix += np.diag(widths, 1) + np.diag(widths, -1)
    turns = np.concatenate([[0], np.diff(secants), [0]])
    if len(widths) > 2:
        third = np.diff(turns[1:-1] / (widths[:-1] + widths[1:])) / (widths[:-2] + widths[1:-1] + widths[2:])
        turns[0], turns[-1] = third[0] * widths[0] ** 2, -third[-1] * widths[-1] ** 2
    bends = np.linalg.solve(matrix, turns)
    last = secants[-1] + widths[-1] * (bends[-2] + 2 * bends[-1])
    return np.append(secants - widths * (bends[1:] + 2 * bends[:-1]), last)

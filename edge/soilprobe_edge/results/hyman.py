"""Hyman's monotone spline, from which carbon is read at an equivalent soil mass.

A core has so few points that plain Python is ten times as fast as numpy.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise


def hyman_spline(x: Sequence[float], y: Sequence[float], at: Iterable[float]) -> list[float]:
    """A cubic spline through a rising curve that never falls between its points, as R's `method = "hyman"`.

    `x` rises strictly, `y` has a value for each, and `at` lies within `x`.
    """
    widths = [right - left for left, right in pairwise(x)]
    secants = [(right - left) / width for (left, right), width in zip(pairwise(y), widths, strict=True)]
    around = pairwise([secants[0], *secants, secants[-1]])
    slopes = [
        min(max(slope, 0), 3 * abs(before), 3 * abs(after))
        for slope, (before, after) in zip(_cubic_slopes(widths, secants), around, strict=True)
    ]
    values = []
    for point in at:
        piece = min(bisect_right(x, point), len(widths)) - 1
        secant, left, right = secants[piece], slopes[piece], slopes[piece + 1]
        along = (point - x[piece]) / widths[piece]
        bend = 3 * secant - 2 * left - right + along * (left + right - 2 * secant)
        values.append(y[piece] + widths[piece] * along * (left + along * bend))
    return values


def _cubic_slopes(widths: Sequence[float], secants: Sequence[float]) -> list[float]:
    """At each point. Each end has the third derivative of the cubic through its four nearest points."""
    if len(widths) == 1:
        return [secants[0]] * 2
    diagonal = [-widths[0], *(2 * (upper + lower) for upper, lower in pairwise(widths)), -widths[-1]]
    turns = [0.0, *(lower - upper for upper, lower in pairwise(secants)), 0.0]
    if len(widths) > 2:
        turns[0] = (turns[2] / diagonal[2] - turns[1] / diagonal[1]) * 2 * widths[0] ** 2 / sum(widths[:3])
        turns[-1] = (
            (turns[-3] / diagonal[-3] - turns[-2] / diagonal[-2]) * 2 * widths[-1] ** 2 / sum(widths[-3:])
        )
    # The system is tridiagonal, with the widths on both sides of its diagonal.
    for row, width in enumerate(widths):
        diagonal[row + 1] -= width**2 / diagonal[row]
        turns[row + 1] -= width * turns[row] / diagonal[row]
    bends = [turns[-1] / diagonal[-1]]
    for row in reversed(range(len(widths))):
        bends.insert(0, (turns[row] - widths[row] * bends[0]) / diagonal[row])
    slopes = [secants[row] - width * (bends[row + 1] + 2 * bends[row]) for row, width in enumerate(widths)]
    return [*slopes, secants[-1] + widths[-1] * (bends[-2] + 2 * bends[-1])]

"""Gaussian processes for a handful of lab values, which are too few to settle a covariance.

So many covariances are drawn, each a sum of the same terms in other shares, and their predictions are averaged by
how well they explain the values. That is done under three beliefs about a base model: that it is nearly right, that
only its trend is, and that it is no help. These are then weighed by their errors on held-out cores. Each average is
again a sum over the terms, and so predicts as quickly as one process.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtrs
from scipy.special import softmax

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.models.kernels import Kernel, Points

_DRAWS = 128
_ERROR_SPREAD = 1.0
_TEMPERING = 0.7
"""Of each core's evidence. No covariance is the true one, so the best deserves less trust than it claims."""
_TELLING_POWER, _MOST_TELLING = 3.0, 3.0
_ENOUGH_CORES, _LEANING = 10, 0.2
"""Each core short of this many adds to the log odds for the base, since a few cores seldom span a farm."""
_ROWS_PER_ROUND, _MOST_SEARCHED = 40, 240
_FEWEST_EFFECTIVE = 24
_MOST_WORK = 4e8
"""Draws times the cube of the rows, for each belief."""


class Term(NamedTuple):
    kernel: Kernel
    log_share: float
    """The prior mean."""


class _Belief(NamedTuple):
    """About the base model. Variances are shares of that of the lab values about their level."""

    slope: float
    level_variance: float
    log_shares: tuple[float, float, float]
    """The prior means for a change of slope, for the error that a core's rows share, and for each row's own."""
    spread: float
    """The prior SD of the log shares. A wide one lets a few terms take nearly all."""
    freedom: float
    """How many lab values the base's own error counts for, as a guess at that variance."""
    log_prior: float


_BELIEFS = (
    _Belief(1.0, 0.07, (-3.0, 1.2, 1.5), 0.7, 8.0, 0.0),
    _Belief(1.0, 30.0, (-1.0, 0.0, 1.0), 1.0, 3.0, -1.0),
    _Belief(0.0, 3.0, (-2.0, -2.0, -0.5), 2.2, 3.0, 0.0),
)


class Base(NamedTuple):
    """What a base model says of a target."""

    values: Floats
    """[rows]."""
    error_sd: float
    """The error that it claims."""
    sd: float
    """Of its values for all the scans, with or without lab values."""


@dataclass(frozen=True)
class LocalProcess:
    """It predicts `level + slope * base`, plus each term's covariances with the rows times its weights."""

    level: float
    slope: float
    weights: Floats
    """[terms + 1, rows]. The last are for being in a row's core."""
    trust: float
    """The weight of the beliefs that the base helps."""
    held_out: Floats
    """[rows]: each predicted without its core, which had no say in the choices either."""

    @classmethod
    def fit(cls, terms: Sequence[Term], points: Points, y: Floats, base: Base, seed: int) -> "LocalProcess":
        """`y` is [rows], and `points` has each row's `core` besides the terms' inputs."""
        random, cores = np.random.default_rng(seed), np.unique(points["core"], return_inverse=True)[1]
        change = (base.values - base.values.mean()) / base.sd
        grams = [np.broadcast_to(term.kernel.between(points, points), (len(y),) * 2) for term in terms]
        grams += [np.outer(change, change), cores[:, None] == cores, np.eye(len(y))]
        data, log_shares = _LabValues(np.array(grams), y, cores, base), [term.log_share for term in terms]
        weights, offsets, errors = (
            np.array(part)
            for part in zip(*(_average(data, one, log_shares, random) for one in _BELIEFS), strict=True)
        )
        # Where a base's values vary less than its error, their variation is mostly error.
        slopes, priors = np.array([(belief.slope, belief.log_prior) for belief in _BELIEFS]).T
        priors += slopes * _TELLING_POWER * np.log(min(base.sd / base.error_sd, _MOST_TELLING))
        priors += slopes * _LEANING * max(_ENOUGH_CORES - cores.max() - 1, 0)
        by_core = np.array([np.bincount(cores, one**2) for one in errors]).T + 1e-12 * base.error_sd**2
        chances = softmax(priors - _TEMPERING * len(by_core) / 2 * np.log(by_core.sum(axis=0)))
        without_own = softmax(
            priors - _TEMPERING * cores.max() / 2 * np.log(by_core.sum(axis=0) - by_core), axis=1
        )

        *by_term, on_change, on_core, _ = np.tensordot(chances, weights, 1)
        trust = float(chances @ slopes)
        slope = trust + on_change @ change / base.sd
        level = base.values.mean() * (1 - slope) + chances @ offsets
        held_out = y - (without_own[cores] * errors.T).sum(axis=1)
        return cls(float(level), float(slope), np.array([*by_term, on_core]), trust, held_out)


@dataclass(frozen=True)
class _LabValues:
    grams: Floats
    """[terms, rows, rows]."""
    y: Floats
    cores: Integers
    base: Base

    def take(self, rows: Integers) -> "_LabValues":
        base = self.base._replace(values=self.base.values[rows])
        return _LabValues(self.grams[:, rows[:, None], rows], self.y[rows], self.cores[rows], base)

    def residuals(self, belief: _Belief) -> Floats:
        mean = self.base.values.mean()
        return np.asarray(self.y - mean - belief.slope * (self.base.values - mean))

    def covariances(self, belief: _Belief, shares: Floats) -> Floats:
        """[draws, rows, rows]."""
        return np.tensordot(shares, self.grams, 1) + belief.level_variance

    def evidence(
        self, belief: _Belief, rows: int, squares: Floats, log_determinants: Floats | float
    ) -> Floats:
        """The tempered log density of a multivariate t, less a constant: the overall variance is integrated out."""
        scale = belief.freedom * self.base.error_sd**2
        density = -((belief.freedom + rows) * np.log(scale + squares) + log_determinants) / 2
        # The depths of a core are far from independent evidence about other cores.
        return np.asarray(density * _TEMPERING * len(set(self.cores)) / len(self.y))


class _Average(NamedTuple):
    weights: Floats
    """[terms, rows]."""
    offset: float
    errors: Floats
    """[rows], each with its core held out."""


def _average(
    data: _LabValues, belief: _Belief, log_shares: list[float], random: np.random.Generator
) -> _Average:
    rows, cores = len(data.y), data.cores
    searched = np.argsort(random.permutation(cores.max() + 1)[cores], kind="stable")[:_MOST_SEARCHED]
    shares, odds = _draw(data.take(searched), belief, log_shares, random)
    best = np.argsort(-odds)[: max(int(_MOST_WORK / rows**3), 2)]
    shares, odds, residuals = shares[best], odds[best], data.residuals(belief)
    inverses = np.linalg.inv(data.covariances(belief, shares))
    alphas = inverses @ residuals
    squares, held_out = alphas @ residuals, np.empty(rows)
    with_all = data.evidence(belief, rows, squares, 0)
    for core in range(cores.max() + 1):
        own = np.flatnonzero(cores == core)
        block = inverses[:, own[:, None], own]
        errors = np.linalg.solve(block, alphas[:, own, None])[..., 0]
        rest = squares - (errors * alphas[:, own]).sum(axis=1)
        own_say = with_all - data.evidence(belief, rows - len(own), rest, np.linalg.slogdet(block)[1])
        held_out[own] = softmax(odds - own_say * (own[0] in searched)) @ errors
    alphas *= softmax(odds)[:, None]
    return _Average(shares.T @ alphas, belief.level_variance * alphas.sum(), held_out)


def _draw(
    data: _LabValues, belief: _Belief, log_shares: list[float], random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Shares as [draws, terms], and their log odds, by importance sampling. More rows take more rounds to home in."""
    centres, rows, residuals = np.r_[log_shares, belief.log_shares], len(data.y), data.residuals(belief)
    spreads = np.r_[np.full(len(centres) - 1, belief.spread), _ERROR_SPREAD]
    mean, sd = np.zeros(len(centres)), np.ones(len(centres))
    for _ in range(1 + (rows - 1) // _ROWS_PER_ROUND):
        steps = random.standard_normal((_DRAWS, len(centres)))
        places = mean + sd * steps
        shares = softmax(centres + spreads * places, axis=1) + 1e-6
        factors = np.linalg.cholesky(data.covariances(belief, shares))
        squares = np.array([np.sum(dtrtrs(one.T, residuals, trans=1)[0] ** 2) for one in factors])
        log_determinants = 2 * np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        odds = data.evidence(belief, rows, squares, log_determinants) + (steps**2 - places**2).sum(axis=1) / 2
        chances = _flattened(odds)
        mean = chances @ places
        sd = (sd + np.sqrt(chances @ (places - mean) ** 2)) / 2
    return shares, odds


def _flattened(odds: Floats) -> Floats:
    """Chances that are spread over enough draws to take a mean and an SD from."""
    while 1 / ((chances := softmax(odds)) ** 2).sum() < _FEWEST_EFFECTIVE:
        odds = odds * 0.8
    return np.asarray(chances)

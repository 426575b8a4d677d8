"""A field's mean from its cores, with the error of both phases: cores from the field, and lab samples from the cores.

The mean is that of the cores' values, after the scans that the lab did not analyse have been moved by the mean error
of those that it did. This is the difference estimator. Each core then gets a pseudo-value, in which its own error is
multiplied by the number of cores that it speaks for. The usual variance of a stratified mean, taken over these, holds
both phases, and the variance of their differences does so for cores that were revisited.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from soilprobe_edge.arrays import Floats, Integers, Mask
from soilprobe_export.sampling.sample_size import POWER, UPPER_LIMIT
from soilprobe_export.surveys.values import CoreValue

HALF_WIDTH_TO_SD = 1 / float(ndtri(UPPER_LIMIT))
_LEAST_LAB_CORES = 2
_LEAST_AUDIT_CORES = 5
"""With fewer, samples that were chosen on purpose help to correct the scans too."""


class Variance(NamedTuple):
    size: float
    degrees_of_freedom: float


@dataclass(frozen=True)
class Mean:
    """A mean and its errors. The variances are NaN for a single core."""

    value: float
    variances: Sequence[Variance]
    """Independent errors, which more cores or more lab samples would shrink."""
    shared: float = 0.0
    """The SD of an error that all scans share. It is the same error in every field."""

    @classmethod
    def weighted(cls, means: Sequence["Mean"], weights: Sequence[float]) -> "Mean":
        terms = list(zip(weights, means, strict=True))
        return cls(
            sum(weight * mean.value for weight, mean in terms),
            [Variance(weight**2 * size, df) for weight, mean in terms for size, df in mean.variances],
            sum(abs(weight) * mean.shared for weight, mean in terms),
        )

    @cached_property
    def se(self) -> float:
        return math.sqrt(sum(size for size, _ in self.variances) + self.shared**2)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Satterthwaite's."""
        spread = sum(size**2 / df for size, df in self.variances if size)
        return self.se**4 / spread if spread else math.inf

    @property
    def half_width(self) -> float:
        return float(stdtrit(self.degrees_of_freedom, UPPER_LIMIT)) * self.se

    @property
    def low(self) -> float:
        return self.value - self.half_width

    @property
    def high(self) -> float:
        return self.value + self.half_width

    @property
    def detectable(self) -> float:
        """For a change: the least whose interval would leave out zero four times in five."""
        return self.half_width + float(stdtrit(self.degrees_of_freedom, POWER)) * self.se


class Weights(NamedTuple):
    """[cores] each."""

    shares: Floats
    """Of the field. They add up to 1."""
    strata: Integers
    """Numbered from 0, with none missing."""

    @classmethod
    def equal(cls, cores: int) -> "Weights":
        return cls(np.full(cores, 1 / cores), np.zeros(cores, dtype=int))

    def variance(self, values: Floats) -> Variance:
        """Of the weighted mean. A stratum with one core is given the variance of the whole field's cores."""
        counts = np.bincount(self.strata)
        means = np.bincount(self.strata, self.shares * values) / np.bincount(self.strata, self.shares)
        if len(values) < 2:
            return Variance(math.nan, math.nan)
        cores = counts[self.strata]
        squares = (values - means[self.strata]) ** 2 * cores / np.maximum(cores - 1, 1)
        squares[cores == 1] = values.var(ddof=1)
        return Variance(float(self.shares**2 @ squares), len(values) - max(int((counts > 1).sum()), 1))


@dataclass
class Corrected:
    """A field's cores over one interval, after the corrections. The arrays are [cores]."""

    values: Floats
    influence: Floats
    """What each core's pseudo-value has beyond its value."""
    second_phase: list[Variance] = field(default_factory=list)
    shared: float = 0.0
    correction: float = 0.0
    """What was added to the scans, in the target's unit."""
    own_lab_cores: int = 0
    """How many cores gave that correction, if they are the field's own."""
    borrowed_lab_cores: int = 0
    """How many gave it, if the field had too few, and the whole survey's stood in."""
    lab_at_random: bool = False
    unchecked_depths: float = 0.0
    """The share of the scanned depths at which the lab analysed nothing."""
    unchecked_sources: bool = False
    """Whether some scans are by a model or a probe that no lab value checks."""

    def mean(self, weights: Weights) -> Mean:
        return _mean(self.values, self.influence, self.second_phase, self.shared, weights)

    def change_from(self, before: "Corrected", weights: Weights) -> Mean:
        """For the same places in the same order."""
        return _mean(
            self.values - before.values,
            self.influence - before.influence,
            self.second_phase + before.second_phase,
            math.hypot(self.shared, before.shared),
            weights,
        )

    def extend(
        self, shares: Floats, unknown: Floats, known: Floats, errors: Floats, chances: Floats
    ) -> float:
        """Carry the mean error of a second phase over to the rest, and give it for a unit of weight.

        Each core has a weight that is `unknown`, and one that is `known`, whose weighted sum of `errors` is given.
        """
        expanded = shares / chances
        ratio = float(expanded @ errors / (expanded @ known))
        self.values = self.values + ratio * unknown
        cores, sampled = len(shares), int((known > 0).sum())
        speaks_for = 1 + (shares @ unknown) / (expanded @ known) / chances
        # Errors about their own mean are too small by this much, beyond what the variance of all cores makes up.
        unbiased = math.sqrt(sampled * (cores - 1) / (max(sampled - 1, 1) * cores))
        deviations = errors - ratio * known
        self.influence = self.influence + (speaks_for * unbiased - 1) * deviations
        size = (shares * speaks_for * unbiased * deviations) ** 2 @ (1 - 1 / speaks_for)
        # A model's errors are skewed, so Student's t narrows too quickly as the lab samples grow in number.
        freedom = min(sampled - 1, math.sqrt(3 * sampled))
        self.second_phase.append(Variance(float(size), max(freedom, 1)))
        return ratio


def correct(values: Sequence[CoreValue], shares: Floats, survey: Sequence[CoreValue] = ()) -> Corrected:
    """Correct one field's scans by its lab values, or if it has too few by those of the whole `survey`.

    `shares` are [cores] and add up to 1. Whatever no lab value of the field checks keeps the model's error whole.
    """
    found = Corrected(np.array([one.value for one in values]), np.zeros(len(values)))
    unchecked = np.array([one.unchecked for one in values])
    if unchecked.any():
        _correct_scans(found, values, shares, unchecked, survey)
    has_density = np.array([one.density_effect is not None for one in values], dtype=float)
    if 0 < has_density.sum() < len(values):
        effects = np.array([one.density_effect or 0.0 for one in values])
        found.extend(shares, 1 - has_density, has_density, effects, np.ones(len(values)))
    return found


def _correct_scans(
    found: Corrected,
    values: Sequence[CoreValue],
    shares: Floats,
    unchecked: Floats,
    survey: Sequence[CoreValue],
) -> None:
    model_sd = np.array([_model_sd(one) for one in values])
    own = [one for one in values if one.checks]
    sources = frozenset[tuple[str, str]]().union(*(one.sources for one in values))
    lenders = own if len(own) >= _LEAST_LAB_CORES else [one for one in survey or own if one.checks]
    lenders = [one for one in lenders if one.sources <= sources]
    checked = frozenset[tuple[str, str]]().union(*(one.sources for one in lenders))
    served: Mask = np.array([bool(lenders) and one.sources <= checked for one in values])
    found.unchecked_sources = bool(unchecked[~served].any())
    found.shared = float(shares @ (unchecked * model_sd * ~served))
    if not (unchecked := unchecked * served).any():
        return
    found.unchecked_depths = _share_unchecked(values, lenders)
    if len(own) >= _LEAST_LAB_CORES:
        audited = sum(any(check.chance for check in one.checks) for one in own)
        found.lab_at_random = audited >= min(_LEAST_AUDIT_CORES, len(own))
        known, errors, chances = _errors(values, at_random=found.lab_at_random)
        found.correction = found.extend(shares, unchecked, known, errors, chances)
        found.own_lab_cores = int((known > 0).sum())
        found.shared += found.unchecked_depths * float(shares @ (unchecked * model_sd))
        return
    # This field's own error may lie as far from theirs as any one core's does.
    known, errors, _ = _errors(lenders, at_random=False)
    found.correction, found.borrowed_lab_cores = float(errors.sum() / known.sum()), len(lenders)
    found.values = found.values + found.correction * unchecked
    spread = np.maximum(model_sd, (errors / known).std(ddof=1) if lenders[1:] else 0.0)
    found.shared += math.sqrt(1 + 1 / len(lenders)) * float(shares @ (unchecked * spread))


def _model_sd(one: CoreValue) -> float:
    """For a unit of weight."""
    scanned = one.unchecked + sum(check.weight for check in one.checks)
    return HALF_WIDTH_TO_SD * (one.best.high - one.best.low) / 2 / scanned if scanned else 0.0


def _errors(values: Iterable[CoreValue], *, at_random: bool) -> tuple[Floats, Floats, Floats]:
    """[cores] each: the weight that the lab analysed, the weighted sum of its errors, and its chance of being sent."""
    rows = []
    for one in values:
        checks = [check for check in one.checks if check.chance or not at_random]
        chance = checks[0].chance if checks and at_random else None
        errors = sum(check.weight * (check.lab - check.probe) for check in checks)
        rows.append((sum(check.weight for check in checks), errors, chance or 1.0))
    known, errors_of_cores, chances = np.array(rows, dtype=float).T
    return known, errors_of_cores, chances


def _share_unchecked(values: Iterable[CoreValue], lenders: Iterable[CoreValue]) -> float:
    """A correction from the topsoil says little of the subsoil."""
    analysed = {check.depth for one in lenders for check in one.checks}
    scanned = {layer.depth for one in values for layer in one.scans}
    unchecked = sum(depth.thickness for depth in scanned if not any(map(depth.overlap, analysed)))
    return unchecked / sum(depth.thickness for depth in scanned)


def _mean(
    values: Floats, influence: Floats, second_phase: Sequence[Variance], shared: float, weights: Weights
) -> Mean:
    """The second phase's part of the variance rests on fewer cores, and so has degrees of freedom of its own."""
    whole, second = weights.variance(values + influence), sum(size for size, _ in second_phase)
    scale = min(whole.size / second, 1.0) if second else 0.0
    parts = [Variance(scale * size, df) for size, df in second_phase]
    first = Variance(whole.size - scale * second, whole.degrees_of_freedom)
    return Mean(float(weights.shares @ values), [first, *parts], shared)

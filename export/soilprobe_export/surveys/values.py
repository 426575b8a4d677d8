"""What each core says of an interval: its best value, and how far the lab moved the probe's."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from soilprobe_edge.domain.bag import AUDIT
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.flags import STANDARD_FAILED, WHITE_DRIFTED
from soilprobe_edge.domain.profile import Estimate, Layer
from soilprobe_edge.results.intervals import IntervalEstimate, NotCovered, covering, integral, lab_layers
from soilprobe_edge.results.means import depth_share
from soilprobe_export.surveys.cores import SurveyedProfile

UNUSABLE = (WHITE_DRIFTED, STANDARD_FAILED, "out_of_range")
"""Flags of scans whose numbers are not to be used."""

Weight = Callable[[Depth], float]
"""What one unit of a target adds to a core's value, over any part of the interval."""
LeftOut = list[tuple[SurveyedProfile, str]]
"""Cores that give no value, each with the reason."""


class Check(NamedTuple):
    """A lab sample that was scanned too, as far as it lies within the interval."""

    depth: Depth
    weight: float
    lab: float
    probe: float
    """Like `lab`, in the target's unit."""
    chance: float | None
    """Of being sent to the lab, if it was drawn at random."""


@dataclass(frozen=True, slots=True)
class CoreValue:
    """A weighted sum down one core: its mean, or its stock."""

    profile: SurveyedProfile
    best: Estimate
    """With the lab's value wherever there is one. The interval is as wide as that of its scans."""
    unchecked: float
    """The weight of the scans that the lab did not analyse. In a mean it is 1 if that is all of them."""
    checks: Sequence[Check]
    scans: Sequence[Layer]
    """Those that it rests on."""
    sources: frozenset[tuple[str, str]]
    """The model and the instrument of each of those scans. What is not known is empty."""
    analysed: bool
    """Whether any lab value went in."""
    filled: bool
    """Whether a spline filled a gap."""
    density_effect: float | None = 0.0
    """What its own bulk density adds to a stock, beside the field's mean density. None if it has only the field's."""

    @property
    def value(self) -> float:
        return self.best.value

    @property
    def lab(self) -> float | None:
        """None unless the lab has analysed all that was sampled of the interval."""
        return None if self.unchecked else self.value

    @property
    def scan(self) -> Estimate | None:
        """Without the lab's values, except where nothing was scanned."""
        moved = sum(check.weight * (check.lab - check.probe) for check in self.checks)
        return _moved(self.best, -moved) if self.scans else None

    def moved(self, by: float) -> "CoreValue":
        return replace(self, best=_moved(self.best, by)) if by else self

    @property
    def flags(self) -> list[str]:
        return list(dict.fromkeys(flag for layer in self.scans for flag in layer.flags))


class CoreValues(NamedTuple):
    values: list[CoreValue]
    left_out: LeftOut


class _Part(NamedTuple):
    depth: Depth
    estimate: Estimate
    checked: bool


class BestLayers:
    """One target down one core: the scans, moved to agree with each lab sample, and the lab's alone where none is."""

    def __init__(self, profile: SurveyedProfile, target: str, interval: Depth) -> None:
        self.profile, self._target = profile, target
        self._known = [layer for layer in profile.layers if target in layer.estimates]
        usable = [layer for layer in self._known if not any(flag in UNUSABLE for flag in layer.flags)]
        self._scans = _for_interval(usable, interval)
        self._pairs: list[tuple[Depth, float, float, float | None]] = []
        scanned = [(layer.depth, layer) for layer in self._scans]
        lab = _for_interval(lab_layers(profile, target), interval)
        analysed = [layer.depth for layer in lab]
        self._parts = [
            _Part(part, layer.estimates[target], False)
            for layer in self._scans
            for part in _outside(layer.depth, analysed)
        ]
        for sample in lab:
            measured = sample.estimates[target]
            try:
                under = covering(scanned, sample.depth, "scans")
            except NotCovered:
                self._parts.append(_Part(sample.depth, measured, True))
                continue
            share = depth_share(sample.depth)
            probe = sum(share(part) * layer.estimates[target].value for _, part, layer in under)
            bags = (layer.bag for _, _, layer in under)
            chance = next((bag.inclusion_probability for bag in bags if bag and bag.purpose == AUDIT), None)
            self._pairs.append((sample.depth, measured.value, probe, chance))
            self._parts += [
                _Part(part, _moved(layer.estimates[target], measured.value - probe), True)
                for _, part, layer in under
            ]

    def layers(self, times: float = 1.0, correction: float = 0.0) -> list[tuple[Depth, Estimate]]:
        """`correction` is added to the scans that were not analysed, and then all are multiplied by `times`."""
        return [
            (depth, _moved(estimate, 0.0 if checked else correction, times))
            for depth, estimate, checked in self._parts
        ]

    def value(self, interval: Depth, weight: Weight, total: IntervalEstimate | None = None) -> CoreValue:
        """`total` is by default the weighted sum of the layers. Raises `NotCovered` if there is no value."""
        total = total or self._sum(interval, weight)
        inside = [(part, one.checked) for one in self._parts if (part := one.depth.overlap(interval))]
        if not inside:
            raise NotCovered(f"nothing sampled at {interval}")
        # What a spline fills moves with the layers around it.
        stretch = weight(interval) / sum(weight(part) for part, _ in inside) if total.filled else 1.0
        checks = [
            Check(part, stretch * weight(part), lab, probe, chance)
            for depth, lab, probe, chance in self._pairs
            if (part := depth.overlap(interval))
        ]
        unchecked = stretch * sum(weight(part) for part, checked in inside if not checked)
        scans = (
            [layer for layer in self._scans if layer.depth.overlap(interval)] if checks or unchecked else []
        )
        analysed = any(checked for _, checked in inside)
        sources = frozenset((layer.model_of(self._target) or "", layer.instrument) for layer in scans)
        return CoreValue(
            self.profile, total.estimate, unchecked, checks, scans, sources, analysed, total.filled
        )

    def _sum(self, interval: Depth, weight: Weight) -> IntervalEstimate:
        try:
            return integral([part[:2] for part in self._parts], interval, "values", weight)
        except NotCovered:
            flags = (flag for layer in self._known if layer.depth.overlap(interval) for flag in layer.flags)
            if spoilt := next((flag for flag in flags if flag in UNUSABLE), None):
                raise NotCovered(f"flagged {spoilt}") from None
            raise


def core_means(profiles: Iterable[SurveyedProfile], target: str, interval: Depth) -> CoreValues:
    """Each core's thickness-weighted mean of a target, in the target's unit."""
    found, share = CoreValues([], []), depth_share(interval)
    for profile in profiles:
        with noting_omission(profile, found.left_out):
            found.values.append(BestLayers(profile, target, interval).value(interval, share))
    return found


@contextmanager
def noting_omission(profile: SurveyedProfile, left_out: LeftOut) -> Iterator[None]:
    try:
        yield
    except NotCovered as reason:
        left_out.append((profile, str(reason)))


def _moved(estimate: Estimate, by: float, times: float = 1.0) -> Estimate:
    value, low, high = estimate
    return Estimate((value + by) * times, (low + by) * times, (high + by) * times)


def _for_interval(layers: list[Layer], interval: Depth) -> list[Layer]:
    """A table of means may hold 0-30 cm beside 0-60 cm. The interval's own row then speaks for it."""
    exact = [layer for layer in layers if layer.depth == interval]
    return exact + [layer for layer in layers if not layer.depth.overlap(interval)] if exact else layers


def _outside(depth: Depth, others: Sequence[Depth]) -> list[Depth]:
    parts = [depth]
    for other in others:
        if other.overlap(depth):
            sides = Depth(depth.top_cm, other.top_cm), Depth(other.bottom_cm, depth.bottom_cm)
            parts = [kept for part in parts for side in sides if (kept := part.overlap(side))]
    return parts

"""What each core says of an interval: the probe's value, and how far the lab moves it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.flags import STANDARD_FAILED, WHITE_DRIFTED
from soilprobe_edge.domain.profile import Estimate, Layer, Profile
from soilprobe_edge.results.intervals import Layers, NotCovered, covering, integral
from soilprobe_edge.results.means import depth_share
from soilprobe_export.surveys.cores import SurveyedProfile

UNUSABLE = (WHITE_DRIFTED, STANDARD_FAILED, "out_of_range")
"""Flags of scans whose numbers are not to be used."""


class Check(NamedTuple):
    """A lab sample that was scanned too, as far as it lies within the interval."""

    depth: Depth
    weight: float
    residual: float
    """The lab's value less the probe's, in the target's unit."""
    layer: Layer


@dataclass(frozen=True)
class CoreValue:
    """A weighted sum down one core: its mean, or its stock."""

    profile: SurveyedProfile
    interval: Depth
    uncorrected: Estimate
    """From the scans, and from the lab only where nothing was scanned."""
    scanned_weight: float
    """How much it moves if every scan moves by one unit: 1 for a mean of scans, and 0 for a core of the lab's alone."""
    checks: Sequence[Check]
    scans: Sequence[Layer]
    """Those that it rests on."""
    analysed: bool
    """Whether any lab value went in."""
    filled: bool
    """Whether a spline filled a gap."""

    @property
    def value(self) -> float:
        """With the lab's value wherever there is one."""
        return self.uncorrected.value + sum(check.weight * check.residual for check in self.checks)

    @property
    def lab(self) -> float | None:
        """None unless the lab has analysed all that was sampled of the interval."""
        unchecked = self.scanned_weight - sum(check.weight for check in self.checks)
        return self.value if unchecked <= 1e-9 * self.scanned_weight else None

    @property
    def scan(self) -> Estimate | None:
        return self.uncorrected if self.scans else None

    @property
    def flags(self) -> list[str]:
        return list(dict.fromkeys(flag for layer in self.scans for flag in layer.flags))


class CoreValues(NamedTuple):
    values: list[CoreValue]
    left_out: list[tuple[Profile, str]]
    """Each with the reason."""


def core_means(profiles: Iterable[SurveyedProfile], target: str, interval: Depth) -> CoreValues:
    """Each core's thickness-weighted mean of a target, in the target's unit."""
    return each_core(profiles, lambda profile: core_value(profile, target, interval, depth_share(interval)))


def each_core(
    profiles: Iterable[SurveyedProfile], value_of: Callable[[SurveyedProfile], CoreValue]
) -> CoreValues:
    found = CoreValues([], [])
    for profile in profiles:
        try:
            found.values.append(value_of(profile))
        except NotCovered as reason:
            found.left_out.append((profile, str(reason)))
    return found


def core_value(
    profile: SurveyedProfile, target: str, interval: Depth, weight: Callable[[Depth], float]
) -> CoreValue:
    """`weight` gives that of any part of the interval. Raises `NotCovered` if the core has no value there."""
    known = [layer for layer in profile.layers if target in layer.estimates]
    usable = _own([layer for layer in known if not any(flag in UNUSABLE for flag in layer.flags)], interval)
    lab = _own([layer for layer in profile.lab if target in layer.estimates], interval)
    scanned = [(layer.depth, layer.estimates[target]) for layer in usable]
    pairs, lab_alone = _paired(scanned, lab, target)
    scanned = [(part, estimate) for depth, estimate in scanned for part in _outside(depth, lab_alone)]
    try:
        total = integral([*scanned, *lab_alone], interval, "values", weight)
    except NotCovered:
        spoilt = (
            flag for one in known if one.depth.overlap(interval) for flag in one.flags if flag in UNUSABLE
        )
        if flag := next(spoilt, None):
            raise NotCovered(f"flagged {flag}") from None
        raise

    def weight_of(depths: Iterable[Depth]) -> float:
        return sum(weight(part) for depth in depths if (part := depth.overlap(interval)))

    by_probe, by_lab = (weight_of(depth for depth, _ in layers) for layers in (scanned, lab_alone))
    if not by_probe + by_lab:
        raise NotCovered(f"nothing sampled at {interval}")
    # What a spline fills moves with the layers around it.
    stretch = weight(interval) / (by_probe + by_lab) if total.filled else 1.0
    checks = [
        Check(part, stretch * weight(part), residual, layer)
        for layer, residual in pairs
        if (part := layer.depth.overlap(interval))
    ]
    scans = [layer for layer in usable if layer.depth.overlap(interval)] if by_probe else []
    analysed = bool(checks or by_lab)
    return CoreValue(
        profile, interval, total.estimate, stretch * by_probe, checks, scans, analysed, total.filled
    )


def _own(layers: list[Layer], interval: Depth) -> list[Layer]:
    """A table of means may hold 0-30 cm beside 0-60 cm. The interval's own row then speaks for it."""
    exact = [layer for layer in layers if layer.depth == interval]
    return exact + [layer for layer in layers if not layer.depth.overlap(interval)] if exact else layers


def _paired(
    scanned: Layers[Estimate], lab: Sequence[Layer], target: str
) -> tuple[list[tuple[Layer, float]], list[tuple[Depth, Estimate]]]:
    """The lab's samples that were scanned throughout, each with its residual, and then the others."""
    pairs, alone = [], []
    for layer in lab:
        with suppress(NotCovered):
            parts = covering(scanned, layer.depth, "scans")
            mean = sum(part.thickness * estimate.value for _, part, estimate in parts) / layer.depth.thickness
            pairs.append((layer, layer.estimates[target].value - mean))
            continue
        alone.append((layer.depth, layer.estimates[target]))
    return pairs, alone


def _outside(depth: Depth, others: Layers[Estimate]) -> list[Depth]:
    parts = [depth]
    for other, _ in others:
        sides = Depth(depth.top_cm, other.top_cm), Depth(other.bottom_cm, depth.bottom_cm)
        parts = [kept for part in parts for side in sides if (kept := part.overlap(side))]
    return parts

"""The answer for one field, interval and quantity, for its change, and for the whole farm."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.flags import BEYOND_RANGE, WEAK_MODEL
from soilprobe_export.library.wording import count, some
from soilprobe_export.surveys.design import FieldSample
from soilprobe_export.surveys.estimator import HALF_WIDTH_TO_SD, Corrected, Mean, Weights, correct
from soilprobe_export.surveys.places import Place, match
from soilprobe_export.surveys.values import CoreValue, CoreValues, LeftOut

WHOLE_FARM = "whole farm"
CHANGE = "_change"
_DOUBTS = {
    "out_of_domain": "unlike the soils that the model knows",
    "moist": "wetter than the model can serve",
    "floored": "too dark for a sure reading",
}
_LEAST_PAIRS = 3
_MOST_UNCHECKED_DEPTHS = 0.5


@dataclass(frozen=True)
class Quantity:
    name: str
    interval: Depth
    unit: str | None
    target: str
    """The one that it is, or that a stock is made from."""


@dataclass(frozen=True)
class FieldValues:
    """The cores of one survey of a field that have a value of a quantity."""

    sample: FieldSample
    found: CoreValues
    survey: Sequence[CoreValue]
    """Those of every field, whose lab values stand in if this one has too few."""

    @cached_property
    def weights(self) -> Weights:
        return self.sample.weights([one.profile for one in self.found.values])

    @cached_property
    def corrected(self) -> Corrected:
        return correct(self.found.values, self.weights.shares, self.survey)

    def only(self, indices: Sequence[int]) -> "FieldValues":
        return replace(self, found=CoreValues([self.found.values[index] for index in indices], []))


@dataclass(frozen=True)
class Answer:
    """A row of the survey's table."""

    field: str
    quantity: Quantity
    mean: Mean | None
    cores: int
    lab_cores: int
    basis: Sequence[str]
    """What it rests on, in phrases."""
    left_out: LeftOut
    area_ha: float | None = None
    """Of the land that its cores stand for."""
    baseline: float | None = None
    """For a change, the mean that it is from."""
    confounded: bool = False
    """Whether it is a change that cannot be told from one of probe or model."""
    values: FieldValues | None = None
    equivalent_mass: str = ""
    """The soil that a stock by equivalent mass is in, such as `3,600 t/ha of mineral soil`."""

    @property
    def name(self) -> str:
        return self.quantity.name + CHANGE * self.is_change

    @property
    def is_change(self) -> bool:
        return self.baseline is not None

    @property
    def has_interval(self) -> bool:
        return self.mean is not None and math.isfinite(self.mean.se)


def field_answer(quantity: Quantity, values: FieldValues, remarks: Sequence[str] = ()) -> Answer:
    sample, (found, left_out) = values.sample, values.found
    left_out = sample.left_out + left_out
    if not found:
        return Answer(sample.name, quantity, None, 0, 0, ["no core has a value"], left_out)
    basis = [*_lab_basis(values), *_design_basis(values), *remarks, *_doubts(found, quantity.target)]
    mean, lab_cores = values.corrected.mean(values.weights), sum(one.analysed for one in found)
    return Answer(
        sample.name, quantity, mean, len(found), lab_cores, basis, left_out, _area(values), values=values
    )


def change_answer(
    quantity: Quantity, now: FieldValues, before: FieldValues, remarks: Sequence[str] = ()
) -> Answer:
    """Paired, if at least half of the smaller survey's cores were revisited. Only the pairs then count."""
    left_out = [pair for one in (now, before) for pair in (*one.sample.left_out, *one.found.left_out)]
    if not (now.found.values and before.found.values):
        basis = [f"no core of the {'baseline' if now.found.values else 'survey'} has a value"]
        return Answer(now.sample.name, quantity, None, 0, 0, basis, left_out, baseline=math.nan)
    places = [[_place(value) for value in one.found.values] for one in (now, before)]
    pairs = match(*places)
    smaller = min(map(len, places))
    if len(pairs) >= max(smaller / 2, min(_LEAST_PAIRS, smaller)):
        for one, paired in ((now, pairs), (before, set(pairs.values()))):
            alone = (value for index, value in enumerate(one.found.values) if index not in paired)
            left_out += [(value.profile, "not in both surveys") for value in alone]
        now, before = now.only(list(pairs)), before.only(list(pairs.values()))
        weights = now.weights
        earlier = correct(before.found.values, weights.shares, before.survey)
        change, baseline = now.corrected.change_from(earlier, weights), float(weights.shares @ earlier.values)
        basis = ["paired: each place is compared with itself"]
    else:
        earlier = before.corrected
        means = now.corrected.mean(now.weights), earlier.mean(before.weights)
        change, baseline = Mean.weighted(means, (1, -1)), means[1].value
        change = replace(change, shared=math.hypot(*(mean.shared for mean in means)))
        basis = [f"not paired: the baseline has {count(len(places[1]), 'core')} of its own"]
    basis += [
        *_lab_basis(now),
        *(f"baseline: {phrase}" for phrase in _lab_basis(before)),
        *_design_basis(now),
    ]
    confounded = any(map(_is_unchecked, (now.corrected, earlier))) and not _are_by_one_probe(now, before)
    if confounded:
        change = _unproven(change)
        basis.insert(0, _UNPROVEN)
    found = now.found.values
    basis += [*remarks, *_doubts([*found, *before.found.values], quantity.target)]
    lab_cores = sum(one.analysed for one in found)
    return Answer(
        now.sample.name,
        quantity,
        change,
        len(found),
        lab_cores,
        basis,
        left_out,
        _area(now),
        baseline,
        confounded,
    )


def farm_answer(answers: Sequence[Answer]) -> Answer:
    """The fields are its strata. One whose error is not known is left out."""
    first, known = answers[0], [(one, one.mean) for one in answers if one.mean and one.has_interval]
    left_out = [pair for one in answers for pair in one.left_out]
    basis = [f"leaves out {some(one.field for one in answers if not one.has_interval)}"] * (
        len(known) < len(answers)
    )
    if not known:
        baseline = math.nan if first.is_change else None
        return Answer(WHOLE_FARM, first.quantity, None, 0, 0, basis, left_out, baseline=baseline)
    fields, means = zip(*known, strict=True)
    has_areas = all(one.area_ha for one in fields)
    sizes = [(has_areas and one.area_ha) or one.cores for one in fields]
    shares = [size / sum(sizes) for size in sizes]
    weighting = "area" if has_areas else "their cores, since not every area is known"
    basis.insert(0, f"{count(len(fields), 'field')}, weighted by {weighting}")
    mean, confounded = Mean.weighted(means, shares), any(one.confounded for one in fields)
    if mean.shared:
        basis.append("the model's shared error is in the interval")
    if confounded:
        basis.insert(0, _UNPROVEN)
    baselines = [
        share * (one.baseline or 0.0) for share, one in zip(shares, fields, strict=True) if one.is_change
    ]
    return Answer(
        WHOLE_FARM,
        first.quantity,
        _unproven(mean) if confounded else mean,
        sum(one.cores for one in fields),
        sum(one.lab_cores for one in fields),
        basis,
        left_out,
        sum(sizes) if has_areas else None,
        sum(baselines) if baselines else None,
        confounded,
    )


_UNPROVEN = (
    "no change is shown: the surveys are not known to be by one probe and model, and the lab has not checked both, "
    "so the whole difference may be the instrument's"
)


def _unproven(change: Mean) -> Mean:
    """Nothing bounds the offset between two unchecked instruments, so the interval must reach zero."""
    return replace(change, shared=max(change.shared, 1.001 * HALF_WIDTH_TO_SD * abs(change.value)))


def _is_unchecked(found: Corrected) -> bool:
    return found.unchecked_sources or found.unchecked_depths > _MOST_UNCHECKED_DEPTHS


def _are_by_one_probe(*surveys: FieldValues) -> bool:
    """And by one model, with no lab value in either, so that what error they share is on both sides."""
    values = [one for survey in surveys for one in survey.found.values]
    sources = {source for one in values for source in one.sources}
    corrected = any(one.analysed for survey in surveys for one in survey.survey)
    return len(sources) == 1 and all(sources.pop()) and not corrected


def _place(value: CoreValue) -> Place:
    return Place(value.profile.core.name, value.profile.position, value.profile.xy)


def _area(values: FieldValues) -> float | None:
    """Less any stratum with no core."""
    sample, cored = values.sample, {one.profile.stratum for one in values.found.values}
    return sample.area_ha and sample.area_ha * sum(sample.sizes[name] for name in cored) / sum(
        sample.sizes.values()
    )


def _lab_basis(values: FieldValues) -> list[str]:
    found, corrected = values.found.values, values.corrected
    if not any(one.unchecked for one in found):
        return ["lab values only"]
    phrases = []
    if corrected.own_lab_cores:
        drawn = "sent at random" if corrected.lab_at_random else "not known to be sent at random"
        phrases.append(
            f"scans corrected by the lab's samples from {count(corrected.own_lab_cores, 'core')}, {drawn}"
        )
        if corrected.unchecked_depths:
            phrases.append(
                f"{corrected.unchecked_depths:.0%} of the depth has no lab value and keeps the model's error"
            )
    elif corrected.borrowed_lab_cores:
        phrases.append(
            f"too few lab values of its own: scans corrected by the survey's "
            f"{count(corrected.borrowed_lab_cores, 'lab core')}, with the model's shared error kept whole"
        )
    else:
        return ["scans with no lab check: the model's shared error is kept whole"]
    if corrected.unchecked_sources:
        phrases.append("some scans are by a probe or model with no lab check, and keep its error")
    return phrases


def _design_basis(values: FieldValues) -> list[str]:
    sample, found = values.sample, values.found.values
    cores_in = Counter(one.profile.stratum for one in found)
    drawn = "cores drawn at random" if sample.at_random else "cores not known to be drawn at random"
    phrases = [drawn + f" in {len(sample.sizes)} strata" * (len(sample.sizes) > 1), *sample.remarks]
    if len(found) == 1:
        phrases.append("one core gives no interval")
    elif lonely := [name for name, cores in cores_in.items() if cores == 1]:
        phrases.append(f"one core in stratum {some(lonely)}, whose variance is taken as the whole field's")
    if empty := [name for name in sample.sizes if name not in cores_in]:
        share = sum(sample.sizes[name] for name in empty) / sum(sample.sizes.values())
        phrases.append(f"no core in stratum {some(empty)}, so {share:.0%} of the field is left out")
    return phrases


def _doubts(values: Sequence[CoreValue], target: str) -> list[str]:
    flags = Counter(flag for one in values if one.unchecked for flag in one.flags)
    counts = {
        "with gaps filled by a spline": sum(one.filled for one in values),
        "with the field's mean bulk density": sum(one.density_effect is None for one in values),
        **{words: flags[flag] for flag, words in _DOUBTS.items()},
        "at the end of the model's range": flags[BEYOND_RANGE + target],
    }
    phrases = [f"{count(cores, 'core')} {why}" for why, cores in counts.items() if cores]
    return phrases + ["the model predicts this weakly"] * bool(flags[WEAK_MODEL + target])

"""What each core stands for: its field, its stratum and its weight."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np
from shapely.geometry import shape

from soilprobe_edge.domain.core import field_key
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.plans import SamplingPlan, Stratum
from soilprobe_export.geography.fields import Field, fields_of, locate
from soilprobe_export.library.wording import count, some
from soilprobe_export.surveys.cores import Cores, SurveyedProfile
from soilprobe_export.surveys.estimator import Weights
from soilprobe_export.surveys.places import Place, degrees, match
from soilprobe_export.surveys.values import LeftOut


@dataclass(frozen=True)
class Land:
    """What is known of the fields, apart from the cores."""

    plans: Sequence[SamplingPlan] = ()
    boundaries: Sequence[Field] = ()
    strata: Sequence[Stratum] = ()
    """Within those boundaries. A core is in the one where it lies."""


@dataclass(frozen=True)
class FieldSample:
    """One survey's cores in one field."""

    name: str
    profiles: Sequence[SurveyedProfile]
    sizes: Mapping[str, float]
    """By stratum, in hectares or any other measure. A field with no strata has one, under empty text."""
    area_ha: float | None = None
    boundary: Field | None = None
    plan: SamplingPlan | None = None
    left_out: LeftOut = field(default_factory=list)
    remarks: Sequence[str] = ()

    @property
    def at_random(self) -> bool:
        return all(profile.weight for profile in self.profiles)

    def weights(self, profiles: Sequence[SurveyedProfile]) -> Weights:
        """For those of its cores that have a value. They share what the others of their stratum stood for."""
        names, strata = np.unique([profile.stratum for profile in profiles], return_inverse=True)
        own = np.array([profile.weight or 1.0 for profile in profiles])
        sizes = np.array([self.sizes[name] for name in names.tolist()])
        return Weights((sizes / sizes.sum() / np.bincount(strata, own))[strata] * own, strata)


def field_samples(cores: Cores, land: Land) -> list[FieldSample]:
    """A field's plan is the latest that most of its cores follow. Without one, the cores' own columns are used."""
    plans = [*cores.plans, *land.plans]
    if not land.boundaries:
        cores = replace(cores, profiles=_fields_from_plans(cores.profiles, plans))
    profiles, outside, boundaries = _within(cores.profiles, land.boundaries)
    samples = []
    for name, own in replace(cores, profiles=profiles).by_field().items():
        left_out = [(one, "outside the boundary") for one in own if id(one) in outside]
        sample = FieldSample(name, [one for one in own if id(one) not in outside], {}, left_out=left_out)
        sample = replace(sample, boundary=boundaries.get(field_key(name)))
        if land.strata and sample.boundary:
            strata = [one for one in land.strata if one.field == sample.boundary.name]
            samples.append(_by_position(sample, strata))
        else:
            samples.append(_by_plan(sample, plans) or _by_columns(sample))
    return samples


def _fields_from_plans(
    profiles: Sequence[SurveyedProfile], plans: Sequence[SamplingPlan]
) -> list[SurveyedProfile]:
    """A core of no field is in that of its point."""
    points = [point for plan in reversed(plans) for point in plan.points]
    nameless = [index for index, one in enumerate(profiles) if not one.core.field and points]
    places = [Place(profiles[index].core.name, profiles[index].position) for index in nameless]
    found = list(profiles)
    for index, point in match(
        places, [Place(one.name, one.position) for one in points] if places else []
    ).items():
        found[nameless[index]] = _in_field(found[nameless[index]], points[point].field)
    return found


def _within(
    profiles: Sequence[SurveyedProfile], boundaries: Sequence[Field]
) -> tuple[list[SurveyedProfile], set[int], dict[str, Field]]:
    """The cores, each in its field; the ids of those outside it; and the boundaries, by the keys of those fields."""
    if not boundaries:
        return list(profiles), set(), {}
    positions = degrees([one.position for one in profiles])
    if np.isnan(positions).all() and any(one.xy for one in profiles):
        raise InputError("the cores have x and y, which a boundary cannot be laid over: give their `crs`")
    around = locate(boundaries, positions).tolist()
    if max(around) < 0 and not np.isnan(positions).all():
        raise InputError(
            "no core is inside the boundary: check that it is this farm's, and the cores' positions"
        )
    by_key = {field_key(one.name): one for one in boundaries}
    names_in = defaultdict(set)
    for profile, index in zip(profiles, around, strict=True):
        if index >= 0:
            names_in[index].add(field_key(profile.core.field))
    # A boundary may be named after its file. It takes its cores' name, if no other boundary has cores of that name.
    for index, (name, *others) in names_in.items():
        if name and not others and sum(name in names for names in names_in.values()) == 1:
            by_key.setdefault(name, boundaries[index])
    placed, outside = [], set()
    for profile, index, position in zip(profiles, around, positions, strict=True):
        own = by_key.get(field_key(profile.core.field))
        if own is None and (index >= 0 or (not profile.core.field and len(boundaries) == 1)):
            profile = _in_field(profile, (own := boundaries[max(index, 0)]).name)
        placed.append(profile)
        is_there = (
            own and index >= 0 and (boundaries[index] is own or np.isfinite(own.distances(position[None])[0]))
        )
        if profile.position and not is_there:
            outside.add(id(profile))
    return placed, outside, by_key


def _in_field(profile: SurveyedProfile, name: str) -> SurveyedProfile:
    return replace(profile, core=replace(profile.core, field=name))


def _by_plan(sample: FieldSample, plans: Sequence[SamplingPlan]) -> FieldSample | None:
    key, places = field_key(sample.name), [Place(one.core.name, one.position) for one in sample.profiles]
    surveys = {field_key(one.core.survey) for one in sample.profiles}
    # One that was made for this very survey comes first.
    for plan in sorted(plans, key=lambda plan: field_key(plan.survey) in surveys)[::-1]:
        points = [point for point in plan.points if field_key(point.field) == key]
        pairs = match(places, [Place(point.name, point.position) for point in points]) if points else {}
        if 2 * len(pairs) <= len(places):
            continue
        strata = [stratum for stratum in plan.strata if field_key(stratum.field) == key]
        drawn = {
            stratum.name: [
                point.weight or 1.0 for point in points if point.stratum == stratum.name and not point.spare
            ]
            for stratum in strata
        }
        sizes = {stratum.name: stratum.area_ha or sum(drawn[stratum.name]) for stratum in strata}
        profiles = []
        for index, point in ((index, points[other]) for index, other in pairs.items()):
            weight = fmean(drawn[point.stratum] or [1.0]) if point.weight == 0 else point.weight
            profiles.append(replace(sample.profiles[index], stratum=point.stratum, weight=weight))
        extra = [
            (one, "not at a point of the plan") for i, one in enumerate(sample.profiles) if i not in pairs
        ]
        boundary = sample.boundary or next(
            (one for one in fields_of(plan) if field_key(one.name) == key), None
        )
        area = sum(sizes.values()) if all(stratum.area_ha for stratum in strata) else None
        area = area or (boundary.area_ha if boundary else None)
        return FieldSample(sample.name, profiles, sizes, area, boundary, plan, sample.left_out + extra)
    return None


def _by_position(sample: FieldSample, strata: Sequence[Stratum]) -> FieldSample:
    outlines = [Field(stratum.name, shape(stratum.boundary)) for stratum in strata]
    around = locate(outlines, degrees([one.position for one in sample.profiles])).tolist()
    found = list(zip(sample.profiles, around, strict=True))
    sizes = {stratum.name: stratum.area_ha or 0.0 for stratum in strata}
    return replace(
        sample,
        profiles=[replace(one, stratum=strata[index].name) for one, index in found if index >= 0],
        sizes=sizes,
        area_ha=sum(sizes.values()),
        left_out=sample.left_out + [(one, "no position to find its stratum by") for one, i in found if i < 0],
    )


def _by_columns(sample: FieldSample) -> FieldSample:
    """A stratum's size is its `area_ha`, or else the sum of its cores' `weight`."""
    members: dict[str, list[SurveyedProfile]] = defaultdict(list)
    for profile in sample.profiles:
        members[profile.stratum].append(profile)
    left_out = [(one, "in no stratum") for one in members.pop("", [])] if len(members) > 1 else []
    areas = {name: _one_area(sample.name, name, own) for name, own in members.items()}
    weights = {name: [one.weight for one in own if one.weight] for name, own in members.items()}
    has_areas, has_weights = bool(members) and all(areas.values()), all(weights.values())
    remarks = []
    if has_areas:
        sizes = {name: area or 0.0 for name, area in areas.items()}
    elif has_weights:
        sizes = {name: fmean(weights[name]) * len(own) for name, own in members.items()}
    elif len(members) > 1 and (any(areas.values()) or any(weights.values())):
        given = areas if any(areas.values()) else weights
        lacking = some(name for name in members if not given[name])
        raise InputError(
            f"{sample.name or 'the field'}: stratum {lacking} has no area_ha or weight: give it one"
        )
    else:
        remarks = [f"{count(len(members), 'stratum', 'strata')} not used, for want of areas"] * (
            len(members) > 1
        )
        members, sizes = {"": [one for own in members.values() for one in own]}, {"": 1.0}
    profiles = [
        replace(one, stratum=name, weight=one.weight or fmean(weights[name]) if has_weights else None)
        if one.stratum != name or bool(one.weight) != has_weights
        else one
        for name, own in members.items()
        for one in own
    ]
    area = sample.boundary.area_ha if sample.boundary else sum(sizes.values()) if has_areas else None
    return replace(
        sample,
        profiles=profiles,
        sizes=sizes,
        area_ha=area,
        left_out=sample.left_out + left_out,
        remarks=remarks,
    )


def _one_area(field_name: str, stratum: str, profiles: Sequence[SurveyedProfile]) -> float | None:
    areas = {one.area_ha for one in profiles if one.area_ha}
    if len(areas) > 1:
        raise InputError(
            f"{' '.join(filter(None, (field_name, stratum))) or 'the field'} has more than one area_ha: give every "
            "core the area of its whole stratum or field, or put what each stands for in a column weight"
        )
    return areas.pop() if areas else None

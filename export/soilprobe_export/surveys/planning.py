"""Planning a survey: from a boundary, candidates or an earlier survey to the points to core."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import shapely
from shapely.geometry import shape

from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.depth import Depth, DepthPlan
from soilprobe_edge.domain.position import Position
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.plans import Point, SamplingPlan, Stratum
from soilprobe_edge.tables import format_cell
from soilprobe_export.geography.fields import Field, read_fields
from soilprobe_export.library.options import Input, ReadOptions, is_path
from soilprobe_export.library.wording import count, some
from soilprobe_export.sampling.design import LEAST_IN_A_STRATUM, Design, draw_from_points, draw_on_land
from soilprobe_export.sampling.plan_files import read_plan, require_replaceable, write_plan
from soilprobe_export.sampling.sample_size import cores_needed, detectable_change, precision_of
from soilprobe_export.sampling.strata import read_strata, whole_fields
from soilprobe_export.surveys.cores import Cores, SurveyedProfile
from soilprobe_export.surveys.design import Land, field_samples
from soilprobe_export.surveys.keeping import keep_plan
from soilprobe_export.surveys.placing import (
    by_boundary,
    named_after_cores,
    omissions,
    positions_of,
    with_positions,
)
from soilprobe_export.surveys.reading import read_cores
from soilprobe_export.surveys.values import core_means


@dataclass(frozen=True, kw_only=True)
class PlanOptions:
    """The keywords of `soilprobe.plan`, which explains them."""

    boundary: Path | None = None
    count: int | None = None
    per_field: bool = False
    candidates: "Input | None" = None
    revisit: "Input | None" = None
    earlier_survey: str | None = None
    fields: Sequence[str] = ()
    name_column: str | None = None
    layer: str | None = None
    crs: str | None = None
    strata: Path | None = None
    stratum_column: str | None = None
    covariates: Sequence[Path] = ()
    spares: int = 0
    margin_m: float = 0.0
    seed: int = 0
    precision: float | None = None
    change: float | None = None
    sd: float | None = None
    correlation: float = 0.0
    pilot: "Input | None" = None
    target: str | None = None
    depth: Depth
    survey: str | None = None
    depths: DepthPlan | None = None
    outputs: Sequence[Path] = ()
    data: Path | None = None
    replace: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        has_goal = self.precision is not None or self.change is not None
        numbers = (self.precision, self.change, self.sd)
        for wrong, remedy in (
            (
                self.boundary is None and self.candidates is None and self.revisit is None,
                "give a boundary, `candidates`, or an earlier survey to `revisit`",
            ),
            (
                self.candidates is not None and self.revisit is not None,
                "give `candidates` or `revisit`, not both",
            ),
            (
                self.boundary is None and (self.strata or self.margin_m),
                "`strata` and `margin_m` need a boundary",
            ),
            (
                self.revisit is not None and (self.strata or self.margin_m),
                "`revisit` keeps the earlier points and strata: leave out `strata` and `margin_m`",
            ),
            (
                self.count is None and not has_goal and self.revisit is None,
                "say how many cores with `count`, or what they must show with `precision` or `change`",
            ),
            (
                self.count is not None and has_goal,
                "give `count`, or else `precision` or `change`, which work it out",
            ),
            (
                has_goal and self.sd is None and self.pilot is None,
                "the number of cores depends on how they vary: give `sd`, or earlier cores as `pilot`",
            ),
            (self.sd is not None and self.pilot is not None, "give `sd` or `pilot`, not both"),
            ((self.pilot is None) != (self.target is None), "`pilot` and `target` go together"),
            (
                any(number is not None and not 0 < number < math.inf for number in numbers),
                "`precision`, `change` and `sd` must be above 0",
            ),
            (self.replace and not self.data, "`replace` is for the plans in a data folder: give `data`"),
            (not 0 <= self.correlation < 1, "`correlation` must be from 0 to under 1"),
        ):
            if wrong:
                raise InputError(remedy)


def make_plan(options: PlanOptions) -> tuple[SamplingPlan, list[str]]:
    """Draw the plan, keep it and write its files. Also gives an account of it for the user."""
    inputs = (options.boundary, options.candidates, options.revisit, options.pilot, options.strata)
    for path in options.outputs:
        require_replaceable(path)
        if path.resolve() in [Path(given).resolve() for given in inputs if is_path(given)]:
            raise InputError(f"{path} is also an input: write to another file")
    planner = _Planner(options)
    plan = planner.plan()
    if options.data:
        planner.notes.append(keep_plan(plan, options.data, replace=options.replace))
    for path in options.outputs:
        write_plan(plan, path)
    return plan, planner.notes


class _Planner:
    def __init__(self, options: PlanOptions) -> None:
        self._options = options
        self.notes: list[str] = []
        self._fields: list[Field] = []
        self._strata: list[Stratum] = []

    def plan(self) -> SamplingPlan:
        options = self._options
        given = options.revisit if options.candidates is None else options.candidates
        cores = None if given is None else self._read_cores(given)
        if options.boundary:
            self._read_land(options.boundary, cores.profiles if cores else [])
        pool = None
        if cores:
            pool = self._earlier(cores) if options.candidates is None else self._candidates(cores)
        sd = options.sd if options.pilot is None else self._pilot_sd(options.pilot)
        design = self._design(sd, pool)
        if pool is None:
            points = draw_on_land(self._fields, self._strata, design)
        else:
            points = draw_from_points(pool, self._fields, self._strata, design)
        points = [replace(point, depths=options.depths or point.depths) for point in points]
        self._describe(points, sd)
        how = {
            "method": "local pivotal, with swaps",
            "drawn_from": "land"
            if pool is None
            else "candidates"
            if options.revisit is None
            else "earlier cores",
            "seed": int(design.seed),
            "margin_m": float(design.margin_m),
            "covariates": [path.name for path in design.covariates],
        }
        name = options.survey or some(stratum.field for stratum in self._strata) or "plan"
        return SamplingPlan(name, options.survey, how, self._strata, points)

    def _read_land(self, boundary: Path, profiles: Sequence[SurveyedProfile]) -> None:
        options = self._options
        fields = read_fields(boundary, options.name_column, layer=options.layer, crs=options.crs)
        fields = named_after_cores(fields, profiles)
        known = {field_key(one.name): one for one in fields}
        if unknown := [name for name in options.fields if field_key(name) not in known]:
            raise InputError(f"{boundary} has no field {unknown[0]}, only {some(one.name for one in fields)}")
        self._fields = [known[key] for key in dict.fromkeys(map(field_key, options.fields))] or fields
        self._strata = whole_fields(self._fields)
        if options.strata:
            self._strata, notes = read_strata(
                options.strata, self._fields, options.stratum_column, crs=options.crs
            )
            self.notes += notes

    def _read_cores(self, given: Input, targets: Sequence[str] = ()) -> Cores:
        options = self._options
        if is_path(given) and Path(given).suffix.lower() == ".gpkg":
            plan = read_plan(given)
            cores = Cores([_profile(point) for point in plan.points], plans=[plan])
        else:
            cores = read_cores(given, targets, options=options.reading, crs=options.crs)
        cores = cores.in_fields(() if options.boundary else options.fields).of_survey(options.earlier_survey)
        self.notes += [note.replace("`survey`", "`earlier_survey`") for note in cores.notes]
        return cores

    def _placed(self, cores: Cores) -> dict[str, list[SurveyedProfile]]:
        """By field: the boundary's if there is one, and otherwise their own."""
        placed, left_out = with_positions(cores.profiles)
        by_field = replace(cores, profiles=placed).by_field()
        if self._fields:
            inside, outside = by_boundary(placed, self._fields)
            by_field, left_out = {one.name: own for one, own in inside.items()}, left_out + outside
        self.notes += omissions(left_out)
        # A point is known by its name. Of a log's cores that share one, the latest stands.
        return {name: list({one.core.name: one for one in own}.values()) for name, own in by_field.items()}

    def _candidates(self, cores: Cores) -> list[Point]:
        """Each stands for itself, or with a boundary for an equal share of its stratum."""
        by_field = self._placed(cores)
        if not self._fields:
            pool = [_point(one, name, one.stratum, 1.0) for name, own in by_field.items() for one in own]
            self._strata = [
                Stratum(*part) for part in dict.fromkeys((one.field, one.stratum) for one in pool)
            ]
            return pool
        pool = []
        for land in self._fields:
            own, strata = by_field[land.name], [one for one in self._strata if one.field == land.name]
            places = shapely.points(positions_of(own))
            nearest = shapely.distance([[shape(one.boundary)] for one in strata], places).argmin(axis=0)
            to_edge = shapely.distance(
                land.in_metres.boundary, shapely.points(land.projection.to_metres(positions_of(own)))
            )
            clear = (shapely.contains(land.outline, places) & (to_edge >= self._options.margin_m)) | (
                not self._options.margin_m
            )
            self.notes += omissions((own[row], "within the margin") for row in np.flatnonzero(~clear))
            for index, stratum in enumerate(strata):
                rows = np.flatnonzero(clear & (nearest == index))
                if not len(rows):
                    raise InputError(
                        f"no candidate is in {stratum}: add some, or leave it out of the boundary"
                    )
                weight = (stratum.area_ha or 0) / len(rows)
                pool += [_point(own[row], land.name, stratum.name, weight) for row in rows]
        return pool

    def _earlier(self, cores: Cores) -> list[Point]:
        """The earlier points, with the strata and weights that `survey` gives them."""
        profiles, pool = [], []
        for name, own in self._placed(cores).items():
            # Beside points with weights, those without are the spares in a plan's own file.
            weighted = [one for one in own if one.weight] or own
            self.notes += omissions(
                (one, "no weight, as a spare") for one in own if weighted is not own and not one.weight
            )
            profiles += [replace(one, core=replace(one.core, field=name)) for one in weighted]
        on_land, self._strata = self._strata, []
        for sample in field_samples(replace(cores, profiles=profiles), Land()):
            self.notes += omissions(sample.left_out)
            weights = sample.weights(sample.profiles).shares * sum(sample.sizes.values())
            for one, weight in zip(sample.profiles, weights.tolist(), strict=True):
                point = _point(one, sample.name, one.stratum, weight if sample.at_random else None)
                pool.append(replace(point, revisits=one.core.id or None))
            strata = (*on_land, *(sample.plan.strata if sample.plan else ()))
            known = {one.name: one for one in strata if field_key(one.field) == field_key(sample.name)}
            for name in dict.fromkeys(one.stratum for one in sample.profiles):
                self._strata.append(replace(known.get(name, Stratum("", name)), field=sample.name))
        return pool

    def _pilot_sd(self, given: Input) -> float:
        """Pooled within the pilot's fields."""
        options = self._options
        cores = self._read_cores(given, [options.target or ""])
        target = cores.target(options.target or "")
        fields = [
            np.array([one.value for one in core_means(own, target, options.depth).values])
            for own in cores.by_field().values()
        ]
        fields = [values for values in fields if len(values) > 1]
        squares, used = sum(len(values) * values.var() for values in fields), sum(map(len, fields))
        if not squares:
            raise InputError(
                f"the pilot needs two cores of one field that differ in {target} at {options.depth}"
            )
        sd = math.sqrt(squares / (used - len(fields)))
        self.notes.append(
            f"{target} at {options.depth} has an SD of {format_cell(sd)} in {count(used, 'pilot core')}"
        )
        return sd

    def _design(self, sd: float | None, pool: Sequence[Point] | None) -> Design:
        options = self._options
        wanted, per_field = options.count, options.per_field
        if sd and (options.precision or options.change):
            strata = max(Counter(stratum.field for stratum in self._strata).values())
            needed = cores_needed(sd, options.precision, options.change, options.correlation)
            wanted, per_field = max(needed, LEAST_IN_A_STRATUM * strata), True
        if wanted is None:
            wanted, per_field = len(pool or ()), False
        return Design(
            count=wanted,
            per_field=per_field,
            spares=options.spares,
            margin_m=options.margin_m,
            covariates=options.covariates,
            seed=options.seed,
        )

    def _describe(self, points: Sequence[Point], sd: float | None) -> None:
        margin_m, outlines = self._options.margin_m, {one.name: one for one in self._fields}
        for name in dict.fromkeys(stratum.field for stratum in self._strata):
            own = [point for point in points if point.field == name]
            cores = [point for point in own if not point.spare]
            strata = Counter(point.stratum for point in cores)
            line = f"{name or 'the field'}: {count(len(cores), 'core')}"
            line += f" and {count(len(own) - len(cores), 'spare')}" if len(own) > len(cores) else ""
            line += f" in {len(strata)} strata" if len(strata) > 1 else ""
            if land := outlines.get(name):
                centre = land.outline.centroid
                line += f", on {format_cell(land.area_ha)} ha at latitude {centre.y:.4f}, longitude {centre.x:.4f}"
                if margin_m:
                    lost = 1 - land.in_metres.buffer(-margin_m).area / land.in_metres.area
                    line += f"; the margin keeps {lost:.0%} of it from being sampled"
            if not all(point.weight for point in cores):
                line += "; they are not known to have been drawn at random, and have no weights"
            if lone := [stratum or "the field" for stratum, number in strata.items() if number == 1]:
                line += f"; a single core cannot show the error in {some(lone)}"
            self.notes.append(line)
            if sd and len(cores) > 1:
                change = detectable_change(len(cores), sd, self._options.correlation)
                self.notes.append(
                    f"  with an SD of {format_cell(float(sd))}, its mean will be known to ±"
                    f"{format_cell(precision_of(len(cores), sd))} (90 %), and a change of {format_cell(change)} "
                    "will be seen four times in five"
                )


def _point(profile: SurveyedProfile, field_name: str, stratum: str, weight: float | None) -> Point:
    longitude, latitude = positions_of([profile])[0].tolist()
    position = Position(latitude, longitude)
    return Point(profile.core.name, field_name, stratum, position, weight, depths=profile.core.plan or None)


def _profile(point: Point) -> SurveyedProfile:
    core = Core(point.name, point.depths or {}, point.field or None, position=point.position)
    return SurveyedProfile(core, [], stratum=point.stratum, weight=point.weight)

"""A survey's table: each field's means and stocks, their change since a baseline, and the whole farm's."""

import gc
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.units import plain_unit
from soilprobe_edge.errors import InputError
from soilprobe_edge.results.intervals import EVERY_DEPTH, parse_intervals
from soilprobe_edge.results.stock_inputs import DENSITY, STONES
from soilprobe_edge.results.stocks import (
    EQUIVALENT_MASS,
    FIXED_DEPTH,
    STONY,
    Given,
    StockOptions,
    StockRecipe,
)
from soilprobe_edge.tables import Cell
from soilprobe_export.geography.fields import read_fields
from soilprobe_export.library.cells import fold
from soilprobe_export.library.options import FilePath, Input, is_path, one_or_several
from soilprobe_export.library.wording import count, some
from soilprobe_export.sampling.strata import read_strata
from soilprobe_export.surveys.answers import (
    Answer,
    FieldValues,
    Quantity,
    change_answer,
    farm_answer,
    field_answer,
)
from soilprobe_export.surveys.cores import Cores
from soilprobe_export.surveys.design import FieldSample, Land, field_samples
from soilprobe_export.surveys.reading import CoreSource
from soilprobe_export.surveys.stocks import FieldStocks, common_span
from soilprobe_export.surveys.values import CoreValues, LeftOut, core_means

HEADER = [
    *("field", "quantity", "top_cm", "bottom_cm", "cores", "lab_cores", "mean", "se", "low", "high", "basis"),
    *("unit", "baseline_mean", "detectable", "area_ha", "total_t", "total_low_t", "total_high_t"),
    *("left_out", "left_out_why", "survey"),
]
STOCK_UNIT = "t/ha"

_Surveys = Sequence[Sequence[FieldSample]]
"""The survey's fields, and then the baseline's if there is one."""


@dataclass(frozen=True)
class SurveyResult:
    answers: Sequence[Answer]
    """Field by field, and then the whole farm's if there are several."""
    fields: Sequence[FieldSample]
    baseline: Sequence[FieldSample]
    units: dict[str, str | None]
    """Of the targets that were asked for, and of a stock's carbon."""
    assumptions: str
    """Those of the stocks."""
    esm: str | None
    notes: Sequence[str]

    def rows(self) -> list[list[Cell]]:
        surveys = {sample.name: survey_name([sample]) for sample in self.fields}
        return [
            _row(answer, surveys.get(answer.field) or survey_name(self.fields)) for answer in self.answers
        ]


def survey_name(samples: Sequence[FieldSample]) -> str:
    return ", ".join(
        dict.fromkeys(filter(None, (one.core.survey for sample in samples for one in sample.profiles)))
    )


def reasons(left_out: LeftOut) -> dict[str, list[str]]:
    """The cores' names, by why they were left out."""
    names = defaultdict(list)
    for profile, reason in left_out:
        names[reason].append(profile.core.name)
    return names


def read_land(
    plan: "Input | None", boundary: FilePath | None, strata: FilePath | None
) -> tuple[Land, list[str]]:
    """With notes on the strata."""
    if strata and not boundary:
        raise InputError("`strata` are cut to the fields: give their `boundary` too")
    fields = read_fields(Path(boundary)) if boundary else []
    parts, notes = read_strata(Path(strata), fields) if strata else ([], [])
    if plan is None:
        return Land((), fields, parts), notes
    from soilprobe_export.sampling.plan_files import read_plan  # It loads GDAL.

    return Land([read_plan(plan)], fields, parts), notes


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Cores are millions of small objects in no cycle. Searching them for cycles takes a quarter of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collecting()
def run_survey(
    source: CoreSource,
    *,
    means: str | None = None,
    targets: Sequence[str] = (),
    stocks: StockOptions | None = None,
    baseline: "Input | Sequence[Input] | None" = None,
    plan: "Input | None" = None,
    boundary: FilePath | None = None,
    strata: FilePath | None = None,
) -> SurveyResult:
    """`soilprobe.survey` explains the arguments."""
    if bool(means) != bool(targets) or not (means or stocks):
        raise InputError("give `means` with its `targets`, or `stocks` with its `carbon`, or both")
    intervals = parse_intervals(means) if means else ()
    land, notes = read_land(plan, boundary, strata)
    cores = _read(source, baseline, [*targets, *(_columns(stocks) if stocks else ())])
    _require_depths(cores, {*intervals, *(stocks.intervals if stocks else ())})
    surveys: _Surveys = [field_samples(one, land) for one in cores]
    if land.plans and not land.strata and not any(sample.plan is land.plans[0] for sample in surveys[0]):
        raise InputError("the cores are not at the points of the `plan`: check that it is this survey's")
    surveys, unmatched = _aligned(surveys)

    answers: list[Answer] = []
    assumptions, units = "", {}
    for target in dict.fromkeys(map(cores[0].target, targets)):
        units[target] = _one_unit(cores, target)
        for interval in intervals:
            found = [[core_means(one.profiles, target, interval) for one in samples] for samples in surveys]
            answers += _answers(Quantity(target, interval, units[target], target), surveys, found)
    if stocks:
        recipe = _recipe(cores, stocks)
        units[recipe.options.carbon] = cores[0].units[recipe.options.carbon]
        assumptions = recipe.describe(STONES.column in cores[0].units)
        for interval in stocks.intervals:
            answers += _stock_answers(surveys, recipe, interval)
    _require_an_answer(answers)

    order = {sample.name: index for index, sample in enumerate(surveys[0])}
    answers.sort(key=lambda answer: order.get(answer.field, len(order)))
    notes += [*dict.fromkeys(note for one in cores for note in one.notes), *unmatched, *_omissions(answers)]
    return SurveyResult(
        answers,
        surveys[0],
        surveys[1] if surveys[1:] else [],
        units,
        assumptions,
        stocks.esm if stocks else None,
        notes,
    )


def _read(
    source: CoreSource, baseline: "Input | Sequence[Input] | None", columns: Sequence[str]
) -> list[Cores]:
    """The survey, and the baseline if there is one: another survey of the same cores' files, or other files."""
    every = source.read_all(list(dict.fromkeys(columns))).in_fields(source.fields)
    if not (given := [] if baseline is None else one_or_several(baseline)):
        return [every.of_survey(source.survey)]
    first, surveys = given[0], {field_key(one.core.survey) for one in every.profiles}
    if isinstance(first, str) and not given[1:] and (field_key(first) in surveys or not Path(first).exists()):
        before, later = every.of_survey(first), every.without_survey(first)
        if not later.profiles or field_key(source.survey) == field_key(first):
            raise InputError(
                f"{first} is both the survey and its `baseline`: name an earlier one, or give its file"
            )
        return [later.of_survey(source.survey), before]
    own = {Path(one).resolve() for one in one_or_several(source.inputs) if is_path(one)}
    if own & {Path(one).resolve() for one in given if is_path(one)}:
        raise InputError("the `baseline` is also the survey's own file: give the name of its earlier survey")
    before = replace(source, inputs=given, fields=(), survey=None).read(list(dict.fromkeys(columns)))
    return [every.of_survey(source.survey), before]


def _columns(stocks: StockOptions) -> list[str]:
    given = (
        stocks.carbon,
        stocks.density or DENSITY.column,
        STONES.column if stocks.stones is None else stocks.stones,
    )
    return [name for name in given if isinstance(name, str)]


def _require_depths(surveys: Sequence[Cores], intervals: set[Depth]) -> None:
    layers = (
        layer for cores in surveys for one in cores.profiles for layer in (*one.layers[:1], *one.lab[:1])
    )
    if len(intervals) > 1 and any(layer.depth == EVERY_DEPTH for layer in layers):
        raise InputError(
            "the table has no top_cm and bottom_cm: add them, or ask for the one interval that it is of"
        )


def _aligned(surveys: _Surveys) -> tuple[_Surveys, list[str]]:
    """The baseline's fields in the order of the survey's, and empty where it lacks one."""
    if len(surveys) == 1:
        return surveys, []
    now, before = surveys
    if len(now) == len(before) == 1 and not (now[0].name and before[0].name):
        return surveys, []
    by_key = {field_key(sample.name): sample for sample in before}
    lacking = [sample.name or "(no field)" for sample in now if field_key(sample.name) not in by_key]
    if len(lacking) == len(now):
        raise InputError(
            f"the `baseline` has no core in {some(lacking)}, only in {some(one.name or '(no field)' for one in before)}"
        )
    aligned = [by_key.get(field_key(sample.name)) or FieldSample(sample.name, [], {}) for sample in now]
    return [now, aligned], [f"the baseline has no core in {some(lacking)}"] * bool(lacking)


def _one_unit(surveys: Sequence[Cores], target: str) -> str | None:
    units = [cores.units[_same_target(cores, target)] for cores in surveys]
    if len({plain_unit(unit) for unit in units if unit}) > 1:
        raise InputError(f"{target} is in {units[0]}, but in {units[1]} in the baseline: convert one of them")
    return next(filter(None, units), None)


def _same_target(cores: Cores, target: str) -> str:
    if (own := cores.target(target)) != target:
        raise InputError(f"the baseline has {own} where the survey has {target}: spell them alike")
    return own


def _recipe(surveys: Sequence[Cores], stocks: StockOptions) -> StockRecipe:
    def spelt(given: Given | None) -> Given | None:
        return surveys[0].target(given) if isinstance(given, str) else given

    stocks = replace(
        stocks,
        carbon=surveys[0].target(stocks.carbon),
        density=spelt(stocks.density),
        stones=spelt(stocks.stones),
    )
    for cores in surveys:
        _same_target(cores, stocks.carbon)
        if isinstance(density := stocks.density or DENSITY.column, str) and density not in cores.units:
            which = "cores have" if cores is surveys[0] else "baseline has"
            raise InputError(f"the {which} no {density}: give `bulk_density`, or add some with `lab add`")
        stony = [name for name in cores.columns if any(word in fold(name) for word in STONY)]
        if stocks.stones is None and (unread := [name for name in stony if fold(name) != STONES.column]):
            raise InputError(
                f"the column {unread[0]} may be of stones: name it as `stones`, with its unit by volume, "
                "or give `stones=0`"
            )
    return StockRecipe(stocks, list(surveys[0].units))


def _values(surveys: _Surveys, found: Sequence[Sequence[CoreValues]]) -> list[list[FieldValues]]:
    """[surveys][fields]"""
    grid = []
    for samples, fields in zip(surveys, found, strict=True):
        analysed = [one for values, _ in fields for one in values if one.analysed]
        grid.append([FieldValues(*pair, analysed) for pair in zip(samples, fields, strict=True)])
    return grid


def _answers(
    quantity: Quantity,
    surveys: _Surveys,
    found: Sequence[Sequence[CoreValues]],
    remarks: Sequence[str] = (),
) -> Iterator[Answer]:
    """`found` is [surveys][fields]."""
    now, *before = _values(surveys, found)
    groups = [[field_answer(quantity, values, remarks) for values in now]]
    for earlier in before:
        groups.append([change_answer(quantity, *pair, remarks) for pair in zip(now, earlier, strict=True)])
    for answers in groups:
        yield from answers
        if len(answers) > 1:
            yield farm_answer(answers)


def _stock_answers(surveys: _Surveys, recipe: StockRecipe, interval: Depth) -> Iterator[Answer]:
    options = recipe.options
    stocks = [[FieldStocks(sample.profiles, recipe, interval) for sample in samples] for samples in surveys]
    fixed = [[one.fixed_depth for one in fields] for fields in stocks]
    remarks = [f"carbon is {recipe.carbon_share:g} times {options.carbon}"] * (recipe.carbon_share != 1)
    if isinstance(options.density, float | int):
        remarks.append(f"a bulk density of {options.density:g} g/cm3 is taken as exact")
    quantity = Quantity(FIXED_DEPTH, interval, STOCK_UNIT, options.carbon)
    yield from _answers(quantity, surveys, fixed, remarks)

    for fields, values in zip(stocks, _values(surveys, fixed), strict=True):
        for one, own in zip(fields, values, strict=True):
            one.correction = own.corrected.correction if own.found.values else 0.0
    given = options.given_span()
    if isinstance(name := options.reference, str):
        given = next(filter(None, (one.span_of(name) for fields in stocks[::-1] for one in fields)), None)
        if not given:
            raise InputError(f"no core named {name} has a stock at {interval}: check `reference`")
    spans = [given or common_span(field[::-1]) for field in zip(*stocks, strict=True)]
    found = [
        [one.equivalent_mass(span) for one, span in zip(fields, spans, strict=True)] for fields in stocks
    ]
    soil = "mineral soil" if options.esm == "spline" else "fine earth"
    masses = {
        sample.name: f"{span[1] - span[0]:,.0f} t/ha of {soil}"
        for sample, span in zip(surveys[0], spans, strict=True)
        if span
    }
    for answer in _answers(replace(quantity, name=EQUIVALENT_MASS), surveys, found, remarks):
        yield replace(answer, equivalent_mass=masses.get(answer.field, ""))


def _require_an_answer(answers: Sequence[Answer]) -> None:
    if not any(answer.mean for answer in answers):
        first = answers[0]
        why = Counter(reason for _, reason in first.left_out).most_common(1)[0][0]
        raise InputError(f"no core has a value of {first.name} at {first.quantity.interval}: {why}")


def _omissions(answers: Sequence[Answer]) -> list[str]:
    """Each once, however many quantities it is left out of."""
    cores = {(id(one.core), reason): (one, reason) for answer in answers for one, reason in answer.left_out}
    found = reasons(list(cores.values()))
    return [f"{count(len(names), 'core')} left out ({why}): {some(names)}" for why, names in found.items()]


def _row(answer: Answer, survey: str) -> list[Cell]:
    mean, quantity, nothing = answer.mean, answer.quantity, math.nan
    value, se, low, high = (mean.value, mean.se, mean.low, mean.high) if mean else (nothing,) * 4
    area = answer.area_ha or nothing
    hectares = area if quantity.name in (FIXED_DEPTH, EQUIVALENT_MASS) else nothing
    return [
        *(
            answer.field,
            answer.name,
            *quantity.interval,
            answer.cores,
            answer.lab_cores,
            value,
            se,
            low,
            high,
        ),
        "; ".join([*answer.basis, *[f"on {answer.equivalent_mass}"] * bool(answer.equivalent_mass)]),
        quantity.unit or "",
        nothing if answer.baseline is None else answer.baseline,
        mean.detectable if mean and answer.is_change and not answer.confounded else nothing,
        *(area, hectares * value, hectares * low, hectares * high),
        len(answer.left_out),
        "; ".join(f"{why}: {some(names)}" for why, names in reasons(answer.left_out).items()),
        survey,
    ]

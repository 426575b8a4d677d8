"""The client's report of a survey: one HTML file that needs no network, and prints on A4."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from soilprobe_edge.errors import InputError
from soilprobe_edge.files import require_writable, text_output
from soilprobe_edge.results.report import environment
from soilprobe_edge.results.stocks import EQUIVALENT_MASS
from soilprobe_edge.results.wording import origin
from soilprobe_export.reports import client_words as words
from soilprobe_export.reports.client_figures import Picture, field_map, lab_against_probe, mean_profiles
from soilprobe_export.surveys.answers import WHOLE_FARM, Answer
from soilprobe_export.surveys.cores import SurveyedProfile
from soilprobe_export.surveys.design import FieldSample
from soilprobe_export.surveys.survey import SurveyResult, reasons, survey_name
from soilprobe_export.surveys.values import CoreValue

_MARK = '<meta name="generator" content="soilprobe survey">'
_MOST_HEADLINES, _MOST_MAPS = 3, 4
_COLUMNS_OF_CORES = 5


class Heading(NamedTuple):
    title: str | None = None
    client: str | None = None
    author: str | None = None


class _CoreTable(NamedTuple):
    field: str
    columns: Sequence[Answer]
    rows: Sequence[tuple[SurveyedProfile, list[CoreValue | None]]]


def write_report(result: SurveyResult, path: Path, heading: Heading, *, appendix: bool = False) -> None:
    """It replaces only an earlier report, whole or not at all."""
    require_writable(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page, which a browser prints to PDF: end {path} in .html")
    if path.is_file() and path.stat().st_size:
        with path.open(errors="replace") as file:
            if _MARK not in file.read(1000):
                raise InputError(f"{path} is not an earlier report: choose another place, or delete it first")
    page = client_report(result, heading, appendix=appendix)
    with text_output(path) as stream:
        stream.write(page)


def client_report(result: SurveyResult, heading: Heading, *, appendix: bool = False) -> str:
    levels = sorted((one for one in result.answers if not one.is_change), key=_stocks_first)
    changes = sorted((one for one in result.answers if one.is_change), key=_stocks_first)
    profiles = [profile for sample in (*result.fields, *result.baseline) for profile in sample.profiles]
    values = [one for answer in levels if answer.values for one in answer.values.found.values]
    has_stocks = any(words.is_stock(one.quantity) for one in levels)
    omitted = {(id(one.core), why): (one, why) for answer in result.answers for one, why in answer.left_out}
    template = environment(__package__).get_template("client.html")
    return template.render(
        words=words,
        result=result,
        title=heading.title or ("Soil carbon survey" if has_stocks else "Soil survey"),
        heading=heading,
        today=_day(date.today()),
        survey=_when(result.fields),
        baseline=_when(result.baseline),
        unreal=list(dict.fromkeys(filter(None, map(origin, profiles)))),
        headlines=_headlines(levels),
        change_headlines=_headlines(changes, by_mass=True)[:1],
        levels=levels,
        changes=changes,
        whole_farm=WHOLE_FARM,
        has_stocks=has_stocks,
        has_scans=any(one.scans for one in values),
        has_checks=any(one.checks for one in values),
        has_gaps=any(one.filled for one in values),
        unchecked=[one for one in levels if one.values and one.values.corrected.unchecked_sources],
        sources=sorted({source for one in values for source in one.sources if any(source)}),
        maps=_maps(levels, several=len(result.fields) > 1),
        profiles=mean_profiles(result),
        agreement=lab_against_probe(result),
        left_out=reasons(list(omitted.values())),
        cores=_core_tables(result, levels) if appendix else [],
        version=version("soilprobe"),
    )


def _stocks_first(answer: Answer) -> bool:
    return not words.is_stock(answer.quantity)


def _headlines(answers: Sequence[Answer], *, by_mass: bool = False) -> list[Answer]:
    """Of the one field, or of the whole farm if its areas are known. A stock's change is best told by mass."""
    if len({one.field for one in answers}) > 1:
        answers = [one for one in answers if one.field == WHOLE_FARM and one.area_ha]
    known = [one for one in answers if one.mean]
    by_equivalent_mass = [one for one in known if one.quantity.name == EQUIVALENT_MASS]
    others = [one for one in known if one.quantity.name != EQUIVALENT_MASS]
    return [*by_equivalent_mass * by_mass, *_each_quantity_first(others)][:_MOST_HEADLINES]


def _each_quantity_first(answers: Sequence[Answer]) -> list[Answer]:
    """Every quantity's first interval, then every quantity's second, and so on."""
    names = [one.quantity.name for one in answers]
    turns = [names[:index].count(name) for index, name in enumerate(names)]
    return [answers[index] for index in sorted(range(len(answers)), key=turns.__getitem__)]


def _maps(levels: Sequence[Answer], *, several: bool) -> list[Picture]:
    """Of a farm, each field's first figure. Of one field, the first few."""
    by_field = defaultdict(list)
    for answer in levels:
        if answer.values and answer.quantity.name != EQUIVALENT_MASS:
            by_field[answer.field].append(answer)
    pictures = []
    for answers in by_field.values():
        for answer in _each_quantity_first(answers)[: 1 if several else _MOST_MAPS]:
            quantity = answer.quantity
            title = (
                f"{answer.field}: " * several
                + f"{words.name_of(quantity)}, {words.depth_of(quantity.interval)}"
            )
            if answer.values:
                pictures.append(field_map(answer.values, title, words.label_of(quantity)))
    return list(filter(None, pictures))


def _core_tables(result: SurveyResult, levels: Sequence[Answer]) -> list[_CoreTable]:
    """With more figures in a row, a table would not fit the page."""
    tables = []
    for sample in result.fields:
        own = [(one, one.values) for one in levels if one.values and one.values.sample is sample]
        for start in range(0, len(own), _COLUMNS_OF_CORES):
            answers, found = zip(*own[start : start + _COLUMNS_OF_CORES], strict=True)
            by_core = [
                {
                    id(one.profile): one.moved(float(value) - one.value)
                    for one, value in zip(values.found.values, values.corrected.values, strict=True)
                }
                for values in found
            ]
            rows = [(one, [column.get(id(one)) for column in by_core]) for one in sample.profiles]
            tables.append(_CoreTable(sample.name, answers, rows))
    return tables


def _when(samples: Sequence[FieldSample]) -> str:
    """Such as `2026, cored 4 May 2026 to 6 May 2026`."""
    days = sorted({one.core.day for sample in samples for one in sample.profiles if one.core.day})
    cored = " to ".join(dict.fromkeys(map(_day, [*days[:1], *days[-1:]])))
    return ", ".join(filter(None, (survey_name(samples), cored and f"cored {cored}")))


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"

"""A log's surveys: listing them, and giving cores another than that of their date."""

from collections import defaultdict
from datetime import date
from pathlib import Path

from soilprobe_edge.domain.core import Core, field_key, require_line
from soilprobe_edge.domain.survey import Survey
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import read_log, require_log
from soilprobe_edge.log.writer import write_log
from soilprobe_edge.tables import Cell

SURVEY_HEADER = ("survey", "field", "first_day", "last_day", "cores", "lab_only_cores")


def survey_rows(data: Path) -> list[list[Cell]]:
    """Under `SURVEY_HEADER`, a row for each field of each survey, from the earliest. One with no core yet is last."""
    with read_log(data) as log:
        scanned, named = log.cores(), log.surveys()
        cores = [*scanned, *(profile.core for profile in log.lab.unscanned(scanned))]
    groups: dict[tuple[str, str], list[Core]] = defaultdict(list)
    for core in sorted(cores, key=lambda core: core.day or date.min):
        groups[field_key(core.survey), field_key(core.field)].append(core)
    rows: list[list[Cell]] = []
    for group in groups.values():
        first, last, logged = group[0], group[-1], sum(bool(core.id) for core in group)
        rows.append(
            [first.survey, first.field, _text(first.day), _text(last.day), logged, len(group) - logged]
        )
    begun = {survey for survey, _ in groups}
    for survey in (one for one in named if field_key(one.name) not in begun):
        days = _text(survey.first_day), _text(survey.last_day)
        rows.append([survey.name, ";".join(survey.fields) or None, *days, 0, 0])
    return rows


def name_survey(data: Path, survey: Survey) -> None:
    """Put the cores of its fields and days in it, whether they are scanned already or later."""
    require_line(survey.name, "name a survey")
    if not (survey.first_day or survey.last_day):
        raise InputError(
            "a survey with no dates would take every core there will ever be: give `since`, `until` or both"
        )
    if survey.first_day and survey.last_day and survey.first_day > survey.last_day:
        raise InputError(f"{survey.first_day} is after {survey.last_day}: give the first day as `since`")
    require_log(data)  # A mistyped folder must not become a new log.
    with write_log(data, renew=False) as log:
        log.add_survey(survey)


def withdraw_survey(data: Path, name: str) -> None:
    """Its cores go back to the survey that they had before."""
    with read_log(data) as log:
        if field_key(name) not in (field_key(survey.name) for survey in log.surveys()):
            raise InputError(
                f"no survey was given the name {name} with `soilprobe surveys name`: check the spelling"
            )
    with write_log(data, renew=False) as writer:
        writer.set_withdrawn(field_key(name), True)


def _text(day: date | None) -> str | None:
    return day.isoformat() if day else None

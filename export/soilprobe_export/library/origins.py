"""Which field and survey a row of a lab sheet means, when cores of several share a name."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from soilprobe_edge.domain.core import Core, field_key
from soilprobe_edge.domain.survey import SurveyCalendar
from soilprobe_edge.errors import InputError
from soilprobe_export.library.cells import has_column
from soilprobe_export.library.samples import Samples
from soilprobe_export.library.wording import some

_DAYS_BEFORE, _DAYS_AFTER = 60, 180
"""A sheet's date may be that of the coring, before the scans, or that of the analysis, long after them."""
_SURELY_THE_SAME = 14
_DATE_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y%m%d")
_WORDED_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


class Origin(NamedTuple):
    """Where and when soil was taken, as far as that is told."""

    field: str = ""
    survey: str = ""
    days: tuple[date, ...] = ()
    """Two, if the day and the month could be either way round."""
    year: int | None = None
    """If no more of the date is told."""

    @classmethod
    def of(cls, core: Core) -> "Origin":
        return cls(core.field or "", core.survey or "", (core.day,) if core.day else ())

    @property
    def key(self) -> tuple[str, str]:
        return field_key(self.field), field_key(self.survey)

    def __str__(self) -> str:
        when = f"survey {self.survey}" if self.survey else self.year or " or ".join(map(str, self.days))
        return ", ".join(str(part) for part in (self.field and f"field {self.field}", when) if part)


def origins_of_scans(scans: Samples) -> list[Origin]:
    """A table that has dates but no surveys gets them as a log's cores do."""
    origins = list(map(_origin, scans.fields, scans.surveys, scans.dates))
    calendar = SurveyCalendar((), ((one.field, one.days[0]) for one in origins if one.days))
    return [
        one._replace(
            survey=one.survey
            or (calendar.survey_on(one.field, one.days[0]) if one.days else str(one.year or ""))
        )
        for one in origins
    ]


def origins_of_lab(lab: Samples, scanned: Iterable[Origin]) -> list[Origin]:
    """A lab's `site` or `farm` may be the client's name for many fields, so it counts only if it names one."""
    fields = lab.fields
    if not has_column("field", lab.columns) and {one.key[0] for one in scanned}.isdisjoint(
        map(field_key, fields)
    ):
        fields = [""] * len(lab)
    return list(map(_origin, fields, lab.surveys, lab.dates))


def choose_origin(stated: Origin, candidates: Collection[Origin], what: str, remedy: str) -> set[Origin]:
    """The candidates that fit what a sheet states of `what`. They are of one field and survey, or it is refused."""
    field, survey = stated.key
    fitting = list(candidates)
    if field:
        fitting = [one for one in fitting if one.key[0] == field] or [one for one in fitting if not one.field]
    if survey:
        fitting = [one for one in fitting if one.key[1] == survey] or [
            one for one in fitting if not one.survey or survey in _years(one)
        ]
    elif stated.year:
        fitting = [one for one in fitting if not one.survey or str(stated.year) in _years(one)]
    elif stated.days:
        fitting = [one for one in fitting if _within(stated, one, _SURELY_THE_SAME, _SURELY_THE_SAME)] or [
            one for one in fitting if not one.days or _within(stated, one, _DAYS_BEFORE, _DAYS_AFTER)
        ]
        fitting = [one for one in fitting if not one.year or str(one.year) in _years(stated)]
    if len(places := {one.key: one for one in fitting}) > 1:
        which = " or ".join(f"({one or 'no field'})" for _, one in sorted(places.items())[:3])
        raise InputError(f"{what} could be that of {which}: {remedy}")
    return set(fitting)


def distinct_names(names: Sequence[str], origins: Sequence[Origin]) -> list[str]:
    """Each name with its field, its survey or both before it, where the same name has another elsewhere."""
    fields, surveys = defaultdict(set), defaultdict(set)
    keys = list(map(field_key, names))
    for key, origin in zip(keys, origins, strict=True):
        fields[key].add(origin.key[0])
        surveys[key].add(origin.key[1])
    return [
        " ".join(
            filter(
                None, [origin.field * (len(fields[key]) > 1), origin.survey * (len(surveys[key]) > 1), name]
            )
        )
        for name, key, origin in zip(names, keys, origins, strict=True)
    ]


def elsewhere(source: object, stated: Iterable[Origin], scanned: Iterable[Origin], remedy: str) -> InputError:
    """For a sheet whose names are known, but not where or when it says."""
    theirs, ours = (some(f"({one})" for one in origins) for origins in (stated, scanned))
    return InputError(
        f"{source} is from another field or survey: it is of {theirs}, and the scans are of {ours}; {remedy}"
    )


def _years(origin: Origin) -> set[str]:
    return {str(origin.year), *(str(day.year) for day in origin.days)}


def _within(stated: Origin, scanned: Origin, before: int, after: int) -> bool:
    return any(-before <= (day - cored).days <= after for day in stated.days for cored in scanned.days)


@lru_cache(maxsize=4096)
def _origin(field: str, survey: str, written: str) -> Origin:
    if re.fullmatch(r"(19|20)\d\d", written):
        return Origin(field, survey, year=int(written))
    if re.fullmatch(r"[2-6]\d{4}", written):  # A spreadsheet's count of days, in a cell that lost its format.
        return Origin(field, survey, (date(1899, 12, 30) + timedelta(int(written)),))
    words = " ".join(re.findall(r"\d+|[^\W\d_]+", written)[:3])
    days = []
    for form in (*_DATE_FORMATS, *_WORDED_FORMATS):
        with suppress(ValueError):
            days.append(datetime.strptime(words, form).date())
    return Origin(field, survey, tuple(dict.fromkeys(days)))

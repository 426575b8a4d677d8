"""Surveys: the cores of one round of sampling, which are averaged together and compared with another round's."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from string import ascii_lowercase

from soilprobe_edge.domain.core import field_key

LONGEST_PAUSE = timedelta(days=60)
"""A field that is cored again after longer than this is being surveyed again."""


@dataclass(frozen=True)
class Survey:
    """A name for the cores of these fields and days. What is empty or None sets no limit."""

    name: str
    fields: tuple[str, ...] = ()
    first_day: date | None = None
    last_day: date | None = None

    def admits(self, field: str | None, day: date) -> bool:
        in_field = not self.fields or field_key(field) in map(field_key, self.fields)
        return in_field and (self.first_day or date.min) <= day <= (self.last_day or date.max)


class SurveyCalendar:
    """Tells which survey a field was in on a day.

    That is the latest named survey that admits it. Otherwise it is the year in which that visit to the field began,
    such as `2026`, so that a farm's fields share a name. A field's later visits in one year are `2026b` and `2026c`.
    """

    def __init__(self, named: Sequence[Survey], cored: Iterable[tuple[str | None, date]]) -> None:
        """`named` runs from the earliest to the latest, and `cored` has the field and the day of every core."""
        self._named = named
        days_of: dict[str, set[date]] = defaultdict(set)
        for field, day in cored:
            days_of[field_key(field)].add(day)
        self._visits = {field: _visits(sorted(days)) for field, days in days_of.items()}

    def survey_on(self, field: str | None, day: date) -> str:
        if named := next((one for one in reversed(self._named) if one.admits(field, day)), None):
            return named.name
        visits = self._visits.get(field_key(field), [])
        begun = bisect_right(visits, day, key=lambda visit: visit[0])
        near = [
            (max(first - day, day - last), name)
            for first, last, name in visits[max(begun - 1, 0) : begun + 1]
            if first - LONGEST_PAUSE <= day <= last + LONGEST_PAUSE
        ]
        if near:
            return min(near)[1]
        # The lab's own cores, from a day far from any scan, must not be averaged with the scanned ones.
        return f"{day:%Y-%m}" if any(first.year == day.year for first, _, _ in visits) else str(day.year)


def _visits(days: list[date]) -> list[tuple[date, date, str]]:
    """The first day, the last day and the name of each run of days."""
    visits: list[tuple[date, date, str]] = []
    for day in days:
        if visits and day - visits[-1][1] <= LONGEST_PAUSE:
            visits[-1] = visits[-1][0], day, visits[-1][2]
        else:
            earlier = sum(first.year == day.year for first, _, _ in visits)
            visits.append((day, day, f"{day.year}{ascii_lowercase[earlier] if earlier else ''}"))
    return visits

"""The cores of a survey, from logs and from tables alike."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property

from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.profile import Profile
from soilprobe_edge.domain.units import plain_unit
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.plans import SamplingPlan
from soilprobe_export.library.cells import fold
from soilprobe_export.library.wording import some


@dataclass(frozen=True, kw_only=True)
class SurveyedProfile(Profile):
    """A core with its place in the sampling design. Its `layers` are the probe's, and `lab` the measured ones."""

    stratum: str = ""
    weight: float | None = None
    """How much of its field it stands for, if it was drawn at random."""
    area_ha: float | None = None
    """Of its stratum, or of its field if that has no strata."""
    xy: tuple[float, float] | None = None
    """In a table's own coordinates."""


@dataclass(frozen=True)
class Cores:
    profiles: Sequence[SurveyedProfile]
    notes: Sequence[str] = ()
    """What the user should be told of how they were read and chosen."""
    plans: Sequence[SamplingPlan] = ()
    """Those that their logs hold, from the earliest."""
    columns: Sequence[str] = ()
    """Of their tables, read or not."""

    @cached_property
    def units(self) -> dict[str, str | None]:
        """By target, for every target that any core has."""
        found: dict[str, dict[str | None, None]] = defaultdict(dict)
        for profile in self.profiles:
            for layer in (*profile.layers, *profile.lab):
                for target in layer.estimates:
                    found[target][layer.units.get(target)] = None
        return {target: _one_unit(target, units) for target, units in found.items()}

    def target(self, name: str) -> str:
        """The target of this name, in any letter case."""
        known = {fold(target): target for target in self.units}
        if fold(name) not in known:
            others = [column for column in (*self.units, *self.columns) if fold(column) != fold(name)]
            likely = get_close_matches(name, others, n=len(others) or 1, cutoff=0)
            raise InputError(f"no core has a value of {name!r}: the cores have {some(likely) or 'no values'}")
        return known[fold(name)]

    def by_field(self) -> dict[str, list[SurveyedProfile]]:
        """Under the first spelling of each field. Cores of no field are under empty text."""
        spellings: dict[str, str] = {}
        fields = defaultdict(list)
        for profile in self.profiles:
            name = profile.core.field or ""
            fields[spellings.setdefault(field_key(name), name)].append(profile)
        return dict(fields)

    def in_fields(self, names: Sequence[str]) -> "Cores":
        """All of them, if no field is named."""
        known = {field_key(name): name for name in self.by_field()}
        if unknown := [name for name in names if field_key(name) not in known]:
            raise InputError(f"no core is in a field {unknown[0]}: there is only {some(known.values())}")
        wanted = set(map(field_key, names)) or known
        return replace(self, profiles=[one for one in self.profiles if field_key(one.core.field) in wanted])

    def without_survey(self, name: str) -> "Cores":
        others = [one for one in self.profiles if field_key(one.core.survey) != field_key(name)]
        return replace(self, profiles=others)

    def of_survey(self, name: str | None = None) -> "Cores":
        """Those of one survey. By default each field's latest, since two years must not be averaged as one."""
        if name is not None:
            chosen = [one for one in self.profiles if field_key(one.core.survey) == field_key(name)]
            if not chosen:
                known = some(filter(None, (one.core.survey for one in self.profiles))) or "none with a name"
                raise InputError(f"no core is of a survey {name}: there is only {known}")
            return replace(self, profiles=chosen)
        chosen, notes = [], []
        for field_name, profiles in self.by_field().items():
            *earlier, latest = _in_time(profiles)
            chosen += [one for one in profiles if field_key(one.core.survey) == field_key(latest)]
            if earlier:
                notes.append(
                    f"{field_name or 'the field'}: survey {latest or 'with no name'} is used, and not "
                    f"{some(name or 'the one with no name' for name in earlier)}; `survey` chooses another"
                )
        return replace(self, profiles=chosen, notes=[*self.notes, *notes])


def _in_time(profiles: Sequence[SurveyedProfile]) -> list[str]:
    """Surveys from the first to the last: by their dates, else by the numbers in their names, else as listed."""
    last_days: dict[str, str] = {}
    names: dict[str, str] = {}
    for profile in profiles:
        name = names.setdefault(field_key(profile.core.survey), profile.core.survey or "")
        last_days[name] = max(last_days.get(name, ""), profile.core.time or "")
    if all(last_days.values()):
        return sorted(last_days, key=last_days.__getitem__)
    # The longest number first, which in a date is its year.
    return sorted(
        last_days, key=lambda name: [*map(int, sorted(re.findall(r"\d+", name), key=len, reverse=True))]
    )


def _one_unit(target: str, units: Iterable[str | None]) -> str | None:
    spellings = {plain_unit(unit): unit for unit in units if unit}
    if len(spellings) > 1:
        raise InputError(
            f"{target} is in both {' and '.join(spellings.values())}: rescore the cores, or convert the table"
        )
    return next(iter(spellings.values()), None)

"""The land that each map covers, and the cores on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from soilprobe_edge.domain.core import field_key
from soilprobe_export.geography.fields import Field, fields_of
from soilprobe_export.maps.surface import field_around
from soilprobe_export.surveys.cores import Cores, SurveyedProfile
from soilprobe_export.surveys.placing import (
    by_boundary,
    named_after_cores,
    omissions,
    positions_of,
    with_positions,
)


@dataclass(frozen=True)
class Site:
    field: Field
    profiles: Sequence[SurveyedProfile]
    surveyed: bool
    """False if the outline is only drawn around the cores."""


def place_cores(cores: Cores, boundary: Sequence[Field]) -> tuple[list[Site], list[str]]:
    """A site for each field that has cores, and notes on what was left out.

    Without a boundary, a field has that of its latest plan, or else an outline around its cores.
    """
    placed, left_out = with_positions(cores.profiles)
    sites, notes = [], []
    if boundary:
        inside, outside = by_boundary(placed, named_after_cores(boundary, placed))
        sites = [Site(field, own, True) for field, own in inside.items() if own]
        return sites, omissions([*left_out, *outside])
    planned = {field_key(field.name): field for plan in cores.plans for field in fields_of(plan)}
    for name, profiles in replace(cores, profiles=placed).by_field().items():
        field, positions = planned.get(field_key(name)), positions_of(profiles)
        if field and (kept := field.holds(positions)).any():
            surveyed, reason = True, "outside the boundary"
        else:
            (field, kept), surveyed, reason = field_around(name, positions), False, "far from the others"
            notes.append(f"{name or 'the field'} has no `boundary`, so its maps end just beyond its cores")
        sites.append(Site(field, [one for one, keep in zip(profiles, kept, strict=True) if keep], surveyed))
        left_out += [(one, reason) for one, keep in zip(profiles, kept, strict=True) if not keep]
    return sites, [*notes, *omissions(left_out)]

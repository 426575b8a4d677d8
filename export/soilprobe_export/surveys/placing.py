"""Where cores are, and which field of a boundary each is in."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress

import numpy as np

from soilprobe_edge.arrays import Floats
from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.profile import Profile
from soilprobe_edge.errors import InputError
from soilprobe_export.geography.fields import Field, locate
from soilprobe_export.geography.projection import require_on_farmland
from soilprobe_export.library.wording import count, some
from soilprobe_export.surveys.cores import SurveyedProfile
from soilprobe_export.surveys.places import degrees
from soilprobe_export.surveys.values import LeftOut


def positions_of(profiles: Sequence[Profile]) -> Floats:
    """[cores, (longitude, latitude)], with NaN for a core that has no position."""
    return degrees([one.position for one in profiles])


def with_positions(profiles: Sequence[SurveyedProfile]) -> tuple[list[SurveyedProfile], LeftOut]:
    """Those that have one, and the others. Refuses cores of which none has, or none is on land that is farmed."""
    # A GPS without a fix, and many a spreadsheet, gives 0 for both.
    placed = [one for one in profiles if one.position and any(one.position[:2])]
    if not placed:
        if any(one.xy for one in profiles):
            raise InputError(
                "the cores have only x and y: give their coordinate system, as `crs='EPSG:32722'`"
            )
        raise InputError("no core has a position: add the columns longitude and latitude")
    require_on_farmland(
        np.quantile(positions_of(placed), [0.5], axis=0, method="lower"), "the table of cores"
    )
    return placed, [(one, "no position") for one in profiles if not (one.position and any(one.position[:2]))]


def named_after_cores(fields: Sequence[Field], profiles: Sequence[Profile]) -> list[Field]:
    """A boundary is often named after its file. It takes the name that all its cores give, and no others do."""
    found = locate(fields, positions_of(profiles))
    names_in = [
        {field_key(one.core.field): one.core.field for one in compress(profiles, found == index)}
        for index in range(len(fields))
    ]
    uses = Counter([*(field_key(field.name) for field in fields), *chain(*names_in)])
    renamed = list(fields)
    for index, names in enumerate(names_in):
        for key, name in names.items():
            if name and len(names) == uses[key] == 1:
                renamed[index] = Field(name, fields[index].outline)
    return renamed


def by_boundary(
    profiles: Sequence[SurveyedProfile], fields: Sequence[Field]
) -> tuple[dict[Field, list[SurveyedProfile]], LeftOut]:
    """The cores in each field, whatever field they name, and those in none. Refuses if that is all of them."""
    found = locate(fields, positions_of(profiles))
    if (found < 0).all():
        (longitude, latitude), centre = positions_of(profiles)[0], fields[0].outline.centroid
        raise InputError(
            f"no core is inside the boundary: {profiles[0].core.name} is at latitude {latitude:.4f}, longitude "
            f"{longitude:.4f}, and {fields[0].name} at {centre.y:.4f}, {centre.x:.4f}"
        )
    inside = {field: list(compress(profiles, found == index)) for index, field in enumerate(fields)}
    return inside, [(one, "outside the boundary") for one in compress(profiles, found < 0)]


def omissions(left_out: Iterable[tuple[Profile, str]]) -> list[str]:
    """A line for each reason, which counts and names the cores."""
    names = defaultdict(list)
    for profile, reason in left_out:
        names[reason].append(profile.core.name)
    return [f"{count(len(own), 'core')} left out ({reason}): {some(own)}" for reason, own in names.items()]

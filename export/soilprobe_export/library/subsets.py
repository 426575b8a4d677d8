"""Samples sorted into subsets, for figures by depth, by field or by any column."""

import numpy as np

from soilprobe_edge.arrays import Integers
from soilprobe_edge.domain.core import field_key
from soilprobe_edge.domain.depth import Depth
from soilprobe_export.library.cells import fold, has_column
from soilprobe_export.library.samples import Samples

NOT_GIVEN = "not given"
_MOST_DEPTHS = 12
_USUAL_TOPS_CM = (0, 5, 15, 30, 60, 100)


def subsets_by(samples: Samples, by: str) -> dict[str, Integers]:
    """The rows of each level of a column, or of `depth` or `field` where no column has that name."""
    if fold(by) == "depth" and not has_column(by, samples.columns) and (by_depth := depth_subsets(samples)):
        return by_depth
    is_field = fold(by) == "field" and not has_column(by, samples.columns) and any(samples.fields)
    return label_subsets(samples.fields if is_field else samples.column(by).labels)


def label_subsets(labels: list[str]) -> dict[str, Integers]:
    """In order of appearance. Letter case and spacing do not count."""
    names: dict[str, str] = {}
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        rows.setdefault(names.setdefault(field_key(label), label or NOT_GIVEN), []).append(row)
    return {name: np.array(own) for name, own in rows.items()}


def depth_subsets(samples: Samples) -> dict[str, Integers]:
    """From the top down, or none if no depth is known. Many different depths go into layers by their middles."""
    depths = samples.depths
    known = ~np.isnan(depths).any(axis=1)
    distinct, layer = np.unique(depths[known], axis=0, return_inverse=True)
    names = [str(Depth(*one)) for one in distinct.tolist()]
    if len(distinct) > _MOST_DEPTHS:
        names = [*map(str, map(Depth, _USUAL_TOPS_CM, _USUAL_TOPS_CM[1:])), f"below {_USUAL_TOPS_CM[-1]} cm"]
        layer = np.searchsorted(_USUAL_TOPS_CM[1:], depths[known].mean(axis=1), side="right")
    subsets = {names[one]: np.flatnonzero(known)[layer.ravel() == one] for one in np.unique(layer)}
    return subsets | ({NOT_GIVEN: np.flatnonzero(~known)} if subsets and not known.all() else {})

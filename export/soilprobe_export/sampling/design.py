"""Drawing a plan's points: a stratified sample, spread out within each stratum.

A stratum's points are drawn with equal probability from its pool, which is either the user's candidates or many
places thrown uniformly over its land. So each point stands for an equal share of the stratum.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
from shapely import Geometry
from shapely.geometry import shape

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_edge.domain.position import Position
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.plans import Point, Stratum
from soilprobe_export.geography.fields import Field
from soilprobe_export.geography.projection import polygons_in
from soilprobe_export.sampling.spreading import spread_sample

MOST_POINTS = 10_000
LEAST_IN_A_STRATUM = 2
"""With fewer, a survey cannot tell its own error."""
_POOL_PER_POINT = 30
_DECIMALS, _ROUNDING_M = 6, 0.1
_LEAST_COVER = 0.9
_MOST_THROWS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Design:
    """The keywords of `soilprobe.plan`, which explains them."""

    count: int
    per_field: bool = False
    spares: int = 0
    margin_m: float = 0.0
    covariates: Sequence[Path] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.count <= MOST_POINTS:
            raise InputError(f"a plan cannot have {self.count:,} cores: it has 2 to {MOST_POINTS:,}")
        for name in ("spares", "margin_m", "seed"):
            if not 0 <= getattr(self, name) < np.inf:
                raise InputError(f"`{name}` cannot be {getattr(self, name)}: give 0 or more")


def draw_on_land(fields: Sequence[Field], strata: Sequence[Stratum], design: Design) -> list[Point]:
    """New points anywhere in the strata, named for their field and numbered along a short walk."""
    counts = _allocate(
        strata, np.array([one.area_ha for one in strata]), np.full(len(strata), np.inf), design
    )
    random, points = np.random.default_rng(design.seed), []
    for field in fields:
        allowed = field.in_metres.buffer(-design.margin_m - _ROUNDING_M)
        covariates = _Covariates(field, design.covariates)
        drawn = []
        for stratum, count in zip(strata, counts, strict=True):
            if stratum.field == field.name:
                land = polygons_in(field.projection.shape_in_metres(shape(stratum.boundary)) & allowed)
                if land.is_empty:
                    raise InputError(
                        f"a margin of {design.margin_m:g} m leaves nothing of {stratum}: give less"
                    )
                # The spares have their own source of chance, so that asking for them moves no other point.
                for_cores, for_spares = random.spawn(2)
                core = Point(
                    "", field.name, stratum.name, Position(0, 0), float((stratum.area_ha or 0) / count)
                )
                spare = replace(core, weight=0.0, spare=True)
                for point, wanted, own in ((core, count, for_cores), (spare, design.spares, for_spares)):
                    drawn += [
                        replace(point, position=one) for one in _places(field, land, covariates, wanted, own)
                    ]
        points += _numbered(drawn, field)
    return points


def draw_from_points(
    candidates: Sequence[Point], fields: Sequence[Field], strata: Sequence[Stratum], design: Design
) -> list[Point]:
    """Some of the candidates, which keep their names. Those of a stratum share the weights of all of its."""
    pools = [
        [one for one in candidates if (one.field, one.stratum) == (part.field, part.name)] for part in strata
    ]
    totals = [sum(one.weight or 0 for one in pool) for pool in pools]
    sizes = np.array([len(pool) for pool in pools])
    counts = _allocate(strata, np.array(totals) if all(totals) else sizes, sizes, design)
    random, points = np.random.default_rng(design.seed), []
    for stratum, pool, total, count in zip(strata, pools, totals, counts, strict=True):
        field = next((one for one in fields if one.name == stratum.field), None)
        field = field or Field(stratum.field, shapely.MultiPoint(positions_of(pool)).envelope.buffer(1e-4))
        coordinates = _Covariates(field, design.covariates).beside(
            field.projection.to_metres(positions_of(pool))
        )
        own = random.spawn(1)[0]
        chosen = spread_sample(coordinates, count, own)
        points += [replace(pool[index], weight=float(total / count) or None) for index in chosen]
        rest = np.setdiff1d(np.arange(len(pool)), chosen)
        if wanted := min(design.spares, len(rest)):
            spares = own.permutation(rest[spread_sample(coordinates[rest], wanted, own)])
            points += [replace(pool[index], weight=0.0, spare=True) for index in spares]
    return points


def positions_of(points: Sequence[Point]) -> Floats:
    """[points, (longitude, latitude)]"""
    return np.array([(point.position.longitude, point.position.latitude) for point in points])


def _allocate(strata: Sequence[Stratum], sizes: Floats, most: Floats, design: Design) -> Integers:
    """[strata] counts in proportion to their sizes, as nearly as the least and the `most` allow."""
    counts = np.minimum(LEAST_IN_A_STRATUM, most).astype(int)
    fields = np.array([stratum.field for stratum in strata])
    groups = (
        {f" in {name}": fields == name for name in fields} if design.per_field else {"": fields == fields}
    )
    if (design.count + design.spares) * len(groups) + design.spares * len(strata) > 2 * MOST_POINTS:
        raise InputError(f"a plan cannot have over {MOST_POINTS:,} cores and as many spares: ask for fewer")
    for place, members in groups.items():
        if design.count < (least := counts[members].sum()):
            raise InputError(
                f"{design.count} is too few cores{place}: each field, and each stratum of one, needs "
                f"{LEAST_IN_A_STRATUM} to show its error, so give at least {least}"
            )
        if design.count > (available := most[members].sum()):
            raise InputError(f"cannot choose {design.count} cores{place} from {available:.0f}: ask for fewer")
        for _ in range(design.count - least):  # The Sainte-Laguë rule, as for seats in a parliament.
            counts[np.argmax(np.where(members & (counts < most), sizes / (counts + 0.5), -1))] += 1
    return counts


def _places(
    field: Field, land: Geometry, covariates: "_Covariates", count: int, random: np.random.Generator
) -> list[Position]:
    """A well-spread sample of the land, in random order."""
    if not count:
        return []
    pool = _throw(land, count * _POOL_PER_POINT, random)
    chosen = random.permutation(pool[spread_sample(covariates.beside(pool), count, random)])
    degrees = field.projection.to_degrees(chosen).round(_DECIMALS)
    return [Position(latitude, longitude) for longitude, latitude in degrees.tolist()]


def _throw(land: Geometry, count: int, random: np.random.Generator) -> Floats:
    """[count, (x, y)], independent and uniform over the land."""
    parts = shapely.get_parts(land)
    thrown = []
    for part, wanted in zip(
        parts, random.multinomial(count, shapely.area(parts) / shapely.area(parts).sum()), strict=True
    ):
        while wanted:
            corner, along, _, across, _ = shapely.get_coordinates(shapely.oriented_envelope(part))
            sides = np.array([along, across]) - corner
            tries = min(int(1.2 * wanted * abs(np.linalg.det(sides)) / part.area) + 10, _MOST_THROWS)
            xy = corner + random.random((tries, 2)) @ sides
            thrown.append(xy[shapely.contains_xy(part, xy)][:wanted])
            wanted -= len(thrown[-1])
    return np.concatenate(thrown)


class _Covariates:
    """The rasters' values over one field."""

    def __init__(self, field: Field, paths: Sequence[Path]) -> None:
        self._field, self._rasters = field, {}
        if paths:
            from soilprobe_export.geography.rasters import read_raster

            self._rasters = {path: read_raster(path, field) for path in paths}

    def beside(self, xy: Floats) -> Floats:
        """[points, dimensions] in which to spread a sample. All covariates together count as much as position."""
        parts = [xy / (np.sqrt(xy.var(axis=0).sum()) or 1)]
        for path, (grid, bands) in self._rasters.items():
            values = grid.at(bands, xy).T
            if (cover := np.isfinite(values).mean(axis=0).min()) < _LEAST_COVER:
                raise InputError(
                    f"{path} has values for only {cover:.0%} of {self._field.name}: give one that covers it"
                )
            # By rank, so that a yield monitor's spikes do not take all the spread.
            ranks = np.column_stack([np.searchsorted(np.sort(band), band) for band in values.T]) / len(xy)
            ranks = np.where(np.isnan(values), 0.5, ranks)
            parts.append(ranks / (np.sqrt(ranks.var(axis=0).sum() * len(self._rasters)) or 1))
        return np.hstack(parts)


def _numbered(points: list[Point], field: Field) -> list[Point]:
    """From the northernmost, always on to the nearest. The spares follow, in the order of their use."""
    cores, spares = ([point for point in points if point.spare == spare] for spare in (False, True))
    places = field.projection.to_metres(positions_of(cores)) @ np.array([1, 1j])
    walk, left = [int(places.imag.argmax())], np.ones(len(cores), dtype=bool)
    while len(walk) < len(cores):
        left[walk[-1]] = False
        walk.append(int(np.where(left, np.abs(places - places[walk[-1]]), np.inf).argmin()))
    digits = max(len(str(len(cores))), 2)
    return [
        *(
            replace(cores[index], name=f"{field.name}-{number:0{digits}}")
            for number, index in enumerate(walk, 1)
        ),
        *(replace(spare, name=f"{field.name}-S{number}") for number, spare in enumerate(spares, 1)),
    ]

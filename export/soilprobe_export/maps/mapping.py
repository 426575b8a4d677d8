"""From a survey's cores to each field's maps, zones and rates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.targets import target_label
from soilprobe_edge.domain.units import bounds_of
from soilprobe_edge.errors import InputError
from soilprobe_edge.tables import Cell, format_cell
from soilprobe_export.geography.fields import read_fields
from soilprobe_export.library.options import Input
from soilprobe_export.library.source import open_source
from soilprobe_export.library.wording import count
from soilprobe_export.maps.levels import Levelled, levelled
from soilprobe_export.maps.rates import RateTable, read_rate_table
from soilprobe_export.maps.sites import Site, place_cores
from soilprobe_export.maps.surface import Surface, UnmappableError, grid_for
from soilprobe_export.maps.variogram import Variogram
from soilprobe_export.maps.zones import Zone, natural_zones, rate_zones
from soilprobe_export.surveys.placing import omissions, positions_of
from soilprobe_export.surveys.reading import CoreSource
from soilprobe_export.surveys.values import CoreValue, core_means

MOST_ZONES = 10
COLUMNS = (
    *("field", "target", "top_cm", "bottom_cm", "cores", "lab_cores", "area_ha", "mean", "se"),
    *("r2", "rmse", "coverage", "skill", "model", "partial_sill", "range_m", "nugget", "basis"),
)


@dataclass(frozen=True, kw_only=True)
class MapOptions:
    """The keywords of `soilprobe.map`, which explains them."""

    targets: Sequence[str]
    depth: Depth
    boundary: Path | None = None
    name_column: str | None = None
    layer: str | None = None
    cell_m: float | None = None
    zones: int = 3
    rates: "Input | None" = None
    variogram: Variogram | None = None

    def __post_init__(self) -> None:
        if self.cell_m is not None and not 0 < self.cell_m < math.inf:
            raise InputError(f"`cell_m` cannot be {self.cell_m}: give a width in metres, such as 5")
        if not 1 <= self.zones <= MOST_ZONES:
            raise InputError(f"`zones` cannot be {self.zones}: give 1 to {MOST_ZONES}")
        if not self.targets and self.rates is None:
            raise InputError("there is nothing to map: give `targets`, or a table of `rates`")


@dataclass(frozen=True)
class TargetMap:
    site: Site
    target: str
    unit: str | None
    depth: Depth
    cores: Sequence[CoreValue]
    level: Levelled
    surface: Surface
    zones: Sequence[Zone]

    @property
    def label(self) -> str:
        return target_label(self.target, self.unit)

    @property
    def remarks(self) -> list[str]:
        """What it rests on, and how far to trust it."""
        return [
            *["not a measurement: the cores are emulated"]
            * any(one.profile.core.emulated for one in self.cores),
            f"{count(len(self.cores), 'core')} kriged, {self.level.basis}",
            self.surface.verdict,
            *([f"do not rely on the numbers, as {self.level.doubt}"] if self.level.doubt else []),
        ]

    @property
    def row(self) -> list[Cell]:
        """Of `COLUMNS`."""
        surface, variogram = self.surface, self.surface.variogram
        return [
            *(
                self.site.field.name,
                self.target,
                *self.depth,
                len(self.cores),
                sum(one.analysed for one in self.cores),
            ),
            *(self.site.field.area_ha, float(np.nanmean(surface.values)), float(np.nanmean(surface.errors))),
            *(surface.r2, surface.rmse, surface.coverage, "yes" if surface.has_skill else "no"),
            *(variogram.model, variogram.partial_sill, variogram.range_m, variogram.nugget),
            "; ".join(filter(None, (self.level.basis, self.level.doubt))),
        ]


@dataclass(frozen=True)
class Prescription:
    site: Site
    table: RateTable
    zones: Sequence[Zone]
    """Empty if no rates can be given."""
    remarks: Sequence[str]


@dataclass(frozen=True)
class Maps:
    maps: list[TargetMap] = field(default_factory=list)
    prescriptions: list[Prescription] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def make_maps(source: CoreSource, options: MapOptions) -> Maps:
    """A field that cannot be mapped gets a note. If none can, that is refused."""
    table = None if options.rates is None else read_rate_table(open_source(options.rates, source.options))
    fields = options.boundary and read_fields(
        options.boundary, options.name_column, layer=options.layer, crs=source.crs
    )
    wanted = [*options.targets, *(table.classes if table else ())]
    cores = source.read(wanted)
    targets = list(dict.fromkeys(map(cores.target, wanted)))
    if options.variogram and len(targets) > 1:
        raise InputError("a `variogram` is of one target: map the others on their own")
    sites, notes = place_cores(cores, fields or [])
    result, failures = Maps(notes=[*cores.notes, *notes]), []
    means = {
        target: [core_means(site.profiles, target, options.depth) for site in sites] for target in targets
    }
    for index, site in enumerate(sites):
        grid, maps, name = grid_for(site.field, options.cell_m), {}, site.field.name or "the field"
        for target in targets:
            values, left_out = means[target][index]
            level = levelled(values, [one for own in means[target] for one in own.values], target)
            omitted = omissions(left_out)
            try:
                surface = Surface.fit(
                    grid, positions_of([one.profile for one in values]), level.values, options.variogram
                )
            except UnmappableError as reason:
                failures.append(
                    "; ".join([f"{name} has no map of {target} at {options.depth}: {reason}", *omitted])
                )
                result.notes.append(failures[-1])
            else:
                unit = cores.units[target]
                surface = replace(surface, extra_variance=level.variance, bounds=bounds_of(unit))
                zones = natural_zones(surface, options.zones if surface.has_skill else 1)
                maps[target] = TargetMap(site, target, unit, options.depth, values, level, surface, zones)
                result.notes.append(f"{name}, {target}: {'; '.join([*maps[target].remarks, *omitted])}")
        result.maps.extend(maps.values())
        if table:
            result.prescriptions.append(
                _prescribe(site, table, {one: maps.get(cores.target(one)) for one in table.classes})
            )
            result.notes.append(f"{name}: {'; '.join(result.prescriptions[-1].remarks)}")
    if not result.maps:
        raise InputError("; ".join([*failures[:1], *notes]))
    return result


def _prescribe(site: Site, table: RateTable, maps: dict[str, TargetMap | None]) -> Prescription:
    surfaces = {}
    for target, one in maps.items():
        if not one or one.level.doubt or not one.surface.has_skill:
            reason = "there is no map" if not one else one.level.doubt or "the map has no skill"
            return Prescription(site, table, [], [f"no rates are given, because of {target}: {reason}"])
        surfaces[target] = one.surface
    grid = next(iter(surfaces.values())).grid
    rates = table.look_up({target: surface.values for target, surface in surfaces.items()})
    sampled = np.all([surface.near_cores for surface in surfaces.values()], axis=0)
    zones = rate_zones(grid, np.where(sampled, rates, np.nan))
    total = sum(zone.value * zone.area_ha for zone in zones)
    area = sum(zone.area_ha for zone in zones)
    remarks = [
        f"the rate averages {format_cell(total / area)} on {format_cell(area)} ha"
        if zones
        else "no rates are given"
    ]
    for cause, cells in {
        "too far from any core": ~sampled,
        "in no class of the table": sampled & np.isnan(rates),
    }.items():
        if share := np.mean(cells[grid.inside]):
            remarks.append(f"{format_cell(float(share * site.field.area_ha))} ha have no rate, being {cause}")
    return Prescription(site, table, zones, remarks)

"""`plan` and `map`, giving DataFrames."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pandas import DataFrame

from soilprobe_edge.domain.depth import Depth, parse_depth, require_downward
from soilprobe_edge.scanning.depths import parse_depths
from soilprobe_export.library.options import FilePath, Input, ReadOptions, one_or_several
from soilprobe_export.maps.files import write_maps
from soilprobe_export.maps.mapping import COLUMNS, MapOptions, make_maps
from soilprobe_export.maps.variogram import Variogram
from soilprobe_export.sampling.plan_files import plan_table
from soilprobe_export.surveys.planning import PlanOptions, make_plan
from soilprobe_export.surveys.reading import core_source


def plan(
    boundary: FilePath | None = None,
    count: int | None = None,
    *,
    per_field: bool = False,
    fields: str | Sequence[str] = (),
    candidates: "Input | None" = None,
    revisit: "Input | None" = None,
    earlier_survey: str | None = None,
    strata: FilePath | None = None,
    stratum_column: str | None = None,
    covariates: FilePath | Sequence[FilePath] = (),
    spares: int = 0,
    margin_m: float = 0.0,
    seed: int = 0,
    precision: float | None = None,
    change: float | None = None,
    sd: float | None = None,
    pilot: "Input | None" = None,
    target: str | None = None,
    depth: str | tuple[float, float] = "0-30",
    correlation: float = 0.0,
    outputs: FilePath | Sequence[FilePath] = (),
    data: FilePath | None = None,
    replace: bool = False,
    survey: str | None = None,
    depths: str | None = None,
    name_column: str | None = None,
    layer: str | None = None,
    crs: str | None = None,
    roles: Mapping[str, str | None] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> DataFrame:
    """Choose where to core, as a random sample that is well spread.

    Args:
        boundary: A GeoJSON, GeoPackage, Shapefile, zipped Shapefile, KML or KMZ of one field or several.
        count: How many cores. They are shared among the fields by area, unless they are `per_field`.
        fields: Only these.
        candidates: A table of cores to choose among. It needs no boundary.
        revisit: A plan, a table of cores or a data folder, whose points are taken again: all, or `count` of them.
        earlier_survey: Which survey of those cores. By default, each field's latest.
        strata, stratum_column: Polygons and the column that names them, or a raster of classes.
        covariates: Rasters over whose values the cores are spread too.
        spares: How many spare points each stratum has.
        margin_m: How far the points keep from every edge.
        seed: The same seed gives the same plan.
        precision, change: In place of `count`, the half-width of a field's 90 % interval, or the change to detect.
        sd: The standard deviation between a field's cores, in the unit of those two.
        pilot, target, depth: Earlier cores, and their column and depth in cm, from which to take the `sd`.
        correlation: Between two visits to one point, if the points will be revisited.
        outputs: Files to write, ending in .csv, .gpkg or .gpx.
        data, replace: A data folder to keep it in for `push`, and whether to withdraw unused earlier plans there.
        survey, depths: The survey's name, and the depths to scan, such as `0:100:10`. Both are kept with it.
        name_column, layer: The boundary's column of names, and its layer, if they are not plain.
        crs: The coordinate system of a file that does not state it, or of a table's x and y.
        roles, sheet, encoding, decimal: How the tables are written, as for `read_library`.

    Returns:
        A row for each point: `core`, `field`, `longitude`, `latitude`, `stratum`, `weight`, and `spare` if there
        are spares. Its `attrs["notes"]` has what the command says, such as which cores were left out.

    Example:
        soilprobe.plan("farm.kml", 30, margin_m=10, outputs="points.gpx")
    """
    options = PlanOptions(
        boundary=_path(boundary),
        count=count,
        per_field=per_field,
        fields=[str(name) for name in one_or_several(fields)],
        candidates=candidates,
        revisit=revisit,
        earlier_survey=earlier_survey,
        strata=_path(strata),
        stratum_column=stratum_column,
        covariates=[Path(path) for path in one_or_several(covariates)],
        spares=spares,
        margin_m=margin_m,
        seed=seed,
        precision=precision,
        change=change,
        sd=sd,
        pilot=pilot,
        target=target,
        depth=_depth(depth),
        correlation=correlation,
        outputs=[Path(path) for path in one_or_several(outputs)],
        data=_path(data),
        replace=replace,
        survey=survey,
        depths=parse_depths(depths) if depths else None,
        name_column=name_column,
        layer=layer,
        crs=crs,
        reading=ReadOptions(roles=roles or {}, sheet=sheet, encoding=encoding, decimal=decimal),
    )
    drawn, notes = make_plan(options)
    header, rows = plan_table(drawn)
    points = DataFrame(rows, columns=header).astype({"weight": float})
    points.attrs["notes"] = notes
    return points


def map(
    cores: "Input | Sequence[Input]",
    targets: str | Sequence[str] = (),
    depth: str | tuple[float, float] = "0-30",
    *,
    out: FilePath,
    boundary: FilePath | None = None,
    rates: "Input | None" = None,
    zones: int = 3,
    cell_m: float | None = None,
    variogram: str | None = None,
    fields: str | Sequence[str] = (),
    survey: str | None = None,
    units: Mapping[str, str] | None = None,
    name_column: str | None = None,
    layer: str | None = None,
    crs: str | None = None,
    roles: Mapping[str, str | None] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> DataFrame:
    """Krige each field, and write its surfaces, pictures, zones and rates.

    Args:
        cores: Tables with a row a layer, as files or DataFrames; or a data folder.
        targets: What to map, besides those that `rates` needs.
        depth: In cm, as `0-30` or `(0, 30)`.
        out: The folder for the files.
        boundary: The fields' outlines, as for `plan`. By default the log's plan gives them, or else the cores do.
        rates: A table with a column of classes for each target, and a column of rates.
        zones: How many zones each map is cut into.
        cell_m: The width of a cell. By default a field is up to 250 cells long.
        variogram: The model, partial sill, range in metres and nugget, as `exponential,150,120,40`, if not fitted.
        fields, survey: Only these fields' cores, of this survey. By default, each field's latest.
        units: By column, for tables that do not state their own.
        name_column, layer, crs, roles, sheet, encoding, decimal: As for `plan`.

    Returns:
        A row for each map, with the command's columns. Its `attrs["notes"]` has what the command says, such as
        why there are no rates, and `attrs["files"]` has the paths that were written.

    Example:
        soilprobe.map("cores.csv", "ph", "0-20", boundary="farm.kml", rates="lime.csv", out="maps")
    """
    reading = {"roles": roles, "sheet": sheet, "encoding": encoding, "decimal": decimal}
    options = MapOptions(
        targets=one_or_several(targets),
        depth=_depth(depth),
        boundary=_path(boundary),
        name_column=name_column,
        layer=layer,
        cell_m=cell_m,
        zones=zones,
        rates=rates,
        variogram=Variogram.parse(variogram) if variogram else None,
    )
    result = make_maps(
        core_source(cores, fields=fields, survey=survey, units=units, crs=crs, **reading), options
    )
    table = DataFrame([one.row for one in result.maps], columns=COLUMNS)
    table.attrs.update(notes=result.notes, files=write_maps(result, Path(out)))
    return table


def _path(given: FilePath | None) -> Path | None:
    return None if given is None else Path(given)


def _depth(given: str | tuple[float, float]) -> Depth:
    return require_downward(
        parse_depth(given) if isinstance(given, str) else Depth(float(given[0]), float(given[1]))
    )

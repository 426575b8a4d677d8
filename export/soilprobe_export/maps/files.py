"""Writing maps into a folder, in place of nothing but its earlier maps."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from numpy.typing import NDArray

from soilprobe_edge.arrays import Floats
from soilprobe_edge.errors import InputError
from soilprobe_edge.files import make_folder, replacing, text_output
from soilprobe_export.geography.fields import Field
from soilprobe_export.geography.layers import write_layer
from soilprobe_export.maps.mapping import Maps, Prescription, TargetMap
from soilprobe_export.maps.picture import rates_picture, surface_picture
from soilprobe_export.maps.zones import Zone
from soilprobe_export.surveys.placing import positions_of

_RECORD = ".soilprobe-maps.json"
"""The hash of each file that was written to the folder. A file that differs from it is the user's."""
_NO_DATA = -9999.0
_LONGEST_PART = 60


def write_maps(result: Maps, folder: Path) -> list[Path]:
    """Gives the files. Earlier rates that can no longer be given are removed, so that nobody spreads by them."""
    record: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError):
        record = json.loads((folder / _RECORD).read_bytes())
    stems: dict[str, tuple[str, ...]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for one in result.maps:
            depth = str(one.depth).replace(" ", "")
            _write_map(one, Path(scratch, _stem(stems, one.site.field.name, one.target, depth)))
        withdrawn = []
        for prescription in result.prescriptions:
            table = re.sub(r"[\W_]*rates?$", "", prescription.table.name)
            stem = _stem(stems, prescription.site.field.name, table, "rates")
            if prescription.zones:
                _write_rates(prescription, Path(scratch, stem))
            else:
                withdrawn += [
                    folder / name for name in record if Path(name).name == name and Path(name).stem == stem
                ]
        drafts = sorted(Path(scratch).iterdir())
        for path in (*(folder / draft.name for draft in drafts), *withdrawn):
            if path.exists() and not (path.is_file() and record.get(path.name) == _hash(path)):
                raise InputError(
                    f"{path} is not an earlier map, or was changed: move it, or choose another folder"
                )
        make_folder(folder)
        for path in withdrawn:
            path.unlink(missing_ok=True)
        try:
            for draft in drafts:
                with replacing(folder / draft.name) as copy:
                    shutil.copyfile(draft, copy)
                record[draft.name] = _hash(draft)
        finally:
            with text_output(folder / _RECORD) as stream:
                json.dump(record, stream, indent=1)
    return [folder / draft.name for draft in drafts]


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _stem(taken: dict[str, tuple[str, ...]], *parts: str) -> str:
    """A file name that any system allows, and that no other map of this run has."""
    plain = "_".join(
        filter(None, (re.sub(r"[^\w-]+", "-", part).strip("-")[:_LONGEST_PART] for part in parts))
    )
    stem, number = plain, 1
    while taken.setdefault(stem.casefold(), parts) != parts:
        number += 1
        stem = f"{plain}-{number}"
    return stem


def _write_map(one: TargetMap, stem: Path) -> None:
    surface, field = one.surface, one.site.field
    _write_geotiff(one, Path(f"{stem}.tif"), surface.values, f"{one.label}, {one.depth}")
    _write_geotiff(one, Path(f"{stem}_se.tif"), surface.errors, f"Standard error of {one.label}, {one.depth}")
    _write_zones(Path(f"{stem}_zones"), "zones", field, one.zones, "mean")
    profiles = [core.profile for core in one.cores]
    title = ", ".join(filter(None, (field.name, str(one.depth))))
    lines = [f"{title}: {one.label}", *one.remarks, f"variogram: {surface.variogram}"]
    names = [profile.core.name for profile in profiles]
    picture = surface_picture(
        surface, names, positions_of(profiles), one.label, lines, surveyed=one.site.surveyed
    )
    Path(f"{stem}.png").write_bytes(picture)


def _write_rates(one: Prescription, stem: Path) -> None:
    field = one.site.field
    _write_zones(stem, "rates", field, one.zones, "rate")
    lines = [
        ": ".join(filter(None, (field.name, f"Rates from {one.table.name or 'the table'}"))),
        *one.remarks,
    ]
    picture = rates_picture(field, one.zones, one.table.label, lines, surveyed=one.site.surveyed)
    Path(f"{stem}.png").write_bytes(picture)


def _write_geotiff(one: TargetMap, path: Path, values: Floats, description: str) -> None:
    grid = one.surface.grid
    place = {"crs": grid.field.projection.crs, "transform": grid.transform, "nodata": _NO_DATA}
    with rasterio.open(
        path, "w", "GTiff", *grid.shape[::-1], 1, dtype="float32", compress="deflate", **place
    ) as raster:
        raster.write(np.nan_to_num(values, nan=_NO_DATA).astype(np.float32), 1)
        raster.descriptions, raster.units = [description], [one.unit or ""]
        raster.update_tags(variogram=str(one.surface.variogram), remarks="; ".join(one.remarks))


def _write_zones(stem: Path, layer: str, field: Field, zones: Sequence[Zone], value: str) -> None:
    """In WGS 84, which is all that spreaders' terminals take."""
    columns: dict[str, NDArray[Any]] = {
        "zone": np.arange(1, len(zones) + 1, dtype=np.int32),
        "field": np.full(len(zones), field.name, dtype=object),
        "area_ha": np.array([zone.area_ha for zone in zones]),
        value: np.array([zone.value for zone in zones]),
    }
    outlines = shapely.to_wkb([field.projection.shape_in_degrees(zone.outline) for zone in zones])
    for suffix in (".gpkg", ".shp"):
        write_layer(Path(f"{stem}{suffix}"), layer, "MultiPolygon", outlines, columns)

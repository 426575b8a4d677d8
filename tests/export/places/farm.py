"""A made-up farm in Illinois whose soil is known everywhere. Its coordinates are metres from its corner."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import rasterio
import shapely
from pyproj import Transformer

from tests.support import require

UTM, CORNER = "EPSG:32616", np.array([400_000, 4_430_000])
NORTH = shapely.box(0, 0, 600, 400) - shapely.box(200, 150, 300, 250)
SOUTH = shapely.Polygon([(0, -300), (400, -300), (400, -20), (0, -120)])
FIELDS = {"North": NORTH, "South": SOUTH}
_TO_DEGREES = Transformer.from_crs(UTM, 4326, always_xy=True)


def degrees(xy):
    return np.column_stack(_TO_DEGREES.transform(*(xy + CORNER).T))


def metres(positions):
    return np.column_stack(_TO_DEGREES.transform(*np.transpose(positions), direction="INVERSE")) - CORNER


def places(table):
    return shapely.points(metres(table[["longitude", "latitude"]].to_numpy(float)))


def geojson(path, shapes=FIELDS, column="name", move=degrees):
    features = [
        {
            "type": "Feature",
            "properties": {column: name},
            "geometry": shapely.transform(shape, move).__geo_interface__,
        }
        for name, shape in shapes.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def geotiff(path, value_at, west=-50, crs=UTM):
    """With 10 m pixels."""
    x, y = np.meshgrid(west + np.arange(5, 700, 10), 450 - np.arange(5, 800, 10))
    place = rasterio.Affine(10, 0, CORNER[0] + west, 0, -10, CORNER[1] + 450)
    with rasterio.open(path, "w", "GTiff", 70, 80, 1, crs, place, "int16", -1) as raster:
        raster.write(value_at(x, y).astype("int16"), 1)
    return path


def gdal(*arguments):
    """Run one of GDAL's own tools, which must not so much as warn."""
    require(shutil.which(arguments[0]), "GDAL's tools are not installed")
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=True)
    assert not result.stderr
    return result.stdout


def ph(x, y):
    return 5 + x / 300


def clay(x, y):
    return 10 + y / 10


def cores(count=60, seed=0):
    """Lab values for 0-30 cm in the north field."""
    random = np.random.default_rng(seed)
    xy = random.random((3 * count, 2)) * (600, 400)
    xy = xy[shapely.contains_xy(NORTH, xy)][:count]
    table = pd.DataFrame(degrees(xy), columns=["longitude", "latitude"])
    table.insert(0, "core", [f"c{number}" for number in range(count)])
    return table.assign(
        field="North",
        top_cm=0,
        bottom_cm=30,
        ph=ph(*xy.T) + random.normal(0, 0.03, count),
        clay_pct=clay(*xy.T) + random.normal(0, 0.5, count),
        noise=random.normal(6, 0.5, count),
    )

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import shapely
from pyproj import Geod

from soilprobe_edge.errors import InputError
from soilprobe_export.geography.fields import read_fields
from tests.export.places.farm import CORNER, FIELDS, NORTH, SOUTH, UTM, degrees, gdal, geojson, metres
from tests.support import refusal


def assert_is_the_farm(fields):
    assert [field.name for field in fields] == list(FIELDS)
    for field, drawn in zip(fields, FIELDS.values(), strict=True):
        assert (shapely.transform(field.outline, metres) ^ drawn).area < 1e-4 * drawn.area


def zipped(name, members):
    with zipfile.ZipFile(name, "w") as archive:
        for member, path in members.items():
            archive.write(path, member)
    return Path(name)


@pytest.mark.parametrize(
    ("name", "crs"),
    [("a.gpkg", "EPSG:3435"), ("a.shp", "EPSG:5070"), ("a.kml", "EPSG:4326"), ("a.json", "EPSG:3857")],
)
def test_every_format_and_coordinate_system_gives_the_same_fields(farm, name, crs):
    gdal("ogr2ogr", "-t_srs", crs, *["-f", "KML"] * name.endswith("kml"), name, farm)
    assert_is_the_farm(read_fields(Path(name)))


def test_archives_as_a_mac_and_google_earth_make_them(farm):
    gdal("ogr2ogr", "-t_srs", UTM, "a.shp", farm)
    gdal("ogr2ogr", "-f", "KML", "a.kml", farm)
    parts = {f"My farm/{path.name}": path for path in Path().glob("a.[spd]*")}
    assert_is_the_farm(read_fields(zipped("My farm.ZIP", parts | {"__MACOSX/My farm/._a.shp": farm})))
    assert_is_the_farm(read_fields(zipped("a.kmz", {"doc.kml": "a.kml"})))


def test_a_kml_with_folders_pins_heights_and_a_ring_left_open():
    def ring(line):
        text = " ".join(f"{x},{y},210" for x, y in degrees(np.array(line.coords[:-1])))
        return f"<LinearRing><coordinates>{text}</coordinates></LinearRing>"

    folders = "".join(
        f"<Folder><name>{number}</name><Placemark><name>Gate</name><Point><coordinates>-88,40</coordinates></Point>"
        f"</Placemark><Placemark><name>{name}</name><Polygon><outerBoundaryIs>{ring(shape.exterior)}</outerBoundaryIs>"
        + "".join(f"<innerBoundaryIs>{ring(hole)}</innerBoundaryIs>" for hole in shape.interiors)
        + "</Polygon></Placemark></Folder>"
        for number, (name, shape) in enumerate(FIELDS.items())
    )
    Path("a.kml").write_text(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
    )
    assert_is_the_farm(read_fields(Path("a.kml")))


def test_areas_are_those_on_the_ellipsoid(farm):
    for field in read_fields(farm):
        area = Geod(ellps="WGS84").geometry_area_perimeter(
            shapely.orient_polygons(field.outline).segmentize(1e-4)
        )[0]
        assert field.area_ha == pytest.approx(area / 1e4, rel=1e-6)


def test_a_file_in_metres_that_does_not_say_so_needs_its_system():
    path = geojson(Path("a.geojson"), move=lambda xy: xy + CORNER)
    assert "give its coordinate system, as --crs" in refusal("plan", path, "-n", 9)
    assert_is_the_farm(read_fields(path, crs=UTM))


def test_parts_with_one_name_are_one_field_and_those_without_get_the_files():
    (field,) = read_fields(geojson(Path("a.geojson"), {"Home": NORTH, "home ": SOUTH}, "FIELD_NAME"))
    assert (field.name, round(field.area_ha)) == ("Home", 32)
    unnamed = geojson(Path("farm.geojson"), column="Schlag")
    assert [field.name for field in read_fields(unnamed)] == ["farm 1", "farm 2"]
    assert_is_the_farm(read_fields(unnamed, "schlag"))


def test_a_walked_line_a_ring_that_touches_itself_and_neighbours_that_just_overlap_are_mended():
    (walked,) = read_fields(geojson(Path("a.geojson"), {"a": shapely.LineString(SOUTH.exterior)}))
    assert walked.area_ha == pytest.approx(SOUTH.area / 1e4, rel=1e-3)
    keyhole = shapely.Polygon([(0, 0), (50, 0), (40, 20), (60, 20), (50, 0), (100, 0), (100, 100), (0, 100)])
    fields = read_fields(geojson(Path("b.geojson"), {"a": keyhole, "b": shapely.box(99.5, 0, 200, 100)}))
    assert [field.area_ha for field in fields] == pytest.approx([0.98, 1], rel=1e-3)


def test_a_geopackage_with_several_layers_needs_one_named(farm):
    for layer in ("fields", "ponds"):
        gdal("ogr2ogr", "-append", "-nln", layer, "a.gpkg", farm)
    assert "fields, ponds: choose with --layer" in refusal("plan", "a.gpkg", "-n", 9)
    assert_is_the_farm(read_fields(Path("a.gpkg"), layer="Fields"))


@pytest.mark.parametrize(
    ("shapes", "move", "message"),
    [
        (
            {"Bow": shapely.Polygon([(0, 0), (99, 99), (99, 0), (0, 99)])},
            degrees,
            "Bow crosses itself at latitude 40.01",
        ),
        (
            {"Loop": shapely.Polygon([(0, 0), (400, 0), (400, 300), (410, 290), (0, 290)])},
            degrees,
            "Loop crosses itself",
        ),
        (FIELDS, lambda xy: degrees(xy)[:, ::-1], "latitude and longitude seem to be swapped"),
        ({"a": NORTH, "b": shapely.box(0, 0, 99, 99)}, degrees, "a and b overlap"),
        ({"a": shapely.Point(0, 0)}, degrees, "has no polygon"),
        ({"a": shapely.LineString([(0, 0), (9, 9)])}, degrees, "has no polygon"),
        ({"a": shapely.Polygon([(-88, 40), (-88.01, 40), (0, 0)])}, lambda xy: xy, "a stray corner"),
        ({}, degrees, "has no polygon"),
    ],
)
def test_a_bad_boundary_gets_one_line(shapes, move, message):
    assert message in refusal("plan", geojson(Path("a.geojson"), shapes, move=move), "-n", 9)


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp", "a.zip", "a.kml", "a.kmz", "a.csv"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", json.dumps({"type": "Polygon"}).encode()])
def test_a_damaged_file_is_refused(name, content):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_fields(Path(name))


def test_a_field_that_gdal_cannot_parse_does_not_just_go_missing(farm):
    farm.write_text(farm.read_text().replace('"Polygon"', '"Poligon"', 1))
    assert "feature 1 has no geometry" in refusal("plan", farm, "-n", 9)


def test_a_shapefile_without_its_index_says_so(farm):
    gdal("ogr2ogr", "a.shp", farm)
    Path("a.shx").unlink()
    assert "needs its .shx" in refusal("plan", "a.shp", "-n", 9)

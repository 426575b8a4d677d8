import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from pyogrio.raw import read

import soilprobe
from soilprobe_export.maps import files
from tests.edge.results.logs import add_core
from tests.export.places.farm import CORNER, NORTH, UTM, cores, degrees, gdal, geojson, metres, ph
from tests.support import csv_rows, refusal, run

LIME = pd.DataFrame({"ph": ["<5.5", "5.5-6.5", ">6.5"], "rate": [4, 2, 0]})


@pytest.fixture
def quick(monkeypatch):
    """Drawing takes most of a small map's time."""
    for name in ("surface_picture", "rates_picture"):
        monkeypatch.setattr(files, name, lambda *arguments, **options: b"")
    return lambda table, *targets, **options: soilprobe.map(table, *targets, out="maps", cell_m=10, **options)


def polygons(path, column):
    _, _, wkb, (values,) = read(path, columns=[column])
    return dict(zip(values, shapely.transform(shapely.from_wkb(wkb), metres), strict=True))


def scanned(lab_cores, **columns):
    """By a model that reads a whole unit too high."""
    table = cores()
    scans = table.ph + 1 + np.random.default_rng(1).normal(0, 0.1, len(table))
    return table.assign(
        ph_lab=table.ph[:lab_cores], ph=scans, ph_low=scans - 0.8, ph_high=scans + 0.8, **columns
    )


def test_gdal_finds_every_surface_zone_and_rate_where_the_soil_has_it(farm):
    cores().to_csv("cores.csv")
    Path("lime.csv").write_text("ph,clay_pct,t/ha\n<6,<20,3\n<6,>20,5\n>6,any,0\n")
    rows = csv_rows(
        run("map", "cores.csv", "--boundary", farm, "--rates", "lime.csv", "--out", "maps").stdout
    )
    assert [(row["target"], row["cores"], row["skill"]) for row in rows] == [
        ("ph", "60", "yes"),
        ("clay_pct", "60", "yes"),
    ]

    def at(name, x, y):
        return float(
            gdal(
                "gdallocationinfo",
                "-valonly",
                "-wgs84",
                f"maps/North_{name}.tif",
                *degrees(np.array([[x, y]]))[0],
            )
        )

    assert [at("ph_0-30cm", 90, 300), at("ph_0-30cm", 510, 90)] == pytest.approx([5.3, 6.7], abs=0.07)
    assert at("clay_pct_0-30cm", 400, 100) == pytest.approx(20, abs=1)
    assert at("ph_0-30cm_se", 400, 100) == pytest.approx(
        0.03, rel=0.3
    )  # The noise that the cores were given.
    assert at("ph_0-30cm", 250, 200) == -9999
    info = json.loads(gdal("gdalinfo", "-json", "maps/North_ph_0-30cm.tif"))
    assert info["cornerCoordinates"]["lowerLeft"] == list(CORNER)
    for name in ("ph_0-30cm_zones.gpkg", "ph_0-30cm_zones.shp", "lime_rates.gpkg", "lime_rates.shp"):
        summary = gdal("ogrinfo", "-so", "-al", f"maps/North_{name}")
        assert "Feature Count: 3" in summary
        assert "Extent: (-88.171" in summary
        assert 'ID["EPSG",4326]' in summary
    zones = polygons("maps/North_ph_0-30cm_zones.shp", "mean")
    assert list(zones) == pytest.approx([ph(*zone.centroid.coords[0]) for zone in zones.values()], abs=0.05)
    assert sum(zone.area for zone in zones.values()) == pytest.approx(NORTH.area, rel=1e-6)
    rates = polygons("maps/North_lime_rates.shp", "rate")
    for rate, box in {0: (300, 0, 600, 400), 3: (0, 0, 300, 100), 5: (0, 100, 300, 400)}.items():
        assert (rates[rate] ^ (NORTH & shapely.box(*box))).area < 0.03 * NORTH.area
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in Path("maps").glob("*.png"))


def test_a_map_without_skill_says_so_has_one_zone_and_takes_back_its_rates(quick):
    quick(cores(), rates=LIME)
    assert list(Path("maps").glob("*rates.shp"))
    result = quick(cores().assign(ph=cores().noise), rates=LIME)
    assert list(result.skill) == ["no"]
    assert "North: no rates are given, because of ph: the map has no skill" in result.attrs["notes"]
    assert not list(Path("maps").glob("*rates*"))
    assert len(polygons("maps/North_ph_0-30cm_zones.gpkg", "zone")) == 1


@pytest.mark.parametrize(
    ("lab_cores", "columns", "doubt"),
    [
        (0, {}, "unchecked"),
        (0, {"model": "m", "flags": "unchecked"}, "unchecked"),
        (4, {"model": "m", "flags": "other_probe"}, "unchecked"),
        (8, {"flags": "weak_model:ph"}, "weak for this target"),
        (8, {"flags": "synthetic_model"}, "synthetic soil"),
        (0, {"model": "m"}, None),
        (5, {"flags": "unchecked;weak_model:clay"}, None),
        (60, {"flags": "weak_model:ph"}, None),
    ],
)
def test_rates_need_a_target_that_is_checked_and_not_weak(quick, lab_cores, columns, doubt):
    result = quick(scanned(lab_cores, **columns), rates=LIME)
    assert bool(list(Path("maps").glob("*rates*"))) == (doubt is None)
    assert (doubt or "rate averages") in result.attrs["notes"][-1]


def test_the_lab_corrects_the_level_and_shrinks_the_error(quick, farm):
    alone, checked = (quick(scanned(count), "ph", boundary=farm).iloc[0] for count in (0, 10))
    assert [alone["mean"], checked["mean"]] == pytest.approx([7, 6], abs=0.08)
    assert checked.se < 0.25 < 0.8 / 1.645 < alone.se


def test_scans_that_do_not_follow_the_lab_give_no_rates(quick):
    result = quick(scanned(0).assign(ph_lab=cores().noise[:10]), rates=LIME)
    assert "the scans are weak here" in result.attrs["notes"][-1]


def test_land_far_from_the_cores_or_in_no_class_gets_no_rate(quick):
    longer = geojson(Path("long.geojson"), {"North": shapely.box(0, 0, 600, 1200)})
    result = quick(cores(), rates=LIME[:2], boundary=longer)
    assert "too far from any core" in result.attrs["notes"][-1]
    assert "in no class of the table" in result.attrs["notes"][-1]
    _, _, east, north = shapely.union_all(list(polygons("maps/North_rates.gpkg", "rate").values())).bounds
    assert east < 500
    assert north < 650


def test_cores_that_cannot_be_used_are_named_and_change_nothing(quick, farm):
    strays = cores(4, seed=1).assign(core=["road", "lost", "zero", "deep"], ph=9.0)
    strays.loc[0, "latitude"] += 0.1
    strays.loc[1, "latitude"] = np.nan
    strays.loc[2, ["longitude", "latitude"]] = 0
    strays.loc[3, ["top_cm", "bottom_cm"]] = 40, 60
    for boundary, reason in ((farm, "outside the boundary"), (None, "far from the others")):
        result = quick(pd.concat([cores(), strays]), "ph", boundary=boundary)
        pd.testing.assert_frame_equal(
            result, quick(pd.concat([cores(), strays[3:]]), "ph", boundary=boundary)
        )
        notes = "\n".join(result.attrs["notes"])
        assert all(words in notes for words in (f"({reason}): road", "(no position): lost, zero", "): deep"))


def test_a_log_is_mapped_within_its_plans_boundary(quick, farm):
    for point in soilprobe.plan(farm, 14, data="data").itertuples():
        value = ph(*metres([(point.longitude, point.latitude)])[0])
        add_core(
            Path("data"),
            point.core,
            {(0, 30): value},
            units={"ph": "pH"},
            field=point.field,
            at=(point.latitude, point.longitude),
        )
    result = quick("data", "ph")
    assert list(result.area_ha) == pytest.approx([23], rel=1e-3)
    assert result.attrs["notes"][-1].startswith(
        "South has no map of ph at 0-30 cm: a map needs cores at 10 places"
    )


def test_a_boundary_without_a_name_takes_that_of_its_cores(quick):
    boundary = geojson(Path("export.geojson"), {"": NORTH})
    assert list(quick(cores(), "ph", boundary=boundary).field) == ["North"]
    assert set(soilprobe.plan(boundary, revisit=cores()).field) == {"North"}


def test_a_table_in_metres_needs_its_system_and_takes_a_given_variogram(quick):
    table = cores()
    table[["x", "y"]] = metres(table[["longitude", "latitude"]].to_numpy()) + CORNER
    table = table.drop(columns=["longitude", "latitude"])
    with pytest.raises(soilprobe.SoilprobeError, match="give their coordinate system"):
        quick(table, "ph")
    given = {"variogram": "spherical,1,300,0.1"}
    pd.testing.assert_frame_equal(
        result := quick(table, "ph", crs=UTM, **given), quick(cores(), "ph", **given), rtol=1e-4
    )
    assert list(result.iloc[0][["model", "range_m"]]) == ["spherical", 300]


def test_names_stay_inside_the_folder_and_apart_and_values_within_their_unit(quick):
    table = pd.concat([cores(20).assign(field=name) for name in ("../a", "a?", "A")])
    paths = quick(table.assign(clay_pct=(table.clay_pct - 30).clip(0)), "clay_pct").attrs["files"]
    assert {path.parent.name for path in paths} == {"maps"}
    assert len({path.name.casefold() for path in paths if path.suffix == ".tif"}) == 6
    with rasterio.open("maps/a_clay_pct_0-30cm.tif") as raster:
        assert raster.read(1, masked=True).min() == 0


def test_a_file_that_the_user_changed_is_never_replaced(quick):
    quick(cores(), "ph")
    Path("maps/North_ph_0-30cm_zones.dbf").write_text("mine")
    before = {path: path.read_bytes() for path in Path("maps").iterdir()}
    with pytest.raises(soilprobe.SoilprobeError, match=r"zones\.dbf is not an earlier map"):
        quick(cores(seed=1), "ph")
    assert {path: path.read_bytes() for path in Path("maps").iterdir()} == before


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        (lambda table: table[:9], "", "10 places or more, and there are 9"),
        (lambda table: table.assign(ph=6), "", "the same value"),
        (lambda table: table.assign(longitude=table.latitude, latitude=table.longitude), "", "swapped"),
        (
            lambda table: table.assign(latitude=table.latitude + 1),
            "--boundary farm.geojson",
            "no core is inside",
        ),
        (lambda table: table.assign(latitude=table.latitude + table.index % 7), "", "too far apart"),
        (lambda table: table.drop(columns="latitude"), "", "no core has a position"),
        (None, "--depth 40-60", "60 cores left out"),
        (None, "--depth 30-0", "does not go down"),
        (None, "--target lime", "no core has a value of 'lime'"),
        (None, "--cell 0.01", "give a larger --cell"),
        (None, "--cell 0", "--cell cannot be"),
        (None, "--zones 0", "give 1 to 10"),
        (None, "--variogram gaussian,1,2,3", "--variogram needs a model"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(farm, change, arguments, message):
    (change(cores()) if change else cores()).to_csv("cores.csv", index=False)
    assert message in refusal("map", "cores.csv", "--target", "ph", "--out", "maps", *arguments.split())
    assert not Path("maps").exists()


def test_a_swap_that_lands_on_other_farmland_is_seen_against_the_boundary(quick):
    italy = geojson(Path("italy.geojson"), move=lambda xy: np.add(degrees(xy), (99, 5)))
    table = cores()
    with pytest.raises(soilprobe.SoilprobeError, match="if latitude and longitude were swapped"):
        quick(table.assign(longitude=table.latitude + 5, latitude=table.longitude + 99), "ph", boundary=italy)

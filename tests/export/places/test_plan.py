import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from statsmodels.stats.power import TTestPower

import soilprobe
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.log.plans import read_plans
from soilprobe_edge.log.reader import read_log
from soilprobe_export.geography.fields import fields_of, read_fields
from soilprobe_export.sampling.design import Design, draw_on_land
from soilprobe_export.sampling.plan_files import read_plan
from soilprobe_export.sampling.sample_size import cores_needed
from soilprobe_export.sampling.strata import whole_fields
from tests.edge.results.logs import add_core
from tests.export.places.farm import FIELDS, NORTH, cores, gdal, geojson, geotiff, metres, places
from tests.support import refusal, run


def plan(*arguments):
    return pd.read_csv(io.StringIO(run("plan", *arguments).stdout), keep_default_na=False)


def kept(data="data"):
    with read_log(Path(data)) as log:
        return read_plans(log)


def test_cores_are_shared_by_area_and_stand_for_all_of_it(farm):
    points = plan(farm, "-n", 21)
    assert list(points) == ["core", "field", "longitude", "latitude", "stratum", "weight"]
    assert points.core.is_unique
    assert points.field.value_counts().to_dict() == {"North": 15, "South": 6}
    for name, own in points.groupby("field"):
        assert shapely.contains(FIELDS[name], places(own)).all()
        assert own.weight.sum() == pytest.approx(FIELDS[name].area / 1e4, rel=1e-3)
    pd.testing.assert_frame_equal(soilprobe.plan(farm, 21), points, check_dtype=False)
    assert not np.isin(plan(farm, "-n", 21, "--seed", 1).longitude, points.longitude).any()
    assert list(plan(farm, "-n", 3, "--per-field").field) == ["North"] * 3 + ["South"] * 3


def test_the_mean_of_a_plan_is_unbiased_and_steadier_than_that_of_random_points():
    land = shapely.MultiPolygon([NORTH, shapely.box(700, 0, 800, 300)])
    fields = read_fields(geojson(Path("a.geojson"), {"a": land}))
    strata, means, spread = whole_fields(fields), [], []
    for seed in range(100):
        points = draw_on_land(fields, strata, Design(count=12, seed=seed))
        xy = metres([point.position[1::-1] for point in points])
        means.append(xy.mean(axis=0))
        spread.extend(xy)
    assert (np.abs(np.mean(means, axis=0) - land.centroid.coords[0]) < 3 * np.std(means, axis=0) / 10).all()
    assert (np.var(means, axis=0) < 0.4 * np.var(spread, axis=0) / 12).all()


def test_spares_move_no_core_and_the_margin_holds_around_holes_too(farm):
    options = farm, "--field", "north", "-n", 60, "--margin", 40
    points = plan(*options, "--spares", 5)
    assert shapely.distance(NORTH.boundary, places(points)).min() > 39.9
    assert list(points.spare) == [0] * 60 + [1] * 5
    assert not points.weight[60:].any()
    pd.testing.assert_frame_equal(points[:60].drop(columns="spare"), plan(*options))


@pytest.mark.parametrize("kind", ["polygons", "raster"])
def test_strata_fill_the_field_without_slivers(farm, kind):
    if kind == "raster":
        strata = geotiff(Path("s.tif"), lambda x, y: np.select([x > 590, x < 100, x < 500], [3, 1, 2], -1))
    else:
        boxes = {
            name: shapely.box(west, -9, east, 409)
            for name, west, east in [(1, -9, 100), (2, 100, 500), (3, 590, 700)]
        }
        far_and_faulty = shapely.Polygon([(5000, 0), (5099, 99), (5099, 0), (5000, 99)])
        strata = geojson(Path("s.geojson"), boxes | {4: far_and_faulty}, "Zone")
    points = soilprobe.plan(farm, 12, fields="North", strata=strata, data="data")
    assert points.groupby("stratum").weight.sum().to_dict() == pytest.approx(
        {"1": 4, "2": 15, "other": 4}, rel=0.02
    )
    assert points.weight.sum() == pytest.approx(read_fields(farm)[0].area_ha, rel=1e-6)
    assert list(np.digitize(shapely.get_x(places(points)), [100, 500])) == list(
        points.stratum.map({"1": 0, "2": 1, "other": 2})
    )
    assert points.attrs["notes"][0].endswith("joined to their neighbours: 3")
    (whole,) = fields_of(kept()[0])
    assert shapely.get_num_interior_rings(whole.outline.geoms).tolist() == [1]


def test_a_covariate_spreads_the_cores_over_its_values(farm):
    def stripes(x, y):
        return x // 10 % 2

    fields, raster = read_fields(farm)[:1], geotiff(Path("ec.tif"), stripes)
    plans = (
        draw_on_land(fields, whole_fields(fields), Design(count=20, covariates=[raster], seed=seed))
        for seed in range(8)
    )
    on_stripes = [stripes(*metres([one.position[1::-1] for one in points]).T).sum() for points in plans]
    assert np.sqrt(np.mean((np.array(on_stripes) - 10) ** 2)) < 1.2  # By position alone it would be 2.2.


def test_candidates_keep_their_names_and_share_the_weight(farm):
    table = cores(40)
    pd.concat([table, table.assign(top_cm=30, bottom_cm=60)]).to_csv("cores.csv", index=False)
    points = plan("--candidates", "cores.csv", "-n", 8, "--spares", 2).merge(table, on="core")
    assert list(points.weight) == [5] * 8 + [0] * 2
    assert points.core.is_unique
    assert points.longitude_x.to_numpy() == pytest.approx(points.longitude_y, abs=1e-7)

    table.loc[3, "latitude"] += 1
    inside = soilprobe.plan(farm, 8, fields="North", candidates=table, margin_m=50)
    assert inside.weight.sum() == pytest.approx(23, rel=1e-3)
    assert shapely.distance(NORTH.boundary, places(inside)).min() >= 50
    assert "1 core left out (outside the boundary): c3" in inside.attrs["notes"]


@pytest.mark.parametrize("name", ["first.csv", "first.gpkg"])
def test_a_plan_is_revisited_whole_or_in_part(farm, name):
    strata = geotiff(Path("s.tif"), lambda x, y: x > 200)
    first = (
        soilprobe.plan(farm, 20, strata=strata, spares=1, outputs=name)
        .query("spare == 0")
        .drop(columns="spare")
    )
    pd.testing.assert_frame_equal(
        *(one.set_index("core").sort_index() for one in (soilprobe.plan(revisit=name), first))
    )
    part = soilprobe.plan(count=10, revisit=name)
    assert set(part.core) < set(first.core)
    pd.testing.assert_series_equal(*(one.groupby(["field", "stratum"]).weight.sum() for one in (part, first)))


def test_a_log_is_revisited_with_its_holes_depths_and_design(farm):
    points = soilprobe.plan(farm, 4, fields="North", spares=1, data="data")
    for point in points[1:].itertuples():  # The spare took the first one's place.
        add_core(
            Path("data"), point.core, {(0, 20): 1}, field="north", at=(point.latitude + 1e-5, point.longitude)
        )
    run("plan", "--revisit", "data", "--data", "data", "--survey", "2031")
    first, again = kept()
    with read_log(Path("data")) as log:
        assert [point.revisits for point in again.points] == [core.id for core in log.cores()]
    assert [point.position.latitude for point in again.points] == pytest.approx(
        points.latitude[1:] + 1e-5, abs=1e-8
    )
    assert [point.weight for point in again.points] == pytest.approx(points.weight[:4])
    assert (again.survey, again.points[0].depths) == ("2031", {Depth(0, 20): None})
    assert again.strata[0].boundary == first.strata[0].boundary


def test_cores_that_were_not_drawn_at_random_get_no_weights_and_may_share_names_across_fields():
    table = pd.concat([cores(3), cores(3, seed=1).assign(field="South")])
    points = soilprobe.plan(revisit=table, data="data")
    assert points.weight.isna().all()
    assert [point.name for point in kept()[0].points] == list(table.core)


def test_the_number_of_cores_for_a_precision_or_a_change(farm):
    # t(0.95) is 1.680 with 44 degrees of freedom and 1.679 with 45, so 45 cores give 2.504 and 46 give 2.476.
    assert plan(farm, "--sd", 10, "--precision", 2.5).field.value_counts().tolist() == [46, 46]
    exact = TTestPower().solve_power(5 / (10 * np.sqrt(2 * (1 - 0.6))), alpha=0.1, power=0.8)
    assert cores_needed(10, None, 5, 0.6) == np.ceil(exact)
    pilot = cores()
    points = soilprobe.plan(farm, fields="South", pilot=pilot, target="PH", precision=0.2)
    assert len(points) == cores_needed(pilot.ph.std(), 0.2, None)


def test_gdal_finds_the_points_where_the_table_has_them():
    farm = geojson(Path("farm.geojson"), {"Łąka <&> 'x'": NORTH})
    run("plan", farm, "-n", 5, "--spares", 1, "-o", "p.csv", "-o", "p.gpkg", "-o", "p.gpx", "--data", "data")
    table = pd.read_csv("p.csv")
    for name, layer, column in (("p.gpkg", "points", "core"), ("p.gpx", "waypoints", "name")):
        assert "Feature Count: 6" in gdal("ogrinfo", "-so", name, layer)
        features = json.loads(gdal("ogr2ogr", "-f", "GeoJSON", "/vsistdout/", name, layer))["features"]
        assert [one["properties"][column] for one in features] == list(table.core)
        assert [one["geometry"]["coordinates"] for one in features] == table[
            ["longitude", "latitude"]
        ].values.tolist()
    assert read_plan("p.gpkg").digest == kept()[0].digest
    assert [point.spare for point in read_plan("p.csv").points] == list(table.spare)
    assert read_fields(Path("p.gpkg"))[0].area_ha == pytest.approx(table.weight.sum())


@pytest.mark.parametrize("name", ["p.csv", "p.gpkg", "p.gpx"])
def test_only_an_earlier_plan_is_replaced(farm, name):
    for count in (5, 6):
        run("plan", farm, "-n", count, "-o", name)
    if name == "p.gpkg":
        gdal("ogr2ogr", "-update", "-nln", "mine", name, farm)
    else:
        Path(name).write_text(
            Path(name).read_text().replace("weight", "weight,ph").replace("soilprobe", "Garmin")
        )
    before = Path(name).read_bytes()
    assert "is not an earlier plan" in refusal("plan", farm, "-n", 7, "-o", name, "--data", "data")
    assert Path(name).read_bytes() == before
    assert not Path("data").exists()


def test_a_plan_is_kept_once_and_replaces_only_those_that_no_core_followed(farm):
    def keep(seed, *more):
        return run(
            "plan", farm, "-n", 6, "--seed", seed, "--depths", "0:20:10", "--data", "data", *more
        ).stderr

    keep(0)
    keep(0)
    assert "beside 1 unused earlier plan, which --replace withdraws" in keep(1)
    followed = kept()[1].points[0]
    assert list(followed.depths) == [(0, 10), (10, 20)]
    add_core(Path("data"), followed.name, {(0, 10): 1}, field=followed.field, at=followed.position[:2])
    keep(2, "--replace")
    assert [one.design["seed"] for one in kept()] == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("farm.geojson -n 3", "give at least 4"),
        ("farm.geojson -n 7 --strata classes.tif", "each stratum of one, needs 2"),
        ("farm.geojson -n 10001", "it has 2 to 10,000"),
        ("farm.geojson -n 9 --spares 99999", "ask for fewer"),
        ("farm.geojson", "say how many cores with -n"),
        ("-n 9", "give a boundary"),
        ("farm.geojson -n 9 --margin 150", "leaves nothing of North"),
        ("farm.geojson -n 9 --margin nan", "--margin cannot be nan"),
        ("farm.geojson -n 9 --field East", "no field East, only North, South"),
        ("farm.geojson -n 9 -o p.xlsx", "end its name in .csv, .gpkg, .gpx"),
        ("farm.geojson --precision 1", "give --sd"),
        ("farm.geojson --precision 0.001 --sd 10", "over 10,000 cores"),
        ("farm.geojson -n 9 --strata ec.tif", "they are not classes"),
        ("farm.geojson -n 9 --strata elsewhere.tif", "does not cover any"),
        ("farm.geojson -n 9 --strata elsewhere.json", "does not cover any"),
        ("farm.geojson -n 9 --covariate elsewhere.tif", "values for only 0% of North"),
        ("farm.geojson -n 9 --covariate nowhere.tif", "states no coordinate system"),
        ("farm.geojson -n 9 --covariate farm.geojson", "cannot be read as a raster"),
        ("--candidates cores.csv -n 11", "cannot choose 11 cores from 10"),
        ("farm.geojson --candidates cores.csv -n 5", "no candidate is in South"),
        ("--candidates swapped.csv -n 5", "swapped"),
    ],
)
def test_bad_input_gets_one_line(farm, arguments, message):
    geotiff(Path("classes.tif"), lambda x, y: x > 200)
    geotiff(Path("ec.tif"), np.add)
    geotiff(Path("elsewhere.tif"), np.add, west=9000)
    geojson(Path("elsewhere.json"), {"a": shapely.box(9000, 0, 9100, 100)})
    geotiff(Path("nowhere.tif"), np.add, crs=None)
    cores(10).to_csv("cores.csv")
    cores(10).rename(columns={"longitude": "latitude", "latitude": "longitude"}).to_csv("swapped.csv")
    assert message in refusal("plan", *arguments.split())

"""Where cores come from, what they stand for, and what is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from pytest import approx

import soilprobe
from tests.edge.results.logs import add_core
from tests.export.libraries import synthetic_table
from tests.export.places.farm import CORNER, FIELDS, NORTH, UTM, cores, geojson, metres
from tests.export.surveys.tables import MEANS, STOCKS, mean, means, measured, saved, scanned, stocks
from tests.support import csv_rows, refusal, run


@pytest.fixture
def farm():
    return geojson(Path("farm.geojson"))


@pytest.fixture
def halves():
    return geojson(
        Path("soils.geojson"), {"west": shapely.box(-9, -9, 100, 409), "east": shapely.box(100, -9, 609, 409)}
    )


def by_easting(points):
    """Carbon is 4 % in the west, and 1 % in the east."""
    return np.where(metres(points[["longitude", "latitude"]].to_numpy())[:, 0] < 100, 4.0, 1.0)


TRUE_MEAN = (4 * 40_000 + 1 * (NORTH.area - 40_000)) / NORTH.area


def test_the_command_writes_the_functions_table():
    cores = saved(scanned([1, 2, 3, 4], [1.5, 2.4], field="=north"))
    run("survey", cores, *MEANS, "-o", "answer.csv")
    table = pd.read_csv("answer.csv", keep_default_na=False, na_values={"baseline_mean": [""]})
    assert (
        ",".join(table.columns[:11])
        == "field,quantity,top_cm,bottom_cm,cores,lab_cores,mean,se,low,high,basis"
    )
    assert list(table.iloc[0, 1:11]) == approx(list(mean(cores)[1:11]))
    assert table.field[0] == "'=north"
    run("survey", cores, *MEANS, "-o", "answer.csv")
    assert "is not an earlier survey's table" in refusal("survey", cores, *MEANS, "-o", cores)


def test_a_european_sheet_gives_what_a_clean_one_does():
    lines = [
        "Farm 3;;;",
        "Core ID;Top (cm);Bottom (cm);OC_pct",
        "a;0;30;1,5",
        "b;0;30;2,5",
        "c;0;30;n/a",
        "Mean;;;2",
    ]
    Path("sheet.csv").write_text("\r\n".join(lines), "utf-8-sig")
    assert list(mean("sheet.csv")[["cores", "mean", "left_out"]]) == [2, 2, 1]


def test_the_tables_of_predict_and_results_read_as_they_stand(synthetic_bundle):
    predicted = soilprobe.predict(
        synthetic_bundle, synthetic_table(12).drop(columns="core_id"), quantity="reflectance"
    )
    found = soilprobe.survey(predicted, means="0-30", targets="carbon_pct").iloc[0]
    assert (found.cores, found.lab_cores, found["mean"]) == (12, 0, approx(predicted.carbon_pct.mean()))
    for name, top in (("=1", 3), ("b", 5)):
        add_core(Path("data"), name, {(0, 10): top, (10, 60): 1.5}, units={"oc_pct": "g/kg"})
    add_core(Path("data"), "practice", {(0, 60): 90}, units={"oc_pct": "g/kg"}, emulated=True)
    for options in ([], ["--means", "0-30,0-60"]):
        table = run("results", *options, "--core", "=1", "--core", "b", "--core", "practice").stdout
        Path("results.csv").write_text(table)
        for source in ("results.csv", "data", "data/log.sqlite"):
            assert list(mean(source)[["cores", "mean", "unit"]]) == [2, approx(7 / 3), "g/kg"]


def test_spoilt_scans_are_left_out_and_doubtful_ones_counted():
    flags = ["", "moist", "white_drifted", "standard_failed", "out_of_range;moist", "weak_model:oc_pct"]
    said = run("survey", saved(scanned([1, 2, 9, 9, 9, 3], flags=flags)), *MEANS)
    [found] = csv_rows(said.stdout)
    assert (found["cores"], found["mean"], found["left_out"]) == ("3", "2", "3")
    assert "1 core wetter than the model can serve; the model predicts this weakly" in found["basis"]
    assert "1 core left out (flagged white_drifted): c3" in said.stderr


def test_gaps_are_filled_and_said_and_nothing_is_invented_below_a_core():
    layers = pd.concat(
        measured([3 - (top + 5) / 40] * 3, top_cm=top, bottom_cm=top + 10) for top in (0, 30, 60, 90)
    )
    found = stocks(layers[:-1], "0-100", bulk_density=1.2).loc["stock_t_ha"]
    assert [found.cores, found["mean"]] == approx([2, 210])
    assert "2 cores with gaps filled by a spline" in found.basis
    assert found.left_out_why == "no values at 70-100 cm: c3"


def test_a_plan_gives_strata_weights_and_areas_from_its_file_or_from_the_log(halves):
    boundary = geojson(Path("north.geojson"), {"North": NORTH})
    points = soilprobe.plan(
        boundary, 8, strata=halves, spares=1, outputs=["plan.gpkg", "plan.csv"], data="data"
    )
    # One point could not be reached, and a spare of the other stratum was cored too.
    points = points.drop(points.index[points.stratum == "east"][0])
    points = points.assign(oc_pct=by_easting(points), top_cm=0, bottom_cm=30)
    for row in points.itertuples():
        at, units = (row.latitude, row.longitude), {"oc_pct": "%"}
        add_core(Path("data"), row.core, {(0, 30): row.oc_pct}, units=units, field="north", at=at)
    add_core(Path("data"), "by the gate", {(0, 30): 9}, units=units, field="north", at=(at[0] + 0.01, at[1]))
    bare = points.drop(columns=["stratum", "weight", "field"])
    for found in (mean("data"), mean(bare, plan="plan.gpkg"), mean(bare, plan="plan.csv")):
        assert found["mean"] == approx(TRUE_MEAN, rel=1e-3)
        assert "cores drawn at random in 2 strata" in found.basis
    assert mean("data").area_ha == approx(23, rel=1e-3)
    assert mean("data").left_out_why == "not at a point of the plan: by the gate"
    elsewhere = saved(bare.assign(latitude=bare.latitude + 0.1))
    assert "not at the points of the --plan" in refusal("survey", elsewhere, *MEANS, "--plan", "plan.csv")


def test_a_boundary_gives_areas_and_strata_and_names_the_cores_outside_it(farm, halves):
    inside = cores(30).assign(oc_pct=by_easting)
    table = pd.concat([inside, inside[:1].assign(core="stray", latitude=inside.latitude[0] + 0.02)])
    xy = metres(table[["longitude", "latitude"]].to_numpy()) + CORNER
    in_metres = table.drop(columns=["longitude", "latitude"]).assign(x=xy[:, 0], y=xy[:, 1])
    for given, options in ((table, {}), (table.assign(field="Top field"), {}), (in_metres, {"crs": UTM})):
        found = mean(given, boundary=farm, strata=halves, **options)
        assert [found["mean"], found.area_ha] == approx([TRUE_MEAN, FIELDS["North"].area / 1e4], rel=1e-3)
        assert found.left_out_why == "outside the boundary: stray"
    nameless = means(table.drop(columns="field"), boundary=farm).set_index("field")
    assert nameless.cores["North"] == 30
    swapped = table.rename(columns={"longitude": "latitude", "latitude": "longitude"})
    for wrong, words in (
        (swapped, "swapped"),
        (in_metres, "give their --crs"),
        (table.assign(latitude=1), "no core"),
    ):
        assert words in refusal("survey", saved(wrong), *MEANS, "--boundary", farm)


TWO = measured([1, 2])


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (TWO, (), "give --means with its --target"),
        (TWO, MEANS[:2], "give --means with its --target"),
        (TWO, (*MEANS[:3], "soc_pct"), "no core has a value of 'soc_pct': the cores have oc_pct"),
        (
            TWO,
            ("--means", "0-60", *MEANS[2:]),
            "no core has a value of oc_pct at 0-60 cm: no values at 30-60 cm",
        ),
        (TWO, (*MEANS, "--field", "soth"), "there is only north"),
        (TWO, (*MEANS, "--baseline", "2019"), "no core is of a survey 2019"),
        (TWO, (*MEANS, "--client", "A farm"), "are for the report"),
        (TWO, (*MEANS, "--report", "report.pdf"), "end report.pdf in .html"),
        (TWO, STOCKS, "give --bulk-density"),
        (TWO, (*STOCKS, "--bulk-density", "bd"), "no core has a value of 'bd'"),
        (
            TWO.assign(bd=1.2),
            (*STOCKS, "--bulk-density", "bd"),
            "bd has no declared unit: declare it with --unit",
        ),
        (TWO.assign(bulk_density_g_cm3=1200), STOCKS, "bulk density cannot be 1200"),
        (TWO.assign(bulk_density_g_cm3=0), STOCKS, "bulk density cannot be 0"),
        (TWO.assign(gravel=9), (*STOCKS, "--bulk-density", 1), "the column gravel may be of stones"),
        (TWO.assign(clay_pct=9), (*STOCKS[:3], "clay_pct", "--bulk-density", 1), "not named as carbon"),
        (TWO.assign(oc_pct=[1, 120]), MEANS, "row 3 has a value of oc_pct that cannot be in %"),
        (TWO.assign(oc_pct=[1, "one"]), MEANS, "row 3: column oc_pct has 'one'"),
        (TWO.assign(top_cm=[0, 40]), MEANS, "row 3 needs a top in cm and a deeper bottom"),
        (TWO.rename(columns={"top_cm": "depth from"}).drop(columns="bottom_cm"), MEANS, "has depth from"),
        (TWO.drop(columns=["top_cm", "bottom_cm"]), ("--means", "0-30,30-60", *MEANS[2:]), "has no top_cm"),
        (TWO.assign(latitude=-96.4, longitude=41.1), MEANS, "seem to be swapped"),
        (TWO.assign(area_ha=[1, 2]), MEANS, "north has more than one area_ha"),
        (TWO.assign(stratum=["a", "b"], area_ha=[1, None]), MEANS, "stratum b has no area_ha or weight"),
        (TWO.assign(weight=-1), MEANS, "negative weight"),
        (TWO.assign(date=["03/04/21", "03/04/26"]), MEANS, "may be of several surveys"),
        (TWO.assign(units=["oc_pct=%", "oc_pct=g/kg"]), MEANS, "in both % and g/kg"),
        (scanned([1, 2]).assign(oc_pct_low=5), MEANS, "has oc_pct outside oc_pct_low to oc_pct_high"),
    ],
)
def test_bad_input_gets_one_line(table, options, words):
    assert words in refusal("survey", saved(table), *options)
    assert [path.name for path in Path().iterdir()] == ["cores.csv"]


def test_a_baseline_in_another_unit_or_of_other_fields_is_refused():
    now = saved(TWO)
    for before, words in (
        (TWO.assign(units="oc_pct=g/kg"), "in g/kg in the baseline"),
        (TWO.assign(field="b"), "only in b"),
    ):
        assert words in refusal("survey", now, *MEANS, "--baseline", saved(before, "before.csv"))

import pytest
from flask import Flask
from hypothesis import given
from hypothesis import strategies as st

from soilprobe_edge.domain.core import Core
from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.position import Position
from soilprobe_edge.domain.profile import Estimate, Layer, Profile
from soilprobe_edge.errors import InputError
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.page.downloads import download
from soilprobe_edge.results.export import Selection, open_export
from soilprobe_edge.results.intervals import EVERY_DEPTH
from soilprobe_edge.results.means import Means
from soilprobe_edge.results.soil_column import FineEarth, SoilColumn
from soilprobe_edge.results.stocks import StockSurvey, stock_options
from tests.edge.results.logs import add_core, table
from tests.support import refusal, run

STOCKS = "--stocks 0-30 --carbon carbon --bulk-density"
SHEET = "core,top_cm,bottom_cm,bulk_density_g_cm3\nloose,0,30,1.20\npressed,0,25,1.44\npressed,25,40,1.44\n"


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def compacted(data):
    add_core(data, "loose", {(0, 30): 2})
    add_core(data, "pressed", {(0, 25): 2, (25, 40): 1})
    (data / "density.csv").write_text(SHEET)
    return data


def test_an_overlap_is_named_and_nothing_is_invented_below_a_core(data):
    add_core(data, "A", {(0, 10): 1, (8, 20): 2})
    add_core(data, "B", {(0, 10): 3.0, (10, 30): 1.5})
    overlap = "predictions at 0-10 cm and 8-20 cm overlap"
    assert table(data, "--means 0-30,0-60", "core", "carbon", "carbon_low", "carbon_high", "missing") == [
        ("A", "", "", "", overlap),
        ("A", "", "", "", overlap),
        ("B", "2", "1.5", "2.5", ""),
        ("B", "", "", "", "no predictions at 30-60 cm"),
    ]


def test_a_signed_property_is_not_clamped(data):
    add_core(data, "A", {(0, 10): -1, (10, 20): -1, (20, 30): -1})
    assert table(data, "--means 0-30", "carbon") == [("-1",)]


def test_standard_intervals_mark_filled_gaps_and_carry_flags(data):
    add_core(data, "A", {(0, 10): 4, (10, 20): 2, (20, 30): None, (30, 60): 1, (70, 100): 1}, flags=["moist"])
    rows = table(data, "--means standard", "carbon", "flags", "missing")
    assert [rows[index] for index in (0, 1, 3, 5)] == [
        ("4", "moist", ""),
        ("3", "moist", ""),
        ("1", "moist", ""),
        ("", "", "no predictions at 100-200 cm"),
    ]
    assert (rows[2][1:], rows[4][1:]) == (("moist;gaps_filled", ""),) * 2
    assert 4 / 3 < float(rows[2][0]) < 2


def test_cores_sampled_at_intervals_get_a_stock_that_says_so(data):
    falling = {(top, top + 10): 3 - (top + 5) / 40 for top in (0, 30, 60, 90)}
    add_core(data, "A", falling)
    add_core(data, "no top", dict(list(falling.items())[1:]))
    rows = "".join(f",{top},{bottom},1.2\n" for top, bottom in falling)
    (data / "density.csv").write_text("core,top_cm,bottom_cm,bulk_density_g_cm3\n" + rows)
    options = "--stocks 0-100,0-110 --carbon carbon --bulk-density density.csv"
    whole, deeper, *no_top = table(data, options, "stock_t_ha", "esm_stock_t_ha", "flags", "missing")
    assert [*map(float, whole[:2]), whole[2]] == [
        *[pytest.approx(1.2 * 100 * 1.75, rel=1e-6)] * 2,
        "gaps_filled",
    ]
    assert deeper[:2] == no_top[0][:2] == ("", "")
    assert "no carbon predictions at 100-110 cm" in deeper[3]


@pytest.mark.parametrize(
    ("target", "options", "stock"),
    [
        ("oc_pct", "", "72"),
        ("Total_C", "", "72"),
        ("OrganicCarbon", "", "72"),
        ("som_pct", "", "41.76"),
        ("organic_matter", "--carbon-factor 0.5", "36"),
        ("lab_7", "--carbon-factor 1", "72"),
    ],
)
def test_organic_matter_takes_a_stated_factor(data, target, options, stock):
    add_core(data, "A", {(0, 30): 2}, units={target: "%"})
    [row] = table(
        data, f"--stocks 0-30 --carbon {target} --bulk-density 1.2 {options}", "stock_t_ha", "assumptions"
    )
    assert row[0] == stock
    assert (f" times {target}" in row[1]) == (stock != "72")


@pytest.mark.parametrize("target", ["clay_pct", "caco3_pct", "inorganic_carbon", "c_n", "total_n_pct", "ca"])
def test_nothing_else_gives_a_carbon_stock(data, target):
    add_core(data, "A", {(0, 30): 2}, units={target: "%"})
    said = refusal("results", "--stocks", "0-30", "--carbon", target, "--bulk-density", 1.2, "--data", data)
    assert f"{target} is not named as carbon or as organic matter" in said
    with Flask(__name__).test_request_context(), pytest.raises(InputError, match="not named as carbon"):
        download(data, {"stocks": "0-30", "carbon": target, "density": "1.2"})


def test_each_survey_and_field_takes_its_own_rows_of_a_density_sheet(data):
    for field, day in (("north", "2026-05-01"), ("north", "2030-05-01"), ("south", "2026-05-01")):
        add_core(data, "c1", {(0, 30): 2}, field=field, day=day)
    for column, first, second in (("date", "2026-04-28", "2030-05-09"), ("survey", "2026", "2030")):
        rows = f"c1,North,{first},0,30,1.0\nc1,north,{second},0,30,1.5\nc1,south,{first},0,30,1.2\n"
        (data / "density.csv").write_text(f"core,field,{column},top_cm,bottom_cm,bulk_density_g_cm3\n{rows}")
        assert sorted(table(data, f"{STOCKS} density.csv", "field", "date", "stock_t_ha")) == [
            ("north", "2026-05-01", "60"),
            ("north", "2030-05-01", "90"),
            ("south", "2026-05-01", "72"),
        ]


def test_a_density_sheets_dates_are_read_only_where_they_settle_something(data):
    add_core(data, "c1", {(0, 30): 2})
    sheet = "core,date,top_cm,bottom_cm,bulk_density_g_cm3\nc1,1/5/26,0,10,1.2\nc1,2/5/26,10,30,1.2\n"
    (data / "density.csv").write_text(sheet)
    assert table(data, f"{STOCKS} density.csv", "stock_t_ha") == [("72",)]
    (data / "density.csv").write_text(sheet + "c1,1/5/21,0,30,1.5\n")
    assert "write them as 2026-05-31" in refusal(*f"results {STOCKS} density.csv --data .".split())


def test_the_logs_own_densities_stones_and_lab_values_need_no_option(data):
    for day in ("2026-05-01", "2030-05-01"):
        add_core(data, "c1", {(0, 10): 2, (10, 30): 2}, field="north", day=day, units={"oc_pct": "%"})
    (data / "lab.csv").write_text(
        "core,field,survey,top_cm,bottom_cm,bulk_density_g_cm3,stones_vol_pct,oc_pct\n"
        "c1,north,2026,0,30,1.0,,3\nc1,north,2030,0,30,1.5,20,\n"
    )
    run("lab", "add", "lab.csv", "--unit", "oc_pct=%", "--data", data)
    columns = "stock_t_ha", "stock_t_ha_lab", "esm_stock_t_ha"
    assert table(data, "--stocks 0-30 --carbon oc_pct", *columns) == [("60", "90", "60"), ("72", "", "60")]
    assert table(data, "--means 0-30 --survey 2026", "oc_pct", "oc_pct_lab") == [("2", "3")]
    for _ in range(2):  # The second time, it replaces its own.
        run("results", "--stocks", "0-30", "--carbon", "oc_pct", "--data", data, "-o", "stocks.csv")
        run("results", "--means", "0-30", "--data", data, "-o", "means.csv")
    report = run("results", "--format", "html", "--data", data).stdout
    assert "Lab 3.00" in report
    assert report.count('<circle class="lab"') == 1


@pytest.mark.parametrize("reference", ["", "--reference loose", "--reference-mass 3600"])
def test_compaction_raises_the_fixed_depth_stock_but_not_the_equivalent_mass_one(compacted, reference):
    columns = "stock_t_ha", "esm_stock_t_ha", "esm_stock_t_ha_low", "esm_bottom_cm", "fine_earth_t_ha"
    assert table(compacted, f"{STOCKS} density.csv {reference}", *columns) == [
        ("72", "72", "54", "30", "3600"),
        ("79.2", "72", "54", "25", "4320"),
    ]


def test_a_core_too_short_for_the_reference_mass_gives_nothing(compacted):
    assert table(compacted, f"{STOCKS} density.csv --reference pressed", "esm_stock_t_ha", "missing") == [
        ("", "by equivalent mass, no bulk densities below 30 cm"),
        ("79.2", ""),
    ]


def test_a_practice_core_never_sets_the_mass_for_real_ones(compacted):
    add_core(compacted, "practice", {(0, 30): 2}, emulated=True)
    (compacted / "density.csv").write_text(SHEET + ",0,30,0.5\n")
    options = f"{STOCKS} density.csv --core pressed --core practice"
    assert table(compacted, options, "esm_stock_t_ha") == [("72",), ("30",)]


def test_two_surveys_of_a_field_are_put_on_the_same_mass(data):
    add_core(data, "peat", {(0, 30): 40}, field="bog")
    add_core(data, "loose", {(0, 30): 2}, field="north")
    add_core(data, "no unit", {(0, 30): 2}, field="north", units={"carbon": None})
    add_core(data, "pressed", {(0, 25): 2, (25, 40): 1}, field="north", day="2030-05-01")
    (data / "density.csv").write_text(SHEET + "peat,0,30,0.1\n")
    for choice in ("--since 2030-01-01", "--core pressed", "--core pressed --reference loose"):
        rows = table(data, f"{STOCKS} density.csv {choice}", "core", "esm_stock_t_ha", "esm_reference")
        assert rows == [("pressed", "72", "core loose")]


@pytest.mark.parametrize(("logged", "in_sheet"), [("007", "7"), ("north-01", "North 1")])
def test_a_core_spelt_another_way_does_not_get_the_density_of_the_rest(data, logged, in_sheet):
    add_core(data, logged, {(0, 30): 2})
    (data / "density.csv").write_text(f"{SHEET},0,30,1\n{in_sheet},0,30,1.5\n")
    said = refusal(*f"results {STOCKS} density.csv --data .".split())
    assert f"has rows for core {in_sheet}, but none for {logged}" in said


def test_units_stones_and_predicted_density(data):
    add_core(data, "A", {(0, 30): (20, 1200)}, units={"carbon": "g/kg", "bd": "kg/m3"})
    [(stock, assumed)] = table(data, f"{STOCKS} bd --stones 25", "stock_t_ha", "assumptions")
    assert stock == "54"
    assert "stones (25 % by volume) are taken as exact" in assumed


def test_a_sheet_as_a_european_spreadsheet_saves_it(data):
    add_core(data, "007", {(0, 30): 2})
    lines = (
        "Field 3;;;;",
        "Core;Top cm;Bottom cm;bulk_density_g_cm3;stones_vol_pct",
        "007;0;30;1,2;50",
        ";;;;",
    )
    (data / "density.csv").write_text("\r\n".join(lines), "utf-8-sig")
    assert table(data, f"{STOCKS} density.csv", "stock_t_ha") == [("36",)]


def test_one_unit_may_be_spelt_in_several_ways(data):
    for name, unit in {"A": "g/kg", "B": "g kg-1"}.items():
        add_core(data, name, {(0, 30): 20}, units={"carbon": unit})
    assert table(data, f"{STOCKS} 1.2", "stock_t_ha") == [("72",), ("72",)]


@pytest.mark.parametrize("name", ["Stones", "Gravel %", "Coarse fragments"])
def test_stones_in_an_undeclared_unit_are_not_ignored(compacted, name):
    (compacted / "density.csv").write_text(
        f"core,top_cm,bottom_cm,bulk_density_g_cm3,{name}\n,0,30,1.2,0.3\n"
    )
    options = f"results {STOCKS} density.csv --data .".split()
    assert "needs one column stones_vol_pct" in refusal(*options)


@pytest.mark.parametrize(
    ("unit", "options", "words"),
    [
        (None, f"{STOCKS} 1.2", "carbon has no declared unit"),
        ("pH", f"{STOCKS} 1.2", "no unit of carbon"),
        ("%", f"{STOCKS} carbon", "no unit of bulk density"),
        ("%", f"{STOCKS} 1200", "give 0.01 to 2.65, in g/cm3"),
        ("%", f"{STOCKS} nan", "cannot be nan"),
        ("%", f"{STOCKS} 1,2", "give a number, a CSV file or a target"),
        ("%", f"{STOCKS} 1.2 --stones 100", "stones cannot be 100"),
        ("%", f"{STOCKS} 1.2 --reference B", "no core named B"),
        ("%", f"{STOCKS} 1.2 --reference-mass 0", "a mass such as 3600"),
        ("%", f"{STOCKS} 1.2 --means 0-30", "holds one table"),
        ("%", f"{STOCKS} density.csv", "line 2: more cells than the header"),
        ("%", "--stocks 0-30 --carbon soc --bulk-density 1", "no target 'soc'"),
        ("%", "--stocks 0-30 --carbon carbon", "have no bulk density"),
        ("%", "--stocks 0-30 --bulk-density 1", "need both"),
        ("%", f"{STOCKS} 1.2 --carbon-factor 1.72", "such as 0.58"),
        ("%", "--means 30-0", "cannot read the intervals"),
    ],
)
def test_refusals(data, unit, options, words):
    add_core(data, "A", {(0, 30): 2}, units={"carbon": unit})
    (data / "density.csv").write_text("core,top_cm,bottom_cm,bulk_density_g_cm3\nA,0,30,1,2\n")
    assert words in refusal("results", *options.split(), "--data", data)


@given(
    st.lists(st.tuples(st.integers(1, 40), st.floats(0.2, 2), st.floats(0, 0.1)), min_size=1),
    st.floats(1, 1.3),
)
def test_squeezing_a_core_never_changes_its_equivalent_mass_stock(layers, squeeze):
    def column(by):
        carbon, density, top = [], [], 0
        for thickness, mass, share in layers:
            depth = Depth(round(top / by, 6), round((top := top + thickness) / by, 6))
            carbon.append((depth, Estimate(share, share, share)))
            density.append((depth, mass * by))
        return SoilColumn(carbon, FineEarth(density, [(EVERY_DEPTH, 0.1)])), top

    (loose, bottom), (pressed, _) = column(1), column(squeeze)
    interval = Depth(bottom / 4, bottom * 0.9)
    _, same_soil = pressed.equivalent_mass(loose.mass_span(interval))
    expected = loose.fixed_depth(interval).estimate.value
    assert same_soil.estimate.value == pytest.approx(expected, abs=1e-2)


def test_a_field_is_one_however_it_is_typed(compacted):
    for name, field in {"pressed": "Łąka  north", "loose": "łĄka North", "other": "Laka north"}.items():
        add_core(compacted, name, {(0, 25): 2, (25, 30): 2}, field=field)
    with read_log(compacted) as log:
        assert log.fields() == ["Laka north", "Łąka  north"]
    with open_export(compacted, Selection(fields=("łąka north",))) as export:
        assert [profile.core.name for profile in export.profiles()] == ["pressed", "loose"]
    add_core(compacted, "new", {(0, 30): 2}, field="ŁĄKA NORTH")
    (compacted / "density.csv").write_text(SHEET + ",0,30,1.5\n")
    assert table(compacted, f"{STOCKS} density.csv --core new", "esm_reference") == [("core loose",)]


def test_means_and_stocks_need_no_log():
    measured = {Depth(0, 10): 30.0, Depth(10, 30): 15.0}
    layers = [
        Layer(depth, {"soc": Estimate(*[value] * 3)}, {"soc": "g/kg"}) for depth, value in measured.items()
    ]
    profile = Profile(Core("pit 1", field="north", position=Position(52.5, -1.25)), layers)

    def only_row(table):
        [row] = table.rows_of(profile)
        return dict(zip(table.header, row.cells, strict=True))

    mean = only_row(Means([Depth(0, 30)]).table(["soc"]))
    assert [mean[name] for name in ("core", "soc", "latitude", "date")] == ["pit 1", 20, 52.5, None]
    stock = only_row(StockSurvey(stock_options("0-30", "soc", 1.2), ["soc"], [profile]).table())
    assert stock["stock_t_ha"] == stock["esm_stock_t_ha"] == pytest.approx(72)

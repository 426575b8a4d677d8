"""`lab add`, `lab list` and `lab withdraw`"""

import json
from pathlib import Path

import pandas as pd
import pytest

import soilprobe
from soilprobe_edge.log.reader import read_log
from soilprobe_edge.results.export import Selection
from tests.edge.probes import results, sql
from tests.edge.results.logs import add_core, table
from tests.export.lab.seasons import add, lab_column, listed, refused, sheet
from tests.export.library.saving import workbook
from tests.support import refusal, run

DATA = Path("data")
HEAD = "core,top_cm,bottom_cm"
PLAIN = f"{HEAD},carbon\nA,0,10,2.5\nB,10,20,1.25\n"
AS_PLAIN = ["2.5", "", "", "1.25"]


@pytest.fixture(autouse=True)
def two_cores(in_own_folder):
    for name in "AB":
        add_core(DATA, name, {(0, 10): 2, (10, 20): 1}, field="north")


def test_results_have_the_labs_values_beside_the_probes():
    assert "2 samples of carbon (%)" in add(
        PLAIN, "--method", "carbon=dry combustion", "--laboratory", "Soil lab"
    )
    assert results(DATA, "carbon", "carbon_lab") == list(zip("2121", AS_PLAIN, strict=True))
    assert listed("name", "state", "samples", "units", "methods", "lab") == [
        ("lab.csv", "stands", "2", "carbon=%", "carbon=dry combustion", "Soil lab")
    ]
    for _ in range(2):
        run("results", "-o", "out.csv")
    typed = Path("out.csv").read_text().replace("lab_units", "clay_lab").replace("lab_notes", "ph_lab")
    assert "holds more than earlier results" in refusal("results", "-o", sheet(typed, "out.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "Client ID:;77\n\nCore;Top (cm);Bottom (cm);Lab no;Carbon (%);Colour\n"
        "a;0;10;101;2,5;10YR\nB;10;20;102;1,25;dark\nTotal;;;;3,75;\n",
        "Sample ID,Carbon\nA 0-10,2.50\nb 10-20,1.25\nblank,0.01\n",
        "Sample,Depth,Carbon\n,cm,%\nA,0-10,2.5\nB,10 - 20 cm,1.25\n",
        "core,upper,lower,analyte,result,unit\nB,10,20,Carbon,1.25,%\nA,0,10,Carbon,2.5,%\nA,0,10,Class,loam,\n",
        f"{HEAD},carbon,carbon_low,carbon_high,carbon_lab\nA,0,10,2,1,3,2.5\nB,10,20,1,0,2,1.25\n",
        f"{HEAD},carbon,carbon\nA,0,10,,2.5\nA,10,20,,n/a\nB,0,10,,#DIV/0!\nB,10,20,,1.25\n",
        f"date,{HEAD},carbon\n46143,A,0 cm,10 cm,2.5\n1 May 2026,B,10cm,20cm,1.25\nTotal,,10,30,3.75\n",
    ],
    ids=["european", "ids", "units row", "long", "from results", "column added", "typed"],
)
def test_a_sheet_gives_the_same_batch_however_it_is_laid_out(text):
    add(text, name="theirs.csv")
    assert lab_column() == AS_PLAIN
    assert "nothing was added" in add(PLAIN)
    assert len(listed("batch")) == 1


def test_a_later_batch_stands_until_it_is_withdrawn():
    add(PLAIN)
    assert "in place of an earlier batch's values: carbon of A 0-10" in add(
        f"{HEAD},carbon\nA,0,10,3\n", name="2.csv"
    )
    assert lab_column() == ["3", "", "", "1.25"]
    run("lab", "withdraw", "2.csv", "--reason", "wrong bag")
    assert lab_column() == AS_PLAIN
    assert "withdrawn: bring it back" in refused(f"{HEAD},carbon\nA,0,10,3\n")
    run("lab", "withdraw", listed("batch")[1][0], "--undo")
    assert lab_column()[0] == "3"
    assert "there is no batch 3.csv" in refusal("lab", "withdraw", "3.csv")


def test_a_correction_replaces_the_whole_batch_and_can_be_reversed():
    add(PLAIN)
    for _ in range(2):
        add(f"{HEAD},carbon\nA,10,20,1.5\n", "--corrects", "lab.csv", name="new.csv")
    assert lab_column() == ["", "1.5", "", ""]
    (_, first), (second, _) = listed("batch", "state")
    assert first == f"corrected by {second}"
    add(PLAIN, "--corrects", second)
    assert lab_column() == AS_PLAIN


def test_one_bad_file_keeps_all_of_them_out():
    assert "row 2: carbon has '2..5'" in refused(f"{HEAD},carbon\nA,0,10,2..5\n", sheet(PLAIN, "good.csv"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            f"{HEAD},carbon\nZ,0,10,1\n",
            [],
            "no sample of lab.csv is in the log: it has Z (row 2), and the log has A 0-10",
        ),
        (f"{HEAD},carbon\nA,0,4,1\n", [], "no sample of lab.csv holds a scanned depth"),
        (f"{HEAD},carbon\nA,0,10,\n", [], "holds no lab results"),
        ("plot,carbon\n1,2\n", [], "say what names the samples with --id or --core-depths"),
        (f"{HEAD},Carbon (g/kg)\nA,0,10,25\n", [], "in g/kg, and the log has carbon in %: give --convert"),
        (f"{HEAD},carbon_g_kg\nA,0,10,25\n", [], "in g/kg, and the log has carbon in %"),
        (PLAIN, ["--unit", "carbon=t/ha"], "keep it apart with --rename carbon=NAME"),
        (f"{HEAD},carbon\nA,0,10,250\n", [], "row 2: carbon has '250', which is impossible in %"),
        (f"{HEAD},bulk density\nA,0,10,1300\n", [], "impossible in g/cm3"),
        (PLAIN, ["--unit", "carbno=%"], "--unit names carbno"),
        (
            f"{HEAD},carbon,date\nA,0,10,1,2025-05-01\n",
            [],
            "it is of (2025-05-01), and the scans are of (field north, survey 2026)",
        ),
        (f"{HEAD},carbon,survey\nA,0,10,1,2025\n", [], "is from another field or survey"),
        (f"{HEAD},carbon,field\nA,0,10,1,south\n", [], "is from another field or survey"),
        (f"{HEAD},carbon\nA,0,10,1\n,0,10,2\n", [], "row 3 names no core"),
        ("<html><body>results</body></html>", [], "holds no MODUS results"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><ModusResult>&b;</ModusResult>', [], "cannot be read as MODUS"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(text, options, message):
    assert message in refused(text, *options)


def test_another_unit_is_converted_on_request_and_suspected_where_none_is_stated():
    add_core(DATA, "C", {(0, 10): 2})
    rows = "A,0,10,25\nA,10,20,11\nB,0,10,19\nB,10,20,9\nC,0,10,21\n"
    assert "about 10 times the probe's carbon" in refused(f"{HEAD},carbon\n{rows}")
    add(f"{HEAD},carbon\n{rows}", "--unit", "carbon=g kg-1", "--convert")
    assert lab_column() == ["2.5", "1.1", "1.9", "0.9", "2.1"]


def test_limits_bulked_samples_and_replicates_are_told_apart_from_plain_values():
    said = add(f"{HEAD},carbon,P\nA,0,20,1.5,<2\nB,0,10,2.0,8\nB,0,10,2.1,30\nB,10,20,n.d.,9\n")
    assert "averaged over a sample's rows: B 0-10" in said
    assert "left out where a sample's rows disagree: P of B 0-10" in said
    bulked = "1.5", "", "P <2; carbon of 0-20 cm; P of 0-20 cm"
    assert results(DATA, "carbon_lab", "P_lab", "lab_notes") == [
        bulked,
        bulked,
        ("2.05", "", ""),
        ("", "9", "carbon n.d."),
    ]


@pytest.mark.parametrize(
    ("column", "cell"), [("survey", "2027"), ("year", "2027"), ("Sampling date", "20/05/2027")]
)
def test_namesakes_are_joined_by_field_and_survey_or_refused(column, cell):
    add_core(DATA, "A", {(0, 10): 2}, field="South")
    add_core(DATA, "A", {(0, 10): 2}, field="south", day="2027-05-01")
    assert "row 2: A could be that of (field north, survey 2026) or (field South, survey 2026)" in refused(
        PLAIN
    )
    assert "say which with --field or --survey" in refused(f"{HEAD},field,carbon\nA,0,10,south,3\n")
    add(f"{HEAD},field,{column},carbon\nA,0,10,SOUTH,{cell},3\n")
    add(PLAIN, "--field", "north")
    assert lab_column() == [*AS_PLAIN, "", "3"]


def test_twins_in_different_places_must_be_told_apart():
    for latitude in (52.0, 52.01):
        add_core(DATA, "T", {(0, 10): 2}, at=(latitude, 1.0))
    assert "cores in different places" in refused(f"{HEAD},carbon\nT,0,10,3\n")
    add(f"scan_id,carbon\n{results(DATA)[4]['scan_id']},3\n")
    assert lab_column()[4:] == ["3", ""]


def test_each_survey_has_its_own_density_and_a_field_may_share_one():
    for name in "AB":
        add_core(DATA, name, {(0, 10): 2}, field="north", day="2027-05-01")
    add(
        f"{HEAD},date,Bulk density (kg/m3),stones\n"
        "A,0,10,2026-05-01,1000,0\nA,0,10,2027-05-02,1500,10\n,0,30,2027-05-02,1200,50\n"
    )
    stocks = table(DATA, "--stocks 0-10 --carbon carbon", "core", "stock_t_ha")
    assert stocks == [("A", "20"), ("B", ""), ("A", "27"), ("B", "12")]


def test_cores_that_only_the_lab_has_are_kept_on_request_and_find_their_scans_later():
    text = f"{HEAD},latitude,longitude,carbon\nA,0,10,,,2.5\nA,60,90,,,0.2\nC,0,10,52,1,4\n"
    assert "1 row left out for naming no scanned core: C (row 4)" in add(text)
    add(text, "--unscanned", "--corrects", "lab.csv")
    run("surveys", "name", "baseline", "--until", "2026-12-31")
    with read_log(DATA) as log:
        first, _, alone = Selection(surveys=("baseline",)).profiles(log)
    assert [(layer.depth, layer.result("carbon")) for layer in first.lab] == [((0, 10), 2.5), ((60, 90), 0.2)]
    assert (alone.core.name, alone.core.field, alone.position[:2], alone.layers) == (
        "C",
        "north",
        (52, 1),
        (),
    )
    add_core(DATA, "C", {(0, 10): 3}, field="north", day="2026-05-09")
    assert lab_column()[-1] == "4"
    with read_log(DATA) as log:
        assert len(Selection().profiles(log)) == 3


def test_an_earlier_survey_may_be_the_labs_alone():
    text = f"{HEAD},field,carbon\nA,0,30,north,1.7\n"
    add(text, "--unscanned", "--survey", "2019")
    assert listed("survey", "core", "value", values=True) == [("2019", "A", "1.7")]
    assert lab_column() == [""] * 4
    assert run("surveys", "list").stdout.splitlines()[1] == "2019,north,,,0,1"


MODUS_XML = """<?xml version="1.0" encoding="UTF-8"?>
<ModusResult Version="1.0"><Event>
<EventMetaData><EventDate>2026-05-01</EventDate></EventMetaData>
<FMISMetaData><FMISProfile><Field ID="The client's 40 acres"/></FMISProfile></FMISMetaData>
<LabMetaData><LabName>Soil &amp; Water</LabName><ProcessedDate>2026-05-20T09:00:00</ProcessedDate></LabMetaData>
<EventSamples><Soil>
<DepthRefs><DepthRef DepthID="7">
<StartingDepth>4</StartingDepth><EndingDepth>8</EndingDepth><DepthUnit>in</DepthUnit></DepthRef></DepthRefs>
<SoilSample><SampleMetaData><SampleNumber>B</SampleNumber><SampleContainerID>991</SampleContainerID></SampleMetaData>
<Depths><Depth DepthID="7">
<NutrientResults>
<NutrientResult><Element>C</Element><Value>1.250</Value><ValueUnit>%</ValueUnit><ModusTestID>S-C</ModusTestID></NutrientResult>
<NutrientResult><Element>pH</Element><Value>6.5</Value><ValueUnit>none</ValueUnit></NutrientResult>
</NutrientResults>
<TextureResults><TextureResult><PercentClay>30</PercentClay>
<Density><Value>1.4</Value><Unit>g/cm3</Unit></Density></TextureResult></TextureResults>
</Depth></Depths></SoilSample>
</Soil></EventSamples></Event></ModusResult>"""


def test_modus_as_xml_and_as_json_are_one_batch():
    add(MODUS_XML, name="lab.xml")
    assert listed("lab", "analysed_on") == [("Soil & Water", "2026-05-20")]
    assert listed("core", "top_cm", "property", "value", "unit", "method", values=True) == [
        ("B", "10", "bulk_density_g_cm3", "1.4", "g/cm3", ""),
        ("B", "10", "carbon", "1.25", "%", "S-C"),
        ("B", "10", "Clay", "30", "%", ""),
        ("B", "10", "pH", "6.5", "", ""),
    ]
    measured = [
        ("C", 1.25, "%", "S-C"),
        ("pH", 6.5, "none", None),
        ("Clay", 30, "%", None),
        ("BD", 1.4, "g/cm3", None),
    ]
    keys = "Element", "Value", "ValueUnit", "ModusTestID"
    depth = {"DepthID": "1", "NutrientResults": [dict(zip(keys, one, strict=True)) for one in measured]}
    soil = {
        "DepthRefs": [{"DepthID": 1, "StartingDepth": 10, "EndingDepth": 20, "DepthUnit": "cm"}],
        "SoilSamples": [{"SampleMetaData": {"SampleNumber": "B"}, "Depths": [depth]}],
    }
    assert "nothing was added" in add(
        json.dumps({"Events": [{"EventSamples": {"Soil": soil}}]}), name="lab.json"
    )
    assert "gives its depths in cubits" in refused(MODUS_XML.replace(">in<", ">cubits<"))


def test_from_python_with_a_frame_and_a_workbook():
    frame = pd.DataFrame({"id": ["A 0-10", "nobody"], "TOC": [2.5, 1.0]})
    with pytest.warns(UserWarning) as told:
        batch = soilprobe.lab_add(frame, DATA, rename={"TOC": "carbon"}).batch[0]
    assert any("nobody" in str(warning.message) for warning in told)
    Path("lab.xlsx").write_bytes(
        workbook(Notes=[["Thank you"]], Results=[["id", "carbon"], ["B 10-20", 1.25]])
    )
    soilprobe.lab_add("lab.xlsx", DATA)
    assert soilprobe.lab_list(DATA, values=True).value.tolist() == [2.5, 1.25]
    assert soilprobe.lab.lab_withdraw(batch, DATA).state[0] == "withdrawn"
    assert soilprobe.results(DATA).carbon_lab.count() == 1
    assert sql(DATA, "SELECT count(*) FROM lab_results") == [(2,)]

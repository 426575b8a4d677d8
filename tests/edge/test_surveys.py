from datetime import date, timedelta

from hypothesis import given
from hypothesis import strategies as st

from benchmarks.crashes import SAMPLE
from soilprobe_edge.domain.survey import SurveyCalendar
from tests.edge.page.stations import open_field
from tests.edge.probes import results
from tests.edge.results.logs import add_core, table
from tests.support import csv_rows, refusal, run

DAYS = {
    "north": ["2025-12-20", "2026-01-10", "2026-05-01", "2026-06-15", "2026-10-01"],
    "South": ["2026-05-20"],
}


def farm(data):
    for field, days in DAYS.items():
        for day in days:
            add_core(data, "c1", {(0, 10): 1}, field=field, day=day)
    return data


def surveys(data):
    return [survey for (survey,) in results(data, "survey")]


def test_a_survey_is_a_visit_to_a_field_and_is_called_by_its_year(tmp_path):
    assert surveys(farm(tmp_path)) == ["2025", "2025", "2026", "2026", "2026b", "2026"]
    assert table(tmp_path, "--survey 2026B --survey 2025", "survey") == [("2025",), ("2025",), ("2026b",)]
    assert "use 2025 or 2026 or 2026b" in refusal("results", "--survey", "spring", "--data", tmp_path)
    with open_field(tmp_path) as field:
        assert "all surveys 2025 2026 2026b" in field.words("/downloads")
        assert len(csv_rows(field.client.get("/download?survey=2026").text)) == 3


@given(st.lists(st.integers(0, 800), min_size=2, max_size=12))
def test_two_days_share_a_survey_just_when_no_long_pause_lies_between(offsets):
    days = sorted(date(2025, 1, 1) + timedelta(offset) for offset in offsets)
    calendar = SurveyCalendar([], [("f", day) for day in reversed(days)])
    for number, day in enumerate(days[1:]):
        earlier = {calendar.survey_on("F", one) for one in days[: number + 1]}
        assert (calendar.survey_on("F", day) in earlier) == ((day - days[number]).days <= 60)


def test_a_name_holds_for_its_days_and_fields_until_it_is_withdrawn(tmp_path):
    before, data = surveys(farm(tmp_path)), ["--data", tmp_path]
    run("surveys", "name", "Baseline", "--until", "2026-05-31", *data)
    listed = run("surveys", "name", "limed", "--since", "2026-05-01", "--field", "south", *data).stdout
    assert surveys(tmp_path) == ["Baseline"] * 3 + ["2026", "2026b", "limed"]
    assert listed.splitlines()[1] == "Baseline,north,2025-12-20,2026-05-01,3,0"
    for name in ("baseline", "limed"):
        run("surveys", "withdraw", name, *data)
    assert surveys(tmp_path) == before
    run("surveys", "name", "baseline", "--until", "2025-12-31", *data)
    assert surveys(tmp_path)[:2] == ["baseline", "2025"]
    assert "give --since, --until or both" in refusal("surveys", "name", "all", *data)


def test_a_core_may_be_begun_in_a_survey_and_rescored_by_it(tmp_path):
    for name, more in {"A": ["--survey", "trial"], "B": []}.items():
        run("scan", "--core", name, "--depths", "0-5", "--emulate", "--yes", "--data", tmp_path, *more)
    assert surveys(tmp_path) == ["trial", str(date.today().year)]
    assert [
        row["core"]
        for row in csv_rows(run("rescore", SAMPLE, "--survey", "trial", "--data", tmp_path).stdout)
    ] == ["A"]

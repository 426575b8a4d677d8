"""A command replaces its own earlier output, and nothing else."""

from pathlib import Path

import pytest

from tests.export.libraries import saved, synthetic_table
from tests.support import refusal, run

READ = "library.csv --quantity reflectance"
FIT = f"{READ} --target clay_pct --method plsr --interval 30 --jobs 1"
COMMANDS = {
    f"train {FIT} -o m": ["m", "m.card.html"],
    f"predict trained.soilmodel {READ} -o out.csv": ["out.csv"],
    f"select {READ} -n 2 -o out.csv": ["out.csv"],
    f"select {READ} -n 2 --group core_id -o out.csv": ["out.csv"],
    f"compare {FIT} --preprocess snv --out .": ["results.csv", "report.html"],
    f"sweep {FIT} --input raw --repeats 1 --out .": ["results.csv", "report.html"],
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, synthetic_bundle):
    monkeypatch.chdir(tmp_path)
    saved(synthetic_table(30), "library.csv")
    Path("trained.soilmodel").symlink_to(synthetic_bundle)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_it_runs_again_but_keeps_a_users_file(command):
    for _ in range(2):
        run(*command.split())
    for name in COMMANDS[command]:
        Path(name).write_text("id,carbon\na,1.5\n")
        assert f"{name} is not " in refusal(*command.split())
        assert Path(name).read_text() == "id,carbon\na,1.5\n"
        Path(name).unlink()


def test_a_damaged_model_can_be_trained_again():
    Path("m.soilmodel").write_text("cut short")
    run(*f"train {FIT} -o m.soilmodel".split())
    assert "clay_pct" in run("inspect", "m.soilmodel").stdout


def test_a_name_that_promises_another_format_is_refused():
    assert "end it in .csv" in refusal(*f"predict trained.soilmodel {READ} -o out.xlsx".split())
    assert "end it in .soilmodel" in refusal(*f"train {FIT} -o out.csv".split())


def test_the_demo_keeps_a_users_results():
    Path("results.csv").write_text("id,carbon\na,1.5\n")
    assert "results.csv is not an earlier demo" in refusal("demo", "--out", ".")
    Path("results.csv").rename("model.soilmodel")
    assert "model.soilmodel is not from an earlier demo" in refusal("demo", "--out", ".")


def test_predictions_with_a_column_that_someone_added_are_kept():
    command, table = f"predict trained.soilmodel {READ} -o out.csv".split(), Path("out.csv")
    run(*command)
    table.write_text(table.read_text().replace("id,", "id,lab_carbon,"))
    assert "out.csv is not earlier predictions" in refusal(*command)


def test_an_output_in_the_folder_that_is_read_can_be_written_again():
    Path("scans").mkdir()
    Path("library.csv").rename("scans/library.csv")
    for _ in range(2):
        run(*["predict", "trained.soilmodel", "scans", "--quantity", "reflectance", "-o", "scans/out.csv"])
    assert "is not earlier" in refusal(*["predict", "trained.soilmodel", "scans", "-o", "scans/library.csv"])

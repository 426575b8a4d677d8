import shlex
from pathlib import Path

from tests.export.places.farm import cores
from tests.support import run
from tests.test_docs import examples


def test_the_manuals_commands_run(farm):
    cores().to_csv("cores.csv", index=False)
    Path("lime.csv").write_text(examples("docs/maps.md", "csv"))
    for line in (examples("docs/planning.md", "sh") + examples("docs/maps.md", "sh")).splitlines():
        run(*shlex.split(line)[1:])
    assert Path("again.gpx").read_text().count("<wpt") == 30
    assert Path("maps/North_lime_rates.shp").exists()

import shlex
from pathlib import Path

from tests.edge.probes import results
from tests.export.lab.seasons import filled_in
from tests.support import run
from tests.test_docs import examples


def test_the_examples_run_as_they_are_written(farm):
    farm.rename("season")
    for line in examples("docs/lab.md", "sh").splitlines():
        if line.startswith("#"):
            filled_in("order.csv", "results.csv")
        else:
            run(*shlex.split(line)[1:])
    exec(examples("docs/lab.md", "python"), {})
    rows = results(Path("season"), "carbon_pct_lab", "clay_pct_lab", "survey")
    carbon, clay, surveys = zip(*rows, strict=True)
    assert (sum(map(bool, carbon)), sum(map(bool, clay)), set(surveys)) == (18, 3, {"baseline", "2026"})

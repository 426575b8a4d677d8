"""The examples of the page on surveys are run as they are written."""

import shlex
from pathlib import Path

import pandas as pd
from pytest import approx

from tests.support import run
from tests.test_docs import examples


def test_the_commands_give_the_figures_that_the_page_states():
    Path("cores.csv").write_text(examples("docs/surveys.md", "csv"))
    means, *_ = (
        run(*shlex.split(line)[1:]).stdout for line in examples("docs/surveys.md", "sh").splitlines()
    )
    assert "north,oc_pct,0,30,3,2,2.1," in means
    assert list(pd.read_csv("answer.csv")["mean"][:2]) == approx([75.6, 3.6])
    assert "Mill Farm" in Path("report.html").read_text(encoding="utf-8")

import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import require

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["SCIPY_ARRAY_API"] = "1"  # Without it, one of scikit-learn's conformance checks skips itself.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where .ci/run has provided everything, a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("SOILPROBE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may skip here. {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of real libraries and R's reference values, which is not part of the repository."""
    folder = Path(os.environ.get("SOILPROBE_SHARED", Path(__file__).parents[2] / "shared"))
    require((folder / "data").is_dir(), f"real soil data is not at {folder} (set SOILPROBE_SHARED)")
    return folder


@pytest.fixture(scope="session")
def synthetic_bundle(tmp_path_factory):
    from soilprobe import train
    from soilprobe_export.library.synthetic import synthetic_library

    path = tmp_path_factory.mktemp("bundle") / "synthetic.soilmodel"
    units = {"carbon_pct": "%", "clay_pct": "%"}
    train(synthetic_library(200), list(units), method="plsr", group="core_id", units=units).save(path)
    return path

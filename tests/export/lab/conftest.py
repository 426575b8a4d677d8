import shutil

import pytest

from tests.export.lab.seasons import scan_farm


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOILPROBE_DATA", "data")


@pytest.fixture(scope="session")
def scanned_farm(tmp_path_factory):
    return scan_farm(tmp_path_factory.mktemp("farm"))


@pytest.fixture
def farm(scanned_farm, tmp_path):
    """As `data`: c1 to c4, of two depths each, in north in 2025 and 2026 and in south in 2026."""
    return shutil.copytree(scanned_farm, tmp_path / "data")

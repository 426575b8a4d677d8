import pytest

from soilprobe import read_library
from soilprobe_edge.errors import InputError
from tests.export.library.saving import written


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads text or bytes as the file s.csv, with `lab` as lab.csv, in the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def read(content, quantity="reflectance", lab=None, **options):
        written(tmp_path / "s.csv", content)
        if lab is not None:
            options["lab"] = written(tmp_path / "lab.csv", lab).name
        return read_library("s.csv", quantity, **options)

    return read


@pytest.fixture
def refused(read):
    def refused(*arguments, **options):
        with pytest.raises(InputError) as error:
            read(*arguments, **options)
        return str(error.value)

    return refused

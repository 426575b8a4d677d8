import pytest

from tests.sshd import SSHD, Probes, running_sshd
from tests.support import require


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    require(SSHD, "OpenSSH is not installed, or this account has no login shell")
    with running_sshd(keys := tmp_path_factory.mktemp("keys")) as port:
        yield keys, port


@pytest.fixture
def probes(sshd, tmp_path):
    return Probes(tmp_path, *sshd)

"""One request to a probe through the system's OpenSSH client, so the user's config, agent and known hosts apply."""

import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from soilprobe_edge.errors import InputError, SoilprobeError
from soilprobe_edge.link import GREETING, VERSIONS, CutShortError, Message, receive, send
from soilprobe_edge.tables import format_cell

# ssh may hand a host's name to a local shell, through ProxyCommand.
_HOST = re.compile(r"[\w\[][\w.@:%\[\]/-]*")
# A probe that goes out of range is given up after a minute, not after TCP's hours.
_OPTIONS = ("-T", "-o", "ConnectTimeout=30", "-o", "ServerAliveInterval=15", "-o", "ServerAliveCountMax=4")
_NOT_FOUND = 127
_LAST_WORDS_S = 5

_IF_DROPPED = {
    "install": "the probe has the old model or the new one, whole; push again",
    "rollback": "see whether it went back with `soilprobe models list` there",
    "add": "the probe has all of the records or none; push again",
    "entries": "what arrived is kept; pull again for the rest",
}


class RemoteError(SoilprobeError):
    """A probe could not be reached, or refused."""


@dataclass
class Remote:
    host: str
    ssh_config: Path | None = None
    data: str | None = None
    """The probe's data folder, if not its usual one."""
    command: str = "soilprobe"
    warnings: list[str] = field(default_factory=list, init=False)
    """What the probe had to say of itself with its answers."""

    def __post_init__(self) -> None:
        if not _HOST.fullmatch(self.host):
            raise InputError(f"{self.host!r} is not a host: give NAME or USER@NAME, as for ssh")

    def ask(self, action: str, **details: object) -> Generator[Message, None, None]:
        """Names travel in the request, so the remote shell sees only the command."""
        with (
            tempfile.TemporaryFile() as complaints,
            subprocess.Popen(
                self._ssh(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=complaints
            ) as ssh,
        ):
            assert ssh.stdin and ssh.stdout
            greeted = False
            try:
                # If the probe stops listening, its answer says why.
                with suppress(OSError), ssh.stdin:
                    send(
                        ssh.stdin,
                        {"version": VERSIONS[action], "action": action, "data": self.data, **details},
                    )
                greeted = GREETING in ssh.stdout
                while "done" not in (message := receive(ssh.stdout)):
                    if "error" in message:
                        raise RemoteError(format_cell(message["error"]))
                    yield message
                self.warnings = list(dict.fromkeys([*self.warnings, *map(format_cell, message["warnings"])]))
            except CutShortError:
                _let_end(ssh)
                said = _last_lines(complaints)
                raise RemoteError(
                    f"the link dropped{f' ({said})' if said else ''}: {_IF_DROPPED[action]}"
                    if greeted
                    else self._why_unreached(ssh.returncode, said)
                ) from None
            finally:
                ssh.stdout.close()
                _let_end(ssh)

    def _ssh(self) -> list[str]:
        if (ssh := shutil.which("ssh")) is None:
            raise RemoteError("there is no ssh on this computer: install the OpenSSH client")
        config = ("-F", str(self.ssh_config)) if self.ssh_config else ()
        return [ssh, *config, *_OPTIONS, "--", self.host, shlex.join([self.command, "answer"])]

    def _why_unreached(self, status: int | None, said: str) -> str:
        if status == _NOT_FOUND:
            return f"the probe has no {self.command!r}: run pi/setup.sh there, or give its path as `command`"
        if "Host key verification failed" in said:
            return f"its host key is unknown or has changed: check it with `ssh {self.host}`, then try again"
        return f"no answer ({said or 'ssh gave no reason'}): check that `ssh {self.host} soilprobe` works"


def _let_end(ssh: subprocess.Popen[bytes]) -> None:
    try:
        ssh.wait(_LAST_WORDS_S)
    except subprocess.TimeoutExpired:
        ssh.terminate()


def _last_lines(stream: IO[bytes]) -> str:
    stream.seek(0)
    return format_cell(" ".join(stream.read().decode(errors="replace").strip().splitlines()[-2:]))

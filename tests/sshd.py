"""A real sshd on loopback, for the tests and the season's benchmark.

Its keys, its config and the client's are made here, and the user's are never read.
"""

import os
import pwd
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

_CAN_LOG_IN = Path(pwd.getpwuid(os.getuid()).pw_shell).name not in ("nologin", "false")
SSHD = _CAN_LOG_IN and shutil.which("ssh") and shutil.which("sshd", path="/usr/sbin")


@dataclass
class Probes:
    """Each host name is a probe whose data folder has that name."""

    folder: Path
    keys: Path
    port: int

    def add(self, host, *settings, data=None):
        lines = [
            f"Host {host}",
            *settings,
            "HostName 127.0.0.1",
            f"Port {self.port}",
            f"IdentityFile {self.keys}/user",
            "IdentitiesOnly yes",
            "IdentityAgent none",
            f"UserKnownHostsFile {self.keys}/known_hosts",
            "GlobalKnownHostsFile none",
            "BatchMode yes",
            "KexAlgorithms curve25519-sha256",
            f"SetEnv SOILPROBE_DATA={data or self.folder / host}",
        ]
        with (self.folder / "ssh_config").open("a") as config:
            config.write("\n".join(lines) + "\n")
        return data or self.folder / host

    def dropping(self, data, direction, after):
        """The name of another way to a probe, which fails after this many bytes."""
        relay = [
            sys.executable,
            Path(__file__).parent / "export/remote/relay.py",
            self.port,
            direction,
            after,
        ]
        self.add(host := f"{direction}-{after}", f"ProxyCommand {shlex.join(map(str, relay))}", data=data)
        return host

    @property
    def option(self):
        return f"--ssh-config={self.folder}/ssh_config"


@contextmanager
def running_sshd(keys):
    """Gives its port. `keys` is an empty folder."""
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # As root it insists on this empty folder.
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (keys / "known_hosts").write_text(f"[127.0.0.1]:{port} {(keys / 'host.pub').read_text()}")
    (keys / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {keys}/host
        AuthorizedKeysFile {keys}/user.pub
        AuthenticationMethods publickey
        PidFile none
        UsePAM no
        StrictModes no
        DisableForwarding yes
        AcceptEnv SOILPROBE_DATA
        SetEnv PATH={Path(sys.executable).parent}:{os.defpath} HOME={keys}
    """)
    words = [SSHD, "-D", "-E", keys / "sshd.log", "-f", keys / "sshd_config"]
    with subprocess.Popen(words) as server:
        try:
            while not _listens(port):
                assert server.poll() is None, (keys / "sshd.log").read_text()
                time.sleep(0.02)
            yield port
        finally:
            server.terminate()


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0

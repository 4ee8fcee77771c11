"""An OpenSSH server on a free loopback port, with keys made for the run."""

import contextlib
import getpass
import socket
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from support.programs import IS_ROOT, free_port, run, wait_until


@dataclass
class Sshd:
    port: int
    # An ssh_config in which the host `db1` is this server.
    client_config: Path


def make_key(path: Path, kind: str = "ed25519") -> str:
    """Returns the public half."""
    run("ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "", "-f", path)
    return path.with_suffix(".pub").read_text().strip()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(directory: Path) -> Iterator[Sshd]:
    directory.mkdir()
    port = free_port()
    host_key = make_key(directory / "host")
    (directory / "authorized_keys").write_text(make_key(directory / "client") + "\n")
    (directory / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key}\n")
    (directory / "sshd_config").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {directory}/host
        AuthorizedKeysFile {directory}/authorized_keys
        AuthenticationMethods publickey
        PidFile none
        StrictModes no
        UsePAM {"yes" if IS_ROOT else "no"}
    """)
    (directory / "ssh_config").write_text(f"""
        Host db1
          HostName 127.0.0.1
          Port {port}
          User {getpass.getuser()}
          IdentityFile {directory}/client
          IdentityAgent none
          UserKnownHostsFile {directory}/known_hosts
          BatchMode yes
    """)
    if IS_ROOT:
        Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
    log = directory / "log"
    command = ["/usr/sbin/sshd", "-D", "-f", f"{directory}/sshd_config", "-E", str(log)]
    with subprocess.Popen(command) as sshd:
        try:
            wait_until(lambda: sshd.poll() is not None or is_listening(port), "sshd listens")
            if sshd.poll() is not None:
                raise RuntimeError(log.read_text())
            yield Sshd(port, directory / "ssh_config")
        finally:
            sshd.terminate()

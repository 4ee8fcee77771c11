"""`barge restore --instant`, running in the background."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from support.instances import Instance
from support.programs import BARGE, run, wait_until


def barge_mounts(directory: Path) -> list[str]:
    lines = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    return [line[1] for line in lines
            if line[2] == "fuse.barge" and Path(line[1]).is_relative_to(directory)]


class InstantRestore:
    """`server` is only for connecting, since barge starts it."""

    def __init__(self, directory: Path, sockets: Path, *options: str) -> None:
        self.directory = directory
        self.server = Instance(sockets)
        self.output = self.server.sockets / "barge.log"
        self.command = [str(BARGE), "restore", "--instant", "-D", str(directory), "--set",
                        "listen_addresses=", "--set",
                        f"unix_socket_directories={self.server.sockets}", *options]
        self.process: subprocess.Popen[bytes] | None = None

    def launch(self, *options: str) -> "InstantRestore":
        with self.output.open("wb") as output:
            self.process = subprocess.Popen([*self.command, *options], stdin=subprocess.DEVNULL,
                                            stdout=output, stderr=output)
        return self

    def told(self) -> str:
        return self.output.read_text()

    def wait_for(self, *texts: str) -> "InstantRestore":
        """Until barge has said one of them."""
        def has_told() -> bool:
            assert self.process is not None
            has_ended = self.process.poll() is not None
            if any(text in self.told() for text in texts):
                return True
            if has_ended:
                raise RuntimeError(f"barge has ended:\n{self.told()}")
            return False

        wait_until(has_told, f"barge says {texts}", 600, pause=0.01)
        return self

    def ready(self) -> "InstantRestore":
        return self.wait_for("its log is", "runs without barge")

    def filled(self) -> "InstantRestore":
        return self.wait_for("the fill has ended", "runs without barge")

    def end(self, number: signal.Signals | None = None) -> int:
        assert self.process is not None
        if number is not None:
            self.process.send_signal(number)
        return self.process.wait(120)

    def server_processes(self) -> list[int]:
        """The postmaster comes first."""
        postmasters = subprocess.run(["pgrep", "-f", f"postgres -D {self.directory}( |$)"],
                                     capture_output=True, text=True).stdout.split()
        table = [line.split() for line in run("ps", "-eo", "pid=,ppid=").splitlines()]
        return [int(pid) for pid in postmasters + [pid for pid, up in table if up in postmasters]]

    def kill_all(self) -> None:
        """kill -9 of barge and of the server, which is stopped first so that it starts no more."""
        for pid in self.server_processes()[:1]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
        processes = self.server_processes()
        for pid in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        if self.process is not None:
            self.end(signal.SIGKILL)
        wait_until(lambda: not any(Path(f"/proc/{pid}").exists() for pid in processes),
                   "the server's processes are gone")

    def close(self, top: Path) -> None:
        self.kill_all()
        for place in barge_mounts(top):
            run("umount", "--lazy", place)

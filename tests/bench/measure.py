"""Timing commands in turns, and the rows of the table."""

import contextlib
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from support.programs import BUILD

# Prepares for one run of a command, and clears up after it. Neither is timed.
Setting = Callable[[], AbstractContextManager[object]]


@dataclass
class Bench:
    directory: Path
    rounds: int

    @contextlib.contextmanager
    def in_background(self, command: str) -> Iterator[subprocess.Popen[bytes]]:
        """Runs it in the directory, with barge on the path. At the end it must not have failed."""
        with subprocess.Popen(["bash", "-eo", "pipefail", "-c", command], cwd=self.directory,
                              env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"},
                              stdin=subprocess.DEVNULL, stdout=sys.stderr,
                              start_new_session=True) as process:
            try:
                yield process
            finally:
                if (status := process.poll()) is None:
                    os.killpg(process.pid, signal.SIGTERM)
        if status:
            raise subprocess.CalledProcessError(status, command)

    def shell(self, command: str) -> float:
        """Returns the seconds that it took."""
        start = time.monotonic()
        with self.in_background(command) as process:
            process.wait()
        return time.monotonic() - start

    def race(self, *commands: str, setting: Setting = contextlib.nullcontext) -> list[float]:
        """The median time of each command, as they take turns."""
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(self.rounds):
            for command, seconds in zip(commands, times):
                with setting():
                    seconds.append(self.shell(command))
        for command, seconds in zip(commands, times):
            print(f"  {' '.join(f'{s:.3g}' for s in seconds)} s: {command}", file=sys.stderr)
        return [statistics.median(seconds) for seconds in times]

    def time_and_peak(self, command: str, output: str = "/dev/null") -> tuple[float, float]:
        """In seconds and MiB."""
        seconds = self.shell(f"/usr/bin/time -f %M -o peak {command} >{output}")
        return seconds, self.read_peak("peak")

    def read_peak(self, name: str) -> float:
        return int((self.directory / name).read_text()) / 1024


@dataclass
class Row:
    job: str
    peer: str
    # The peer's, barge's, and their ratio.
    figures: list[str]
    required: str
    holds: bool
    # Of the jobs that the chart shows: how many times as fast barge is, and has to be.
    speeds: tuple[float, float] | None = None

    def __str__(self) -> str:
        cells = [self.job, self.peer, *self.figures,
                 self.required if self.holds else f"{self.required}: **missed**"]
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def speed_row(job: str, peer: str, peer_seconds: float, seconds: float,
              required: float = 0) -> Row:
    ratio = peer_seconds / seconds
    return Row(job, peer, [f"{peer_seconds:.3g} s", f"{seconds:.3g} s", f"{ratio:.2f}x as fast"],
               f"{required:g}x" if required else "", ratio >= required, (ratio, required))


def size_row(job: str, peer: str, peer_bytes: int, stored_bytes: int, most: float = 0) -> Row:
    ratio = stored_bytes / peer_bytes
    return Row(job, peer, [f"{peer_bytes / 1e6:.1f} MB", f"{stored_bytes / 1e6:.1f} MB",
                           f"{ratio:.3f}x the size"],
               f"at most {most:g}x" if most else "", not most or ratio <= most)


def time_row(job: str, other: str, usual: float, seconds: float, most: float) -> Row:
    ratio = seconds / usual
    return Row(job, other, [f"{usual:.3g} s", f"{seconds:.3g} s", f"{ratio:.2f}x the time"],
               f"at most {most:g}x", ratio <= most)

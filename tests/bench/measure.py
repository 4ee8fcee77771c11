"""Timing commands in turns, and the rows of the table."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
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

    def shell(self, command: str) -> float:
        """Runs it in the directory, with barge on the path, and returns the seconds it took."""
        start = time.monotonic()
        subprocess.run(["bash", "-eo", "pipefail", "-c", command], cwd=self.directory, check=True,
                       env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"},
                       stdin=subprocess.DEVNULL, stdout=sys.stderr)
        return time.monotonic() - start

    def race(self, *commands: str, setting: Setting = contextlib.nullcontext) -> list[float]:
        """The median time of each command, as they take turns."""
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(self.rounds):
            for command, seconds in zip(commands, times):
                with setting():
                    seconds.append(self.shell(command))
        for command, seconds in zip(commands, times):
            print(f"  {' '.join(f'{s:.2f}' for s in seconds)} s: {command}", file=sys.stderr)
        return [statistics.median(seconds) for seconds in times]

    def peak_mebibytes(self, command: str) -> float:
        self.shell(f"/usr/bin/time -f %M -o peak {command}")
        return int((self.directory / "peak").read_text()) / 1024


def row(job: str, peer: str, figures: list[str], required: str, holds: bool) -> str:
    cells = [job, peer, *figures, required if holds else f"{required}: **missed**"]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def speed_row(job: str, peer: str, peer_seconds: float, seconds: float, required: float) -> str:
    ratio = peer_seconds / seconds
    return row(job, peer, [f"{peer_seconds:.1f} s", f"{seconds:.1f} s", f"{ratio:.2f}x as fast"],
               f"{required:g}x", ratio >= required)

"""Running barge as a user would."""

import json
import os
import pty
import random
import subprocess
import sys
from pathlib import Path

from support.programs import TOOLS, run


def shell(command, expect=0, prefix=(), **options):
    """Runs a bash command line in which any program of a pipe may fail it."""
    result = subprocess.run([*prefix, "bash", "-o", "pipefail", "-c", command], capture_output=True,
                            timeout=900, text=True, errors="surrogateescape",
                            stdin=subprocess.DEVNULL, **options)
    assert result.returncode == expect, result.stderr or result.stdout
    return result


def result_of(command, expect=0, **options):
    """What a command of barge says with --json."""
    return json.loads(shell(f"barge {command} --json", expect, **options).stdout)


def listed(repository="repo"):
    return [backup["id"] for backup in result_of(f"list --repo {repository}")["backups"]]


def failure(command, expect, **options):
    """The one message that a failing command prints, with its hint."""
    lines = shell(command, expect, **options).stderr.splitlines()
    assert lines[0].startswith("barge: ")
    assert [line for line in lines[1:] if not line.startswith("hint: ")] == []
    return "\n".join(lines)


def on_terminal(command, expect=0, **environment):
    """What a terminal receives, with its line ends undone."""
    controller, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    with subprocess.Popen(["bash", "-c", command], stdin=terminal, stdout=terminal, stderr=terminal,
                          env=environment) as process:
        os.close(terminal)
        received = b""
        try:
            while chunk := os.read(controller, 65536):
                received += chunk
        except OSError:  # How a terminal tells that its last user has gone.
            os.close(controller)
    assert process.returncode == expect, received
    return received.decode().replace("\r\n", "\n")


def killed_at(calls, count):
    """Each thread counts for itself, so this is the first to make that many."""
    return ["strace", "-f", "-qq", "-o", "/dev/null", "-e", f"trace={calls}",
            "-e", f"inject={calls}:signal=KILL:when={count}"]


def killed_at_sync(count):
    return killed_at("fsync,fdatasync", count)


def write_tree(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


def read_tree(root):
    return {str(path.relative_to(root)): path.read_bytes()
            for path in Path(root).rglob("*") if path.is_file()}


def noise(size, seed=1):
    return random.Random(seed).randbytes(size)


def assert_same_tree(expected, actual):
    run(sys.executable, TOOLS / "same-tree", Path(expected).absolute(), Path(actual).absolute())


def assert_same_content(expected, actual):
    shell(f"diff -r --no-dereference -x fifo {expected} {actual}")


def overwrite(path, offset, content):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(content[:max(0, Path(path).stat().st_size - offset)])


def flip_bit(path, offset):
    overwrite(path, offset, bytes([Path(path).read_bytes()[offset] ^ 1]))


def spoil(path, offset=None):
    """Damages an object beyond what its parity can heal: one bit of a frame, by default in the
    middle, and the checksums that would tell which sector it is in."""
    content, end = Path(path).read_bytes(), 0
    while True:
        is_last = content[end + 3] != 0
        end += 20 + int.from_bytes(content[end + 8:end + 12], "little")
        if is_last:
            break
    flip_bit(path, end // 2 if offset is None else offset % end)
    overwrite(path, end, bytes(len(content)))


def largest(pattern):
    return max(Path().glob(pattern), key=lambda path: path.stat().st_size)

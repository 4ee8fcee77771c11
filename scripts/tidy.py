"""usage: tidy.py BUILD_DIRECTORY

Runs clang-tidy on each source file, unless the same content has passed before. Passes are kept in
~/.cache/barge/tidy, so that every clone shares them."""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "barge" / "tidy"


@functools.cache
def includes(source: Path) -> list[Path]:
    return [ROOT / name for name in re.findall(r'^#include "(.+)"', source.read_text(), re.M)]


def with_headers(source: Path) -> list[Path]:
    found = [source]
    for file in found:
        found += [header for header in includes(file) if header not in found]
    return found


def check(build: str, version: bytes, command: dict[str, str]) -> bool:
    key = hashlib.sha256(version + command["command"].replace(str(ROOT), "").encode())
    for file in [ROOT / ".clang-tidy", *with_headers(Path(command["file"]))]:
        key.update(hashlib.sha256(file.read_bytes()).digest())
    mark = PASSES / key.hexdigest()
    if mark.exists():
        return True
    # The compiler's own warnings are the build's business, and GCC's flags are not all Clang's.
    result = subprocess.run([TIDY, "-p", build, "--quiet", "--extra-arg=-w", command["file"]],
                            capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    mark.touch()
    return True


def main(build: str) -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    commands = json.loads((Path(build) / "compile_commands.json").read_text())
    version = subprocess.check_output([TIDY, "--version"]).splitlines()[0]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(functools.partial(check, build, version), commands))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)

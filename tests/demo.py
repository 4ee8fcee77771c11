"""What `./dev run` shows: a real cluster goes through barge, and a server starts on the copy."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import postgres
from support.programs import BARGE, TOOLS, run


def clone(parent: Path, name: str, destination: Path) -> None:
    start = time.monotonic()
    with subprocess.Popen([BARGE, "create", "-q", "-C", parent, name],
                          stdout=subprocess.PIPE) as create:
        result = json.loads(subprocess.check_output(
            [BARGE, "extract", "-q", "--json", "-C", destination], stdin=create.stdout))
    if create.returncode != 0:
        sys.exit(f"barge create exited {create.returncode}")
    seconds = time.monotonic() - start
    mebibytes = result["bytes"] / 2**20
    print(f"  {result['files']:,} files and {mebibytes:.0f} MiB were on the disk after "
          f"{seconds:.2f} s: {result['files'] / seconds:,.0f} files and "
          f"{mebibytes / seconds:.0f} MiB a second")


def main(scratch: Path) -> None:
    scratch.chmod(0o755)
    print("Making a PostgreSQL cluster of 1,000 tables")
    os.environ["PGBIN"] = str(postgres.bin_directory())
    run(TOOLS / "tenant-cluster", scratch / "main", "10")
    with postgres.running(scratch / "main") as server:
        original = server.fingerprint()

    print("barge create main | barge extract -C clone")
    clone(scratch, "main", scratch / "clone")

    print("Starting a server on the copy")
    with postgres.running(scratch / "clone" / "main") as server:
        copy = server.fingerprint()
    if copy != original:
        sys.exit("the copy's rows differ from the original's")
    rows = sum(int(digest.split()[0]) for digest in copy.values())
    print(f"  all {rows:,} rows in {len(copy):,} tables are the same")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="barge-demo-") as directory:
        main(Path(directory))

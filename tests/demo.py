"""What `./dev run` shows: a real cluster is copied over SSH, and a server starts on it."""

import json
import os
import sys
import tempfile
from pathlib import Path

from support import postgres, sshd
from support.programs import BARGE, TOOLS, run


def clone(scratch: Path) -> None:
    with sshd.running(scratch / "sshd") as server:
        result = json.loads(run(BARGE, "copy", "--json", "--ssh-config", server.client_config,
                                f"db1:{scratch}/main", scratch / "clone"))
    files, mebibytes, seconds = result["files"], result["bytes"] / 2**20, result["seconds"]
    print(f"  {files:,} files and {mebibytes:.0f} MiB were on the disk after {seconds:.2f} s: "
          f"{files / seconds:,.0f} files and {mebibytes / seconds:.0f} MiB a second")


def main(scratch: Path) -> None:
    scratch.chmod(0o755)
    print("Making a PostgreSQL cluster of 1,000 tables")
    os.environ["PGBIN"] = str(postgres.bin_directory())
    run(TOOLS / "tenant-cluster", scratch / "main", "10")
    with postgres.running(scratch / "main") as server:
        original = server.fingerprint()

    print("barge copy db1:main clone    # db1 is an sshd on loopback")
    clone(scratch)

    print("Starting a server on the copy")
    with postgres.running(scratch / "clone") as server:
        copy = server.fingerprint()
    if copy != original:
        sys.exit("the copy's rows differ from the original's")
    rows = sum(int(digest.split()[0]) for digest in copy.values())
    print(f"  all {rows:,} rows in {len(copy):,} tables are the same")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="barge-demo-") as directory:
        main(Path(directory))

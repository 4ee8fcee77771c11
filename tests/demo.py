"""What `./dev run` shows: a busy server dies, and every commit that it acknowledged comes back."""

import contextlib
import json
import sys
import tempfile
import time
from pathlib import Path

from support import sshd
from support.instances import Clients, Fleet, Instance
from support.postgres import bin_directory
from support.programs import BARGE, run
from support.receivers import Receiver, make_repository


def step(what: str, command: str = "") -> None:
    print(what + (f"\n  $ {command}" if command else ""), flush=True)


def back_up(server: Instance, repository: Path, ssh: sshd.Sshd) -> None:
    result = json.loads(run(BARGE, "backup", "--json", "--repo", repository, "--via", "db1",
                            "--ssh-config", ssh.client_config, "-d", server.conninfo))
    print(f"  read {result['files']:,} files and {result['bytes_read'] / 2**20:.0f} MiB, and "
          f"stored {result['bytes_stored'] / 2**20:.1f} MiB, in {result['seconds']:.2f} s")


def main(scratch: Path, stack: contextlib.ExitStack) -> None:
    scratch.chmod(0o755)
    step("Starting PostgreSQL, and an sshd on loopback that stands for its host, db1")
    fleet = stack.enter_context(contextlib.closing(Fleet(scratch)))
    server = fleet.create("main", 16).start()
    server.sql(Clients.TABLE)
    ssh = stack.enter_context(sshd.running(scratch / "sshd"))

    step("Making a repository", "barge init --repo repo")
    repository = make_repository(scratch / "repo")
    step("Archiving as a synchronous standby", "barge wal receive --repo repo --synchronous &")
    receiver = stack.enter_context(contextlib.closing(
        Receiver(scratch, server.conninfo, repository, "--synchronous"))).ready()
    server.configure(synchronous_standby_names="barge")
    server.wait_until("bool_or(sync_state = 'sync') FROM pg_stat_replication")

    clients = Clients(server)
    clients.wait_for(500)
    step("Backing up while three clients commit", "barge backup --repo repo --via db1")
    back_up(server, repository, ssh)
    clients.wait_for(500)

    step("Killing the server and the receiver with kill -9, and deleting the data directory")
    server.kill()
    receiver.close()
    clients.stop()
    run("rm", "-r", server.directory)

    step("Counting the rows straight from the repository",
         "barge open --repo repo -- psql -c 'SELECT count(*) FROM ledger'")
    start = time.monotonic()
    count = run(BARGE, "open", "--repo", repository, "--", bin_directory() / "psql", "-XAtc",
                "SELECT count(*) FROM ledger")
    print(f"  {int(count):,} rows, in {time.monotonic() - start:.2f} s")

    step("Restoring", "barge restore --repo repo -D copy && pg_ctl -D copy start")
    run(BARGE, "restore", "--repo", repository, "-D", scratch / "copy")
    if missing := clients.missing_from(fleet.at("copy").recover()):
        sys.exit(f"{len(missing)} acknowledged rows are lost")
    print(f"  all {len(clients.acknowledged):,} acknowledged rows are there")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="barge-demo-") as name, contextlib.ExitStack() as exits:
        main(Path(name), exits)

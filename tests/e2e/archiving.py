"""Checking what a repository has of a server's WAL."""

import json
import re
import shutil
import struct
from pathlib import Path

from driving import shell
from support.programs import wait_until
from support.receivers import wait_for_flush


def fill(server, mebibytes):
    """Writes about this much WAL in one transaction."""
    server.sql("INSERT INTO ledger (filler) SELECT repeat(md5(i::text), 28) "
               f"FROM generate_series(1, {int(mebibytes * 1000)}) i")


def switch(server):
    """Returns the name of the segment that it ends, or that has just ended."""
    last = int(server.value("SELECT pg_switch_wal() - '0/0'")) - 1
    return server.value(f"SELECT pg_walfile_name('{last >> 32:X}/{last % 2**32:X}')")


def of_a_newer_version(path):
    segment = bytearray(path.read_bytes())
    for offset in range(0, len(segment), 8192):
        if segment[offset + 1] == 0xD1:
            struct.pack_into("=H", segment, offset, 0xD11F)
    return segment


def make_synchronous(server, receiver):
    receiver.ready()
    server.configure(synchronous_standby_names="barge")
    server.wait_until("bool_or(sync_state = 'sync') FROM pg_stat_replication")
    return receiver


def start_pushing(server, repository, options=""):
    server.stop()
    server.configure(archive_mode="on", archive_command=(
        f"{shutil.which('barge')} wal push --repo {repository} {options} %p")).start()


def push_all(server):
    """Ends its segment, and waits until that is archived."""
    ready = server.directory / "pg_wal" / "archive_status" / f"{switch(server)}.ready"
    done = ready.with_suffix(".done")
    # A reload ends the archiver's pause after a failure.
    wait_until(lambda: server.sql("SELECT pg_reload_conf()") and done.exists(), "it is archived",
               pause=0.1)


def prepare_recovery(copy, repository, options="", **settings):
    (copy.directory / "recovery.signal").touch()
    return copy.configure(
        restore_command=f"{shutil.which('barge')} wal get --repo {repository} {options} %f %p",
        recovery_target_action="promote", synchronous_standby_names="", **settings)


def recover(fleet, base, repository, **settings):
    """A server on a copy of `base`, after it has replayed all that `wal get` gives."""
    copy = fleet.copy(base.directory, f"copy{len(fleet.instances)}")
    return prepare_recovery(copy, repository, **settings).recover()


def stored_objects(repository):
    return sorted(Path(repository).glob("wal/0*/*/*"), key=lambda path: path.name)


def stored_segments(repository):
    return sorted({path.name[:24] for path in stored_objects(repository)})


def assert_archive_is_the_servers(server, repository, first):
    """From the segment `first` to the present one. The server must have kept them."""
    last = switch(server)
    wait_for_flush(server)
    names = [path.name for path in sorted((server.directory / "pg_wal").iterdir())
             if re.fullmatch("[0-9A-F]{24}", path.name) and first <= path.name <= last]
    assert names[0] == first
    for name in names:
        shell(f"barge wal get --repo {repository} {name} fetched && "
              f"cmp fetched {server.directory}/pg_wal/{name}")
    return names


def commits(repository, options=""):
    result = shell(f"barge wal log --json --repo {repository} {options}")
    return json.loads(result.stdout)["commits"]

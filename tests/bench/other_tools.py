"""A first backup and its restore, beside restic and pg_basebackup."""

import contextlib
import itertools
import shlex
from collections.abc import Iterator

from bench import workloads
from bench.backups import running_contest
from bench.measure import Bench, Row, size_row, speed_row
from support import disks, postgres

RESTIC = "RESTIC_PASSWORD=bench restic -q --cache-dir contest/cache -r contest/other-restic"
PLACES = ["other-restic", "other-core", "barge"]


def against_other_tools(bench: Bench) -> Iterator[Row]:
    """restic knows nothing of PostgreSQL, so it only copies the files of the idle server."""
    @contextlib.contextmanager
    def cold() -> Iterator[None]:
        place, prepare = next(turns)
        bench.shell(f"rm -rf contest/{place}; {prepare}; sync")
        disks.drop_caches()
        yield

    turns = itertools.cycle(zip(PLACES, [f"rm -rf contest/cache; {RESTIC} init", ":",
                                         "barge init -qr contest/barge"]))
    names = ["restic", "`pg_basebackup` 18"]
    with running_contest(bench) as contest:
        contest.server.configure(archive_command="true")
        *backups, backup = bench.race(
            f"{RESTIC} backup --compression fastest --read-concurrency 8 --no-scan"
            " --exclude pg_wal contest/main",
            f"{postgres.bin_directory_of(18)}/pg_basebackup -c fast -Ft -Z client-zstd:1"
            f" -D contest/other-core -d {shlex.quote(contest.server.conninfo)}",
            contest.backup, setting=cold)
        *sizes, size = (workloads.bytes_below(contest.home / place) for place in PLACES)
        *restores, restore = bench.race(
            f"{RESTIC} restore latest --target out; sync -f out",
            "zstd -dc contest/other-core/base.tar.zst | tar x -C out;"
            " tar xf contest/other-core/pg_wal.tar -C out/pg_wal; sync -f out",
            "barge restore -qr contest/barge -D out/main", setting=contest.empty_disk)
    for name, peer_backup, peer_size, peer_restore in zip(names, backups, sizes, restores):
        yield speed_row("first `backup`, tenants, cold", name, peer_backup, backup)
        yield size_row("its size", name, peer_size, size)
        yield speed_row("`restore`, tenants", name, peer_restore, restore)


JOBS = {"other-tools": against_other_tools}

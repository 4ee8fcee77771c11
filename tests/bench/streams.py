"""backup --stream, beside pg_basebackup."""

import contextlib
import shlex
import signal
from collections.abc import Iterator

from bench import workloads
from bench.backups import running_contest
from bench.measure import Bench, Row, speed_row
from support import disks, postgres
from support.instances import Instance


def against_pg_basebackup(bench: Bench) -> Iterator[Row]:
    @contextlib.contextmanager
    def afresh() -> Iterator[None]:
        bench.shell("rm -rf contest/base contest/barge; barge init -q -r contest/barge; sync")
        if cache == "cold":
            disks.drop_caches()
        else:
            bench.shell("tar c contest/main/base | cat >/dev/null")
        yield

    with running_contest(bench) as contest:
        contest.server.configure(archive_command="true")
        peers = [f"{postgres.bin_directory()}/pg_basebackup -c fast -Ft -D contest/base"
                 f" -d {shlex.quote(contest.server.conninfo)} --compress={side}-zstd:1"
                 for side in ("client", "server")]
        for cache in ("cold", "warm"):
            *theirs, ours = bench.race(*peers, f"{contest.backup} --stream", setting=afresh)
            yield speed_row(f"first `backup --stream`, tenants, {cache}",
                            "`pg_basebackup` with zstd", min(theirs), ours, 1)


def memory(bench: Bench) -> Iterator[Row]:
    peaks = []
    for count in (200_000, 2_000_000):
        with workloads.many_files(bench, count) as name:
            server = Instance(bench.directory / name).start()
            try:
                bench.shell("rm -rf streamed; barge init -r streamed")
                peaks.append([bench.time_and_peak(
                    f"barge backup -j2 --stream -r streamed -d {shlex.quote(server.conninfo)}")[1]
                    for _ in range(2)])
            finally:
                server.stop(signal.SIGQUIT)
                bench.shell("rm -rf streamed")
    for job, few, many in zip(("first", "second"), *peaks):
        yield Row(f"peak of a {job} `backup --stream`, 2M", "on 200,000 files",
                  [f"{few:.0f} MiB", f"{many:.0f} MiB", f"{many / few:.2f}x the memory"],
                  "at most 128 MiB", many <= 128)


JOBS = {"stream": against_pg_basebackup, "stream-memory": memory}

"""Backups that the WAL guides, and their copy to a second repository."""

import contextlib
import json
import os
import random
import shlex
import signal
import statistics
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from bench import workloads
from bench.backups import PEER, PROCESS_COUNTS, Contest, running_contest
from bench.measure import Bench, Row, speed_row, time_row
from support import disks, postgres
from support.instances import Fleet, Instance
from support.receivers import Receiver, wait_for_flush

UPDATES = 2000


def update_accounts(server: Instance, generator: random.Random) -> None:
    rows = server.value("SELECT max(aid) FROM pgbench_accounts")
    with server.session() as cursor:
        for aid in generator.sample(range(1, rows), UPDATES):
            cursor.execute(f"UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = {aid}")


def update_tenants(server: Instance, generator: random.Random) -> None:
    tables = server.value("""
        SELECT array_agg(format('UPDATE %1$s SET %2$I = %2$I', c.oid::regclass, attname))
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum = 2
        WHERE relkind = 'r' AND c.oid >= 16384""")
    with server.session() as cursor:
        for statement in generator.sample(tables, UPDATES):
            cursor.execute(f"{statement} WHERE ctid = '(0,{generator.randint(1, 9)})'")


class Series:
    """Rounds of updates. After each round, each tool takes one backup from a cold cache."""

    def __init__(self, bench: Bench, server: Instance,
                 update: Callable[[Instance, random.Random], None]) -> None:
        self.bench = bench
        self.server = server
        self.update = update
        self.random = random.Random(1)
        self.backup = ("barge backup -r series --json >series.json"
                       f" -d {shlex.quote(server.conninfo)}")

    @contextlib.contextmanager
    def receiving(self) -> Iterator[None]:
        self.bench.shell("rm -rf series series-copy; barge init -r series")
        directory = self.bench.directory
        try:
            with contextlib.closing(Receiver(directory, self.server.conninfo,
                                             directory / "series")) as receiver:
                receiver.ready()
                self.bench.shell(self.backup)
                yield
        finally:
            self.bench.shell("rm -rf series series-copy series.json receiver-*.log")

    def run_round(self, *commands: str) -> list[float]:
        self.update(self.server, self.random)
        self.server.value("CHECKPOINT")
        times = []
        for command in commands:
            wait_for_flush(self.server)
            if self.server.value("SHOW archive_mode") == "on":
                self.server.wait_until(
                    "count(*) = 0 FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready'")
            disks.drop_caches()
            times.append(self.bench.shell(command))
        return times

    def race(self, *commands: str) -> list[float]:
        rounds = [self.run_round(*commands) for _ in range(self.bench.rounds)]
        print(f"  {rounds} s: {commands}", file=sys.stderr)
        return [statistics.median(times) for times in zip(*rounds)]

    def result(self) -> dict[str, Any]:
        result: dict[str, Any] = json.loads((self.bench.directory / "series.json").read_text())
        if not result["guided"]:
            raise RuntimeError(f"the backup was not guided: {result['read_all_reason']}")
        return result


def against_pgbackrest(contest: Contest, name: str, required: float,
                       times: dict[str, tuple[float, float]]) -> Iterator[Row]:
    """Notes the times of the backup and of its sync."""
    def read_row(job: str, most: float = 1) -> Row:
        read = series.result()["bytes_read"]
        return Row(job, "the cluster", [f"{size / 1e6:,.0f} MB", f"{read / 1e6:.1f} MB",
                                        f"{read / size:.2%} of it"],
                   f"at most {most:.0%}" if most < 1 else "", read <= most * size)

    bench = contest.bench
    series = Series(bench, contest.server, update_tenants if name == "tenants" else update_accounts)
    size = workloads.bytes_below(contest.server.directory / "base")
    with series.receiving():
        bench.shell(contest.peer("backup --type=full --process-max=4"))
        best = min((contest.peer(f"backup --type=incr --process-max={count}")
                    for count in PROCESS_COUNTS), key=lambda peer: series.run_round(peer)[0])
        sync = "barge sync -q -r series --to series-copy"
        bench.shell(f"{series.backup}; barge init -r series-copy; {sync}")
        peer, barge, copy = series.race(best, series.backup, sync)
        times[name] = barge, copy
        yield speed_row(f"`backup` after 2,000 updates, {name}, cold", f"{PEER} incremental", peer,
                        barge, required)
        yield read_row("read by that", 0.05 if required else 1)
        days = [series.run_round(f"NO_FAKE_STAT=1 DONT_FAKE_MONOTONIC=1 faketime -f +{day + 1}d "
                                 + series.backup)[0] for day in range(bench.rounds)]
        yield speed_row("the same with a day's share of the comparison", f"{PEER} incremental",
                        peer, statistics.median(days))
        yield read_row("read by that")


def guided_backups(bench: Bench) -> Iterator[Row]:
    times: dict[str, tuple[float, float]] = {}
    for name, workload, required in (("big", workloads.big(bench), 5),
                                     ("five times big", workloads.big(bench, 5), 15),
                                     ("tenants", workloads.tenants(bench), 0)):
        with running_contest(bench, workload) as contest:
            yield from against_pgbackrest(contest, name, required, times)
    for index, job in enumerate(("`backup` after 2,000 updates", "`sync` of that backup and WAL")):
        yield time_row(f"{job}, five times big", "on big", times["big"][index],
                       times["five times big"][index], 1.5)


def against_core(bench: Bench) -> Iterator[Row]:
    programs = postgres.bin_directory_of(18)
    with (mock.patch.dict(os.environ, TEST_PGBIN=str(programs)),
          contextlib.closing(Fleet(bench.directory)) as fleet):
        server = fleet.create("core", 16).configure(summarize_wal="on", autovacuum="off").start()
        try:
            postgres.tool("pgbench", *server.connection, "-iqs", "150", "postgres")
            series = Series(bench, server, update_accounts)
            take = (f"{programs}/pg_basebackup -d {shlex.quote(server.conninfo)} -c fast"
                    " -D core-backups/$(ls core-backups | wc -l)")
            with series.receiving():
                bench.shell(f"mkdir core-backups; {take}; {series.backup}")
                peer, barge = series.race(
                    f"{take} -i core-backups/$(ls core-backups | sort -n | tail -1)"
                    "/backup_manifest", series.backup)
                series.result()
        finally:
            server.stop(signal.SIGQUIT)
            bench.shell("rm -rf core core-socket core-backups")
    yield speed_row("`backup` after 2,000 updates, big, cold, PostgreSQL 18",
                    "`pg_basebackup --incremental`", peer, barge, 1)


JOBS = {"backup-guided": guided_backups, "backup-guided-18": against_core}

"""backup and restore of a running cluster, beside pgBackRest at its best settings."""

import contextlib
import itertools
import json
import shlex
import shutil
import signal
import statistics
import sys
from collections.abc import Iterator

from bench import starts, workloads
from bench.measure import Bench, Row, Setting, size_row, speed_row, time_row
from support import disks, postgres, releases
from support.instances import Instance
from support.programs import as_user, hand_to

PEER = "pgBackRest"
PROCESS_COUNTS = (2, 4, 8)


class Contest:
    """A running copy of a workload in `contest/main`, and a repository for each tool."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.home = bench.directory / "contest"
        shutil.rmtree(self.home, ignore_errors=True)
        self.home.mkdir()
        hand_to(postgres.USER, self.home)
        self.server = Instance(self.home / "main")
        self.backup = ("barge backup --repo contest/barge --json >contest/result"
                       f" -d {shlex.quote(self.server.conninfo)}")
        self.pgbackrest = ["pgbackrest", f"--config={self.home}/pgbackrest.conf", "--stanza=main"]

    def start(self, workload: str) -> None:
        self.bench.shell(f"cp -a {workload} contest/main;"
                         " mkdir -p contest/main/pg_wal/archive_status")
        hand_to(postgres.USER, self.home / "main" / "pg_wal")
        postgres.tool("pg_resetwal", self.server.directory)
        (self.home / "pgbackrest.conf").write_text("\n".join([
            "[global]", f"repo1-path={self.home}/peer", "repo1-bundle=y",
            "repo1-block=y", "repo1-retention-full=99", "compress-type=zst",
            "compress-level=1", "start-fast=y", "log-level-file=off", f"lock-path={self.home}/lock",
            f"spool-path={self.home}/spool", "[main]", f"pg1-path={self.server.directory}",
            f"pg1-socket-path={self.server.sockets}", ""]))
        self.server.configure(archive_mode="on", autovacuum="off",
                              archive_command=shlex.join([*self.pgbackrest, "archive-push", "%p"]))
        self.server.start()
        for name in ("peer", "barge"):
            self.empty_repository(name)

    def peer(self, arguments: str) -> str:
        return f"{shlex.join([*as_user(postgres.USER), *self.pgbackrest])} {arguments}"

    def stored_megabytes(self) -> float:
        """By barge's last backup."""
        return float(json.loads((self.home / "result").read_text())["bytes_stored"]) / 1e6

    def bytes_of_peers_backup(self) -> int:
        return workloads.bytes_below((self.home / "peer/backup/main/latest").resolve())

    @contextlib.contextmanager
    def empty_disk(self) -> Iterator[None]:
        """It is mounted on `out`. The repositories, which are the directories `peer`, `barge*` and
        `other-*`, are in the page cache."""
        with disks.loop_disk(self.bench.directory / "out", "8G") as disk:
            hand_to(postgres.USER, disk.path)
            self.bench.shell("shopt -s nullglob;"
                             " tar c contest/{peer,barge*,other-*} | cat >/dev/null; sync")
            yield

    def wait_for_archiver(self) -> None:
        self.server.wait_until(
            "count(*) = 0 FROM pg_ls_archive_statusdir() WHERE name LIKE '%.ready'")

    def move_peer(self, *settings: str) -> None:
        """To an empty repository of another kind."""
        self.wait_for_archiver()
        path = self.home / "pgbackrest.conf"
        local = f"repo1-path={self.home}/peer"
        path.write_text(path.read_text().replace(local, "\n".join(settings)))
        self.bench.shell(self.peer("stanza-create"))

    def empty_repository(self, name: str) -> None:
        self.wait_for_archiver()
        create = self.peer("stanza-create") if name == "peer" else "barge init -r contest/barge"
        self.bench.shell(f"rm -rf contest/{name}; {create}")

    def race(self, peer_arguments: str, command: str, setting: Setting,
             then: str = "") -> list[float]:
        """The peer gets the number of processes with which one trial was fastest."""
        def trial(peer: str) -> float:
            with setting():
                return self.bench.shell(peer)

        best = min((self.peer(f"{peer_arguments} --process-max={count}{then}")
                    for count in PROCESS_COUNTS), key=trial)
        return self.bench.race(best, command, setting=setting)


@contextlib.contextmanager
def running_contest(bench: Bench, workload: str = "") -> Iterator[Contest]:
    """By default on the tenants."""
    contest = Contest(bench)
    try:
        contest.start(workload or workloads.tenants(bench))
        yield contest
    finally:
        # A clean shutdown would wait for the peer's repository, which may be gone.
        contest.server.stop(signal.SIGQUIT)
        shutil.rmtree(contest.home)


def first_backup(contest: Contest) -> Iterator[Row]:
    @contextlib.contextmanager
    def cold() -> Iterator[None]:
        contest.empty_repository(next(turns))
        disks.drop_caches()
        yield

    # Each keeps its last backup, for the jobs that follow.
    turns = itertools.chain(["peer"] * len(PROCESS_COUNTS), itertools.cycle(["peer", "barge"]))
    peer, barge = contest.race("backup --type=full", contest.backup, cold)
    yield speed_row("first `backup`, tenants, cold", PEER, peer, barge, 4)
    yield size_row("its size, with parity and WAL", f"{PEER}, without its WAL",
                   contest.bytes_of_peers_backup(), workloads.bytes_below(contest.home / "barge"),
                   0.68)


def restore(contest: Contest) -> Iterator[Row]:
    bench = contest.bench
    peer, barge = contest.race(
        f"restore --pg1-path={shlex.quote(str(bench.directory))}/out/main",
        "barge restore --quiet --repo contest/barge -D out/main", contest.empty_disk)
    yield speed_row("`restore`, tenants", PEER, peer, barge, 4)


def first_query(contest: Contest) -> Iterator[Row]:
    @contextlib.contextmanager
    def cold() -> Iterator[None]:
        with disks.loop_disk(bench.directory / "out", "8G") as disk:
            hand_to(postgres.USER, disk.path)
            disks.drop_caches()
            try:
                yield
            finally:
                postgres.tool("pg_ctl", "-D", out / "main", "-m", "immediate", "stop")

    bench = contest.bench
    out = bench.directory / "out"
    as_postgres = shlex.join([*as_user(postgres.USER), "env", f"PATH={postgres.bin_directory()}"])
    place = shlex.quote(str(out))
    query = f"{as_postgres} psql -h {place} -Xqc 'CREATE TABLE first_write ()' postgres"
    # pgBackRest's copy takes queries before it has replayed its WAL.
    promoted = (f"until {as_postgres} psql -h {place} -XAtc 'SELECT pg_is_in_recovery()' postgres"
                " | grep -q f; do sleep 0.02; done")
    start = (f"{shlex.join(as_user(postgres.USER))} {postgres.bin_directory()}/pg_ctl -s -t 600"
             f" -D {place}/main -l {place}/log -o '-k {out} -c listen_addresses=' start")
    peer, barge = contest.race(
        f"restore --pg1-path={place}/main --archive-mode=off",
        "barge restore --quiet --repo contest/barge -D out/main --start --set listen_addresses="
        f" --set unix_socket_directories={place} && {query}",
        cold, then=f" && {start} && {promoted} && {query}")
    yield speed_row("`restore --start` and a first write, tenants, cold",
                    f"{PEER}'s restore and start", peer, barge, 4)
    yield from starts.against_restore(bench, "contest/barge", f"{PEER}'s restore and start", peer)


def unchanged_backup(contest: Contest) -> Iterator[Row]:
    @contextlib.contextmanager
    def warm() -> Iterator[None]:
        contest.bench.shell("sync; tar c contest/main/base | cat >/dev/null")
        yield

    peer, barge = contest.race("backup --type=incr", f"{contest.backup} --read-all", warm)
    stored = contest.stored_megabytes()
    peer_stored = contest.bytes_of_peers_backup() / 1e6
    yield speed_row("`backup --read-all`, nothing changed, warm", f"{PEER} incremental",
                    peer, barge, 2)
    yield Row("stored by that", f"{PEER} incremental, without its WAL",
              [f"{peer_stored:.1f} MB", f"{stored:.3f} MB",
               f"{stored / peer_stored:.4f}x the size"], "at most 1 MB", stored <= 1)


def backups(bench: Bench) -> Iterator[Row]:
    with running_contest(bench) as contest:
        for job in (first_backup, restore, unchanged_backup):
            yield from job(contest)


def restore_and_start(bench: Bench) -> Iterator[Row]:
    with running_contest(bench) as contest:
        bench.shell(f"{contest.peer('backup --type=full --process-max=4')}; {contest.backup}")
        contest.wait_for_archiver()
        contest.server.stop()
        yield from first_query(contest)


def against_format_1(bench: Bench) -> Iterator[Row]:
    """What the page codec, the smaller frames and the parity cost in time."""
    @contextlib.contextmanager
    def cold() -> Iterator[None]:
        program, place = next(turns)
        bench.shell(f"rm -rf {place}; {program} init -q -r {place}")
        disks.drop_caches()
        yield

    programs = [(str(releases.format_1_program()), "contest/barge-1"), ("barge", "contest/barge")]
    turns = itertools.cycle(programs)
    with running_contest(bench) as contest:
        contest.server.configure(archive_command="true")
        server = shlex.quote(contest.server.conninfo)
        jobs: list[tuple[str, str, Setting]] = [
            ("first `backup`, tenants, cold", f"backup -d {server}", cold),
            ("`restore`, tenants", "restore -D out/main", contest.empty_disk)]
        for job, command, setting in jobs:
            before, now = bench.race(*(f"{program} {command} -q -r {place}"
                                       for program, place in programs), setting=setting)
            yield time_row(job, "barge of format 1", before, now, 1.1)


def cost_to_pgbench(bench: Bench) -> Iterator[Row]:
    """Each backup is a first one, and starts again for as long as pgbench runs."""
    def commit_rate(options: str | None) -> float:
        contest.server.value("CHECKPOINT")
        loop = (f"while :; do rm -rf contest/barge; barge init -q -r contest/barge; "
                f"{contest.backup} {options}; done")
        with bench.in_background(":" if options is None else loop):
            output = postgres.tool("pgbench", *contest.server.connection, "-n", "-M", "prepared",
                                   "-c", "4", "-T", "20", "postgres")
        return float(output.split("tps = ")[1].split()[0])

    choices = [None, "", "--priority normal"]
    with running_contest(bench) as contest:
        contest.server.configure(archive_command="true")
        postgres.tool("pgbench", *contest.server.connection, "-q", "-i", "-s", "10", "postgres")
        rounds = [[commit_rate(options) for options in choices] for _ in range(bench.rounds)]
        first = f"rm -rf contest/barge; barge init -q -r contest/barge; {contest.backup}"
        quiet = bench.shell(first)
        load = [str(postgres.bin_directory() / "pgbench"), *map(str, contest.server.connection)]
        with bench.in_background(f"{shlex.join(load)} -n -M prepared -c 4 -T 3600 postgres"):
            loaded = bench.shell(f"timeout 1800 bash -ec {shlex.quote(first)}")
    print(f"  {rounds}", file=sys.stderr)
    alone, *beside = (statistics.median(rates[index] for rates in rounds)
                      for index in range(len(choices)))
    for options, rate in zip(choices[1:], beside):
        yield Row(f"`pgbench` beside `{f'backup {options}'.strip()}`", "no backup",
                  [f"{alone:,.0f}/s", f"{rate:,.0f}/s", f"{rate / alone:.2f}x as many"],
                  "" if options else "0.85x", bool(options) or rate / alone >= 0.85)
    yield Row("first `backup` beside `pgbench`", "alone",
              [f"{quiet:.1f} s", f"{loaded:.1f} s", f"{loaded / quiet:.1f}x the time"],
              "it ends", True)


JOBS = {"backup": backups, "restore-start": restore_and_start, "backup-cost": cost_to_pgbench,
        "format-1": against_format_1}

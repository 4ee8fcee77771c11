"""How soon a server runs on a backup: `open`, `dump` and `restore --instant`."""

import contextlib
import os
import shlex
import shutil
import statistics
import time
from collections.abc import Iterator

from bench import workloads
from bench.measure import Bench, Row, speed_row, time_row
from support import disks, http_proxy, minio, postgres
from support.instances import Instance
from support.instant import InstantRestore
from support.programs import hand_to

PSQL = f"{postgres.bin_directory()}/psql -XAtq"
TENANT_QUERY = "SELECT count(*) FROM tenant_7.table_1"


@contextlib.contextmanager
def cold() -> Iterator[None]:
    disks.drop_caches()
    yield


def open_command(repository: str, query: str) -> str:
    return (f"barge open -q -r {repository} --scratch scratch -- {PSQL} -c {shlex.quote(query)} "
            "postgres")


def dump_command(repository: str) -> str:
    return (f"barge dump -q -r {repository} --scratch scratch --database postgres "
            "--schema tenant_7 -o scratch/dump")


def back_up(bench: Bench, cluster: str, repository: str) -> None:
    """A workload has no WAL, so a server runs on it only after pg_resetwal."""
    server = Instance(bench.directory / cluster)
    wal = server.directory / "pg_wal"
    (wal / "archive_status").mkdir(parents=True, exist_ok=True)
    hand_to(postgres.USER, wal)
    postgres.tool("pg_resetwal", server.directory)
    try:
        server.start("-c", "autovacuum=off")
        bench.shell(f"barge init -q -r {repository}; "
                    f"barge backup -q -r {repository} -d {shlex.quote(server.conninfo)}")
    finally:
        server.stop()
        shutil.rmtree(wal)


@contextlib.contextmanager
def repository_of(bench: Bench, cluster: str) -> Iterator[str]:
    name = f"{cluster.replace('/', '-')}-repository"
    try:
        back_up(bench, cluster, name)
        yield name
    finally:
        shutil.rmtree(bench.directory / name, ignore_errors=True)


@contextlib.contextmanager
def instant_restore(bench: Bench, repository: str) -> Iterator[InstantRestore]:
    """It is not launched yet. The cache is cold."""
    with disks.loop_disk(bench.directory / "out", "8G") as disk:
        restore = InstantRestore(disk.path / "main", bench.directory / "instant", "-r",
                                 str(bench.directory / repository))
        disks.drop_caches()
        try:
            yield restore
        finally:
            restore.close(disk.path)


def against_restore(bench: Bench, repository: str, peer: str, peer_seconds: float) -> Iterator[Row]:
    def first_write() -> float:
        with instant_restore(bench, repository) as restore:
            start = time.monotonic()
            restore.launch().ready().server.value("CREATE TABLE first_write ()")
            return time.monotonic() - start

    opened, dumped = bench.race(open_command(repository, TENANT_QUERY), dump_command(repository),
                                setting=cold)
    yield speed_row("`open` and a first query, tenants, cold", peer, peer_seconds, opened, 20)
    yield speed_row("`restore --instant` and a first write, tenants, cold", peer, peer_seconds,
                    statistics.median(first_write() for _ in range(bench.rounds)), 20)
    yield speed_row("`dump` of one tenant, cold", peer, peer_seconds, dumped, 8)


def scan(bench: Bench, repository: str) -> Iterator[Row]:
    @contextlib.contextmanager
    def empty_disk() -> Iterator[None]:
        with disks.loop_disk(bench.directory / "out", "8G"), cold():
            yield

    whole = workloads.bytes_below(bench.directory / "big")
    [restore_seconds] = bench.race(f"barge restore -q -r {repository} -D out/main",
                                   setting=empty_disk)
    query = ("SELECT pg_relation_size('pgbench_accounts'), extract(epoch FROM clock_timestamp() - "
             "statement_timestamp()) FROM pgbench_accounts HAVING sum(abalance) = 0")
    rates = []
    for _ in range(bench.rounds):
        with cold():
            bench.shell(f"{open_command(repository, query)} >scratch/answer")
        size, seconds = map(float, (bench.directory / "scratch/answer").read_text().split("|"))
        rates.append(size / seconds)
    rate, usual = statistics.median(rates), whole / restore_seconds
    yield Row("a sequential scan under `open`, big, cold", "`restore`",
              [f"{usual / 1e6:.0f} MB/s", f"{rate / 1e6:.0f} MB/s",
               f"{rate / usual:.2f}x the rate"], "0.5x", rate >= usual / 2)


def commit_rates(bench: Bench, repository: str) -> Iterator[Row]:
    def pgbench(restore: InstantRestore) -> float:
        output = postgres.tool("pgbench", *restore.server.connection, "-n", "-M", "prepared", "-c",
                               "4", "-T", "10", "postgres")
        return float(output.split("tps = ")[1].split()[0])

    def one_round() -> list[float]:
        with instant_restore(bench, repository) as restore:
            during = pgbench(restore.launch("--max-rate", "100MiB").ready())
            assert "the fill has ended" not in restore.told()
            after = pgbench(restore.filled())
        with instant_restore(bench, repository) as restore:
            restore.command[restore.command.index("--instant")] = "--start"
            assert restore.launch().end() == 0
            return [pgbench(restore), during, after]

    rounds = [one_round() for _ in range(bench.rounds)]
    plain, *others = (statistics.median(rates[index] for rates in rounds) for index in range(3))
    for when, rate in zip(("during a fill at 100 MiB/s", "after the fill"), others):
        yield Row(f"`pgbench` {when}, big", "after `restore --start`",
                  [f"{plain:,.0f}/s", f"{rate:,.0f}/s", f"{rate / plain:.2f}x as many"], "", True)


def large(bench: Bench) -> Iterator[Row]:
    query = "SELECT abalance FROM pgbench_accounts WHERE aid = 1234567"
    with repository_of(bench, workloads.big(bench)) as usual:
        with repository_of(bench, workloads.big(bench, 5)) as larger:
            small, great = bench.race(open_command(usual, query), open_command(larger, query),
                                      setting=cold)
        yield time_row("`open` and a first query, five times big, cold", "on big", small, great,
                       1.5)
        yield from scan(bench, usual)
        yield from commit_rates(bench, usual)


def from_s3(bench: Bench) -> Iterator[Row]:
    with (minio.running(bench.directory / "minio") as server,
          http_proxy.running(server.port) as proxy):
        os.environ.update(server.environment())
        back_up(bench, workloads.tenants(bench), "s3://tests/open")
        place = f"s3://tests/open --s3-endpoint {proxy.endpoint}"
        bench.shell(f"mkdir -p scratch; {dump_command(place)}")
        fetched = sum(proxy.answer_sizes)
        stored = sum(item["Size"] for item in server.client().list_objects_v2(
            Bucket="tests", Prefix="open/")["Contents"])
        proxy.delay_seconds = 0.03
        [seconds] = bench.race(open_command(place, TENANT_QUERY), setting=cold)
    shutil.rmtree(bench.directory / "minio")
    yield Row("`open` and a first query, tenants, S3 at 30 ms a request", "",
              ["", f"{seconds:.1f} s", ""], "under 5 s", seconds < 5)
    yield Row("fetched by `dump` of one tenant", "the backup",
              [f"{stored / 1e6:.1f} MB", f"{fetched / 1e6:.1f} MB",
               f"{fetched / stored:.1%} of it"], "at most 10%", fetched <= stored / 10)


def many_files(bench: Bench) -> Iterator[Row]:
    with (workloads.many_files(bench, 2_000_000) as cluster,
          repository_of(bench, cluster) as repository):
        runs = []
        for _ in range(bench.rounds):
            with cold():
                runs.append(bench.time_and_peak(open_command(repository, "SELECT 1")))
    seconds, peak = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
    yield Row("`open` and a first query, 2M, cold", "",
              ["", f"{seconds:.1f} s, {peak:.0f} MiB", ""], "under 10 s and 256 MiB",
              seconds < 10 and peak < 256)


JOBS = {"open-large": large, "open-s3": from_s3, "open-many-files": many_files}

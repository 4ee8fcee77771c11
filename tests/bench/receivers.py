"""The receiver as a synchronous standby, beside pg_receivewal.

The server's data is in memory and the receivers' on the disk, so that they share no device.
"""

import contextlib
import signal
import statistics
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from bench.measure import Bench, Row
from support import disks, postgres
from support.instances import Fleet, Instance
from support.programs import hand_to, run
from support.receivers import Receiver, make_repository

PEER = "`pg_receivewal --synchronous`"
PAIRS_PER_ROUND = 14
Standby = Callable[[], AbstractContextManager[object]]


class Stage:
    def __init__(self, server: Instance, directory: Path) -> None:
        self.server = server
        self.directory = directory

    @contextlib.contextmanager
    def turn(self) -> Iterator[Path]:
        """Each starts with no WAL behind it, and an empty directory."""
        self.server.value("SET synchronous_commit = local; SELECT pg_switch_wal()")
        self.server.value("CHECKPOINT")
        try:
            yield self.directory / "wal"
        finally:
            self.server.wait_until("count(*) = 0 FROM pg_replication_slots WHERE active")
            self.server.value("SELECT pg_drop_replication_slot('barge')")
            run("rm", "-rf", self.directory / "wal")
            run("sync", "-f", self.directory)

    def wait_for_standby(self) -> None:
        self.server.wait_until("bool_or(sync_state = 'sync') FROM pg_stat_replication")

    @contextlib.contextmanager
    def peer(self) -> Iterator[None]:
        with self.turn() as target:
            target.mkdir()
            self.server.value("SELECT pg_create_physical_replication_slot('barge', true)")
            with subprocess.Popen([postgres.bin_directory() / "pg_receivewal", "--synchronous",
                                   "-D", target, "-S", "barge", "-d",
                                   f"{self.server.conninfo} application_name=barge"],
                                  stderr=subprocess.DEVNULL) as process:
                try:
                    self.commit_once()
                    yield
                finally:
                    process.send_signal(signal.SIGINT)

    @contextlib.contextmanager
    def barge(self, *options: str) -> Iterator[None]:
        with self.turn() as target, contextlib.closing(
                Receiver(self.directory, self.server.conninfo, make_repository(target),
                         "--synchronous", *options)) as receiver:
            receiver.ready()
            self.commit_once()
            yield
            if "warning" in receiver.stop():
                raise RuntimeError(receiver.log())

    def commit_once(self) -> None:
        self.server.value("SET synchronous_commit = local; TRUNCATE bulk, pgbench_history")
        self.wait_for_standby()
        self.server.value("INSERT INTO bulk VALUES ('')")

    def pgbench(self, *options: str | Path) -> str:
        return postgres.tool("pgbench", *self.server.connection, "-n", "-M", "prepared", *options)

    def commit_rate(self, standby: Standby, clients: int) -> float:
        with standby():
            output = self.pgbench("-N", "-c", str(clients), "-t", str(8 + 800 // clients))
        return float(output.split("tps = ")[1].split()[0])

    def load_in_bulk(self, is_over: threading.Event, counts: list[int]) -> None:
        with self.server.session() as cursor:
            while not is_over.is_set():
                cursor.execute("TRUNCATE bulk; INSERT INTO bulk SELECT repeat(md5(i::text), 30) "
                               "FROM generate_series(1, 50000) i")
                counts.append(50)

    def beside_bulk_load(self, standby: Standby) -> tuple[float, float, float, float]:
        """The median and 99.9th percentile of small commits in ms, the load's MB a second, and
        the small commits a second."""
        seconds, is_over = 8, threading.Event()
        megabytes: list[int] = []
        with standby():
            load = threading.Thread(target=self.load_in_bulk, args=(is_over, megabytes))
            load.start()
            try:
                self.pgbench("-N", "-c", "4", "-T", str(seconds), "--log",
                             f"--log-prefix={self.server.sockets}/latency")
            finally:
                is_over.set()
                load.join()
        (log,) = self.server.sockets.glob("latency.*")
        latencies = sorted(int(line.split()[2]) / 1000 for line in log.read_text().splitlines())
        log.unlink()
        return (statistics.median(latencies), latencies[int(len(latencies) * 0.999)],
                sum(megabytes) / seconds, len(latencies) / seconds)


@contextlib.contextmanager
def stage_for(bench: Bench) -> Iterator[Stage]:
    with disks.in_memory(bench.directory / "memory", "2G") as memory:
        hand_to(postgres.USER, memory)
        with contextlib.closing(Fleet(memory)) as fleet:
            server = fleet.create("main", 16).configure(
                max_connections=300, shared_buffers="512MB", max_wal_size="600MB",
                autovacuum="off").start()
            postgres.tool("pgbench", *server.connection, "-i", "-s", "2")
            server.sql("CREATE TABLE bulk (filler text)")
            yield Stage(server.configure(synchronous_standby_names="barge"), bench.directory)


def commit_rates(bench: Bench) -> Iterator[Row]:
    with stage_for(bench) as stage:
        for clients in (1, 4, 16, 64, 256):
            standbys: list[Standby] = [stage.peer, stage.barge]
            pairs = []
            for number in range(bench.rounds * PAIRS_PER_ROUND):
                order = (-1)**number
                rates = [stage.commit_rate(each, clients) for each in standbys[::order]]
                pairs.append(rates[::order])
            ratios = sorted(ours / theirs for theirs, ours in pairs)
            print("  " + " ".join(f"{ratio:.2f}" for ratio in ratios), file=sys.stderr)
            ratio = statistics.median(ratios)
            yield Row(f"synchronous commits, {clients} client{'s' * (clients > 1)}", PEER,
                      [*(f"{statistics.median(each):,.0f}/s" for each in zip(*pairs)),
                       f"{ratio:.2f}x as many"], "0.95x", ratio >= 0.95)


def take_turns(count: int, stage: Stage, standbys: list[Standby]) -> list[list[float]]:
    rounds = [[stage.beside_bulk_load(each) for each in standbys] for _ in range(count)]
    print(f"  {rounds}", file=sys.stderr)
    return [[statistics.median(figures) for figures in zip(*turns)] for turns in zip(*rounds)]


def commit_latency(bench: Bench) -> Iterator[Row]:
    with stage_for(bench) as stage:
        peer, ours = take_turns(3 * bench.rounds, stage, [stage.peer, stage.barge])
    for index, (name, most) in enumerate([("median", 1.1), ("99.9th percentile", 0.3)]):
        ratio = ours[index] / peer[index]
        yield Row(f"{name} of small commits in a bulk load", PEER,
                  [f"{peer[index]:.2f} ms", f"{ours[index]:.2f} ms", f"{ratio:.2f}x the time"],
                  f"at most {most:g}x", ratio <= most)
    yield Row("small commits in a bulk load", PEER,
              [f"{peer[3]:,.0f}/s", f"{ours[3]:,.0f}/s", f"{ours[3] / peer[3]:.2f}x as many"],
              "", True)


def unflushed_bounds(bench: Bench) -> Iterator[Row]:
    def bounded(size: str) -> Standby:
        return lambda: stage.barge("--max-unflushed", size)

    sizes = ["256KiB", "1MiB", "4MiB", "16MiB", "64MiB"]
    with stage_for(bench) as stage:
        peer, *ours = take_turns(bench.rounds, stage, [stage.peer, *map(bounded, sizes)])
    text = "median {:.1f} ms, 99.9% {:.1f} ms, load {:.0f} MB/s".format
    for size, figures in zip(sizes, ours):
        yield Row(f"small commits in a bulk load, `--max-unflushed {size}`", PEER,
                  [text(*peer), text(*figures), f"{figures[1] / peer[1]:.2f}x the 99.9%"], "", True)


JOBS = {"commit-rate": commit_rates, "commit-latency": commit_latency,
        "max-unflushed": unflushed_bounds}

"""Whether anything grows faster than the job: with ten times the files, or the backups and WAL."""

import collections
import contextlib
import statistics
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from bench import workloads
from bench.copies import ssh_server
from bench.measure import Bench, Row, time_row
from support import disks, postgres
from support.instances import Fleet, Instance
from support.programs import BARGE, hand_to, run
from support.receivers import Receiver, make_repository, wait_for_flush


class Commands:
    """Runs each cold and with two jobs, on one cluster."""

    def __init__(self, bench: Bench, tree: str, count: int) -> None:
        self.bench, self.tree, self.count = bench, tree, count
        self.seconds: dict[str, list[float]] = collections.defaultdict(list)
        self.peaks: dict[str, float] = collections.defaultdict(float)

    def measure(self, job: str, arguments: str) -> None:
        disks.drop_caches()
        seconds, peak = self.bench.time_and_peak(f"barge {arguments} -q -j2")
        if "far-peak" in arguments:
            peak = max(peak, self.bench.read_peak("far-peak"))
        print(f"  {self.count} files: {seconds:.2f} s, {peak:.0f} MiB: {job}", file=sys.stderr)
        self.seconds[job].append(seconds)
        self.peaks[job] = max(self.peaks[job], peak)

    def measure_writer(self, job: str, arguments: str) -> None:
        with workloads.roomy_disk(self.bench.directory / "out", self.count):
            self.measure(job, arguments)
            self.bench.shell(f"test $(df --output=iused out | tail -1) -gt {self.count}")

    def take_turn(self) -> None:
        here = self.bench.directory
        self.measure("`create`", f"create -o stored/archive {self.tree}")
        self.measure("`list -i`", "list -i stored/archive")
        self.measure("`verify -i`", "verify -i stored/archive")
        self.measure_writer("`extract`", "extract -i stored/archive -C out")
        self.bench.shell("rm stored/archive; barge init -qr stored/one; barge init -qr stored/two")
        self.measure_writer("`copy`", f"copy {self.tree} db1:{here}/out/copy --ssh-config "
                            "sshd/ssh_config --remote-command "
                            f"'/usr/bin/time -f %M -o {here}/far-peak barge'")
        with postgres.running(here / self.tree) as server:
            for job in ("first `backup`", "second `backup`"):
                self.measure(job, f"backup -r stored/one {' '.join(map(str, server.connection))}")
        self.measure("`list --backup`", "list -r stored/one --backup latest")
        self.measure("`verify --repo`", "verify -r stored/one")
        self.measure_writer("`restore`", "restore -r stored/one -D out/main")
        self.measure("`sync`", "sync -r stored/one --to stored/two")
        self.measure("`expire`", "expire -r stored/one --keep-last 1")
        self.bench.shell("rm -r stored/*")


def run_commands(bench: Bench, count: int) -> Commands:
    bench.shell("rm -rf stored; mkdir stored")
    with ssh_server(bench), workloads.many_files(bench, count) as tree:
        commands = Commands(bench, tree, count)
        for _ in range(bench.rounds):
            commands.take_turn()
    return commands


def many_files(bench: Bench) -> Iterator[Row]:
    few, many = run_commands(bench, 200_000), run_commands(bench, 2_000_000)
    for job, peak in many.peaks.items():
        usual, large = (statistics.median(each.seconds[job]) / each.count for each in (few, many))
        yield Row(f"time a file of {job}, 2M", "200,000 files",
                  [f"{usual * 1e6:.3g} µs", f"{large * 1e6:.3g} µs", f"{large / usual:.2f}x"],
                  "at most 1.3x", large / usual <= 1.3)
        most = 40 if job == "`create`" else 64
        yield Row(f"peak memory of {job}, 2M", "200,000 files",
                  [f"{few.peaks[job]:.0f} MiB", f"{peak:.0f} MiB", ""], f"at most {most} MiB",
                  peak <= most)


def tiny_directories(bench: Bench) -> Iterator[Row]:
    """Each directory holds one file, and counts as a file too."""
    def setting() -> AbstractContextManager[object]:
        bench.shell("rm -rf stored; mkdir stored; barge init -qr stored/one")
        disks.drop_caches()
        return contextlib.nullcontext()

    with disks.slow_disk(bench.directory / "slow", "12G"):
        for count in (20_000, 200_000):
            workloads.write_tiny_directories(bench.directory / "slow" / str(count), count)
        for job, arguments in (("`create`", "create -o stored/archive"),
                               ("first `backup`", "backup -r stored/one --files")):
            few, many = bench.race(*(f"/usr/bin/time -f %M -o peak-{count} barge {arguments} "
                                     f"slow/{count} -q -j2" for count in (20_000, 200_000)),
                                   setting=setting)
            yield Row(f"time a directory of {job}, 200,000 on the slow disk", "20,000",
                      [f"{few / 0.02:.3g} µs", f"{many / 0.2:.3g} µs", f"{many / few / 10:.2f}x"],
                      "at most 1.3x", many / few / 10 <= 1.3)
            small, large = bench.read_peak("peak-20000"), bench.read_peak("peak-200000")
            most = 40 if job == "`create`" else 64
            yield Row("its peak memory", "20,000", [f"{small:.0f} MiB", f"{large:.0f} MiB", ""],
                      f"at most {most} MiB", large <= most)
    bench.shell("rm -r stored peak-*")


def grow(server: Instance, repository: Path, backups: int) -> str:
    """Each backup comes with 100 segments that hold a commit. Returns a time in the middle."""
    with server.session() as cursor:
        times = []
        for _ in range(backups):
            run(BARGE, "backup", "--repo", repository, "-d", server.conninfo)
            for _ in range(100):
                cursor.execute("INSERT INTO ledger DEFAULT VALUES")
                cursor.execute("SELECT clock_timestamp()::text, pg_switch_wal()")
            times.append(str(cursor.fetchone()[0]))
    wait_for_flush(server)
    return times[len(times) // 2]


def make_histories(bench: Bench) -> list[tuple[str, str]]:
    """Leaves the repositories `history/100` and `history/1000`. For each it returns a time within
    it, and the name of a segment in `history` that is the next for it."""
    made = []
    with disks.in_memory(bench.directory / "memory", "4G") as memory:
        hand_to(postgres.USER, memory)
        with contextlib.closing(Fleet(memory)) as fleet:
            server = fleet.create_small("main").configure(wal_keep_size="8MB")
            repository = make_repository(memory / "repo")
            for total, more in ((100, 100), (1000, 900)):
                with contextlib.closing(Receiver(memory, server.conninfo, repository)) as receiver:
                    server.configure(synchronous_standby_names="barge")
                    instant = grow(server, repository, more)
                    server.configure(synchronous_standby_names="")
                    receiver.stop()
                server.value("INSERT INTO ledger DEFAULT VALUES")
                name = server.value("SELECT pg_walfile_name(pg_switch_wal())")
                bench.shell(f"cp -a {repository} history/{total}; "
                            f"cp {server.directory}/pg_wal/{name} history")
                made.append((instant, name))
    return made


def group_of(name: str) -> str:
    """Where a segment of 1 MB is stored. To search for it would take longer than the command."""
    return f"wal/{name[:8]}/{name[8:16]}{name[21]}"


def many_backups(bench: Bench) -> Iterator[Row]:
    with disks.loop_disk(bench.directory / "history", "4G", "-N", "300000"):
        histories = make_histories(bench)
        for job, arguments, most in [
            ("`status`", "status", 12), ("`check`", "check --max-wal-age 1d || test $? = 1", 12),
            ("the plan of a `restore`", "restore -n -D out", 12),
            ("the plan of `restore --time`", "restore -n -D out --time '{instant}'", 12),
            ("`wal push`", "wal push history/{name}; rm $BARGE_REPO/{group}/{name}-*", 1.3),
            ("`wal get`", "wal get 000000010000000000000400 history/fetched", 1.3),
        ]:
            runs = 5 if most == 12 else 100
            few, many = bench.race(*(
                f"export BARGE_REPO=history/{size}; for _ in {{1..{runs}}}; do barge "
                f"{arguments.format(instant=instant, name=name, group=group_of(name))}; "
                "done >/dev/null 2>&1"
                for size, (instant, name) in zip((100, 1000), histories)))
            yield time_row(f"{job}, 1,000 backups and 100,000 segments", "a tenth of those",
                           few / runs, many / runs, most)


JOBS = {"many-files": many_files, "many-backups": many_backups,
        "tiny-directories": tiny_directories}

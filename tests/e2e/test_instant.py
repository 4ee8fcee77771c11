"""`barge restore --instant`."""

import os
import random
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import psycopg2
import pytest

from driving import failure, largest, listed, noise, read_tree, result_of, shell, spoil, write_tree
from restoring import add_tablespace, back_up, clock, mark, marks, protect, restored_marks
from support import disks, postgres
from support.instances import Clients
from support.instant import barge_mounts
from support.programs import hand_to, wait_until

pytestmark = pytest.mark.root

STALLED = ("--max-rate", "1KiB")
WIDE = "CREATE TABLE wide AS SELECT n, md5(n::text) AS hash FROM generate_series(1, 200000) n"
INTACT_ROWS = "SELECT count(*) FROM wide WHERE hash = md5(n::text)"


def pg_ctl(directory, *arguments):
    postgres.tool("pg_ctl", "-s", "-D", directory, "-l", directory / "log/postgresql.log",
                  *arguments)


@pytest.mark.parametrize("major, place", [(13, "s3"), (15, "local"), (18, "ssh")], indirect=True)
def test_the_server_writes_at_once_and_ends_on_plain_files(fleet, major, place, scratch, receive,
                                                           instant):
    source = fleet.create("main").start()
    source.sql(f"{Clients.TABLE}; {WIDE}")
    add_tablespace(source, "fast", scratch / "fast")
    receiver = receive(source.conninfo, place, "--spool=spool").ready()
    back_up(source, place)
    mark(source, "replayed")
    source.stop()
    receiver.stop()

    restore = instant("-r", place, "--tablespace-map", f"{scratch}/fast={scratch}/moved")
    server = restore.launch(*STALLED).ready().server
    assert sorted(barge_mounts(scratch)) == [f"{scratch}/copy", f"{scratch}/moved"]
    assert os.stat("copy/pg_wal/").st_dev == os.stat(".").st_dev
    # The server syncs each file unless it finds that it was shut down.
    assert major != 13 or "was shut down" in Path("copy/log/postgresql.log").read_text()
    mark(server, "first run")
    server.sql("UPDATE in_fast SET n = n + 1; UPDATE wide SET hash = '' WHERE n % 1000 = 0")
    assert result_of(f"list -r {place}")["backups"][0]["pinned"]
    assert "another barge" in failure(f"barge restore -r {place} -D copy --instant", 5)
    restore.end(signal.SIGTERM)
    assert barge_mounts(scratch) == [] and restore.server_processes() == []
    with pytest.raises(Exception):
        pg_ctl(restore.directory, "start")
    assert "--instant" in failure(f"barge restore -r {place} -D copy --delta", 2)

    restore.launch().filled().wait_for("Restart it")
    assert barge_mounts(scratch) == [f"{scratch}/moved"]
    assert not result_of(f"list -r {place}")["backups"][0]["pinned"]
    shutil.rmtree("repo", ignore_errors=True)
    restore.process.send_signal(signal.SIGHUP)
    mark(server, "after the fill")
    server.sql("UPDATE in_fast SET n = n + 1")
    pg_ctl(restore.directory, "restart")
    assert barge_mounts(scratch) == [] and restore.end() == 0
    assert marks(server) == ["replayed", "first run", "after the fill"]
    assert (server.value(INTACT_ROWS), server.value("SELECT min(n) FROM in_fast")) == (199_800, 3)
    assert [name for name in os.listdir("copy") if name.startswith("barge")] == []
    pg_ctl(restore.directory, "stop")
    postgres.tool("pg_checksums", "-D", restore.directory)


def test_resuming_follows_the_plan_and_the_pin_lasts(primary, repository, receive, instant):
    protect(primary, "repo", receive)
    [first] = listed()
    mark(primary, "wanted")
    restore = instant("-r", "repo", *STALLED).launch().ready()
    mark(restore.server, "own")
    restore.end(signal.SIGKILL)
    wait_until(lambda: not restore.server_processes(), "the server has stopped without barge")

    mark(primary, "too late")
    back_up(primary, "repo")
    shell("faketime -f +9d barge expire -r repo --keep-last 1")
    assert first in listed()
    assert [each["pinned"] for each in result_of("status -r repo")["backups"]] == [True, False]
    assert marks(restore.launch().ready().server) == ["wanted", "own"]
    restore.kill_all()
    shell(f"barge unpin -r repo {first}; faketime -f +9d barge expire -r repo --keep-last 1")
    assert first not in listed()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_after_the_fill_the_same_command_starts_the_server(primary, repository, instant, number):
    back_up(primary, "repo")
    restore = instant("-r", "repo").launch().filled()
    mark(restore.server, "kept")
    restore.end(number)
    assert restore.launch().end() == 0
    assert marks(restore.server) == ["kept"] and list(Path("copy").rglob("barge_instant")) == []


def test_slips_before_the_second_run_are_refused(primary, repository, scratch, instant):
    options = ["-r", "repo", "--waldir", "wal"]
    for name in "ab":
        add_tablespace(primary, name, scratch / name)
        options += ["--tablespace-map", f"{scratch}/{name}={scratch}/new-{name}"]
    primary.sql(WIDE)
    back_up(primary, "repo")
    restore = instant(*options).launch(*STALLED).ready()
    restore.server.sql("DELETE FROM in_a WHERE n > 1; DROP TABLE in_b")
    restore.end(signal.SIGTERM)
    again = "barge restore --instant -r repo -D"
    assert "is a copy" in shell(f"cp -a copy twin; {again} twin", 2).stderr
    assert "does not have" in shell("barge init -r other; barge restore --instant -r other -D copy",
                                    2).stderr
    for slip in ("mv new-a x; mv new-b new-a; mv x new-b", "mv wal x; mv empty wal; mv x empty"):
        assert "right disk" in shell(f"mkdir -p empty; {slip}; {again} copy", 1).stderr
        shell(slip)

    restore.launch(*STALLED).ready().server.value("DROP TABLESPACE b")
    shell("mv repo away")
    reader = subprocess.Popen(["psql", *restore.server.connection, "-XAtc", INTACT_ROWS],
                              stdout=subprocess.PIPE, text=True)
    restore.wait_for("reads wait")
    shell("mv away repo")
    assert reader.communicate(timeout=120)[0] == "200000\n"
    restore.end(signal.SIGKILL)
    assert restore.launch().filled().server.value("SELECT count(*) FROM in_a") == 1


def test_damage_holds_up_the_fill_but_not_the_server(primary, repository, instant):
    primary.sql(WIDE)
    back_up(primary, "repo")
    shell("barge init -r second && barge sync -r repo --to second")
    pack = largest("repo/packs/*/*")
    spoil(pack, pack.stat().st_size * 3 // 4)
    restore = instant("-r", "repo").launch().wait_for("will be tried again")
    mark(restore.server, "works")
    with pytest.raises(psycopg2.Error, match="Input/output error"):
        restore.server.value(INTACT_ROWS)
    shell("barge repair -r repo --from second")
    assert restore.filled().server.value(INTACT_ROWS) == 200_000


def test_a_replacement_archives_and_is_backed_up_during_the_fill(fleet, primary, repository,
                                                                 receive, instant):
    primary.sql(WIDE)
    receiver = protect(primary, "repo", receive)
    mark(primary, "old")
    primary.kill()
    receiver.stop()
    restore = instant("-r", "repo", "--keep-settings", *STALLED).launch().ready()
    receive(restore.server.conninfo, "repo", "--synchronous").ready()
    mark(restore.server, "new")
    back_up(restore.server, "repo")
    mark(restore.server, "newer")
    shell("barge check -r repo && barge drill -r repo --sql 'SELECT count(*) = 200000 FROM wide'")
    assert restored_marks(fleet, "repo") == ["old", "new", "newer"]


def test_a_standby_a_pause_and_a_delta(primary, repository, receive, instant):
    protect(primary, "repo", receive)
    mark(primary, "a")
    target = clock(primary)
    mark(primary, "b")
    paused = instant("-r", "repo", "--time", target, "--action", "pause").launch().filled()
    assert marks(paused.server) == ["a"] and paused.server.value("SELECT pg_is_in_recovery()")
    paused.end(signal.SIGTERM)
    standby = instant("-r", "repo", "--delta", "--standby", "--primary", primary.conninfo,
                      "--set", "synchronous_standby_names=")
    standby.launch().filled()
    mark(primary, "c")
    wait_until(lambda: marks(standby.server) == ["a", "b", "c"], "the standby has caught up")
    pg_ctl(standby.directory, "promote")
    mark(standby.server, "d")


def test_the_pages_that_replay_reads_are_fetched_ahead_of_it(primary, repository, receive, instant):
    primary.configure(full_page_writes="off").sql(WIDE)
    primary.value("VACUUM FREEZE wide")  # For a hint, PostgreSQL 13 would log the whole page.
    protect(primary, "repo", receive)
    primary.value("CHECKPOINT")
    primary.value("DELETE FROM wide WHERE ctid = '(1000,1)'")
    # No server starts, so only barge itself can fetch anything.
    write_tree({"programs/pg_ctl": b"#!/bin/sh\nexec sleep 120\n"})
    shell(f"chmod +x programs/pg_ctl; ln -s {postgres.bin_directory()}/postgres programs")
    restore = instant("-r", "repo", "--pg-bin", "programs", *STALLED).launch()
    wait_until(Path("copy/pg_wal").is_symlink, "it is mounted")
    beneath = Path("copy/pg_wal").readlink().parent
    real = beneath / primary.value("SELECT pg_relation_filepath('wide')")

    def has_page(number):
        return real.exists() and any(real.read_bytes()[number * 8192:][:8192])

    wait_until(lambda: has_page(1000), "it is fetched")
    assert not has_page(999)
    restore.end(signal.SIGTERM)


def test_refusals(primary, repository, scratch):
    add_tablespace(primary, "fast", scratch / "fast")
    back_up(primary, "repo")
    for options, words in {"-D copy --salvage": "--salvage", "-D db1:copy": "remote",
                           f"-D copy --tablespace-map {scratch}/fast={scratch}/copy/in": "overlaps",
                           "-D primary": "running"}.items():
        assert words in failure(f"barge restore -r repo --instant {options}", 2)
    shell(f"barge restore -r repo --instant -n -D copy --tablespace-map {scratch}/fast={scratch}/a")
    assert not Path("copy").exists()


def apply(operation, root, handles):
    """Returns what the operation gives, or its errno."""
    kind, name, other, offset, content = operation
    path, handle = root / name, handles[offset % len(handles)] if handles else None
    try:
        if kind == "open" or handle is None:
            flags = (0, os.O_CREAT, os.O_CREAT | os.O_EXCL, os.O_TRUNC, os.O_APPEND)[offset % 5]
            return handles.append(os.open(path, os.O_RDWR | flags, 0o600))
        return {"read": lambda: os.pread(handle, len(content), offset),
                "write": lambda: os.pwrite(handle, content, offset),
                "size": lambda: os.lseek(handle, 0, os.SEEK_END),
                "ftruncate": lambda: os.ftruncate(handle, offset),
                "allocate": lambda: os.posix_fallocate(handle, offset, len(content)),
                "fsync": lambda: os.fsync(handle),
                "close": lambda: handles.remove(handle) or os.close(handle),
                "truncate": lambda: os.truncate(path, offset),
                "stat": lambda: (path.stat().st_mode, path.is_file() and path.stat().st_size),
                "unlink": path.unlink,
                "rename": lambda: os.rename(path, root / other),
                "mkdir": lambda: path.mkdir(0o700),
                "rmdir": path.rmdir,
                "list": lambda: sorted(os.listdir(path.parent))}[kind]()
    except OSError as error:
        return error.errno


def test_random_operations_on_the_mount_and_on_a_plain_copy_agree(primary, repository, instant):
    primary.stop()
    files = {f"{directory}/{number}": noise(random.Random(number).randrange(700_000), number)
             for directory in "abc" for number in range(8)}
    write_tree({f"primary/base/extra/{name}": content for name, content in files.items()})
    shell("truncate -s 3M primary/base/extra/a/0; cp -a primary/base/extra plain")
    hand_to(postgres.USER, Path("primary").absolute())
    shell("barge backup -r repo -D primary")
    restore = instant("-r", "repo")
    roots = [Path("plain"), Path("copy/base/extra")]
    generator = random.Random(18)
    names = [*files, "a", "b", "d", "d/1", "a/new"]
    kinds = ["open", "read", "write"] * 4 + [
        "size", "ftruncate", "allocate", "fsync", "close", "truncate", "stat", "unlink", "rename",
        "mkdir", "rmdir", "list"]
    for options in (STALLED, STALLED, ("--max-rate", "30MiB")):
        restore.launch(*options).ready()
        handles = [[], []]
        for step in range(150):
            operation = (generator.choice(kinds), *generator.sample(names, 2),
                         generator.randrange(800_000), noise(generator.randrange(1, 200_000), step))
            plain, mounted = (apply(operation, root, own) for root, own in zip(roots, handles))
            assert plain == mounted, (step, operation[:4])
        for handle in handles[0] + handles[1]:
            os.close(handle)
        if options != STALLED:
            restore.filled()
        restore.end(signal.SIGTERM)
    assert read_tree(roots[0]) == read_tree(roots[1])


class Churn(threading.Thread):
    """Drops and truncates the tables of the backup, and notes what has been acknowledged."""

    def __init__(self, server, untouched, generator):
        super().__init__(daemon=True)
        self.server, self.untouched, self.generator = server, untouched, generator
        self.done = {}

    def run(self):
        try:
            while self.untouched:
                table = self.untouched.pop()
                statement, rows = self.generator.choice([
                    (f"DROP TABLE {table}", None), (f"TRUNCATE {table}", 0),
                    (f"DELETE FROM {table} WHERE n > 10", 10)])
                self.server.value(statement)
                self.done[table] = rows
                self.server.value(f"VACUUM {table}" if rows else "CHECKPOINT")
                time.sleep(0.1)
        except psycopg2.Error:
            pass


@pytest.mark.parametrize("crashes", [6, pytest.param(50, marks=pytest.mark.long)])
def test_kills_and_power_cuts_lose_no_acknowledged_commit(primary, repository, scratch, instant,
                                                          crashes):
    postgres.tool("pgbench", *primary.connection, "-qi", "-s", "5", "postgres")
    untouched = [f"t{number}" for number in range(8 * crashes)]
    for table in untouched:
        primary.value(f"CREATE TABLE {table} AS SELECT generate_series(1, 3000) n")
    back_up(primary, "repo")
    primary.stop()
    generator = random.Random(crashes)
    acknowledged, changed = set(), {}
    with disks.loop_disk(scratch / "disk", "2G") as disk:
        restore = instant("-r", "repo", directory="disk/copy")
        server = restore.server
        try:
            for crash in range(crashes):
                # The fill is to be unfinished at the last crash.
                restore.launch("--max-rate", f"{40_000 // crashes}KiB")
                if crash % 5 == 0:
                    time.sleep(generator.uniform(0, 0.5))
                    load = []
                else:
                    restore.ready()
                    clients, churn = Clients(server, 2), Churn(server, untouched, generator)
                    churn.start()
                    bench = subprocess.Popen(["pgbench", *server.connection, "-nc2", "-T600",
                                              "postgres"],
                                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                    load = [bench.kill, bench.wait, clients.stop, churn.join]
                    clients.wait_for(20)
                    transfers = server.value("SELECT count(*) FROM pgbench_history")
                    wait_until(lambda: server.value("SELECT count(*) FROM pgbench_history")
                               > transfers, "pgbench has committed")
                    time.sleep(generator.uniform(0, 1.2))
                if crash % 2:
                    disk.cut_power()
                    restore.close(scratch)
                    disk.remount()
                else:
                    restore.end(signal.SIGKILL)
                for end in load:
                    end()
                if load:
                    acknowledged |= clients.acknowledged
                    changed |= churn.done
                assert "the fill has ended" not in restore.told()
            restore.launch().filled()
            assert acknowledged and acknowledged <= set(server.value(
                "SELECT array_agg(id) FROM ledger"))
            assert changed == {table: server.value(f"SELECT to_regclass('{table}')")
                               and server.value(f"SELECT count(*) FROM {table}")
                               for table in changed} != {}
            assert server.value("SELECT (SELECT sum(abalance) FROM pgbench_accounts) = "
                                "(SELECT sum(delta) FROM pgbench_history)")
            server.amcheck()
            pg_ctl(restore.directory, "stop")
            restore.end()
            postgres.tool("pg_checksums", "-D", restore.directory)
        finally:
            restore.close(scratch)

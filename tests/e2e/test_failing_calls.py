"""Each system call of a command fails in turn. No run may crash, hang, or claim what is not so."""

import contextlib
import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from archiving import commits, fill, switch
from driving import assert_same_tree, failure, listed, noise, result_of, shell, write_tree
from restoring import back_up, mark
from support.programs import BUILD, run, wait_until

pytestmark = pytest.mark.in_memory

FAILING = BUILD / "tests" / "fail-nth-call"
FAILURES = (1, 2, 3, 4, 126)
SYNCS = ("fsync", "fdatasync", "syncfs")


class Turn:
    """One run, in which the call with this number fails."""

    def __init__(self, number):
        self.report = Path("failed-call")
        self.report.unlink(missing_ok=True)
        self.number = number
        self.prefix = [FAILING, str(number), self.report]

    @property
    def call(self):
        """Its name and file, or nothing if the run has made fewer."""
        return self.report.read_text() if self.report.exists() else ""

    def run(self, arguments, needless="/journal|/runs"):
        """Returns whether it claims success. Only the syncs of `needless` files may be ignored: a
        record of the journal stands without its twin, and a result without the run's record."""
        result = subprocess.run([*self.prefix, "barge", *arguments], stdin=subprocess.DEVNULL,
                                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True,
                                timeout=20)
        assert result.returncode in ((0, *FAILURES) if self.call else (0,)), result.stderr
        assert result.returncode == 0 or result.stderr.startswith("barge: "), result.stderr
        if self.call.startswith(SYNCS) and not re.search(needless, self.call):
            assert result.returncode != 0, "it has ignored that"
        return result.returncode == 0


def for_every_call(attempt, least):
    """Threads make the number of calls vary, so it ends only after several runs with fewer."""
    faults, spared = [], 0
    for number in itertools.count(int(os.environ.get("FIRST_CALL", 1))):
        turn = Turn(number)
        try:
            attempt(turn)
        except (AssertionError, RuntimeError, TimeoutError, subprocess.TimeoutExpired) as error:
            faults.append(f"call {number}, {turn.call}: {error}"[:600])
            print(faults[-1])
        spared = 0 if turn.call else spared + 1
        if spared == 3 or len(faults) == 30:
            break
    assert not faults, "\n".join(faults)
    assert number > least
    print(f"{number - spared} calls")


def renew(path, template=None):
    shutil.rmtree(path, ignore_errors=True)
    if template:
        shutil.copytree(template, path)


@pytest.fixture
def tree():
    write_tree({"tree/small": b"text", "tree/empty": b"", "tree/inner/big": noise(2_200_000)})
    shell("cd tree && ln small hard && ln -s small soft && truncate -s 1M holes && "
          "echo end >>holes && setfacl -m u:1234:r small && chmod 500 inner")


def test_extract(tree):
    def attempt(turn):
        shell("chmod -Rf u+w out; rm -rf out")
        if turn.run(["extract", "-j3", "-i", "archive", "-C", "out"]):
            assert_same_tree("tree", "out/tree")

    shell("barge create -o archive tree")
    for_every_call(attempt, 100)


@pytest.mark.long
@pytest.mark.parametrize("host", ["", "db1:"])
def test_create(tree, ssh_server, host):
    def attempt(turn):
        Path("archive").unlink(missing_ok=True)
        if turn.run(["create", *os.environ["SSH"].split(), "--timeout=3",
                     "-o", f"{host}{os.getcwd()}/archive", "tree"]):
            shell("chmod -Rf u+w out; rm -rf out; barge extract -i archive -C out")
            assert_same_tree("tree", "out/tree")

    for_every_call(attempt, 100)


@pytest.fixture
def server(fleet):
    """Its files name no directory for sockets, which a restore would change if it got no access."""
    return fleet.create_small("server").configure(unix_socket_directories="")


@pytest.fixture
def history(server, repository, receive):
    """Three backups in `repo`, with WAL between and after them."""
    receiver = receive(server.conninfo, repository).ready()
    for _ in range(3):
        back_up(server, repository)
        fill(server, 0.1)
        switch(server)
    mark(server, "last")
    receiver.stop()
    server.stop()


@pytest.mark.long
def test_backup(server, repository):
    def attempt(turn):
        renew("copy", "repo")
        has_succeeded = turn.run(["backup", "-r", "copy", "-d", server.conninfo])
        if not has_succeeded:
            server.wait_until("count(*) = 0 FROM pg_replication_slots")
        if not has_succeeded and not Path("copy/snapshots").exists():
            return
        shell("barge verify -r copy")
        if has_succeeded or listed("copy"):
            renew("out")
            shell("barge restore -r copy -D out && diff -r -x pg_internal.init {reference,out}/base"
                  " && diff <(ls reference reference/global) <(ls out out/global | "
                  "sed s/^out/reference/)")

    server.sql("VACUUM FREEZE")
    back_up(server, repository)
    # The sync that makes `runs` would look like one that matters.
    shell("barge restore -r repo -D reference && rm -r repo && barge init -r repo; mkdir repo/runs")
    for_every_call(attempt, 1000)


@pytest.mark.long
def test_restore(history):
    def attempt(turn):
        renew("out")
        renew("copy", "repo")
        has_succeeded = turn.run(["restore", "-r", "copy", "-D", "out"])
        if not has_succeeded:
            Path("out/barge_restore_unfinished").unlink(missing_ok=True)
        if has_succeeded or Path("out/global/pg_control").exists():
            # Each copy has marks of its own.
            shell("diff -r -x barge-owner -I '^barge[.]' reference out")

    shell("cp -a repo copy && barge restore -r copy -D out && mv out reference")
    for_every_call(attempt, 1000)


@pytest.fixture
def contained_server(server, repository):
    """It runs in `moved`, and its postmaster.pid names another place, as in a container."""
    back_up(server, repository)
    server.directory.rename("moved")
    yield
    Path("moved").rename(server.directory)


def test_server_is_not_overlooked_when_the_processes_cannot_be_listed(contained_server):
    assert "is running" in failure("barge restore -r repo -D moved --delta", 2)
    for command in ("restore -r repo -D moved --delta", "create -o archive moved"):
        assert "'/proc'" in failure("strace -fqq -o /dev/null -P /proc -e trace=openat "
                                    f"-e inject=openat:error=ENFILE barge {command}", 1)


@pytest.mark.long
def test_restore_onto_a_running_server(contained_server):
    def attempt(turn):
        result = subprocess.run([*turn.prefix, *"barge restore -r repo -D moved --delta".split()],
                                capture_output=True, timeout=20)
        assert result.returncode in FAILURES
        assert not Path("moved/barge_restore_unfinished").exists()
        assert Path("moved/postmaster.pid").exists()

    for_every_call(attempt, 100)


def test_record_of_the_journal_counts_only_once_it_is_synced(tree):
    shell("barge init -r repo && barge backup -r repo --files tree")
    for number in (1, 2, 3):  # Its content, its link count and its name.
        renew("copy", "repo")
        assert "/journal/" in failure(
            f"strace -fqq -o /dev/null -e trace=fsync -e inject=fsync:error=EIO:when={number} "
            f"barge pin -r copy {listed()[0]}", 1)


@pytest.mark.long
def test_expire(history):
    def objects():
        return sorted(path for kind in ("packs", "indexes", "snapshots", "wal")
                      for path in Path("copy", kind).rglob("[!.]*") if path.is_file())

    def attempt(turn):
        renew("copy", "repo")
        # At the top it writes only `usage`, which the next run can do without.
        if not turn.run(expire, needless=r"/journal|/runs|/copy(/#.*)?$"):
            shell("barge verify -r copy")
            assert result_of("restore -n -r copy -D out")["lsn"] == end
            run("barge", *expire)
        assert listed("copy") == [newest]
        assert objects() == kept

    expire = ["expire", "-r", str(Path("copy").absolute()), "--keep-last", "1"]
    newest, end = listed()[-1], result_of("restore -n -r repo -D out")["lsn"]
    renew("copy", "repo")
    everything = objects()
    run("barge", *expire)
    kept = objects()
    assert len(kept) < len(everything)
    for_every_call(attempt, 100)


@pytest.mark.long
def test_wal_receive(server, repository, receive):
    def is_acknowledged(position):
        return server.value(f"SELECT restart_lsn >= '{position}' FROM pg_replication_slots "
                            "WHERE slot_name = 'barge'")

    def receive_all(prefix=()):
        """Or until it gives up. It ends by kill -9."""
        with contextlib.closing(receive(server.conninfo, "copy", "--synchronous",
                                        prefix=prefix)) as receiver:
            wait_until(lambda: receiver.process.poll() is not None or is_acknowledged(end) and list(
                Path("copy").glob("receiver/*")), "it has all", 30, pause=0.02)
            if receiver.process.poll() is not None:
                assert prefix and receiver.process.poll() in FAILURES, receiver.log()
                assert "barge: " in receiver.log()
        server.wait_until("NOT bool_or(active) FROM pg_replication_slots")

    def assert_nothing_is_lost():
        acknowledged = {xid for xid, position in made.items() if is_acknowledged(position)}
        if acknowledged:
            assert acknowledged <= {commit["xid"] for commit in commits("copy")}

    def attempt(turn):
        renew("copy", "repo")
        server.value("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "
                     "WHERE slot_name = 'barge'")
        server.value("SELECT pg_copy_physical_replication_slot('start', 'barge')")
        receive_all(turn.prefix)
        assert_nothing_is_lost()
        if not is_acknowledged(end):
            receive_all()
            assert_nothing_is_lost()

    server.value("CHECKPOINT; SELECT pg_create_physical_replication_slot('start', true)")
    made = {}
    for _ in range(3):
        fill(server, 0.5)
        xid = mark(server, "row")
        made[xid] = end = server.value("SELECT pg_current_wal_flush_lsn()")
    for_every_call(attempt, 100)

"""What barge takes of a machine: priority, memory, and work that runs side by side."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from archiving import fill, recover, stored_segments, switch
from capturing import command
from driving import assert_same_tree, failure, flip_bit, noise, result_of, shell, write_tree
from support import http_proxy
from support.programs import wait_until
from support.receivers import wait_for_flush

pytestmark = pytest.mark.in_memory


def priorities(line):
    """The nice value and the policy of each kind of thread, while a job waits for --max-rate."""
    def read():
        found = {}
        for task in Path(f"/proc/{process.pid}/task").iterdir():
            try:
                found.setdefault((task / "comm").read_text().strip(), set()).add(
                    (os.getpriority(os.PRIO_PROCESS, int(task.name)) - os.nice(0) > 0,
                     os.sched_getscheduler(int(task.name))))
            except (FileNotFoundError, ProcessLookupError):
                pass
        return found if {"barge job", "barge stage 2"} & set(found) else None

    with subprocess.Popen(["bash", "-c", f"exec {line} --max-rate 8KiB"]) as process:
        try:
            wait_until(read, "a job runs")
            return read()
        finally:
            process.kill()


def test_only_the_jobs_of_backup_and_verify_have_low_priority(primary, repository, monkeypatch):
    monkeypatch.delenv("BARGE_PRIORITY")
    low, normal = (True, os.SCHED_BATCH), (False, os.SCHED_OTHER)
    shell(command(primary))
    for line in (command(primary, "--read-all"), "barge verify -r repo"):
        threads = priorities(line)
        assert threads["barge"] == {normal} and threads["barge job"] == {low}
        # This thread streams the backup's WAL.
        assert "verify" in line or normal in threads["barge alone"]
    for line in (command(primary, "--read-all --priority normal"), "barge restore -r repo -D copy"):
        assert set().union(*priorities(line).values()) == {normal}
    assert "low" in failure("barge verify -r repo --priority idle", 2)


@pytest.mark.long
def test_default_backup_ends_on_a_machine_that_is_busy_with_wal(primary, repository, monkeypatch):
    monkeypatch.delenv("BARGE_PRIORITY")
    fill(primary, 200)
    load = "BEGIN; INSERT INTO bulk SELECT random()::text FROM generate_series(1, 20000); " \
           "TRUNCATE bulk; COMMIT"
    primary.sql("CREATE TABLE bulk (filler text)")
    with contextlib.ExitStack() as stack:
        for line in (f"psql -d '{primary.conninfo}' -qc '{load}'", *[":"] * os.cpu_count()):
            loop = stack.enter_context(subprocess.Popen(["sh", "-c", f"while {line}; do :; done"]))
            stack.callback(loop.kill)
        shell(f"timeout 200 {command(primary)}")


def test_least_memory_spills_names_and_hard_links_and_changes_no_byte():
    write_tree({f"tree/a/{'n' * 200}{number}": b"" for number in range(6000)})
    shell("cp -al tree/a tree/b; cp -al tree/a outside; barge create -o usual tree")
    least = "barge create -o least tree --max-memory 32MiB"
    assert "TMPDIR" in failure(f"TMPDIR=missing {least}", 1)
    shell(f"{least} && cmp usual least && barge extract -i least -C copy --max-memory 32MB")
    assert Path(f"copy/tree/b/{'n' * 200}5999").stat().st_nlink == 2
    assert "at least 32MiB" in failure("barge create -o small tree --max-memory 30MiB", 2)


def test_slow_directories_are_read_ahead_unless_they_are_excluded():
    write_tree({f"tree/{outer}/{inner}/file": b"content"
                for outer in range(10, 40) for inner in ("kept", "secret")})
    shell("strace -f -o trace -e trace=getdents64,openat,statx -e inject=getdents64:delay_exit=2ms "
          "barge create -o archive --exclude secret tree && barge extract -i archive -C copy")
    trace = Path("trace").read_text()
    assert re.search(r'openat\(\d+, "tree/\d+/kept"', trace) and "secret" not in trace
    shell("rm -r tree/*/secret; diff -r tree copy/tree")


@pytest.fixture
def backlog(fleet, primary):
    """A base backup, and the names of the segments that its stopped server has yet to archive."""
    primary.stop()
    base = fleet.copy(primary.directory, "base")
    primary.configure(archive_mode="on", archive_command="false")
    fill(primary.start(), 20)
    switch(primary)
    primary.stop(signal.SIGQUIT)
    return base, sorted(path.stem for path in Path("primary/pg_wal/archive_status").glob("*.ready"))


def test_push_stores_ready_segments_ahead_up_to_a_damaged_one(fleet, backlog, repository):
    def push(name):
        return f"wal push -r repo primary/pg_wal/{name}"

    base, names = backlog
    damaged = Path("primary/pg_wal") / names[5]
    sound = damaged.read_bytes()
    flip_bit(damaged, 500_000)
    assert result_of(push(names[0]))["stored"] and stored_segments(repository) == names[:5]
    assert not any(result_of(push(name))["stored"] for name in names[1:5])
    assert "not valid WAL" in failure(f"barge {push(names[5])}", 4)
    damaged.write_bytes(sound)
    assert 0 < sum(result_of(push(name))["stored"] for name in names[5:]) < 3
    assert stored_segments(repository) == names and len(list(repository.glob("ends/*/*"))) == 1
    assert len(list(Path("primary/pg_wal/archive_status").glob("*.ready"))) == len(names)
    assert recover(fleet, base, repository).value("SELECT count(*) FROM ledger") == 20000


def test_backup_among_pushed_segments_leaves_one_end_record(primary, backlog, repository):
    _, names = backlog
    shell(f"barge wal push -r repo primary/pg_wal/{names[0]}")
    assert len(list(repository.glob("ends/*/*"))) > 3
    shell(command(primary.start()))
    for name in names[1:]:
        shell(f"barge wal push -r repo primary/pg_wal/{name}")
    assert stored_segments(repository) == names and len(list(repository.glob("ends/*/*"))) == 1


@pytest.mark.root
def test_unreadable_spool_file_holds_back_no_segment_before_it(primary, bucket, s3_proxy, receive,
                                                               scratch):
    def has_ended(name):
        return any(re.match(rf"PUT .*/ends/.*{name}", each) for each in list(s3_proxy.requests))

    place = f"s3://{bucket}/r"
    shell(f"barge init -r {place}")
    receiver = receive(primary.conninfo, place, "--spool", scratch / "spool").ready()
    s3_proxy.gate = lambda request: http_proxy.xml_error(403, "AccessDenied")
    fill(primary, 8)
    last = switch(primary)
    wait_for_flush(primary)
    before, unreadable = sorted(scratch.glob("spool/0000000*"))[3:5]
    with subprocess.Popen(["strace", "-f", "-o", "/dev/null", "-p", str(receiver.process.pid),
                           "-P", unreadable, "-e", "inject=pread64:error=EIO"],
                          stderr=subprocess.PIPE, text=True) as tracer:
        try:
            assert "attached" in tracer.stderr.readline()
            s3_proxy.gate = lambda request: None
            receiver.wait_for("Input/output error")
            assert has_ended(before.name) and not has_ended(unreadable.name)
        finally:
            tracer.terminate()
    wait_until(lambda: has_ended(last), "the last segment is stored")


def test_receiver_that_is_behind_uploads_in_parallel_and_shows_no_gap(primary, bucket, s3_proxy,
                                                                      receive, scratch):
    def put(directory):
        """The numbers of the segments, in the order in which their last bytes came."""
        pattern = rf"PUT .*/{directory}/\w+/\w+/(\w{{24}})-"
        return [found[1] for each in list(s3_proxy.requests) if (found := re.match(pattern, each))]

    def refuse_segments(request):
        if request.method == "PUT" and "-00100000-" in request.path:
            return http_proxy.xml_error(403, "AccessDenied")

    place = f"s3://{bucket}/r"
    shell(f"barge init -r {place}")
    receiver = receive(primary.conninfo, place, "--spool", scratch / "spool").ready()
    s3_proxy.gate = refuse_segments
    fill(primary, 8)
    last = switch(primary)
    wait_for_flush(primary)
    wait_until(lambda: len(set(put("changes"))) > 4, "later segments are begun")
    assert len(set(put("wal"))) == 1
    s3_proxy.gate = lambda request: None
    wait_until(lambda: last in put("wal"), "the last segment is sent")
    receiver.stop()
    order = list(dict.fromkeys(put("wal")))
    assert order == sorted(order) and last in order
    for name in order[:order.index(last) + 1]:
        shell(f"barge wal get -r {place} {name} fetched")


def test_packs_are_small_and_many_on_a_narrow_link(bucket, s3_proxy):
    write_tree({"tree/file": noise(20_000_000)})
    place = f"-r s3://{bucket}/r"
    shell(f"barge init {place}")
    s3_proxy.bytes_per_second = 5e6
    shell(f"barge backup {place} --files tree && barge extract {place} -C copy")
    assert 5 <= sum(each.startswith("PUT") and "/packs/" in each for each in s3_proxy.requests) <= 7
    assert_same_tree("tree", "copy/tree")
    assert result_of(f"backup {place} --files tree")["bytes_stored"] < 100_000


def test_jobs_read_each_byte_of_an_archive_file_once():
    write_tree({"tree/big": noise(5_000_000), "tree/small": b"text"})
    shell("barge create -o archive tree; cat tree/small archive >shifted")
    size = Path("archive").stat().st_size
    assert result_of("extract -i archive -C copy")["archive_bytes"] == size
    shell("(dd bs=4 count=1 of=/dev/null && barge extract -C other) <shifted")
    assert_same_tree("tree", "copy/tree")
    assert_same_tree("tree", "other/tree")
    for length in (size - 200_000, size // 2):
        os.truncate("archive", length)
        place = failure("cat archive | barge verify", 4).split("damaged")[1]
        assert "cut short" in place and failure("barge verify -i archive", 4).endswith(place)

"""sync, expire and restore do work in proportion to what has changed."""

import contextlib
import json
import signal
import subprocess
from pathlib import Path

import pytest

from archiving import fill, stored_segments, switch
from driving import assert_same_content, listed, noise, overwrite, shell, write_tree
from restoring import back_up, mark, promote_in_place, protect, restored_marks
from support.programs import reads_below, wait_until
from support.receivers import wait_for_flush

pytestmark = pytest.mark.in_memory


def reads_of(command, directory):
    return reads_below(Path.cwd(), directory, lambda strace: shell(f"{strace} barge {command}"))


@contextlib.contextmanager
def in_background(line):
    with subprocess.Popen(["bash", "-c", f"exec barge {line}"], stderr=subprocess.PIPE,
                          text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def has_commit(repository, xid):
    """With no gap before it. A new timeline's history arrives before the WAL that leads to it."""
    log = json.loads(shell(f"barge wal log --json -r {repository} || test $? = 3").stdout)
    return log["exit_code"] == 0 and any(commit["xid"] == xid for commit in log["commits"])


def test_sync_fetches_only_the_changed_blocks_though_the_first_repository_has_moved_on():
    write_tree({"tree/large": noise(20 << 20), "tree/shrinks": noise(90_000, 2),
                **{f"tree/{number}": noise(20_000, number) for number in range(100)}})
    shell("barge init -r one --encrypt --key-file key && barge init -r two --encrypt --key-file "
          "other && barge key write-only --key-file other -o writing")
    sync = "sync -r one --key-file key --to two --to-key-file writing"
    for step in range(4):
        for block in range(step, 2560, 100):
            overwrite("tree/large", block * 8192, noise(100, step))
        write_tree({"tree/shrinks": noise(90_000, 2)[:90_000 - 9000 * step],
                    "tree/grows": noise(90_000, 3)[:9000 * step]})
        shell("barge backup -r one --key-file key --files tree --keep-last 1")
        fetched = sum(size for _, size in reads_of(sync, "one"))
        assert fetched > 22e6 if step == 0 else fetched < 0.05 * 22e6
        shell("rm -rf out && mkdir out && barge extract -r two --key-file other -C out")
        assert_same_content("tree", "out/tree")
    shell("barge verify -r two --key-file other")


def test_sync_fetches_again_what_the_second_repository_has_lost():
    write_tree({"tree/file": noise(1 << 20)})
    shell("barge init -r one && barge init -r two && barge backup -r one --files tree && "
          "barge sync -r one --to two && rm two/packs/*/* && barge backup -r one --files tree && "
          "barge sync -r one --to two && mkdir out && barge extract -r two -C out")
    assert_same_content("tree", "out/tree")


def test_wal_keeps_flowing_while_a_backup_is_copied(primary, repository, receive):
    protect(primary, repository, receive)
    shell("barge init -r two")
    records = set(repository.glob("journal/*/*"))
    with in_background("sync -r repo --to two --max-rate 1MiB") as process:
        wait_until(lambda: set(repository.glob("journal/*/*")) > records, "the backup is held")
        xid = mark(primary, "during")
        wait_until(lambda: has_commit("two", xid), "the commit is copied")
        assert process.poll() is None and listed("two") == []


def test_follow_keeps_a_second_repository_current(fleet, primary, repository, receive):
    protect(primary, repository, receive)
    shell("barge init -r two")

    def commit_and_wait(text):
        xid = mark(primary, text)
        wait_until(lambda: has_commit("two", xid), f"{text} is copied", seconds=30, pause=0.2)

    with in_background("sync -r repo --to two --follow") as process:
        wait_until(lambda: listed("two") == listed(), "the first backup is copied", pause=0.2)
        commit_and_wait("first")
        fill(primary, 3)
        shell("mv two away; mkdir two")
        back_up(primary, repository)
        warnings = (line for line in process.stderr if "no longer a barge repository" in line)
        assert all("trying again" in next(warnings) for _ in ("WAL", "backups"))
        shell("rmdir two; mv away two")
        promote_in_place(primary)
        commit_and_wait("promoted")
        back_up(primary, repository)
        wait_until(lambda: listed("two") == listed(), "the second backup is copied", pause=0.2)
        shell("barge expire -r two --keep-last 1 --wait 30s")
        commit_and_wait("last")
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
    assert restored_marks(fleet, "two") == ["first", "promoted", "last"]
    shell("barge verify -r two")


def make_history(count):
    shell("barge init -r repo")
    for number in range(count):
        write_tree({f"tree/{number % 3}": noise(20_000, number)})
        shell("barge backup -r repo --files tree")


def test_expire_loads_only_the_snapshots_that_are_new_to_it():
    make_history(12)
    shell("barge expire -r repo --keep-last 11 && barge backup -r repo --files tree")
    loaded = {path for path, _ in reads_of("expire -r repo --keep-last 6", "repo/snapshots")}
    assert loaded == {listed()[-1]}
    assert len(list(Path().glob("repo/packs/*/*"))) == 7
    shell("barge verify -r repo")


def test_expire_loads_a_snapshot_again_that_a_repair_has_revised():
    make_history(4)
    shell("barge init -r two && barge sync -r repo --to two && barge expire -r repo --keep-last 9")
    shell("rm repo/packs/*/* && barge repair -r repo --from two")
    shell("barge expire -r repo --keep-last 3 && barge verify -r repo")


def test_expire_ignores_a_usage_that_an_appending_client_could_have_written():
    make_history(3)
    shell("barge expire -r repo --keep-last 9 && mkdir -p repo/repairs && "
          "cp repo/usage repo/repairs/usage+0123456789abcdef && truncate -s 10 repo/usage")
    loaded = {path for path, _ in reads_of("expire -r repo --keep-last 9", "repo/snapshots")}
    assert loaded == set(listed())


def test_restore_reads_each_segment_once(fleet, primary, repository, receive):
    receiver = protect(primary, repository, receive)
    fill(primary, 12)
    mark(primary, "last")
    switch(primary)
    wait_for_flush(primary)
    receiver.stop()
    fetched = reads_of("restore -r repo -D copy", "repo/wal")
    stored = sum(path.stat().st_size for path in repository.glob("wal/0*/*/*"))
    assert len(stored_segments(repository)) > 12
    assert 0.8 * stored < sum(size for _, size in fetched) < 1.2 * stored
    assert fleet.at("copy").recover().fingerprint() == primary.fingerprint()

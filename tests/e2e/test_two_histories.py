"""Clones, rollbacks and stale copies: which server's rows a restore gives."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from archiving import fill, push_all, start_pushing, stored_objects, switch
from driving import failure, listed, result_of, shell, write_tree
from histories import (assert_all_say_ok, assert_none_says_ok, promoted_clone, put_back, snapshot,
                       try_backup)
from restoring import (back_up, clock, mark, marks, promote_in_place, protect, restore,
                       restored_marks)
from support.postgres import USER, tool
from support.programs import hand_to, wait_until
from support.receivers import make_repository, wait_for_flush

pytestmark = pytest.mark.in_memory


@pytest.fixture(params=["plain", "write-only"])
def for_writers(request, repository, monkeypatch):
    """Options for whoever writes. All others get the full key from the environment."""
    if request.param == "plain":
        return ""
    shell("rm -r repo/*; barge init -r repo --encrypt --key-file full.key;"
          "barge key write-only --key-file full.key -o write.key; chmod a+r write.key")
    hand_to(USER, Path("full.key"))
    monkeypatch.setenv("BARGE_KEY_FILE", str(Path("full.key").absolute()))
    return f"--key-file {Path('write.key').absolute()}"


@pytest.mark.parametrize("catches_up", [False, True])
def test_rolled_back_server_is_refused_until_it_is_adopted(fleet, primary, repository, for_writers,
                                                           catches_up):
    start_pushing(primary, repository, for_writers)
    mark(primary, "common")
    first = back_up(primary, repository, for_writers)
    disk = snapshot(fleet, primary, "snapshot")
    for _ in range(2):
        mark(primary, "undone")
        undone_time = clock(primary)
        push_all(primary)
    mark(primary, "undone")
    push_all(primary)

    mark(put_back(primary, disk), "kept")
    if catches_up:
        fill(primary, 6)
    switch(primary)
    primary.wait_until("failed_count > 0 FROM pg_stat_archiver")
    before = stored_objects(repository)
    message = try_backup(primary, f"{for_writers} --keep-last 1")
    assert ("contradicts" if catches_up else "gone back in time") in message
    assert "snapshot" in message and (listed(), stored_objects(repository)) == ([first], before)
    assert restored_marks(fleet, repository) == ["common"] + 3 * ["undone"]

    adopted = back_up(primary, repository, f"{for_writers} --adopt")
    mark(primary, "later")
    push_all(primary)
    assert restored_marks(fleet, repository) == ["common", "kept", "later"]
    assert restored_marks(fleet, repository, "--no-copy-wal") == ["common", "kept", "later"]
    assert restored_marks(fleet, repository, f"--time '{undone_time}'") == [
        "common", "undone", "undone"]
    assert restored_marks(fleet, repository, f"--backup {first} --latest --no-copy-wal") == [
        "common"] + 3 * ["undone"]
    assert result_of("status -r repo")["generation"] == 2
    assert_all_say_ok()

    shell("barge init -r second --key-file $PWD/second.key --encrypt;"
          "barge sync -r repo --to second --to-key-file second.key")
    assert restored_marks(fleet, "second", "--key-file second.key") == ["common", "kept", "later"]
    assert listed("second --key-file second.key") == [first, adopted]


def test_former_generation_ages_out(fleet, primary, repository):
    start_pushing(primary, repository)
    disk = snapshot(fleet, primary, "snapshot")
    first = back_up(primary, repository)
    mark(primary, "undone")
    push_all(primary)
    second = back_up(put_back(primary, disk), repository, "--adopt --keep-last 2")
    assert listed() == [first, second] and stored_objects(repository)
    third = back_up(primary, repository, "--keep-last 2")
    assert listed() == [second, third] and not stored_objects(repository)
    assert_all_say_ok()


@pytest.mark.parametrize("spool", ["repo/spool", "own-spool"])
def test_refused_receiver_waits_and_follows_each_adoption(fleet, primary, repository, receive,
                                                          spool):
    receiver = receive(primary.conninfo, repository, "--spool", spool).ready()
    back_up(primary, repository)
    disk = snapshot(fleet, primary, "snapshot")
    mark(primary, "former")
    fill(primary, 1.5)
    wait_for_flush(primary)
    former = snapshot(fleet, primary, "former")
    put_back(primary, disk)
    receiver.wait_for("waiting for an adoption")
    mark(primary, "mistake")
    assert primary.value("SELECT count(flush_lsn) FROM pg_stat_replication") == 0

    back_up(primary, repository, "--adopt")
    mark(primary, "received")
    wait_for_flush(primary)
    assert restored_marks(fleet, repository) == ["mistake", "received"]
    assert "GAP" not in receiver.log()

    # A server whose WAL goes past what the former generation holds of it.
    put_back(primary, former)
    back_up(primary, repository, "--adopt")
    mark(primary, "again")
    wait_for_flush(primary)
    assert restored_marks(fleet, repository) == ["former", "again"]
    shell("barge verify -r repo")


def test_adopting_the_former_server_undoes_a_mistake(fleet, primary, repository, receive):
    protect(primary, repository, receive)
    twin = fleet.base_backup(primary, "twin").start()
    mark(primary, "before")
    mark(twin, "twin")
    back_up(twin, repository, "--adopt --keep-last 1")
    mark(primary, "meanwhile")
    assert restored_marks(fleet, repository) == ["twin"]
    assert "does not follow" in shell("barge check -r repo", 2).stdout
    assert "--adopt" in shell(f"barge backup -r repo -d '{primary.conninfo}'").stderr
    assert restored_marks(fleet, repository) == ["twin"]

    back_up(primary, repository, "--adopt")
    assert result_of("status -r repo")["generation"] == 1
    assert restored_marks(fleet, repository) == ["before", "meanwhile"]
    assert_all_say_ok()


def test_receiver_outweighs_a_promoted_clone(fleet, primary, repository, receive):
    protect(primary, repository, receive)
    clone = promoted_clone(fleet, primary)
    mark(clone, "clone")
    of_clone = back_up(clone, repository, "--keep-last 1")
    for number in range(3):
        mark(primary, number)
        last = back_up(primary, repository, "--keep-last 1")
    mark(primary, 3)
    time = clock(primary)
    mark(clone, "later")
    of_clone = back_up(clone, repository, "--keep-last 1")
    mark(primary, 4)

    assert listed() == [last, of_clone]
    assert restored_marks(fleet, repository) == list("01234")
    assert restored_marks(fleet, repository, f"--time '{time}'") == list("0123")
    assert restored_marks(fleet, repository, "--timeline 2") == ["clone", "later"]
    assert result_of("restore -r repo -D x -n --backup latest")["id"] == last
    assert result_of("export -r repo -o x.tar.zst")["id"] == last
    assert result_of("pin -r repo latest")["id"] == last
    shell("barge verify -r repo --backup latest")
    assert [backup["id"] for backup in result_of("list -r repo")["backups"]
            if "verified" in backup] == [last]
    assert "follows timeline 1" in shell(f"barge check -r repo -d '{clone.conninfo}'", 2).stdout
    assert f"{of_clone} is complete, but" in shell("barge check -r repo", 1).stdout
    assert [run["ok"] for run in result_of("history -r repo")["runs"]
            if run["command"] == "backup"][-2:] == [True, False]
    back_up(clone, repository, "--keep-last 1 --on-failure 'cat > told'")
    told = json.loads(Path("told").read_text())
    assert not told["ok"] and "a default restore does not use" in told["error"]["message"]
    shell(f"barge expire -r repo --backup {told['id']}")
    assert_all_say_ok()
    of_clone = back_up(clone, repository, "--keep-last 1")

    shell("barge init -r second && barge sync -r repo --to second")
    assert restored_marks(fleet, "second") == list("01234")
    shell(f"barge expire -r repo --backup {of_clone}")
    copy = restore(fleet, repository).recover()
    assert copy.value("SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)") == "00000003"


@pytest.mark.parametrize("way_out", ["adoption", "removal of the clone", "removal of the source"])
@pytest.mark.parametrize("pushes", [False, True])
def test_two_sides_that_have_gone_on_need_a_choice(fleet, primary, repository, pushes, way_out):
    if pushes:
        start_pushing(primary, repository)
    back_up(primary, repository)
    clone = promoted_clone(fleet, primary)
    mark(clone, "clone")
    of_clone = back_up(clone, repository, "--keep-last 1")
    mark(primary, "real")
    push_all(primary) if pushes else back_up(primary, repository, "--keep-last 1")

    message = assert_none_says_ok("two histories")
    assert all(words in message for words in (
        "--timeline 1", "--timeline 2", f"--backup {of_clone}"))
    assert restored_marks(fleet, repository, "--timeline 1") == ["real"]
    assert restored_marks(fleet, repository, f"--backup {of_clone}") == ["clone"]

    if way_out == "adoption":
        back_up(primary, repository, "--adopt")
    else:
        shell(f"barge expire -r repo --timeline {2 if 'clone' in way_out else 1}")
    assert (of_clone in listed()) == (way_out != "removal of the clone")
    assert restored_marks(fleet, repository) == ["clone" if "source" in way_out else "real"]
    shell("barge drill -r repo")
    assert_all_say_ok()


def test_write_only_key_sees_two_histories(fleet, primary, repository, for_writers):
    start_pushing(primary, repository, for_writers)
    back_up(primary, repository, for_writers)
    clone = promoted_clone(fleet, primary)
    back_up(clone, repository, for_writers)
    shell(f"barge check -r repo {for_writers}")
    mark(primary, "real")
    push_all(primary)
    assert "two histories" in shell(f"barge check -r repo {for_writers}", 2).stdout


def test_failover_may_take_the_number_of_a_clone(fleet, primary, repository, receive):
    protect(primary, repository, receive)
    back_up(promoted_clone(fleet, primary), repository)
    mark(primary, "before")
    promote_in_place(primary)
    mark(primary, "after")
    assert restored_marks(fleet, repository) == ["before", "after"]
    assert_all_say_ok()


def test_standby_does_not_follow_a_clone_that_archives(fleet, primary, repository, receive):
    protect(primary, repository, receive)
    base = fleet.base_backup(primary, "base")
    clone = promoted_clone(fleet, primary)
    start_pushing(clone, repository)
    shell(f"barge wal push -r repo {clone.directory}/pg_wal/00000002.history")
    mark(clone, "clone")
    push_all(clone)
    mark(primary, "real")
    switch(primary)
    restore(fleet, repository, "--standby").start().wait_until(
        "bool_or(filler = 'real') FROM ledger")
    (base.directory / "recovery.signal").touch()
    base.configure(restore_command=f"{shutil.which('barge')} wal get -r {repository} %f %p")
    assert marks(base.recover()) == ["real"]


def test_tail_of_a_failover_and_pg_rewind_need_no_option(fleet, primary, repository):
    start_pushing(primary.configure(wal_keep_size="1GB"), repository)
    back_up(primary, repository)
    standby = fleet.base_backup(primary, "standby")
    mark(primary, "tail")
    push_all(primary)
    primary.stop(signal.SIGQUIT)
    (standby.directory / "standby.signal").touch()
    standby.start().promote()
    mark(standby, "new")
    push_all(standby)
    # The former primary comes back for a while, and is backed up.
    back_up(primary.configure(archive_command="true").start(), repository)
    assert restored_marks(fleet, repository) == ["new"]
    assert_all_say_ok()

    primary.stop()
    standby.sql("CHECKPOINT")
    tool("pg_rewind", "-D", primary.directory, f"--source-server={standby.conninfo}", "-R", "-N")
    mark(standby, "followed")
    primary.start().wait_until("bool_or(filler = 'followed') FROM ledger")
    standby.sql("CHECKPOINT")
    back_up(primary, repository)
    assert restored_marks(fleet, repository) == ["new", "followed"]
    assert_all_say_ok()


def test_stale_copy_is_refused_and_a_lagging_standby_pushes_nothing_out(fleet, primary, repository):
    old = snapshot(fleet, primary, "old")
    mark(primary, "a")
    real = back_up(primary, repository)
    message = failure("barge backup -r repo -D old --keep-daily 7", 1)
    assert "gone back in time" in message and listed() == [real]

    (old.directory / "standby.signal").touch()
    old.start()
    mark(primary, "b")
    newer = back_up(primary, repository)
    for _ in range(3):
        back_up(old, repository, "--keep-last 2")
    assert listed()[:2] == [real, newer] and len(listed()) == 4
    assert restored_marks(fleet, repository) == ["a", "b"]


@pytest.mark.parametrize("archiving", ["receiver", "push", "none"])
@pytest.mark.parametrize("copy_commits", [False, True])
def test_copy_that_was_started_without_a_promotion(fleet, primary, repository, receive, for_writers,
                                                   archiving, copy_commits):
    primary.configure(wal_keep_size="1GB")
    if archiving == "receiver":
        receive(primary.conninfo, repository, *for_writers.split()).ready()
    elif archiving == "push":
        start_pushing(primary, repository, for_writers)
    mark(primary, "common")
    back_up(primary, repository, for_writers)
    copy = fleet.base_backup(primary, "twin").configure(archive_mode="off").start()
    if copy_commits:
        mark(copy, "copy")
    copy.stop()
    # It is refused if the primary has stored anything since.
    was_taken = os.system(f"barge backup -q -r repo -D twin {for_writers} 2>/dev/null") == 0
    mark(primary, "real")
    {"receiver": wait_for_flush, "push": push_all,
     "none": lambda server: back_up(server, repository, for_writers)}[archiving](primary)

    if was_taken and copy_commits and archiving != "receiver":
        assert "two histories" in shell(f"barge check -r repo {for_writers}", 2).stdout
        assert f"--backup {listed()[1]}" in failure("barge restore -r repo -D refused", 2)
        back_up(primary, repository, f"{for_writers} --adopt")
    assert restored_marks(fleet, repository) == ["common", "real"]
    assert "--adopt" in failure(f"barge backup -r repo -D twin {for_writers}", 1)
    back_up(primary, repository, for_writers)
    assert_all_say_ok()


def test_restored_copy_takes_no_number_that_is_spent(fleet, primary, repository):
    mark(primary, "first")
    first = back_up(primary, repository)
    for _ in range(2):
        promote_in_place(primary)
    mark(primary, "abandoned")
    back_up(primary, repository)
    primary.stop()
    new = restore(fleet, repository, f"--backup {first} --keep-settings").recover()
    assert new.value("SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)") == "00000004"
    mark(new, "new life")
    back_up(new, repository)
    assert restored_marks(fleet, repository) == ["first", "new life"]
    assert_all_say_ok()


def test_pg_resetwal_starts_a_generation(fleet, primary, repository, receive):
    receiver = receive(primary.conninfo, repository).ready()
    back_up(primary, repository)
    mark(primary, "a")
    primary.stop()
    tool("pg_resetwal", primary.directory)
    mark(primary.start(), "b")
    assert "pg_resetwal" in try_backup(primary)
    receiver.wait_for("waiting for an adoption")
    back_up(primary, repository, "--adopt")
    mark(primary, "c")
    wait_for_flush(primary)
    assert restored_marks(fleet, repository) == ["a", "b", "c"]
    assert_all_say_ok()


def test_sync_copies_the_wal_up_to_a_fork_before_the_history_file(fleet, primary, repository):
    start_pushing(primary, repository)
    back_up(primary, repository)
    push_all(primary)
    shell("barge init -r second && barge sync -r repo --to second")
    fill(primary, 3)
    push_all(primary)
    promote_in_place(primary)
    mark(primary, "promoted")
    push_all(primary)
    shell("barge sync -r repo --to second")

    def written(pattern):
        return [path.stat().st_mtime_ns for path in Path("second").rglob(pattern)]
    assert max(written("00000001????????????????*")) <= min(written("00000002.history*"))
    assert restored_marks(fleet, "second") == ["promoted"]


def test_sync_refuses_another_history(fleet, primary, repository):
    twin = snapshot(fleet, primary, "twin").start()
    second = make_repository(fleet.directory / "second")
    mark(twin, "twin")
    theirs = back_up(twin, second)
    mark(primary, "real")
    back_up(primary, repository)
    assert "another history" in failure("barge sync -r repo --to second", 1)
    assert listed("second") == [theirs]


@pytest.mark.parametrize("options, forks", [("", False), ("", True), ("--no-copy-wal", False)])
def test_copy_without_its_signal_file_is_right_or_does_not_start(fleet, primary, repository,
                                                                 receive, options, forks):
    protect(primary, repository, receive)
    if forks:
        promote_in_place(primary)
    xid = mark(primary, "wanted")
    mark(primary, "unwanted")
    copy = restore(fleet, repository, f"--xid {xid} {options}")
    whole = fleet.copy(copy.directory, "whole").recover()
    assert marks(whole) == ["wanted"] and not list(whole.directory.glob("pg_wal/barge-held*"))
    (copy.directory / "recovery.signal").unlink()
    if options or forks:
        assert copy.launch().wait(60) != 0
    else:
        assert marks(copy.start()) == ["wanted"]


def test_sets_of_directories_do_not_expire_each_other():
    write_tree({"a/file": b"a", "b/file": b"b"})
    shell("barge init -r repo")
    ids = [result_of(f"backup -r repo {files} --keep-daily 7")["id"]
           for files in ("--files a", "--files b", "-C a --files .", "-C b --files .")]
    assert listed() == ids[2:]


OFTEN = ("--status-interval", "200ms", "--upload-every", "200ms")


def test_a_copys_backup_is_not_restored_while_the_real_server_is_idle(
        fleet, primary, repository, receive):
    receive(primary.conninfo, repository, *OFTEN).ready()
    mark(primary, "real")
    back_up(primary, repository)
    copy = fleet.base_backup(primary, "twin").configure(archive_mode="off").start()
    mark(copy, "copy")
    shell(f"barge backup -r repo -d '{copy.conninfo}' || test $? = 3")
    wait_until(lambda: not result_of("status -r repo")["restorable"], "the receiver's next report")
    assert_none_says_ok("two histories")
    mark(primary, "later")
    wait_for_flush(primary)
    assert restored_marks(fleet, repository) == ["real", "later"]


def test_check_reports_a_stopped_receiver_after_its_branch_was_removed(
        fleet, primary, repository, receive):
    receiver = receive(primary.conninfo, repository).ready()
    back_up(primary, repository)
    clone = promoted_clone(fleet, primary)
    primary.sql("SELECT pg_sleep(1.1)")  # A promotion's time may be known only to the second.
    mark(primary, "real")
    wait_for_flush(primary)
    receiver.stop()
    receive(clone.conninfo, repository).ready().stop()
    shell("barge expire -r repo --timeline 2")
    assert "the receiver is not streaming" in shell("barge check -r repo", 1).stdout
    receive(primary.conninfo, repository).ready()
    wait_until(lambda: os.system("barge check -q -r repo") == 0, "the receiver's report")
    assert restored_marks(fleet, repository) == ["real"]

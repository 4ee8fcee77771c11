"""A repository or spool that is moved, swapped, unmounted, damaged or full, under its receiver."""

import os
import re
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from archiving import fill, make_synchronous, stored_segments, switch
from driving import failure, listed, noise, result_of, shell, write_tree
from restoring import back_up, mark, protect, restored_marks
from support import disks
from support.programs import run, wait_until
from support.receivers import make_repository, wait_for_flush

pytestmark = pytest.mark.in_memory

OFTEN = ["--synchronous", "--status-interval", "200ms"]


def seal(server, repository):
    name = switch(server)
    wait_until(lambda: name in stored_segments(repository), "the segment is stored")
    return name


def forget_wal(server):
    for _ in range(2):
        wait_for_flush(server)
        server.sql("CHECKPOINT")


@pytest.mark.parametrize("swap", ["mv repo old; mv bigger repo", "ln -sfn bigger repo"])
@pytest.mark.parametrize("spool", [[], ["--spool", "own-spool"]])
def test_copy_that_takes_the_repositorys_place_gets_all(fleet, primary, receive, spool, swap):
    repository = make_repository(fleet.directory / "repo")
    if "ln" in swap:
        shell("mv repo old; ln -s old repo")
    receiver = make_synchronous(primary, receive(primary.conninfo, repository, *OFTEN, *spool))
    back_up(primary, repository)
    shell("cp -a repo/ bigger || true")
    for number in range(3):
        mark(primary, number)
        seal(primary, repository)
    mark(primary, 3)
    forget_wal(primary)
    shell(swap)
    mark(primary, 4)
    receiver.wait_for("which is stored again")
    primary.kill()
    receiver.stop()
    shell("rm -r old")
    assert restored_marks(fleet, repository) == list("01234")
    shell("barge verify -r repo")


def test_idle_receiver_notices_a_swap_of_its_spool(fleet, primary, repository, receive):
    receiver = receive(primary.conninfo, repository, *OFTEN, "--spool", "spool")
    make_synchronous(primary, receiver)
    back_up(primary, repository)
    shell("cp -a spool copy || true")
    mark(primary, "acknowledged")
    shell("mv spool old; mv copy spool")
    receiver.wait_for("has been replaced by a copy").close()
    shell("rm -r old")
    assert restored_marks(fleet, repository) == ["acknowledged"]


def test_loss_that_cannot_be_made_good_is_critical(primary, repository, receive, ssh_server):
    receiver = receive(primary.conninfo, f"db1:{repository}", *os.environ["SSH"].split(), *OFTEN,
                       "--spool", "spool").ready()
    back_up(primary, repository)
    shell("cp -a repo stale || true")
    for number in range(5):
        mark(primary, number)
        seal(primary, repository)
    forget_wal(primary)
    shell("mv repo old; mv stale repo")
    receiver.wait_for("has lost")
    assert "gap" in shell("barge check -r repo", 2).stdout


@pytest.mark.root
@pytest.mark.parametrize("below", ["", "/main"])
def test_wal_waits_in_the_spool_while_the_disk_is_unmounted(fleet, primary, receive, below):
    with disks.loop_disk(fleet.directory / "disk", "100M") as disk:
        repository = Path(f"{disk.path}{below}")
        shell(f"barge init -r {repository}")
        receiver = receive(primary.conninfo, repository, *OFTEN, "--spool", "spool")
        make_synchronous(primary, receiver)
        back_up(primary, repository)
        wait_until(lambda: shell("umount disk; echo $?").stdout == "0\n", "it is unmounted")
        receiver.wait_for("the spool keeps the WAL meanwhile")
        for number in range(4):
            mark(primary, number)
            switch(primary)
        forget_wal(primary)
        assert list(disk.path.iterdir()) == []
        disk.mount()
        primary.kill()
        receiver.stop()
        shell("rm -r spool")
        assert restored_marks(fleet, repository) == list("0123")


def test_hard_linked_copy_of_a_spool_is_left_as_it_was(fleet, primary, repository, receive):
    receiver = protect(primary, repository, receive)
    mark(primary, "before")
    receiver.stop()
    shell("cp -al repo snapshot")
    receive(primary.conninfo, repository).ready()
    for _ in range(6):
        mark(primary, "after")
        seal(primary, repository)
    assert restored_marks(fleet, "snapshot") == ["before"]


@pytest.mark.parametrize("can_fetch", [True, False])
def test_rot_in_the_spool_is_never_forgotten(fleet, primary, repository, receive, can_fetch):
    if not can_fetch:
        primary.configure(max_wal_senders=2).stop()
        primary.start()
    receiver = protect(primary, repository, receive)
    if not can_fetch:
        fleet.base_backup(primary, "standby", "-R", "-X", "fetch").start()
        primary.wait_until("count(*) = 2 FROM pg_stat_replication")
    fill(primary, 0.2)
    name = primary.value("SELECT pg_walfile_name(pg_current_wal_lsn())")
    with (repository / "spool" / name).open("r+b") as file:
        file.seek(100_000)
        file.write(b"rot!")
    mark(primary, "after")
    seal(primary, repository)
    receiver.wait_for("is damaged")
    mark(primary, "later")
    seal(primary, repository)
    assert "damaged" in shell("barge check -r repo", 2).stdout
    shell("barge verify -r repo", 0 if can_fetch else 4)
    shell("barge check -r repo", 0 if can_fetch else 2)
    if can_fetch:
        assert restored_marks(fleet, repository) == ["after", "later"]
    else:
        failure("barge restore -r repo -D refused", 4)
        shell("barge init -r second; barge sync -r repo --to second", 4)
        shell("barge check -r second", 2)


@contextmanager
def receiving_on_a_small_disk(server, receive, size):
    """The repository is `disk/repo`."""
    with disks.in_memory(Path("disk").absolute(), size) as disk:
        repository = make_repository(disk / "repo")
        with closing(receive(server.conninfo, repository)) as receiver:
            yield repository, receiver.ready()


@pytest.mark.root
def test_disk_that_fills_behind_one_backup_has_a_way_out(fleet, primary, receive):
    with receiving_on_a_small_disk(primary, receive, "40M") as (repository, receiver):
        back_up(primary, repository)
        primary.sql("SELECT count(pg_logical_emit_message(false, 'x', sha512(i::text::bytea) || "
                    "sha512((-i)::text::bytea))) FROM generate_series(1, 300000) i")
        receiver.wait_for("No space left on device; the spool keeps")
        # The receiver frees a few spool files now and then, which must not let the backup through.
        message = failure(f"barge backup -r {repository} -d '{primary.conninfo}' --reserve 20M", 1)
        (command,) = re.findall(r"'(barge expire [^']*--discard-wal)'", message)
        assert command in receiver.wait_for("--discard-wal").log()

        shell(command)
        mark(primary, "flows")
        wait_for_flush(primary)
        assert "has expired" in shell(f"barge check -r {repository}", 2).stdout
        back_up(primary, repository, "--keep-last 1")
        mark(primary, "again")
        wait_for_flush(primary)
        assert restored_marks(fleet, repository) == ["flows", "again"]
        shell(f"barge verify -r {repository} && barge check -r {repository}")


@pytest.mark.root
def test_spool_that_fills_the_disk_leaves_room_to_empty_it(primary, receive):
    with receiving_on_a_small_disk(primary, receive, "24M") as (repository, receiver):
        # This leaves a whole number of segments free.
        shell("head -c $(($(df --output=avail -B1 disk | tail -1) % 2**20)) /dev/zero >disk/filler")
        (repository / "changes").touch()  # No segment can be stored meanwhile.
        primary.sql("SELECT count(pg_logical_emit_message(false, 'x', sha512(i::text::bytea) || "
                    "repeat('x', 200)::bytea)) FROM generate_series(1, 100000) i")
        receiver.wait_for("No space left on device; trying again")
        (repository / "changes").unlink()
        mark(primary, "flows")
        wait_for_flush(primary)


@pytest.mark.root
def test_long_record_may_use_the_last_room_of_the_disk(primary, receive):
    """Its segments stay in the spool until its end has come, so waiting would free nothing."""
    with receiving_on_a_small_disk(primary, receive, "24M") as (repository, _):
        seal(primary, repository)
        mark(primary, "before")
        wait_for_flush(primary)
        shell("head -c $(($(df --output=avail -B1 disk | tail -1) - 8900 * 1024)) /dev/zero "
              ">disk/filler")
        primary.sql("SELECT pg_logical_emit_message(true, 'x', repeat('x', 10 << 20))")
        wait_for_flush(primary)


@pytest.mark.root
def test_expire_works_on_a_full_xfs(scratch):
    shell("truncate -s 320M image; mkfs.xfs -q image; mkdir disk; mount -o loop image disk")
    try:
        shell("barge init -r disk/repo")
        for seed in (1, 2):
            write_tree({"tree/file": noise(8_000_000, seed)})
            last = result_of("backup -r disk/repo --files tree")["id"]
        shell("fallocate -l $(($(df --output=avail -B1 disk | tail -1) - 2000000)) disk/filler;"
              "cat /dev/zero >disk/rest; sync -f disk;"
              "for i in {1..3000}; do head -c 1000 /dev/zero >disk/$i || break; done; sync -f disk")
        failure("barge pin -r disk/repo latest", 1)
        shell("barge expire -r disk/repo --keep-last 1 && barge verify -r disk/repo")
        assert listed("disk/repo") == [last]
    finally:
        run("umount", scratch / "disk")

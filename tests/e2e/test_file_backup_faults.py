"""Backups that are killed, cut off, locked out, damaged or short of room."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from driving import (failure, killed_at_sync, listed, noise, read_tree, result_of, shell, spoil,
                     write_tree)
from support import disks
from support.programs import as_user, hand_to, wait_until

MIB = 1 << 20


@pytest.fixture
def tree():
    write_tree({f"tree/{number:02}": noise(50_000, number) for number in range(40)})
    return read_tree("tree")


@pytest.fixture
def big_tree():
    """It fills nearly two packs."""
    write_tree({f"tree/{number}": noise(MIB, number) * 10 for number in range(6)})


def back_up(repo="repo", options=""):
    return result_of(f"backup -r {repo} -C tree --files . {options}")


def restored(backup="latest", repo="repo"):
    shutil.rmtree("copy", ignore_errors=True)
    shell(f"barge extract -r {repo} --backup {backup} -C copy")
    return read_tree("copy")


@contextlib.contextmanager
def slow_backup(repo="repo", rate="25M"):
    command = ("exec env --default-signal "
               f"barge backup -r {repo} --max-rate {rate} -C tree --files .")
    with subprocess.Popen(["bash", "-c", command], stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_checkpoint(repo):
    wait_until(lambda: list(Path(repo).glob("checkpoints/*")), "there is a checkpoint")


HARMS = {"flip": spoil, "cut": lambda path: os.truncate(path, 30), "delete": Path.unlink}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("kind", ["packs", "indexes", "snapshots"])
def test_damage_is_found_names_its_backups_and_heals(tree, kind, harm):
    shell("barge init -r repo")
    first = back_up()["id"]
    [victim] = [path for path in Path("repo", kind).rglob("*") if path.is_file()]
    second = back_up()["id"]
    HARMS[harm](victim)
    affected = [first] if kind == "snapshots" else [first, second]

    shell("barge verify -r repo --quick", 0 if (kind, harm) == ("packs", "flip") else 4)
    result = shell("barge verify -r repo --json", 4)
    assert json.loads(result.stdout)["damaged_backups"] == affected
    assert victim.name in result.stderr and all(backup in result.stderr for backup in affected)
    assert shell("barge list -r repo").stdout.count("DAMAGED") == len(affected)
    assert victim.name in failure(f"barge extract -r repo --backup {first} -C part", 4)
    assert read_tree("part").items() <= tree.items()
    failure(f"barge export -r repo --backup {first} -o archive", 4)
    assert not Path("archive").exists()

    back_up()
    shell("barge verify -r repo --backup latest")
    assert restored() == tree


@pytest.mark.parametrize("harm", HARMS)
def test_damage_to_the_journal_is_found_and_loses_nothing(tree, harm):
    shell("barge init -r repo")
    backup = back_up()["id"]
    HARMS[harm](min(Path("repo/journal").glob("*/*")))
    assert "journal/" in shell("barge verify -r repo", 4).stderr
    assert listed() == [backup] and restored() == tree


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_interrupted_backup_lists_nothing_and_is_resumed(big_tree, number):
    shell("barge init -r repo")
    with slow_backup() as backup:
        wait_for_checkpoint("repo")
        backup.send_signal(number)
        assert backup.wait() == -number
    assert listed() == []
    before = os.stat("tree/0")
    with open("tree/0", "r+b") as file:
        file.write(b"written between the runs")
    os.utime("tree/0", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert back_up(options="--trust-timestamps")["bytes_stored"] < 30 * MIB
    shell("barge verify -r repo")
    assert restored() == read_tree("tree")


@pytest.mark.root
def test_power_cut_at_any_sync_leaves_whole_backups(tree, small_disk):
    shell("barge init -r disk/repo")
    expected = {back_up("disk/repo")["id"]: tree}
    outcomes = []
    while not outcomes or outcomes[-1] != "done":
        write_tree({"tree/00": noise(1000, 100 + len(outcomes))})
        result = subprocess.run([*killed_at_sync(len(outcomes) + 1), "barge", "backup", "-r",
                                 "disk/repo", "-C", "tree", "--files", "."])
        small_disk.cut_power()
        small_disk.remount()
        new = [backup for backup in listed("disk/repo") if backup not in expected]
        assert len(new) == 1 or (not new and result.returncode != 0)
        outcomes.append("done" if result.returncode == 0 else "listed" if new else "lost")
        expected.update({backup: read_tree("tree") for backup in new})
        shell("barge verify -r disk/repo")
    assert "lost" in outcomes
    assert {backup: restored(backup, "disk/repo") for backup in expected} == expected


@pytest.mark.root
def test_without_its_syncs_a_backup_would_not_survive(tree, small_disk):
    shell("barge init -r disk/repo")
    shell("strace -f -qq -o /dev/null -e trace=fsync,fdatasync -e inject=fsync,fdatasync:retval=0"
          " barge backup -r disk/repo --files tree")
    small_disk.cut_power()
    small_disk.remount()
    assert listed("disk/repo") == []


@pytest.mark.root
def test_checkpoint_survives_a_power_cut(big_tree, scratch):
    with disks.loop_disk(scratch / "disk", "256M") as disk:
        shell("barge init -r disk/repo")
        with slow_backup("disk/repo") as backup:
            wait_for_checkpoint("disk/repo")
            backup.send_signal(signal.SIGSTOP)
            shell("sync disk/repo/checkpoints")
            disk.cut_power()
        disk.remount()
        assert listed("disk/repo") == []
        assert back_up("disk/repo")["bytes_stored"] < 30 * MIB
        assert restored(repo="disk/repo") == read_tree("tree")


@pytest.mark.root
def test_a_backup_leaves_the_reserve_and_a_full_disk_harms_nothing(tree, small_disk):
    shell("barge init -r disk/repo")
    first = back_up("disk/repo")["id"]
    write_tree({"tree/big": noise(MIB) * 30})
    command = "barge backup -r disk/repo -C tree --files ."
    assert "reserve" in failure(command, 1)
    Path("tree/big").write_bytes(noise(MIB) * 12)
    assert "reserve of 16.0 MiB" in failure(f"{command} --reserve 16M", 1)
    assert shutil.disk_usage("disk").free > 16 * MIB

    shell("cat /dev/zero >disk/filler", 1)
    assert "no space" in failure(f"{command} --reserve 0", 1).lower()
    assert listed("disk/repo") == [first] and restored(repo="disk/repo") == tree
    os.remove("disk/filler")
    back_up("disk/repo")
    shell("barge verify -r disk/repo")


@pytest.mark.root
@pytest.mark.parametrize("size", ["44M", "47M"])
def test_bytes_that_wait_for_the_disk_do_not_go_into_the_reserve(scratch, size):
    """strace delays each write, so that the writer's queue is full when the room is measured."""
    write_tree({"tree/big": noise(MIB) * 60})
    with disks.in_memory(scratch / "disk", size):
        shell("barge init -r disk/repo")
        assert "reserve" in failure(
            "strace -f -o trace -e trace=write,statfs,fstatfs -e inject=write:delay_enter=2ms "
            "barge backup -r disk/repo --files tree --reserve 10MiB", 1)
    trace = Path("trace").read_text()
    free_bytes = int(re.search(r"f_bavail=(\d+)", trace)[1]) * 4096
    written = sum(map(int, re.findall(r" = (\d+) \(DELAYED\)", trace)))
    assert 20 * MIB < written <= free_bytes - 10 * MIB


def test_unreadable_file_fails_the_backup(tree, scratch):
    shell("barge init -r repo")
    hand_to("nobody", scratch)
    os.chmod("tree/20", 0)
    assert "Permission denied" in failure("barge backup -r repo --files tree", 1,
                                          prefix=as_user("nobody"))
    assert listed() == []


def test_a_second_backup_exits_5_or_waits_and_no_lock_is_left(tree):
    shell("barge init -r repo")
    with slow_backup(rate="10k") as first:
        wait_until(lambda: Path("repo/.lock").exists() and Path("repo/.lock").read_text(),
                   "it has the lock")
        for wait in ("", "--wait 300ms"):
            assert f"process {first.pid}" in failure(f"barge backup -r repo --files tree {wait}", 5)
        assert listed() == []
        with subprocess.Popen("barge backup -r repo --files tree --wait 1m".split()) as second:
            first.kill()
    assert second.returncode == 0 and len(listed()) == 1


def serve_only(scratch, access):
    key = Path("sshd/client.pub").read_text()
    Path("sshd/authorized_keys").write_text(
        f'restrict,command="barge serve --root {scratch} --{access}" {key}')


def test_append_only_repository_over_ssh_takes_resumed_backups(big_tree, ssh_server, scratch):
    shell("barge init -r repo")
    serve_only(scratch, "append-only")
    remote = "db1:repo $SSH"
    with slow_backup(remote):
        wait_for_checkpoint("repo")
    assert back_up(remote, "--wait 1m")["bytes_stored"] < 30 * MIB
    assert back_up(remote)["bytes_stored"] < 6000
    shell(f"barge verify -r {remote}")
    serve_only(scratch, "read-only")
    assert "read-only" in failure(f"barge backup -r {remote} --files tree", 1)
    assert len(listed(remote)) == 2 and restored(repo=remote) == read_tree("tree")

"""backup --files, and the commands that read a repository."""

import hashlib
import json
import os
import shlex
import socket
import time
from pathlib import Path

import pytest

from driving import assert_same_tree, failure, killed_at, noise, read_tree, shell, write_tree
from support import disks
from support.programs import as_user, hand_to

MIB = 1 << 20


@pytest.fixture(autouse=True)
def repo(scratch):
    shell("barge init -r repo")


def back_up(options="", expect=0):
    return json.loads(shell(f"barge backup -r repo --json --files tree {options}", expect).stdout)


def listed():
    return json.loads(shell("barge list -r repo --json").stdout)["backups"]


def test_odd_tree_comes_back_through_extract_and_export(odd_tree):
    result = shell(f"barge backup --repo repo -C {odd_tree.parent} --files odd")
    assert result.stdout + result.stderr == ""
    shell("barge verify -r repo && barge extract -r repo -C copy")
    assert_same_tree(odd_tree, "copy/odd")
    shell(f"barge create -C {odd_tree.parent} -o archive odd && barge export -r repo | cmp archive"
          " && cmp <(barge list -l -i archive) <(barge list -l -r repo --backup latest)")


def test_each_backup_is_listed_and_found_by_the_start_of_its_id():
    label = "it's \"$(x)\"\n\033[2J"
    write_tree({"tree/f": b"one", "more/g": b"g"})
    first = back_up(f"more --label {shlex.quote(label)}")
    write_tree({"tree/f": b"two", "tree/skip.log": b""})
    second = back_up("--exclude '*.log'")
    assert [(backup["id"], backup["label"], backup["files"]) for backup in listed()] == [
        (first["id"], label, 2), (second["id"], "", 1)]
    table = shell("barge list -r repo").stdout
    assert len(table.splitlines()) == 3 and "\033" not in table

    shell(f"barge extract -r repo --backup {first['id'][:-1]} -C old; barge extract -r repo -C new")
    assert read_tree("old") == {"tree/f": b"one", "more/g": b"g"}
    assert read_tree("new") == {"tree/f": b"two"}
    shell(f"barge extract -r repo --backup {first['id']} -C part more")
    assert read_tree("part") == {"more/g": b"g"}

    shell(f"barge verify -r repo --quick && barge verify -r repo --backup {first['id']}")
    assert ["verified" in backup for backup in listed()] == [True, False]


@pytest.mark.parametrize("command, code, words", [
    ("extract -r repo --backup 2", 2, "2 backups start with '2'"),
    ("extract -r repo --backup ../x", 1, "has no backup '../x'"),
    ("extract -r repo --backup ''", 2, "id is empty"),
    ("extract -r repo tree/nothing", 1, "does not hold 'tree/nothing'"),
    ("extract -r repo -i archive", 2, "--input"),
    ("list --backup latest", 2, "--repo"),
    ("verify --quick", 2, "--repo"),
    ("export -r tree -o archive", 2, "not a barge repository"),
    ("backup -r repo --files nothing", 1, "'nothing': No such file"),
    ("backup -r repo --files tree --wait soon", 2, "--wait")])
def test_mistakes_get_one_message_and_change_no_backup(command, code, words):
    write_tree({"tree/f": b"f"})
    ids = [back_up()["id"], back_up()["id"]]
    assert words in failure(f"barge {command}", code)
    assert [backup["id"] for backup in listed()] == ids and not Path("archive").exists()


def test_a_repository_inside_the_tree_is_left_out():
    write_tree({"f": b"f"})
    shell("barge backup -r repo --files .")
    assert shell("barge list -r repo --backup latest").stdout.split() == ["./", "f"]


def test_a_running_cluster_and_a_repository_of_one_are_refused(primary):
    assert "running" in failure("barge backup -r repo --files primary", 2)
    primary.value("SELECT pg_switch_wal()")
    shell("barge wal push -r repo $(ls primary/pg_wal/0* | head -1)")
    write_tree({"tree/f": b"f"})
    assert "not plain directories" in failure("barge backup -r repo --files tree", 2)


@pytest.mark.parametrize("options", ["", "--trust-timestamps"])
def test_writes_that_hide_their_mtime_are_not_missed(options):
    write_tree({"tree/f": noise(20_000), "tree/still": noise(MIB)})
    mtime = os.stat("tree/f").st_mtime_ns
    time.sleep(0.1)  # A ctime from just before a backup is not trusted.
    back_up(options)
    for step, shift in enumerate([0, 10**18, -10**18]):
        with open("tree/f", "r+b") as file:
            file.write(noise(100, step + 2))
        os.utime("tree/f", ns=(mtime, mtime + shift))
        result = back_up(options)
        assert result["bytes_read"] == 20_000 + (0 if options else MIB)
        assert result["bytes_stored"] < 32_000
        shell(f"barge extract -r repo -C {step}")
        assert_same_tree("tree", f"{step}/tree")


def test_hostile_names_a_fifo_and_a_socket():
    names = [b"a=b", b" lead", b"back\\slash", b"[x]#'\"", b"new\nline", b"\xff\xfe", b"-rf"]
    write_tree({os.fsdecode(b"tree/" + name): name for name in names})
    os.mkfifo("tree/fifo")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("tree/socket")
    assert "is a socket" in back_up(expect=3)["warnings"][0]
    shell("barge extract -r repo -C copy")
    assert read_tree("copy/tree") == read_tree("tree") and Path("copy/tree/fifo").is_fifo()
    entries = json.loads(shell("barge list -r repo --backup latest --json").stdout)["entries"]
    assert len(entries) == len(names) + 2


def test_a_file_whose_runs_span_pieces_of_the_index():
    os.mkdir("tree")
    for version in range(2):
        with open("tree/sparse", "r+b" if version else "wb") as file:
            for boundary in (64 * MIB, 128 * MIB, 1 << 30, 1 << 32):
                file.seek(boundary - 10_000 + version)
                file.write(noise(20_000 if not version else 1, version))
        write_tree({"tree/z": b"z"})
        time.sleep(0.1)  # So that the second of these trusts the first.
        back_up()
        assert back_up("--trust-timestamps")["bytes_read"] == 0
        shell("barge export -r repo | cmp <(barge create tree)")
    shell("barge extract -r repo -C copy tree/z")
    assert read_tree("copy") == {"tree/z": b"z"}


def test_restoring_the_few_files_left_in_many_frames_takes_little_memory():
    filler = noise(900_000)
    for number in range(200):
        write_tree({f"tree/{number:03}": filler, f"tree/{number:03}.kept": b"%d" % number})
    back_up()
    shell("rm tree/???")
    back_up()
    peak = shell("/usr/bin/time -f %M barge extract -j2 -r repo -C copy").stderr
    assert int(peak) < 100 * 1024 and read_tree("copy/tree") == read_tree("tree")


def digests(root):
    return {name: hashlib.md5(Path(root, name).read_bytes()).digest() for name in os.listdir(root)}


@pytest.mark.parametrize("count", [5000, pytest.param(300_000, marks=pytest.mark.long)])
@pytest.mark.root
def test_no_file_is_lost_at_any_boundary_of_the_index(scratch, count):
    with disks.loop_disk(scratch / "disk", "4G", "-N", str(2 * count + 1000)):
        os.mkdir("disk/tree")
        for number in range(count):
            Path(f"disk/tree/{number}{'x' * (number % 211)}").write_text(str(number) * (number % 5))
        back_up("-C disk")
        assert back_up("-C disk")["bytes_stored"] < 5000 + count
        shell("barge extract -r repo -C disk/copy")
        assert digests("disk/copy/tree") == digests("disk/tree")


@pytest.mark.root
@pytest.mark.parametrize("calls", ["fsync,fdatasync", "fchownat"])
def test_root_that_is_killed_leaves_no_directory_that_locks_the_owner_out(scratch, calls):
    write_tree({"tree/f": b"f"})
    hand_to("nobody", scratch)
    statuses = []
    while "0\n" not in statuses:
        shell("rm -rf repo && barge init -r repo")
        statuses.append(shell(f"{shlex.join(killed_at(calls, len(statuses) + 1))} "
                              "barge backup -r repo --files tree; echo $?").stdout)
        shell("barge backup -r repo --files tree && barge expire -r repo --keep-last 1 && "
              "barge verify -r repo", prefix=as_user("nobody"))
        # A new directory is root's for a moment, while it is empty and has a temporary name.
        assert shell("find repo ! -user nobody ! '(' -type d -empty -name '.barge-partial-*' ')'"
                     ).stdout == ""
    assert len(statuses) > 3


@pytest.mark.root
def test_root_leaves_the_repository_to_its_owner_and_a_reader_needs_no_write_access(scratch):
    write_tree({"tree/f": b"f"})
    hand_to("nobody", scratch)
    shell("barge backup -r repo --files tree && barge verify -r repo && barge export -r repo | cat")
    assert shell("find repo ! -user nobody").stdout == ""
    shell("chmod -R a-w repo; barge verify -r repo && barge extract -r repo -C copy",
          prefix=as_user("nobody"))
    assert read_tree("copy/tree") == read_tree("tree")

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from driving import assert_same_tree, failure, noise, read_tree, shell, write_tree
from support.programs import as_user, hand_to, wait_until

MIB = 1 << 20


@pytest.fixture
def tree():
    """More than the small disk holds, in small files and a big one."""
    files = {f"{number:03}": noise(100_000, number) for number in range(200)}
    files["big"] = noise(30 * MIB)
    write_tree({f"tree/{name}": content for name, content in files.items()})
    return files


def assert_only_whole_files(directory, files):
    found = read_tree(directory)
    assert all(files.get(name) == content for name, content in found.items()), list(found)
    return found


@pytest.mark.root
def test_full_disk_under_create_leaves_the_old_archive(tree, small_disk):
    write_tree({"disk/archive": b"old"})
    message = failure("barge create -o disk/archive tree", 1)
    assert "cannot write 'disk/archive': No space left on device" in message
    assert read_tree("disk") == {"archive": b"old"}


@pytest.mark.root
@pytest.mark.parametrize("taken_mib", [0, 20])
def test_full_disk_under_extract_leaves_only_whole_files(tree, small_disk, taken_mib):
    write_tree({"disk/filler": bytes(taken_mib * MIB)})
    shell("barge create -C tree -o archive .")
    assert "No space left on device" in failure("barge extract -i archive -C disk/copy", 1)
    assert assert_only_whole_files("disk/copy", tree)


def test_file_size_limit_is_a_message(tree):
    assert "File too large" in failure("ulimit -f 1000; barge create -o archive tree", 1)
    assert os.listdir() == ["tree"]


def test_closed_pipe_is_one_message(tree):
    assert "Broken pipe" in failure("barge create tree | head -c 10 >/dev/null", 1)


def test_output_that_cannot_be_written_fails(tree):
    shell("barge create -o archive tree")
    for command in ("create tree >&-", "create tree >/dev/full", "list -i archive >/dev/full",
                    "verify --json -i archive >/dev/full"):
        assert "cannot write standard output" in failure(f"barge {command}", 1)


@pytest.mark.parametrize("locked", ["tree/d/f", "tree/d"])
def test_unreadable_entry_fails_the_run(scratch, locked):
    write_tree({"tree/d/f": b"x", "tree/z": b"z"})
    hand_to("nobody", scratch)
    os.chmod(locked, 0)
    message = failure("barge create -o archive tree", 1, prefix=as_user("nobody"))
    assert f"cannot open '{locked}': Permission denied" in message
    assert os.listdir() == ["tree"]


@pytest.mark.parametrize("jobs", [2, 64])
def test_256_descriptors_are_enough(jobs):
    write_tree({f"tree/flat/{number}": b"x" for number in range(3000)})
    write_tree({f"tree/split/{number}/f": b"x" for number in range(1000)})
    shell(f"barge create -o plenty tree; sync; ulimit -n 256; barge create -j{jobs} -o scarce tree"
          f" && barge extract -j{jobs} -i scarce -C copy && cmp plenty scarce")
    assert_same_tree("tree", "copy/tree")
    shell(f"echo y >tree/flat/7; ulimit -n 256; barge copy -j{jobs} --delta tree copy/tree")
    assert_same_tree("tree", "copy/tree")


def test_too_few_descriptors_for_a_deep_tree_is_one_message():
    os.makedirs("d/" * 400)
    assert "ulimit -n" in failure("ulimit -n 256; barge create -o archive d", 1)


def test_files_that_change_under_create_give_a_valid_archive_and_exit_3():
    # The pipe holds barge back in the first file, while the others are open or listed.
    write_tree({"tree/a": noise(40 * MIB), "tree/grows": b"start", "tree/shrinks": b"12345",
                "tree/vanishes": b"gone", "tree/whole": b"same"})
    with subprocess.Popen(["barge", "create", "-j2", "-C", "tree", "."], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as create:
        wait_until(lambda: holds_open(create.pid, "grows", "shrinks", "vanishes"), "all are open")
        with open("tree/grows", "ab") as file:
            file.write(b" and more")
        os.truncate("tree/shrinks", 2)
        os.remove("tree/vanishes")
        archive, messages = create.communicate()
    assert create.returncode == 3
    assert [line.split()[2:4] for line in messages.decode().splitlines()] == [
        ["'grows'", "grew"], ["'shrinks'", "shrank"], ["'vanishes'", "vanished"]]
    Path("archive").write_bytes(archive)
    shell("barge verify -i archive && mkdir copy && tar xf archive -C copy --exclude a")
    assert read_tree("copy") == {"grows": b"start", "shrinks": b"12\0\0\0", "vanishes": b"gone",
                                 "whole": b"same"}


def holds_open(pid, *names):
    """Whether the process has opened these, and has gone on to wait for its output."""
    try:
        opened = {Path(os.readlink(link)).name for link in Path(f"/proc/{pid}/fd").iterdir()}
        waits = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/wchan")]
    except FileNotFoundError:
        return False
    return opened >= set(names) and any("pipe_write" in wait for wait in waits)


def test_socket_is_left_out_with_a_warning():
    write_tree({"tree/f": b"x"})
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("tree/socket")
        assert "'tree/socket' is a socket" in shell("barge create -o archive tree", 3).stderr
    assert shell("barge list -i archive").stdout == "tree/\ntree/f\n"


def test_owners_that_cannot_be_kept_are_one_warning(scratch):
    write_tree({"tree/a": b"a", "tree/b": b"b"})
    shell("tar cf archive --owner=root:0 tree")
    hand_to("nobody", scratch)
    message = failure("barge extract -i archive -C copy", 3, prefix=as_user("nobody"))
    assert "cannot set the owner of 'tree' and 2 more" in message and "--ignore-owners" in message
    assert read_tree("copy/tree") == read_tree("tree")
    shell("barge extract -i archive -C quiet --ignore-owners", prefix=as_user("nobody"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_interrupted_create_leaves_the_old_archive_and_nothing_else(tree, number):
    write_tree({"out/archive": b"old"})
    with start("create", "-v", "--max-rate", "2MiB", "-o", "out/archive", "tree") as create:
        while create.stderr.readline() not in (b"tree/025\n", b""):
            pass
        create.send_signal(number)
        create.stderr.read()
    assert create.returncode == -number
    assert read_tree("out") == {"archive": b"old"}


def test_interrupted_extract_that_waits_for_its_pipe_leaves_only_whole_files(tree):
    shell("barge create -C tree -o archive .")
    with start("extract", "-C", "copy", stdin=subprocess.PIPE) as extract:
        extract.stdin.write(Path("archive").read_bytes()[:30 * MIB])
        extract.stdin.flush()
        wait_until(lambda: list(Path("copy").glob(".barge-partial-*")), "the big file is begun")
        extract.send_signal(signal.SIGINT)
        assert extract.stderr.read() == b"barge: interrupted\n"
    assert extract.returncode == -signal.SIGINT
    assert len(assert_only_whole_files("copy", tree)) == 200


def start(*arguments, **options):
    return subprocess.Popen(["env", "--default-signal", "barge", *arguments],
                            stderr=subprocess.PIPE, **options)


def test_damage_names_the_offset_and_the_file_and_saves_what_came_before(tree):
    shell("barge create -C tree -o archive .")
    with open("archive", "r+b") as file:
        file.seek(40_000_000)
        file.write(b"rot")
    for command in ("verify", "list", "extract -C copy"):
        message = failure(f"barge {command} -i archive", 4)
        assert "'archive' is damaged at offset 39" in message and "in 'big'" in message
    assert len(assert_only_whole_files("copy", tree)) == 200
    # The index leads past the damage.
    shell("barge extract -i archive -C one 100")
    assert read_tree("one") == {"100": tree["100"]}


SYNCS = "fsync,fdatasync,syncfs"


def with_syncs(outcome):
    return ["strace", "-f", "-qq", "-o", "/dev/null", "-e", f"trace={SYNCS}",
            "-e", f"inject={SYNCS}:{outcome}"]


@pytest.mark.root
@pytest.mark.parametrize("command, output", [
    ("barge create -o disk/archive tree", "archive"),
    ("barge create tree | barge extract -C disk", "tree/f")])
def test_success_survives_a_power_cut_thanks_to_its_syncs(small_disk, command, output):
    write_tree({"tree/f": noise(MIB)})

    def survives(prefix):
        shell(command, prefix=prefix)
        written = read_tree("disk")[output]
        small_disk.cut_power()
        small_disk.remount()
        return read_tree("disk").get(output) == written

    assert not survives(with_syncs("retval=0"))
    shell("rm -rf disk/archive disk/tree")
    assert survives([])


def test_failed_sync_fails_the_run(tree):
    shell("barge create -o archive tree tree")
    failing = with_syncs("error=EIO")
    assert "Input/output error" in failure("barge create -o other tree", 1, prefix=failing)
    assert "cannot sync" in failure("barge extract -i archive -C copy", 1, prefix=failing)
    assert not Path("other").exists()


@pytest.mark.parametrize("refused", ["io_setup", "io_submit"])
def test_cold_files_are_read_where_asynchronous_reads_are_not_allowed(tree, refused):
    shell("barge create -o expected tree && sync tree/*"
          " && for f in tree/*; do dd if=$f iflag=nocache count=0 status=none; done")
    shell(f"strace -f -qq -o calls -e trace={refused} -e inject={refused}:error=EPERM"
          " barge create -o actual tree && grep -q INJECTED calls && cmp expected actual")

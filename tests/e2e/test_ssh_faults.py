import os
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from driving import assert_same_tree, failure, noise, read_tree, shell, write_tree
from support import proxy, sshd
from support.programs import wait_until

MIB = 1 << 20
PUSH, PULL = "tree {host}:$PWD/copy", "{host}:$PWD/tree copy"


def is_serving(scratch):
    """Whether a far end of this test's sshd is still at work."""
    for environment in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"HOME={scratch}/sshd".encode() in environment.read_bytes():
                return True
        except OSError:
            continue
    return False


@pytest.mark.parametrize("route", [PUSH, PULL])
@pytest.mark.parametrize("silent, points", [(False, [0, 500, 2000, 3500, MIB, 5 * MIB - 1000]),
                                            (True, [0, 2 * MIB])])
def test_a_broken_connection_is_an_error_and_delta_finishes(channel, ssh_server, scratch, route,
                                                            silent, points):
    write_tree({"tree/big": noise(3 * MIB), **{f"tree/{n}": noise(MIB // 8, n) for n in range(16)}})
    for after_bytes in points:
        with proxy.running(ssh_server.port, proxy.Faults(0, after_bytes, silent)) as port:
            ssh_server.configure_client(f"Host bad\nPort {port}")
            command = f"barge copy $SSH --timeout 2 --overwrite {route.format(host='bad')}"
            assert "bad" in failure(f"timeout 30 {command}", 1)
            wait_until(lambda: not is_serving(scratch), "the far end gives up too")
        assert read_tree("copy").items() <= read_tree("tree").items()
    shell(f"barge copy $SSH --delta {route.format(host='db1')}")
    assert_same_tree("tree", "copy")


@pytest.mark.parametrize("ssh_server", [sshd.FREQUENT_NEW_KEYS], indirect=True, ids=["1M"])
@pytest.mark.parametrize("route", [PUSH, PULL])
def test_a_slow_receiver_bounds_memory_and_survives_new_keys(channel, route):
    """The receiver's writes are held back, so that 200 MiB would pile up if they could."""
    write_tree({"tree/big": noise(MIB) * 200})
    slow = ("strace -f --seccomp-bpf -o /dev/null -e trace=pwrite64"
            " -e inject=pwrite64:delay_enter=40000")
    near, far = (f"{slow if is_slow else ''} /usr/bin/time -f %M -o $PWD/{name} barge"
                 for name, is_slow in (("near", route == PULL), ("far", route == PUSH)))
    shell(f'{near} copy $SSH -j2 --remote-command "{far}" {route.format(host="db1")}')
    shell("cmp tree/big copy/big")
    wait_until(lambda: Path("far").read_text(), "the far end has gone")
    assert [int(Path(name).read_text()) < 80 * 1024 for name in ("near", "far")] == [True, True]


@pytest.mark.root
@pytest.mark.parametrize("command", [
    "copy tree db1:$PWD/disk/copy", "create -o db1:$PWD/disk/a tree",
    "copy db2:$PWD/tree db1:$PWD/disk/copy"])
def test_a_full_disk_is_reported_with_its_host(channel, small_disk, command):
    write_tree({"tree/big": noise(MIB) * 60})
    message = failure(f"barge $SSH {command}", 1)
    assert message.startswith("barge: db1: cannot write") and "No space left on device" in message
    assert read_tree("disk") == {}


@pytest.mark.root
@pytest.mark.parametrize("command", [
    "copy tree db1:$PWD/disk/a/b", "create -o db1:$PWD/disk/a tree"])
def test_success_means_durable_at_the_far_end(ssh_server, small_disk, command):
    write_tree({"tree/f": noise(MIB)})
    shell(f"barge $SSH {command}")
    written = read_tree("disk")
    small_disk.cut_power()
    small_disk.remount()
    assert read_tree("disk") == written != {}


def test_interrupted_push_leaves_no_partial_file(channel, scratch):
    write_tree({"tree/big": noise(MIB) * 30})
    command = "exec env --default-signal barge copy $SSH --max-rate 4M tree db1:$PWD/copy"
    with subprocess.Popen(["bash", "-c", command], stderr=subprocess.DEVNULL) as copy:
        wait_until(lambda: list(Path("copy").glob(".barge-partial-*")), "the file is begun")
        copy.send_signal(signal.SIGINT)
    assert copy.returncode == -signal.SIGINT
    wait_until(lambda: not is_serving(scratch), "the far end has gone")
    assert read_tree("copy") == {}


def force_command(options):
    key = Path("sshd/client.pub").read_text()
    Path("sshd/authorized_keys").write_text(f'restrict,command="barge serve {options}" {key}')
    write_tree({"root/old/f": b"old", "outside/secret": b"secret", "tree/f": b"new"})


def test_a_client_cannot_leave_the_root(ssh_server, scratch):
    force_command(f"--root {scratch}/root")
    shell("ln -s ../outside root/door; ln -s ../outside/secret root/soft")
    for arguments in ("copy tree db1:../outside", "copy tree db1:$PWD/outside",
                      "copy tree db1:door/new", "copy db1:door loot", "copy db1:old/../.. loot",
                      "copy --dereference db1:. loot", "list -i db1:soft",
                      "list -i db1:door/secret", "create -o db1:soft tree",
                      "create -o db1:../outside/new tree"):
        assert "--root" in failure(f"barge $SSH {arguments}", 1), arguments
    assert read_tree("outside") == {"secret": b"secret"} and not os.path.exists("loot")
    shell("barge copy $SSH --connections 2 tree db1:a/b; barge copy $SSH db1:$PWD/root/a/b back")
    assert_same_tree("tree", "back")


@pytest.mark.parametrize("access", ["append-only", "read-only"])
def test_restricted_clients_change_nothing_that_exists(ssh_server, scratch, access):
    force_command(f"--root {scratch}/root --{access}")
    for arguments in ("copy tree db1:old", "copy --overwrite tree db1:old",
                      "create -o db1:old/f tree", "copy --delta --delete tree db1:."):
        assert access in failure(f"barge $SSH {arguments}", 1)
    assert read_tree("root") == {"old/f": b"old"}
    shell("barge copy $SSH db1:old back")
    for arguments in ("copy tree db1:new", "create -o db1:archive tree"):
        shell(f"barge $SSH {arguments}", 0 if access == "append-only" else 1)


def frame(kind, call, payload):
    return struct.pack("<IBI", len(payload), kind, call) + payload


def greeting(oldest=b"1", newest=b"1", **more):
    fields = {"oldest_version": oldest, "newest_version": newest, **more}
    parts = [part for key, value in fields.items() for part in (key.encode(), value)]
    return b"\0barge protocol\n" + frame(0, 0, b"".join(
        struct.pack("<I", len(part)) + part for part in parts))


@pytest.mark.parametrize("sent, cause", [
    (greeting(b"2", b"3"), "speaks versions 2 to 3"),
    (greeting(lanes=b"1000"), "too many lanes"),
    (greeting(timeout=b"soon"), "not a number"),
    (greeting() + struct.pack("<IBI", 2**32 - 1, 3, 1), "past the limit"),
    (greeting() + frame(77, 1, b""), "unknown type"),
    (greeting() + frame(2, 1, b"\xff\xff\xff\xff"), "longer than its message"),
    (greeting() + frame(2, 2, b""), "number is taken"),
], ids=range(7))
def test_serve_refuses_malformed_input(sent, cause):
    Path("sent").write_bytes(sent)
    assert cause in failure("barge serve < sent > answer", 1)


def test_serve_takes_a_later_client_with_fields_that_it_does_not_know():
    Path("sent").write_bytes(greeting(b"1", b"9", novelty=b"x"))
    shell("barge serve < sent > answer")
    assert Path("answer").read_bytes().startswith(b"\0barge protocol\n")

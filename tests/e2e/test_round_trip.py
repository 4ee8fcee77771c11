import os
import stat
from pathlib import Path

import pytest

from driving import assert_same_content, assert_same_tree, noise, shell, write_tree
from support import disks, postgres
from support.programs import as_user, hand_to, run

GNU_TAR = "tar --xattrs --xattrs-include='*' --acls"


@pytest.mark.parametrize("format", ["tar.zst", "tar"])
def test_odd_tree_comes_back_through_a_pipe_in_silence(odd_tree, format):
    result = shell(f"barge create --format {format} -C {odd_tree} . | barge extract -C new/copy")
    assert result.stdout + result.stderr == ""
    assert_same_tree(odd_tree, "new/copy")


@pytest.mark.parametrize("format", ["tar.zst", "tar"])
def test_gnu_tar_restores_everything(odd_tree, format):
    shell(f"barge create --format {format} -C {odd_tree} -o archive . && mkdir copy")
    shell(f"{GNU_TAR} -xpf archive -C copy")
    assert_same_tree(odd_tree, "copy")


def test_bsdtar_restores_the_content(odd_tree):
    shell(f"barge create -C {odd_tree} -o archive . && mkdir copy && bsdtar -xf archive -C copy")
    assert_same_content(odd_tree, "copy")


def test_odd_tree_comes_back_twice_for_a_user_who_is_not_root(odd_tree, scratch):
    run("cp", "-a", odd_tree, scratch / "odd")
    hand_to("nobody", scratch)
    for flags in ("", "--overwrite"):
        shell(f"barge create -C odd . | barge extract -C copy {flags}", prefix=as_user("nobody"))
        assert_same_tree("odd", "copy")


def test_default_acl_is_kept_and_not_inherited_by_what_lacked_it():
    write_tree({"tree/d/before": b"x"})
    shell("setfacl -d -m u:12345:rw tree/d && touch tree/d/after && mkfifo tree/fifo"
          " && setfacl -m g:4321:r tree/fifo && barge create -o archive -C tree . && mkdir gnu")
    shell(f"barge extract -i archive -C own && {GNU_TAR} -xpf archive -C gnu")
    assert_same_tree("tree", "own")
    shell("barge extract --overwrite -i archive -C own")
    assert_same_tree("tree", "own")
    assert shell("getfacl -nd gnu/d | tail -n +2").stdout == shell(
        "getfacl -nd tree/d | tail -n +2").stdout


@pytest.mark.root
def test_devices_and_privileged_attributes_are_kept():
    write_tree({"tree/program": b"x"})
    os.mknod("tree/null", stat.S_IFCHR | 0o666, os.makedev(1, 3))
    os.symlink("program", "tree/link")
    os.lchown("tree/link", 12, 34)
    os.chown("tree/program", 12, 34)
    os.chmod("tree/program", 0o6755)
    os.setxattr("tree/link", "trusted.mark", b"1", follow_symlinks=False)
    os.setxattr("tree/program", "security.capability", bytes([1, 0, 0, 2, 0, 4]) + bytes(14))
    shell("barge create -C tree . | barge extract -C copy")
    assert_same_tree("tree", "copy")
    assert os.stat("copy/null").st_rdev == os.makedev(1, 3)


def test_a_path_longer_than_the_kernel_takes_comes_back():
    shell("mkdir tree && cd tree && for i in {1..100}; do n=$(printf %0200d $i); mkdir $n; cd $n;"
          " done && echo deep > leaf")
    shell("barge create tree | barge extract -C copy")
    assert shell(r"find copy -name leaf -execdir cat {} \;", env={"PATH": "/usr/bin"}).stdout == (
        "deep\n")


def test_cluster_piped_over_ssh_starts_and_is_sound(cluster, ssh_server, scratch):
    with postgres.running(cluster) as server:
        original = server.fingerprint()
    shell(f"ssh -F {ssh_server.client_config} db1 barge create -C {scratch} main"
          " | barge extract -C clone")
    clone = scratch / "clone" / "main"
    assert_same_tree(cluster, clone)
    assert "Bad checksums:  0" in postgres.tool("pg_checksums", "--check", "-D", clone)
    with postgres.running(clone) as server:
        assert len(original) == 200 and server.fingerprint() == original
        server.amcheck()


@pytest.mark.long
@pytest.mark.root
def test_no_name_is_lost_at_any_buffer_boundary(scratch):
    """These names pass 32 MiB, so they are sorted on disk."""
    with disks.loop_disk(scratch / "disk", "8G", "-N", "700000"):
        os.mkdir("disk/tree")
        for number in range(300_000):
            Path("disk/tree", str(number).ljust(7 + number * 7 % 249, "n")).write_text(str(number))
        shell("barge create -C disk/tree . | barge extract -C disk/copy")
        assert_same_tree("disk/tree", "disk/copy")


@pytest.mark.long
def test_a_file_over_8_gibibytes_comes_back():
    with open("huge", "wb") as file:
        for block in range(8200):
            file.write(noise(16, block) * 65536)
    shell("barge create -o archive huge && tar -xOf archive | cmp - huge")
    shell("barge extract -i archive -C copy && cmp huge copy/huge")

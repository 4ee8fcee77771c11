import io
import os
import tarfile
from pathlib import Path

import pytest

from driving import (assert_same_content, assert_same_tree, failure, noise, read_tree, shell,
                     write_tree)

COMPRESSORS = ["gzip", "bzip2", "xz", "lz4", "zstd"]


@pytest.mark.parametrize("sparse", ["0.0", "0.1", "1.0"])
def test_pax_of_gnu_tar_gives_the_same_tree(odd_tree, sparse):
    shell(f"tar --format=pax --xattrs --acls -S --sparse-version={sparse} -C {odd_tree} -cf - ."
          " | barge extract -C copy")
    assert_same_tree(odd_tree, "copy")


def test_pax_of_bsdtar_gives_the_same_tree(odd_tree):
    shell(f"bsdtar --format=pax -C {odd_tree} -cf - . | barge extract -C copy")
    # bsdtar and GNU tar mean different things by a fraction of a second before 1970.
    os.utime("copy/before-1970", ns=(0, os.stat(odd_tree / "before-1970").st_mtime_ns))
    assert_same_tree(odd_tree, "copy")


@pytest.mark.parametrize("writer", ["tar -S --format=gnu", "tar -S --format=oldgnu",
                                    "bsdtar --format=gnutar", "bsdtar -z"])
def test_long_names_and_sparse_files_of_other_formats(odd_tree, writer):
    shell(f"{writer} -C {odd_tree} -cf - . | barge extract -C copy")
    assert_same_content(odd_tree, "copy")
    assert os.path.samefile("copy/a/hard", "copy/zz-hard")
    if "gnutar" not in writer:
        assert os.stat("copy/sparse").st_blocks < 100


@pytest.mark.parametrize("writer", ["tar --format=ustar", "tar --format=v7",
                                    "bsdtar --format=ustar"])
def test_old_formats(writer):
    name = "d" * (10 if "v7" in writer else 140) + "/" + "n" * 70
    write_tree({f"tree/{name}": noise(3_000_000), "tree/._plain": b"x", "tree/plain": b""})
    shell(f"{writer} --no-recursion -C tree -cf - {name} ._plain plain | barge extract -C copy")
    assert read_tree("copy") == read_tree("tree")


@pytest.mark.parametrize("compressor", COMPRESSORS)
def test_compressed_archive_is_read_and_its_damage_noticed(compressor):
    write_tree({"tree/a": noise(300_000), "tree/b": b"b"})
    shell(f"tar -C tree -c . | {compressor} > good && barge extract -i good -C copy")
    assert read_tree("copy") == read_tree("tree")

    good = Path("good").read_bytes()
    flipped = bytearray(good)
    flipped[len(good) // 2] ^= 1
    for damaged in (flipped, good[:-1], good[:len(good) // 2]):
        Path("bad").write_bytes(damaged)
        assert "'bad' is damaged at offset" in failure("barge verify -i bad", 4)


def test_plain_tar_cut_between_members_is_damaged_and_keeps_whole_files_only():
    write_tree({"a": b"a", "b": noise(3_000_000)})
    shell("tar --format=ustar -cf good a b")
    for length in (1024, 2_000_000):
        shell(f"head -c {length} good > bad")
        assert "damaged" in failure(f"barge extract -i bad -C {length}", 4)
        assert read_tree(str(length)) == {"a": b"a"}


@pytest.mark.parametrize("format, zeroed", [
    ("tar.zst", "count=1"), ("tar.zst", "count=99"), ("tar", "count=1"), ("tar", "seek=4 count=2")])
def test_zeroed_blocks_are_not_taken_for_the_end(format, zeroed):
    write_tree({"a": b"a", "b": noise(9000)})
    shell(f"barge create --format {format} -o bad a b")
    shell(f"dd if=/dev/zero of=bad conv=notrunc {zeroed}")
    assert "zeros" in failure("barge verify -i bad", 4)


def test_later_volume_of_a_set_is_refused():
    write_tree({"f": noise(50_000)})
    shell("tar -cM -L 30 -f one -f two f")
    assert "later volume" in failure("barge extract -i two -C copy", 4)


def test_appended_version_wins():
    write_tree({"f": b"old"})
    shell("tar cf archive f f && echo -n new > f && tar rf archive f && mkdir copy")
    shell("barge extract -i archive -C copy")
    assert read_tree("copy") == {"f": b"new"}


def test_an_archive_without_members_is_fine_and_other_files_are_not():
    assert shell("tar cf - -T /dev/null | barge list").stdout == ""
    assert "holds no archive" in failure("barge extract -C out </dev/null", 4)
    assert "does not start like" in failure("seq 1000 > text; barge extract -i text -C out", 4)
    assert not Path("out").exists()


def crafted(*members):
    with tarfile.open("archive", "w") as archive:
        for name, kind, target in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname, info.uid, info.gid = kind, target, os.getuid(), os.getgid()
            info.uname = info.gname = ""
            archive.addfile(info, io.BytesIO())


FILE, SYMLINK, LINK = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE


@pytest.mark.parametrize("members, exit_code, cause", [
    ([("../outside/new", FILE, "")], 4, "could lead out"),
    ([("a/../../outside/secret", FILE, "")], 4, "could lead out"),
    ([("link", LINK, "../outside/secret")], 4, "could lead out"),
    ([("door", SYMLINK, "../outside"), ("door/secret", FILE, "")], 1, "is a symlink"),
    ([("door", SYMLINK, "../outside"), ("link", LINK, "door/secret")], 1, "cannot link"),
    ([(".", SYMLINK, "../outside"), ("secret", FILE, "")], 4, "is not a directory"),
    ([("n" * 70_000, FILE, "")], 4, "past the limit of 65536 bytes"),
    ([("d/" * 1025 + "f", FILE, "")], 4, "past the limit of 1024 levels"),
])
def test_nothing_is_written_outside(members, exit_code, cause):
    write_tree({"outside/secret": b"untouched"})
    crafted(*members)
    assert cause in failure("barge extract --overwrite -i archive -C inside", exit_code)
    assert read_tree("outside") == {"secret": b"untouched"}
    assert os.stat("outside/secret").st_nlink == 1


def test_absolute_paths_land_inside(scratch):
    write_tree({"outside/secret": b"untouched"})
    crafted((f"{scratch}/outside/secret", FILE, ""), ("link", LINK, f"{scratch}/outside/secret"))
    shell("barge extract --overwrite -i archive -C inside")
    assert read_tree("outside") == {"secret": b"untouched"}
    assert os.path.samefile("inside/link", f"inside{scratch}/outside/secret")


@pytest.mark.root
def test_owners_go_by_name_unless_told_otherwise():
    write_tree({"f": b""})
    shell("tar cf archive --owner=nobody:4242 --group=no-such-group:4343 f")
    for flags, owner in (("", "65534:4343"), ("--numeric-owner", "4242:4343"),
                         ("--ignore-owners", "0:0")):
        shell(f"barge extract --overwrite -i archive -C copy {flags}")
        assert shell("stat -c %u:%g copy/f").stdout.strip() == owner

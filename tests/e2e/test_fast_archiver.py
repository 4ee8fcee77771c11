import hashlib
import os
import stat
from pathlib import Path

import pytest

from driving import failure, noise, read_tree, shell, write_tree
from support.programs import IS_ROOT, ROOT

FIXTURES = ROOT / "tests" / "fixtures"


def listing(root):
    return sorted(
        [stat.filemode(path.lstat().st_mode),
         hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "-",
         str(path.relative_to(root))] for path in Path(root).rglob("*"))


@pytest.mark.parametrize("command", ["barge extract --ignore-owners", "barge -x -ignore-owners",
                                     "fast-archiver --x --ignore-owners=true"])
def test_sample_extracts_to_its_listing(command):
    shell(f"{command} < {FIXTURES}/sample.fa")
    expected = (FIXTURES / "sample.fa.txt").read_text()
    if not IS_ROOT:  # The setuid file is root's, and loses that bit with its owner.
        expected = expected.replace("-rwsr", "-rwxr")
    assert listing(".") == sorted(line.split() for line in expected.splitlines()[1:])


def crc64(data):
    crc = 2**64 - 1
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xC96C5795D7870F42 if crc & 1 else 0)
    return crc ^ 2**64 - 1


def read_fa1(stream):
    """A reader that shares nothing with barge's: the modes and contents by path."""
    assert stream[:8] == b"\x89FA1\r\n\x1a\n"
    position, unchecked, found = 8, 0, {}

    def take(count):
        nonlocal position
        position += count
        return stream[position - count:position]

    while position < len(stream):
        path = take(int.from_bytes(take(2))).decode()
        kind = take(1)[0]
        unchecked += 1
        if kind == 0:
            found[path][1] += take(int.from_bytes(take(2)))
        elif kind in (1, 3):
            assert os.path.dirname(path) in ("", *found)
            found[path] = [int.from_bytes(take(12)[8:]), b""]
        elif kind == 4:
            assert crc64(stream[:position]) == int.from_bytes(take(8))
            assert unchecked == 1001 or position == len(stream)
            unchecked = 0
    assert unchecked == 0
    return found


def test_what_barge_writes_reads_like_what_fast_archiver_wrote():
    shell(f"barge -x -ignore-owners -i {FIXTURES}/sample.fa && chmod u+s sample/base/1/16385 && "
          "fast-archiver -c -o again sample")
    assert read_fa1(Path("again").read_bytes()) == read_fa1((FIXTURES / "sample.fa").read_bytes())


def test_checksums_come_every_thousand_blocks():
    write_tree({f"t/{number}": b"x" for number in range(700)})
    shell("fast-archiver -c t > archive")
    assert len(read_fa1(Path("archive").read_bytes())) == 701


def test_hard_links_become_copies_and_symlinks_warnings():
    write_tree({"t/a": noise(3_000_000)})
    os.link("t/a", "t/b")
    os.symlink("a", "t/link")
    assert "'t/link' is left out" in shell("fast-archiver -c -o archive t", 3).stderr
    shell("barge extract -i archive -C copy")
    assert read_tree("copy") == {"t/a": noise(3_000_000), "t/b": noise(3_000_000)}


def test_under_its_own_name_barge_writes_tar_zst_with_the_old_flags():
    write_tree({name: b"" for name in ("d/a.log", "d/core.1", "d/sub/b.log", "d/sub/core.2")})
    result = shell("barge -v -o=archive --multicpu 4 -block-size=8192 -dir-readers 1"
                   " --file-readers=64 -queue-dir 1 -queue-read 2 -queue-write 3"
                   " -c -exclude 'd/*.log:d/sub/core.*' d")
    names = ["d", "d/core.1", "d/sub", "d/sub/b.log"]
    assert result.stderr.splitlines()[:4] == names
    assert shell("tar tf archive").stdout.replace("/\n", "\n").split() == names


def test_x_overwrites_and_n_writes_nothing():
    write_tree({"d/f": b"new"})
    shell("barge -c -o archive d && barge -c -n -o other d")
    write_tree({"d/f": b"old"})
    shell("barge -x -n -i archive")
    assert sorted(os.listdir()) == ["archive", "d"] and read_tree("d") == {"f": b"old"}
    shell("barge -x -n=false -i archive")
    assert read_tree("d") == {"f": b"new"}


@pytest.mark.parametrize("arguments, cause", [
    ("", "either -c or -x"), ("-c -x d", "either -c or -x"), ("-c", "no directory"),
    ("-c -z d", "'-z' is not a flag"), ("-c d -o", "needs a value"),
    ("-c -block-size 65536 d", "from 0 to 65535"), ("-x archive", "-i"), ("-x=maybe", "maybe")])
def test_bad_flags_exit_2(arguments, cause):
    assert cause in failure(f"fast-archiver {arguments}", 2)

"""A spool's file that barge cannot read may have the only copy of a commit."""

from pathlib import Path

import pytest

from archiving import fill, make_synchronous, of_a_newer_version, stored_segments, switch
from driving import failure, shell
from restoring import mark
from support.receivers import wait_for_flush

pytestmark = pytest.mark.in_memory


@pytest.fixture
def open_segment(primary, repository, receive):
    """The file in `spool` that has the only copy of a commit."""
    receiver = make_synchronous(
        primary, receive(primary.conninfo, repository, "--synchronous", "--spool=spool"))
    switch(primary)
    fill(primary, 0.1)
    mark(primary, "last")
    name = primary.value("SELECT pg_walfile_name(pg_current_wal_flush_lsn())")
    receiver.close()
    return Path("spool", name)


def test_spool_of_a_newer_version_is_refused_and_kept(open_segment):
    for path in Path("spool").glob("?" * 24):
        path.write_bytes(of_a_newer_version(path))
    content = open_segment.read_bytes()
    for command in ("upload --spool spool", "log"):
        assert "upgrade barge" in failure(f"barge wal {command} -r repo", 2)
    assert open_segment.read_bytes() == content


@pytest.mark.parametrize("offset, damage", [
    (0, b"\x1f\xd1"), (0, b"no"), (0, bytes(4096)), (11, b"\x7f")],
    ids=["newer magic", "other magic", "zeros", "address"])
@pytest.mark.parametrize("is_alone", [False, True])
def test_spool_file_with_a_damaged_header_is_kept(open_segment, offset, damage, is_alone):
    for earlier in Path("spool").glob("0*"):
        if is_alone and earlier.name < open_segment.name:
            earlier.unlink()
    content = bytearray(open_segment.read_bytes())
    content[offset:offset + len(damage)] = damage
    open_segment.write_bytes(content)
    assert "nothing leads to" in shell("barge wal upload -r repo --spool spool", 3).stderr
    assert open_segment.with_suffix(".stray" * is_alone).read_bytes() == content


def test_one_bit_does_not_make_a_short_file_that_of_a_newer_version(open_segment):
    content = bytearray(open_segment.read_bytes()[:4096])
    content[0] ^= 0x20
    open_segment.write_bytes(content)
    assert "nothing leads to" in shell("barge wal upload -r repo --spool spool", 3).stderr


def test_lost_header_early_in_a_backlog_strands_nothing_after_it(primary, repository, receive):
    receiver = receive(primary.conninfo, repository, "--spool=spool").ready()
    repository.rename("away")
    names = []
    for _ in range(72):
        xid = mark(primary, "row")
        wait_for_flush(primary)
        names.append(switch(primary))
    receiver.close()
    Path("away").rename(repository)
    shell(f"printf no | dd of=spool/{names[1]} conv=notrunc")
    assert "is damaged" in shell("barge wal upload -r repo --spool spool", 3).stderr
    assert set(names[:-1]) <= set(stored_segments(repository))
    assert str(xid) in shell("barge wal log -r repo || true").stdout

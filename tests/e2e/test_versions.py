"""A cluster's whole life on each PostgreSQL. The options rotate, where crossing them takes days."""

import os
import re
from pathlib import Path

import pytest

from archiving import commits, make_synchronous, of_a_newer_version, switch
from capturing import owned_directory
from driving import failure, result_of, shell
from restoring import clock, mark, marks, restore, restored_marks
from support import loads, oracle
from support.instances import Clients

pytestmark = pytest.mark.in_memory


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


def make_repository(request, store, encrypted, monkeypatch):
    if store == "ssh":
        monkeypatch.setenv("BARGE_SSH_CONFIG",
                           str(request.getfixturevalue("ssh_server").client_config))
    location = (f"s3://{request.getfixturevalue('bucket')}/repo" if store == "s3" else
                f"db1:{os.getcwd()}/repo" if store == "ssh" else "repo")
    if encrypted:
        monkeypatch.setenv("BARGE_KEY_FILE", "key")
    shell(f"barge init -r {location} {'--encrypt' * encrypted}")
    return location


@pytest.mark.parametrize("major, checksums, segment_size, tablespace, standby, store, sealed", [
    (13, False, 16, True, True, "ssh", False),
    long(14, True, 1, False, True, "s3", False),
    long(15, False, 4, True, False, "local", True),
    long(16, True, 64, False, False, "ssh", True),
    long(17, False, 2, True, True, "local", False),
    (18, True, 1, True, False, "s3", True),
], indirect=["major"])
def test_backup_and_restore(request, monkeypatch, fleet, receive, major, checksums,
                            segment_size, tablespace, standby, store, sealed):
    repository = make_repository(request, store, sealed, monkeypatch)
    primary = fleet.create("primary", segment_size, checksums).start()
    assert primary.major() == major
    primary.sql(Clients.TABLE)
    source = fleet.base_backup(primary, "standby", "-R").start() if standby else primary
    # A standby on this host would use the same place, unless it is inside each directory.
    place = owned_directory(fleet.directory / "space") if tablespace and not standby else ""
    if tablespace:
        primary.configure(allow_in_place_tablespaces="on")
        if standby:
            source.configure(allow_in_place_tablespaces="on")
        primary.sql(f"CREATE TABLESPACE space LOCATION '{place}'")
        primary.sql("ALTER TABLE ledger SET TABLESPACE space")
    receiver = make_synchronous(
        primary, receive(primary.conninfo, repository, "--synchronous", "--spool=spool"))

    back_up = f"backup -r {repository} -d '{source.conninfo}'"
    first = result_of(back_up)
    with loads.looping(primary):
        result_of(back_up)
    primary.sql("CREATE TABLE dropped AS SELECT 1 AS one")
    mark(primary, "before")
    instant = clock(primary)
    switch(primary)
    dropping = primary.value("DROP TABLE dropped; SELECT txid_current()")
    mark(primary, "last")
    expected = primary.fingerprint()
    primary.kill()
    receiver.close()

    shell(f"barge wal upload -r {repository} --spool spool && barge verify -r {repository}")
    assert commits(repository, "--drops")[-1]["xid"] == dropping
    assert result_of(f"expire -r {repository} --keep-last 1")["expired"] == [first["id"]]

    def moved(name):
        return f"--tablespace-map {place}={fleet.directory}/{name}" if place else ""

    copy = restore(fleet, repository, moved("whole")).recover()
    oracle.assert_same_rows(copy, expected)
    assert marks(copy) == ["before", "last"]
    assert restored_marks(fleet, repository, f"--time '{instant}' {moved('past')}") == ["before"]


def test_a_newer_version_is_refused_wherever_a_format_would_be_guessed(primary, repository):
    result_of(f"backup -r repo -d '{primary.conninfo}'")
    name = switch(primary)
    Path(name).write_bytes(of_a_newer_version(primary.directory / "pg_wal" / name))
    assert "upgrade barge" in failure(f"barge wal push -r repo {name}", 2)
    Path(name).write_bytes(b"no" + Path(name).read_bytes()[2:])
    assert "that this barge knows" in failure(f"barge wal push -r repo {name}", 4)

    shell("barge export -r repo | zstd -d >archive")
    Path("archive").write_bytes(re.sub(rb"(major_version.{4})1\d", rb"\g<1>19",
                                       Path("archive").read_bytes(), count=1))
    assert "upgrade barge" in failure("barge restore -i archive -D out", 2)
    assert not Path("out").exists()

    primary.stop()
    (primary.directory / "PG_VERSION").write_text("19\n")
    for command in ("backup -r repo -D primary", "backup -o archive -D primary"):
        message = failure(f"barge {command}", 2)
        assert "is PostgreSQL 19, and this barge knows 13 to 18" in message
        assert "upgrade barge" in message
    shell("barge create primary | barge extract -C plain && diff -r primary plain/primary")

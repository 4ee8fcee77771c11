"""--salvage: what is intact comes back, and what is not is named and cannot be taken for data."""

import os
import random
import signal
from pathlib import Path

import psycopg2
import pytest

from archiving import fill, stored_objects
from driving import (failure, flip_bit, largest, noise, overwrite, result_of, shell, spoil,
                     write_tree)
from restoring import back_up, mark, marks, protect

pytestmark = pytest.mark.in_memory


def add_tables(server, storage="PLAIN", vacuums=True):
    """Most of a backup's bytes are then those of `junk`, or of its TOAST table."""
    server.sql(f"CREATE TABLE junk (id int, noise bytea); ALTER TABLE junk ALTER noise SET STORAGE "
               f"{storage}; CREATE TABLE precious AS SELECT 42 AS answer")
    with server.session() as cursor:
        cursor.executemany("INSERT INTO junk VALUES (%s, %s)",
                           [(number, noise(4000, number)) for number in range(3000)])
    if vacuums:
        server.sql("VACUUM FREEZE")


def test_a_salvaged_copy_starts_fails_on_lost_blocks_and_needs_an_adoption(fleet, primary,
                                                                           repository, ssh_server):
    add_tables(primary)
    file = primary.value("SELECT pg_relation_filepath('junk')")
    back_up(primary, "repo")
    assert result_of("restore -r repo -D whole --salvage")["losses"] == []
    assert not Path("whole/barge_salvaged").exists()
    spoil(largest("repo/packs/*/*"))
    assert "--salvage" in failure("barge restore -q -r repo -D refused", 4)

    result = result_of("restore -r repo -D db1:$PWD/copy $SSH --salvage --keep-settings", 4)
    [loss] = result["losses"]
    assert loss["path"] == file and 0 < loss["length"] <= 256 << 10
    first, count = loss["offset"] // 8192, loss["length"] // 8192
    [warning] = result["warnings"]
    assert warning == f"db1: blocks {first} to {first + count - 1} of '{file}' are lost"
    copy = fleet.at("copy").recover()
    assert copy.value("TABLE precious") == 42
    with pytest.raises(psycopg2.Error, match=f"invalid pages? (in block|among blocks) {first}"):
        copy.value("SELECT count(*) FROM junk")
    assert copy.value("SET zero_damaged_pages = on; SELECT count(*) FROM junk") == 3000 - 2 * count

    copy.sql("DROP TABLE junk")
    shell("barge init -r fresh")
    for place in ("-r repo", "-r fresh", "-o archive"):
        assert "salvage" in failure(f"barge backup {place} -d '{copy.conninfo}'", 2)
    back_up(copy, "repo", "--adopt")
    back_up(copy, "repo")


@pytest.mark.parametrize("storage", ["PLAIN", "EXTERNAL"])
def test_a_salvaged_dump_has_every_intact_row(primary, repository, storage):
    add_tables(primary, storage)
    back_up(primary, "repo")
    spoil(largest("repo/packs/*/*"))
    result = result_of("dump -r repo --database postgres -o dump --salvage", 4)
    assert "the table junk lacks" in "\n".join(result["warnings"])
    primary.sql("CREATE DATABASE saved")
    shell(f"$PGBIN/pg_restore -d '{primary.conninfo} dbname=saved' dump")
    with primary.session("saved") as cursor:
        cursor.execute("TABLE junk")
        rows = cursor.fetchall()
        cursor.execute("TABLE precious")
        assert cursor.fetchall() == [(42,)]
    assert 2920 < len(rows) < 3000
    assert all(bytes(value) == noise(4000, number) for number, value in rows)


def test_recovery_stops_at_damaged_wal(fleet, primary, repository, receive):
    receiver = protect(primary, "repo", receive)
    mark(primary, "before")
    fill(primary, 5)
    mark(primary, "after")
    receiver.stop()
    shell("rm -r repo/spool")
    damaged = stored_objects("repo")[-2]
    for harm in (spoil, Path.unlink):
        harm(damaged)
        shell("barge restore -r repo -D refused", 4)
        name = f"copy{len(fleet.instances)}"
        assert result_of(f"restore -r repo -D {name} --salvage", 4)["lost_wal"]
        copy = fleet.at(name).recover()
        assert marks(copy) == ["before"]
        copy.stop(signal.SIGQUIT)


def test_a_file_without_page_headers_never_has_the_filler(primary, repository):
    primary.stop()
    files = {"pg_xact/0FFF": noise(4 << 20), "pg_logical/extra": noise(4 << 20, 2)}
    write_tree({f"primary/{name}": content for name, content in files.items()})
    shell("barge backup -r repo -D primary")
    pack = largest("repo/packs/*/*")
    offsets = [pack.read_bytes().index(content[2 << 20:][:20]) for content in files.values()]
    spoil(pack, offsets[0])
    flip_bit(pack, offsets[1])
    assert "count as aborted" in shell("barge restore -r repo -D copy --salvage", 4).stderr
    assert os.listdir("copy/pg_logical").count("extra.damaged") == 1
    assert not Path("copy/pg_logical/extra").exists()
    states = Path("copy/pg_xact/0FFF").read_bytes()
    assert states[2 << 20:][:20] == bytes(20) and states[:8192] == files["pg_xact/0FFF"][:8192]


def test_replay_gets_past_lost_pages_without_checksums(fleet, repository, receive):
    server = fleet.create("main", checksums=False).configure(autovacuum="off").start()
    add_tables(server, vacuums=False)
    server.sql("SELECT count(*) FROM junk")
    receiver = protect(server, "repo", receive)
    server.sql("VACUUM junk")
    server.sql("INSERT INTO precious VALUES (43)")
    receiver.stop()
    spoil(largest("repo/packs/*/*"))
    shell("barge restore -r repo -D copy --salvage", 4)
    copy = fleet.at("copy").recover()
    copy.wait_until("current_setting('zero_damaged_pages') = 'off'")
    assert copy.value("SELECT sum(answer) FROM precious") == 85
    assert "the table junk lacks" in shell("barge dump -r repo --database postgres -o dump "
                                           "--salvage", 4).stderr


def test_a_lost_file_that_replay_touches_is_no_short_table(primary, repository, receive):
    primary.sql("DO $$ BEGIN FOR n IN 1..1500 LOOP EXECUTE format('CREATE TABLE t%s AS SELECT "
                "generate_series(1, 300) n', n); END LOOP; END $$")
    receiver = protect(primary, "repo", receive)
    primary.sql("DO $$ BEGIN FOR n IN 1..1500 LOOP EXECUTE format('INSERT INTO t%s VALUES (0)', n);"
                " END LOOP; END $$")
    receiver.stop()
    tables = dict(primary.value("SELECT array_agg(ARRAY[pg_relation_filepath(oid), relname::text]) "
                                "FROM pg_class WHERE relname ~ '^t[0-9]'"))
    index = largest("repo/indexes/*/*")
    intact = index.read_bytes()
    for tenth in range(3, 10):
        index.write_bytes(intact)
        spoil(index, len(intact) * tenth // 14)
        shell("rm -rf copy")
        losses = result_of("restore -r repo -D copy --salvage", 4)["losses"]
        if guarded := [loss["path"] for loss in losses
                       if "offset" in loss and loss["path"] in tables]:
            break
    assert all(Path("copy", path).exists() for path in tables)
    assert Path("copy", guarded[0]).read_bytes()[-8192:].startswith(b"barge could not save")


@pytest.mark.parametrize("source", ["-r repo", "-i tree.tar.zst"])
def test_extract_writes_all_that_is_intact(source):
    files = {f"tree/{number:03}": noise(random.Random(number).randrange(40_000), number)
             for number in range(300)} | {"tree/large": noise(6 << 20)}
    write_tree(files)
    shell("barge init -r repo; barge backup -r repo --files tree")
    shell("barge create -o tree.tar.zst tree")
    path = largest("repo/packs/*/*") if "repo" in source else Path("tree.tar.zst")
    for offset in (2 << 20, 10 << 20):
        overwrite(path, offset, bytes(100_000))
    shell(f"barge extract {source} -C refused", 4)
    losses = result_of(f"extract {source} -C out --salvage", 4)["losses"]
    intact = 0
    for name, content in files.items():
        if not Path("out", name).exists():
            assert any(loss["path"] < name < loss.get("last_path", "") for loss in losses)
            continue
        written = bytearray(Path("out", name).read_bytes())
        for loss in losses:
            if loss["path"] == name and "offset" in loss:
                lost = slice(loss["offset"], loss["offset"] + loss["length"])
                assert written[lost].startswith(b"barge could not save"[:loss["length"]])
                written[lost] = content[lost]
                intact -= loss["length"]
        assert written == content
        intact += len(content)
    assert 0 < sum(map(len, files.values())) - intact <= (1 if "repo" in source else 4) << 20

"""du, held against the sizes that PostgreSQL itself gives."""

import pytest

from driving import failure, noise, result_of, shell, write_tree
from restoring import back_up
from support.postgres import USER
from support.programs import hand_to

pytestmark = pytest.mark.in_memory
ODD = "<b>\x1b[2J"
SIZES = """
    SELECT nspname, sum(pg_total_relation_size(c.oid)), sum(pg_indexes_size(c.oid))
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'm', 'S') AND NOT relisshared GROUP BY 1"""


def make_table(name, rows, where=""):
    """With TOAST data and an index."""
    return f"""
        CREATE TABLE {name} (id serial PRIMARY KEY, body text) {where};
        ALTER TABLE {name} ALTER body SET STORAGE EXTERNAL;
        INSERT INTO {name} (body) SELECT repeat('x', 5000) FROM generate_series(1, {rows})"""


def schemas_of(result, name):
    database, = (each for each in result["databases"] if each["name"] == name)
    return {each["name"]: (each["bytes"], each["index_bytes"]) for each in database["schemas"]}


@pytest.mark.parametrize("major, options", [
    pytest.param(13, "", marks=pytest.mark.long), (18, "--stream")], indirect=["major"])
def test_schemas_have_the_sizes_that_the_server_gives(major, options, fleet, repository, scratch):
    server = fleet.create_small("primary")
    first = back_up(server, repository, options)
    (scratch / "far").mkdir()
    hand_to(USER, scratch / "far")
    server.sql(f"CREATE TABLESPACE far LOCATION '{scratch}/far'")
    server.sql("CREATE DATABASE draft TEMPLATE postgres TABLESPACE far")
    server.sql("ALTER DATABASE draft RENAME TO shop")
    with server.session("shop") as cursor:
        for statement in [
                f'CREATE SCHEMA sales; CREATE SCHEMA old; CREATE SCHEMA "{ODD}"',
                "VACUUM FULL pg_class", "VACUUM FULL pg_namespace", "VACUUM FULL pg_database",
                make_table("sales.orders", 600, "TABLESPACE pg_default"),
                make_table("sales.moved", 40), make_table(f'"{ODD}".notes', 10),
                "CREATE MATERIALIZED VIEW old.copy AS SELECT body FROM sales.moved",
                "VACUUM FULL sales.orders", "ALTER TABLE sales.moved ALTER id TYPE bigint",
                "ALTER TABLE sales.moved SET SCHEMA old", "ALTER SCHEMA old RENAME TO archive",
                "BEGIN; ALTER TABLE sales.orders SET SCHEMA public; "
                "ALTER SCHEMA sales RENAME TO never; ROLLBACK"]:
            cursor.execute(statement)
        back_up(server, repository, options)
        cursor.execute(SIZES)
        expected = {name: (size, indexes) for name, size, indexes in cursor}

    result = result_of("du -r repo")
    assert schemas_of(result, "shop") == expected
    assert [each["name"] for each in result["databases"]] == ["shop", "postgres"]
    assert result["total_bytes"] == result_of("list -r repo")["backups"][-1]["bytes"]
    assert result["wal_bytes"] >= 2**20 > result["other_bytes"] / 4 > 0
    earlier = result_of(f"du -r repo --backup {first}")
    assert [each["name"] for each in earlier["databases"]] == ["postgres"]

    assert "    <b>\\033[2J\n" in shell("barge du -r repo --top all").stdout
    names = [line[29:] for line in shell("barge du -r repo --top 1").stdout.splitlines()]
    assert names == ["DATABASE AND SCHEMA", "shop", "  pg_catalog", "  (5 more schemas)",
                     "(1 more database)", "(WAL)", "(other files)", "(total)"]


def test_write_only_key_shows_databases_by_their_oids(primary):
    shell("barge init -r repo --encrypt --key-file full && "
          "barge key write-only --key-file full -o weak")
    back_up(primary, "repo", "--key-file weak")
    full, weak = (result_of(f"du -r repo --key-file {key}") for key in ("full", "weak"))
    assert sorted((each["oid"], each["bytes"]) for each in full["databases"]) == sorted(
        (each.pop("oid"), each.pop("bytes")) for each in weak["databases"])
    assert weak["databases"] == [{}] * 3
    result = shell("barge du -r repo --key-file weak")
    assert "  OID 1\n" in result.stdout and "write-only key" in result.stderr


def test_plain_files_are_listed_by_directory(repository):
    assert "no backup" in failure("barge du -r repo", 1)
    write_tree({"srv/app/logs/a/1": noise(300), "srv/app/logs/2": noise(200),
                "srv/app/lib/3": noise(900), "srv/app/loose": noise(7)})
    shell("barge backup -r repo --files srv/app")
    result = result_of("du -r repo")
    assert result["directories"] == [{"name": "srv/app/lib", "bytes": 900},
                                     {"name": "srv/app/logs", "bytes": 500}]
    assert (result["other_bytes"], result["total_bytes"]) == (7, 1407)
    assert "    900 B    64%  srv/app/lib\n" in shell("barge du -r repo").stdout
    assert "--top" in failure("barge du -r repo --top 0", 2)

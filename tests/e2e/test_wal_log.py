"""`wal log` names what a transaction dropped, truncated or changed."""

import contextlib
import signal

import pytest

from archiving import commits, make_synchronous
from driving import shell
from restoring import add_tablespace, back_up, clock

pytestmark = pytest.mark.in_memory

NAMED = ("dropped_databases", "dropped_schemas", "dropped_tables", "truncated_tables")


def run_in(server, database, *statements):
    with server.session(database) as cursor:
        for statement in statements:
            cursor.execute(statement)


def named_drops():
    found = [{key.split("_")[0][0] + key.split("_")[1][0]: " ".join(commit[key])
              for key in NAMED if commit.get(key)} | {"in": commit.get("database")}
             for commit in commits("repo", "--drops")]
    return [each for each in found if len(each) > 1]


def row_counts(table, since):
    return [{row["table"]: (row["inserted"], row["updated"], row["deleted"])
             for row in commit["rows"]} or commit["rewritten_tables"]
            for commit in commits("repo", f"--table {table} {since}")]


@pytest.mark.parametrize("major, settings", [
    (13, {"wal_compression": "on"}), (15, {"wal_compression": "lz4"}),
    (15, {"wal_compression": "zstd", "wal_level": "logical"}), (18, {}),
    (18, {"full_page_writes": "off"})], indirect=["major"])
def test_drops_have_names(fleet, major, settings, repository, receive, scratch):
    server = fleet.create("main").configure(autovacuum="off", **settings).start()
    add_tablespace(server, "fast", scratch / "fast")
    server.value("CREATE DATABASE shop TABLESPACE fast")
    run_in(server, "shop", *(f"CREATE SCHEMA {name}; CREATE TABLE {name}.orders (id serial "
                             "PRIMARY KEY, note text)" for name in ("a", "b", "c")),
           "CREATE TABLE log (); CREATE TABLE old ()", "VACUUM FULL pg_class, pg_namespace",
           "BEGIN; ALTER TABLE log RENAME TO never; ROLLBACK")
    make_synchronous(server, receive(server.conninfo, "repo", "--synchronous"))
    back_up(server, "repo")
    run_in(server, "shop", "DROP SCHEMA b CASCADE", "TRUNCATE log", "VACUUM FULL log",
           "REINDEX TABLE a.orders", "ALTER TABLE a.orders ALTER id TYPE bigint",
           "BEGIN; ALTER TABLE old RENAME TO never; DROP TABLE log; ROLLBACK", "CHECKPOINT",
           'CREATE SCHEMA "New"; CREATE TABLE "New".t (); ALTER TABLE "New".t RENAME TO u',
           "VACUUM FULL pg_class", "VACUUM FULL pg_namespace",
           "BEGIN; SAVEPOINT s; DROP TABLE log; ROLLBACK TO s; SAVEPOINT t; DROP TABLE old; "
           'TRUNCATE "New".u; COMMIT', "CREATE TEMPORARY TABLE mine (); DROP TABLE mine")
    server.value("CREATE DATABASE twin TEMPLATE shop")
    run_in(server, "twin", "DROP TABLE c.orders")
    server.value("DROP DATABASE twin")
    assert named_drops() == [
        {"in": "shop", "ds": "b", "dt": "b.orders"}, {"in": "shop", "tt": "public.log"},
        {"in": "shop", "dt": "public.old", "tt": "New.u"}, {"in": "twin", "dt": "c.orders"},
        {"in": "", "dd": "twin"}]
    assert "in shop  dropped schema b; dropped table b.orders\n" in shell(
        "barge wal log -r repo --drops").stdout


def test_a_tables_changes_have_counts(primary, repository, receive):
    primary.sql("CREATE TABLE orders (id int PRIMARY KEY, note text); CREATE TABLE parts (n int) "
                "PARTITION BY LIST (n); CREATE TABLE one PARTITION OF parts FOR VALUES IN (1)")
    make_synchronous(primary, receive(primary.conninfo, "repo", "--synchronous"))
    back_up(primary, "repo")
    since = f"--since '{clock(primary)}'"
    with primary.session() as early:
        early.execute("BEGIN; INSERT INTO orders SELECT generate_series(1, 500)")
        back_up(primary, "repo")
        early.execute("INSERT INTO orders VALUES (0, repeat(md5('long'), 9000)); COMMIT")
    run_in(primary, "postgres", "UPDATE orders SET note = 'oops'",
           "INSERT INTO ledger DEFAULT VALUES",
           "BEGIN; DELETE FROM orders; ROLLBACK", "VACUUM FULL orders",
           "BEGIN; DELETE FROM orders WHERE id < 3; SAVEPOINT s; DELETE FROM orders; "
           "ROLLBACK TO s; COMMIT", "COPY orders (id) FROM PROGRAM 'seq 1001 3000'",
           "TRUNCATE orders; INSERT INTO orders VALUES (1)",
           "CREATE TABLE two PARTITION OF parts FOR VALUES IN (2)",
           "INSERT INTO parts VALUES (1), (2), (2)")
    counts = [{"public.orders": each}
              for each in [(501, 0, 0), (0, 501, 0), (0, 0, 3), (2000, 0, 0), (1, 0, 0)]]
    counts.insert(2, ["public.orders"])
    for name in ("orders", "public.orders", """'"public"."orders"'"""):
        assert row_counts(name, since) == counts
    assert row_counts("parts", since) == [{"public.one": (1, 0, 0), "public.two": (2, 0, 0)}]
    command = f"barge wal log -r repo {since} --table"
    assert "public.orders: 501 updated\n" in shell(f"{command} orders").stdout
    assert "no such commit" in shell(f"{command} odrers").stderr


@pytest.mark.parametrize("major, ending", [(13, "crash"), (18, "promotion")], indirect=["major"])
def test_what_never_commits_changes_no_name(fleet, major, ending, repository, receive):
    server = fleet.create("main").configure(max_prepared_transactions=2).start()
    server.sql("CREATE SCHEMA s; CREATE TABLE s.a (i int); CREATE TABLE s.b (i int); "
               "CREATE TABLE s.c (i int)")
    make_synchronous(server, receive(server.conninfo, "repo", "--synchronous"))
    back_up(server, "repo")
    since = f"--since '{clock(server)}'"
    server.value("BEGIN; SAVEPOINT p; INSERT INTO s.c VALUES (1); PREPARE TRANSACTION 'long name'")
    with contextlib.ExitStack() as stack:
        for script in ("ALTER TABLE s.a ALTER i TYPE bigint", "ALTER SCHEMA s RENAME TO never",
                       "ALTER TABLE s.b RENAME TO x; SAVEPOINT p; ALTER TABLE s.x RENAME TO y"):
            stack.enter_context(server.session()).execute(f"BEGIN; {script}")
        server.value("INSERT INTO s.c VALUES (2), (3)")
        server.stop(signal.SIGQUIT)
    if ending == "promotion":
        (server.directory / "standby.signal").touch()
        server.start().promote()
    else:
        server.recover()
    run_in(server, "postgres", "COMMIT PREPARED 'long name'", "INSERT INTO s.a VALUES (1)",
           "INSERT INTO s.b VALUES (1)")
    assert [row_counts(f"s.{name}", since) for name in "abc"] == [
        [{"s.a": (1, 0, 0)}], [{"s.b": (1, 0, 0)}], [{"s.c": (2, 0, 0)}, {"s.c": (1, 0, 0)}]]

"""drill and dump."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from archiving import commits
from capturing import as_owner, owned_directory
from driving import failure, listed, read_tree, result_of, shell, spoil
from restoring import back_up, mark, protect
from support.postgres import USER, tool
from support.programs import hand_to, wait_until

pytestmark = pytest.mark.in_memory


def scratch_servers():
    """The processes that run in the scratch space."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [link] if os.readlink(link).startswith(os.environ["TMPDIR"]) else []
        except OSError:
            continue
    return found


@pytest.fixture(autouse=True)
def space(scratch, monkeypatch):
    """Its path is too long for a socket. Every test must leave it empty."""
    path = scratch / ("space=" + "x" * 100)
    path.mkdir()
    path.chmod(0o1777)
    monkeypatch.setenv("TMPDIR", str(path))
    yield path
    assert scratch_servers() == [] and list(path.iterdir()) == []


def test_drill_reaches_the_target_and_records_its_result(primary, repository, receive):
    protect(primary, repository, receive)
    xid = mark(primary, "one")
    mark(primary, "two")
    count = "--sql 'SELECT count(*) = 1 FROM ledger'"
    # The variables must not lead its programs to the source.
    result = shell(f"PGHOST={primary.sockets} PGOPTIONS=nonsense barge drill -r repo --xid {xid} "
                   f"{count} --sql 'DELETE FROM ledger'")
    assert result.stdout + result.stderr == ""
    assert primary.value("SELECT count(*) FROM ledger") == 2
    assert "a drill passed" in shell("barge check -r repo").stdout

    assert "returned false" in failure(f"barge drill -r repo {count}", 1)
    assert "drill failed" in shell("barge check -r repo", 2).stdout
    failure("barge drill -r repo --xid 99999", 2)
    failure("barge drill -r repo --pg-bin /usr/sbin", 2)
    assert "returned false" in result_of("status -r repo")["drill"]["failure"]
    assert "missing" in failure("barge drill -r repo --sql 'TABLE missing'", 1)
    for mistake, words in {"--sql ''": "empty", "--database shpo --sql 'SELECT 1'": "shpo",
                           "--set wrok_mem=1": "wrok_mem"}.items():
        assert words in failure(f"barge drill -r repo {mistake}", 2)
    as_owner("barge drill -r repo --backup latest && barge check -r repo")


@pytest.mark.parametrize("query, outcome", [
    ("SELECT true FROM ledger", "no rows"),
    ("SELECT true; TABLE ledger; SELECT true", "no rows"),
    ("SELECT count(*) = 0, count(*) > 0 FROM ledger", "false"),
    ("DO 'BEGIN END'; VALUES (true), (false); SELECT 1", "false"),
    ("SELECT count(*), max(id) FROM ledger", "null"),
])
def test_a_query_fails_the_drill_by_any_of_its_results(primary, repository, query, outcome):
    back_up(primary, repository)
    assert f"returned {outcome}" in failure(f'barge drill -r repo --sql "{query}"', 1)


def test_statements_without_a_result_and_values_that_look_like_none_pass(primary, repository):
    back_up(primary, repository)
    queries = ["DO 'BEGIN END'", "DELETE FROM ledger", "SELECT ''", "SELECT FROM pg_am",
               "SELECT pg_sleep(0)", "SELECT 'null', 't|f', '(0 rows)', 7 AS f"]
    notes = shell("barge drill -v -r repo" + "".join(f' --sql "{query}"' for query in queries))
    assert "returned null|t|f|(0 rows)|7\n" in notes.stderr


def test_drill_needs_nothing_of_its_source_and_leaves_it_alone(primary, repository, receive):
    """Cases 12 and 15."""
    before, after = (owned_directory(Path.cwd() / name) for name in ("a", "b"))
    archive = owned_directory(Path.cwd() / "archive")
    primary.configure(archive_mode="on", archive_command=f"cp %p {archive}").stop()
    primary.start().sql(f"CREATE TABLESPACE before LOCATION '{before}'")
    primary.sql("CREATE TABLE one TABLESPACE before AS SELECT 1")
    primary.configure(shared_buffers="900GB", shared_preload_libraries="missing")
    protect(primary, repository, receive)
    primary.sql(f"CREATE TABLESPACE after LOCATION '{after}'")
    primary.sql("CREATE TABLE two TABLESPACE after AS SELECT 2; CREATE ROLE other SUPERUSER; "
                "ALTER DATABASE postgres SET default_transaction_read_only = on; "
                "ALTER ROLE postgres NOLOGIN")
    primary.stop()
    untouched = [read_tree(path) for path in (before, after, archive)]
    shell("barge drill -r repo --sql 'SELECT count(*) = 1 FROM one, two'")
    assert [read_tree(path) for path in (before, after, archive)] == untouched
    assert not list(repository.glob("wal/history/*"))


def test_drill_finds_a_corrupt_index_and_marks_a_damaged_pack(primary, repository):
    mark(primary, "one")
    back_up(primary, repository)
    pack = max(repository.glob("packs/*/*"), key=lambda path: path.stat().st_size)
    spoil(pack)
    assert "damaged" in failure("barge drill -r repo", 4)
    assert [backup["damaged"] for backup in result_of("list -r repo")["backups"]] == [True]
    back_up(primary, repository)
    assert result_of("drill -r repo")["id"] == listed()[1]

    # An index that lacks a row.
    for statement in ("UPDATE pg_index SET indisready = false WHERE indrelid = 'ledger'::regclass",
                      "INSERT INTO ledger DEFAULT VALUES", "UPDATE pg_index SET indisready = true"):
        primary.sql(statement)
    back_up(primary, repository)
    assert "ledger_pkey" in failure("barge drill -r repo", 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_drill_leaves_nothing(primary, repository, space, number):
    back_up(primary, repository)
    with subprocess.Popen(["env", "--default-signal", "barge", "drill", "-r", "repo", "--sql",
                           "COPY (SELECT) TO PROGRAM 'cat >../began'; SELECT pg_sleep(600)"],
                          stderr=subprocess.DEVNULL) as drill:
        try:
            wait_until(lambda: list(space.glob("*/*/began")), "the query runs")
            assert scratch_servers()
        finally:
            drill.send_signal(number)
    assert drill.returncode == -number
    assert "drill" not in result_of("status -r repo")
    if number == signal.SIGKILL:
        wait_until(lambda: not scratch_servers(), "its server has ended")
        shell("barge drill -r repo")


def test_a_databases_own_rules_are_in_nobodys_way(primary, repository):
    primary.configure(max_prepared_transactions=1).stop()
    primary.start().sql("CREATE DATABASE old ENCODING LATIN1 TEMPLATE template0")
    with primary.session("old") as cursor:
        cursor.execute("""CREATE TABLE größe (i int);
            CREATE UNLOGGED TABLE lost () INHERITS (größe);
            CREATE TABLE child () INHERITS (größe); INSERT INTO child VALUES (7); CREATE ROLE app;
            CREATE FUNCTION forbid() RETURNS event_trigger LANGUAGE plpgsql
                AS 'BEGIN RAISE EXCEPTION ''no''; END';
            CREATE EVENT TRIGGER forbid ON ddl_command_start EXECUTE FUNCTION forbid();
            ALTER DATABASE old SET role = app""")
        cursor.execute("BEGIN; LOCK größe; PREPARE TRANSACTION 'it''s'")
    primary.stop()
    shell("barge backup -r repo -D primary && barge drill -r repo")
    assert "lost" in shell("barge dump -r repo --database old --table größe -o dump", 3).stderr
    restore_dump(primary.start(), "postgres")
    assert primary.value("SELECT i FROM größe") == 7


def test_a_failed_program_is_noticed_although_the_caller_ignores_its_children(primary, repository):
    back_up(primary, repository)
    ignoring = "env --ignore-signal=CHLD barge drill -r repo"
    assert "division by zero" in failure(f"{ignoring} --sql 'SELECT 1 / 0'", 1)
    shell(ignoring)


def restore_dump(server, database):
    hand_to(USER, Path("dump"))
    tool("pg_restore", *server.connection, "--exit-on-error", "-d", database, Path.cwd() / "dump")


def test_a_dropped_tenant_comes_back_with_its_rows(primary, repository, receive):
    schema = 'Te"n*a\'nt'
    quoted = '"Te""n*a\'nt"'
    for database in ("shop", "other"):
        primary.sql(f"CREATE DATABASE {database}")
    with primary.session("shop") as shop, primary.session("other") as other:
        other.execute("CREATE TABLE big AS SELECT generate_series(1, 300000)")
        shop.execute(f"""CREATE SCHEMA {quoted}; CREATE SCHEMA "Te""nna'nt";
            CREATE TABLE {quoted}.orders AS SELECT i, md5(i::text) FROM generate_series(1, 99) i""")
        protect(primary, repository, receive)
        other.execute("UPDATE big SET generate_series = 0 WHERE generate_series % 999 = 0")
        shop.execute(f"UPDATE {quoted}.orders SET md5 = 'late' WHERE i = 5")
        shop.execute(f"TABLE {quoted}.orders ORDER BY 1")
        rows = shop.fetchall()
        shop.execute(f"DROP SCHEMA {quoted} CASCADE")

        (drop,) = commits(repository, "--drops")
        options = f"-r repo --database shop --schema {shlex.quote(schema)} -o dump"
        assert "no schema" in failure(f"barge dump {options}", 2)
        assert not Path("dump").exists()
        result = result_of(f"dump {options} --xid {drop['xid']} --exclusive")
        restore_dump(primary, "shop")
        shop.execute(f"TABLE {quoted}.orders ORDER BY 1")
        assert shop.fetchall() == rows
    assert result["bytes"] < result_of("list -r repo")["backups"][0]["bytes"] * 0.5


def test_dump_finds_a_table_and_a_database_by_their_names_then(primary, repository, receive):
    primary.sql("CREATE DATABASE one")
    primary.sql('CREATE DATABASE "t=w\'o"')
    with primary.session("one") as cursor:
        cursor.execute("""CREATE TABLE parts (i int) PARTITION BY LIST (i); CREATE SCHEMA s;
            CREATE TABLE part PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (7);
            CREATE TABLE s.parts ()""")
    protect(primary, repository, receive)
    primary.sql('DROP DATABASE "t=w\'o"')
    primary.sql('ALTER DATABASE one RENAME TO "t=w\'o"')
    assert "no database 'one'" in failure("barge dump -r repo --database one -o dump", 2)
    options = "-r repo --backup latest --database one --table parts -o dump"
    assert "several tables" in failure(f"barge dump {options}", 2)
    shell("barge dump -r repo --database \"t=w'o\" --table public.parts -o - >dump")
    restore_dump(primary, "postgres")
    assert primary.value("SELECT i FROM parts") == 7


def test_what_a_scratch_server_must_cope_with(fleet, primary, repository, scratch):
    major = primary.major()
    primary.stop()
    limit = "max_active_replication_origins" if major >= 18 else "max_replication_slots"
    primary.configure(**{limit: 20}).start()
    # From PostgreSQL 17 on, an index cannot be built on a function that needs the search path.
    schema = "public." if major >= 17 else ""
    primary.sql(f"""
        SELECT pg_replication_origin_create('o' || n),
          pg_replication_origin_advance('o' || n, '0/1')
        FROM generate_series(1, 11) n;
        CREATE FUNCTION inner_key(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower($1)';
        CREATE FUNCTION outer_key(text) RETURNS text IMMUTABLE LANGUAGE sql
          AS 'SELECT {schema}inner_key($1)';
        CREATE INDEX ON ledger (outer_key(filler))""")
    mark(primary, "A")
    shell("mkdir primary/conf.d; touch primary/conf.d/a.conf; chmod 500 primary/conf.d")
    hand_to(USER, primary.directory)
    back_up(primary, repository)
    hand_to(USER, repository)
    space = owned_directory(scratch / "space")
    as_owner(f"barge drill -r {repository} --scratch {space} "
             "--sql 'SELECT bool_and(indisvalid) FROM pg_index'")
    assert os.listdir(space) == []

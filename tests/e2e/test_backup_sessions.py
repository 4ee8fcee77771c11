"""What a pooler, or a server's limits on sessions and slots, do to a backup."""

import subprocess

import pytest

from capturing import back_up, command, finish, stalled_backup, unpack, untar
from conftest import skip
from driving import listed, shell
from support import pgbouncer
from support.oracle import assert_same_rows

pytestmark = [pytest.mark.in_memory, pytest.mark.usefixtures("repository")]

ROWS = "AS SELECT i, md5(i::text) FROM generate_series(1, 20000) i"
SETTINGS = "SELECT name, setting FROM pg_settings WHERE source = 'session' AND name !~ '^applic'"


def test_pooler_is_named_and_its_session_is_left_as_it_was(primary, scratch):
    if not pgbouncer.PROGRAM.exists():
        skip("needs PgBouncer, which ./dev unpacks")
    back_up(primary)
    with pgbouncer.running(scratch / "door", primary) as pool:
        session, before = pool.sql("SELECT pg_backend_pid()"), pool.sql(SETTINGS)
        door = f"-h {scratch}/door -U postgres"
        for line, code in (("backup -r repo", 2), ("backup -o out -D primary", 2),
                           ("wal receive -r repo --spool spool", 1), ("wal drop-slot", 1)):
            assert "pooler" in shell(f"barge {line} {door}", code).stderr
        assert "the last backup failed" in shell(f"barge check -r repo {door}", 2).stdout
        assert pool.sql("SELECT pg_backend_pid()") == session
        assert [line for line in pool.sql(SETTINGS).splitlines()
                if line not in before and not line.startswith("client_encoding")] == []
    assert len(listed()) == 1


@pytest.mark.parametrize("major", [18], indirect=True)
def test_slot_is_never_idle_during_a_long_checkpoint_or_a_long_read(major, fleet):
    primary = fleet.create_small("primary")
    primary.sql("CHECKPOINT")
    primary.sql(f"CREATE TABLE t {ROWS}")
    primary.configure(idle_replication_slot_timeout="2s", checkpoint_timeout="30s",
                      checkpoint_completion_target=0.2, idle_session_timeout="500ms",
                      transaction_timeout="2s", wal_sender_timeout="50ms")
    with stalled_backup(primary, "--checkpoint spread") as process:
        read_from = primary.value("SELECT now()")
        primary.wait_until(f"now() > '{read_from}'::timestamptz + '3s'")
        primary.configure(idle_session_timeout=0, transaction_timeout=0).sql("CHECKPOINT")
        copy = untar(fleet, finish(process))
    assert "invalidating" not in primary.log()
    copy.configure(idle_session_timeout=0, transaction_timeout=0)
    assert_same_rows(copy.start(), primary.fingerprint())


def test_wal_from_before_the_backup_may_pass_the_limit_of_slots(primary, fleet):
    primary.configure(max_slot_wal_keep_size="4MB")
    primary.sql(f"CREATE TABLE t {ROWS}")
    for _ in range(8):
        primary.sql("INSERT INTO ledger DEFAULT VALUES; SELECT pg_switch_wal()")
    assert_same_rows(unpack(fleet, back_up(primary)).start(), primary.fingerprint())


def test_backup_may_start_during_the_checkpoint_of_another(primary, fleet):
    primary.configure(max_slot_wal_keep_size="1GB", checkpoint_timeout="30s",
                      checkpoint_completion_target=0.1)
    primary.sql(f"CREATE TABLE t {ROWS}")
    with subprocess.Popen(command(primary, "--checkpoint spread", "-o other"), shell=True) as other:
        primary.wait_until("bool_or(wait_event = 'CheckpointDone') FROM pg_stat_activity")
        archive = back_up(primary, "--checkpoint spread")
    assert other.returncode == 0
    assert_same_rows(unpack(fleet, archive).start(), primary.fingerprint())


def test_one_session_is_enough_where_the_role_may_have_no_more(primary, fleet):
    primary.configure(max_slot_wal_keep_size="1GB")
    primary.sql("CREATE ROLE barge LOGIN REPLICATION CONNECTION LIMIT 1; "
                "GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA pg_catalog TO barge")
    shell(f"barge backup --repo repo -D primary -h {primary.sockets} -U barge")
    assert_same_rows(unpack(fleet).start(), primary.fingerprint())

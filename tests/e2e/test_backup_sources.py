"""Backups of standbys, of stopped clusters, and of clusters on other hosts."""

import json
import signal
import time
from pathlib import Path

import pytest

from capturing import (back_up, command, finish, slow_backup, stalled_backup, unpack,
                       untar, verify_manifest)
from driving import failure, listed, result_of, shell, write_tree
from restoring import restore
from support import loads
from support.instances import Clients
from support.oracle import assert_catches_up, assert_same_rows, follow, wait_for_replay
from support.programs import free_port, wait_until
from support.sshd import make_key

pytestmark = [pytest.mark.in_memory, pytest.mark.usefixtures("repository")]

ROWS = "AS SELECT i, md5(i::text) FROM generate_series(1, 30000) i"
OFFLINE = "barge backup --repo repo -D primary"


@pytest.fixture
def standby(primary, fleet):
    primary.configure(wal_keep_size="2GB")
    standby = follow(fleet.base_backup(primary, "standby"), primary)
    primary.sql(f"CREATE TABLE t {ROWS}")
    wait_for_replay(standby, primary)
    return standby


@pytest.mark.parametrize("way", ["", "--stream"])
def test_check_tells_an_idle_primary_from_a_standby_that_is_cut_off(primary, standby, way):
    def check_after_backup(status):
        """By barge's clock, the last commit is two days old."""
        shell(f"faketime -f +2d barge backup -r repo -U postgres -h {standby.sockets} {way}")
        return shell("faketime -f +2d barge check -r repo", status).stdout

    check_after_backup(0)
    primary.stop()
    assert "not seen to follow a primary" in check_after_backup(2)


def test_check_sees_a_standby_that_does_not_follow_a_promotion(primary, standby, fleet):
    behind = follow(fleet.base_backup(primary, "behind").configure(recovery_target_timeline="1"),
                    standby)
    wait_for_replay(behind, primary)
    primary.stop()
    standby.promote()
    wait_until((behind.directory / "pg_wal/00000002.history").exists, "it hears of the promotion")
    shell(f"faketime -f +2d barge backup -r repo -U postgres -h {behind.sockets}")
    assert "not seen to follow" in shell("faketime -f +2d barge check -r repo", 2).stdout


def test_idle_standby_alone_is_enough(primary, standby, fleet):
    expected = primary.fingerprint()
    primary.stop()
    assert [back_up(standby)["kind"] for _ in range(2)] == ["standby"] * 2
    copy = unpack(fleet)
    verify_manifest(copy)
    assert_same_rows(copy.start(), expected)


def test_standby_under_load(primary, standby, fleet):
    with loads.pgbench(primary), loads.looping(primary) as churn:
        primary.sql("CHECKPOINT")
        churn.wait_for(1)
        wait_for_replay(standby, primary)
        back_up(standby, "--max-rate 30MiB")
    alone = unpack(fleet, name="alone")
    verify_manifest(alone)
    assert loads.is_balanced(alone.start())
    assert_catches_up(unpack(fleet), primary)


@pytest.mark.parametrize("end, rows", [("COMMIT", 1), ("ROLLBACK", 0)])
def test_prepared_transaction_that_ends_during_a_standbys_backup(primary, fleet, end, rows):
    primary.stop()
    primary.configure(max_prepared_transactions=1, wal_keep_size="2GB").start()
    standby = follow(fleet.base_backup(primary, "standby"), primary)
    primary.sql("BEGIN; INSERT INTO ledger DEFAULT VALUES; PREPARE TRANSACTION 'x'")
    primary.sql("CHECKPOINT")
    wait_for_replay(standby, primary)
    standby.sql("CHECKPOINT")
    # A backup opens files ahead, and must not have reached pg_twophase.
    write_tree({f"standby/notes/{number}": b"" for number in range(5000)})
    with stalled_backup(standby) as process:
        primary.sql(f"{end} PREPARED 'x'")
        wait_for_replay(standby, primary)
        replayed = standby.value("SELECT pg_last_wal_replay_lsn()")
        copy = untar(fleet, finish(process))
    assert list(copy.directory.glob("pg_twophase/*")) == []
    verify_manifest(copy)
    assert primary.value(f"SELECT '{back_up(standby)['stop_lsn']}'::pg_lsn >= '{replayed}'")
    # The earliest end that a recovery can have.
    (copy.directory / "recovery.signal").touch()
    copy.configure(restore_command="false", recovery_target="immediate",
                   recovery_target_action="promote").recover()
    assert copy.value(f"SELECT pg_current_wal_lsn() >= '{replayed}'")
    for server in (copy, restore(fleet, "repo").recover()):
        assert server.sql("SELECT count(*), (SELECT count(*) FROM pg_prepared_xacts) "
                          "FROM ledger") == f"{rows}|0"


@pytest.mark.parametrize("role", ["postgres", "barge"])
def test_backup_of_a_delayed_standby_lacks_what_it_holds_back(primary, standby, fleet, role):
    primary.sql("CREATE ROLE barge LOGIN REPLICATION; "
                "GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA pg_catalog TO barge")
    wait_for_replay(standby, primary)
    standby.configure(recovery_min_apply_delay="1h")
    primary.sql("DELETE FROM t")
    standby.wait_until("count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'RecoveryApplyDelay'")
    shell(f"barge backup --repo repo -D standby -h {standby.sockets} -U {role}")
    assert unpack(fleet).start().value("SELECT count(*) FROM t") == 30000


def test_damaged_wal_fails_the_backup(primary, standby):
    primary.sql("CHECKPOINT")
    wait_for_replay(standby, primary)
    name, offset = primary.sql("SELECT (pg_walfile_name_offset(checkpoint_lsn)).* "
                               "FROM pg_control_checkpoint()").split("|")
    shell(f"printf xx | dd of=standby/pg_wal/{name} bs=1 seek={int(offset) + 4} conv=notrunc")
    assert "WAL is damaged" in failure(command(standby), 1)
    assert listed() == []


def test_promotion_of_the_standby_fails_its_backup(standby):
    with slow_backup(standby) as process:
        standby.promote()
        assert process.wait(30) == 1
        assert "promoted" in process.stderr.read()
    assert listed() == []


def test_backup_follows_a_promotion_further_up(primary, standby, fleet):
    standby.configure(wal_keep_size="2GB")
    cascade = follow(fleet.base_backup(standby, "cascade"), standby)
    with stalled_backup(cascade) as process:
        standby.promote()
        standby.sql(f"CREATE TABLE later {ROWS}; CHECKPOINT")
        wait_for_replay(cascade, standby)
        cascade.sql("CHECKPOINT")
        copy = untar(fleet, finish(process))
    ranges = json.loads((copy.directory / "backup_manifest").read_text())["WAL-Ranges"]
    assert [one["Timeline"] for one in ranges] == [1, 2]
    verify_manifest(copy)
    assert_same_rows(copy.start(), standby.fingerprint())


def test_timestamps_are_not_trusted_after_a_failover(primary, standby, fleet):
    first = back_up(primary)
    standby.promote()
    backup = back_up(standby, "--trust-timestamps")
    assert backup["timeline"] == 2 and backup["bytes_read"] > first["bytes_read"] * 0.8
    assert_same_rows(unpack(fleet).start(), standby.fingerprint())


def test_stopped_cluster_keeps_its_unlogged_rows(primary, fleet):
    primary.sql(f"CREATE UNLOGGED TABLE u {ROWS}; CREATE TABLE t {ROWS}")
    expected = primary.fingerprint()
    primary.stop()
    assert json.loads(shell(f"{OFFLINE} --json").stdout)["kind"] == "offline"
    copy = unpack(fleet)
    verify_manifest(copy)
    assert len(list(copy.directory.glob("pg_wal/0*"))) < len(
        list(primary.directory.glob("pg_wal/0*")))
    assert_same_rows(copy.start(), expected)


def test_crashed_cluster_keeps_every_commit(primary, fleet):
    clients = Clients(primary)
    clients.wait_for(500)
    primary.kill()
    clients.stop()
    assert json.loads(shell(command(primary, "-D primary --json")).stdout)["kind"] == "offline"
    copy = unpack(fleet).start()
    assert clients.missing_from(copy) == set()
    copy.amcheck()


def test_stopped_standby(primary, standby, fleet):
    standby.stop()
    copy = untar(fleet, "barge backup -o - -D standby")
    assert_same_rows(copy.start(), primary.fingerprint())


def test_start_of_the_server_fails_an_offline_backup(primary):
    primary.stop()
    with stalled_backup(primary, "-D primary") as process:
        primary.start()
        archive, errors = process.communicate()
    assert process.returncode == 1 and b"a server has run" in errors
    Path("cut").write_bytes(archive)
    shell("barge verify -i cut", 4)


def test_stopped_cluster_that_could_not_start_is_refused(primary, fleet):
    untar(fleet, command(primary, target="-o -"))
    assert "has not been recovered" in failure("barge backup --repo repo -D copy", 2)
    primary.stop(signal.SIGQUIT)
    shell("rm primary/pg_wal/0*")
    assert "the cluster needs it" in failure(OFFLINE, 1)
    shell("printf x | dd of=primary/global/pg_control bs=1 seek=40 conv=notrunc")
    assert "pg_control' is damaged" in failure(OFFLINE, 1)
    assert listed() == []


def test_cluster_with_minimal_wal_must_be_shut_down_cleanly(primary, fleet):
    primary.stop()
    primary.configure(wal_level="minimal", max_wal_senders=0).start().sql(f"CREATE TABLE t {ROWS}")
    expected = primary.fingerprint()
    primary.stop(signal.SIGQUIT)
    for line in (OFFLINE, "barge backup -o out -D primary"):
        message = failure(line, 2)
        assert "wal_level = minimal" in message and "shut it down cleanly" in message
    assert listed() == []
    primary.start().stop()
    shell(OFFLINE)
    assert_same_rows(restore(fleet, "repo").recover(), expected)


def test_copy_that_is_not_consistent_yet_is_refused(primary, fleet):
    with stalled_backup(primary) as process:
        primary.sql(f"CREATE TABLE t {ROWS}")
        copy = untar(fleet, finish(process))
    max(copy.directory.glob("pg_wal/0*")).unlink()
    (copy.directory / "standby.signal").touch()
    copy.launch()
    wait_until((copy.directory / "backup_label.old").exists, "its recovery has begun")
    copy.stop()
    assert "not reached a consistent state" in failure("barge backup --repo repo -D copy", 2)


def test_crashed_cluster_with_a_gap_in_its_wal_is_refused(primary):
    primary.sql("SELECT pg_switch_wal(); CREATE TABLE a ()")
    lost = primary.value("SELECT pg_walfile_name(pg_current_wal_lsn())")
    primary.sql("SELECT pg_switch_wal(); CREATE TABLE b ()")
    primary.stop(signal.SIGQUIT)
    (primary.directory / "pg_wal" / lost).unlink()
    assert f"{lost} is missing or damaged" in failure(OFFLINE, 1)


def test_backup_runs_on_another_host(primary, fleet, channel):
    primary.sql(f"CREATE TABLE t {ROWS}")
    first = back_up(primary, "$SSH --via db1")
    second = json.loads(shell(command(primary, "$SSH --via db1 --json",
                                      "--repo db2:$PWD/repo")).stdout)
    assert first["files"] > 900 and second["bytes_stored"] < first["bytes_stored"] / 20
    assert_same_rows(unpack(fleet, second).start(), primary.fingerprint())
    verify_manifest(untar(fleet, command(primary, "$SSH --via db1", "-o -"), "piped"))


def test_far_failure_keeps_its_exit_code_and_leaves_no_archive(primary, ssh_server):
    message = failure(command(primary, "$SSH --via db1 --exclude pg_xact", "-o out"), 2)
    assert "db1" in message and "pg_xact" in message and not Path("out").exists()


def test_rsa_key_and_hashed_known_hosts_work_as_for_ssh(primary, ssh_server):
    keys = ssh_server.directory
    shell(f"rm {keys}/client* && ssh-keygen -H -f {keys}/known_hosts")
    (keys / "authorized_keys").write_text(make_key(keys / "client", "rsa"))
    back_up(primary, "$SSH --via db1")
    (keys / "known_hosts").write_text(f"[127.0.0.1]:{ssh_server.port} {make_key(keys / 'other')}")
    shell(command(primary, "$SSH --via db1"), 1)
    assert len(listed()) == 1


def test_key_may_be_read_only_but_not_confined(primary, ssh_server):
    authorized = ssh_server.directory / "authorized_keys"
    key = authorized.read_text()
    authorized.write_text(f'restrict,command="barge serve --read-only" {key}')
    back_up(primary, "$SSH --via db1")
    authorized.write_text(f'restrict,command="barge serve --root {primary.directory}" {key}')
    assert "--root" in failure(command(primary, "$SSH --via db1"), 2)


@pytest.mark.root
@pytest.mark.parametrize("setting", ["host = {0},{1}", "host = {0}",
                                     "dbname = host={0},{1} target_session_attrs=read-write"])
def test_each_host_backs_up_its_own_server_whatever_the_receiver_is_given(
        primary, standby, ssh_server, setting):
    """As on real members, each login finds its own files at the path that both servers name."""
    port = free_port()
    for server, address in ((primary, "127.0.0.2"), (standby, "127.0.0.3")):
        server.stop()
        server.conninfo += f" port={port}"
        server.configure(port=port, primary_conninfo=primary.conninfo)
        server.start("-c", f"listen_addresses={address}")
    standby.wait_until("count(*) = 1 FROM pg_stat_wal_receiver WHERE status = 'streaming'")
    lines, settings = "", ""
    for host, own, other in (("db1", primary, standby), ("db2", standby, primary)):
        key = ssh_server.directory / host
        lines += (f"command=\"unshare -m sh -c 'mount --bind {own.directory} {other.directory} && "
                  f"PGHOST={own.sockets} barge serve'\" {make_key(key)}")
        settings += f"Host {host}\nIdentityFile {key}\n"
    (ssh_server.directory / "authorized_keys").write_text(lines)
    ssh_server.configure_client(settings)
    Path("barge.conf").write_text(f"repo = repo\nvia = db1, db2\nport = {port}\n"
                                  "username = postgres\n"
                                  + setting.format("127.0.0.2", "127.0.0.3"))

    def kind_taken(options):
        return result_of(f"backup --config barge.conf $SSH {options}")["kind"]

    assert kind_taken("--prefer standby") == "standby"
    assert kind_taken("--prefer primary") == "primary"
    if "{1}" in setting:
        assert kind_taken("--via db2") == "standby"
    else:
        failure("barge backup --config barge.conf $SSH --via db2", 2)
    primary.stop()
    assert kind_taken("--prefer primary") == "standby"


def test_of_several_servers_on_one_host_the_preferred_one_is_taken(primary, standby, ssh_server):
    line = f"backup -r repo $SSH --via db1 --via db2 -h {primary.sockets},{standby.sockets}"
    for role in ("standby", "primary"):
        assert result_of(f"{line} -U postgres --prefer {role}")["kind"] == role


def test_a_paused_standby_comes_last_and_its_backup_is_not_taken_for_fresh(primary, standby,
                                                                           ssh_server):
    primary.sql("INSERT INTO ledger (filler) VALUES ('replayed')")
    standby.wait_until("count(*) = 1 FROM ledger WHERE filler = 'replayed'")
    standby.sql("SELECT pg_wal_replay_pause()")
    paused = time.time()
    shell(f"barge backup -r repo -h {standby.sockets} -U postgres")
    metrics = shell("barge status -r repo --prometheus").stdout
    assert float(metrics.split("\nbarge_safe_until")[1].split()[1]) <= paused
    assert result_of(f"backup -r repo $SSH --via db1 -h {standby.sockets},{primary.sockets} "
                     "-U postgres --prefer standby")["kind"] == "primary"


def test_one_line_survives_a_failover(primary, standby, ssh_server):
    authorized = ssh_server.directory / "authorized_keys"
    lines, settings = "", ""
    for host, server in (("db1", primary), ("db2", standby)):
        key = ssh_server.directory / host
        lines += f'command="PGHOST={server.sockets} barge serve" {make_key(key)}'
        settings += f"Host {host}\nIdentityFile {key}\n"
    authorized.write_text(lines)
    ssh_server.configure_client(settings)
    line = "barge backup --repo repo $SSH --via db1 --via db2 -U postgres --json"

    def taken(role):
        backup = json.loads(shell(f"{line} --prefer {role}").stdout)
        return backup["kind"], backup["timeline"]

    assert [taken("standby"), taken("primary")] == [("standby", 1), ("primary", 1)]
    primary.stop()
    standby.promote()
    assert taken("standby") == ("primary", 2)
    primary.start()
    both = f"-h {primary.sockets},{standby.sockets}"
    for attempt in (line, f"barge backup -r repo $SSH --via db1 -U postgres {both}",
                    f"barge backup -r repo --stream -U postgres {both}",
                    f"barge backup -r repo $SSH --via db1 -U postgres {both} -D $PWD/primary",
                    f"barge backup -r repo -U postgres {both} --adopt",
                    f"barge backup -r repo -U postgres {both} --dry-run",
                    f"barge backup -o former.barge -U postgres {both}"):
        assert "has gone on to timeline 2" in shell(attempt, 1).stderr
    primary.stop()
    standby.stop()
    message = failure(line, 1)
    assert "db1" in message and "db2" in message

"""The receiver beside a server that works as it should."""

import json
import os
import signal
import time

import pytest

from archiving import (assert_archive_is_the_servers, commits, fill, make_synchronous, recover,
                       stored_objects, stored_segments, switch)
from driving import failure, shell
from support.instances import Clients
from support.programs import wait_until
from support.receivers import wait_for_flush

pytestmark = pytest.mark.in_memory


@pytest.mark.parametrize("mebibytes", [1, 16])
def test_archived_segments_are_the_servers(fleet, repository, receive, mebibytes):
    server = fleet.create("main", mebibytes).configure(wal_keep_size="1GB").start()
    receiver = receive(server.conninfo, repository).ready()
    first = server.value("SELECT pg_walfile_name(pg_current_wal_lsn())")
    server.sql(Clients.TABLE)
    fill(server, 2.5 * mebibytes)
    switch(server)
    # One record that is longer than two segments.
    server.sql(f"SELECT pg_logical_emit_message(true, '', repeat('x', {mebibytes} * 2200000))")
    names = assert_archive_is_the_servers(server, repository, first)
    assert len(names) >= 6
    wait_until(lambda: names[-1] in stored_segments(repository), "the last is sealed")
    receiver.stop()

    shell(f"rm -r {repository}/spool")
    for name in names:
        shell(f"barge wal get -r {repository} {name} got && cmp got main/pg_wal/{name}")
    assert "warning" not in receiver.log()


def test_acknowledged_commits_survive_killing_server_and_receiver(fleet, primary, repository,
                                                                  receive):
    """Case 7."""
    receiver = make_synchronous(primary, receive(primary.conninfo, repository, "--synchronous"))
    base = fleet.base_backup(primary, "base")
    clients = Clients(primary)
    clients.wait_for(400)
    primary.kill()
    receiver.close()
    clients.stop()
    assert clients.missing_from(recover(fleet, base, repository)) == set()


def test_receiver_notices_that_the_server_has_begun_to_wait_for_it(primary, repository, receive):
    receiver = receive(primary.conninfo, repository, "--flush-delay", "300ms",
                       "--status-interval", "500ms")
    make_synchronous(primary, receiver)
    wait_until(lambda: fill(primary, 0.001) or "the server waits" in receiver.log(), "it notices")
    receiver.stop()

    # No commit would return if it waited for the delay.
    receiver = receive(primary.conninfo, repository, "--flush-delay", "24h")
    Clients(primary).wait_for(50)


def test_asynchronous_flushes_are_grouped(primary, repository, receive):
    receiver = receive(primary.conninfo, repository, "--flush-delay", "100ms").ready()
    start, before = time.monotonic(), receiver.counters()
    with primary.session() as cursor:
        for _ in range(3000):
            cursor.execute("INSERT INTO ledger DEFAULT VALUES")
    wait_for_flush(primary)
    flushes = receiver.counters()["flushes"] - before["flushes"]
    # One more can be due to the answer to a new connection's first report.
    assert 1 <= flushes <= (time.monotonic() - start) / 0.1 + 2
    receiver.stop()

    receiver = receive(primary.conninfo, repository, "--flush-delay", "24h",
                       "--flush-after", "256KiB")
    receiver.ready()
    fill(primary, 4)
    wait_until(lambda: receiver.counters()["bytes"] > 4e6, "it has the WAL")
    counters = receiver.counters()
    assert counters["bytes"] / 2**19 <= counters["flushes"] <= counters["bytes"] / 2**18 + 2


def test_idle_receiver_sleeps_and_uploads_no_wal(primary, repository, receive, scratch):
    receiver = receive(primary.conninfo, repository, "--spool", scratch / "spool",
                       "--status-interval", "200ms", "--upload-every", "1200ms").ready()

    def wait_for_records(count):
        def latest():
            return max(int(path.name[-12:]) for path in repository.glob("receiver/[!.]*"))

        wait_until(lambda: list(repository.glob("receiver/[!.]*")), "there is a record")
        goal = latest() + count
        wait_until(lambda: latest() >= goal, "the receiver has told how far it is")

    fill(primary, 0.01)
    wait_for_flush(primary)
    wait_for_records(2)
    uploaded = stored_objects(repository)
    primary.sql("CHECKPOINT")  # WAL that does not matter.
    wait_for_flush(primary)
    wait_for_records(1)
    start, before = time.monotonic(), receiver.counters()
    wait_for_records(2)
    wake_ups = receiver.counters()["wake_ups"] - before["wake_ups"]
    assert wake_ups <= 1.5 * (time.monotonic() - start) / 0.2 + 2
    assert stored_objects(repository) == uploaded
    assert len(list(repository.glob("receiver/[!.]*"))) <= 2

    fill(primary, 0.01)
    wait_until(lambda: stored_objects(repository)[-1:] != uploaded[-1:], "the commit is uploaded")


def test_drop_of_ten_thousand_tables_is_received_and_found(fleet, primary, repository, receive):
    primary.stop()
    primary.start("-c", "max_locks_per_transaction=1000")
    primary.sql("CREATE SCHEMA tenant; DO $$ BEGIN FOR i IN 1..10000 LOOP "
                "EXECUTE format('CREATE TABLE tenant.t%s ()', i); END LOOP; END $$")
    primary.sql("CHECKPOINT")
    receiver = make_synchronous(primary, receive(primary.conninfo, repository, "--synchronous"))
    fill(primary, 0.01)
    xid = primary.value("DROP SCHEMA tenant CASCADE; SELECT txid_current()")
    truncation = primary.value("TRUNCATE ledger; SELECT txid_current()")
    fill(primary, 0.01)
    assert [(commit["xid"], commit["dropped_relations"])
            for commit in commits(repository, "--drops")] == [(xid, 10000), (truncation, 4)]
    assert f"xid {xid} " in shell(f"barge wal log -r {repository} --drops").stdout
    assert "warning: the server does not wait" in receiver.stop()


def test_log_selects_by_time(primary, repository, receive):
    receive(primary.conninfo, repository).ready()
    xids, times = [], []
    for _ in range(4):
        times.append(primary.sql("SELECT clock_timestamp()"))
        fill(primary, 1.2)
        xids.append(primary.value("SELECT txid_current() - 1"))
    wait_for_flush(primary)
    found = [commit["xid"] for commit in commits(repository, f"--since '{times[1]}' "
                                                             f"--until '{times[3]}'")]
    assert found == list(range(xids[1], xids[3]))
    assert commits(repository, "--until 2001-01-01") == []
    assert "later than" in failure(f"barge wal log -r {repository} --since now --until today", 2)


@pytest.mark.parametrize("synchronous", [True, False])
def test_fast_shutdown_does_not_wait_for_a_delay(primary, repository, receive, synchronous):
    primary.configure(wal_sender_timeout=0)
    receiver = receive(primary.conninfo, repository, "--flush-delay", "24h", "--status-interval",
                       "24h", "--upload-every", "24h", *["--synchronous"] * synchronous).ready()
    if synchronous:
        make_synchronous(primary, receiver)
    fill(primary, 0.1)
    primary.stop(seconds=60)
    assert "database system is shut down" in primary.log()
    # If it answers a last keepalive too late, libpq drops the server's farewell.
    receiver.wait_for("trying again")
    primary.start()
    receiver.wait_for("caught up", times=2)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_signal_makes_it_flush_acknowledge_and_upload(primary, repository, receive, scratch, stop):
    receiver = receive(primary.conninfo, repository, "--flush-delay", "24h", "--spool",
                       scratch / "spool").ready()
    xid = primary.value("INSERT INTO ledger DEFAULT VALUES; SELECT txid_current()")
    end = primary.value("SELECT pg_current_wal_flush_lsn()")
    primary.wait_until(f"sent_lsn >= '{end}' FROM pg_stat_replication")
    receiver.process.send_signal(stop)
    assert "only as safe as the disk" in receiver.wait_for_exit(0)
    primary.wait_until(f"restart_lsn >= '{end}' FROM pg_replication_slots")
    shell("rm -r spool")
    assert commits(repository)[-1]["xid"] == xid


def test_spool_of_a_repository_over_ssh_is_drained_by_upload(fleet, primary, repository, receive,
                                                             ssh_server, scratch):
    remote = f"db1:{repository}"
    receiver = receive(primary.conninfo, remote, *os.environ["SSH"].split(), "--synchronous",
                       "--spool", scratch / "spool", "--upload-every", "24h")
    make_synchronous(primary, receiver)
    base = fleet.base_backup(primary, "base")
    clients = Clients(primary)
    clients.wait_for(200)
    upload = f"barge wal upload $SSH --repo {remote} --spool"
    assert f"process {receiver.process.pid}" in failure(f"{upload} spool", 5)
    wait_until(lambda: stored_segments(repository), "a segment is stored")
    receiver.close()
    primary.kill()
    clients.stop()

    shell("mv spool elsewhere")
    assert "may hold commits" in shell(f"barge wal log --repo {repository}").stderr
    assert "not a spool" in failure(f"{upload} base", 2)
    assert json.loads(shell(f"{upload} elsewhere --json").stdout)["segments"] >= 1
    shell("rm -r elsewhere")
    assert shell(f"barge wal log --repo {repository}").stderr == ""
    assert clients.missing_from(recover(fleet, base, repository)) == set()


def test_new_spool_goes_on_where_the_repository_ends(primary, repository, receive, scratch):
    primary.configure(wal_keep_size="1GB")
    first = primary.value("SELECT pg_walfile_name(pg_current_wal_lsn())")
    for spool in "abc":
        receiver = receive(primary.conninfo, repository, "--spool", scratch / spool).ready()
        fill(primary, 1.5)
        wait_for_flush(primary)
        if spool == "b":
            switch(primary)
        assert "warning" not in receiver.stop()
        fill(primary, 1.5)
        shell(f"rm -r {spool}; barge wal drop-slot -d '{primary.conninfo}'")
        primary.sql("CHECKPOINT")
    receive(primary.conninfo, repository).ready()
    assert_archive_is_the_servers(primary, repository, first)


def test_drop_slot(primary, repository, receive):
    receiver = receive(primary.conninfo, repository, "--slot", "other").ready()
    drop = f"barge wal drop-slot -h {primary.sockets} -U postgres --slot other"
    assert "stop its receiver" in failure(drop, 5)
    receiver.stop()
    primary.wait_until("NOT active FROM pg_replication_slots")
    assert shell(drop).stderr == ""
    assert primary.value("SELECT count(*) FROM pg_replication_slots") == 0
    assert "has no slot 'other'" in shell(drop).stderr
    assert "cannot be the name" in failure(f"{drop}'\" WAIT'", 2)

"""Which instant a restore brings back, and which it refuses."""

import json
import os
from pathlib import Path

import pytest

from archiving import fill, stored_objects, stored_segments, switch
from driving import failure, result_of, shell, spoil
from restoring import (back_up, clock, mark, marks, promote_in_place, protect, restore,
                       restored_marks)
from support import loads
from support.instances import Clients
from support.oracle import assert_same_rows
from support.programs import wait_until
from support.receivers import wait_for_flush

pytestmark = pytest.mark.in_memory


def refusal(repository, options, code):
    message = failure(f"barge restore --repo {repository} -D refused {options}", code)
    assert not Path("refused").exists()
    return message


def test_acknowledged_commits_are_restored_by_default(fleet, primary, repository, receive):
    """Case 7."""
    receiver = protect(primary, repository, receive)
    clients = Clients(primary)
    clients.wait_for(400)
    primary.kill()
    receiver.close()
    clients.stop()
    copy = restore(fleet, repository)
    repository.rename("gone")
    assert clients.missing_from(copy.recover()) == set()


def test_each_kind_of_target(fleet, primary, repository, receive):
    mark(primary, "a")
    protect(primary, repository, receive)
    first = json.loads(shell(f"barge list --json -r {repository}").stdout)["backups"][0]["id"]
    xid = mark(primary, "b")
    time = clock(primary)
    mark(primary, "c")
    fill(primary, 2.5)
    primary.sql("SELECT pg_create_restore_point('it''s $(here)')")
    mark(primary, "d")
    lsn = primary.value("SELECT pg_current_wal_lsn()")
    second = back_up(primary, repository)
    mark(primary, "e")
    commit = json.loads(shell(f"barge wal log --json -r {repository}").stdout)["commits"][-1]

    for options, expected in {
            f"--backup {first}": "a", f"--xid {xid} --exclusive": "a", f"--xid {xid + 2**32}": "ab",
            f"--time '{time}'": "ab", r"""--name "it's \$(here)" """: "abc", f"--lsn {lsn}": "abcd",
            f"--lsn {commit['lsn']} --exclusive": "abcd", f"--time {commit['time']}": "abcde",
            f"--time {commit['time']} --exclusive": "abcd", f"--backup {first} --latest": "abcde",
    }.items():
        assert restored_marks(fleet, repository, options) == list(expected), options
    plan = shell(f"barge restore --repo {repository} -D refused --dry-run --json")
    assert json.loads(plan.stdout)["id"] == second and second in plan.stderr

    assert "before the end of the oldest backup" in refusal(repository, "--time 2001-01-01", 2)
    assert "the end of the backup" in refusal(repository, f"--backup {second} --xid {xid}", 2)
    assert "--latest" in refusal(repository, "--time 2099-01-01", 2)
    assert "--latest" in refusal(repository, "--lsn FF/0", 2)
    assert "no restore point 'x'" in refusal(repository, "--name x", 2)
    assert "no end of transaction 99999" in refusal(repository, "--xid 99999", 2)
    assert "no timeline 7" in refusal(repository, "--timeline 7", 2)
    assert "only one of" in refusal(repository, f"--xid {xid} --latest", 2)


def test_backups_under_load_restore_exact_rows_at_each_kind_of_target(fleet, primary, repository,
                                                                      receive):
    receive(primary.conninfo, repository).ready()
    with loads.pgbench(primary), loads.looping(primary) as churn:
        back_up(primary, repository)
        churn.wait_for(2)
        back_up(primary, repository)
        churn.wait_for(2)
    xid = mark(primary, "target")
    primary.sql("SELECT pg_create_restore_point('target')")
    targets = [f"--xid {xid}", "--name target", f"--time '{clock(primary)}'",
               "--lsn " + primary.value("SELECT pg_current_wal_insert_lsn()")]
    expected = dict.fromkeys(targets, primary.fingerprint())
    primary.sql("VACUUM FULL pgbench_tellers")
    primary.sql("TRUNCATE pgbench_history; DROP TABLE pgbench_branches")
    expected["--latest"] = primary.fingerprint()
    wait_for_flush(primary)
    for options, rows in expected.items():
        copy = restore(fleet, repository, options).recover()
        assert_same_rows(copy, rows)
        copy.stop()


def test_idle_time_is_accepted_once_the_receiver_has_vouched_for_it(fleet, primary, repository,
                                                                    receive):
    receive(primary.conninfo, repository, "--upload-every", "100ms").ready()
    back_up(primary, repository)
    mark(primary, "a")
    options = f"--time '{clock(primary)}'"
    wait_until(lambda: os.system(f"barge restore -qn -r {repository} -D x {options} 2>&-") == 0,
               "the time is accepted", pause=0.1)
    assert restored_marks(fleet, repository, options) == ["a"]


def test_time_before_a_dropped_database_has_its_files(fleet, primary, repository, receive):
    protect(primary, repository, receive)
    primary.sql("CREATE DATABASE shop")
    time = clock(primary)
    primary.sql("DROP DATABASE shop")
    copy = restore(fleet, repository, f"--time '{time}' --action pause").start()
    copy.wait_until("pg_is_wal_replay_paused()")
    with copy.session("shop") as cursor:
        cursor.execute("SELECT count(*) > 0 FROM pg_class")
        assert cursor.fetchone() == (True,)


@pytest.mark.parametrize("fault", ["flipped", "missing", "tail missing"])
def test_damaged_wal_is_refused_and_named_by_verify(fleet, primary, repository, receive, fault):
    """Cases 8 and 23."""
    receiver = protect(primary, repository, receive)
    mark(primary, "a")
    fill(primary, 4)
    mark(primary, "b")
    last = switch(primary)
    wait_until(lambda: last in stored_segments(repository), "all is sealed")
    receiver.stop()
    shell(f"rm -r {repository}/spool; barge verify --repo {repository}")
    backup = json.loads(shell(f"barge list --json -r {repository}").stdout)["backups"][0]["id"]

    victim = stored_objects(repository)[-1 if fault == "tail missing" else -3]
    if fault == "flipped":
        spoil(victim)
    else:
        victim.unlink()
    message = refusal(repository, "", 4)
    assert backup in shell(f"barge verify --repo {repository}", 4).stderr
    assert restored_marks(fleet, repository, message.split("'")[-2]) == ["a"]


@pytest.mark.parametrize("options", ["", "--no-copy-wal"])
def test_wal_that_goes_missing_after_the_plan_stops_the_server(fleet, primary, repository, receive,
                                                               options):
    """Case 8."""
    receiver = protect(primary, repository, receive)
    fill(primary, 4)
    receiver.stop()
    odd = repository.rename("it's 100% $(odd) \\ place")
    os.environ["ODD"] = str(odd)
    whole, copy = (restore(fleet, '"$ODD"', options) for _ in range(2))
    assert whole.recover().value("SELECT count(*) FROM ledger") == 4000
    victim = stored_objects(odd)[-2]
    (victim if options else copy.directory / "pg_wal" / victim.name[:24]).unlink()
    assert copy.launch().wait(120) != 0
    assert "selected new timeline" not in copy.log()


def test_targets_on_each_side_of_forks(fleet, primary, repository, receive):
    """Case 9."""
    promote_in_place(primary)
    protect(primary, repository, receive)
    times = {}
    for timeline in range(2, 18):
        if timeline > 2:
            promote_in_place(primary)
        mark(primary, timeline)
        times[timeline] = clock(primary)
    assert restored_marks(fleet, repository) == [str(n) for n in range(2, 18)]
    for timeline in (2, 16):
        copy = restore(fleet, repository, f"--time '{times[timeline]}'").recover()
        assert marks(copy) == [str(n) for n in range(2, timeline + 1)]
        assert copy.value("SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)") == "00000012"


def test_replacing_a_primary_keeps_the_abandoned_branch(fleet, primary, repository, receive):
    """Case 10."""
    receiver = protect(primary, repository, receive)
    xid = mark(primary, "common")
    fill(primary, 2.5)
    abandoned = mark(primary, "abandoned")
    time = clock(primary)
    late = back_up(primary, repository)
    mark(primary, "last")
    receiver.stop()
    primary.stop()

    new = restore(fleet, repository, f"--xid {xid} --keep-settings --set wal_keep_size=1GB")
    receive(new.recover().conninfo, repository).ready()
    assert new.value("SHOW synchronous_standby_names") == "barge"
    mark(new, "new")
    assert restored_marks(fleet, repository) == ["common", "new"]
    assert restored_marks(fleet, repository, "--timeline 1") == ["common", "abandoned", "last"]
    for options in (f"--time '{time}'", f"--xid {abandoned} --timeline 1"):
        assert restored_marks(fleet, repository, options) == ["common", "abandoned"]
    assert "does not descend" in refusal(repository, f"--backup {late} --timeline 2", 2)


def test_backups_without_an_archive(fleet, primary, repository, receive):
    assert "no backup" in refusal(repository, "", 2)
    mark(primary, "a")
    first = back_up(primary, repository)
    mark(primary, "b")
    time = clock(primary)
    promote_in_place(primary)
    back_up(primary, repository)
    assert restored_marks(fleet, repository) == ["a", "b"]
    assert f"--backup {first}" in refusal(repository, f"--time '{time}'", 4)

    # A receiver that starts later still joins the backup, if nothing came between.
    primary.sql("CHECKPOINT")
    receive(primary.conninfo, repository).ready()
    mark(primary, "c")
    wait_for_flush(primary)
    assert restored_marks(fleet, repository) == ["a", "b", "c"]


@pytest.mark.parametrize("crashes", [False, True])
def test_offline_backup_alone_and_with_later_wal(fleet, primary, repository, receive, crashes):
    primary.sql("CREATE UNLOGGED TABLE scratch AS SELECT 1")
    receive(primary.conninfo, repository).ready()
    mark(primary, "a")
    primary.kill() if crashes else primary.stop()
    backup = json.loads(shell(f"barge backup --json -r {repository} -D primary").stdout)["id"]
    xid = mark(primary.start(), "b")
    mark(primary, "c")
    wait_for_flush(primary)
    copy = restore(fleet, repository, f"--backup {backup}").recover()
    assert (marks(copy), copy.value("SELECT count(*) FROM scratch")) == (["a"], int(not crashes))
    assert restored_marks(fleet, repository, f"--xid {xid}") == ["a", "b"]


def test_spool_out_of_reach_is_a_warning(fleet, primary, repository, receive, scratch):
    receiver = receive(primary.conninfo, repository, "--spool", scratch / "spool").ready()
    back_up(primary, repository)
    mark(primary, "a")
    wait_for_flush(primary)
    receiver.close()
    assert restored_marks(fleet, repository) == ["a"]
    shell("mv spool elsewhere")
    assert "wal upload" in shell(f"barge restore --repo {repository} -D copy", 3).stderr


def test_damaged_record_of_a_receiver_does_not_stop_a_restore(fleet, primary, repository, receive):
    receiver = protect(primary, repository, receive)
    mark(primary, "a")
    receiver.stop()
    (record,) = repository.glob("receiver/[!.]*")
    spoil(record)
    assert record.name in shell(f"barge verify --quick --repo {repository}", 4).stderr
    assert marks(restore(fleet, repository, code=3).recover()) == ["a"]


def test_time_just_after_a_recovery_is_on_its_timeline(fleet, primary, repository, receive):
    receiver = protect(primary, repository, receive)
    xid = mark(primary, "a")
    mark(primary, "mistake")
    receiver.stop()
    primary.stop()
    new = restore(fleet, repository, f"--xid {xid} --keep-settings --set wal_keep_size=1GB")
    receive(new.recover().conninfo, repository).ready()
    times = [clock(new), new.sql("SELECT clock_timestamp() FROM pg_sleep(1)")]
    mark(new, "b")
    for time in times:
        assert restored_marks(fleet, repository, f"--time '{time}'") == ["a"]


def test_backup_of_a_lagging_standby_vouches_for_no_time(fleet, primary, repository, receive):
    standby = fleet.base_backup(primary, "standby", "-R").start()
    standby.sql("SELECT pg_wal_replay_pause()")
    receiver = receive(primary.conninfo, repository).ready()
    back_up(primary, repository)
    receiver.stop()
    mark(primary, "a")
    time = clock(primary)
    back_up(standby, repository)
    refusal(repository, f"--time '{time}'", 2)
    back_up(primary, repository)
    back_up(standby, repository)
    assert restored_marks(fleet, repository) == ["a"]


def test_receiver_on_a_standby_that_is_cut_off_vouches_for_no_time(fleet, primary, repository,
                                                                   receive):
    standby = fleet.base_backup(primary, "standby", "-R").start()
    receive(standby.conninfo, repository, "--upload-every", "200ms").ready()
    back_up(primary, repository)
    standby.sql("ALTER SYSTEM SET primary_conninfo = ''")
    standby.sql("SELECT pg_reload_conf()")
    standby.wait_until("count(*) = 0 FROM pg_stat_wal_receiver")
    mark(primary, "unseen")
    time = clock(primary)

    def has_reported_since():
        caught_up = result_of("status -r repo")["receivers"][0].get("caught_up", "2001-01-01")
        return primary.value(f"SELECT '{caught_up}'::timestamptz > '{time}'")

    wait_until(has_reported_since, "the receiver has all that the standby had then", pause=0.2)
    assert "not known to go" in failure(f"barge restore -r repo -D copy --time '{time}'", 2)
    assert "standby that may itself lag" in shell("barge check -r repo").stdout


def test_limits_that_the_source_raised_later_do_not_stall_recovery(fleet, primary, repository,
                                                                   receive):
    protect(primary, repository, receive)
    primary.stop()
    primary.start("-c", "max_connections=150", "-c", "max_prepared_transactions=3")
    mark(primary, "a")
    assert restored_marks(fleet, repository) == ["a"]
    back_up(primary, repository)
    assert restored_marks(fleet, repository) == ["a"]

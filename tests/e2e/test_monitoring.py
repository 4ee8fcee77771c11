"""status and check."""

import re
import shutil
import time
from pathlib import Path

import pytest

from archiving import fill, push_all, start_pushing, stored_objects, stored_segments, switch
from driving import failure, listed, result_of, shell, spoil, write_tree
from restoring import back_up, mark, protect, restored_marks
from support.oracle import wait_for_replay
from support.programs import CACHE, wait_until
from support.receivers import make_repository, wait_for_flush

pytestmark = pytest.mark.in_memory
STATES = ["OK", "WARNING", "CRITICAL", "UNKNOWN"]


def check(options, expect, before=""):
    result = shell(f"{before} barge check -r repo {options}", expect)
    assert re.fullmatch(f"BARGE {STATES[expect]} - .*\n", result.stdout) and result.stderr == ""
    return result.stdout


def wait_for_check(options, state):
    def holds():
        line = shell(f"barge check -r repo {options} || true").stdout
        return line.startswith(f"BARGE {state}")

    wait_until(holds, f"check says {state}", pause=0.2)


def test_ages_of_backups_and_verifications():
    assert "repo" in check("", 3)
    shell("barge init -r repo")
    assert "no backup" in check("", 2)
    write_tree({"tree/file": b"content"})
    shell("barge backup -r repo --files tree")
    check("", 0)
    assert shell("barge check -r repo --quiet").stdout == ""
    assert "27 h old" in check("", 2, "faketime -f +27h")
    assert "verified" in check("--max-backup-age '10 days'", 1, "faketime -f +9d")
    shell(f"barge backup -r repo --files tree; barge verify -r repo --backup {listed()[0]}",
          prefix=["faketime", "-f", "+8d"])
    check("--max-backup-age off", 1, "faketime -f +9d")
    shell("faketime -f +8d barge verify -r repo")
    check("--max-backup-age off", 0, "faketime -f +9d")
    assert "future" in check("", 2, "faketime -f -1d")
    assert "not a duration" in check("--max-wal-age soon", 3)
    assert "--nonsense" in check("--nonsense", 3)


def test_recorded_damage_is_critical_until_it_is_gone(scratch):
    write_tree({"tree/file": b"content"})
    shell("barge init -r repo && barge backup -r repo --files tree")
    next(scratch.glob("repo/packs/*/*")).unlink()
    assert "no backup that can be restored" in check("", 2)
    shell("barge verify -r repo", 4)
    shell("barge backup -r repo --files tree")
    assert "1 of 2 backups are damaged" in check("", 2)
    assert "DAMAGED" in shell("barge status -r repo").stdout
    shell(f"barge expire -r repo --backup {listed()[0]}")
    check("", 0)


def test_an_idle_database_is_fine_and_a_dead_receiver_is_not(primary, repository, receive):
    receiver = receive(primary.conninfo, repository, "--upload-every", "200ms").ready()
    back_up(primary, repository)
    idle_since = result_of("status -r repo")["backups"][0]["finished"]

    def is_long_idle():
        caught_up = result_of("status -r repo")["receivers"][0]["caught_up"]
        return primary.value(f"SELECT '{caught_up}'::timestamptz - '{idle_since}' > '4 s'")

    wait_until(is_long_idle, "it has been idle for longer than the limit", pause=0.2)
    options = f"--max-wal-age 4s -d '{primary.conninfo}'"
    wait_for_check(options, "OK")
    assert "do not wait" in check(f"{options} --require-synchronous", 2)
    assert "not synchronous" in check("--max-wal-age off --require-synchronous", 2)
    receiver.close()
    wait_for_check("--max-wal-age 4s", "CRITICAL")
    assert "last caught up" in check("--max-wal-age 4s", 2)
    assert "no receiver is connected" in check(f"-d '{primary.conninfo}'", 2)
    assert "nobody" in check(f"-d '{primary.conninfo} user=nobody'", 2)

    def report():
        return result_of("status -r repo")["receivers"][0]

    before = report()
    primary.stop()
    receive(primary.conninfo, repository)
    wait_until(lambda: report()["reported"] != before["reported"], "it has reported again")
    assert report()["caught_up"] == before["caught_up"]
    assert "last caught up" in check("--max-wal-age 4s", 2)


def test_a_lost_slot_and_its_gap_are_critical_until_a_backup(primary, repository, receive):
    """Case 11."""
    server = f"-d '{primary.conninfo}'"
    receiver = protect(primary, repository, receive)
    wait_for_check(f"{server} --require-synchronous", "OK")
    primary.configure(synchronous_standby_names="")
    receiver.stop()
    fill(primary, 3)
    assert re.search(r"is \d+ MiB behind", check(f"{server} --max-slot-lag 1MiB", 2))
    primary.configure(max_slot_wal_keep_size="1MB", min_wal_size="2MB")
    for _ in range(3):
        fill(primary, 1)
        primary.sql("CHECKPOINT")
    assert "is lost: the server has removed" in check(server, 2)
    shell(f"barge wal drop-slot {server}")
    assert "is lost" in check(server, 2)

    primary.configure(max_slot_wal_keep_size="-1")
    receive(primary.conninfo, repository).ready()
    assert "has a gap" in check("", 2)
    assert [gap["superseded"] for gap in result_of("status -r repo")["gaps"]] == [False]
    back_up(primary, repository)
    wait_for_check(server, "OK")


def test_a_failing_archive_command_is_critical(primary, repository):
    primary.configure(archive_mode="on", archive_command=f"barge wal push -r {repository} %p")
    primary.stop()
    back_up(primary.start(), repository)
    wait_until(lambda: stored_objects(repository), "WAL is archived")
    wait_for_check(f"-d '{primary.conninfo}'", "OK")
    mark(primary.configure(archive_command="false"), "stuck")
    switch(primary)
    wait_for_check(f"-d '{primary.conninfo}'", "CRITICAL - the server's archive_command fails")
    check(f"-h {repository}", 2)


@pytest.mark.parametrize("command, limit, finding", [
    ("no-such-barge wal push %p", "--max-wal-age 1s", "archived nothing"),
    ("kill -9 $$", "--max-wal-age 1s", "archived nothing"),
    ("until test -e ../go; do sleep 0.2; done", "--max-wal-age 1s", "archived nothing"),
    ("", "--max-wal-age 1s", "archived nothing"),
    ("", "--max-slot-lag 1MiB", "MiB behind"),
    ("true", "", "not put")])
def test_wal_that_does_not_arrive_is_critical_though_no_failure_is_counted(
        primary, repository, command, limit, finding):
    start_pushing(primary, repository)
    back_up(primary, repository)
    fill(primary, 1.5)
    push_all(primary)
    server = f"-d '{primary.conninfo}'"
    time.sleep(1)
    check(f"{server} {limit}", 0)
    fill(primary.configure(archive_command=command), 2.5)
    wait_for_check(f"{server} {limit}", "CRITICAL")
    assert finding in check(f"{server} {limit}", 2)
    assert primary.value("SELECT failed_count FROM pg_stat_archiver") == 0
    check(f"{server} --max-wal-age off", 0)
    Path("go").touch()


@pytest.mark.parametrize("slip, finding", [("path", "archived nothing"), ("repository", "not put"),
                                           ("no restart", "archived nothing")])
def test_archive_command_that_has_never_worked_is_critical(primary, repository, scratch, slip,
                                                           finding):
    if slip == "repository":
        start_pushing(primary, make_repository(scratch / "other"))
    else:
        primary.configure(archive_mode="on", archive_command="/no/barge wal push -r repo %p")
    if slip == "path":
        primary.stop()
        primary.start()
    back_up(primary, repository)
    fill(primary, 2.5)
    options = f"-d '{primary.conninfo}' --max-wal-age 1s"
    wait_for_check(options, "CRITICAL")
    assert finding in check(options, 2)


@pytest.mark.parametrize("mode, state", [("on", "OK"), ("always", "CRITICAL")])
def test_standby_is_judged_only_if_it_archives(fleet, primary, repository, mode, state):
    standby = fleet.base_backup(primary, "standby", "-R")
    standby.configure(archive_mode=mode, archive_command="/no/barge wal push -r repo %p").start()
    back_up(primary, repository)
    fill(primary, 2.5)
    wait_for_replay(standby, primary)
    time.sleep(1)
    check(f"-d '{standby.conninfo}' --max-wal-age 1s", STATES.index(state))


def test_former_primary_is_not_blamed_for_its_last_failure(primary, repository):
    start_pushing(primary, "mistyped")
    back_up(primary, repository)
    primary.wait_until("failed_count > 0 FROM pg_stat_archiver")
    primary.stop()
    (primary.directory / "standby.signal").touch()
    failures = primary.start().value("SELECT failed_count FROM pg_stat_archiver")
    # Before 15, every recovery resets the statistics.
    assert failures > 0 or primary.major() < 15
    check(f"-d '{primary.conninfo}'", 0)


def test_slow_push_after_an_idle_time_raises_no_alarm(primary, repository):
    start_pushing(primary, repository)
    back_up(primary, repository)
    mark(primary, "early")
    push_all(primary)
    primary.configure(archive_command=f"sleep 1; {primary.sql('SHOW archive_command')}")
    time.sleep(5)
    mark(primary, "late")
    switch(primary)
    check(f"-d '{primary.conninfo}' --max-wal-age 5s", 0)


def test_damaged_wal_is_critical_once_it_is_verified(primary, repository, receive):
    protect(primary, repository, receive)
    fill(primary, 2.5)
    wait_until(lambda: len(stored_objects(repository)) > 3, "segments are stored")
    victim = stored_objects(repository)[-1]
    shutil.copy(victim, "good")
    spoil(victim)
    shell("barge verify -r repo", 4)
    assert f"{victim.name[:24]} is damaged" in check("", 2)
    (window,) = result_of("status -r repo")["windows"]
    shell(f"barge restore -r repo -D copy --dry-run --lsn {window['begin_lsn']} --exclusive")
    assert int(window["end_lsn"][2:], 16) <= int(victim.name[16:24], 16) << 20
    shutil.copy("good", victim)
    shell("barge verify -r repo")
    check("", 0)


def test_wal_that_begins_right_after_a_backup_is_no_gap(fleet, primary, repository, receive):
    back_up(primary, repository)
    primary.sql("CHECKPOINT")  # A new slot starts here, in the next segment.
    receive(primary.conninfo, repository).ready()
    mark(primary, "late")
    wait_for_flush(primary)
    check("", 0)
    (window,) = result_of("status -r repo")["windows"]
    assert restored_marks(fleet, repository, f"--time {window['to']}") == ["late"]


@pytest.mark.parametrize("is_discarded", [False, True])
def test_backup_needs_no_second_copy_of_its_own_wal(fleet, primary, repository, receive,
                                                    is_discarded):
    receive(primary.conninfo, repository).ready()
    fill(primary, 1)
    back_up(primary, repository)
    last = switch(primary)
    wait_until(lambda: last in stored_segments(repository), "the backup's WAL is stored")
    if is_discarded:
        shell("barge expire -r repo --discard-wal")
    mark(primary, "late")
    later = switch(primary)
    wait_until(lambda: later in stored_segments(repository), "the next segment is stored")
    if not is_discarded:
        shell(f"rm repo/wal/0*/*/{last}*")
    assert restored_marks(fleet, repository) == ["late"]
    check("", 0)


def test_status_shows_windows_that_restore(fleet, primary, repository, receive):
    back_up(primary, repository)
    switch(primary)
    mark(primary, "early")
    switch(primary)
    primary.sql("CHECKPOINT")
    receive(primary.conninfo, repository).ready()
    assert "gap between the backups and the newest WAL" in check("", 2)
    back_up(primary, repository)
    mark(primary, "late")
    wait_for_flush(primary)

    status = result_of("status -r repo")
    assert [backup["id"] for backup in status["backups"]] == listed()
    alone, window = status["windows"]
    assert alone["from"] == alone["to"] and alone["backups"] == listed()[:1]
    assert restored_marks(fleet, repository, f"--time {window['from']}") == ["early"]
    assert restored_marks(fleet, repository, f"--time {window['to']}") == ["early", "late"]
    text = shell("barge status -r repo").stdout
    assert "o" in re.search(r"^  timeline 1 +([o=.]{60})$", text, re.M)[1] and "Receiver " in text


def test_metrics_pass_promtool(primary, repository, receive):
    protect(primary, repository, receive)
    shell("barge verify -r repo && barge drill -r repo")
    odd = "'re\"p\\o\n'"
    shell(f"ln -s repo {odd}; barge status -r {odd} --prometheus >metrics")
    assert shell(f"{CACHE}/prometheus/usr/bin/promtool check metrics <metrics").stderr == ""
    values = dict(re.findall(r"^barge_(\w+)\{.*\} (\S+)$", shell("cat metrics").stdout, re.M))
    assert [values[name] for name in ("backups", "wal_open_gaps", "last_drill_passed")] == [
        "1", "0", "1"]
    failure("barge status -r missing --prometheus", 1)

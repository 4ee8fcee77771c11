"""The records of runs, in `history`, `check` and `status`."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

import sites
from driving import failure, flip_bit, listed, noise, result_of, shell, spoil, write_tree
from restoring import back_up, mark, protect
from support.programs import as_user, wait_until

pytestmark = pytest.mark.in_memory
BACKUP = "barge backup -r repo --files tree"
APPENDING = "db1:$PWD/repo $SSH --remote-command 'barge serve --append-only #'"


@pytest.fixture(autouse=True)
def tree():
    write_tree({"tree/file": b"content"})


def runs(place="repo", **options):
    return result_of(f"history -r {place}", **options)["runs"]


def outcomes(place="repo", **options):
    found = runs(place, **options)
    assert all(run["ok"] == (run["state"] == "ok") for run in found)
    return [f"{run['command']} {run['state']}" for run in found]


def check(expect, place="repo", **options):
    return shell(f"barge check -r {place}", expect, **options).stdout


@contextlib.contextmanager
def slow_backup(place="repo"):
    write_tree({"slow/file": noise(3_000_000)})
    command = f"exec barge backup -r {place} --files slow --max-rate 1k"
    with subprocess.Popen(["bash", "-c", command]) as process:
        try:
            wait_until(lambda: "backup running" in outcomes(place), "the backup has started")
            yield process
        finally:
            process.kill()


def test_every_command_is_recorded_with_its_amounts(primary, repository):
    shell("barge init -r second")
    back_up(primary, repository)
    made = result_of(f"backup -r repo -d '{primary.conninfo}'")
    copied = result_of("sync -r repo --to second")
    expired = result_of("expire -r repo --keep-last 1")
    shell("barge verify -r repo && barge repair -r repo")
    drilled = result_of("drill -r repo")
    shell("barge expire -r repo --keep-last 1 -n")
    shell(f"barge backup -r repo -n -d '{primary.conninfo}'")
    assert outcomes() == [f"{command} ok" for command in
                          "backup backup sync expire verify repair drill".split()]
    _, backup, sync, expire, verify, _, drill = runs()
    for field in ("id", "files", "bytes", "bytes_stored"):
        assert backup[field] == made[field]
    assert backup["host"] == os.uname().nodename and backup["started"] < backup["finished"]
    assert 0 < backup["seconds"] <= made["seconds"] and verify["bytes"] > 0
    assert expire["bytes_freed"] == expired["bytes_freed"] > 0
    (there,) = runs("second")
    assert (sync["to"], there["from"]) == ("second", "repo")
    assert there["bytes_stored"] == copied["bytes_stored"] > 0
    assert 0 < drill["recovery_seconds"] < drill["seconds"]
    assert result_of("status -r repo")["drill"]["recovery_seconds"] == pytest.approx(
        drilled["recovery_seconds"])
    assert "with a recovery of" in shell("barge status -r repo").stdout
    assert outcomes("repo --last 2") == ["repair ok", "drill ok"]
    assert runs("repo --only Backup --last 1") == [backup]
    assert made["id"] in shell("barge history -r repo").stdout.splitlines()[2]
    assert "backup, sync" in failure("barge history -r repo --only restore", 2)


def test_check_is_critical_from_an_unreachable_server_until_a_good_backup(primary, repository):
    back_up(primary, repository)
    shell("barge backup -r repo -h $PWD/nowhere", 1)
    assert "nowhere" in runs()[-1]["error"]["message"]
    shell("barge verify -r repo && barge expire -r repo --keep-last 5")
    assert "the last backup failed" in check(2)
    assert "FAILED      backup" in shell("barge status -r repo").stdout
    assert result_of("status -r repo")["failed_backup"] == runs()[1]
    back_up(primary, repository)
    check(0)
    assert "FAILED" not in shell("barge status -r repo").stdout
    assert "holds the cluster" in failure(BACKUP, 2)
    check(0)


@pytest.mark.parametrize("place", ["repo", APPENDING], ids=["local", "append-only"])
def test_refusals_do_not_count_and_a_killed_run_does(place, ssh_server):
    backup = f"barge backup -r {place} --files tree"
    shell(f"barge init -r repo && {backup}")
    shell(f"{backup} --exclude tree", 2)
    with slow_backup(place):
        wait_until(lambda: b"backup" in Path("repo/.lock").read_bytes() and subprocess.run(
            ["flock", "-n", "repo/.lock", "true"]).returncode, "it has the lock")
        shell(backup, 5)
        assert "Running     backup on" in shell("barge status -r repo").stdout
        check(0)
    assert outcomes(place) == ["backup ok", "backup died"]
    assert "killed" in check(2)
    shell(f"{backup} --wait 1m")
    check(0)


@pytest.mark.root
def test_another_host_sees_a_run_until_it_has_long_been_silent():
    elsewhere = ["unshare", "--pid", "--fork", "--mount-proc"]
    shell(f"barge init -r repo && {BACKUP}")
    with slow_backup():
        assert [run["command"] for run in
                result_of("status -r repo", prefix=elsewhere)["running"]] == ["backup"]
    check(0, prefix=elsewhere)
    later = ["env", "NO_FAKE_STAT=1", "faketime", "-f", "+6m"]
    assert "killed" in check(2, prefix=[*elsewhere, *later])


def test_an_interrupt_is_a_failure_with_its_own_reason():
    shell(f"barge init -r repo && {BACKUP}")
    with slow_backup() as process:
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert outcomes() == ["backup ok", "backup failed"]
    assert "interrupted" in check(2)


def test_clocks_that_differ_neither_hide_a_failure_nor_prolong_it():
    shell(f"barge init -r repo && {BACKUP}")
    shell(f"faketime -f -3h {BACKUP} missing", 1)
    assert "missing" in check(2)
    shell(f"faketime -f +3h {BACKUP} missing", 1)
    shell(BACKUP)
    assert outcomes() == ["backup ok", "backup failed", "backup failed", "backup ok"]
    check(0)


def test_a_damaged_record_keeps_its_outcome_and_can_be_repaired():
    shell(f"barge init -r repo && {BACKUP}")
    shell(f"{BACKUP} missing", 1)
    (record,) = Path("repo/runs").glob("*/*.failed")
    flip_bit(record, 30)
    assert "missing" in check(2)
    spoil(record, 40)
    assert "lost to damage" in check(2)
    assert record.name in shell("barge verify -r repo", 4).stderr
    shell("barge repair -r repo && barge verify -r repo")
    assert "lost to damage" in check(2)
    shell(BACKUP)
    check(0)
    shell(BACKUP)
    spoil(min(Path("repo/runs").glob("backup*/*.ok")))
    assert "is damaged" in check(1) and runs()[-1]["damaged"]
    shell(BACKUP)
    check(0)


def test_a_failed_expiry_after_a_good_backup_is_only_a_warning(ssh_server):
    shell(f"barge init -r repo && {BACKUP}")
    shell(f"barge backup -r {APPENDING} --files tree --keep-last 1", 1)
    assert runs()[-1]["id"] == listed()[-1] and not runs()[-1]["ok"]
    assert "is complete, but" in check(1)


def test_a_failed_sync_is_recorded_in_the_repository_that_is_there():
    sync = "barge sync -r repo --to second"
    shell(f"barge init -r repo && barge init -r second && {BACKUP} && {sync}")
    shell(f"mv second away && {sync}", 1)
    assert outcomes()[-1] == "sync failed"
    check(0)
    shell(f"mv away second && mv repo away && {sync}", 1)
    assert "the last sync failed" in check(1, "second")
    shell(f"mv away repo && {sync}")
    check(0, "second")


@pytest.mark.root
def test_a_record_that_cannot_be_written_changes_no_result():
    shell(f"barge init -r repo && {BACKUP} && rm -r repo/runs && touch repo/runs")
    assert shell(BACKUP).stderr == ""
    assert "not recorded" in shell(f"{BACKUP} -v").stderr
    shell("rm repo/runs && chmod -R a+rX repo")
    shell("barge verify -r repo --quick", prefix=as_user("nobody"))
    assert runs() == []


def test_records_are_encrypted_and_outlive_a_change_of_the_key():
    shell("barge init -r repo --encrypt --key-file old && "
          "barge key write-only --key-file old -o writer")
    shell(f"{BACKUP} --key-file writer && {BACKUP} confidential --key-file writer", 1)
    assert not any(b"confidential" in path.read_bytes() for path in Path("repo/runs").glob("*/*"))
    assert "confidential" in check(2, "repo --key-file writer")
    shell("barge key rotate -r repo --key-file old -o new")
    shell(f"{BACKUP} --key-file writer", 2)
    assert "confidential" in check(2, "repo --key-file new")
    shell(f"{BACKUP} --key-file new")
    assert outcomes("repo --key-file new") == ["backup ok", "backup failed", "backup ok"]


@pytest.mark.parametrize("site", [
    kind if kind == "sftp" else pytest.param(kind, marks=pytest.mark.long)
    for kind in sites.KINDS], indirect=True)
def test_runs_on_every_store(site):
    place = site.location
    shell(f"barge init -r {place} && barge backup -r {place} --files tree")
    shell(f"barge backup -r {place} --files missing", 1)
    with slow_backup(place):
        assert "missing" in check(2, place)
    shell(f"barge backup -r {place} --files tree --wait 2m")
    assert outcomes(place) == ["backup ok", "backup failed", "backup died", "backup ok"]
    check(0, place)


def test_a_listing_of_many_runs_ends_early_over_ssh(ssh_server):
    shell(f"barge init -r repo && {BACKUP} && barge verify -r repo")
    write_tree({f"repo/runs/sync-{number // 1000}/{number % 1000:03}-1-a.ok": b""
                for number in range(999_990_000, 999_995_000)})
    assert list(result_of(f"status -r {APPENDING}")["last_runs"]) == ["backup", "sync", "verify"]


def test_status_says_what_a_disaster_would_lose(primary, repository, receive):
    def at_risk():
        return result_of("status -r repo").get("at_risk")

    assert at_risk() is None and "EVERYTHING" in shell("barge status -r repo").stdout
    back_up(primary, repository)
    assert "the commits of the last 3 h" in shell("faketime -f +190m barge status -r repo").stdout
    assert not at_risk()["in_spool"]
    receiver = protect(primary, repository,
                       lambda *options: receive(*options, "--upload-every=200ms"))
    mark(primary, "late")
    committed = primary.value(
        """SELECT to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US')""")
    wait_until(lambda: at_risk()["since"] > committed and at_risk()["in_spool"], "it is archived")
    assert "would lose nothing" in shell("barge status -r repo").stdout
    receiver.close()
    assert "would lose the commits" in shell("faketime -f +10m barge status -r repo").stdout
